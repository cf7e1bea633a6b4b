"""The output of `validate`: the ranks that the model gives to observed confusions."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from fst_confuse.report.formatting import (
    describe_guessed_words,
    describe_model,
    format_count,
    get_model_settings,
)
from fst_confuse.report.output import Output, OutputTable, TextBlock, format_cell

if TYPE_CHECKING:
    from fst_confuse.analysis.ranking import DistanceBand, RankedConfusion
    from fst_confuse.analysis.validation import Validation

_UNRANKED_DESCRIPTIONS = {
    "correct": "correct",
    "homophones": "homophones",
    "no_response": "with no response",
}


def format_validation_heading(validation: "Validation") -> str:
    vocabulary = validation.vocabulary
    mistakes = format_count(_count_mistakes(validation), "mistake")
    scope = f"{format_count(vocabulary.count, 'phrase')}, {describe_model(vocabulary.components)}"
    return f"{mistakes} ranked among {scope}, score {validation.score}"


def format_band_range(band: "DistanceBand") -> str:
    return f"{band.low:g} up" if band.high is None else f"{band.low:g} to {band.high:g}"


def build_validation_output(validation: "Validation", *, top: int = 10) -> Output:
    """Build the output. `top` limits only the terminal tables."""
    vocabulary, metrics = validation.vocabulary, validation.compute_metrics()
    data = {
        "phrases": vocabulary.count,
        "mistakes": _count_mistakes(validation),
        **{name: value for name, (value, _) in metrics.items()},
        "chance": {name: chance_level for name, (_, chance_level) in metrics.items()},
        "unranked": validation.unranked,
        "bands": [band._asdict() for band in validation.bands],
        "confusions": [confusion._asdict() for confusion in validation.confusions],
        "guessed": [word.text for word in validation.guessed],
        "settings": get_model_settings(vocabulary.components) | {"score": validation.score},
    }
    table = OutputTable(validation.confusions[0]._fields, validation.confusions)
    return Output(data, table, _iterate_blocks(validation, top))


def _count_mistakes(validation: "Validation") -> float:
    return sum(confusion.count for confusion in validation.confusions)


def _iterate_blocks(validation: "Validation", top: int) -> Iterator[TextBlock]:
    heading = format_validation_heading(validation)
    unranked = [
        f"{format_cell(count)} {_UNRANKED_DESCRIPTIONS[reason]}"
        for reason, count in validation.unranked.items()
        if count
    ]
    if unranked:
        heading += f"\nNot ranked: {', '.join(unranked)}."
    yield heading
    metric_rows = [
        (name.replace("_", " "), *values) for name, values in validation.compute_metrics().items()
    ]
    yield OutputTable(("figure", "model", "chance"), metric_rows)
    if validation.bands:
        band_rows = [
            (format_band_range(band), band.pairs, band.confused, band.rate)
            for band in validation.bands
            if band.pairs
        ]
        yield OutputTable(("distance", "pairs", "confused", "rate"), band_rows)
        yield "distance: -ln(score) between a spoken phrase and a competitor."

    confusions = validation.confusions  # best predicted first
    by_count = sorted(confusions, key=lambda confusion: -confusion.count)
    yield _build_confusion_table("commonest", by_count[:top])
    if len(confusions) > top:
        yield _build_confusion_table("least expected", confusions[::-1][:top])
    if any(confusion.beyond for confusion in confusions):
        yield "+: the search stopped at this rank, so the model does worse than the figures say."
    if out_of_vocabulary := {confusion.heard for confusion in confusions if confusion.outside}:
        phrases = format_count(len(out_of_vocabulary), "phrase")
        yield f"Heard though not in the vocabulary, and ranked as if in it: {phrases}."
    yield from describe_guessed_words(validation.guessed)


def _build_confusion_table(title: str, confusions: "Sequence[RankedConfusion]") -> OutputTable:
    rows = []
    for confusion in confusions:
        rank = f"{confusion.rank:,g}{'+' if confusion.beyond else ''}"
        rows.append((confusion.spoken, confusion.heard, confusion.count, rank, confusion.score))
    return OutputTable((title, "heard as", "count", "rank", "score"), rows)
