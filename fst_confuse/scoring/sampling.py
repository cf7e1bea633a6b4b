"""Sample the channel's output: a random path of an acceptor, passed through the channel.

A path is sampled backward from the final state, choosing each incoming arc in proportion to the
forward weight that it carries. Each output symbol is sampled by inverting its cumulative
distribution, with a guide table (Chen and Asau's method) to find where to start the scan.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint64 as unsigned  # such an index spares numba's test for a negative one
from numpy.typing import ArrayLike, NDArray

from fst_confuse.fsa.batch import AcceptorBatch, Floats, Indices
from fst_confuse.jit import jit_in_place, jit_inline
from fst_confuse.scoring.weights import EditWeights

_GUIDE_BUCKETS = 256
_SPLITMIX_INCREMENT = np.uint64(0x9E3779B97F4A7C15)


class _OutputTable(NamedTuple):
    """The output distribution of each input symbol, and in the last row that of an insertion.

    Attributes:
        cumulative: [row, output symbol]. The last column is no output: a deletion or, in the last
            row, the end of a run of insertions.
        guide: [row, bucket]. The first output that a uniform variate in that bucket can select.
    """

    cumulative: Floats
    guide: Indices


def sample_channel_outputs(
    weights: EditWeights, acceptors: AcceptorBatch, inputs: ArrayLike, random: np.random.Generator
) -> AcceptorBatch:
    """Sample one output string, as a linear acceptor, for each acceptor index in `inputs`.

    Args:
        weights: Those of the `forward` score.
        acceptors: Strings of channel input symbols, weighted by their probabilities.
    """
    return AcceptorBatch.from_labels(*sample_output_labels(weights, acceptors, inputs, random))


def sample_output_labels(
    weights: EditWeights,
    acceptors: AcceptorBatch,
    inputs: ArrayLike,
    random: np.random.Generator,
    *,
    period: int = 0,
) -> tuple[NDArray[np.int32], Indices]:
    """Sample as `sample_channel_outputs`, and return the concatenated labels and their lengths.

    Args:
        period: If given, every run of this many samples uses the same random numbers, so that
            its result does not depend on the other runs.
    """
    indices = np.array(inputs, np.int64)
    seeds = random.integers(1 << 64, size=period or len(indices), dtype="u8")
    seeds = np.resize(seeds, len(indices))
    table = _build_output_table(weights)
    arc_shares, _ = _compute_arc_shares(acceptors)
    lengths = np.empty(len(indices), np.int64)
    capacity = 2 * int(acceptors.arc_counts[indices].sum() + len(indices))
    while True:
        labels = np.empty(capacity, np.int32)
        if _write_samples(table, acceptors, arc_shares, indices, seeds, labels, lengths):
            return labels[: lengths.sum()][::-1].copy(), lengths
        capacity *= 4


def sum_path_weights(acceptors: AcceptorBatch) -> Floats:
    """Return the sum of each acceptor's path weights."""
    return _compute_arc_shares(acceptors)[1]


def _build_output_table(weights: EditWeights) -> _OutputTable:
    probabilities = np.block(
        [
            [weights.substitution, weights.deletion[:, None]],
            [weights.insertion, weights.final_weight],
        ]
    )
    cumulative = np.cumsum(probabilities, axis=1)
    cumulative /= cumulative[:, -1:]
    row_count, row_width = len(cumulative), _GUIDE_BUCKETS + 1
    buckets = np.ceil(cumulative * _GUIDE_BUCKETS).astype(np.int64) + row_width * np.c_[:row_count]
    counts = np.bincount(buckets.ravel(), minlength=row_count * row_width)
    return _OutputTable(cumulative, counts.reshape(row_count, -1).cumsum(axis=1))


def _compute_arc_shares(acceptors: AcceptorBatch) -> tuple[Floats, Floats]:
    """Return each arc's share of its target's forward weight, and each acceptor's total weight."""
    shares, totals = np.empty(len(acceptors.label)), np.empty(acceptors.size)
    _fill_arc_shares(acceptors, np.empty(acceptors.target.max(initial=0) + 1), shares, totals)
    return shares, totals


@jit_in_place
def _fill_arc_shares(
    acceptors: AcceptorBatch, forward: Floats, shares: Floats, totals: Floats
) -> None:
    for index in range(len(totals)):
        first_arc, end_arc = acceptors.offsets[index], acceptors.offsets[index + 1]
        state, forward[0] = 0, 1.0
        for arc in range(first_arc, end_arc):
            if acceptors.target[arc] != state:
                state = acceptors.target[arc]
                forward[state] = 0.0
            shares[arc] = forward[acceptors.source[arc]] * acceptors.weight[arc]
            forward[state] += shares[arc]
        for arc in range(first_arc, end_arc):
            shares[arc] /= forward[acceptors.target[arc]]
        totals[index] = forward[state]


@jit_inline
def _select_output(table: _OutputTable, row: int, uniform: float) -> int:
    output = table.guide[unsigned(row), unsigned(int(uniform * _GUIDE_BUCKETS))]
    while table.cumulative[unsigned(row), unsigned(output)] <= uniform:
        output += 1
    return int(output)


@jit_inline
def _to_uniform(random_state: np.uint64) -> float:
    """Map a SplitMix64 state to a variate in [0, 1)."""
    mixed = (random_state ^ random_state >> unsigned(30)) * unsigned(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ mixed >> unsigned(27)) * unsigned(0x94D049BB133111EB)
    return float(np.int64(mixed >> unsigned(11))) * 2.0**-53


@jit_inline
def _select_incoming_arc(
    acceptors: AcceptorBatch, shares: Floats, first_arc: int, arc: int, uniform: float
) -> int:
    """Select among the arcs into one state, of which `arc` is the last."""
    while (
        uniform > shares[arc]
        and arc > first_arc
        and acceptors.target[arc - 1] == acceptors.target[arc]
    ):
        uniform, arc = uniform - shares[arc], arc - 1
    return arc


@jit_in_place
def _write_samples(
    table: _OutputTable,
    acceptors: AcceptorBatch,
    shares: Floats,
    inputs: Indices,
    seeds: NDArray[np.uint64],
    labels: NDArray[np.int32],
    lengths: Indices,
) -> bool:
    """Write all samples to `labels` in reverse. Return False if `labels` is too short."""
    insertion_row, no_output = table.cumulative.shape[0] - 1, table.cumulative.shape[1] - 1
    label_count, insertion_probability = 0, table.cumulative[insertion_row, -2]
    for sample in range(len(inputs) - 1, -1, -1):
        first_arc = acceptors.offsets[inputs[sample]]
        arc = acceptors.offsets[inputs[sample] + 1] - 1
        sample_start, random_state = label_count, seeds[sample]
        while label_count < len(labels):
            random_state += _SPLITMIX_INCREMENT
            uniform, index = _to_uniform(random_state), unsigned(label_count)
            if uniform < insertion_probability:
                labels[index] = _select_output(table, insertion_row, uniform)
                label_count += 1
                continue
            if arc < first_arc:
                break
            random_state += _SPLITMIX_INCREMENT
            if shares[unsigned(arc)] < 1:
                uniform = _to_uniform(random_state)
                arc = _select_incoming_arc(acceptors, shares, first_arc, arc, uniform)
            random_state += _SPLITMIX_INCREMENT
            label = _select_output(table, acceptors.label[unsigned(arc)], _to_uniform(random_state))
            labels[index] = label
            label_count += label != no_output  # branch-free, since deletions are unpredictable
            state, arc = acceptors.source[unsigned(arc)], arc - 1
            while arc >= first_arc and acceptors.target[unsigned(arc)] > state:
                arc -= 1
        lengths[sample] = label_count - sample_start
    return label_count < len(labels)
