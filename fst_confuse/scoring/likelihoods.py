"""The likelihoods of sampled channel outputs under both acceptors of many pairs, by the kernel."""

import math

import numpy as np
from numpy.typing import NDArray

from fst_confuse.fsa.batch import AcceptorBatch, Floats, Indices, sizes_to_offsets
from fst_confuse.scoring.kernel import (
    BlockTrellis,
    SampleBatches,
    SampleWorkspace,
    score_sample_batches,
)
from fst_confuse.scoring.simd import LANE_COUNT, allocate_vectors
from fst_confuse.scoring.weights import EditWeights

_MAX_FLOAT32_ARCS = 36  # the likelihoods of a longer acceptor often underflow float32
_MIN_FLOAT32_LIKELIHOOD = 1e-33  # a noisy channel can underflow a shorter one: then use float64
_OVERFLOW_MARGIN = 1e3  # the initial weight is the largest float divided by this


def compute_pair_likelihoods(
    weights: EditWeights,
    pairs: AcceptorBatch,
    labels: NDArray[np.int32],
    sizes: Indices,
    samples_per_pair: int,
) -> Floats:
    """Return [side, sample]: P(sample | acceptor 2n + side), times a factor common to both sides.

    Args:
        weights: Those of the `forward` score.
        pairs: Acceptors 2n and 2n + 1 are pair n.
        labels: The sampled strings, concatenated.
        sizes: The length of each string.
        samples_per_pair: Pair n owns this many consecutive strings, a multiple of `LANE_COUNT`.
    """
    samples = SampleBatches(labels, sizes_to_offsets(sizes), samples_per_pair)
    if pairs.arc_counts.max() <= _MAX_FLOAT32_ARCS:
        likelihoods = _run_kernel(weights, pairs, samples, np.float32)
        if likelihoods.max(axis=0).min() >= _MIN_FLOAT32_LIKELIHOOD:
            return likelihoods
    return _run_kernel(weights, pairs, samples, np.float64)


def _run_kernel(
    weights: EditWeights, pairs: AcceptorBatch, samples: SampleBatches, dtype: type[np.floating]
) -> Floats:
    sizes = np.diff(samples.offsets)
    max_arc_count, position_count = int(pairs.arc_counts.max()), int(sizes.max()) + 1
    max_symbol_count = min(2 * max_arc_count, len(weights.substitution)) + 1
    substitution = allocate_vectors(max_symbol_count * position_count, dtype)
    trellis = BlockTrellis(
        substitution=substitution,
        deletion=substitution,  # the part for symbol 0, which is epsilon
        run_end=np.array([position_count]),  # a string is one run, so no edge is ever read
        edge_offsets=np.empty(0, np.int64),
        edge_source=np.empty(0, np.int64),
        edge_mask=np.empty((0, LANE_COUNT), dtype),
        forward=allocate_vectors((max_arc_count + 2) * position_count, dtype),
        transpose_buffer=allocate_vectors(LANE_COUNT, dtype),
    )
    chunk_count = math.ceil(max_symbol_count / LANE_COUNT)
    workspace = SampleWorkspace(
        trellis,
        symbol_of_label=np.empty(len(weights.substitution), np.int64),
        substitution_by_label=allocate_vectors(chunk_count * len(weights.insertion), dtype),
    )
    workspace.substitution_by_label.fill(0)
    initial_weight = float(np.finfo(dtype).max) / _OVERFLOW_MARGIN
    likelihoods = np.empty((2, len(sizes)))
    score_sample_batches(weights, pairs, samples, initial_weight, workspace, likelihoods)
    return likelihoods
