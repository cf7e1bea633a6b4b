"""Build data/thesaurus/wordnet.txt. It needs Debian's `wordnet-base` package.

A word's synonyms share one of its main senses, and are often used in that sense themselves. Sense
probabilities come from the counts in WordNet's sense-tagged corpus.
"""

import re
from collections import defaultdict
from pathlib import Path

from builders.words import WORDNET_DIRECTORY, read_word_list
from fst_confuse.files import atomic_write
from fst_confuse.language import ENGLISH
from fst_confuse.lexicon import list_headwords

OUTPUT_PATH = Path(__file__).parents[2] / "data" / "thesaurus" / "wordnet.txt"

# "POS" is part of speech.
SECTION_BY_POS = {"verb": "verbs", "noun": "nouns", "adj": "others", "adv": "others"}
POS_BY_SYNSET_TYPE = {"1": "noun", "2": "verb", "3": "adj", "4": "adv", "5": "adj"}
# Lexicographer files: noun.person has the main senses of "git" and "pop", and noun.quantity makes
# "quartet" a synonym of "four".
EXCLUDED_LEXICOGRAPHER_FILES = ("18", "23")
USAGE_DOMAIN_POINTER = ";u"  # marks slang, slurs and trade names

MIN_HEADWORD_ZIPF = 2.8
MIN_SYNONYM_ZIPF = 3.0
MIN_POS_PROBABILITY = 0.1  # P(POS | headword)
MIN_SENSE_PROBABILITY = 0.25  # P(sense | headword, POS) of a main sense
MIN_SYNONYM_SENSE_PROBABILITY = 0.2  # P(sense | synonym)
MAX_SYNONYMS = 4

Sense = tuple[str, str]  # POS and synset offset


def read_records(filename: str) -> list[list[str]]:
    """Split the lines of a WordNet file into fields, skipping the indented licence header."""
    text = (WORDNET_DIRECTORY / filename).read_text("utf-8")
    return [line.split() for line in text.splitlines() if line[0] != " "]


def read_sense_probabilities() -> dict[str, dict[Sense, float]]:
    """Estimate P(sense | lemma), adding a pseudocount of 1 / n**2 to sense number n."""
    tag_counts = {}
    for sense_key, sense_number, count in read_records("cntlist.rev"):
        lemma, _, lexical_sense = sense_key.partition("%")
        tag_counts[lemma, POS_BY_SYNSET_TYPE[lexical_sense[0]], int(sense_number)] = int(count)
    smoothed_counts: dict[str, dict[Sense, float]] = defaultdict(dict)
    for pos in SECTION_BY_POS:
        for lemma, _, sense_count, *fields in read_records(f"index.{pos}"):
            for number, synset in enumerate(fields[-int(sense_count) :], 1):
                tag_count = tag_counts.get((lemma, pos, number), 0)
                smoothed_counts[lemma][pos, synset] = tag_count + 1 / number**2
    return {
        lemma: {sense: count / sum(counts.values()) for sense, count in counts.items()}
        for lemma, counts in smoothed_counts.items()
    }


def read_synsets() -> dict[Sense, list[str]]:
    """Read the lemmas of each sense, without names, slang, slurs, numbers or nouns for people."""
    return {
        (pos, fields[0]): [
            lemma
            for entry in fields[4 : 4 + 2 * int(fields[3], 16) : 2]
            if re.fullmatch("[a-z]{3,}(?:_[a-z]{2,})?", lemma := entry.partition("(")[0])
        ]
        for pos in SECTION_BY_POS
        for fields in read_records(f"data.{pos}")
        if USAGE_DOMAIN_POINTER not in fields and fields[1] not in EXCLUDED_LEXICOGRAPHER_FILES
    }


def find_main_senses(sense_probabilities: dict[Sense, float]) -> dict[Sense, float]:
    """Return P(sense | lemma, POS) for the main senses of one lemma.

    Each POS has its own main senses, because a command's syntax determines the POS.
    """
    pos_probabilities = defaultdict[str, float](float)
    for (pos, _), probability in sense_probabilities.items():
        pos_probabilities[pos] += probability
    return {
        (pos, synset): probability / pos_probabilities[pos]
        for (pos, synset), probability in sense_probabilities.items()
        if probability >= MIN_SENSE_PROBABILITY * pos_probabilities[pos]
        and pos_probabilities[pos] >= MIN_POS_PROBABILITY
    }


def score_synonyms() -> dict[str, dict[str, dict[str, float]]]:
    """Return scores indexed by section, headword and synonym."""
    sense_probabilities, synsets = read_sense_probabilities(), read_synsets()
    dictionary, excluded_words = set(list_headwords("en-us")), read_word_list("left-out.txt")
    all_lemmas = {lemma for synset in synsets.values() for lemma in synset}
    lemmas = sorted(lemma for lemma in all_lemmas if dictionary.issuperset(lemma.split("_")))
    frequencies = ENGLISH.get_zipf_frequencies(lemma.replace("_", " ") for lemma in lemmas)
    zipf = dict(zip(lemmas, frequencies, strict=True))

    def is_eligible_synonym(lemma: str, sense: Sense) -> bool:
        return (
            zipf.get(lemma, 0) >= MIN_SYNONYM_ZIPF
            # A phrase's frequency is estimated from its words, which overrates rare noun phrases.
            and ("_" not in lemma or sense[0] == "verb")
            and excluded_words.isdisjoint(lemma.split("_"))
            and sense_probabilities[lemma][sense] >= MIN_SYNONYM_SENSE_PROBABILITY
        )

    sections: dict[str, dict[str, dict[str, float]]] = {
        name: {} for name in SECTION_BY_POS.values()
    }
    for headword in lemmas:
        if zipf[headword] < MIN_HEADWORD_ZIPF:
            continue
        for sense, probability in find_main_senses(sense_probabilities[headword]).items():
            if headword not in synsets.get(sense, []):
                continue
            for synonym in synsets[sense]:
                if synonym != headword and is_eligible_synonym(synonym, sense):
                    score = probability * sense_probabilities[synonym][sense] * zipf[synonym]
                    sections[SECTION_BY_POS[sense[0]]].setdefault(headword, {})[synonym] = score
    return sections


def main() -> None:
    lines = ["# Built by scripts/build-data thesaurus from WordNet 3.0: see README.md."]
    for section, entries in score_synonyms().items():
        lines.append(f"[{section}]")
        for headword, scores in entries.items():
            synonyms = sorted(scores, key=scores.__getitem__, reverse=True)[:MAX_SYNONYMS]
            lines.append(f"{headword} > {', '.join(synonyms)}".replace("_", " "))
    with atomic_write(OUTPUT_PATH) as temporary_path:
        temporary_path.write_text("\n".join(lines) + "\n", "utf-8")


if __name__ == "__main__":
    main()
