"""The output of `wake`: wake words in order of safety, each with its false triggers."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from fst_confuse.report.formatting import describe_guessed_words
from fst_confuse.report.output import Output, OutputTable, TextBlock

if TYPE_CHECKING:
    from fst_confuse.analysis.wake import Wake

_COLUMNS = ("wake_word", "passed", "exposure", "rank", "phrase", "score", "likeness", "per_million")
_LIKENESS_LEGEND = "likeness: how like the wake word a part of it sounds, from 0 to 1."
_FULL_LEGEND = (
    f"{_LIKENESS_LEGEND}\nper_million: how often it is said in a million words.\n"
    "score: per_million times likeness to the fourth power. The scores add up to the exposure."
)


def build_wake_output(results: Sequence["Wake"]) -> Output:
    """Build the output for `results`, safest first. JSON describes the first, with `others`."""
    safest, *others = map(_build_record, results)
    rows = [
        (result.phrase, result.passed, result.exposure, rank, *trigger)
        for result in results
        for rank, trigger in enumerate(result.triggers, 1)
    ]
    data = safest | {"others": others}
    return Output(data, OutputTable(_COLUMNS, rows), _iterate_blocks(results))


def _build_record(result: "Wake") -> dict[str, Any]:
    return {
        "phrase": result.phrase,
        "passed": result.passed,
        "reason": result.reason,
        "exposure": result.exposure,
        "warnings": list(result.warnings),
        "triggers": [trigger._asdict() for trigger in result.triggers],
        "guessed": [word.text for word in result.guessed],
    }


def _format_verdict(result: "Wake") -> str:
    return "PASS" if result.passed else "FAIL"


def _iterate_blocks(results: Sequence["Wake"]) -> Iterator[TextBlock]:
    # Triggers from everyday speech have frequencies; those from an --in vocabulary have none.
    has_frequencies = any(
        trigger.per_million is not None for result in results for trigger in result.triggers
    )
    if len(results) > 1:
        ranking = [(result.phrase, _format_verdict(result), result.exposure) for result in results]
        yield OutputTable(("safest first", "verdict", "exposure"), ranking)
    for result in results:
        warnings = (f"Warning: {warning}" for warning in result.warnings)
        yield "\n".join([result.phrase, f"{_format_verdict(result)}: {result.reason}", *warnings])
        if has_frequencies:
            yield OutputTable(("trigger", "score", "likeness", "per_million"), result.triggers)
        else:
            rows = [(trigger.phrase, trigger.likeness) for trigger in result.triggers]
            yield OutputTable(("trigger", "likeness"), rows)
        yield from describe_guessed_words(result.guessed)
    yield _FULL_LEGEND if has_frequencies else _LIKENESS_LEGEND
