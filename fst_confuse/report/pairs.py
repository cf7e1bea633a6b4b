"""The output of `compare`, `nearest` and `misheard`."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from fst_confuse.report.formatting import (
    SCORE_DESCRIPTIONS,
    describe_guessed_words,
    describe_model,
    flatten_cell,
    format_frequency,
    get_model_settings,
)
from fst_confuse.report.output import Output, OutputTable, TextBlock, format_cell, prefetch_first
from fst_confuse.spreadsheets import CellValue

if TYPE_CHECKING:
    from fst_confuse.phones import Alphabet
    from fst_confuse.phrases.compiler import ModelComponents
    from fst_confuse.phrases.pair import Pair
    from fst_confuse.search.results import Rivals

_GAP = "-"
_RIVAL_COLUMNS = ("query", "rank", "phrase", "score", "homophone", "exact", "guessed")


def build_comparison_output(pair: "Pair") -> Output:
    """Build the output of `compare`: the phone alignment and every score of one pair."""
    components = pair.first.phrases.compiler.components
    record = {
        "a": pair.a,
        "b": pair.b,
        **{name: getattr(pair, name) for name in SCORE_DESCRIPTIONS},
        "rho_se": pair.rho_se,
        "min_error_se": pair.min_error_se,
        "capped": pair.error_estimate.capped,
        "homophones": pair.homophones,
        "sounds": pair.sounds,
        "guessed": [word.text for word in pair.guessed],
    }
    return Output(
        data=record | {"alignment": pair.alignment, "settings": get_model_settings(components)},
        table=OutputTable(list(record), [list(map(flatten_cell, record.values()))]),
        blocks=[
            _build_alignment_table(pair, components.channel.alphabet),
            _build_score_table(pair),
            _summarize_comparison(pair, components),
            *describe_guessed_words(pair.guessed),
        ],
    )


def _build_alignment_table(pair: "Pair", alphabet: "Alphabet") -> OutputTable:
    """Build a line of phones for each phrase, and a line of carets under those that differ."""
    alignment = pair.alignment or [(None, None)]
    a_phones = [a_phone or _GAP for a_phone, _ in alignment]
    b_phones = [b_phone or _GAP for _, b_phone in alignment]
    carets = ["" if a == b else "^" for a, b in zip(a_phones, b_phones, strict=True)]
    rows = [[pair.b, *b_phones, _format_ipa(b_phones, alphabet)]]
    if any(carets):
        rows.append(["", *carets, ""])
    return OutputTable([pair.a, *a_phones, _format_ipa(a_phones, alphabet)], rows)


def _format_ipa(phones: Sequence[str], alphabet: "Alphabet") -> str:
    if not alphabet.is_phonetic:
        return ""
    return "/" + "".join(alphabet.to_ipa(phone) for phone in phones if phone != _GAP) + "/"


def _build_score_table(pair: "Pair") -> OutputTable:
    standard_errors = {"rho": pair.rho_se, "min_error": pair.min_error_se}
    rows = []
    for name, description in SCORE_DESCRIPTIONS.items():
        value = format_cell(getattr(pair, name))
        if name in standard_errors:
            value += f" ± {standard_errors[name]:.1g}"
        rows.append((name, value, description))
    return OutputTable(("score", "value", "meaning"), rows)


def _summarize_comparison(pair: "Pair", components: "ModelComponents") -> str:
    lines = [
        f"With {describe_model(components)}, an optimal decoder mistakes one for the other "
        f"{format_frequency(pair.min_error)}."
    ]
    if pair.homophones:
        lines.append("They are homophones: they can be said with the same phones.")
    if pair.error_estimate.capped:
        lines.append("Sampling stopped before convergence, so rho and min_error are approximate.")
    return "\n".join(lines)


def build_rivals_output(results: Iterable["Rivals"], heading: str = "nearest to") -> Output:
    """Build the output of `nearest` or `misheard`.

    Args:
        results: The nearest neighbours of each query. They are streamed, so the output can be
            written only once, in one format.
        heading: The words before the query in the header of each table.
    """
    results = prefetch_first(results)
    return Output(
        data=map(_build_rivals_record, results),
        table=OutputTable(_RIVAL_COLUMNS, _iterate_rival_rows(results)),
        blocks=_iterate_rival_blocks(results, heading),
    )


def _build_rivals_record(rivals: "Rivals") -> dict[str, Any]:
    return {
        "query": rivals.query,
        "rivals": [
            {"phrase": rival.phrase, "score": rival.score, "homophone": rival.homophone}
            for rival in rivals
        ],
        "exact": rivals.exact,
        "guessed": [word.text for word in rivals.guessed],
    }


def _iterate_rival_rows(results: Iterable["Rivals"]) -> Iterator[Sequence[CellValue]]:
    for rivals in results:
        guessed = " ".join(word.text for word in rivals.guessed)
        for rank, (phrase, score, is_homophone, _) in enumerate(rivals, 1):
            yield rivals.query, rank, phrase, score, is_homophone, rivals.exact, guessed


def _iterate_rival_blocks(results: Iterable["Rivals"], heading: str) -> Iterator[TextBlock]:
    for rivals in results:
        rows = [
            (rival.phrase, rival.score, "homophone" if rival.homophone else "") for rival in rivals
        ]
        yield OutputTable((f"{heading} {rivals.query}", "score", ""), rows)
        if not rivals.exact:
            yield "The scores are exact, but it is not proven that no other phrase is nearer."
        yield from describe_guessed_words(rivals.guessed)
