"""The output of `design`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from fst_confuse.report.formatting import (
    describe_guessed_words,
    describe_model,
    describe_unconverged_estimates,
    format_count,
    format_min_error,
    get_model_settings,
)
from fst_confuse.report.output import Output, OutputTable, TextBlock, format_cell, open_output

if TYPE_CHECKING:
    from fst_confuse.design import Design
    from fst_confuse.phrases.pair import Pair


def build_design_output(design: "Design") -> Output:
    """Build the output of `design`. Its CSV and TSV can be read back as a vocabulary."""
    data = {
        "phrases": design.phrases,
        "meanings": design.meanings,
        "kept": design.kept,
        "worst": design.worst,
        "proven": design.proven,
        "candidates": design.candidates,
        "pairs": list(map(_build_pair_record, design.pairs)),
        "avoided": _build_pair_record(design.avoided) if design.avoided else None,
        "guessed": [word.text for word in design.guessed],
        "settings": get_model_settings(design.vocabulary.components) | {"score": design.score},
    }
    if any(design.meanings):
        rows = list(zip(design.phrases, design.meanings, strict=True))
        table = OutputTable(("phrase", "meaning"), rows)
    else:
        table = OutputTable(("phrase",), [(phrase,) for phrase in design.phrases])
    return Output(data, table, _iterate_blocks(design, table))


def write_phrases(design: "Design", path: str) -> None:
    """Write one phrase on each line, which is the format of a .txt vocabulary."""
    with open_output(path) as stream:
        stream.writelines(f"{' '.join(phrase.split())}\n" for phrase in design.phrases)


def describe_design_scope(design: "Design") -> str:
    """Describe the number of phrases selected, the pool and the model."""
    selection = format_count(len(design.phrases), "phrase")
    if design.kept:
        selection += f" ({len(design.kept):,} kept)"
    if design.candidates is None:
        pool = "samples of the grammar"
    else:
        pool = f"{design.candidates:,} candidates"
    return f"{selection} from {pool}, {describe_model(design.vocabulary.components)}"


def describe_nearest_avoided(design: "Design") -> Iterator[str]:
    """Yield one sentence on the phrase nearest to any `--avoid` phrase, if there are any."""
    if pair := design.avoided:
        score = format_cell(pair.score)
        yield f'Nearest to a phrase to avoid: "{pair.a}" to "{pair.b}", score {score}.'


def _build_pair_record(pair: "Pair") -> dict[str, Any]:
    return {name: getattr(pair, name) for name in ("a", "b", "score", "min_error", "sounds")}


def _iterate_blocks(design: "Design", phrase_table: OutputTable) -> Iterator[TextBlock]:
    optimality = "Proven best." if design.proven else "Found by search: not proven best."
    yield f"{describe_design_scope(design)}\n{optimality}"
    yield phrase_table
    if design.pairs:
        rows = [(pair.a, pair.b, pair.score, format_min_error(pair)) for pair in design.pairs]
        yield OutputTable(("worst pairs", "", "score", "min_error"), rows)
        yield from describe_unconverged_estimates(design.pairs)
    yield from describe_nearest_avoided(design)
    yield from describe_guessed_words(design.guessed)
