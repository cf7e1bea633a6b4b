"""Monte Carlo estimates of the Bayes error of two phrases, and of their Bhattacharyya coefficient.

Let p(T) and q(T) be the probabilities that the channel outputs the string T for each phrase. Then
(Roe and Riley, equations 2 and 3):

    min_error = sum over T of min(p, q) / 2      the Bayes error at equal priors
    rho       = sum over T of sqrt(p q)          the Bhattacharyya coefficient

Both are estimated by importance sampling: sample T from a mixture g, and average the summand
divided by g(T). There are two mixtures:

    `bound_bayes_errors`    g = (p + q) / 2. It needs no setup, so it runs on many pairs at once.
    `estimate_bayes_error`  g = (p + q) / 4 + m / 2, where m is the pair's `proposal`. It is precise
                            for distant pairs too, and gives the figures that are printed.

Both sample in batches until `_should_stop`: the confidence interval excludes the thresholds of
interest, or the standard error is small, or the sample budget is spent.
"""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fst_confuse.fsa.batch import AcceptorBatch, Flags, Floats, Indices
from fst_confuse.scoring.likelihoods import compute_pair_likelihoods
from fst_confuse.scoring.operands import ScoreOperand
from fst_confuse.scoring.proposal import build_proposal
from fst_confuse.scoring.sampling import (
    sample_channel_outputs,
    sample_output_labels,
    sum_path_weights,
)
from fst_confuse.scoring.scorer import Scorer
from fst_confuse.scoring.segments import join_segments, split_segments, trim_shared_segments
from fst_confuse.scoring.simd import LANE_COUNT
from fst_confuse.scoring.weights import EditWeights, get_edit_weights
from fst_confuse.scoring.workers import map_blocks
from fst_confuse.tolerances import TOLERANCES

if TYPE_CHECKING:
    from fst_confuse.channel import Channel

MAX_SAMPLES = 200_000
MAX_BAYES_ERROR = 0.5

# For `estimate_bayes_error`.
_MIXTURE_COMPONENTS = np.array([0, 1, 2, 2])  # of each four samples: p, q and the proposal twice
_FIRST_BATCH_SIZE = 512
_MAX_TRELLIS_CELLS = 2_000_000_000  # over all samples, so that long phrases get fewer samples
_UNDERFLOW_ARC_COUNT = 250  # a longer acceptor can underflow the kernel, and need the trellis
_TRELLIS_SLOWDOWN = 50

# For `bound_bayes_errors`. A batch is for one pair, and a block is one thread's task.
_MIN_BATCH_SIZE, _MAX_BATCH_SIZE = 4 * LANE_COUNT, 2048
_SAMPLES_PER_BLOCK = 16_384


@dataclass(frozen=True)
class BayesErrorEstimate:
    """Estimates of how much the channel output distributions of two phrases overlap.

    Attributes:
        rho: The Bhattacharyya coefficient, from 0 to 1.
        rho_se: Its standard error.
        min_error: The Bayes error at equal priors, from 0 to 0.5.
        min_error_se: Its standard error.
        sample_count: The number of samples.
        capped: Sampling stopped, early or at its budget, before the estimates were precise.
    """

    rho: float
    rho_se: float
    min_error: float
    min_error_se: float
    sample_count: int
    capped: bool


class ErrorIntervals(NamedTuple):
    """A confidence interval for the Bayes error of each pair."""

    lower: Floats
    upper: Floats


def _should_stop(
    intervals: ErrorIntervals,
    is_precise: Flags | bool,
    *,
    stop_below: Floats | float,
    stop_above: Floats | float,
) -> Flags:
    """Decide for each pair whether it has enough samples.

    `stop_below` and `stop_above` are the ends of a range of thresholds, or [pair, range] for
    several. Sampling goes on while an imprecise estimate's interval intersects one of the ranges.
    """
    intersects = (intervals.upper[:, None] >= stop_below) & (intervals.lower[:, None] < stop_above)
    return np.asarray(is_precise | ~intersects.any(axis=1))


def _is_precise(relative_standard_errors: Floats | float, sample_count: int) -> Flags:
    is_small = np.less_equal(relative_standard_errors, TOLERANCES.relative_standard_error)
    return np.asarray(is_small & (sample_count >= TOLERANCES.min_precise_samples))


def bound_bayes_errors(
    channel: "Channel",
    pairs: AcceptorBatch,
    thresholds: Floats | float,
    max_samples: int,
    seed: int,
    threads: int | None,
) -> ErrorIntervals:
    """Bound the Bayes error of each pair, with only as many samples as the thresholds need.

    Args:
        pairs: Pair n is acceptors 2n and 2n + 1: channel input strings, with probabilities.
        thresholds: One threshold, or [pair, threshold].
        max_samples: The budget for each pair.
        seed: A pair's interval depends on this, and not on the other pairs.
    """
    weights, pair_count = get_edit_weights(channel, "forward"), pairs.size // 2
    result = ErrorIntervals(np.zeros(pair_count), np.full(pair_count, MAX_BAYES_ERROR))
    pending, sums = np.arange(pair_count), np.zeros((pair_count, 2))
    thresholds_by_pair, sample_count = np.zeros((pair_count, 1)) + thresholds, 0
    while len(pending) and sample_count < max_samples:
        batch_size = min(max(sample_count, _MIN_BATCH_SIZE), _MAX_BATCH_SIZE)
        block_count = math.ceil(len(pending) * batch_size / _SAMPLES_PER_BLOCK)
        blocks = [
            _SampleBlock(indices, batch_size, seed=(seed, sample_count))
            for indices in np.array_split(pending, block_count)
        ]
        workers = threads if block_count > 1 else 1
        sums[pending] += np.concatenate(
            [*map_blocks(_sum_terms, (weights, pairs), blocks, workers)]
        )
        sample_count += batch_size

        intervals, relative_errors = _compute_wilson_intervals(sums[pending], sample_count)
        result.lower[pending], result.upper[pending] = intervals
        pending_thresholds = thresholds_by_pair[pending]
        stop = _should_stop(
            intervals,
            _is_precise(relative_errors, sample_count),
            stop_below=pending_thresholds,
            stop_above=pending_thresholds,
        )
        pending = pending[~stop]
    return result


def _compute_wilson_intervals(sums: Floats, sample_count: int) -> tuple[ErrorIntervals, Floats]:
    """Return intervals and relative standard errors, from the sums that `_sum_terms` gives.

    Without a proposal most terms are near 0 and a few are large, so a sample with too few large
    terms also has too low a variance. As in Wilson's interval, the upper bound therefore uses the
    variance that the estimate would have at that bound, taking it to be proportional to the mean.
    """
    totals, square_totals = sums.T
    means = totals / sample_count
    # One pseudo-sample of the largest possible term keeps the variance above 0.
    weighted_means = (square_totals + MAX_BAYES_ERROR**2) / (totals + MAX_BAYES_ERROR)
    variance_per_mean = (weighted_means - means).clip(0) / sample_count
    shift = TOLERANCES.z_score**2 * variance_per_mean / 2
    lower = means - np.sqrt(2 * shift * means)
    upper = means + shift + np.sqrt(shift * (shift + 2 * means))
    with np.errstate(divide="ignore"):
        relative_errors = np.sqrt(variance_per_mean / means)
    # `fmax` and `fmin` turn the NaN of an underflow into the widest interval.
    return ErrorIntervals(np.fmax(lower, 0), np.fmin(upper, MAX_BAYES_ERROR)), relative_errors


class _SampleBlock(NamedTuple):
    pair_indices: Indices
    samples_per_pair: int
    seed: tuple[int, int]


def _sum_terms(shared: tuple[EditWeights, AcceptorBatch], block: _SampleBlock) -> Floats:
    """Return [pair, 2]: the sums of min(p, q) / (p + q) and of its square, over new samples."""
    (weights, pairs), (pair_indices, samples_per_pair, seed) = shared, block
    pairs = pairs.take((2 * pair_indices[:, None] + [0, 1]).ravel())
    samples = np.arange(len(pair_indices) * samples_per_pair)
    inputs = 2 * (samples // samples_per_pair) + samples % 2  # a pair's two phrases alternate
    labels, sizes = sample_output_labels(
        weights, pairs, inputs, np.random.default_rng(seed), period=samples_per_pair
    )
    likelihoods = compute_pair_likelihoods(weights, pairs, labels, sizes, samples_per_pair)
    with np.errstate(invalid="ignore"):  # both likelihoods can underflow
        terms = (likelihoods.min(axis=0) / likelihoods.sum(axis=0)).reshape(-1, samples_per_pair)
    return np.stack((terms.sum(axis=1), (terms**2).sum(axis=1)), axis=1)


def estimate_bayes_error(
    channel: "Channel",
    pair: AcceptorBatch,
    *,
    seed: int = 0,
    max_samples: int = MAX_SAMPLES,
    stop_below: float = 0.0,
    stop_above: float = 1.0,
) -> BayesErrorEstimate:
    """Estimate rho and the Bayes error of one pair, to `TOLERANCES.relative_standard_error`.

    Args:
        pair: Two acceptors of channel input strings, with probabilities. Order does not matter.
        stop_below: Stop early once the Bayes error is confidently below this. The samples up
            to that point are the same.
        stop_above: Stop early once it is confidently above this.
    """
    first, second = sorted(split_segments(pair, side) for side in range(2))
    first, second = trim_shared_segments(channel, first, second)
    random = np.random.default_rng(seed)
    weights, proposal = build_proposal(channel, first, second, random)
    components = AcceptorBatch.stack([join_segments(first, second), proposal])
    columns = ScoreOperand.from_probabilities(components)
    scorer = Scorer(
        weights.swap_operands(), columns.add_log_scale(-np.log(sum_path_weights(components)))
    )
    max_samples = min(max_samples, _get_sample_budget(components))
    round_size = len(_MIXTURE_COMPONENTS)
    terms, batch_size = np.empty((0, 2)), min(_FIRST_BATCH_SIZE, max_samples)
    while True:
        inputs = np.tile(_MIXTURE_COMPONENTS, batch_size // round_size)
        outputs = sample_channel_outputs(weights, components, inputs, random)
        rows = ScoreOperand.from_probabilities(outputs)
        log_likelihoods = scorer.compute_matrix(rows, log=True, workers=1)
        terms = np.concatenate((terms, _compute_round_terms(log_likelihoods)))
        sample_count = len(terms) * round_size

        means = terms.mean(axis=0)
        standard_errors = terms.std(axis=0, ddof=1) / math.sqrt(len(terms))
        relative_error = float(np.max(standard_errors / np.where(means > 0, means, 1)))
        is_precise = bool(_is_precise(relative_error, sample_count))
        half_width = TOLERANCES.z_score * standard_errors[1:]
        interval = ErrorIntervals(means[1:] - half_width, means[1:] + half_width)
        stop = _should_stop(interval, is_precise, stop_below=stop_below, stop_above=stop_above)
        if stop.item() or sample_count + round_size > max_samples:
            break
        batch_size = _choose_batch_size(relative_error, sample_count)
        batch_size = min(batch_size, max_samples - sample_count)
    rho, min_error = means.clip(0, (1, MAX_BAYES_ERROR)).tolist()
    rho_se, min_error_se = standard_errors.tolist()
    return BayesErrorEstimate(
        rho, rho_se, min_error, min_error_se, sample_count, capped=not is_precise
    )


def _get_sample_budget(components: AcceptorBatch) -> int:
    """Return the number of samples whose likelihoods fit in `_MAX_TRELLIS_CELLS`."""
    output_length = int(components.arc_counts[:2].max())
    cells_per_sample = output_length * len(components.label)
    if output_length >= _UNDERFLOW_ARC_COUNT:
        cells_per_sample *= _TRELLIS_SLOWDOWN
    return max(_MAX_TRELLIS_CELLS // cells_per_sample, 2 * len(_MIXTURE_COMPONENTS))


def _choose_batch_size(relative_error: float, sample_count: int) -> int:
    """Aim 10% past the count that would be precise.

    A batch is at least a quarter of the samples so far, and at most as many again or `minimum`.
    """
    minimum = TOLERANCES.min_precise_samples
    growth = 1.1 * (relative_error / TOLERANCES.relative_standard_error) ** 2 - 1
    batch_size = min(max(growth, 0.25) * sample_count, max(sample_count, minimum))
    return max(int(batch_size), len(_MIXTURE_COMPONENTS), minimum - sample_count)


def _compute_round_terms(log_likelihoods: Floats) -> Floats:
    """Return [round, 2]: each round's estimates of rho and of the Bayes error.

    Args:
        log_likelihoods: [sample, component]. A round is one sample from each `_MIXTURE_COMPONENTS`.
    """
    logs = np.ascontiguousarray(log_likelihoods.T)  # numpy is slow along a short axis
    p, q, _ = likelihoods = np.exp(logs - logs.max(axis=0))
    mixture = likelihoods[_MIXTURE_COMPONENTS].mean(axis=0)
    terms = (np.stack((np.sqrt(p * q), np.minimum(p, q) / 2)) / mixture).T
    if np.array_equal(p, q):  # identical distributions, so both sums are known
        terms[:] = 1, MAX_BAYES_ERROR
    round_size = len(_MIXTURE_COMPONENTS)
    return np.asarray(sum(terms[start::round_size] for start in range(round_size)) / round_size)
