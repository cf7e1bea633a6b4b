"""`density`: phonological neighbourhood density and frequency-weighted confusability."""

from typing import Any

import click

from fst_confuse.cli import options, phrase_options
from fst_confuse.report.output import Output, OutputTable, prefetch_first


@click.command()
@phrase_options.add_query_options
@options.add_vocabulary_options
@options.add_parallel_options
@options.add_output_options
def density(
    phrases: tuple[str, ...],
    queries: str | None,
    source: str,
    load: options.VocabularyLoader,
    emit: options.OutputWriter,
    workers: Any,
) -> None:
    """Count each PHRASE's neighbours, and weigh its confusions by frequency.

    density is the number of phrases one phone edit away. confusability is the probability that a
    listener who knows the frequency of each phrase takes it for another. A PHRASE need not be in
    VOCAB.
    """
    from fst_confuse.vocabulary.density import Neighbourhood

    queries_own_phrases = queries == source and not phrases
    entries = None if queries_own_phrases else phrase_options.read_queries(phrases, queries)
    rows = prefetch_first(load(source).neighbourhoods(entries, workers=workers))
    emit(Output((row._asdict() for row in rows), OutputTable(Neighbourhood._fields, rows)))
