"""A batch of acceptors as a prefix trie with shared suffixes: the columns of the scoring kernel.

Each acceptor (a column) is cut into a prefix and a suffix.

A suffix is an unweighted string that ends many columns. Suffix 0 is empty, and every other is one
symbol in front of an earlier suffix, its tail. A column with no common suffix has suffix 0.

The columns, sorted by prefix, are the entries. The trie is stored as its depth-first traversal: an
entry's steps are the arcs of its prefix that it does not share with the entry before. The subtree
of a step is the range of consecutive entries that share it. For example, if "t" is a common suffix,
"cat", "cab" and "cut" have the steps [c, a], [b] and [u], and the suffixes "t", "" and "t".
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fst_confuse.fsa.batch import (
    AcceptorBatch,
    Flags,
    Floats,
    Indices,
    concatenate_ranges,
    sizes_to_offsets,
)
from fst_confuse.jit import jit_in_place

# These constants are tuned for speed. They affect results only through rounding.
TYPICAL_PRUNING_DEPTH = 20  # states; under a cutoff, few pairs are scored further than this
_SORT_DEPTH = 40  # leading arcs in the sort key; longer shared prefixes are rare
_MIN_SUFFIX_USES = 8  # columns that must share a suffix to amortise its backward pass
_MAX_SUFFIX_COUNT = 384  # their backward slices then fit in the L2 cache
_SHORT_ARC_COUNT = 16  # longer columns imply longer slices, so proportionally fewer suffixes fit
_MIN_PRUNED_STEPS = 6  # a smaller subtree is cheaper to score than to bound

_BOUND_SLACK = 1.001  # keeps a bound above a total that single-precision rounding has raised
_NO_GROUP = -2  # unequal to the group of any row, where -1 means none

Int32s = NDArray[np.int32]


class PrefixTrie(NamedTuple):
    """The arrays of a trie. States keep their numbers within each column."""

    labels: Indices  # [symbol]: its label; symbols number only the labels in use
    suffix_symbol: Int32s  # [suffix]: its first symbol
    suffix_tail: Int32s  # [suffix]: the suffix that follows that symbol

    step_offsets: Indices  # [entry]: its first step
    column: Indices  # [entry]: its index in the batch
    prefix_state: Int32s  # [entry]: the state in which its prefix ends
    suffix: Int32s  # [entry]
    scale: Floats  # [entry]: the factor on its totals, relative to the largest
    group: Indices  # [entry]

    source: Int32s  # [step]
    target: Int32s  # [step]
    symbol: Int32s  # [step]
    weight: NDArray[np.float32]  # [step]
    accumulates: Flags  # [step]: the step before has the same target
    subtree_end: Int32s  # [step]: the first later entry that does not share it
    paired: Flags  # [step]: it and the next are consecutive unweighted arcs, applied in one pass
    prunable: Flags  # [step]: it completes a state on every path, above a large enough subtree
    suffix_bound: Floats  # [step]: the largest suffix bound * scale in its subtree

    initial_bound: float  # the largest initial bound * scale


def build_trie(
    columns: AcceptorBatch,
    *,
    log_scale: Floats,
    log_initial_bound: Floats,
    suffix_bound: Floats,
    group: Indices,
) -> PrefixTrie:
    """Build the trie of `columns`. The other arguments are the fields of a `ScoreOperand`."""
    is_label_used = np.bincount(columns.label) > 0
    symbol_of_label = np.cumsum(is_label_used, dtype=np.int32) - 1
    suffix_label, suffix_tail, suffix, suffix_sizes = _find_common_suffixes(columns)
    prefix_sizes = columns.arc_counts - suffix_sizes
    prefix_arcs = concatenate_ranges(columns.offsets[:-1], prefix_sizes)
    prefixes = columns.take_arcs(prefix_arcs, prefix_sizes)

    order = argsort_by_prefix(prefixes)
    # In a symmetric query a row is scored only against later entries. Acceptors that branch cost
    # less as columns than as rows, so they go last.
    order = order[np.argsort(_has_early_branch(columns)[order], kind="stable")]
    is_cut_arc, shared_counts = np.empty(len(prefix_arcs), np.bool_), np.zeros(len(order), np.int64)
    _count_shared_arcs(prefixes, order, is_cut_arc, shared_counts)

    step_counts = prefix_sizes[order] - shared_counts
    step_offsets = sizes_to_offsets(step_counts)
    arcs = concatenate_ranges(prefixes.offsets[order] + shared_counts, step_counts)
    source, target, weight = prefixes.source[arcs], prefixes.target[arcs], prefixes.weight[arcs]
    accumulates = np.zeros(len(arcs), np.bool_)
    accumulates[1:] = target[1:] == target[:-1]
    accumulates[step_offsets[:-1][step_counts > 0]] = False
    relative_log_scale = log_scale - log_scale.max()
    trie = PrefixTrie(
        labels=np.flatnonzero(is_label_used),
        suffix_symbol=np.append(symbol_of_label, np.int32(0))[suffix_label],
        suffix_tail=suffix_tail,
        step_offsets=step_offsets,
        column=order,
        prefix_state=prefixes.final_states[order],
        suffix=suffix[order],
        scale=np.exp(relative_log_scale[order]),
        group=np.where(group[order] < 0, _NO_GROUP, group[order]),
        source=source,
        target=target,
        symbol=symbol_of_label[prefixes.label[arcs]],
        weight=weight,
        accumulates=accumulates,
        subtree_end=np.empty(len(arcs), np.int32),
        paired=_pair_steps(source, target, accumulates | (weight != 1), step_offsets),
        prunable=is_cut_arc[arcs],
        suffix_bound=np.empty(len(arcs)),
        initial_bound=float(np.exp((log_initial_bound + relative_log_scale).max())) * _BOUND_SLACK,
    )

    max_depth = int(prefix_sizes.max())
    buffers = np.empty(max_depth), np.empty(max_depth, np.int64)
    _fill_subtrees(prefixes, suffix_bound[prefix_arcs] * _BOUND_SLACK, shared_counts, trie, buffers)
    # The kernel tests a pair only after its second step, so both must have the same subtree.
    trie.paired[:-1] &= np.diff(trie.subtree_end) == 0
    # Work is counted in steps, with one more for each entry's total.
    work_before_entry = step_offsets + np.arange(len(step_offsets))
    work_through_step = np.arange(len(arcs)) + np.repeat(np.arange(len(order)), step_counts) + 1
    saved_work = work_before_entry[trie.subtree_end] - work_through_step
    trie.prunable[saved_work < _MIN_PRUNED_STEPS] = False
    return trie


def argsort_by_prefix(acceptors: AcceptorBatch) -> Indices:
    """Return an order in which acceptors with the same leading arcs are adjacent."""
    arc_counts = acceptors.arc_counts
    keys = np.zeros((acceptors.size, min(arc_counts.max(initial=1), _SORT_DEPTH)), ">u2")
    for depth in range(keys.shape[1]):
        indices = np.flatnonzero(arc_counts > depth)
        arcs = acceptors.offsets[indices] + depth
        # A hash of the label and the states. The second term is 0 for the arcs of a string.
        state_deviation = 2 * depth + 1 - acceptors.source[arcs] - acceptors.target[arcs]
        keys[indices, depth] = 1 + acceptors.label[arcs] + 1021 * state_deviation
    return np.argsort(keys.view(f"S{2 * keys.shape[1]}").ravel(), kind="stable")


def _has_early_branch(acceptors: AcceptorBatch) -> Flags:
    """Flag the acceptors that do not start as a string, even with parallel arcs merged."""
    branches = acceptors.target - acceptors.source != 1
    branches &= acceptors.source < TYPICAL_PRUNING_DEPTH
    return np.diff(sizes_to_offsets(branches)[acceptors.offsets]) > 0


def _pair_steps(source: Int32s, target: Int32s, is_weighted: Flags, step_offsets: Indices) -> Flags:
    """Flag the first of every two steps in each unweighted, linear run within an entry."""
    is_linear = ~is_weighted & (target == source + 1)
    continues_run = np.zeros(len(source) + 1, np.bool_)
    continues_run[1:-1] = is_linear[:-1] & is_linear[1:] & (source[1:] == target[:-1])
    continues_run[step_offsets] = False
    steps = np.arange(len(source))
    index_in_run = steps - np.maximum.accumulate(np.where(continues_run[:-1], 0, steps))
    return np.asarray(continues_run[1:] & (index_in_run % 2 == 0))


def _find_common_suffixes(columns: AcceptorBatch) -> tuple[Int32s, Int32s, Int32s, Indices]:
    """Grow suffixes by one arc at a time, and keep those that end the most columns.

    Returns:
        The first label (-1 if empty) and the tail of each suffix; then each column's longest kept
        suffix, and its arc count.
    """
    label_count, arc_counts = int(columns.label.max(initial=0)) + 1, columns.arc_counts
    max_count = int(_MAX_SUFFIX_COUNT * _SHORT_ARC_COUNT / max(arc_counts.mean(), _SHORT_ARC_COUNT))
    is_linear = np.roll(columns.target, 1) == columns.source
    is_linear[columns.offsets[:-1][arc_counts > 0]] = True
    is_linear &= (columns.weight == 1) & (columns.target == columns.source + 1)

    suffix, growing = np.zeros(columns.size, np.int64), np.arange(columns.size)
    # For each suffix: tail * label_count + first label, the columns that it ends, and its length.
    keys, use_counts, sizes = np.array([-1]), np.array([columns.size]), np.array([0])
    min_uses = _MIN_SUFFIX_USES
    while len(growing) >= min_uses:
        size = sizes[-1] + 1
        growing = growing[arc_counts[growing] >= size]
        growing = growing[is_linear[columns.offsets[growing + 1] - size]]
        first_labels = columns.label[columns.offsets[growing + 1] - size]
        new_keys, key_index, new_counts = np.unique(
            suffix[growing] * label_count + first_labels, return_inverse=True, return_counts=True
        )
        is_common = new_counts >= min_uses
        growing, key_index = growing[is_common[key_index]], key_index[is_common[key_index]]
        suffix[growing] = len(keys) + np.cumsum(is_common)[key_index] - 1
        keys = np.append(keys, new_keys[is_common])
        use_counts = np.append(use_counts, new_counts[is_common])
        sizes = np.append(sizes, np.full(is_common.sum(), size))
        if len(use_counts) > max_count:
            min_uses = max(min_uses, np.sort(use_counts)[-max_count])

    # A suffix has no more uses than its tail, so the tail of a kept suffix is kept too.
    kept = np.sort(np.argsort(-use_counts, kind="stable")[:max_count])
    tail, label = np.divmod(keys, label_count)
    tail[0], label[0] = 0, -1
    new_index = np.full(len(keys), -1, np.int32)
    new_index[kept] = np.arange(len(kept))
    while (is_dropped := new_index[suffix] < 0).any():
        suffix[is_dropped] = tail[suffix[is_dropped]]
    return label[kept].astype(np.int32), new_index[tail[kept]], new_index[suffix], sizes[suffix]


@jit_in_place
def _count_shared_arcs(
    prefixes: AcceptorBatch, order: Indices, is_cut_arc: Flags, shared_counts: Indices
) -> None:
    """Count the leading arcs that each entry shares with the one before.

    Args:
        is_cut_arc: Receives, for each arc, whether it is the last into a state on every path.
    """
    for entry in range(len(order)):
        begin, end = prefixes.offsets[order[entry]], prefixes.offsets[order[entry] + 1]
        min_later_source = end - begin
        for arc in range(end - 1, begin - 1, -1):
            is_cut_arc[arc] = min_later_source >= prefixes.target[arc]
            min_later_source = min(min_later_source, prefixes.source[arc])
        if entry == 0:
            continue
        arc, other = begin, prefixes.offsets[order[entry - 1]]
        other_end = prefixes.offsets[order[entry - 1] + 1]
        while (
            arc < end
            and other < other_end
            and prefixes.label[arc] == prefixes.label[other]
            and prefixes.source[arc] == prefixes.source[other]
            and prefixes.target[arc] == prefixes.target[other]
            and prefixes.weight[arc] == prefixes.weight[other]
            and is_cut_arc[arc] == is_cut_arc[other]
        ):
            state = prefixes.target[arc]
            arc, other = arc + 1, other + 1
            # A state is shared only if all the arcs into it are.
            if (arc == end or prefixes.target[arc] != state) and (
                other == other_end or prefixes.target[other] != state
            ):
                shared_counts[entry] = arc - begin


@jit_in_place
def _fill_subtrees(
    prefixes: AcceptorBatch,
    arc_bounds: Floats,
    shared_counts: Indices,
    trie: PrefixTrie,
    buffers: tuple[Floats, Indices],
) -> None:
    """Fill `trie.suffix_bound` and `trie.subtree_end`, from the last entry to the first."""
    bound_by_depth, end_by_depth = buffers
    for entry in range(len(shared_counts) - 1, -1, -1):
        begin, end = prefixes.offsets[trie.column[entry]], prefixes.offsets[trie.column[entry] + 1]
        shared_with_next = shared_counts[entry + 1] if entry + 1 < len(shared_counts) else 0
        for depth in range(end - begin):
            if depth >= shared_with_next:
                bound_by_depth[depth], end_by_depth[depth] = 0.0, entry + 1
            bound = arc_bounds[begin + depth] * trie.scale[entry]
            bound_by_depth[depth] = max(bound_by_depth[depth], bound)
            if depth >= shared_counts[entry]:
                step = trie.step_offsets[entry] + depth - shared_counts[entry]
                trie.suffix_bound[step] = bound_by_depth[depth]
                trie.subtree_end[step] = end_by_depth[depth]
