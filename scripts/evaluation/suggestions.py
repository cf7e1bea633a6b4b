"""Measure how often `suggest` finds a good replacement for a failing command of a real project.

It needs the projects in ../shared/data. Their failing word differences are split in two by a
checksum. The `development` split may guide changes; `report` is only for docs/evaluation.md.

With --blind it prints the top three suggestions without scores, to be labelled in
data/thesaurus/judged.tsv. Otherwise it counts the commands with a suggestion that is labelled good
and at least halves the Bayes error.
"""

import argparse
import random
import zlib
from itertools import chain, zip_longest
from pathlib import Path

from evaluation.runner import DATA_DIRECTORY
from fst_confuse import Model, Vocabulary
from fst_confuse.design import suggest

LABELS_PATH = Path(__file__).parents[2] / "data" / "thesaurus" / "judged.tsv"
TOP_K = 3
SEED_BY_SPLIT = {"development": 1, "report": 2}
# Each project, and the file that fills its `home` list.
PROJECTS = {
    "projects/alexa": None,
    "projects/esp-sr": None,
    "projects/home-assistant": "projects/home-assistant/tests/en/_fixtures.yaml",
    "projects/rasa": None,
    "projects/speech-to-phrase": "projects/speech-to-phrase/home-en.yaml",
    "projects/talon": None,
    "grammars/rhasspy": None,
}


def compute_checksum(*texts: str) -> int:
    return zlib.crc32("\t".join(texts).encode())


def read_labels() -> dict[str, bool]:
    """Map the checksum of each labelled suggestion to whether it is good."""
    rows = (line.split("\t") for line in LABELS_PATH.read_text("utf-8").splitlines()[1:])
    return {key: label == "good" for key, label in rows}


def list_failing_commands(project: str, split: str) -> list[tuple[Vocabulary, str]]:
    """Choose one phrase of each failing word difference in `split`, in a seeded order."""
    home_path = PROJECTS[project]
    lists = {"home": DATA_DIRECTORY / home_path} if home_path else None
    vocabulary = Model(language="en").compile(DATA_DIRECTORY / project, lists=lists)
    failures = vocabulary.check(workers=1).failures
    pairs = {" / ".join(map(" ".join, pair.difference)): pair for pair in failures}
    seed = SEED_BY_SPLIT[split]
    keys = sorted(key for key in pairs if compute_checksum(key) % 2 == seed % 2)
    rng = random.Random(seed)
    rng.shuffle(keys)
    commands = (rng.choice([pairs[key].a, pairs[key].b]) for key in keys)
    return [(vocabulary, command) for command in dict.fromkeys(commands)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("split", choices=list(SEED_BY_SPLIT))
    parser.add_argument("--count", type=int, default=30, help="number of commands")
    parser.add_argument("--blind", action="store_true", help="print suggestions for labelling")
    parser.add_argument("--scores", action="store_true", help="print each suggestion's Bayes error")
    arguments = parser.parse_args()
    labels = read_labels()

    by_project = [list_failing_commands(project, arguments.split) for project in PROJECTS]
    interleaved = filter(None, chain.from_iterable(zip_longest(*by_project)))
    cases = list(interleaved)[: arguments.count]
    success_count = unlabelled_count = 0
    for vocabulary, command in cases:
        advice = suggest(command, vocabulary, top=TOP_K, workers=1)
        before, is_success = advice.before, False
        if arguments.blind or arguments.scores:
            heading = f"{Path(vocabulary.name).name}: {command}  [rival: {before.b}]"
            if arguments.scores:
                heading += f"  {before.min_error:.3f}"
            print(heading, flush=True)
        for phrase, origin, after in advice.suggestions[:TOP_K]:
            key = f"{compute_checksum(command, phrase):08x}"
            if key not in labels:
                unlabelled_count += 1
            elif labels[key] and after.min_error <= before.min_error / 2:
                is_success = True
            if arguments.blind:
                edits = "; ".join(map(" > ".join, advice.changes.get(phrase, ())))
                print(f"    {key}\t{edits}\t{phrase}")
            elif arguments.scores:
                print(f"    {after.min_error:.4f} {origin}: {phrase}  [{after.b}]")
        if is_success:
            success_count += 1
    if not arguments.blind:
        print(
            f"{success_count} of {len(cases)} have a good suggestion; "
            f"{unlabelled_count} suggestions are not labelled"
        )


if __name__ == "__main__":
    main()
