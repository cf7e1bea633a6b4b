"""Fit the difference between phone confusions in words and in nonsense syllables.

The corpus holds only words that were selected for being misheard. It therefore supplies the pattern
of errors, their dependence on context, and the ratio of deletions and insertions to substitutions.
Each phone's error rate is tied to that of the syllable tests.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fst_confuse.channel import Channel
from fst_confuse.channel.contexts import ENGLISH_CONTEXT_PHONES, strip_context
from fst_confuse.channel.noise import FloatArray, normalize_rows
from fst_confuse.fitting.adam import maximize_adam
from fst_confuse.fitting.alignments import TrainingPairs, compute_expected_counts
from fst_confuse.fitting.design_matrix import DesignMatrix, get_phone_kind
from fst_confuse.fitting.loglinear import (
    IMPOSSIBLE_LOG_ODDS,
    compute_log_likelihood,
    compute_probabilities,
)
from fst_confuse.fitting.ranking import RankingDataset, RankingObjective
from fst_confuse.phones import ENGLISH_PHONES, EPSILON

SPOKEN_SYMBOLS = ENGLISH_PHONES + ENGLISH_CONTEXT_PHONES
PLAIN_PHONE_COUNT = len(ENGLISH_PHONES)
# For each spoken symbol and then <eps>, its row in a table without contexts.
PLAIN_ROWS = [
    *(ENGLISH_PHONES.index(strip_context(symbol)) for symbol in SPOKEN_SYMBOLS),
    PLAIN_PHONE_COUNT,
]
_PHONE_KINDS = np.array([get_phone_kind(phone) for phone in (*ENGLISH_PHONES, EPSILON)])
SAME_KIND_MASK = _PHONE_KINDS[:, None] == _PHONE_KINDS  # the responses that a syllable test offers

_UNTESTED_LOG_ODDS = -5.0  # the prior mean for confusions that no syllable test offers
_BATCH_COUNT = 4
_WARM_UP_EPOCHS = 20  # without the ranking objective


@dataclass(frozen=True)
class WordFitConfig:
    """Hyperparameters, chosen by cross-validation.

    Attributes:
        likelihood_weight: The weight of the corpus's log likelihood, relative to the prior.
        ranking_weight: The weight of the ranking objective.
        accuracy_trials: The pseudo-count that ties each phone's accuracy to the syllable tests.
        pattern_trials: The pseudo-count that ties its whole distribution of responses to them.
        indel_trials: The pseudo-count, in spoken phones, that ties the deletion and insertion rates
            to their values at the end of the warm-up.
        epoch_count: The number of epochs after the warm-up.
    """

    likelihood_weight: float = 0.1
    ranking_weight: float = 3.0
    accuracy_trials: float = 500
    pattern_trials: float = 200
    indel_trials: float = 20_000
    epoch_count: int = 12
    learning_rate: float = 0.08


class WordAdjustment(NamedTuple):
    """The difference between confusions in words and in syllables.

    Attributes:
        log_odds_offset: [spoken + 1, heard + 1]: to be added to the result of `expand_to_contexts`.
        context_mixture: [plain phone, spoken + 1]: each plain row as a mixture of context rows.
    """

    log_odds_offset: FloatArray
    context_mixture: FloatArray


def expand_to_contexts(syllable_log_odds: FloatArray) -> FloatArray:
    """Expand the syllable tests' plain log odds to the rows of `SPOKEN_SYMBOLS` and `<eps>`."""
    return np.where(SAME_KIND_MASK, syllable_log_odds, _UNTESTED_LOG_ODDS)[PLAIN_ROWS]


def compute_phone_accuracies(table: FloatArray) -> FloatArray:
    """Return each plain phone's accuracy when only responses of its own kind are offered."""
    return _restrict_to_same_kind(table).diagonal()


def fit_word_adjustment(
    syllable_log_odds: FloatArray,
    training: TrainingPairs,
    dataset: RankingDataset,
    config: WordFitConfig,
    *,
    seed: int = 0,
) -> WordAdjustment:
    """Maximise the log prior plus the terms that `config` weights, by Adam.

    Args:
        syllable_log_odds: The syllable tests' log odds, at the SNR where ranking is optimised.
        training: The corpus for the likelihood, whose gradient comes from EM's expected counts.
        dataset: The corpus for the ranking objective.
        seed: The seed of the minibatch order.
    """
    spoken_labels = training.spoken.take(training.pairs[:, 0]).label
    row_count = len(SPOKEN_SYMBOLS) + 1
    symbol_counts = np.bincount(spoken_labels, minlength=row_count).astype(np.float64) + 1
    mixture = _build_context_mixture(symbol_counts)
    design = DesignMatrix(SPOKEN_SYMBOLS, ENGLISH_PHONES)
    prior_log_odds = expand_to_contexts(syllable_log_odds)
    syllable_table = compute_probabilities(
        np.where(SAME_KIND_MASK, syllable_log_odds, IMPOSSIBLE_LOG_ODDS)
    )
    # Selection inflates the corpus's error rates. Two biases on its log odds absorb that: one for
    # vowels, and one for consonants and insertions.
    is_error = np.arange(design.shape[1]) != design.correct_columns[:, None]
    is_vowel = (_PHONE_KINDS[PLAIN_ROWS] == "vowel")[:, None]
    bias_masks = np.array([is_error & is_vowel, is_error & ~is_vowel], np.float64)

    objective = RankingObjective(dataset, _BATCH_COUNT, seed)
    warm_up_steps = _WARM_UP_EPOCHS * _BATCH_COUNT
    expected_counts, indel_targets = np.zeros(design.shape), np.zeros(row_count)

    # The parameters are the design matrix's weights, the two biases, and the ranking's log scale.
    def compute_gradient(parameters: FloatArray, step: int) -> FloatArray:
        nonlocal expected_counts, indel_targets
        weights, biases, log_scale = parameters[:-3], parameters[-3:-1], parameters[-1]
        log_odds = prior_log_odds + design.compute_log_odds(weights)
        table = compute_probabilities(log_odds)

        corpus_log_odds = log_odds + np.tensordot(biases, bias_masks, 1)
        if step % _BATCH_COUNT == 0:
            corpus_table = compute_probabilities(corpus_log_odds)
            expected_counts, _ = compute_expected_counts(corpus_table, training)
        _, likelihood_gradient = compute_log_likelihood(corpus_log_odds, expected_counts)
        corpus_gradient = config.likelihood_weight * likelihood_gradient

        cell_gradient = _compute_syllable_gradient(table, mixture, syllable_table, config)
        scale_gradient = 0.0
        if step <= warm_up_steps:
            indel_targets = table[:, -1]
        if step >= warm_up_steps:
            channel = Channel("", None, SPOKEN_SYMBOLS, ENGLISH_PHONES, table[None])
            ranking_gradient, scale_gradient = objective.compute_batch_gradient(channel, log_scale)
            indel_gradient = _compute_indel_gradient(table, symbol_counts, indel_targets)
            cell_gradient += (
                config.indel_trials * indel_gradient + config.ranking_weight * ranking_gradient
            )

        # The last two terms backpropagate `cell_gradient` through the softmax.
        row_sums = cell_gradient.sum(axis=1, keepdims=True)
        log_odds_gradient = corpus_gradient + cell_gradient - row_sums * table
        weight_gradient = design.backpropagate_gradient(log_odds_gradient) - weights
        bias_gradient = np.tensordot(bias_masks, corpus_gradient)
        return np.concatenate([weight_gradient, bias_gradient, [scale_gradient]])

    parameters = maximize_adam(
        compute_gradient,
        np.zeros(design.weight_count + 3),
        step_count=warm_up_steps + config.epoch_count * _BATCH_COUNT,
        learning_rate=config.learning_rate,
    )
    return WordAdjustment(design.compute_log_odds(parameters[:-3]), mixture)


def _restrict_to_same_kind(table: FloatArray) -> FloatArray:
    """Return the plain rows, renormalised over the responses that a syllable test offers."""
    return normalize_rows(table[:PLAIN_PHONE_COUNT] * SAME_KIND_MASK[:PLAIN_PHONE_COUNT])


def _build_context_mixture(symbol_counts: FloatArray) -> FloatArray:
    """Return `WordAdjustment.context_mixture`.

    A consonant mixes its contexts by frequency. A vowel is stressed, as in the syllable tests,
    except for schwa.
    """
    mixture = np.zeros((PLAIN_PHONE_COUNT, len(SPOKEN_SYMBOLS) + 1))
    for row, symbol in enumerate(ENGLISH_CONTEXT_PHONES, PLAIN_PHONE_COUNT):
        phone, _, context = symbol.partition("/")
        vowel_context = "unstressed" if phone == "ax" else "stressed"
        if get_phone_kind(phone) == "consonant" or context == vowel_context:
            mixture[PLAIN_ROWS[row], row] = symbol_counts[row]
    return normalize_rows(mixture)


def _compute_syllable_gradient(
    table: FloatArray, mixture: FloatArray, syllable_table: FloatArray, config: WordFitConfig
) -> FloatArray:
    """Return the gradient, by log `table`, of the syllable tests' weighted log likelihood.

    One term is for correct against incorrect responses, and one for the whole distribution.
    """
    plain_table = mixture @ table
    predicted = _restrict_to_same_kind(plain_table)
    measured = _restrict_to_same_kind(syllable_table)
    # The measured accuracy, with the predicted proportions of errors.
    identity = np.eye(*predicted.shape)
    error_proportions = normalize_rows(predicted * (1 - identity))
    accuracy_target = identity * measured + error_proportions * (1 - measured.diagonal())[:, None]
    accuracy_gradient = config.accuracy_trials * (accuracy_target - predicted)
    pattern_gradient = config.pattern_trials * (measured - predicted)
    return np.asarray(mixture.T @ ((accuracy_gradient + pattern_gradient) / plain_table) * table)


def _compute_indel_gradient(
    table: FloatArray, symbol_counts: FloatArray, targets: FloatArray
) -> FloatArray:
    """Return the gradient, by log `table`, of a binomial log likelihood of its last column.

    Args:
        symbol_counts: The frequency of each row, which weights it.
        targets: The target deletion probability of each row, then the target stop probability.
    """
    row_weights = np.append(normalize_rows(symbol_counts[:-1]), 1)
    gradient = np.zeros_like(table)
    gradient[:, -1] = row_weights * (targets - table[:, -1]) / (1 - table[:, -1])
    return gradient
