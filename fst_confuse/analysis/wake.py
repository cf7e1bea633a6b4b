"""Evaluate wake words by their likely false accepts."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from fst_confuse.decoding.wake_triggers import (
    EXPOSURE_TRIGGER_COUNT,
    Trigger,
    TriggerSearch,
    find_vocabulary_triggers,
)
from fst_confuse.errors import InputError, LimitError
from fst_confuse.lexicon import Word
from fst_confuse.model import Model
from fst_confuse.phrases.phrase_set import PhraseSet
from fst_confuse.vocabulary.vocabulary import Vocabulary, validate_top

DEFAULT_WAKE_CHANNEL = "recogniser"
DEFAULT_EXPOSURE_THRESHOLD = 10.0  # once in ten hours of speech, at 10,000 words an hour
SIMILARITY_THRESHOLD = 0.2  # for a phrase of the user's vocabulary; the docs give the evidence
COMMON_WORD_PER_MILLION = 100.0  # about once in an hour of speech
MAX_WORDS = 10
MAX_TOP = 20_000

_COLLOCATION_WORD_PER_MILLION = 10.0  # the lower frequency that counts as common in a collocation
_MAX_EXTRA_TRIGGER_WORDS = 3  # a match may span this many more words than the wake word has


@dataclass(frozen=True)
class Wake:
    """The evaluation of one wake word.

    Attributes:
        passed: Its exposure is at most the threshold, it is not a phrase of common words only, and
            no phrase of the vocabulary is more similar to it than `SIMILARITY_THRESHOLD`.
        reason: An explanation of `passed`.
        exposure: The false-accept index: similarity-weighted matches per million words of everyday
            speech. It is the sum of the scores of its triggers there.
        triggers: Highest score first. They come from the vocabulary, if one was given.
        warnings: Weaknesses that do not fail it.
        guessed: Its words whose pronunciations were predicted from their spelling.
    """

    phrase: str
    passed: bool
    reason: str
    exposure: float
    triggers: tuple[Trigger, ...]
    warnings: tuple[str, ...]
    guessed: tuple[Word, ...]


def wake(
    *phrases: str,
    model: Model | None = None,
    within: Vocabulary | None = None,
    top: int = 10,
    fail_above: float | None = None,
) -> list[Wake]:
    """Evaluate each phrase as a wake word. Those that pass come first, by ascending exposure.

    Args:
        model: Its channel defaults to `recogniser`.
        within: Other phrases that will be spoken near the device, such as its commands. Its model
            replaces `model`.
        top: The number of triggers to return for each phrase.
        fail_above: The threshold on the exposure.
    """
    threshold = DEFAULT_EXPOSURE_THRESHOLD if fail_above is None else fail_above
    _validate_arguments(phrases, top, threshold)
    if within is None:
        model = (model or Model()).with_defaults(channel=DEFAULT_WAKE_CHANNEL)
        wake_words = model.compile_phrases(dict.fromkeys(phrases))
    else:
        wake_words = PhraseSet.from_texts(within.components, dict.fromkeys(phrases))
    for index, text in enumerate(wake_words.texts):
        if len(wake_words.get_words(index)) > MAX_WORDS:
            raise LimitError(f"{text[:40]!r} has over {MAX_WORDS} words; give only the wake word")
    search = TriggerSearch(wake_words.compiler.components)
    results = [
        _evaluate_wake_word(wake_words.take([index]), search, within, top=top, threshold=threshold)
        for index in range(len(wake_words))
    ]
    return sorted(results, key=lambda result: (not result.passed, result.exposure))


def _validate_arguments(phrases: Sequence[str], top: int, threshold: float) -> None:
    validate_top(top)
    if not phrases:
        raise InputError("give at least one phrase to evaluate as a wake word")
    if top > MAX_TOP:
        raise LimitError(f"at most {MAX_TOP:,} triggers can be listed; lower --top")
    if not 0 < threshold < math.inf:
        raise InputError(
            f"--fail-above must be an exposure above 0, not {threshold:g}; "
            f"{DEFAULT_EXPOSURE_THRESHOLD:g} is recommended"
        )


def _evaluate_wake_word(
    wake_word: PhraseSet,
    search: TriggerSearch,
    vocabulary: Vocabulary | None,
    *,
    top: int,
    threshold: float,
) -> Wake:
    """Apply the three criteria of `Wake.passed` in turn to the one phrase of `wake_word`."""
    acceptor, tokens = wake_word.lattices.channel_input, wake_word.get_tokens(0)
    triggers = search.find_triggers(acceptor)
    exposure = sum(trigger.score for trigger in triggers)
    passed = exposure <= threshold
    reason = (
        f"everyday speech matches it {_format_exposure(exposure)} times per million words, and "
        f"the threshold is {threshold:g}."
    )
    if not passed and triggers[0].phrase == " ".join(tokens):
        reason += " The phrase itself occurs in everyday speech."
    elif not passed:
        reason += f' The likeliest trigger is "{triggers[0].phrase}".'

    # A bigram model underestimates a fixed expression, such as "thank you very much".
    frequencies = dict(zip(tokens, search.get_frequencies(tokens), strict=True))
    common_frequency = (
        _COLLOCATION_WORD_PER_MILLION if search.is_collocation(tokens) else COMMON_WORD_PER_MILLION
    )
    if passed and len(tokens) > 1 and min(frequencies.values()) >= common_frequency:
        passed = False
        reason = "all of its words are common, so it may occur far more than its exposure shows."

    if vocabulary is not None:
        triggers = find_vocabulary_triggers(
            vocabulary.phrases,
            acceptor,
            max_ngram_length=len(tokens) + _MAX_EXTRA_TRIGGER_WORDS,
            top=top,
        )
        if passed and triggers and triggers[0].likeness > SIMILARITY_THRESHOLD:
            passed = False
            reason = (
                f'"{triggers[0].phrase}" in {vocabulary.name} has a likeness to it of '
                f"{triggers[0].likeness:.2f}, and the threshold is {SIMILARITY_THRESHOLD:g}."
            )
        elif passed:
            reason += (
                f" Nothing in {vocabulary.name} has a likeness to it above "
                f"{SIMILARITY_THRESHOLD:g}."
            )
    elif top > len(triggers):
        # A second search, so that the exposure does not depend on `top`.
        triggers = search.find_triggers(acceptor, max(2 * top, EXPOSURE_TRIGGER_COUNT))
    return Wake(
        phrase=wake_word.texts[0],
        passed=passed,
        reason=reason,
        exposure=exposure,
        triggers=tuple(triggers[:top]),
        warnings=_build_warnings(frequencies),
        guessed=tuple(word for word in wake_word.get_words(0) if word.guessed),
    )


def _build_warnings(frequencies: Mapping[str, float]) -> tuple[str, ...]:
    """Warn if some of the words are common, but not all. `frequencies` is per million words."""
    common_words = [
        word for word, frequency in frequencies.items() if frequency >= COMMON_WORD_PER_MILLION
    ]
    if not 0 < len(common_words) < len(frequencies):
        return ()
    noun = "words" if len(common_words) > 1 else "word"
    quoted = ", ".join(f'"{word}"' for word in common_words)
    return (f"it contains the common {noun} {quoted}, so only the rest prevents false accepts.",)


def _format_exposure(exposure: float) -> str:
    if exposure >= 100:
        return f"{exposure:,.0f}"
    return f"{exposure:.3g}" if exposure >= 0.01 else "under 0.01"
