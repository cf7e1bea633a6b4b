"""The interface that every recogniser implements."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fst_confuse.audio.waveform import Samples
from fst_confuse.lexicon import Lexicon


class Heard(NamedTuple):
    """A recogniser's hypothesis for one utterance.

    Attributes:
        text: The transcript, or "" if nothing was recognised.
        log_scores: An unnormalised log probability for each phrase passed to `Engine.held_to`,
            in the same order, if the recogniser provides them.
        distance: The acoustic distance between the utterance and `text`, if it provides one.
    """

    text: str
    log_scores: NDArray[np.float64] | None = None
    distance: float | None = None

    @classmethod
    def best_of(cls, phrases: Sequence[str], log_scores: NDArray[np.float64]) -> "Heard":
        """Return the highest-scoring phrase, or an empty hypothesis if no score is finite."""
        if not np.isfinite(log_scores).any():
            return cls("")
        return cls(phrases[int(log_scores.argmax())], log_scores)


def build_phrase_arcs(phrases: Iterable[Sequence[str]]) -> list[tuple[int, int, str]]:
    """Return the (source, target, word) arcs of a word acceptor with one path for each phrase.

    State 0 is the start state, and state 1 is the final state.
    """
    arcs, state_count = [], 2
    for words in phrases:
        path = [0, *range(state_count, state_count + len(words) - 1), 1]
        arcs += [(path[i], path[i + 1], word) for i, word in enumerate(words)]
        state_count += len(words) - 1
    return arcs


class Engine(ABC):
    """A speech recogniser. Subclass it, or get one by name from `load_engine`.

    Attributes:
        name: Shown in reports and error messages.
        rate: The sample rate that `hear` expects, in Hz.
    """

    name: str
    rate: int = 16_000

    @abstractmethod
    def hear(self, samples: Samples) -> Heard:
        """Recognise one utterance. The result must not depend on earlier calls.

        Raises:
            LimitError: The utterance is too long for this recogniser.
        """

    def held_to(self, phrases: Sequence[str], lexicon: Lexicon) -> "Engine | None":
        """Return this recogniser constrained to `phrases`, or None if that is unsupported.

        Args:
            phrases: Lower-case texts, with numbers as words.
            lexicon: Pronunciations, for a recogniser that needs them.
        """
        return None

    def finish(self) -> None:  # noqa: B027 (an optional hook)
        """Clean up after the last utterance of a batch."""
