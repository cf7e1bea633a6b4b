"""`suggest`: less confusable wordings for one phrase or word, or for every failure of a check."""

from typing import Any

import click

from fst_confuse.cli import options, phrase_options

_DEFAULT_WORDING_COUNT = 5


@click.command()
@click.argument("phrase", required=False)
@click.option(
    "--in", "source", metavar="VOCAB", required=True, help="The vocabulary in which PHRASE is used."
)
@phrase_options.create_phrase_options("try", "A candidate replacement of your own.")
@click.option(
    "--throughout", is_flag=True,
    help="Replace this word in every phrase.  [default: if it is only ever part of a phrase]",
)  # fmt: skip
@click.option(
    "--top", type=click.IntRange(1), metavar="N",
    help="The number of wordings to list, or without PHRASE the number of differences.  "
    f"[default: {_DEFAULT_WORDING_COUNT}; all]",
)  # fmt: skip
@click.option(
    "--by-sound", is_flag=True, help="Also list distinct-sounding words, whatever their meaning."
)
@phrase_options.syllables
@click.option(
    "--fail-above", type=float, metavar="X",
    help="Without PHRASE: the threshold on min_error (the Bayes error), as for check.",
)  # fmt: skip
@click.option(
    "--accepted", metavar="FILE", help="Without PHRASE: a file of pairs that need no change."
)
@options.add_vocabulary_options
@options.seed
@options.workers
@options.add_output_options
def suggest(
    phrase: str | None,
    source: str,
    top: int | None,
    load: options.VocabularyLoader,
    emit: options.OutputWriter,
    **settings: Any,
) -> None:
    """Find safer wordings with the same meaning.

    PHRASE is the phrase or word to replace. Each wording is scored against its nearest competitor
    in VOCAB. Those that at least halve the error come first, and among them the most natural.

    Without PHRASE, it checks VOCAB and proposes one change for each difference that fails.
    """
    from fst_confuse import design
    from fst_confuse.report.suggestions import build_advice_output, build_changes_output

    candidates = phrase_options.pop_phrases(settings, "try")
    check_settings = options.pop_arguments(settings, "fail_above", "accepted")
    phrase_settings = options.pop_arguments(settings, "throughout", "by_sound", "syllables")
    if phrase is None:
        if candidates or any(phrase_settings.values()):
            raise click.UsageError("--try, --throughout, --by-sound and --syllables need a PHRASE")
        changes = design.suggest_changes(load(source), top=top, **check_settings, **settings)
        emit(build_changes_output(changes))
        return
    if any(value is not None for value in check_settings.values()):
        raise click.UsageError(
            "--fail-above and --accepted are for a whole check; leave out PHRASE"
        )
    advice = design.suggest(
        phrase,
        load(source),
        candidates=candidates,
        top=top or _DEFAULT_WORDING_COUNT,
        **phrase_settings,
        **settings,
    )
    emit(build_advice_output(advice))
