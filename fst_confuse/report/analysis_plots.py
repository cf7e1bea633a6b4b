"""Plots of `simulate`, `analyze` and `validate`.

Each `*_plot` function returns a matplotlib figure. Each `draw_*` function fills existing axes.
"""

import textwrap
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter, MaxNLocator, PercentFormatter

from fst_confuse.analysis.summaries import find_weakest_items
from fst_confuse.report.analysis import format_analysis_heading
from fst_confuse.report.figures import LITERAL_TEXT_OPTIONS, truncate_label
from fst_confuse.report.formatting import DELETED_WORD_LABEL
from fst_confuse.report.output import render_text
from fst_confuse.report.simulation import (
    format_simulation_heading,
    format_snr,
    has_only_single_words,
    sort_by_snr,
)
from fst_confuse.report.validation import format_band_range, format_validation_heading

if TYPE_CHECKING:
    from fst_confuse.analysis.delta import DeltaDistribution
    from fst_confuse.analysis.potential_confusions import Analysis
    from fst_confuse.analysis.simulation import Simulation
    from fst_confuse.analysis.validation import Validation
    from fst_confuse.search.results import Matrix

_MAX_ROW_LABELS = 20


def simulation_plot(simulation: "Simulation") -> Figure:
    """Plot accuracy against SNR, and the accuracy of the weakest words at each SNR."""
    figure = _create_figure(format_simulation_heading(simulation))
    accuracy_axes, weakest_axes = figure.subplots(1, 2)
    draw_accuracy(accuracy_axes, simulation)
    _draw_weakest_items(weakest_axes, simulation)
    return figure


def analysis_plot(analysis: "Analysis") -> Figure:
    """Plot the distribution of delta, and the potential confusions by word and by position.

    Single words have no positions, so their closest pairs are plotted instead.
    """
    figure = _create_figure(format_analysis_heading(analysis), width=13)
    has_positions = len(analysis.by_position) > 1
    widths = {"delta": 3} if analysis.delta else {}
    widths |= {"words": 4, "positions": 2} if has_positions else {"closest": 3}
    panels = figure.subplot_mosaic([[*widths]], width_ratios=[*widths.values()])
    if analysis.delta:
        draw_delta(panels["delta"], analysis.delta)
    if has_positions:
        draw_confusions(panels["words"], analysis.by_word.to_matrix(_MAX_ROW_LABELS))
        panels["words"].set(xlabel="becomes, in the closest wrong phrase", ylabel="word")
        _draw_position_accuracy(panels["positions"], analysis)
    else:
        _draw_closest_pairs(panels["closest"], analysis)
    return figure


def validation_plot(validation: "Validation") -> Figure:
    """Plot the cumulative distribution of the mistakes' ranks, and Roe and Riley's Fig. 3."""
    figure = _create_figure(format_validation_heading(validation))
    panels = figure.subplots(1, 2 if validation.bands else 1, squeeze=False)[0]
    _draw_rank_distribution(panels[0], validation)
    if validation.bands:
        draw_distance_bands(panels[1], validation)
    return figure


def draw_accuracy(axes: Axes, simulation: "Simulation") -> None:
    """Draw phrase and word accuracy against SNR, with error bars of two standard errors."""
    results = sort_by_snr(simulation)
    snrs = [result.snr or 0 for result in results]
    series = {"phrases": [(result.accuracy, result.se) for result in results]}
    if not has_only_single_words(simulation):
        series["words"] = [(result.word_accuracy, result.word_se) for result in results]
    for name, points in series.items():
        accuracy, standard_error = np.array(points).T
        axes.errorbar(snrs, accuracy, 2 * standard_error, marker="o", ms=4, capsize=3, label=name)
    axes.set_xticks(snrs, [format_snr(result.snr).removesuffix(" dB") for result in results])
    axes.set(xlabel="SNR (dB)", ylabel="accuracy, ± 2 standard errors", ylim=(0, 1.02))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(alpha=0.3)
    axes.legend()


def draw_delta(axes: Axes, delta: "DeltaDistribution") -> None:
    """Draw the histogram of delta, with its median."""
    axes.stairs(delta.shares, delta.edges, fill=True)
    axes.axvline(delta.quantiles[0.5], color="black", lw=1, label="median")
    axes.set(yscale="log", xlabel="delta: the right answer's margin", ylabel="share of pairs")
    axes.locator_params(axis="x", nbins=5)
    axes.ticklabel_format(axis="x", useOffset=False)
    axes.legend()


def draw_confusions(axes: Axes, matrix: "Matrix") -> None:
    """Draw a matrix of proportions on a square-root scale, which keeps small ones visible."""
    column_count = max(len(matrix.rows), 2 * _MAX_ROW_LABELS)
    image = axes.imshow(matrix.scores[:, :column_count], cmap="Blues", norm=PowerNorm(0.5, 0, 1))
    row_labels = list(map(_format_label, matrix.rows))
    column_labels = list(map(_format_label, matrix.columns))[:column_count]
    axes.set_xticks(range(len(column_labels)), column_labels, rotation=90, **LITERAL_TEXT_OPTIONS)
    axes.set_yticks(range(len(row_labels)), row_labels, **LITERAL_TEXT_OPTIONS)
    axes.tick_params(labelsize=8)
    axes.figure.colorbar(image, shrink=0.6, format=PercentFormatter(1))


def draw_distance_bands(axes: Axes, validation: "Validation") -> None:
    """Draw the proportion of the pairs in each distance band that were confused at least once."""
    bands = [band for band in validation.bands if band.pairs]
    rates = [band.rate or 0 for band in bands]
    axes.bar(range(len(bands)), rates)
    labels = [f"{format_band_range(band)}\n{band.confused:,} of {band.pairs:,}" for band in bands]
    axes.set_xticks(range(len(bands)), labels, rotation=90, fontsize=8)
    axes.set(xlabel="distance, -ln(score)", ylabel="share of pairs confused")
    if any(rates):
        axes.set(yscale="log", ylim=(min(filter(None, rates)) / 10, None))
    axes.grid(axis="y", alpha=0.3)


def _draw_weakest_items(axes: Axes, simulation: "Simulation") -> None:
    kind = "phrases" if has_only_single_words(simulation) else "words"
    items = find_weakest_items(simulation, kind, _MAX_ROW_LABELS)
    for snr_result in reversed(sort_by_snr(simulation)):
        snr_index = simulation.levels.index(snr_result)
        results = (item.results[snr_index] for item in items)
        accuracies = [result.accuracy if result else np.nan for result in results]
        axes.plot(accuracies, range(len(items)), "o", ms=5, label=format_snr(snr_result.snr))
    _set_pair_labels(axes, [(item.label, item.taken_for) for item in items])
    axes.set_xlabel(f"accuracy of the weakest {kind}, and what each is taken for")
    axes.set_xlim(-0.02, 1.02)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(alpha=0.3)
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize=9)


def _draw_closest_pairs(axes: Axes, analysis: "Analysis") -> None:
    pairs = analysis.closest[:_MAX_ROW_LABELS]
    axes.barh(range(len(pairs)), [pair.probability or 0 for pair in pairs])
    _set_pair_labels(axes, [(pair.phrase, pair.rival) for pair in pairs])
    axes.set_xlabel("the closest wrong phrase's share of the row")


def _draw_position_accuracy(axes: Axes, analysis: "Analysis") -> None:
    accuracies = [confusions.kept for confusions in analysis.by_position]
    axes.bar(range(1, len(accuracies) + 1), accuracies)
    axes.set(xlabel="position", ylabel="words kept", ylim=(0, 1))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.yaxis.set_major_formatter(PercentFormatter(1))


def _draw_rank_distribution(axes: Axes, validation: "Validation") -> None:
    """Draw the proportion of mistakes within each rank, for the model and for a random ranking."""
    confusions = validation.confusions
    ranks = np.array([np.inf if item.beyond else item.rank for item in confusions], float)
    competitor_counts = np.array([item.rivals for item in confusions], float)
    counts = np.array([item.count for item in confusions], float)
    max_rank = competitor_counts.max()
    rank_grid = np.unique(np.append(np.geomspace(1, max_rank, 200), ranks[np.isfinite(ranks)]))
    cumulative = np.append(0, np.cumsum(counts[np.argsort(ranks)])) / counts.sum()
    model_curve = cumulative[np.sort(ranks).searchsorted(rank_grid, "right")]
    chance_curve = (np.floor(rank_grid) / np.average(competitor_counts, weights=counts)).clip(0, 1)
    axes.step(rank_grid, model_curve, where="post", label="model")
    axes.step(rank_grid, chance_curve, where="post", color="grey", ls="--", label="chance")
    axes.set(xscale="log", xlabel="rank", ylabel="mistakes within this rank", ylim=(0, 1.02))
    axes.set_xlim(1, max(max_rank, 2))
    axes.xaxis.set_major_formatter(LogFormatter())
    axes.xaxis.set_minor_formatter(LogFormatter(minor_thresholds=(2, 1.5)))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(alpha=0.3)
    axes.legend()


def _create_figure(title: str, width: float = 11) -> Figure:
    figure = Figure(figsize=(width, 5), layout="constrained")
    figure.suptitle(textwrap.fill(render_text(title), 110), **LITERAL_TEXT_OPTIONS)
    return figure


def _set_pair_labels(axes: Axes, pairs: list[tuple[str, str]]) -> None:
    """Label the y axis from the top with (spoken, heard) pairs."""
    labels = [f"{_format_label(spoken)} → {_format_label(heard)}" for spoken, heard in pairs]
    axes.set_yticks(range(len(pairs)), labels, fontsize=9, **LITERAL_TEXT_OPTIONS)
    axes.invert_yaxis()


def _format_label(text: str) -> str:
    return truncate_label(text) or DELETED_WORD_LABEL
