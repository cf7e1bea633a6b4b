"""`matrix`: the score of every pair of phrases in a vocabulary."""

from typing import Any

import click

from fst_confuse.cli import options, output_files
from fst_confuse.report.figures import IMAGE_SUFFIXES
from fst_confuse.report.output import Output, OutputTable, validate_output_suffix, write_output


@click.command()
@output_files.allow_output_suffixes(*IMAGE_SUFFIXES, ".npz")
@click.argument("source", metavar="VOCAB")
@options.against
@options.forms
@click.option("--normalize", is_flag=True, help="Scale each row to sum to 1.")
@click.option(
    "--min-score", type=float, metavar="S",
    help="List only homophones and the pairs that score at least S. The list may be of any size.",
)  # fmt: skip
@options.score
@options.add_vocabulary_options
@options.add_parallel_options
@options.output_format
@options.output
def matrix(
    source: str,
    against: str | None,
    min_score: float | None,
    load: options.VocabularyLoader,
    output_format: str | None,
    output_path: str | None,
    **settings: Any,
) -> None:
    """Write the score matrix, with a row for each spoken phrase.

    VOCAB is a vocabulary, as for `check`. The suffix of -o selects the format: .npz, .csv, .tsv,
    .json, or a heat map as .png, .svg or .pdf.
    """
    from fst_confuse.errors import log_warning
    from fst_confuse.report.formatting import describe_guessed_words
    from fst_confuse.report.matrices import write_matrix
    from fst_confuse.vocabulary.matrices import ClosePair

    if min_score is not None:
        validate_output_suffix(output_path)
        if any(options.pop_arguments(settings, "forms", "normalize").values()):
            raise click.UsageError("--min-score cannot go with --forms or --normalize")
    vocabulary = load(source)
    other_vocabulary = None if against is None else load(against, start=None)
    if min_score is None:
        write_matrix(
            vocabulary.matrix(against=other_vocabulary, **settings), output_format, output_path
        )
    else:
        pairs = vocabulary.close_pairs(min_score, against=other_vocabulary, **settings)
        records = (pair._asdict() for pair in pairs)
        write_output(
            Output(records, OutputTable(ClosePair._fields, pairs)), output_format, output_path
        )
    other_guessed = [] if other_vocabulary is None else other_vocabulary.guessed
    for paragraph in describe_guessed_words(vocabulary.guessed + other_guessed):
        log_warning(paragraph)
