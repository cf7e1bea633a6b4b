"""Monte Carlo estimates of the Bayes error of every pair of whole phrases.

With p = P(T|x) and q = P(T|y), the Bayes error sum_T min(p, q) / 2 is the mean of
min(p, q) / (p + q) over heard strings T sampled from (p + q) / 2. Half of a pair's samples come
from each phrase, and p and q are exact, by the forward algorithm. Nothing here imports fst_confuse.
"""

from itertools import chain, pairwise

import numba
import numpy as np
from reference.exported_model import ExportedModel

BATCH_SIZE = 32  # heard strings that the forward algorithm processes together, for SIMD
LOG_SIGNIFICANCE = np.log(1e-6)  # of each one-sided confidence test


class ErrorEstimator:
    """Running estimates for all pairs. Every array is symmetric, and indexed [phrase, phrase]."""

    def __init__(self, model: ExportedModel, seed: int):
        self._model = model
        self._rng = np.random.default_rng(seed)
        # Row `a` is the distribution of the next event before spoken label `a` is consumed:
        # its deletion, each substitution, then each insertion. Row 0 is the end of the phrase.
        channel = model.channel
        events = np.hstack([channel, np.tile(channel[0, 1:], (len(channel), 1))])
        events[0, 1 : channel.shape[1]] = 0
        self._event_cdf = events.cumsum(axis=1) / events.sum(axis=1, keepdims=True)

        phrases = model.phrases
        arcs = np.array([arc for phrase in phrases for arc in phrase.arcs])
        self._arcs = arcs[:, :3].astype(np.int64)
        self._arc_probabilities = arcs[:, 3].copy()
        self._arc_ranges = _get_ranges(phrase.arcs for phrase in phrases)
        self._final_probabilities = np.concatenate([p.final_probabilities for p in phrases])
        self._state_ranges = _get_ranges(phrase.final_probabilities for phrase in phrases)
        self._strings = [
            (
                np.fromiter(chain.from_iterable(phrase.strings), np.int64),
                _get_offsets(phrase.strings),
                np.cumsum(list(phrase.strings.values())) / sum(phrase.strings.values()),
            )
            for phrase in phrases
        ]
        # Cell [x, y] covers only the samples from phrase x.
        self._counts, self._sums, self._square_sums = np.zeros((3, len(phrases), len(phrases)))

    @property
    def errors(self) -> np.ndarray:
        return (self._sums + self._sums.T) / np.maximum(2 * self._counts, 1)

    @property
    def standard_errors(self) -> np.ndarray:
        counts = np.maximum(self._counts, 1)
        variances = np.maximum(self._square_sums / counts - (self._sums / counts) ** 2, 0)
        return np.sqrt((variances + variances.T) / counts) / 2

    def add_samples(self, pair_mask: np.ndarray, sample_count: int) -> None:
        """Add `sample_count` samples from each phrase of each pair in a boolean matrix."""
        pair_mask = pair_mask | pair_mask.T
        for index in np.flatnonzero(pair_mask.any(axis=1)):
            partners = np.flatnonzero(pair_mask[index])
            heard, lengths = self.sample_heard_strings(index, sample_count)
            likelihoods = self.compute_likelihoods([index, *partners], heard, lengths)
            p, q = likelihoods[0], likelihoods[1:]
            values = np.minimum(p, q) / (p + q)
            self._counts[index, partners] += sample_count
            self._sums[index, partners] += values.sum(axis=1)
            self._square_sums[index, partners] += (values**2).sum(axis=1)

    def differs_significantly(self, error: float) -> np.ndarray:
        """Test, for each pair, whether its Bayes error differs from `error`, which is under 0.5.

        Twice a sample's value is in [0, 1], so the Chernoff-Hoeffding bound holds at any sample
        count n: a mean as extreme as m has probability at most exp(-n KL(m || 2 error)).
        """
        mean, expected = np.clip(2 * self.errors, 1e-12, 1 - 1e-12), 2 * error
        divergence = mean * np.log(mean / expected)
        divergence += (1 - mean) * np.log((1 - mean) / (1 - expected))
        return -2 * self._counts * divergence < LOG_SIGNIFICANCE

    def sample_heard_strings(self, phrase_index: int, sample_count: int):
        """Return heard labels as [sample, position], padded with 0, and each sample's length."""
        labels, offsets, string_cdf = self._strings[phrase_index]
        string_indices = np.searchsorted(string_cdf[:-1], self._rng.random(sample_count))
        heard = np.zeros((sample_count, 2 * np.diff(offsets).max() + 32), np.int16)
        lengths = np.zeros(sample_count, np.int64)
        _sample_channel(labels, offsets, string_indices, self._event_cdf, self._rng, heard, lengths)
        return heard, lengths

    def compute_likelihoods(self, phrase_indices, heard, lengths) -> np.ndarray:
        """Return P(heard string | phrase) as [phrase, sample]."""
        return _run_forward(
            self._model.channel,
            self._arcs,
            self._arc_probabilities,
            self._arc_ranges[phrase_indices],
            self._final_probabilities,
            self._state_ranges[phrase_indices],
            heard,
            lengths,
            np.argsort(lengths, kind="stable"),
        )


def _get_offsets(sequences):
    return np.cumsum([0, *map(len, sequences)])


def _get_ranges(sequences):
    return np.array(list(pairwise(_get_offsets(sequences))))


@numba.njit
def _sample_channel(labels, offsets, string_indices, event_cdf, rng, heard, lengths):
    """Pass each selected spoken string through the channel, filling `heard` and `lengths`."""
    heard_label_count = (event_cdf.shape[1] + 1) // 2
    for sample, string_index in enumerate(string_indices):
        position, end = offsets[string_index], offsets[string_index + 1]
        while position <= end:
            cdf = event_cdf[labels[position] if position < end else 0]
            uniform, event = rng.random(), 0
            for index in range(len(cdf) - 1):  # a branch-free search, which compiles to SIMD
                event += cdf[index] <= uniform
            if event < heard_label_count:
                heard_label = event
                position += 1
            else:
                heard_label = event - heard_label_count + 1
            if heard_label:
                assert lengths[sample] < heard.shape[1], "a heard string overflowed its buffer"
                heard[sample, lengths[sample]] = heard_label
                lengths[sample] += 1


@numba.njit
def _run_forward(
    channel, arcs, arc_probabilities, arc_ranges, finals, state_ranges, heard, lengths, order
):
    """Run the forward algorithm on each phrase's acceptor, for heard strings sorted by `order`.

    With alpha[j, s] the probability of reaching state s having output T[:j], and a sum over the
    arcs from r to s with label a and probability w:

        alpha[j, s] = alpha[j-1, s] I(T[j]) + sum w (alpha[j-1, r] S(a, T[j]) + alpha[j, r] D(a))
    """
    likelihoods = np.zeros((len(arc_ranges), len(order)))
    is_label_used = np.zeros(len(channel), np.bool_)
    is_label_used[0] = True
    max_state_count = 0
    for phrase in range(len(arc_ranges)):
        max_state_count = max(max_state_count, state_ranges[phrase, 1] - state_ranges[phrase, 0])
        for arc in range(arc_ranges[phrase, 0], arc_ranges[phrase, 1]):
            is_label_used[arcs[arc, 2]] = True
    # emissions[j, a, lane] is channel[a, T[j]], with T indexed from 1. Nothing is output at j = 0.
    emissions = np.zeros((lengths[order[-1]] + 1, len(channel), BATCH_SIZE))
    previous = np.zeros((max_state_count, BATCH_SIZE))
    current = np.zeros((max_state_count, BATCH_SIZE))

    for start in range(0, len(order), BATCH_SIZE):
        batch = order[start : start + BATCH_SIZE]
        lane_count, max_length = len(batch), lengths[batch[-1]]
        for label in range(len(channel)):
            if is_label_used[label]:
                for j in range(max_length):
                    for lane in range(lane_count):
                        heard_label = np.uint64(heard[np.uint64(batch[lane]), j])
                        emissions[j + 1, label, lane] = channel[label, heard_label]

        for phrase in range(len(arc_ranges)):
            first_state = state_ranges[phrase, 0]
            state_count = state_ranges[phrase, 1] - first_state
            finished_count = 0
            for j in range(max_length + 1):
                previous, current = current, previous
                for state in range(state_count):
                    for lane in range(lane_count):
                        current[state, lane] = previous[state, lane] * emissions[j, 0, lane]
                if j == 0:
                    for lane in range(lane_count):
                        current[0, lane] = 1.0
                for arc in range(arc_ranges[phrase, 0], arc_ranges[phrase, 1]):
                    source, target, label = arcs[arc, 0], arcs[arc, 1], arcs[arc, 2]
                    weight, deletion = arc_probabilities[arc], channel[label, 0]
                    for lane in range(lane_count):
                        current[target, lane] += weight * (
                            previous[source, lane] * emissions[j, label, lane]
                            + current[source, lane] * deletion
                        )
                while finished_count < lane_count and lengths[batch[finished_count]] == j:
                    total = 0.0
                    for state in range(state_count):
                        total += current[state, finished_count] * finals[first_state + state]
                    likelihoods[phrase, batch[finished_count]] = total * channel[0, 0]
                    finished_count += 1
    return likelihoods
