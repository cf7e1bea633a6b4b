"""Measure how often text normalisation gives a typed command its reference pronunciation.

data/typed-text/commands.tsv is split in two with a fixed seed. The `development` half may guide
changes to the normaliser. The `held-out` half is only for the figure in docs/evaluation.md.
"""

import argparse
import csv
import random
from pathlib import Path

from fst_confuse.lexicon import Lexicon
from fst_confuse.phones import BOUNDARY

COMMANDS_PATH = Path(__file__).parents[2] / "data" / "typed-text" / "commands.tsv"
SEED = 12


def read_split(split: str) -> list[list[str]]:
    """Read the (typed, spoken) rows of one half."""
    with COMMANDS_PATH.open(encoding="utf-8") as stream:
        _, *rows = csv.reader(stream, delimiter="\t", quoting=csv.QUOTE_NONE)
    random.Random(SEED).shuffle(rows)
    midpoint = len(rows) // 2
    return rows[:midpoint] if split == "development" else rows[midpoint:]


def expand_pronunciations(lexicon: Lexicon, text: str) -> set[tuple[str, ...]]:
    """Return every phone string of `text`, without stress and word boundaries."""
    prefixes: set[tuple[str, ...]] = {()}
    for word in lexicon.words(lexicon.split(text)):
        variants = {
            tuple(phone.rstrip("012") for phone in phones if phone != BOUNDARY)
            for phones in word.forms
        }
        prefixes = {prefix + variant for prefix in prefixes for variant in variants}
    return prefixes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("split", choices=["development", "held-out"])
    parser.add_argument("--misses", action="store_true", help="list the commands that do not match")
    arguments = parser.parse_args()
    lexicon, rows = Lexicon(), read_split(arguments.split)
    match_count = 0
    for typed, spoken in rows:
        if expand_pronunciations(lexicon, typed) & expand_pronunciations(lexicon, spoken):
            match_count += 1
        elif arguments.misses:
            print(f"{typed}\t{spoken}\t{' '.join(lexicon.split(typed))}")
    print(f"{match_count} of {len(rows)} have the spoken form among their verbalizations")


if __name__ == "__main__":
    main()
