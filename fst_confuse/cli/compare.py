"""`compare`: every score of one pair."""

from typing import TYPE_CHECKING

import click

from fst_confuse.cli import options

if TYPE_CHECKING:
    from fst_confuse.model import Model


@click.command()
@click.argument("a")
@click.argument("b")
@options.add_model_options
@options.seed
@options.add_output_options
def compare(a: str, b: str, model: "Model", seed: int, emit: options.OutputWriter) -> None:
    """Align two phrases and explain every score.

    A is the phrase that is said, and B the phrase that is heard.
    """
    from fst_confuse.report.pairs import build_comparison_output

    emit(build_comparison_output(model.compare(a, b, seed=seed)))
