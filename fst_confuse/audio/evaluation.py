"""Run a recogniser on recordings, and compute its accuracy, word error and rejection curve."""

import math
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fst_confuse.audio.batch import UtteranceBatch
from fst_confuse.audio.conditions import Condition
from fst_confuse.audio.engine import Engine
from fst_confuse.audio.engine_loader import EngineSource, load_engine
from fst_confuse.audio.phrase_selection import MAX_CANDIDATE_PHRASES
from fst_confuse.audio.recogniser import Recogniser, Syntax, TemplateEngine
from fst_confuse.audio.recordings import Manifest, Recording, normalize_words, read_manifest
from fst_confuse.audio.transcripts import normalize_to_reference
from fst_confuse.errors import InputError, LimitError, log_warning
from fst_confuse.grammar import Grammar
from fst_confuse.lexicon import Lexicon

REJECTION_RATES = (0.0, 0.05, 0.1, 0.2, 0.5)  # the points of the rejection curve
_MAX_LISTED_WORDS = 10


class Trial(NamedTuple):
    """One recording's result. `heard` is "" for no decision. Only templates give a `distance`."""

    path: str
    spoken: str
    heard: str
    distance: float | None


class RejectionPoint(NamedTuple):
    """A distance threshold, the resulting rate of no decision, and the error rate of the rest."""

    threshold: float
    no_decision: float
    error: float


@dataclass(frozen=True)
class Results:
    """The result of `evaluate`: a trial for each recording, and the paths of unusable ones."""

    trials: tuple[Trial, ...]
    skipped: tuple[str, ...] = ()

    @property
    def accuracy(self) -> float:
        """The fraction of recordings in which every word was correct."""
        return sum(trial.heard == trial.spoken for trial in self.trials) / len(self.trials)

    @property
    def no_decision(self) -> float:
        """The fraction of recordings with an empty or rejected hypothesis."""
        return sum(not trial.heard for trial in self.trials) / len(self.trials)

    @cached_property
    def weighted_word_error(self) -> float:
        """Hunt's measure: (substitutions + (insertions + deletions) / 2) / words spoken."""
        errors = sum(
            _count_weighted_errors(spoken.split(), heard.split()) * count
            for spoken, heard, count in self.confusions
        )
        return errors / sum(len(trial.spoken.split()) for trial in self.trials)

    @cached_property
    def confusions(self) -> list[tuple[str, str, int]]:
        """Rows of (spoken, heard, count), including correct ones."""
        counts = Counter((trial.spoken, trial.heard) for trial in self.trials)
        return [(spoken, heard, count) for (spoken, heard), count in sorted(counts.items())]

    def compute_rejection_curve(self) -> list[RejectionPoint]:
        """Return the error-rejection trade-off, as in Figure 3 of Wilpon (1985)."""
        decided = [trial for trial in self.trials if trial.heard and trial.distance is not None]
        if not decided:
            return []
        distances = np.array([trial.distance for trial in decided])
        is_error = np.array([trial.heard != trial.spoken for trial in decided])
        quantiles = np.quantile(distances, 1 - np.array(REJECTION_RATES))
        points = []
        # Rounded up to the printed precision, so that a printed threshold reproduces its point.
        for threshold in dict.fromkeys(math.ceil(1000 * value) / 1000 for value in quantiles):
            is_accepted = distances <= threshold
            no_decision = float(1 - is_accepted.sum() / len(self.trials))
            points.append(
                RejectionPoint(threshold, no_decision, float(is_error[is_accepted].mean()))
            )
        return points


def evaluate(
    recogniser: EngineSource,
    manifest: Manifest,
    *,
    syntax: Syntax | None = None,
    reject_above: float = math.inf,
    condition: Condition | None = None,
    seed: int = 0,
) -> Results:
    """Recognise each recording of a manifest.

    Args:
        recogniser: From `train` or `Recogniser.load`, or any source that `load_engine` accepts.
        manifest: The recordings, with their reference transcripts.
        syntax: For templates only, from `Recogniser.build_loop_syntax` or `build_grammar_syntax`.
            The default is one word, or a word loop if some transcript is a sequence of labels.
        reject_above: For templates only: make no decision if the distance exceeds this.
        condition: A degradation to apply first.
        seed: Seeds any added noise.
    """
    engine, recordings = load_engine(recogniser), read_manifest(manifest)
    if isinstance(engine, TemplateEngine):
        syntax = syntax or engine.syntax or _infer_syntax(engine.recogniser, recordings)
        _warn_about_unknown_words(engine.recogniser, recordings)
        engine = replace(engine, syntax=syntax)
    elif syntax or reject_above < math.inf:
        raise InputError(f"{engine.name} has no templates, so it takes no syntax or distance")
    batch = UtteranceBatch(recordings, engine.rate, condition, seed)
    trials = []
    for recording, (text, _, distance) in batch.iterate_hypotheses(engine):
        if distance is None:
            text = normalize_to_reference(text, reference=recording.text)
        elif distance > reject_above:
            text = ""
        trials.append(Trial(recording.name, recording.text, text, distance))
    return Results(tuple(trials), tuple(batch.skipped))


def constrain_to_grammar(engine: Engine, grammar: Grammar) -> Engine:
    """Constrain templates to the grammar's graph, or another recogniser to its phrase list."""
    if isinstance(engine, TemplateEngine):
        return replace(engine, syntax=engine.recogniser.build_grammar_syntax(grammar))
    if grammar.count > MAX_CANDIDATE_PHRASES:
        raise LimitError(
            f"{engine.name} can be constrained to at most {MAX_CANDIDATE_PHRASES} phrases; "
            "omit the grammar"
        )
    phrases = {" ".join(normalize_words(" ".join(words))) for words, _ in grammar.phrases()}
    constrained = engine.held_to(sorted(phrases), Lexicon())
    if constrained is None:
        raise InputError(f"{engine.name} cannot be constrained to a grammar; omit it")
    return constrained


def _collect_known_words(recogniser: Recogniser) -> set[str]:
    return {word for label in recogniser.words for word in label.split()}


def _infer_syntax(recogniser: Recogniser, recordings: list[Recording]) -> Syntax | None:
    """Return a word loop if any transcript is several known words but not a single label."""
    labels, known_words = set(recogniser.words), _collect_known_words(recogniser)
    for recording in recordings:
        words = recording.words
        if len(words) > 1 and recording.text not in labels and known_words.issuperset(words):
            log_warning("some recordings have several words, so connected-word decoding is used")
            return recogniser.build_loop_syntax()
    return None


def _warn_about_unknown_words(recogniser: Recogniser, recordings: list[Recording]) -> None:
    spoken_words = {word for recording in recordings for word in recording.words}
    if unknown := sorted(spoken_words - _collect_known_words(recogniser)):
        if len(unknown) > _MAX_LISTED_WORDS:
            unknown = [*unknown[:_MAX_LISTED_WORDS], "..."]
        log_warning(f"these words have no templates, so they count as errors: {', '.join(unknown)}")


def _count_weighted_errors(spoken: list[str], heard: list[str]) -> float:
    """Return the edit distance with substitutions at 1, and insertions and deletions at 0.5.

    With these costs it depends only on the length of the longest common subsequence (LCS).
    """
    lcs_lengths = np.zeros(len(heard) + 1)
    for word in spoken:
        matches = [word == other for other in heard]
        lcs_lengths[1:] = np.maximum(lcs_lengths[1:], lcs_lengths[:-1] + matches)
        lcs_lengths = np.maximum.accumulate(lcs_lengths)
    return float((len(spoken) + len(heard)) / 2 - lcs_lengths[-1])
