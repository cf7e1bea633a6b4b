"""`design`: select the least confusable subset of a pool of phrases."""

from typing import Any

import click

from fst_confuse.cli import options, output_files, phrase_options


@click.command()
@output_files.allow_output_suffixes()
@click.argument("source", metavar="POOL")
@click.option(
    "--size", type=click.IntRange(min=1), metavar="N",
    help="The number of phrases to choose, including those of --keep.  "
    "[default: one for each meaning or letter]",
)  # fmt: skip
@click.option("--alphabet", is_flag=True, help="Choose one phrase for each first letter.")
@phrase_options.create_phrase_options("keep", "A phrase that must be in the result.")
@phrase_options.create_phrase_options("avoid", "A phrase that the result must not sound like.")
@phrase_options.create_phrase_options("exclude", "A phrase to remove from the pool.")
@phrase_options.syllables
@click.option(
    "--min-frequency", type=float, metavar="ZIPF",
    help="The minimum word frequency on the Zipf scale: 3 is once in a million words, and 4 is "
    "ten times that.",
)  # fmt: skip
@click.option("--all-words", is_flag=True, help="Include a dictionary's rare and offensive words.")
@options.score
@options.add_vocabulary_options
@options.seed
@options.workers
@options.output_format
@options.output
@output_files.report
def design(
    source: str,
    load: options.VocabularyLoader,
    output_format: str | None,
    output_path: str | None,
    report: str | None,
    **settings: Any,
) -> None:
    """Choose the phrases that are hardest to mishear.

    It minimises the score of the worst pair, and then the total confusion.

    POOL is a list, a table, a grammar of any size, or en-us for the dictionary's familiar words.
    Of phrases that share a meaning, only one is chosen.
    """
    from fst_confuse.design import design
    from fst_confuse.report.design import build_design_output, write_phrases
    from fst_confuse.report.output import write_output

    constraints: dict[str, Any] = {
        name: phrase_options.pop_phrases(settings, name) for name in ("keep", "avoid", "exclude")
    }
    result = design(load(source), **constraints, **settings)
    if report:
        from fst_confuse.report.vocabulary_pages import design_page

        design_page(result, seed=settings["seed"], workers=settings["workers"]).save(report)
    if output_path and not output_format and output_path.lower().endswith(".txt"):
        write_phrases(result, output_path)
    else:
        write_output(build_design_output(result), output_format, output_path)
