"""Run the named parts of an evaluation from the command line."""

import argparse
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from fst_confuse.report.output import OutputTable, render_text

DATA_DIRECTORY = Path(__file__).resolve().parents[3] / "shared" / "data"

OutputBlocks = Iterator[str | OutputTable]
EvaluationPart = Callable[[argparse.Namespace], OutputBlocks]


def run_parts(parser: argparse.ArgumentParser, parts: Mapping[str, EvaluationPart]) -> None:
    """Parse the command line, and print each selected part under its docstring."""
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; by default all")
    parser.add_argument("--data", type=Path, default=DATA_DIRECTORY)
    arguments = parser.parse_args()
    if unknown_names := set(arguments.parts) - parts.keys():
        parser.error(f"unknown part {unknown_names.pop()!r}")
    for name in arguments.parts or parts:
        print(f"== {name}: {parts[name].__doc__}\n")
        for block in parts[name](arguments):
            print(render_text(block), end="\n\n", flush=True)
