"""Small seeded models, phrases and grammars, and pynini's scores to compare fast paths with."""

import math
from dataclasses import replace

import numpy as np

import fst_confuse as fc
from fst_confuse import fsts
from fst_confuse.search.grammar_search import GrammarSearch

SCORES = ("bhattacharyya", "forward", "dp")
PHONES = "w x y z".split()
ORDINARY_WORDS = (
    "zero one two three four five six seven eight nine open close next back stop start left right "
    "up down page line word file save find the a to on off light night"
).split()
RULES = ("w -> 0 / x _ #", "x -> y / _ # z", "0 -> z / y _ w", "z -> w / # _", "y y -> x")


def build_random_model(directory, seed, *, words=6, rules=None, max_pronunciations=3):
    """Return a model with a random channel and lexicon, and its words. Odd seeds have rules."""
    rng = np.random.default_rng(seed)
    counts = rng.integers(1, 30, (5, 5)) + np.diag([*rng.integers(30, 300, 4), 0])
    counts[-1, -1] = 0
    symbols = [*PHONES, "<eps>"]
    rows = [["", *symbols], *([name, *row] for name, row in zip(symbols, counts, strict=True))]
    (directory / "channel.tsv").write_text("".join("\t".join(map(str, row)) + "\n" for row in rows))
    names = [f"word{chr(ord('a') + n)}" for n in range(words)]
    entries = {
        (name, " ".join(rng.choice(PHONES, rng.integers(2, 5)))): rng.uniform(0.1, 1)
        for name in names
        for _ in range(rng.integers(1, max_pronunciations + 1))
    }
    (directory / "lexiconp.txt").write_text(
        "".join(f"{name} {weight:.2f} {phones}\n" for (name, phones), weight in entries.items())
    )
    first_rule, second_rule = rng.choice(RULES, 2, replace=False)
    (directory / "made.rules").write_text(f"{first_rule} @ 0.3\n{second_rule} @ 0.6\n")
    has_rules = seed % 2 if rules is None else rules
    model = fc.Model(
        lexicon=directory / "lexiconp.txt",
        channel=directory / "channel.tsv",
        rules=directory / "made.rules" if has_rules else None,
    )
    return model, names


def sample_phrases(words, seed, count, max_words=3):
    """Return up to `count` distinct phrases of `words`."""
    rng = np.random.default_rng(seed)
    phrases = (" ".join(rng.choice(words, rng.integers(1, max_words + 1))) for _ in range(count))
    return list(dict.fromkeys(phrases))


def compute_reference_log_score(model, a, b, score):
    """Return a log score as pynini's composition defines it."""

    def compute_log_total(first, second):
        return fsts.log_total(model.compare(first, second).fst(score))

    if score != "bhattacharyya":
        return compute_log_total(a, b)
    return compute_log_total(a, b) - (compute_log_total(a, a) + compute_log_total(b, b)) / 2


def compute_reference_score(model, a, b, score):
    return math.exp(compute_reference_log_score(model, a, b, score))


def write_random_grammar(directory, words, seed):
    """Write a grammar of some hundreds of phrases, of several lengths."""
    rng = np.random.default_rng(seed)

    def sample_slot():
        choices = " | ".join(sample_phrases(words, rng.integers(1 << 30), 5, 2))
        return f"[{choices}]" if rng.random() < 0.3 else f"({choices})"

    templates = []
    for index, slot_count in enumerate((2, 3)):
        slots = [sample_slot() for _ in range(3)][:slot_count]
        templates.append(f"({' | '.join(words[index::2])}) {' '.join(slots)}")
    path = directory / "made.gram"
    path.write_text(f"#JSGF V1.0; grammar made; public <all> = {' | '.join(templates)};")
    return path


def write_string_grammar(directory, words, length=4):
    """Write a grammar of any `length` of `words` in a row, like a string of digits."""
    path = directory / "made.gram"
    rules = f"<word> = {' | '.join(words)}; public <all> = {'<word> ' * length};"
    path.write_text(f"#JSGF V1.0; grammar made; {rules}")
    return path


def force_lattice_search(vocabulary):
    """Return a copy of a grammar's vocabulary that uses lattice search. The original will not."""
    attribute = fc.Vocabulary.grammar_search.attrname  # the cached property's key
    copy = replace(vocabulary)
    vars(copy)[attribute] = GrammarSearch(copy.grammars[0], copy.compiler)
    vars(vocabulary)[attribute] = None
    return copy
