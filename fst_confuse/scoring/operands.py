"""The rows or the columns of a score: acceptors with their scale factors and pruning bounds."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from fst_confuse.fsa.batch import AcceptorBatch, Floats, Indices
from fst_confuse.scoring.trellis import compute_self_totals
from fst_confuse.scoring.weights import EditWeights
from fst_confuse.scoring.workers import Workers, get_thread_count, map_blocks

_ARCS_PER_BLOCK = 50_000  # a few milliseconds of work, enough to amortise a thread


@dataclass(frozen=True)
class ScoreOperand:
    """One side of a score, which is total * exp(row's `log_scale` + column's `log_scale`).

    Attributes:
        acceptors: With the arc weights that the score uses.
        log_scale: [acceptor]: the log of its factor on every total.
        log_initial_bound: [acceptor]: the log of its factor in an upper bound. No total exceeds a
            row's factor times a column's.
        suffix_bound: [arc]: the same factor, not as a log, for the part that follows the arc.
        group: [acceptor]: searches skip pairs of a row and a column in one group. -1 is no group.
    """

    acceptors: AcceptorBatch
    log_scale: Floats
    log_initial_bound: Floats
    suffix_bound: Floats
    group: Indices

    @classmethod
    def from_probabilities(cls, acceptors: AcceptorBatch) -> "ScoreOperand":
        """Build an operand for totals that are probabilities: every factor and bound is 1."""
        zeros = np.zeros(acceptors.size)
        return cls(
            acceptors,
            log_scale=zeros,
            log_initial_bound=zeros,
            suffix_bound=np.ones(len(acceptors.label)),
            group=np.full(acceptors.size, -1),
        )

    @classmethod
    def from_inner_product(
        cls, weights: EditWeights, acceptors: AcceptorBatch, workers: Workers = 1
    ) -> "ScoreOperand":
        """Build an operand for totals that are an inner product K.

        The scale is 1 / sqrt(K(x, x)), so x scores 1 with itself. The bounds are the norms
        sqrt(K(x, x)) of x and of its suffixes (Cauchy-Schwarz), without `weights.final_weight`.
        """
        block_count = min(len(acceptors.label) // _ARCS_PER_BLOCK + 1, acceptors.size)
        if block_count > 1:
            blocks = map(acceptors.take, np.array_split(np.arange(acceptors.size), block_count))
            results = map_blocks(compute_self_totals, weights, blocks, get_thread_count(workers))
            log_totals, suffix_totals = map(np.concatenate, zip(*results, strict=True))
        else:
            log_totals, suffix_totals = compute_self_totals(weights, acceptors)
        return cls(
            acceptors,
            log_scale=-log_totals / 2,
            log_initial_bound=(log_totals - np.log(weights.final_weight)) / 2,
            suffix_bound=np.sqrt(suffix_totals),
            group=np.full(acceptors.size, -1),
        )

    @property
    def size(self) -> int:
        return self.acceptors.size

    def take(self, indices: ArrayLike) -> "ScoreOperand":
        indices = np.asarray(indices, np.int64)
        return ScoreOperand(
            self.acceptors.take(indices),
            log_scale=self.log_scale[indices],
            log_initial_bound=self.log_initial_bound[indices],
            suffix_bound=self.suffix_bound[self.acceptors.get_arc_indices(indices)],
            group=self.group[indices],
        )

    def add_log_scale(self, log_factors: ArrayLike) -> "ScoreOperand":
        """Return a copy with a further factor, such as a prior, on each acceptor's totals."""
        return replace(self, log_scale=self.log_scale + np.asarray(log_factors))

    def take_root(self, root: int) -> "ScoreOperand":
        """Return the operand with the `root`-th root of every weight, factor and bound."""
        if root == 1:
            return self
        return ScoreOperand(
            self.acceptors.raise_weights(1 / root),
            log_scale=self.log_scale / root,
            log_initial_bound=self.log_initial_bound / root,
            suffix_bound=self.suffix_bound ** (1 / root),
            group=self.group,
        )

    def with_groups(self, groups: ArrayLike) -> "ScoreOperand":
        return replace(self, group=np.array(groups, np.int64))
