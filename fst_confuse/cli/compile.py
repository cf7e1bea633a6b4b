"""`compile`: store a vocabulary as a lattice file, or export its FSTs for OpenFst."""

import click

from fst_confuse.cli import options


@click.command()
@click.argument("sources", metavar="VOCAB...", nargs=-1, required=True)
@click.option(
    "-o", "--output", "lattice_path", metavar="FILE", callback=options.validate_parent_directory,
    help="Write the compiled lattice to this file, such as out.lattice.",
)  # fmt: skip
@click.option(
    "--export", "export_directory", metavar="DIRECTORY",
    help="Write the FSTs and symbol tables to this directory, for OpenFst.",
)  # fmt: skip
@click.option(
    "--arc-type", type=click.Choice(["log64", "log", "standard"]), default="log64",
    show_default=True, help="The OpenFst arc type of the exported FSTs.",
)  # fmt: skip
@options.add_vocabulary_options
def compile(
    sources: tuple[str, ...],
    lattice_path: str | None,
    export_directory: str | None,
    arc_type: str,
    load: options.VocabularyLoader,
) -> None:
    """Store a vocabulary with its model, or export its FSTs.

    VOCAB is a vocabulary, as for `check`. Other commands take the stored lattice in its place.
    """
    from fst_confuse.errors import log_warning
    from fst_confuse.report.formatting import describe_guessed_words, describe_model

    if lattice_path is None and export_directory is None:
        raise click.UsageError("give -o FILE, --export DIRECTORY or both")
    vocabulary = load(*sources)
    if lattice_path is not None:
        vocabulary.save(lattice_path)
    if export_directory is not None:
        vocabulary.export(export_directory, arc_type)
    paths = " and ".join(filter(None, (lattice_path, export_directory)))
    click.echo(f"{paths}: {vocabulary.count:,} phrases, {describe_model(vocabulary.components)}")
    for paragraph in describe_guessed_words(vocabulary.guessed):
        log_warning(paragraph)
