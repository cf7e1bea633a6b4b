"""The SIMD kernel: the edit recurrence for 32 rows at once against a trie of columns.

Rows and columns are the acyclic acceptors on the two sides of a score matrix. The total of a row
and a column is the summed weight of all their alignments. `precision.KernelRunner` prepares the
arguments of `score_rows`, and turns totals into scores.

Lanes and positions
    A block is `LANE_COUNT` rows, one in each lane (element) of a SIMD vector, so every quantity
    below that depends on the row is a vector. Position i of a row is the end of its i-th arc, and
    position 0 is its start. pred(i) holds the positions that end in the source state of arc i: for
    a string, only i - 1. Rows of different shapes can share a block, since each edge from a
    position in pred(i) to i has a mask, which is 1 in the lanes that have it and 0 in the others.

The recurrence
    F[s, i] is the weight of the alignments that take the column to state s and the row to position
    i. F[s, :] is the slice of s. A column arc from s to t with symbol b and weight w adds w * N to
    the slice of t, where, with p ranging over pred(i),

        N[i] = sub[b, i] * sum_p F[s, p]  +  ins[b] * F[s, i]  +  del[i] * sum_p N[p]

    sub, ins and del are the `EditWeights`; sub and del include the weight of the row's arc. With
    `use_dtw`, every sum is a maximum and all three terms are weighted by sub[b, i]. F[0, 0] is the
    row's `initial_weight`, a large power of two that keeps small totals from underflowing.

The trie
    `fsa.trie` cuts each column into a prefix and a suffix. The columns, sorted by prefix, are its
    entries. An entry's steps are the prefix arcs that it does not share with the entry before. Only
    they are applied, since the slices of the shared arcs are still in F. For each distinct suffix
    u, the transposed recurrence runs once a block. It gives B[u, i], the weight of aligning u with
    what follows position i, by alignments whose first edit reads an arc of u, again times
    `initial_weight`. If the prefix ends in state s, the total, times `initial_weight`, is

        sum_i F[s, i] * B[u, i] / initial_weight

Pruning
    Unless the whole matrix is requested, each lane has a cutoff, which rises to the worst total in
    the row's top-k heap. The weight of aligning what follows position i with what follows state s
    is at most r[i] * c[s], the two suffix bounds. For an inner product K, that is the
    Cauchy-Schwarz inequality K(x, y) <= sqrt(K(x, x)) * sqrt(K(y, y)) on the two remainders; for
    probabilities, both bounds are 1. The trie holds the largest c[s] in each subtree. If every
    path of a column passes through s, each alignment enters that slice exactly once, so

        total <= c[s] * sum_i r[i] * (F[s, i] - del[i] * sum_p F[s, p])
               = c[s] * sum_i e[i] * F[s, i],     e[i] = r[i] - sum_{j: i in pred(j)} del[j] * r[j]

    The subtraction removes the deletions within the slice, which r already covers. The bracket is
    never negative: sub can be, but sub + ins * del is not. A subtree is skipped if this bound is
    below the cutoff in every lane.

The prefix filter
    Long rows under a cutoff take two passes. The first computes only the positions below some
    length L. An alignment that goes past them leaves from a position in the frontier f <= i < L,
    so the weight of all that have left by column state s is at most

        exit[s] = sum_{t <= s} c[t] * sum_{f <= i < L} r[i] * F[t, i]

    The first pass adds exit[s] to the bound and to the total above, both summed over i < L only,
    and rejects the entries that stay below the cutoff. The second pass scores the few others in
    full. Like pruning, the filter uses true upper bounds, so it loses no result. With it, the cost
    of a dissimilar pair does not grow with the pair's length.

`score_sample_batches` applies the same recurrence to sampled strings, for `likelihoods`. It is here
because numba's cache misses an edit to a callee in another file.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy import uint64 as unsigned  # an unsigned index skips numba's negative-index check
from numpy.typing import DTypeLike, NDArray

from fst_confuse.fsa.batch import AcceptorBatch, Flags, Floats, Indices
from fst_confuse.fsa.trie import PrefixTrie
from fst_confuse.jit import jit_in_place, jit_inline
from fst_confuse.scoring.simd import (
    LANE_COUNT,
    Reals,
    Vector,
    allocate_vectors,
    broadcast_scalar,
    is_any_at_least,
    is_any_between,
    load_vector,
    select_max,
    select_min,
    store_vector,
    transpose_block,
    widen_to_double,
)
from fst_confuse.scoring.weights import EditWeights

NO_COLUMN = -1
DTW_ROOT = 4
"""DTW runs on this root of its weights, which has the same best path and underflows far later."""

# The vectors of `KernelWorkspace.lane_values`.
_LANE_VALUE_COUNT = 6
_INITIAL_WEIGHT, _INVERSE_INITIAL_WEIGHT, _CUTOFF, _LAST_SKIPPED_ENTRY, _TOTAL, _MIN_TOTAL = range(
    _LANE_VALUE_COUNT
)

# These constants are tuned for speed. They affect results only through rounding.
_MIN_FILTER_LENGTH = 12  # positions; a shorter prefix filter rejects too few entries
_MIN_FILTER_SAVING = 4  # positions that the filter must leave out to amortise a second pass
_PREFIX_FILTER_LOG_MARGIN = 5.5  # log ratio of the bound in a block's worst lane to a typical total
_FILTER_TEST_WINDOW = 10  # the filter tests states from L minus this; earlier ones seldom prune
_FIRST_RANGE_SIZE = 128  # entries scanned before the filter length is first recomputed
_OUTPUT_STRIPE_WIDTH = 512  # columns transposed at a time, so that they stay in the L2 cache

_ColumnArc = tuple[int, Vector]
"""The offset of a symbol b in `BlockTrellis.substitution`, and ins[b] in every lane."""


class KernelRows(NamedTuple):
    """The rows to score, in the order in which they fill blocks."""

    acceptors: AcceptorBatch
    suffix_bound: Floats  # [arc]: r at the end of the arc
    initial_bound: Floats  # [row]: r[0]
    initial_weight: Floats  # [row]: F[0, 0]
    group: Indices  # [row]: columns of the same group are kept out of its heap
    first_entry: Indices  # [row]: where to start the scan, so that the cutoff rises early
    last_skipped_entry: Indices  # [row]: only later entries are needed; -1 for all
    log_weight_per_position: float  # the typical change in a dissimilar pair's log total; negative


class KernelOutput(NamedTuple):
    """The destination of the totals: `matrix`, or the top-k heaps if `matrix` is empty."""

    matrix: Floats  # [output index, column]: total * scale
    output_index: Indices  # [row]: its row of `matrix`, or its heap, which rows may share
    scale: Floats  # [row]: the factor from a total to a score; for heaps, its log
    undo_root: bool  # raise each value of `matrix` to the power `DTW_ROOT`
    min_total: Floats  # [row]: receives the least total of each row of `matrix`
    heap_values: Floats  # [heap, k]: log scores, as a binary heap with the worst at index 0
    heap_keys: Indices  # [heap, k]: a column plus the row's `key_offset`
    key_offset: Indices  # [row]
    cutoff: Floats  # [row]: the least total that may enter its heap


class BlockTrellis(NamedTuple):
    """What the recurrence reads and writes for one block.

    An array of `Reals` is an array of vectors. One that has two indices is flattened, so each
    symbol's or state's part is as long as the block's position count.
    """

    substitution: Reals  # [symbol, position]: sub
    deletion: Reals  # [position]: del
    run_end: Indices  # [position]: the next position j at which pred(j) is not just j - 1
    edge_offsets: Indices  # [position]: its incoming edges; one extra position is final
    edge_source: Indices  # [edge]: a position in pred(i)
    edge_mask: Reals  # [edge]
    forward: Reals  # [1 + column state, position]: F, after one scratch slice
    transpose_buffer: Reals  # [lane]


class KernelWorkspace(NamedTuple):
    """The scratch buffers of `score_rows`, laid out as in `BlockTrellis`."""

    trellis: BlockTrellis
    substitution_by_label: Reals  # [row label, symbol // LANE_COUNT], with symbols in the lanes
    suffix_bound: Reals  # [position]: r
    inflow_coefficient: Reals  # [position]: e
    frontier: Indices  # [L]: f, the first position with an edge to L or beyond
    exit_bound: Reals  # [column state]: exit
    entry_ranges: Indices  # [range, 2]: the first entry to score, and the one after the last
    backward: Reals  # [suffix, position]: B
    is_backward_unscaled: Flags  # one flag: B has been divided by the initial weight
    totals: Reals  # [column], padded to a multiple of `LANE_COUNT`; empty for top-k output
    output_buffer: Floats  # [lane]: the end of a matrix row that is shorter than a vector
    lane_values: Reals  # [one of the constants from `_INITIAL_WEIGHT` to `_MIN_TOTAL`]


class SampleBatches(NamedTuple):
    """Sampled strings: `batch_size` consecutive ones, a multiple of `LANE_COUNT`, for each pair."""

    labels: NDArray[np.int32]
    offsets: Indices  # [sample]: its first label
    batch_size: int


class SampleWorkspace(NamedTuple):
    """The scratch buffers of `score_sample_batches`. Symbol 0 stands for epsilon."""

    trellis: BlockTrellis
    symbol_of_label: Indices  # [acceptor label]: its symbol in the current pair; 0 if it is unused
    substitution_by_label: Reals  # [symbol // LANE_COUNT, sample label], with symbols in the lanes


class _Block(NamedTuple):
    first_row: int
    row_count: int
    position_count: int


def allocate_workspace(
    rows: AcceptorBatch,
    trie: PrefixTrie,
    substitution_by_label: Floats,
    dtype: DTypeLike,
    *,
    max_column_arcs: int,
    matrix_width: int,
) -> KernelWorkspace:
    """Allocate buffers that fit any block of `rows`. `dtype` sets the kernel's precision.

    Args:
        substitution_by_label: [row label, trie symbol], padded to a multiple of `LANE_COUNT`.
        matrix_width: The column count for matrix output, and 0 for top-k output.
    """
    arc_counts = rows.arc_counts
    position_count = int(arc_counts.max()) + 1
    max_in_degree = int((arc_counts - rows.final_states).max()) + 1
    if max_in_degree == 1:
        edge_count = position_count + LANE_COUNT
    else:
        edge_count = position_count * min(position_count, LANE_COUNT * max_in_degree)
    trellis = BlockTrellis(
        substitution=allocate_vectors(len(trie.labels) * position_count, dtype),
        deletion=allocate_vectors(position_count, dtype),
        run_end=np.empty(position_count, np.int64),
        edge_offsets=np.empty(position_count + 2, np.int64),
        edge_source=np.empty(edge_count, np.int64),
        edge_mask=allocate_vectors(edge_count, dtype),
        forward=allocate_vectors((max_column_arcs + 2) * position_count, dtype),
        transpose_buffer=allocate_vectors(LANE_COUNT, dtype),
    )
    return KernelWorkspace(
        trellis=trellis,
        substitution_by_label=substitution_by_label.astype(dtype).reshape(-1, LANE_COUNT),
        suffix_bound=allocate_vectors(position_count, dtype),
        inflow_coefficient=allocate_vectors(position_count, dtype),
        frontier=np.empty(position_count + 1, np.int64),
        exit_bound=allocate_vectors(max_column_arcs + 1, dtype),
        entry_ranges=np.empty((len(trie.column) // 2 + 2, 2), np.int64),
        backward=allocate_vectors(len(trie.suffix_tail) * position_count, dtype),
        is_backward_unscaled=np.empty(1, np.bool_),
        totals=allocate_vectors(math.ceil(matrix_width / LANE_COUNT) * LANE_COUNT, dtype),
        output_buffer=np.empty(LANE_COUNT),
        lane_values=allocate_vectors(_LANE_VALUE_COUNT, dtype),
    )


@jit_in_place
def score_rows(
    weights: EditWeights,
    rows: KernelRows,
    trie: PrefixTrie,
    workspace: KernelWorkspace,
    output: KernelOutput,
) -> None:
    """Score the rows, a block at a time, against every column that can reach their output.

    `weights.insertion` is indexed by the trie's symbols. Totals omit `weights.final_weight`.
    """
    trellis, lane_values = workspace.trellis, workspace.lane_values
    for first_row in range(0, len(rows.group), LANE_COUNT):
        block = _measure_block(rows.acceptors.offsets, first_row)
        _load_substitutions(
            rows.acceptors, block, len(trie.labels), workspace.substitution_by_label, trellis
        )
        _load_positions(weights.deletion, rows, block, trellis, workspace.suffix_bound)
        _analyse_positions(workspace, block.position_count)
        _load_lane_values(rows, block, lane_values, output)
        _fill_backward(weights, trie, workspace, block.position_count)
        _unscale_backward(workspace, len(trie.suffix_tail) * block.position_count)
        initial_weight = load_vector(lane_values, _INITIAL_WEIGHT)
        _fill_initial_slice(trellis, block.position_count, initial_weight)
        _scan_trie(weights, rows, block, trie, workspace, output)
        if len(workspace.totals):
            _write_scores(workspace, block, output)


# The recurrence


@jit_inline
def _add_paths(a: Vector, b: Vector, use_dtw: bool) -> Vector:
    """Apply the semiring's addition."""
    return select_max(a, b) if use_dtw else a + b


@jit_inline
def _gather_predecessors(
    trellis: BlockTrellis, offset: int, position: int, use_dtw: bool
) -> Vector:
    """Sum the slice at `offset` of `trellis.forward` over pred(position), which is not empty."""
    total = broadcast_scalar(trellis.forward, 0.0)
    edge = trellis.edge_offsets[unsigned(position)]
    end = trellis.edge_offsets[unsigned(position + 1)]
    while True:
        source = load_vector(trellis.forward, offset + trellis.edge_source[unsigned(edge)])
        total = _add_paths(total, load_vector(trellis.edge_mask, edge) * source, use_dtw)
        edge += 1
        if edge == end:
            return total


@jit_inline
def _scatter_to_predecessors(
    trellis: BlockTrellis, table: Reals, offset: int, position: int, value: Vector, use_dtw: bool
) -> None:
    """Add `value` to the slice at `offset` of `table`, at each position in pred(position)."""
    for edge in range(trellis.edge_offsets[position], trellis.edge_offsets[position + 1]):
        cell = offset + trellis.edge_source[unsigned(edge)]
        masked = load_vector(trellis.edge_mask, edge) * value
        store_vector(table, cell, _add_paths(load_vector(table, cell), masked, use_dtw))


@jit_inline
def _fill_initial_slice(trellis: BlockTrellis, position_count: int, initial_weight: Vector) -> None:
    """Fill F[0, :], which only deletions reach. Their weights are 0 under DTW."""
    offset, cell, run_end = position_count, initial_weight, trellis.run_end[0]
    store_vector(trellis.forward, offset, cell)
    for position in range(1, position_count):
        if position >= run_end:
            cell = _gather_predecessors(trellis, offset, position, use_dtw=False)
        cell = load_vector(trellis.deletion, position) * cell
        store_vector(trellis.forward, offset + position, cell)


@jit_inline
def _compute_cell(
    trellis: BlockTrellis,
    position: int,
    arc: _ColumnArc,
    sources: tuple[Vector, Vector, Vector],
    use_dtw: bool,
) -> Vector:
    """Compute N[i] from its `sources`: sum_p F[s, p], F[s, i] and sum_p N[p]."""
    (symbol_offset, insertion), (diagonal, left, above) = arc, sources
    substitution = load_vector(trellis.substitution, symbol_offset + position)
    if use_dtw:
        return substitution * select_max(select_max(diagonal, left), above)
    deletion = load_vector(trellis.deletion, position)
    return substitution * diagonal + insertion * left + deletion * above


@jit_inline
def _advance_slice(
    trellis: BlockTrellis,
    length: int,
    offsets: tuple[int, int, int],
    arcs: tuple[_ColumnArc, _ColumnArc],
    paired: bool,
    use_dtw: bool,
) -> None:
    """Compute the first `length` positions of N for one column arc, or for two in sequence.

    Callers pass the flags as constants, so that each inlined copy has no branch on them.

    Args:
        offsets: In `trellis.forward`, of the source slice and of the result of each arc.
        paired: Also apply the second arc, while the first one's result is still in registers.
    """
    forward, (source, first, second) = trellis.forward, offsets
    position, run_end = 0, min(trellis.run_end[0], length)
    first_cell = arcs[0][1] * load_vector(forward, source)
    second_cell = arcs[1][1] * first_cell
    while True:
        store_vector(forward, first + position, first_cell)
        if paired:
            store_vector(forward, second + position, second_cell)
        position += 1
        if position < run_end:
            diagonal = load_vector(forward, source + position - 1)
            above, second_above = first_cell, second_cell
        elif position < length:
            diagonal = _gather_predecessors(trellis, source, position, use_dtw)
            above = second_above = _gather_predecessors(trellis, first, position, use_dtw)
            if paired:
                second_above = _gather_predecessors(trellis, second, position, use_dtw)
            run_end = min(trellis.run_end[unsigned(position)], length)
        else:
            return
        left = load_vector(forward, source + position)
        first_cell = _compute_cell(trellis, position, arcs[0], (diagonal, left, above), use_dtw)
        if paired:
            sources = above, first_cell, second_above
            second_cell = _compute_cell(trellis, position, arcs[1], sources, use_dtw)


@jit_inline
def _apply_column_arc(
    trellis: BlockTrellis,
    length: int,
    offsets: tuple[int, int],
    arc: _ColumnArc,
    weight: float,
    accumulate: bool,
    use_dtw: bool,
) -> None:
    """Write `weight` * N to the slice of an arc's target, or add it if `accumulate` is set.

    Args:
        offsets: In `trellis.forward`, of the slices of the arc's source and target.
    """
    forward, (source, target) = trellis.forward, offsets
    needs_scratch = weight != 1 or accumulate
    result = 0 if needs_scratch else target
    slices = source, result, result
    if use_dtw:
        _advance_slice(trellis, length, slices, (arc, arc), paired=False, use_dtw=True)
    else:
        _advance_slice(trellis, length, slices, (arc, arc), paired=False, use_dtw=False)
    if needs_scratch:
        for position in range(length):
            cell = broadcast_scalar(forward, weight) * load_vector(forward, position)
            if accumulate:
                cell = _add_paths(load_vector(forward, target + position), cell, use_dtw)
            store_vector(forward, target + position, cell)


@jit_inline
def _fill_backward(
    weights: EditWeights, trie: PrefixTrie, workspace: KernelWorkspace, position_count: int
) -> None:
    """Fill B for each suffix from that of its tail, by the transpose of `_advance_slice`."""
    trellis, backward, use_dtw = workspace.trellis, workspace.backward, weights.use_dtw
    scratch, zero = trellis.forward, broadcast_scalar(backward, 0.0)
    for position in range(position_count):
        store_vector(backward, position, zero)
    initial_weight = load_vector(workspace.lane_values, _INITIAL_WEIGHT)
    _scatter_to_predecessors(trellis, backward, 0, position_count, initial_weight, use_dtw)
    has_branches = trellis.run_end[0] < position_count
    for suffix in range(1, len(trie.suffix_tail)):
        symbol, offset = trie.suffix_symbol[suffix], suffix * position_count
        tail_offset = trie.suffix_tail[suffix] * position_count
        insertion = broadcast_scalar(backward, weights.insertion[symbol])
        if has_branches:
            for position in range(position_count):
                store_vector(scratch, position, zero)
                store_vector(backward, offset + position, zero)
        # The weight of continuing from this position by a deletion, and by a substitution. Within
        # a run they come from the next position in registers, and otherwise through memory.
        by_deletion, by_substitution = zero, zero
        for position in range(position_count - 1, -1, -1):
            if has_branches:
                by_deletion = _add_paths(by_deletion, load_vector(scratch, position), use_dtw)
                scattered = load_vector(backward, offset + position)
                by_substitution = _add_paths(by_substitution, scattered, use_dtw)
            continuation = _add_paths(
                load_vector(backward, tail_offset + position), by_deletion, use_dtw
            )
            substitution = load_vector(trellis.substitution, symbol * position_count + position)
            substituted = substitution * continuation
            by_insertion = substituted if use_dtw else insertion * continuation
            cell = _add_paths(by_substitution, by_insertion, use_dtw)
            store_vector(backward, offset + position, cell)
            by_substitution = by_deletion = substituted
            if not use_dtw:
                by_deletion = load_vector(trellis.deletion, position) * continuation
            if position and trellis.run_end[position - 1] == position:
                _scatter_to_predecessors(trellis, scratch, 0, position, by_deletion, use_dtw)
                _scatter_to_predecessors(trellis, backward, offset, position, substituted, use_dtw)
                by_deletion, by_substitution = zero, zero


@jit_inline
def _unscale_backward(workspace: KernelWorkspace, cell_count: int) -> None:
    """Divide B by the initial weight unless a cell would underflow. It saves work per entry."""
    backward, lane_values = workspace.backward, workspace.lane_values
    zero = broadcast_scalar(backward, 0.0)
    smallest_normal = broadcast_scalar(backward, np.finfo(backward.dtype).tiny)
    min_safe = smallest_normal * load_vector(lane_values, _INITIAL_WEIGHT)
    workspace.is_backward_unscaled[0] = False
    for cell in range(cell_count):
        if is_any_between(zero, load_vector(backward, cell), min_safe):
            return
    inverse = load_vector(lane_values, _INVERSE_INITIAL_WEIGHT)
    for cell in range(cell_count):
        store_vector(backward, cell, load_vector(backward, cell) * inverse)
    workspace.is_backward_unscaled[0] = True


@jit_inline
def _combine_forward_backward(
    workspace: KernelWorkspace, length: int, prefix_offset: int, suffix_offset: int, use_dtw: bool
) -> Vector:
    """Compute sum_i F[s, i] * B[u, i] / initial_weight over the first `length` positions."""
    forward, backward = workspace.trellis.forward, workspace.backward
    total = broadcast_scalar(forward, 0.0)
    if workspace.is_backward_unscaled[0]:
        for position in range(length):
            prefix = load_vector(forward, prefix_offset + position)
            suffix = load_vector(backward, suffix_offset + position)
            total = _add_paths(total, prefix * suffix, use_dtw)
        return total
    inverse = load_vector(workspace.lane_values, _INVERSE_INITIAL_WEIGHT)
    for position in range(length):
        prefix = load_vector(forward, prefix_offset + position)
        suffix = load_vector(backward, suffix_offset + position)
        # Dividing the larger factor first underflows only if the product does too.
        product = select_max(prefix, suffix) * inverse * select_min(prefix, suffix)
        total = _add_paths(total, product, use_dtw)
    return total


# Loading a block of rows into the lanes


@jit_inline
def _measure_block(offsets: Indices, first_row: int) -> _Block:
    row_count, max_arc_count = min(LANE_COUNT, len(offsets) - 1 - first_row), 0
    for row in range(first_row, first_row + row_count):
        max_arc_count = max(max_arc_count, offsets[row + 1] - offsets[row])
    return _Block(first_row, row_count, max_arc_count + 1)


@jit_inline
def _load_substitutions(
    rows: AcceptorBatch, block: _Block, symbol_count: int, by_label: Reals, trellis: BlockTrellis
) -> None:
    """Fill sub, which is 0 at position 0 and past the end of a row."""
    buffer, chunk_count = trellis.transpose_buffer, (symbol_count + LANE_COUNT - 1) // LANE_COUNT
    for position in range(block.position_count):
        for chunk in range(chunk_count):
            for lane in range(LANE_COUNT):
                by_symbol = broadcast_scalar(buffer, 0.0)
                if position and lane < block.row_count:
                    arc = rows.offsets[block.first_row + lane] + position - 1
                    if arc < rows.offsets[block.first_row + lane + 1]:
                        by_symbol = load_vector(by_label, rows.label[arc] * chunk_count + chunk)
                        by_symbol = by_symbol * broadcast_scalar(buffer, rows.weight[arc])
                store_vector(buffer, lane, by_symbol)
            _store_transposed(trellis, block.position_count, position, chunk, symbol_count)


@jit_inline
def _store_transposed(
    trellis: BlockTrellis, position_count: int, position: int, chunk: int, symbol_count: int
) -> None:
    """Copy `transpose_buffer`, [row, symbol] for the `chunk`-th `LANE_COUNT` symbols, into sub."""
    transpose_block(trellis.transpose_buffer, 0)
    first_symbol = chunk * LANE_COUNT
    for index in range(min(LANE_COUNT, symbol_count - first_symbol)):
        cell = (first_symbol + index) * position_count + position
        store_vector(trellis.substitution, cell, load_vector(trellis.transpose_buffer, index))


@jit_inline
def _load_positions(
    deletion: Floats, rows: KernelRows, block: _Block, trellis: BlockTrellis, suffix_bound: Reals
) -> None:
    """Fill del, r and the edges. The final states take the position after the longest row's."""
    acceptors, final_position = rows.acceptors, block.position_count
    zero, edge_count = broadcast_scalar(suffix_bound, 0.0), 0
    for position in range(block.position_count):
        store_vector(trellis.deletion, position, zero)
        store_vector(suffix_bound, position, zero)
    for lane in range(block.row_count):
        suffix_bound[0, lane] = rows.initial_bound[block.first_row + lane]
    for position in range(1, final_position + 1):
        first_edge = trellis.edge_offsets[position] = edge_count
        for lane in range(block.row_count):
            row = block.first_row + lane
            begin, end = acceptors.offsets[row], acceptors.offsets[row + 1]
            arc = begin + position - 1
            if position == final_position:
                arc, state = end, acceptors.target[end - 1] if end > begin else 0
            elif arc < end:
                state, weight = acceptors.source[arc], acceptors.weight[arc]
                trellis.deletion[position, lane] = deletion[acceptors.label[arc]] * weight
                suffix_bound[position, lane] = rows.suffix_bound[arc]
            else:
                continue
            # Arcs are sorted by target, so the positions that end in `state` are consecutive.
            for source in range(arc - begin, -1, -1):
                source_state = acceptors.target[begin + source - 1] if source else 0
                if source_state < state:
                    break
                if source_state == state:
                    edge = first_edge
                    while edge < edge_count and trellis.edge_source[edge] != source:
                        edge += 1
                    if edge == edge_count:
                        store_vector(trellis.edge_mask, edge, zero)
                        edge_count += 1
                    trellis.edge_source[edge], trellis.edge_mask[edge, lane] = source, 1
    trellis.edge_offsets[final_position + 1] = edge_count


@jit_inline
def _analyse_positions(workspace: KernelWorkspace, position_count: int) -> None:
    """Derive e, `frontier` and `run_end` from the edges."""
    trellis, inflow_coefficient = workspace.trellis, workspace.inflow_coefficient
    for position in range(position_count):
        bound = load_vector(workspace.suffix_bound, position)
        store_vector(inflow_coefficient, position, bound)
        if position:
            deleted = load_vector(trellis.deletion, position) * bound
            negated = broadcast_scalar(inflow_coefficient, -1.0) * deleted
            _scatter_to_predecessors(
                trellis, inflow_coefficient, 0, position, negated, use_dtw=False
            )
    frontier = workspace.frontier[position_count] = position_count
    trellis.run_end[position_count - 1] = position_count
    for position in range(position_count - 1, 0, -1):
        continues_run = True
        for edge in range(trellis.edge_offsets[position], trellis.edge_offsets[position + 1]):
            frontier = min(frontier, trellis.edge_source[edge])
            continues_run &= trellis.edge_source[edge] == position - 1
        workspace.frontier[position] = frontier
        trellis.run_end[position - 1] = trellis.run_end[position] if continues_run else position


@jit_inline
def _load_lane_values(
    rows: KernelRows, block: _Block, lane_values: Reals, output: KernelOutput
) -> None:
    """Fill `lane_values`. A lane without a row gets weight 0 and an infinite cutoff."""
    for lane in range(LANE_COUNT):
        has_row, row = lane < block.row_count, block.first_row + min(lane, block.row_count - 1)
        lane_values[_INITIAL_WEIGHT, lane] = rows.initial_weight[row] if has_row else 0
        lane_values[_INVERSE_INITIAL_WEIGHT, lane] = 1 / rows.initial_weight[row]
        lane_values[_CUTOFF, lane] = output.cutoff[row] if has_row else np.inf
        lane_values[_LAST_SKIPPED_ENTRY, lane] = rows.last_skipped_entry[row]
        if len(output.heap_values):
            _raise_cutoff(output, row, lane_values, lane)


# Scanning the trie


@jit_inline
def _scan_trie(
    weights: EditWeights,
    rows: KernelRows,
    block: _Block,
    trie: PrefixTrie,
    workspace: KernelWorkspace,
    output: KernelOutput,
) -> None:
    """Score every entry that some lane needs, from the middle row's `first_entry`, wrapping round.

    Entries are taken in ranges that double in size. The cutoffs rise as the heaps fill, so each
    range can use a shorter prefix filter than the one before.
    """
    min_entry = entry_count = len(trie.column)
    for row in range(block.first_row, block.first_row + block.row_count):
        min_entry = min(min_entry, rows.last_skipped_entry[row] + 1)
    begin = max(rows.first_entry[block.first_row + block.row_count // 2], min_entry)
    remaining_count = entry_count - min_entry
    while remaining_count:
        scanned_count = entry_count - min_entry - remaining_count
        end = min(begin + min(remaining_count, _FIRST_RANGE_SIZE + scanned_count), entry_count)
        workspace.entry_ranges[0, 0], workspace.entry_ranges[0, 1] = begin, end
        length = _choose_filter_length(workspace.lane_values, block, rows.log_weight_per_position)
        range_count = 1
        while range_count:  # the prefix filter, if there is one, and then the full pass
            range_count = _scan_ranges(
                weights, rows, block, trie, workspace, output, length, range_count
            )
            length = block.position_count
        remaining_count -= end - begin
        begin = end if end < entry_count else min_entry


@jit_inline
def _choose_filter_length(lane_values: Reals, block: _Block, log_weight_per_position: float) -> int:
    """Choose L so that most dissimilar pairs fall below the cutoffs. All positions: no filter."""
    min_cutoff = 1.0
    for lane in range(block.row_count):
        cutoff = float(lane_values[_CUTOFF, lane]) * lane_values[_INVERSE_INITIAL_WEIGHT, lane]
        min_cutoff = min(min_cutoff, cutoff)
    length = (np.log(min_cutoff) - _PREFIX_FILTER_LOG_MARGIN) / log_weight_per_position
    length = max(length, _MIN_FILTER_LENGTH)
    if length <= block.position_count - _MIN_FILTER_SAVING:
        return int(length)
    return block.position_count


@jit_inline
def _scan_ranges(
    weights: EditWeights,
    rows: KernelRows,
    block: _Block,
    trie: PrefixTrie,
    workspace: KernelWorkspace,
    output: KernelOutput,
    length: int,
    range_count: int,
) -> int:
    """Walk the trie through the first `range_count` of `entry_ranges`, skipping pruned subtrees.

    The walk starts at entry 0. Before a range, it applies only the steps that the range shares.

    Args:
        length: The positions to compute. If that is not all of them, this pass is the prefix
            filter: it reads one range, and replaces it with the ranges of entries that pass.

    Returns:
        The number of ranges that still need a full pass.
    """
    forward, lane_values = workspace.trellis.forward, workspace.lane_values
    ranges, exit_bound = workspace.entry_ranges, workspace.exit_bound
    position_count, frontier = block.position_count, workspace.frontier[length]
    is_filter, is_matrix = length < position_count, len(workspace.totals) > 0
    exit_weight = _dot_slice(workspace.suffix_bound, forward, position_count, frontier, length)
    store_vector(exit_bound, 0, exit_weight * broadcast_scalar(forward, trie.initial_bound))
    first_tested_state = length - _FILTER_TEST_WINDOW if is_filter else 0
    if is_matrix:
        first_tested_state = len(exit_bound)  # past every state
    entry = passed_count = 0
    for index in range(range_count):
        begin, end = ranges[index, 0], ranges[index, 1]
        while entry < end:
            step = trie.step_offsets[unsigned(entry)]
            end_step = trie.step_offsets[unsigned(entry + 1)]
            while step < end_step and trie.subtree_end[unsigned(step)] > begin:
                first_step = step
                step = _apply_step(weights, trie, step, workspace.trellis, position_count, length)
                state = trie.target[unsigned(step)]
                if is_filter:
                    steps, positions = (first_step, step + 1), (frontier, length)
                    _extend_exit_bound(trie, steps, workspace, position_count, positions)
                if state >= first_tested_state and trie.prunable[unsigned(step)]:
                    offset = (state + 1) * position_count
                    bound = _dot_slice(workspace.inflow_coefficient, forward, offset, 0, length)
                    bound = bound * broadcast_scalar(forward, trie.suffix_bound[unsigned(step)])
                    subtree_end = trie.subtree_end[unsigned(step)]
                    mask = _compute_lane_mask(lane_values, subtree_end)
                    cutoff = load_vector(lane_values, _CUTOFF)
                    if is_filter:
                        bound = bound + load_vector(exit_bound, state)
                    if not is_any_at_least(mask * bound, cutoff):
                        break
                    if is_filter and is_any_at_least(mask * load_vector(exit_bound, state), cutoff):
                        # The exit bound only grows, so the whole subtree would pass the filter.
                        passed = max(entry, begin), min(subtree_end, end)
                        passed_count = _append_range(ranges, passed_count, passed)
                        break
                step += 1
            if step < end_step:
                entry = trie.subtree_end[unsigned(step)]
                continue
            if entry >= begin:
                total = _compute_total(
                    trie, entry, workspace, position_count, length, weights.use_dtw
                )
                if is_matrix:
                    store_vector(workspace.totals, trie.column[unsigned(entry)], total)
                elif is_filter:
                    bound = total + load_vector(exit_bound, trie.prefix_state[unsigned(entry)])
                    mask = _compute_lane_mask(lane_values, entry + 1)
                    if is_any_at_least(mask * bound, load_vector(lane_values, _CUTOFF)):
                        passed_count = _append_range(ranges, passed_count, (entry, entry + 1))
                elif is_any_at_least(total, load_vector(lane_values, _CUTOFF)):
                    store_vector(lane_values, _TOTAL, total)
                    _push_totals(rows, block, trie, entry, lane_values, output)
            entry += 1
    return passed_count


@jit_inline
def _get_column_arc(
    insertion: Floats, symbol: int, forward: Reals, position_count: int
) -> _ColumnArc:
    return symbol * position_count, broadcast_scalar(forward, insertion[unsigned(symbol)])


@jit_inline
def _apply_step(
    weights: EditWeights,
    trie: PrefixTrie,
    step: int,
    trellis: BlockTrellis,
    position_count: int,
    length: int,
) -> int:
    """Apply a trie step, and the next one too if they are paired. Return the last one applied."""
    index, insertion, forward = unsigned(step), weights.insertion, trellis.forward
    source = (trie.source[index] + 1) * position_count
    target = (trie.target[index] + 1) * position_count
    arc = _get_column_arc(insertion, trie.symbol[index], forward, position_count)
    if not trie.paired[index]:
        weight, accumulate = trie.weight[index], trie.accumulates[index]
        _apply_column_arc(
            trellis, length, (source, target), arc, weight, accumulate, weights.use_dtw
        )
        return step
    arcs = arc, _get_column_arc(insertion, trie.symbol[unsigned(step + 1)], forward, position_count)
    offsets = source, target, target + position_count
    if weights.use_dtw:
        _advance_slice(trellis, length, offsets, arcs, paired=True, use_dtw=True)
    else:
        _advance_slice(trellis, length, offsets, arcs, paired=True, use_dtw=False)
    return step + 1


@jit_inline
def _dot_slice(factors: Reals, forward: Reals, offset: int, begin: int, end: int) -> Vector:
    """Sum factors[i] * F[s, i] over `begin` <= i < `end`, for the slice at `offset`."""
    total = broadcast_scalar(forward, 0.0)
    for position in range(begin, end):
        total = total + load_vector(factors, position) * load_vector(forward, offset + position)
    return total


@jit_inline
def _extend_exit_bound(
    trie: PrefixTrie,
    steps: tuple[int, int],
    workspace: KernelWorkspace,
    position_count: int,
    positions: tuple[int, int],
) -> None:
    """Compute `exit_bound` for the targets of a range of `steps`. `positions` is (f, L)."""
    forward, first_step = workspace.trellis.forward, unsigned(steps[0])
    # The sum continues from the previous state, or from the same one if the step accumulates.
    # Adding the flag keeps a branch out of the filter's inner loop.
    previous_state = trie.target[first_step] - 1 + trie.accumulates[first_step]
    total = load_vector(workspace.exit_bound, previous_state)
    for step in range(first_step, unsigned(steps[1])):
        offset = (trie.target[step] + 1) * position_count
        exit_weight = _dot_slice(
            workspace.suffix_bound, forward, offset, positions[0], positions[1]
        )
        total = total + exit_weight * broadcast_scalar(forward, trie.suffix_bound[step])
        store_vector(workspace.exit_bound, trie.target[step], total)


@jit_inline
def _compute_lane_mask(lane_values: Reals, end_entry: int) -> Vector:
    """Return 1 in the lanes that need some entry before `end_entry`, and 0 in the others."""
    last_skipped = load_vector(lane_values, _LAST_SKIPPED_ENTRY)
    last_entry = broadcast_scalar(lane_values, end_entry - 1.0)
    needed_count = last_entry + broadcast_scalar(lane_values, -1.0) * last_skipped
    zero, one = broadcast_scalar(lane_values, 0.0), broadcast_scalar(lane_values, 1.0)
    return select_min(select_max(needed_count, zero), one)


@jit_inline
def _append_range(ranges: Indices, range_count: int, entries: tuple[int, int]) -> int:
    """Append a range of `entries`, or extend the last if they adjoin. Return the new count."""
    if not range_count or ranges[range_count - 1, 1] != entries[0]:
        ranges[range_count, 0] = entries[0]
        range_count += 1
    ranges[range_count - 1, 1] = entries[1]
    return range_count


@jit_inline
def _compute_total(
    trie: PrefixTrie,
    entry: int,
    workspace: KernelWorkspace,
    position_count: int,
    length: int,
    use_dtw: bool,
) -> Vector:
    """Compute an entry's total times its scale, once the slices of its prefix are filled."""
    index = unsigned(entry)
    prefix = (trie.prefix_state[index] + 1) * position_count
    suffix = trie.suffix[index] * position_count
    if not suffix and length == position_count:
        total = _gather_predecessors(workspace.trellis, prefix, position_count, use_dtw)
    elif use_dtw:
        total = _combine_forward_backward(workspace, length, prefix, suffix, use_dtw=True)
    else:
        total = _combine_forward_backward(workspace, length, prefix, suffix, use_dtw=False)
    return total * broadcast_scalar(workspace.totals, trie.scale[index])


# Output


@jit_inline
def _push_totals(
    rows: KernelRows,
    block: _Block,
    trie: PrefixTrie,
    entry: int,
    lane_values: Reals,
    output: KernelOutput,
) -> None:
    """Push an entry onto the heap of each row that needs it and whose cutoff it reaches."""
    for lane in range(block.row_count):
        row, total = block.first_row + lane, float(lane_values[_TOTAL, lane])
        if total >= lane_values[_CUTOFF, lane] and (
            trie.group[entry] != rows.group[row] and entry > rows.last_skipped_entry[row]
        ):
            _push_top_k(output, row, total, trie.column[entry])
            _raise_cutoff(output, row, lane_values, lane)


@jit_inline
def _raise_cutoff(output: KernelOutput, row: int, lane_values: Reals, lane: int) -> None:
    """Raise a lane's cutoff to just below the worst in its heap, so that rounding loses no tie."""
    worst_total = math.exp(output.heap_values[output.output_index[row], 0] - output.scale[row])
    lane_values[_CUTOFF, lane] = max(lane_values[_CUTOFF, lane], worst_total * (1 - 1e-6))


@jit_inline
def _push_top_k(output: KernelOutput, row: int, total: float, column: int) -> None:
    """Replace the worst item of a row's heap with `column`, if `column` is better."""
    heap = output.output_index[row]
    values, keys = output.heap_values[heap], output.heap_keys[heap]
    value, key = np.log(np.float64(total)) + output.scale[row], output.key_offset[row] + column
    if not _is_worse(values[0], keys[0], value, key):
        return
    node = 0
    while 2 * node + 1 < len(values):
        child = 2 * node + 1
        if child + 1 < len(values) and _is_worse(
            values[child + 1], keys[child + 1], values[child], keys[child]
        ):
            child += 1
        if not _is_worse(values[child], keys[child], value, key):
            break
        values[node], keys[node], node = values[child], keys[child], child
    values[node], keys[node] = value, key


@jit_inline
def _is_worse(value: float, key: int, other_value: float, other_key: int) -> bool:
    """Compare two heap items. Of equal values, the one with the higher key is worse."""
    return value < other_value or (value == other_value and key > other_key)


@jit_inline
def _write_scores(workspace: KernelWorkspace, block: _Block, output: KernelOutput) -> None:
    """Transpose a block's totals into `output.matrix`, and record each row's `min_total`."""
    totals, buffer = workspace.totals, workspace.output_buffer
    column_count, min_total = output.matrix.shape[1], broadcast_scalar(totals, np.inf)
    for begin in range(0, column_count, _OUTPUT_STRIPE_WIDTH):
        end = min(begin + _OUTPUT_STRIPE_WIDTH, column_count)
        for column in range(begin, end):
            min_total = select_min(min_total, load_vector(totals, column))
        for first_column in range(begin, end, LANE_COUNT):
            transpose_block(totals, first_column)
        for lane in range(block.row_count):
            scores = output.matrix[output.output_index[block.first_row + lane]]
            scale = broadcast_scalar(scores, output.scale[block.first_row + lane])
            for first_column in range(begin, end, LANE_COUNT):
                values = widen_to_double(load_vector(totals, first_column + lane)) * scale
                if output.undo_root:
                    values = (values * values) * (values * values)
                if first_column + LANE_COUNT <= column_count:
                    store_vector(scores, first_column // LANE_COUNT, values)
                else:
                    store_vector(buffer, 0, values)
                    for column in range(first_column, column_count):
                        scores[column] = buffer[column - first_column]
    store_vector(workspace.lane_values, _MIN_TOTAL, min_total)
    for lane in range(block.row_count):
        output.min_total[block.first_row + lane] = workspace.lane_values[_MIN_TOTAL, lane]


# Sampled strings as the rows


@jit_in_place
def score_sample_batches(
    weights: EditWeights,
    pairs: AcceptorBatch,
    samples: SampleBatches,
    initial_weight: float,
    workspace: SampleWorkspace,
    totals: Floats,
) -> None:
    """Score each pair's batch of sampled strings against its two acceptors, with no trie.

    The samples are in the lanes, and the acceptors take the role of the columns. `weights` is not
    transposed to match: its rows are the acceptors' labels, so its deletions are the recurrence's
    ins, and its insertions are del.

    Args:
        pairs: Acceptors 2n and 2n + 1 are pair n.
        totals: [acceptor of the pair, sample]: receives the totals, times `initial_weight`.
    """
    trellis, forward = workspace.trellis, workspace.trellis.forward
    batch_size = samples.batch_size
    for pair in range(len(pairs.offsets) // 2):
        symbol_count = _assign_symbols(weights, pairs, pair, workspace)
        for first_sample in range(pair * batch_size, (pair + 1) * batch_size, LANE_COUNT):
            block = _measure_block(samples.offsets, first_sample)
            position_count = block.position_count
            _load_samples(samples, block, symbol_count, len(weights.insertion), workspace)
            _fill_initial_slice(trellis, position_count, broadcast_scalar(forward, initial_weight))
            for side in range(2):
                acceptor, target = 2 * pair + side, position_count
                for arc in range(pairs.offsets[acceptor], pairs.offsets[acceptor + 1]):
                    label, previous_target = pairs.label[arc], target
                    source = (pairs.source[arc] + 1) * position_count
                    target = (pairs.target[arc] + 1) * position_count
                    symbol_offset = workspace.symbol_of_label[label] * position_count
                    _apply_column_arc(
                        trellis,
                        position_count,
                        (source, target),
                        (symbol_offset, broadcast_scalar(forward, weights.deletion[label])),
                        pairs.weight[arc],
                        accumulate=target == previous_target,
                        use_dtw=False,
                    )
                for lane in range(LANE_COUNT):
                    sample = first_sample + lane
                    length = samples.offsets[sample + 1] - samples.offsets[sample]
                    totals[side, sample] = forward[target + length, lane]


@jit_inline
def _assign_symbols(
    weights: EditWeights, pairs: AcceptorBatch, pair: int, workspace: SampleWorkspace
) -> int:
    """Number a pair's labels from 1 and fill `substitution_by_label`. Return the symbol count."""
    symbol_of_label, by_label = workspace.symbol_of_label, workspace.substitution_by_label
    sample_label_count, symbol_count = len(weights.insertion), 1
    for label in range(len(symbol_of_label)):
        symbol_of_label[label] = 0
    for sample_label in range(sample_label_count):
        by_label[sample_label, 0] = weights.insertion[sample_label]
    for arc in range(pairs.offsets[2 * pair], pairs.offsets[2 * pair + 2]):
        label = pairs.label[arc]
        if not symbol_of_label[label]:
            symbol_of_label[label] = symbol_count
            offset = symbol_count // LANE_COUNT * sample_label_count
            for sample_label in range(sample_label_count):
                weight = weights.substitution[label, sample_label]
                by_label[offset + sample_label, symbol_count % LANE_COUNT] = weight
            symbol_count += 1
    return symbol_count


@jit_inline
def _load_samples(
    samples: SampleBatches,
    block: _Block,
    symbol_count: int,
    label_count: int,
    workspace: SampleWorkspace,
) -> None:
    """Fill sub for a block of strings. Its part for symbol 0 serves as del."""
    trellis, labels, offsets = workspace.trellis, samples.labels, samples.offsets
    for position in range(1, block.position_count):
        for chunk in range((symbol_count + LANE_COUNT - 1) // LANE_COUNT):
            for lane in range(LANE_COUNT):
                # Cells past the end of a string are never read, so any label will do there.
                arc = min(offsets[unsigned(block.first_row + lane)] + position, len(labels)) - 1
                index = chunk * label_count + labels[unsigned(arc)]
                by_symbol = load_vector(workspace.substitution_by_label, index)
                store_vector(trellis.transpose_buffer, lane, by_symbol)
            _store_transposed(trellis, block.position_count, position, chunk, symbol_count)
