"""The edit recurrence for one pair at a time: totals, alignments and expected edit counts.

Position i of an acceptor is the end of its i-th arc, and position 0 is its start. pred(i) holds the
positions that end in the source state of arc i. A[i, j] is the weight of the alignments that take
the row to position i and the column to position j. A[0, 0] = 1 and, with p ranging over pred(i)
and q over pred(j),

    A[i, j] = sub[i, j] * sum_p sum_q A[p, q]  +  del[i] * sum_p A[p, j]  +  ins[j] * sum_q A[i, q]

sub, del and ins are the `EditWeights` times the weights of the arcs that they read. For Viterbi and
DTW the sums are maxima, and DTW weights all three terms by sub[i, j]. One more position on each
side stands for the final state, and the total is sum_p sum_q A[p, q] at those two.

`_fill_cells` is the one implementation. With `rescale`, each cell has its own binary exponent, so
no phrase is long enough to underflow. Without it, cells are plain doubles, which is several times
faster: totals try that first. Alignments and counts trace back through the filled cells.
"""

import math
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy import uint64 as unsigned  # an unsigned index skips numba's negative-index check
from numpy.typing import ArrayLike, NDArray

from fst_confuse.fsa.batch import AcceptorBatch, Floats, Indices
from fst_confuse.jit import jit_in_place, jit_inline
from fst_confuse.scoring.weights import EditWeights

GAP = -1

Alignment = tuple[tuple[int, int], ...]
"""Pairs of a row label and a column label, with `GAP` on the side that does not advance."""

# A total in plain doubles is reliable in this range, where no cell that matters can have
# underflowed or overflowed.
_MIN_PLAIN_LOG_TOTAL, _MAX_PLAIN_LOG_TOTAL = math.log(1e-200), math.log(1e80)
_RESCALE_THRESHOLD = 2.0**300  # a mantissa is renormalised above this, or below its inverse
_SUBSTITUTION, _DELETION, _INSERTION = range(3)
_NO_SUFFIX_TOTALS = np.empty(0)

_POSITION = np.dtype(
    [
        ("arc", np.int64),  # its index in the batch
        ("label", np.uint64),
        ("weight", np.float64),  # of the arc; 0 at position 0
        ("gap_weight", np.float64),  # del[i] or ins[j]
        ("predecessor_begin", np.int64),  # pred, as a half-open range
        ("predecessor_end", np.int64),
    ]
)
_Axis = NDArray[Any]
"""The `_POSITION` records of the row or of the column."""
_Scaled = tuple[float, int]
"""The number mantissa * 2 ** exponent."""


class ExpectedEditCounts(NamedTuple):
    """The expected count of each edit, indexed as in `EditWeights`, and each pair's log total."""

    substitution: Floats
    deletion: Floats
    insertion: Floats
    log_totals: Floats


class _Trellis(NamedTuple):
    """Buffers that fit the largest pair."""

    row: _Axis
    column: _Axis
    state_offsets: Indices  # scratch space for `_load_axis`
    mantissa: Floats  # [row position, column position]: A
    exponent: NDArray[np.int32]


class _Transitions(NamedTuple):
    """A buffer for the terms of the recurrence at one cell."""

    source: Indices  # [transition, 2]: the cell that it comes from
    edit: Indices  # [transition]: `_SUBSTITUTION`, `_DELETION` or `_INSERTION`
    weight: Floats  # [transition]: its term, in units of the cell's mantissa


def compute_log_totals(
    weights: EditWeights,
    rows: AcceptorBatch,
    columns: AcceptorBatch,
    pairs: ArrayLike | None = None,
) -> Floats:
    """Compute the log total of each (row, column) in `pairs`; by default, row n with column n."""
    pairs = _normalise_pairs(pairs, rows.size)
    return _compute_with_fallback(weights, rows, columns, pairs, _NO_SUFFIX_TOTALS)


def compute_self_totals(weights: EditWeights, acceptors: AcceptorBatch) -> tuple[Floats, Floats]:
    """Score each acceptor against itself. `weights.use_dtw` must be false.

    Returns:
        The log total of each acceptor; and for each arc, the total of what follows it against
        itself, without `final_weight`. That is infinite where it may have underflowed.
    """
    pairs, suffix_totals = _normalise_pairs(None, acceptors.size), np.empty(len(acceptors.label))
    log_totals = _compute_with_fallback(weights, acceptors, acceptors, pairs, suffix_totals)
    is_reliable = suffix_totals > math.exp(_MIN_PLAIN_LOG_TOTAL)
    return log_totals, np.where(is_reliable, suffix_totals, np.inf)


def compute_expected_counts(
    weights: EditWeights,
    rows: AcceptorBatch,
    columns: AcceptorBatch,
    pair_counts: ArrayLike,
    pairs: ArrayLike | None = None,
) -> ExpectedEditCounts:
    """Run the E step of EM by forward-backward. No weight may be negative.

    Args:
        pair_counts: How many times each pair was observed.
        pairs: As in `compute_log_totals`.
    """
    pairs, trellis = _normalise_pairs(pairs, rows.size), _allocate_trellis(rows, columns)
    counts = ExpectedEditCounts(
        substitution=np.zeros_like(weights.substitution),
        deletion=np.zeros_like(weights.deletion),
        insertion=np.zeros_like(weights.insertion),
        log_totals=np.empty(len(pairs)),
    )
    buffers = trellis, _allocate_transitions(trellis), np.empty_like(trellis.mantissa)
    _count_edits(weights, rows, columns, pairs, np.array(pair_counts, np.float64), buffers, counts)
    return counts


def find_best_alignment(
    weights: EditWeights, row: AcceptorBatch, column: AcceptorBatch
) -> Alignment:
    """Find the Viterbi alignment of one row and one column. It is empty if there is no path."""
    return _trace_alignments(weights, row, column, count=1, random=None)[0]


def sample_alignments(
    weights: EditWeights,
    row: AcceptorBatch,
    column: AcceptorBatch,
    count: int,
    random: np.random.Generator,
) -> list[Alignment]:
    """Sample alignments of one row and one column in proportion to their weights."""
    return _trace_alignments(weights, row, column, count, random)


def _normalise_pairs(pairs: ArrayLike | None, row_count: int) -> Indices:
    if pairs is None:
        pairs = np.arange(row_count).repeat(2)
    return np.array(pairs, np.int64, order="C").reshape(-1, 2)


def _allocate_trellis(rows: AcceptorBatch, columns: AcceptorBatch) -> _Trellis:
    height = int(rows.arc_counts.max(initial=0)) + 2
    width = height if columns is rows else int(columns.arc_counts.max(initial=0)) + 2
    return _Trellis(
        row=np.zeros(height, _POSITION),
        column=np.zeros(width, _POSITION),
        state_offsets=np.empty(max(height, width), np.int64),
        mantissa=np.empty((height, width)),
        exponent=np.empty((height, width), np.int32),
    )


def _allocate_transitions(trellis: _Trellis) -> _Transitions:
    size = trellis.mantissa.size  # no two transitions into a cell have the same source
    return _Transitions(np.empty((size, 2), np.int64), np.empty(size, np.int64), np.empty(size))


def _compute_with_fallback(
    weights: EditWeights,
    rows: AcceptorBatch,
    columns: AcceptorBatch,
    pairs: Indices,
    suffix_totals: Floats,
) -> Floats:
    """Compute log totals in plain doubles, and again with rescaling where that is unreliable."""
    trellis, logs = _allocate_trellis(rows, columns), np.empty(len(pairs))
    rescaling: Literal[True] | None = True if weights.use_dtw else None
    if not _fill_totals(weights, rows, columns, pairs, trellis, rescaling, logs, suffix_totals):
        is_unreliable = ~((logs > _MIN_PLAIN_LOG_TOTAL) & (logs < _MAX_PLAIN_LOG_TOTAL))
        # A total of 0 is exact if even the minimum-weight path would be in range.
        arc_counts = rows.arc_counts[pairs[:, 0]] + columns.arc_counts[pairs[:, 1]]
        min_arc_weight = max(min(batch.weight.min(initial=1) for batch in (rows, columns)), 1e-45)
        min_log_path = arc_counts * (weights.compute_min_log_weight() + np.log(min_arc_weight))
        is_unreliable &= (logs != -np.inf) | (min_log_path < _MIN_PLAIN_LOG_TOTAL)
        pairs, rescaled, rescaling = pairs[is_unreliable], logs[is_unreliable], True
        _fill_totals(weights, rows, columns, pairs, trellis, rescaling, rescaled, _NO_SUFFIX_TOTALS)
        logs[is_unreliable] = rescaled
    return logs + math.log(weights.final_weight)


def _trace_alignments(
    weights: EditWeights,
    row: AcceptorBatch,
    column: AcceptorBatch,
    count: int,
    random: np.random.Generator | None,
) -> list[Alignment]:
    """Sample `count` alignments, or take the best if `random` is None."""
    trellis, max_length = _allocate_trellis(row, column), len(row.label) + len(column.label) + 1
    uniforms = np.empty((0, 0)) if random is None else random.random((count, max_length))
    paths = np.full((count, max_length, 2), GAP, np.int64)
    _trace_back(weights, row, column, trellis, _allocate_transitions(trellis), uniforms, paths)
    return [tuple((a, b) for a, b in path[::-1] if a != GAP or b != GAP) for path in paths.tolist()]


@jit_inline
def _load_axis(
    axis: _Axis,
    batch: AcceptorBatch,
    index: int,
    gap_weights: Floats,
    offsets: Indices,
    reverse: bool,
) -> int:
    """Load one acceptor, or its reversal, and return the position of its final state.

    Args:
        gap_weights: `EditWeights.deletion` for a row, and `insertion` for a column.
        offsets: Scratch space for the first position that ends in each state.
    """
    begin, end = batch.offsets[index], batch.offsets[index + 1]
    final_state, final_position = batch.target[end - 1] if end > begin else 0, end - begin + 1
    is_string = final_state == end - begin
    if not is_string:
        _sort_arcs(axis, batch, (begin, end), offsets, reverse)
    for position in range(1, final_position):
        record = axis[unsigned(position)]
        if is_string:
            record.arc = end - position if reverse else begin + position - 1
            record.predecessor_begin, record.predecessor_end = position - 1, position
        arc = unsigned(record.arc)
        if not is_string:
            source = final_state - batch.target[arc] if reverse else batch.source[arc]
            record.predecessor_begin = offsets[unsigned(source)]
            record.predecessor_end = offsets[unsigned(source + 1)]
        record.label, record.weight = batch.label[arc], batch.weight[arc]
        record.gap_weight = gap_weights[record.label] * record.weight
    axis[final_position].predecessor_begin = final_state if is_string else offsets[final_state]
    axis[final_position].predecessor_end = final_position
    return int(final_position)


@jit_inline
def _sort_arcs(
    axis: _Axis, batch: AcceptorBatch, arcs: tuple[int, int], offsets: Indices, reverse: bool
) -> None:
    """Give a range of `arcs` their positions, by an insertion sort on the state that they enter.

    They are nearly sorted already. `offsets` receives the first position that ends in each state.
    """
    begin, end = arcs
    final_state, final_position = batch.target[end - 1], end - begin + 1
    offsets[0] = 0
    for position in range(1, final_position):
        arc, slot = end - position if reverse else begin + position - 1, position
        while reverse and slot > 1:
            previous = axis[unsigned(slot - 1)].arc
            if batch.source[unsigned(previous)] >= batch.source[unsigned(arc)]:
                break
            axis[unsigned(slot)].arc, slot = previous, slot - 1
        axis[unsigned(slot)].arc = arc
    offsets[final_state + 1] = final_position
    for position in range(final_position - 1, 0, -1):
        arc = axis[unsigned(position)].arc
        target = (
            final_state - batch.source[unsigned(arc)] if reverse else batch.target[unsigned(arc)]
        )
        offsets[unsigned(target)] = position


@jit_inline
def _get_cell(trellis: _Trellis, i: int, j: int, rescale: bool) -> _Scaled:
    cell = unsigned(i), unsigned(j)
    return trellis.mantissa[cell], trellis.exponent[cell] if rescale else 0


@jit_inline
def _set_cell(trellis: _Trellis, i: int, j: int, value: _Scaled, rescale: bool) -> _Scaled:
    """Store `value`, renormalised if necessary, and return it as stored."""
    mantissa, exponent = value
    if rescale:
        mantissa = max(mantissa, 0.0)  # negative substitution weights can round a sum below 0
        if mantissa > _RESCALE_THRESHOLD or 0 < mantissa < 1 / _RESCALE_THRESHOLD:
            mantissa, shift = math.frexp(mantissa)
            exponent += shift
        trellis.exponent[unsigned(i), unsigned(j)] = exponent
    trellis.mantissa[unsigned(i), unsigned(j)] = mantissa
    return mantissa, exponent


@jit_inline
def _add_scaled(a: _Scaled, b: _Scaled, use_max: bool) -> _Scaled:
    """Apply the semiring's addition, at the larger exponent of the terms that are not 0."""
    (first, exponent), (second, second_exponent) = a, b
    if exponent != second_exponent and second:
        if not first or second_exponent > exponent:
            first, exponent = math.ldexp(first, exponent - second_exponent), second_exponent
        else:
            second = math.ldexp(second, second_exponent - exponent)
    return max(first, second) if use_max else first + second, exponent


@jit_inline
def _sum_cells(
    trellis: _Trellis, rows: tuple[int, int], columns: tuple[int, int], use_max: bool, rescale: bool
) -> _Scaled:
    """Sum A over a range of row positions and a range of column positions. Neither is empty."""
    # A single loop, which is usually left at once, costs much less here than two nested ones.
    p, q = rows[0], columns[0]
    total = _get_cell(trellis, p, q, rescale)
    while q + 1 < columns[1] or p + 1 < rows[1]:
        p, q = (p, q + 1) if q + 1 < columns[1] else (p + 1, columns[0])
        total = _add_scaled(total, _get_cell(trellis, p, q, rescale), use_max)
    return total


@jit_inline
def _get_predecessors(axis: _Axis, position: int) -> tuple[int, int]:
    record = axis[unsigned(position)]
    return record.predecessor_begin, record.predecessor_end


@jit_inline
def _get_cell_weights(
    weights: EditWeights, row: tuple[int, float, float], column: Any, use_dtw: bool
) -> tuple[float, float, float]:
    """Return sub[i, j], del[i] and ins[j], given `_get_arc` of i and the record of j."""
    label, weight, deletion = row
    substitution = weights.substitution[label, column.label] * weight * column.weight
    if use_dtw:
        return substitution, substitution, substitution
    return substitution, deletion, column.gap_weight


@jit_inline
def _get_arc(axis: _Axis, position: int) -> tuple[int, float, float]:
    """Copy a position's label, weight and gap weight, so that a loop keeps them in registers."""
    record = axis[unsigned(position)]
    return record.label, record.weight, record.gap_weight


@jit_inline
def _fill_cells(
    weights: EditWeights,
    trellis: _Trellis,
    final: tuple[int, int],
    use_max: bool,
    rescale: bool,
) -> float:
    """Fill A up to the `final` positions, and return the log total, without `final_weight`.

    Callers pass `rescale` as a constant, so the copy for plain doubles has no code for exponents.
    That copy supports neither `use_max` nor DTW.
    """
    height, width = final
    use_max, use_dtw = use_max and rescale, weights.use_dtw and rescale
    for i in range(height):
        # Row `merged` of A holds sum_p A[p, :]. With several p, it is the otherwise unused last.
        rows = _get_predecessors(trellis.row, i)
        merged = rows[0]
        if rows[1] - rows[0] != 1:
            merged = height
            for j in range(width):
                cell = _sum_cells(trellis, rows, (j, j + 1), use_max, rescale) if i else (0.0, 0)
                _set_cell(trellis, merged, j, cell, rescale)
        row_arc, above = _get_arc(trellis.row, i), _get_cell(trellis, merged, 0, rescale)
        deletion = _get_cell_weights(weights, row_arc, trellis.column[0], use_dtw)[_DELETION]
        cell = _set_cell(trellis, i, 0, (deletion * above[0] if i else 1.0, above[1]), rescale)
        for j in range(1, width):
            columns = _get_predecessors(trellis.column, j)
            if columns[0] == j - 1:
                diagonal, left = above, cell
            else:
                diagonal = _sum_cells(trellis, (merged, merged + 1), columns, use_max, rescale)
                left = _sum_cells(trellis, (i, i + 1), columns, use_max, rescale)
            above = _get_cell(trellis, merged, j, rescale)
            column = trellis.column[unsigned(j)]
            substitution, deletion, insertion = _get_cell_weights(weights, row_arc, column, use_dtw)
            cell = substitution * diagonal[0], diagonal[1]
            cell = _add_scaled(cell, (deletion * above[0], above[1]), use_max)
            cell = _add_scaled(cell, (insertion * left[0], left[1]), use_max)
            cell = _set_cell(trellis, i, j, cell, rescale)
    rows, columns = _get_predecessors(trellis.row, height), _get_predecessors(trellis.column, width)
    total = _sum_cells(trellis, rows, columns, use_max, rescale)
    mantissa, exponent = _set_cell(trellis, height, width, total, rescale)
    return float(np.log(mantissa) + exponent * math.log(2))


@jit_in_place
def _fill_totals(
    weights: EditWeights,
    rows: AcceptorBatch,
    columns: AcceptorBatch,
    pairs: Indices,
    trellis: _Trellis,
    rescaling: Literal[True] | None,
    log_totals: Floats,
    suffix_totals: Floats,
) -> bool:
    """Fill `log_totals` and, unless it is empty, the `suffix_totals` of `compute_self_totals`.

    Both acceptors are reversed. That leaves the total unchanged, and makes A hold suffix weights.

    Args:
        rescaling: None for plain doubles. It is not False because numba compiles by type: each
            version is then compiled separately, and only when it is needed.

    Returns:
        Whether every total is reliable, which it always is with `rescaling`.
    """
    rescale, is_in_range, offsets = rescaling is not None, True, trellis.state_offsets
    for pair in range(len(pairs)):
        row, column, reverse = pairs[pair, 0], pairs[pair, 1], True
        height = _load_axis(trellis.row, rows, row, weights.deletion, offsets, reverse)
        width = _load_axis(trellis.column, columns, column, weights.insertion, offsets, reverse)
        log_totals[pair] = _fill_cells(weights, trellis, (height, width), weights.use_dtw, rescale)
        is_in_range &= _MIN_PLAIN_LOG_TOTAL < log_totals[pair] < _MAX_PLAIN_LOG_TOTAL
        if len(suffix_totals):
            for i in range(1, height):
                positions = _get_predecessors(trellis.row, i)
                total = _sum_cells(trellis, positions, positions, use_max=False, rescale=False)
                suffix_totals[trellis.row[i].arc] = total[0]
    return rescale or is_in_range


@jit_inline
def _list_transitions(
    weights: EditWeights,
    trellis: _Trellis,
    cell: tuple[int, int],
    is_final: bool,
    transitions: _Transitions,
) -> int:
    """Write the nonzero terms of a filled, rescaled cell to `transitions`, and return their count.

    The transitions into the final cell have weight 1, and are listed as substitutions.
    """
    i, j = cell
    edit_weights = 1.0, 0.0, 0.0
    if not is_final:
        row_arc, column = _get_arc(trellis.row, i), trellis.column[unsigned(j)]
        edit_weights = _get_cell_weights(weights, row_arc, column, weights.use_dtw)
    count, cell_exponent = 0, _get_cell(trellis, i, j, rescale=True)[1]
    for edit in range(3):
        rows = (i, i + 1) if edit == _INSERTION else _get_predecessors(trellis.row, i)
        columns = (j, j + 1) if edit == _DELETION else _get_predecessors(trellis.column, j)
        for p in range(rows[0], rows[1]):
            for q in range(columns[0], columns[1]):
                mantissa, exponent = _get_cell(trellis, p, q, rescale=True)
                term, index = edit_weights[edit] * mantissa, unsigned(count)
                if term:
                    if exponent != cell_exponent:
                        term = math.ldexp(term, exponent - cell_exponent)
                    transitions.source[index, 0], transitions.source[index, 1] = p, q
                    transitions.edit[index], transitions.weight[index] = edit, term
                    count += 1
    return count


@jit_in_place
def _count_edits(
    weights: EditWeights,
    rows: AcceptorBatch,
    columns: AcceptorBatch,
    pairs: Indices,
    pair_counts: Floats,
    buffers: tuple[_Trellis, _Transitions, Floats],
    counts: ExpectedEditCounts,
) -> None:
    """Add to `counts` by passing each cell's posterior back along its incoming transitions."""
    trellis, transitions, posterior = buffers
    offsets = trellis.state_offsets
    for pair in range(len(pairs)):
        row, column, reverse = pairs[pair, 0], pairs[pair, 1], False
        height = _load_axis(trellis.row, rows, row, weights.deletion, offsets, reverse)
        width = _load_axis(trellis.column, columns, column, weights.insertion, offsets, reverse)
        log_total = _fill_cells(weights, trellis, (height, width), weights.use_dtw, rescale=True)
        counts.log_totals[pair] = log_total + math.log(weights.final_weight)
        if not log_total > -np.inf:
            continue
        for i in range(height + 1):
            for j in range(width + 1):
                posterior[i, j] = 0.0
        posterior[height, width] = pair_counts[pair]
        for i in range(height, -1, -1):
            for j in range(width, -1, -1):
                if not posterior[i, j] > 0:
                    continue
                is_final = i == height
                a, b = trellis.row[i].label, trellis.column[j].label
                cell_posterior, cell_weight = posterior[i, j], trellis.mantissa[i, j]
                count = _list_transitions(weights, trellis, (i, j), is_final, transitions)
                for index in range(unsigned(count)):
                    share = cell_posterior * transitions.weight[index] / cell_weight
                    p, q = transitions.source[index, 0], transitions.source[index, 1]
                    posterior[unsigned(p), unsigned(q)] += share
                    if transitions.edit[index] == _DELETION:
                        counts.deletion[a] += share
                    elif transitions.edit[index] == _INSERTION:
                        counts.insertion[b] += share
                    elif not is_final:
                        counts.substitution[a, b] += share


@jit_in_place
def _trace_back(
    weights: EditWeights,
    row: AcceptorBatch,
    column: AcceptorBatch,
    trellis: _Trellis,
    transitions: _Transitions,
    uniforms: Floats,
    paths: Indices,
) -> None:
    """Write the label pairs of each alignment, from last to first.

    Args:
        uniforms: [path, step]: the variates that choose the transitions. Empty for Viterbi.
        paths: [path, step, 2], filled with `GAP`.
    """
    use_max, offsets = not len(uniforms), trellis.state_offsets
    height = _load_axis(trellis.row, row, 0, weights.deletion, offsets, reverse=False)
    width = _load_axis(trellis.column, column, 0, weights.insertion, offsets, reverse=False)
    if _fill_cells(weights, trellis, (height, width), use_max, rescale=True) == -np.inf:
        return
    for path in range(len(paths)):
        i, j, step = height, width, 0
        while i or j:
            count = _list_transitions(weights, trellis, (i, j), step == 0, transitions)
            chosen = 0
            if use_max:
                for index in range(1, count):
                    if transitions.weight[index] > transitions.weight[chosen]:
                        chosen = index
            else:
                remaining = uniforms[path, step]
                for index in range(count):
                    if transitions.weight[index] > 0 and remaining >= 0:
                        chosen = index
                        remaining -= transitions.weight[index] / trellis.mantissa[i, j]
            if step:
                # Under DTW, the side that does not advance repeats its label.
                if transitions.edit[chosen] != _INSERTION or weights.use_dtw:
                    paths[path, step, 0] = trellis.row[i].label
                if transitions.edit[chosen] != _DELETION or weights.use_dtw:
                    paths[path, step, 1] = trellis.column[j].label
            i, j, step = transitions.source[chosen, 0], transitions.source[chosen, 1], step + 1
