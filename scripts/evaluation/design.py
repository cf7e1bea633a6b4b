"""Compare designed word lists with the NATO alphabet and the PGP list, for docs/evaluation.md.

Each list is designed with the default model, and its error rate is then simulated on other
channels.
"""

import time
from collections.abc import Sequence
from typing import Any

import click

from fst_confuse import Model
from fst_confuse.analysis import simulate
from fst_confuse.design import design
from fst_confuse.report.output import OutputTable, render_text

TEST_CONDITIONS = (
    ("non-native", 0.0), ("radio", 0.0), ("radio", -6.0),
    ("asr-wideband", None), ("asr-telephone", None), ("asr-radio", None),
)  # fmt: skip
SAMPLE_COUNT = 100_000
SCORE_COLUMNS = ("list", "worst pair", "standard's", "times lower", "seconds", "CPU seconds")
ERROR_COLUMNS = ("list", "channel", "snr", "errors", "se", "standard's", "se", "ratio")


def simulate_error_rate(
    source: str | Sequence[str], channel: str, snr: float | None
) -> tuple[float, float]:
    """Return a vocabulary's simulated error rate and its standard error."""
    vocabulary = Model(channel=channel, snr=snr).compile(source)
    result = simulate(vocabulary, snr, draws=SAMPLE_COUNT)[0]
    return 1 - result.accuracy, result.se


@click.command(help=__doc__)
@click.argument("pgp_even", default="../shared/data/wordlists/pgp_even.txt")
def main(pgp_even: str) -> None:
    cases: list[tuple[str, str, dict[str, Any]]] = [
        ("26 words", "nato", {"size": 26, "syllables": (1, 2)}),
        ("a word for each letter", "nato", {"alphabet": True, "syllables": (1, 2)}),
        ("256 words", pgp_even, {"size": 256, "syllables": 2}),
    ]
    score_rows, error_rows = [], []
    for name, baseline, constraints in cases:
        wall_start, cpu_start = time.perf_counter(), time.process_time()
        model = Model()
        result = design(model.compile("en-us"), **constraints)
        times = time.perf_counter() - wall_start, time.process_time() - cpu_start
        baseline_worst = model.compile(baseline).worst_pairs(1)[0].score
        score_rows.append(
            (name, result.worst, baseline_worst, baseline_worst / result.worst, *times)
        )
        print(f"{name}: {' '.join(result.phrases)}\n")
        for channel, snr in TEST_CONDITIONS:
            rate, se = simulate_error_rate(result.phrases, channel, snr)
            baseline_rate, baseline_se = simulate_error_rate(baseline, channel, snr)
            error_rows.append(
                (name, channel, snr, rate, se, baseline_rate, baseline_se, rate / baseline_rate)
            )
    print(render_text(OutputTable(SCORE_COLUMNS, score_rows)), end="\n\n")
    print(render_text(OutputTable(ERROR_COLUMNS, error_rows)))


if __name__ == "__main__":
    main()
