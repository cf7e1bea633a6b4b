"""The output of `simulate`: the MAP decoder's accuracy by SNR, phrase and word."""

from collections.abc import Iterator, Sequence
from statistics import median_low
from typing import TYPE_CHECKING, Any

from fst_confuse.analysis.summaries import WeakItem, find_weakest_items
from fst_confuse.report.formatting import (
    DELETED_WORD_LABEL,
    describe_guessed_words,
    format_count,
    get_model_settings,
)
from fst_confuse.report.output import Output, OutputTable, TextBlock

if TYPE_CHECKING:
    from fst_confuse.analysis.simulation import Simulation, SnrResult

# Each is an attribute of `SnrResult`.
_SNR_COLUMNS = ("snr", "accuracy", "se", "draws", "word_accuracy", "word_se", "optional", "missed")
# With fewer samples of each phrase or word, the output warns that their order is approximate.
_MIN_RELIABLE_SAMPLE_COUNT = 100


def build_simulation_output(simulation: "Simulation", *, top: int = 10, by: str = "snr") -> Output:
    """Build the output.

    Args:
        simulation: The result of `simulate`.
        top: The number of weakest phrases and words in the terminal tables.
        by: What one row of CSV or TSV describes: "snr", "phrase" or "word".
    """
    if by == "snr":
        snr_rows = ([getattr(result, name) for name in _SNR_COLUMNS] for result in simulation)
        table = OutputTable(_SNR_COLUMNS, snr_rows)
    else:
        item_rows = (
            (result.snr, *item)
            for result in simulation
            for item in (result.phrases if by == "phrase" else result.words)
        )
        table = OutputTable(("snr", by, "accuracy", "se", "draws", "taken_for"), item_rows)
    data = [_build_record(simulation, result) for result in simulation]
    return Output(data, table, _iterate_blocks(simulation, top))


def has_only_single_words(simulation: "Simulation") -> bool:
    """Return whether every phrase is one word, so that word accuracy equals phrase accuracy."""
    vocabulary = simulation.vocabulary
    if vocabulary.grammar_search:
        return False
    return len(vocabulary.phrases.word_indices) == vocabulary.count


def get_item_kinds(simulation: "Simulation") -> tuple[str, ...]:
    """Return the kinds of item, "words" or "phrases", whose weakest are listed."""
    return ("phrases",) if has_only_single_words(simulation) else ("words", "phrases")


def sort_by_snr(simulation: "Simulation") -> list["SnrResult"]:
    return sorted(simulation, key=lambda result: result.snr or 0)


def format_snr(snr: float | None) -> str:
    """Format an SNR. None stands for a channel table that is used untransformed."""
    return "as written" if snr is None else f"{snr:g} dB"


def format_simulation_heading(simulation: "Simulation") -> str:
    return f"{simulation.vocabulary.name}: {describe_simulation_scope(simulation)}"


def describe_simulation_scope(simulation: "Simulation") -> str:
    """Describe the number of phrases, the channel and the rules."""
    vocabulary = simulation.vocabulary
    components = vocabulary.components
    rules = f", rules {components.rules.name}" if components.rules else ""
    return f"{format_count(vocabulary.count, 'phrase')}, channel {components.channel.name}{rules}"


def build_accuracy_table(simulation: "Simulation") -> OutputTable:
    """Build a table with one row for each SNR, without redundant or all-zero columns."""
    columns: dict[str, Sequence[str | int]] = {
        "snr": [format_snr(result.snr) for result in simulation],
        "phrases right": [_format_accuracy(result.accuracy, result.se) for result in simulation],
    }
    if not has_only_single_words(simulation):
        columns["words right"] = [
            _format_accuracy(result.word_accuracy, result.word_se) for result in simulation
        ]
    if any(result.optional for result in simulation):
        columns["wrong in optional words only"] = [
            f"{result.optional:.1%}" for result in simulation
        ]
    columns["draws"] = [result.draws for result in simulation]
    return OutputTable(list(columns), list(zip(*columns.values(), strict=True)))


def describe_truncated_searches(simulation: "Simulation") -> list[str]:
    """Return a note for each SNR at which pruning caused search errors."""
    return [
        f"{format_snr(result.snr)}: the search was pruned, so an optimal decoder may get "
        f"up to {result.missed:.2%} more of the phrases right."
        for result in simulation
        if result.missed
    ]


def describe_small_samples(items: Sequence[WeakItem], kind: str) -> list[str]:
    """Return a warning if the median of `items` had too few samples to be ranked reliably."""
    sample_counts = (result.draws if result else 0 for item in items for result in item.results)
    if median_low(sample_counts) >= _MIN_RELIABLE_SAMPLE_COUNT:
        return []
    return [f"These {kind} had few samples each, so their order is approximate. Raise --draws."]


def _build_record(simulation: "Simulation", result: "SnrResult") -> dict[str, Any]:
    vocabulary = simulation.vocabulary
    return {name: getattr(result, name) for name in _SNR_COLUMNS} | {
        "phrases": [item._asdict() for item in result.phrases],
        "words": [item._asdict() for item in result.words],
        "guessed": [word.text for word in vocabulary.guessed],
        "settings": get_model_settings(vocabulary.components) | {"snr": result.snr},
    }


def _format_accuracy(accuracy: float, standard_error: float) -> str:
    digits = 1 if standard_error >= 0.001 else 2
    return f"{accuracy:.{digits}%} ± {100 * standard_error:.{digits}f}"


def _iterate_blocks(simulation: "Simulation", top: int) -> Iterator[TextBlock]:
    yield format_simulation_heading(simulation)
    yield build_accuracy_table(simulation)
    yield from describe_truncated_searches(simulation)
    snr_columns = [format_snr(result.snr) for result in simulation]
    for kind in get_item_kinds(simulation):
        if items := find_weakest_items(simulation, kind, top):
            rows = [
                (
                    item.label,
                    *(f"{result.accuracy:.0%}" if result else "" for result in item.results),
                    item.taken_for or DELETED_WORD_LABEL,
                )
                for item in items
            ]
            yield OutputTable((f"weakest {kind}", *snr_columns, "taken for"), rows)
            yield from describe_small_samples(items, kind)
    yield from describe_guessed_words(simulation.vocabulary.guessed)
