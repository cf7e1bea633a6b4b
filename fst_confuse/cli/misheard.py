"""`misheard`: what a human listener would report in place of a phrase."""

from typing import Any

import click

from fst_confuse.cli import options, phrase_options


@click.command()
@phrase_options.add_query_options
@options.create_top_option(10)
@options.add_vocabulary_options
@options.add_parallel_options
@options.add_output_options
def misheard(
    phrases: tuple[str, ...],
    queries: str | None,
    source: str,
    load: options.VocabularyLoader,
    emit: options.OutputWriter,
    **settings: Any,
) -> None:
    """Predict what a listener would report for each PHRASE.

    Unlike `nearest`, it weights each candidate by word frequency. A PHRASE need not be in VOCAB.
    """
    from fst_confuse.analysis.misheard import misheard_each
    from fst_confuse.report.pairs import build_rivals_output

    entries = phrase_options.read_queries(phrases, queries)
    results = misheard_each(load(source), entries, **settings)
    emit(build_rivals_output(results, heading="heard for"))
