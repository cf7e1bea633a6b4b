"""The output of `analyze`: Cox and Vinagre's analysis of a confusion matrix."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from fst_confuse.report.formatting import (
    DELETED_WORD_LABEL,
    describe_guessed_words,
    describe_model,
    format_count,
    get_model_settings,
)
from fst_confuse.report.output import Output, OutputTable, TextBlock

if TYPE_CHECKING:
    from fst_confuse.analysis.potential_confusions import Analysis, PotentialConfusions

_MAX_ERRORS_PER_WORD = 3


def format_analysis_heading(analysis: "Analysis") -> str:
    vocabulary = analysis.vocabulary
    size = format_count(vocabulary.count, "phrase")
    if analysis.size != vocabulary.count:
        size += f" in {analysis.size:,} pronunciations"
    model = describe_model(vocabulary.components)
    return f"{vocabulary.name}: {size}, {model}, score {analysis.score}"


def build_analysis_output(analysis: "Analysis", *, top: int = 10) -> Output:
    """Build the output. `top` limits the terminal tables, and `closest` in JSON."""
    vocabulary = analysis.vocabulary
    data = {
        "phrases": vocabulary.count,
        "size": analysis.size,
        "analysed": analysis.analysed,
        "mean_diagonal": analysis.mean_diagonal,
        "winners": analysis.winners,
        "delta": asdict(analysis.delta) if analysis.delta else None,
        "closest": [pair._asdict() for pair in analysis.closest[:top]],
        "by_word": _build_confusions_record(analysis.by_word),
        "by_position": list(map(_build_confusions_record, analysis.by_position)),
        "guessed": [word.text for word in vocabulary.guessed],
        "settings": get_model_settings(vocabulary.components) | {"score": analysis.score},
    }
    rows = (
        (position or "all", word, outcome, proportion, confusions.counts[word])
        for position, confusions in enumerate((analysis.by_word, *analysis.by_position))
        for word, proportions in confusions.rows.items()
        for outcome, proportion in proportions.items()
    )
    table = OutputTable(("position", "word", "becomes", "share", "times_said"), rows)
    return Output(data, table, _iterate_blocks(analysis, top))


def _build_confusions_record(confusions: "PotentialConfusions") -> dict[str, Any]:
    return {"kept": confusions.kept, **vars(confusions)}


def _iterate_blocks(analysis: "Analysis", top: int) -> Iterator[TextBlock]:
    heading = format_analysis_heading(analysis)
    if analysis.analysed < analysis.size:
        heading += f"\nThe figures are for a random sample of {analysis.analysed:,}."
    yield heading
    yield OutputTable(("figure", "value", "meaning"), list(_iterate_metric_rows(analysis)))
    if analysis.closest:
        columns = ["phrase", "closest wrong phrase"]
        if analysis.mean_diagonal is not None:
            columns.append("share of the row")
        yield OutputTable(columns, [pair[: len(columns)] for pair in analysis.closest[:top]])
    if len(analysis.by_position) > 1:
        yield "If each phrase were taken for its closest wrong phrase:"
        yield _build_word_table(analysis.by_word, top)
        rows = [
            (position, f"{confusions.kept:.0%}", _format_most_frequent_error(confusions))
            for position, confusions in enumerate(analysis.by_position, 1)
        ]
        yield OutputTable(("position", "kept", "commonest change"), rows)
    yield from describe_guessed_words(analysis.vocabulary.guessed)


def _iterate_metric_rows(analysis: "Analysis") -> Iterator[tuple[str, str, str]]:
    if analysis.mean_diagonal is not None:
        yield "mean diagonal", f"{analysis.mean_diagonal:.2%}", "the right answer's share of a row"
    winner_rate = analysis.winners / analysis.analysed
    yield "winners", f"{winner_rate:.2%}", "rows whose highest score is right"
    if analysis.delta:
        quantiles = analysis.delta.quantiles
        yield "median delta", f"{quantiles[0.5]:.5f}", "the right answer's margin over a wrong one"
        yield "least delta", f"{quantiles[0]:.5f}", ""


def _build_word_table(confusions: "PotentialConfusions", top: int) -> OutputTable:
    rows = []
    for word in confusions.list_least_accurate_words(top):
        proportions = confusions.rows[word]
        errors = [
            f"{outcome or DELETED_WORD_LABEL} {proportion:.0%}"
            for outcome, proportion in proportions.items()
            if outcome != word
        ]
        accuracy = proportions.get(word, 0)
        rows.append((word, f"{accuracy:.0%}", ", ".join(errors[:_MAX_ERRORS_PER_WORD])))
    return OutputTable(("word", "kept", "becomes"), rows)


def _format_most_frequent_error(confusions: "PotentialConfusions") -> str:
    errors = confusions.list_word_errors()
    if not errors:
        return ""
    word, outcome, _ = errors[0]
    return f"{word} to {outcome or DELETED_WORD_LABEL}"
