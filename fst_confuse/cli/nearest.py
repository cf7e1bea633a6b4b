"""`nearest`: the nearest neighbours of a phrase in a vocabulary."""

from typing import Any

import click

from fst_confuse.cli import options, phrase_options


@click.command()
@phrase_options.add_query_options
@options.create_top_option(10)
@options.score
@click.option(
    "--normalize", is_flag=True, help="Divide each score by the sum over the whole vocabulary."
)
@options.add_vocabulary_options
@options.add_parallel_options
@options.add_output_options
def nearest(
    phrases: tuple[str, ...],
    queries: str | None,
    source: str,
    load: options.VocabularyLoader,
    emit: options.OutputWriter,
    **settings: Any,
) -> None:
    """Find the phrases that sound most like each PHRASE.

    A PHRASE need not be in VOCAB.
    """
    from fst_confuse.report.pairs import build_rivals_output

    queries_own_phrases = queries == source and not phrases
    entries = None if queries_own_phrases else phrase_options.read_queries(phrases, queries)
    emit(build_rivals_output(load(source).nearest_each(entries, **settings)))
