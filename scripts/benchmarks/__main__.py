"""Print the tables of docs/performance.md. Run it on an idle machine."""

import argparse
import contextlib
import logging
import re
import tempfile

import fst_confuse as fc
from benchmarks import commands, comparisons
from benchmarks.inputs import InputGenerator

SECTIONS = {
    "check": comparisons.build_check_table,
    "matrix": comparisons.build_matrix_table,
    "large": comparisons.build_large_table,
    "targets": comparisons.build_targets_table,
    "commands": commands.build_commands_table,
}


def compile_kernels() -> None:
    """Run numba's JIT compilation, which has its own row, before anything is timed."""
    fc.Model().compile("nato").check()
    # Long phrases use the double-precision kernels.
    fc.Model().compile(["six " * 20, "seven " * 20]).matrix("forward")


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)}; by default all")
    parser.add_argument("--only", default="", help="run the rows whose names match this regex")
    parser.add_argument("--seed", type=int, default=2027, help="seed of the generated inputs")
    arguments = parser.parse_args()
    logging.getLogger("fst_confuse").setLevel(logging.ERROR)
    compile_kernels()

    with tempfile.TemporaryDirectory() as directory, contextlib.chdir(directory):
        inputs = InputGenerator(arguments.seed)
        for section in arguments.sections or SECTIONS:
            header, rows = SECTIONS[section](inputs)
            print(f"\n## {section}\n")
            print("|", " | ".join(header), "|\n|" + " --- |" * len(header))
            for name, measure_row in rows.items():
                if re.search(arguments.only, name):
                    # Seed each row separately, so that --only does not change its input.
                    inputs.rng.seed(f"{arguments.seed} {name}")
                    print("|", " | ".join((name, *measure_row())), "|", flush=True)


if __name__ == "__main__":
    main()
