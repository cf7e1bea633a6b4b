"""`analyze`: the analysis of Cox and Vinagre's section 5.3, for any vocabulary."""

from typing import Any

import click

from fst_confuse.cli import options, output_files
from fst_confuse.report.figures import IMAGE_SUFFIXES, is_image_path, save_figure
from fst_confuse.report.output import write_output


@click.command()
@output_files.allow_output_suffixes(*IMAGE_SUFFIXES)
@click.argument("sources", metavar="VOCAB...", nargs=-1, required=True)
@click.option(
    "--score", type=options.SCORE_CHOICE, default="dp", show_default=True,
    help="The score of the confusion matrix.",
)  # fmt: skip
@options.forms
@click.option(
    "--sample", type=click.IntRange(min=1), metavar="N",
    help="Analyse a random sample of N rows.  [default: all, up to 14,000 phrases]",
)  # fmt: skip
@options.create_top_option(10)
@options.add_vocabulary_options
@options.seed
@options.add_parallel_options
@options.output_format
@options.output
def analyze(
    sources: tuple[str, ...],
    top: int,
    load: options.VocabularyLoader,
    output_format: str | None,
    output_path: str | None,
    **settings: Any,
) -> None:
    """Report potential confusions by word and by position.

    This is Cox and Vinagre's analysis of a confusion matrix: its diagonal, the distribution of
    delta (the margin of the correct phrase over a wrong one), and the word errors that would result
    if each phrase were taken for its nearest neighbour.

    VOCAB is a vocabulary, as for `check`. -o FILE.png, .svg or .pdf draws a plot.
    """
    from fst_confuse import analysis
    from fst_confuse.report.analysis import build_analysis_output

    result = analysis.analyze(load(*sources), **settings)
    if output_path and is_image_path(output_path):
        from fst_confuse.report.analysis_plots import analysis_plot

        save_figure(analysis_plot(result), output_path)
    else:
        write_output(build_analysis_output(result, top=top), output_format, output_path)
