"""Build data/words/familiar.txt. It needs Debian's `scowl` and `wordnet-base` packages."""

import re
from pathlib import Path

from fst_confuse.design.word_properties import count_syllables
from fst_confuse.files import atomic_write
from fst_confuse.lexicon import Lexicon, list_headwords
from fst_confuse.lexicon.frequency import get_english_zipf

WORDS_DIRECTORY = Path(__file__).parents[2] / "data" / "words"
SCOWL_DIRECTORY = Path("/usr/share/dict/scowl")
WORDNET_DIRECTORY = Path("/usr/share/wordnet")

MIN_ZIPF = 3.0  # once per million words
MAX_SYLLABLES = 4
X_WORDS = ("x-ray", "xylophone")  # no common word begins with x

# Each inflectional suffix, and the stem endings that it can replace.
INFLECTIONS = {
    "s": [""], "es": [""], "ies": ["y"], "ed": ["", "e"], "ied": ["y"], "ing": ["", "e"],
    "est": ["", "e"], "iest": ["y"], "ier": ["y"],
}  # fmt: skip


def read_scowl_words() -> set[str]:
    """Read SCOWL's small American dictionary, without its names and abbreviations."""
    paths = (
        SCOWL_DIRECTORY / f"{dialect}-words.{size}"
        for dialect in ("english", "american")
        for size in (10, 20, 35)
    )
    return {word for path in paths for word in path.read_text("utf-8").split()}


def read_wordnet_lemmas() -> set[str]:
    """Read the nouns, verbs and adjectives of at least three letters."""
    lemmas = set()
    for part_of_speech in ("noun", "verb", "adj"):
        text = (WORDNET_DIRECTORY / f"index.{part_of_speech}").read_text("utf-8")
        lemmas.update(re.findall(r"^([a-z]{3,}) ", text, re.MULTILINE))
    return lemmas


def read_word_list(filename: str) -> set[str]:
    """Read a hand-edited list in data/words/, without its comments."""
    return set(re.sub("#.*", "", (WORDS_DIRECTORY / filename).read_text("utf-8")).split())


def is_inflected(word: str, dictionary: set[str]) -> bool:
    """Return whether `word` is spelt like a regular inflection of a word in `dictionary`."""
    if word.endswith("ss"):
        return False
    for suffix, stem_endings in INFLECTIONS.items():
        stem = word.removesuffix(suffix)
        if stem != word and len(stem) > 2:
            lemmas = [stem + ending for ending in stem_endings]
            if stem[-1] == stem[-2]:  # a doubled consonant, as in "running"
                lemmas.append(stem[:-1])
            if dictionary.intersection(lemmas):
                return True
    return False


def main() -> None:
    dictionary, lexicon = read_scowl_words(), Lexicon()
    lemmas = dictionary & read_wordnet_lemmas() & set(list_headwords("en-us"))
    candidates = sorted(lemmas - read_word_list("left-out.txt"))
    familiar_words = {
        word
        for word, zipf in zip(candidates, get_english_zipf(candidates), strict=True)
        if zipf >= MIN_ZIPF
        and not is_inflected(word, dictionary)
        and max(count_syllables(lexicon.word(word))) <= MAX_SYLLABLES
    }
    familiar_words.update(X_WORDS, read_word_list("added.txt"))
    with atomic_write(WORDS_DIRECTORY / "familiar.txt") as temporary_path:
        temporary_path.write_text("\n".join(sorted(familiar_words)) + "\n", "utf-8")


if __name__ == "__main__":
    main()
