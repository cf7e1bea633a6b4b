"""Merge parallel arcs into one arc with a new label, which stands for their weighted sum.

Most words with two pronunciations differ in one phone. Merged, they are strings, which the scoring
kernel handles fastest. A sum over paths is unchanged, but a maximum over paths (DTW) is not.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fst_confuse.fsa.batch import AcceptorBatch, Floats, Indices


class MergedArcs(NamedTuple):
    """Acceptors without parallel arcs, and the definitions of their new labels."""

    acceptors: AcceptorBatch
    original_arcs: Indices  # [arc]: the first of the arcs that it replaces
    component_labels: NDArray[np.int32]  # [new label, component]
    component_weights: Floats  # [new label, component]; 0 for padding

    def extend_table(self, table: Floats) -> Floats:
        """Append the rows of the new labels to a table that is indexed by label."""
        rows = np.einsum("bp,bp...->b...", self.component_weights, table[self.component_labels])
        return np.concatenate((table, rows))


def merge_parallel_arcs(acceptors: AcceptorBatch, label_count: int) -> MergedArcs | None:
    """Merge adjacent arcs with the same source and target, or return None if there are none.

    New labels are numbered from `label_count`, one for each distinct weighted sum.
    """
    is_parallel = np.zeros(len(acceptors.label) + 1, np.bool_)  # to the arc before
    is_parallel[1:-1] = (np.diff(acceptors.source) == 0) & (np.diff(acceptors.target) == 0)
    is_parallel[acceptors.offsets] = False
    if not is_parallel.any():
        return None
    group_offsets = np.flatnonzero(~is_parallel)
    first_arcs, sizes = group_offsets[:-1], np.diff(group_offsets)
    groups, components = np.flatnonzero(sizes > 1), np.arange(sizes.max())
    members = first_arcs[groups, None] + np.minimum(components, sizes[groups, None] - 1)
    labels = acceptors.label[members]
    weights = np.where(components < sizes[groups, None], acceptors.weight[members], np.float32(0))
    rows = np.hstack((labels, weights.view(np.int32)))
    keys = rows.view(f"V{rows[0].nbytes}").ravel()
    _, distinct, new_labels = np.unique(keys, return_index=True, return_inverse=True)
    merged = acceptors.take_arcs(first_arcs, np.diff(group_offsets.searchsorted(acceptors.offsets)))
    merged.label[groups], merged.weight[groups] = label_count + new_labels, 1
    return MergedArcs(merged, first_arcs, labels[distinct], weights[distinct].astype(np.float64))
