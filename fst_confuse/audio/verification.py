"""Utterance verification: word confidence from phone confidence, and its detection error rates."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from fst_confuse.audio.classifiers import FloatArray, PhoneClassifiers
from fst_confuse.audio.forced_alignment import AlignedRecording, ForcedAlignments
from fst_confuse.audio.phone_features import PhoneFeatures
from fst_confuse.errors import InputError, log_warning
from fst_confuse.files import Source, load_arrays, save_arrays

STORED_KIND, STORED_VERSION = "word verifier", 1
MIN_TRAINING_RECORDINGS = 10
FOLD_COUNT = 3
OTHER_TEXTS_PER_RECORDING = 4  # sampled as negative training examples
OTHER_WORD_EXPONENT = 2.0  # the weight of the other-word classifiers in the confidence


@dataclass(frozen=True, eq=False)
class Verifier:
    """Scores how likely it is that a recording matches a claimed pronunciation.

    Attributes:
        impostor_classifiers: Separate correct phones from the edited phone of an impostor.
        other_word_classifiers: Separate correct phones from the phones of a different word.
    """

    impostor_classifiers: PhoneClassifiers
    other_word_classifiers: PhoneClassifiers

    @classmethod
    def train(cls, cases: Sequence[AlignedRecording], *, seed: int = 0) -> "Verifier":
        """Fit the classifiers to `force(...).cases`."""
        cases = sorted(cases, key=lambda case: (case.recording.text, case.recording.path))
        text_counts = Counter(case.recording.text for case in cases)
        rng = np.random.default_rng(seed)
        other_word_phones = []
        for case in cases:
            if case.other_texts:
                # Sample by frequency, or the classifier would learn to reject rare words.
                weights = np.array([text_counts[text] + 1 for text in case.other_texts])
                texts = rng.choice(
                    list(case.other_texts), OTHER_TEXTS_PER_RECORDING, p=weights / weights.sum()
                )
                other_word_phones += [case.other_texts[text] for text in texts]
        if len(cases) < MIN_TRAINING_RECORDINGS or not other_word_phones:
            raise InputError(
                f"training needs {MIN_TRAINING_RECORDINGS} recordings, of two or more words, "
                "besides those that it is tested on; add more, or use a saved verifier"
            )
        correct_phones = np.vstack([case.features for case in cases])
        impostor_phones = [
            impostor.error_features
            for case in cases
            for impostor in case.uniform_impostors
            if impostor.is_trainable
        ]
        return cls(
            PhoneClassifiers.fit(np.vstack(impostor_phones), correct_phones, seed),
            PhoneClassifiers.fit(np.vstack(other_word_phones), correct_phones, seed),
        )

    def compute_confidence(self, features: PhoneFeatures, classifier: str = "neural") -> float:
        """Return a word's confidence in [0, 1].

        It is the geometric mean of the phones' posteriors under the impostor classifier, times a
        power of the sigmoid of their mean log ratio under the other-word classifier.
        """
        impostor_ratios = self.impostor_classifiers.compute_log_ratios(features, classifier)
        other_word_ratios = self.other_word_classifiers.compute_log_ratios(features, classifier)
        phone_score = special.log_expit(impostor_ratios).mean()
        word_score = special.log_expit(other_word_ratios.mean())
        return float(np.exp(phone_score + OTHER_WORD_EXPONENT * word_score))

    def save(self, target: Source) -> None:
        """Write a versioned .npz file. Each array stacks the two classifiers' parameters."""
        pairs = zip(self.impostor_classifiers, self.other_word_classifiers, strict=True)
        arrays = dict(zip(PhoneClassifiers._fields, map(np.stack, pairs), strict=True))
        save_arrays(target, STORED_KIND, STORED_VERSION, {}, arrays)

    @classmethod
    def load(cls, source: Source) -> "Verifier":
        """Read a file written by `save`."""
        _, arrays = load_arrays(source, STORED_KIND, STORED_VERSION)
        return cls(
            PhoneClassifiers(**{name: pair[0] for name, pair in arrays.items()}),
            PhoneClassifiers(**{name: pair[1] for name, pair in arrays.items()}),
        )


@dataclass(frozen=True, eq=False)
class DetectionTradeoff:
    """The scores of true and false claims. A claim is accepted if its score >= the threshold."""

    true_scores: FloatArray
    false_scores: FloatArray

    def compute_curve(self) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Return increasing thresholds, and the false accept and false reject rates at each."""
        thresholds = np.unique(np.r_[self.true_scores, self.false_scores, np.inf])
        false_rejects, true_rejects = (
            np.sort(scores).searchsorted(thresholds) / len(scores)
            for scores in (self.true_scores, self.false_scores)
        )
        return thresholds, 1 - true_rejects, false_rejects

    @property
    def equal_error_rate(self) -> float:
        _, false_accepts, false_rejects = self.compute_curve()
        return float(np.interp(0, false_rejects - false_accepts, false_rejects))

    @property
    def threshold(self) -> float:
        """The finite threshold at which the two error rates are closest."""
        thresholds, false_accepts, false_rejects = self.compute_curve()
        return float(thresholds[np.abs(false_rejects - false_accepts)[:-1].argmin()])


class WordConfidence(NamedTuple):
    """The confidence that a recording matches its text, and its lowest-scoring phone."""

    path: str
    text: str
    confidence: float
    weakest_phone: str


@dataclass(frozen=True, eq=False)
class Verification:
    """The result of `verify`.

    Attributes:
        words: The confidence of each recording.
        tradeoffs: By kind of false claim: `one_phone`, `likely_one_phone`, `other_word`, `phone`.
        skipped: The paths of unusable recordings.
    """

    words: tuple[WordConfidence, ...]
    tradeoffs: dict[str, DetectionTradeoff]
    skipped: tuple[str, ...]


def verify(
    forced: ForcedAlignments,
    verifier: Verifier | None = None,
    *,
    classifier: str = "neural",
    seed: int = 0,
) -> Verification:
    """Score each recording against its true text and against false claims.

    Args:
        forced: The result of `force`.
        verifier: By default, verifiers are trained by 3-fold cross-validation over speakers.
        classifier: `neural` (MLP) or `mixture` (GMM).
        seed: Seeds any training.
    """
    cases = forced.cases
    verifiers = [verifier] * len(cases) if verifier else _train_held_out_verifiers(cases, seed)
    words, correct_phone_ratios, incorrect_phone_ratios = [], [], []
    false_scores: dict[str, list[float]] = {}
    for case, model in zip(cases, verifiers, strict=True):
        log_ratios = model.impostor_classifiers.compute_log_ratios(case.features, classifier)
        words.append(
            WordConfidence(
                path=str(case.recording.path),
                text=case.recording.text,
                confidence=model.compute_confidence(case.features, classifier),
                weakest_phone=case.pronunciation[log_ratios.argmin()],
            )
        )
        correct_phone_ratios += log_ratios.tolist()
        error_features = np.array([impostor.error_features for impostor in case.uniform_impostors])
        error_ratios = model.impostor_classifiers.compute_log_ratios(error_features, classifier)
        incorrect_phone_ratios += error_ratios.tolist()
        false_claims = {
            "one_phone": [impostor.features for impostor in case.uniform_impostors],
            "likely_one_phone": [impostor.features for impostor in case.weighted_impostors],
            "other_word": list(case.other_texts.values()),
        }
        for kind, claims in false_claims.items():
            scores = false_scores.setdefault(kind, [])
            scores += [model.compute_confidence(features, classifier) for features in claims]
    true_scores = np.array([word.confidence for word in words])
    tradeoffs = {
        kind: DetectionTradeoff(true_scores, np.array(scores))
        for kind, scores in false_scores.items()
        if scores
    }
    tradeoffs["phone"] = DetectionTradeoff(
        special.expit(correct_phone_ratios), special.expit(incorrect_phone_ratios)
    )
    return Verification(tuple(words), tradeoffs, forced.skipped)


def _train_held_out_verifiers(cases: Sequence[AlignedRecording], seed: int) -> list[Verifier]:
    """Return, for each case, a verifier that was trained without its speaker."""
    groups = [case.recording.speaker or "" for case in cases]
    if len(set(groups)) < 2:
        log_warning("with no second speaker named, these error rates do not apply to new speakers")
        groups = [str(case.recording.path) for case in cases]
    folds = np.unique(groups, return_inverse=True)[1] % FOLD_COUNT
    verifiers = {
        fold: Verifier.train([cases[i] for i in np.flatnonzero(folds != fold).tolist()], seed=seed)
        for fold in np.unique(folds)
    }
    return [verifiers[fold] for fold in folds]
