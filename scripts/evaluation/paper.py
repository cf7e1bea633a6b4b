"""Rebuild Tables 5-10 and Figs. 2-7 of Cox and Vinagre (2004), and compare with Wilpon (1985).

Their phoneme matrix was never published, so two built-in channels replace it: `human`, and
`asr-radio`, which like theirs holds a recogniser's errors through 300-2500 Hz. Rows marked `paper`
are as published.
"""

import argparse
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from scipy.stats import spearmanr

from evaluation.runner import DATA_DIRECTORY
from fst_confuse import Model, Vocabulary
from fst_confuse.analysis import analyze, simulate, validate
from fst_confuse.analysis.potential_confusions import Analysis
from fst_confuse.channel import load_channel
from fst_confuse.channel.calibration import (
    MILLER_NICELY_PHONES,
    MILLER_NICELY_SNRS,
    calibrate_channel,
)
from fst_confuse.channel.noise import normalize_rows, scale_distances
from fst_confuse.channel.tables import read_counts
from fst_confuse.report.analysis_plots import draw_confusions, draw_delta
from fst_confuse.report.channel_plots import plot_channel
from fst_confuse.report.figures import save_figure
from fst_confuse.report.output import OutputTable, render_text
from fst_confuse.search.results import Matrix

ASR_CHANNEL = "asr-radio"
CHANNELS = ("human", ASR_CHANNEL)
SNRS = (12, 0, -12, -18)
DIGITS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "zero")
# The paper's test sets: a built-in vocabulary, and its co-articulation rules.
TEST_SETS = {
    "DT": ("digit-triples", None),
    "CDT": ("digit-triples", "cox2004"),
    "AD": ("alpha-digits", None),
    "CAD": ("alpha-digits", "cox2004"),
}

# The published results.
SECTION_3_6 = {
    "four eight": "f ao ey",
    "seven nine": "s eh v n ay n",
    "six seven": "s ih k s eh v n",
    "golf four": "g oh l f ao",
    "eight two": "ey t uw",
    "eight three": "ey th r iy",
    "quebec two": "k w ih b eh t uw",
    "eight six": "ey s ih k s",
    "foxtrot zero": "f oh k s t r oh z ia r ow",  # printed without its f
    "eight nine": "ey n ay n",
    "five four": "f ay f ao",
    "six zero": "s ih k s ia r ow",
    "eight four": "ey f ao",
    "oscar": "oh s k ax",
}
TABLE_5 = {"DT": 1331, "CDT": 1000, "AD": 341, "CAD": 290}
TABLE_6 = (  # alpha and its stress, eta and its stress, and random stress with its deviation
    (1.25, 0.002, 1.57, 0.001, 0.0014, 0.0002),
    (1.16, 0.004, 1.34, 0.003, 0.005, 0.0007),
    (1.08, 0.009, 1.09, 0.01, 0.016, 0.0017),
    (0.85, 0.04, 0.76, 0.04, 0.09, 0.007),
    (0.62, 0.14, 0.53, 0.12, 0.29, 0.012),
    (0.31, 0.59, 0.10, 0.19, 0.77, 0.019),
)
TABLE_7 = {
    "DT": (99.99, 99.98, 96.6, 4.44),
    "CDT": (99.98, 99.91, 95.72, 4.06),
    "AD": (99.99, 99.99, 99.99, 9.85),
    "CAD": (99.99, 99.99, 99.76, 10.06),
}
TABLE_8 = {  # with its two rows for FOUR averaged, and its two columns added
    "one": {"one": 0.143, "nine": 0.857},
    "two": {"two": 0.672, "four": 0.129, "eight": 0.198},
    "three": {"two": 0.094, "three": 0.904, "eight": 0.003},
    "four": {"two": 0.044, "four": 0.602, "five": 0.354},
    "five": {"four": 0.501, "five": 0.499},
    "six": {"two": 0.006, "six": 0.981, "seven": 0.003, "eight": 0.011},
    "seven": {"one": 0.074, "seven": 0.923, "eight": 0.003},
    "eight": {
        "two": 0.273, "three": 0.003, "four": 0.003, "six": 0.008, "seven": 0.003, "eight": 0.711,
    },
    "nine": {"one": 0.686, "nine": 0.314},
    "zero": {"three": 0.017, "zero": 0.983},
}  # fmt: skip
ACCURACY_BY_POSITION = (83.9, 52.3, 81.4)
TABLE_9 = (
    (30, 311, 1e-6, 6.8e-5),
    (43, 298, 3.92e-6, 11.9e-5),
    (43, 298, 0.0037, 0.0073),
    (140, 201, 0.053, 0.049),
)
TABLE_10 = (
    "alpha/delta delta/victor echo/x-ray kilo/lima echo/oscar tango/yankee kilo/zulu",
    "nine/one four/two eight/two three/two five/nine",
)
WILPON_CONFUSIONS = (
    ("nine", "five", 7.5), ("six", "eight", 7.1), ("zero", "four", 5.6), ("five", "nine", 3.4),
    ("eight", "six", 3.3),
)  # fmt: skip
WILPON_ACCURACY = (94.5, 90.7, 93.9, 94.4, 92.5, 85.7, 92.0, 90.5, 84.2, 86.5)

WordConfusions = Mapping[str, Mapping[str, float]]
"""Probabilities indexed by spoken word and heard word."""


@cache
def compile_test_set(name: str, channel: str) -> Vocabulary:
    source, rules = TEST_SETS[name]
    return Model(lexicon="cox2004", rules=rules, channel=channel).compile(source)


@cache
def analyze_test_set(name: str, channel: str, snr: float) -> Analysis:
    return analyze(compile_test_set(name, channel).at(snr), forms=True)


def print_table(title: str, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    print(title, render_text(OutputTable(columns, rows)), sep="\n\n", end="\n\n\n")


def format_percent(fraction: float) -> str:
    return f"{100 * fraction:.2f}"


def reproduce_section_3_6() -> None:
    model = Model(lexicon="cox2004", rules="cox2004")
    acceptors = model.compile_phrases(SECTION_3_6).lattices.channel_output
    rows = []
    for index, (phrase, published) in enumerate(SECTION_3_6.items()):
        pronunciations = [
            " ".join(model.channel.heard[label] for label in labels)
            for labels, _ in acceptors.iterate_paths(index)
        ]
        agrees = published in pronunciations
        rows.append((index + 1, phrase, published, agrees, ", ".join(pronunciations)))
    print_table("Section 3.6: co-articulation", ("rule", "phrase", "paper", "agrees", "ours"), rows)


def reproduce_table_5() -> None:
    rows = [(name, size, analyze_test_set(name, "human", 0).size) for name, size in TABLE_5.items()]
    print_table("Table 5: spoken forms", ("set", "paper", "ours"), rows)


def compare_scaling_equations(table_path: Path) -> None:
    """Show that a noise figure of 1 preserves a table only with the corrected Eqs. 4 and 5."""
    confusions = load_channel(table_path).get_confusion_matrix(MILLER_NICELY_PHONES)
    relative = confusions / confusions.diagonal()[:, None]
    similarity = np.sqrt(relative * relative.T)  # 10^-D
    matrices = {
        "the table": confusions,
        "as printed": normalize_rows(similarity.sum(axis=0) * similarity**2),
        "corrected": scale_distances(confusions, 1),
    }
    rows = [(name, format_percent(matrix.diagonal().mean())) for name, matrix in matrices.items()]
    print_table("Eqs. 4 and 5 at a noise figure of 1, on the -6 dB table", ("", "% correct"), rows)


def reproduce_table_6(table_paths: Sequence[Path], output_directory: Path) -> None:
    """Print Table 6, and save Figs. 3-5, which plot the same calibration."""
    calibrations = {name: calibrate_channel(load_channel(name), table_paths) for name in CHANNELS}
    get_row = attrgetter(
        "alpha", "diagonal_stress", "eta", "distance_stress", "random_stress", "random_deviation"
    )
    tables: dict[str, Sequence[Sequence[float]]] = {"paper": TABLE_6}
    for name, calibration in calibrations.items():
        tables[name] = [get_row(match) for match in calibration.matches]
    asr_calibration = calibrations[ASR_CHANNEL]
    print_table(
        "Table 6: stress against Miller and Nicely (human was fitted to those tables)\n"
        f"{ASR_CHANNEL} has a human-equivalent noise ratio of {asr_calibration.henr:.1f} dB",
        ("snr", "", "alpha", "stress", "eta", "stress", "random", "deviation"),
        [
            (snr, name, *table[index])
            for index, snr in enumerate(MILLER_NICELY_SNRS)
            for name, table in tables.items()
        ],
    )
    save_figure(plot_stress(tables), output_directory / "fig3.png")
    noise_figures = [match.eta for match in asr_calibration.matches]
    conditions = list(zip(MILLER_NICELY_SNRS, table_paths, noise_figures, strict=True))
    save_figure(plot_confusion_matrices(conditions[:3]), output_directory / "fig4.png")
    save_figure(plot_confusion_matrices(conditions[3:]), output_directory / "fig5.png")


def plot_stress(tables: Mapping[str, Sequence[Sequence[float]]]) -> Figure:
    """Plot Fig. 3 from tables in the layout of `TABLE_6`."""
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    for axes, name in zip(figure.subplots(1, 2, sharey=True), ("paper", ASR_CHANNEL), strict=True):
        _, diagonal, _, distance, random, deviation = np.array(tables[name]).T
        axes.plot(MILLER_NICELY_SNRS, diagonal, "s-", label="diagonal scaled")
        axes.plot(MILLER_NICELY_SNRS, distance, "o-", label="distances scaled")
        axes.errorbar(MILLER_NICELY_SNRS, random, 2 * deviation, c="grey", label="random errors")
        axes.set(title=name, xlabel="SNR (dB)", xticks=MILLER_NICELY_SNRS, yscale="log")
        axes.grid(alpha=0.3)
    figure.axes[0].set_ylabel("stress against Miller and Nicely")
    figure.axes[0].legend()
    return figure


def plot_confusion_matrices(conditions: Sequence[tuple[float, Path, float]]) -> Figure:
    """Plot Fig. 4 or 5 for three conditions: (SNR, Miller and Nicely's table, noise figure)."""
    figure, phones = Figure(figsize=(9, 11), layout="constrained"), MILLER_NICELY_PHONES
    asr_matrix = load_channel(ASR_CHANNEL).get_confusion_matrix(phones)
    for row, (snr, path, eta) in zip(figure.subplots(3, 2), conditions, strict=True):
        human_matrix = normalize_rows(read_counts(path).get_block(phones, phones))
        panels = {
            f"Miller and Nicely, {snr:g} dB": human_matrix,
            f"{ASR_CHANNEL}, noise figure {eta:.2f}": scale_distances(asr_matrix, eta),
        }
        for axes, (title, matrix) in zip(row, panels.items(), strict=True):
            draw_confusions(axes, Matrix(matrix, phones, phones, "share"))
            axes.set(title=title, xlabel="heard", ylabel="spoken")
    return figure


def reproduce_table_7() -> None:
    rows = []
    for name, published in TABLE_7.items():
        rows.append((name, "paper", "", *map(str, published)))
        for channel in CHANNELS:
            analyses = [analyze_test_set(name, channel, snr) for snr in SNRS]
            simulation = simulate(compile_test_set(name, channel), SNRS)
            metrics = {
                "mean diagonal": [analysis.mean_diagonal for analysis in analyses],
                "winners": [analysis.winners / analysis.size for analysis in analyses],
                "simulated": [result.accuracy for result in simulation],
            }
            for metric, values in metrics.items():
                rows.append((name, channel, metric, *map(format_percent, values)))
    columns = ("set", "", "measure", *(f"{snr} dB" for snr in SNRS))
    print_table("Table 7: accuracy, %", columns, rows)


def plot_delta_histograms(set_names: Sequence[str]) -> Figure:
    figure = Figure(figsize=(9, 5), layout="constrained")
    for row, name in zip(figure.subplots(2, len(CHANNELS), sharex="col"), set_names, strict=True):
        for axes, channel in zip(row, CHANNELS, strict=True):
            draw_delta(axes, analyze_test_set(name, channel, -18).delta)
            axes.set(title=f"{name}, {channel} at -18 dB", yscale="linear")
    return figure


def reproduce_figures_6_and_7(output_directory: Path) -> None:
    save_figure(plot_delta_histograms(("AD", "DT")), output_directory / "fig6.png")
    save_figure(plot_delta_histograms(("CDT", "DT")), output_directory / "fig7.png")
    rows = []
    for channel in CHANNELS:
        for name in TEST_SETS:
            quantiles = analyze_test_set(name, channel, -18).delta.quantiles
            rows.append((name, channel, quantiles[0.5], quantiles[0.95]))
    print_table("Figs. 6 and 7: delta at -18 dB", ("set", "", "median", "95th percentile"), rows)


def get_diagonal(matrix: WordConfusions) -> list[float]:
    return [matrix[digit].get(digit, 0) for digit in DIGITS]


def find_top_competitor(matrix: WordConfusions, digit: str) -> str | None:
    row = matrix[digit]
    return max(sorted(row.keys() - {digit}), key=row.__getitem__, default=None)


def reproduce_table_8() -> None:
    analyses = {channel: analyze_test_set("DT", channel, 12) for channel in CHANNELS}
    matrices: dict[str, WordConfusions] = {"paper": TABLE_8}
    matrices |= {channel: analysis.by_word.rows for channel, analysis in analyses.items()}
    rows = []
    for spoken in DIGITS:
        for name, matrix in matrices.items():
            row = matrix[spoken]
            cells = (f"{row[heard]:.3f}" if heard in row else "." for heard in DIGITS)
            rows.append((spoken, name, *cells))
    print_table("Table 8: potential confusions in DT at 12 dB", ("said", "", *DIGITS), rows)


def reproduce_section_5_3_3() -> None:
    rows: list[Sequence[object]] = [("paper", *map(str, ACCURACY_BY_POSITION), None, None)]
    for channel in CHANNELS:
        analysis = analyze_test_set("DT", channel, 12)
        matrix = analysis.by_word.rows
        accuracies = (f"{100 * position.kept:.1f}" for position in analysis.by_position)
        correlation = float(spearmanr(get_diagonal(matrix), get_diagonal(TABLE_8)).statistic)
        match_count = sum(
            find_top_competitor(matrix, digit) == find_top_competitor(TABLE_8, digit)
            for digit in DIGITS
        )
        rows.append((channel, *accuracies, correlation, match_count))
    print_table(
        "Section 5.3.3: digits kept by position, %; and agreement with Table 8",
        ("", "first", "central", "last", "rank correlation of diagonals", "same first rival"),
        rows,
    )


def reproduce_table_9() -> None:
    rows: list[Sequence[object]] = []
    for snr, published in zip(SNRS, TABLE_9, strict=True):
        rows.append((snr, "paper", *published))
        for channel in CHANNELS:
            positions = analyze_test_set("AD", channel, snr).by_position
            counts = (round(position.changed) for position in positions)
            rows.append((snr, channel, *counts, *(position.probability for position in positions)))
    columns = ("snr", "", "letters", "digits", "letter probability", "digit probability")
    print_table("Table 9: potential confusions in AD", columns, rows)


def reproduce_table_10() -> None:
    rows: list[Sequence[object]] = []
    for index, published in enumerate(map(str.split, TABLE_10)):
        rows.append(("paper", None, " ".join(published)))
        for channel in CHANNELS:
            counts = Counter[str]()
            for snr in SNRS:
                position = analyze_test_set("AD", channel, snr).by_position[index]
                for spoken, heard, count in position.list_word_errors():
                    counts["/".join(sorted((spoken, heard)))] += count
            pairs = [pair for pair, _ in counts.most_common(len(published))]
            rows.append((channel, len({*pairs} & {*published}), " ".join(pairs)))
    print_table("Table 10: commonest potential confusions in AD", ("", "shared", "pairs"), rows)


def compare_with_wilpon() -> None:
    """Rank Wilpon's confusions. Many of his talkers said "oh" for zero, so both are ranked."""
    rows = []
    for channel in ("human", "asr-telephone"):
        model = Model(channel=channel)
        digits = model.compile(DIGITS)
        ranks = [validate([confusion], digits).mean_rank for confusion in WILPON_CONFUSIONS]
        oh_rank = validate([("oh", "four")], model.compile([*DIGITS[:-1], "oh"])).mean_rank
        (result,) = simulate(digits, model.channel.snr, draws=100_000)
        accuracies = {phrase.label: phrase.accuracy for phrase in result.phrases}
        correlation = spearmanr([accuracies[digit] for digit in DIGITS], WILPON_ACCURACY).statistic
        rows.append((channel, *ranks, oh_rank, float(correlation)))
    confusion_names = [f"{spoken}>{heard}" for spoken, heard, _ in WILPON_CONFUSIONS]
    print_table(
        "Wilpon's Table X: the rank of each mistake among nine rivals",
        ("", *confusion_names, "oh>four", "rank correlation of accuracies"),
        rows,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output_directory", type=Path, help="directory for the figures")
    parser.add_argument(
        "--miller-nicely",
        type=Path,
        metavar="DIRECTORY",
        default=DATA_DIRECTORY / "phonemes" / "miller_nicely1955",
        help="their Tables I to VI as t01*.tsv to t06*.tsv, for Table 6 and Figs. 3-5",
    )
    arguments = parser.parse_args()
    table_paths = sorted(arguments.miller_nicely.glob("t0[1-6]*.tsv"), reverse=True)
    output_directory = arguments.output_directory
    output_directory.mkdir(parents=True, exist_ok=True)

    save_figure(plot_channel(load_channel(ASR_CHANNEL)), output_directory / "fig2.png")
    reproduce_section_3_6()
    reproduce_table_5()
    if len(table_paths) == len(MILLER_NICELY_SNRS):
        compare_scaling_equations(table_paths[MILLER_NICELY_SNRS.index(-6)])
        reproduce_table_6(table_paths, output_directory)
    else:
        print("Table 6 and Figs. 3-5 are skipped: give --miller-nicely DIRECTORY\n\n")
    reproduce_table_7()
    reproduce_figures_6_and_7(output_directory)
    reproduce_table_8()
    reproduce_section_5_3_3()
    reproduce_table_9()
    reproduce_table_10()
    compare_with_wilpon()
    print(f"The figures are in {output_directory}")


if __name__ == "__main__":
    main()
