"""Fit phone confusions at every SNR to listening tests with nonsense syllables (MAP estimation).

All tests share one table of log odds. Each test condition scales it by a noise figure, as in
Moore's distance scaling, and each study adds a small offset for its talkers and its type of noise.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fst_confuse.channel.noise import FloatArray, find_best_noise_figure
from fst_confuse.channel.tables import ConfusionCounts
from fst_confuse.fitting.design_matrix import DesignMatrix
from fst_confuse.fitting.loglinear import (
    IMPOSSIBLE_LOG_ODDS,
    compute_log_likelihood,
    compute_probabilities,
    find_map_weights,
)
from fst_confuse.phones import ENGLISH_PHONES

STUDY_PRIOR_SCALE = 0.25  # prior deviation of a study's weights, relative to the shared weights
_ITERATION_COUNT = 3  # alternations between fitting the weights and the noise figures


class ListeningTest(NamedTuple):
    """The confusion matrix of one closed-set listening test.

    Attributes:
        counts: [spoken, heard] responses, shaped like a context-independent English channel table.
        response_mask: [heard] additive log mask: 0 for an allowed response.
        study: Tests of one study share an offset from the shared log odds.
        condition: Tests in one condition share a noise figure.
    """

    counts: FloatArray
    response_mask: FloatArray
    study: str
    condition: str

    @classmethod
    def from_counts(
        cls, table: ConfusionCounts, study: str, condition: str, *, weight: float = 1
    ) -> "ListeningTest":
        spoken = [phone for phone in table.spoken if phone in ENGLISH_PHONES]
        heard = [phone for phone in table.heard if phone in ENGLISH_PHONES]
        rows = [ENGLISH_PHONES.index(phone) for phone in spoken]
        columns = [ENGLISH_PHONES.index(phone) for phone in heard]
        size = len(ENGLISH_PHONES) + 1
        counts = np.zeros((size, size))
        counts[np.ix_(rows, columns)] = weight * table.get_block(spoken, heard)
        response_mask = np.full(size, IMPOSSIBLE_LOG_ODDS)
        response_mask[columns] = 0
        return cls(counts, response_mask, study, condition)

    def compute_accuracy(self, table: FloatArray) -> float:
        """Average the accuracy of `table` (counts or probabilities) over this test's phones."""
        tested_rows = np.flatnonzero(self.counts.any(axis=1))
        return float(np.mean(table[tested_rows, tested_rows] / table[tested_rows].sum(axis=1)))


@dataclass(frozen=True)
class SyllableModel:
    """The shared log odds, the noise figure of each condition and the offset of each study."""

    shared_log_odds: FloatArray
    noise_figures: dict[str, float]
    study_offsets: dict[str, FloatArray]

    def predict_log_odds(self, test: ListeningTest) -> FloatArray:
        scaled = self.noise_figures[test.condition] * self.shared_log_odds
        return scaled + self.study_offsets.get(test.study, 0.0) + test.response_mask


def fit_syllable_model(
    tests: Sequence[ListeningTest], design: DesignMatrix, *, reference_study: str
) -> SyllableModel:
    """Fit all `tests` jointly. `reference_study` has no offset."""
    studies = list(dict.fromkeys(test.study for test in tests if test.study != reference_study))
    counts = np.array([test.counts for test in tests])
    # Initial values: proportional to the log odds of the correct response against one of 15 errors.
    noise_figures = {
        test.condition: float(np.log(15 / (1 / test.compute_accuracy(test.counts) - 1))) / 4
        for test in tests
    }

    def build_model(weights: FloatArray) -> SyllableModel:
        shared_log_odds, *study_log_odds = map(design.compute_log_odds, weights)
        offsets = {
            study: STUDY_PRIOR_SCALE * log_odds
            for study, log_odds in zip(studies, study_log_odds, strict=True)
        }
        return SyllableModel(shared_log_odds, noise_figures, offsets)

    def compute_objective(weights: FloatArray) -> tuple[float, FloatArray]:
        model = build_model(weights)
        log_likelihood, test_gradients = compute_log_likelihood(
            np.array([model.predict_log_odds(test) for test in tests]), counts
        )
        gradients = np.zeros((len(weights), *design.shape))
        for test, gradient in zip(tests, test_gradients, strict=True):
            gradients[0] += noise_figures[test.condition] * gradient
            if test.study != reference_study:
                gradients[1 + studies.index(test.study)] += STUDY_PRIOR_SCALE * gradient
        return log_likelihood, np.array(list(map(design.backpropagate_gradient, gradients)))

    weights = np.zeros((1 + len(studies), design.weight_count))  # row 0 is shared
    for _ in range(_ITERATION_COUNT):
        weights = find_map_weights(compute_objective, weights)
        shared_log_odds = design.compute_log_odds(weights[0])
        for condition in noise_figures:
            condition_tests = [test for test in tests if test.condition == condition]
            noise_figures[condition] = _fit_noise_figure(shared_log_odds, condition_tests)
    return build_model(weights)


def _fit_noise_figure(log_odds: FloatArray, tests: Sequence[ListeningTest]) -> float:
    """Find the scale of `log_odds` that reproduces the mean measured accuracy of `tests`."""

    def compute_accuracy_error(noise_figure: float) -> float:
        residuals = (
            test.compute_accuracy(
                compute_probabilities(noise_figure * log_odds + test.response_mask)
            )
            - test.compute_accuracy(test.counts)
            for test in tests
        )
        return abs(sum(residuals))

    return find_best_noise_figure(compute_accuracy_error)
