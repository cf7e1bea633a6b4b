"""Run the kernel at the lowest precision at which underflow cannot have changed a row's result.

A row is tried in float32, then in float64, and last on the trellis, which cannot underflow.
Ordinary phrases stop at the first. In each pass, with U the upper bound on the row's totals:

- The row's initial weight is the largest power of two that keeps max(U, 1) * initial weight a
  factor of `_OVERFLOW_MARGIN` below the largest float, which leaves the most range below.
- A cell that underflows loses at most the smallest subnormal, and the rest of the alignment
  multiplies that by about U at most. So a result is reliable if it is at least
  smallest subnormal * U * `_UNDERFLOW_MARGIN`.
- The row goes on to the next pass if the least result that it needs is not reliable. For a matrix
  that is its least total. For a search it is the worst in its heap, or the cutoff if that is not
  full.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fst_confuse.fsa.batch import Flags, Floats, Indices
from fst_confuse.fsa.parallel_arcs import merge_parallel_arcs
from fst_confuse.fsa.trie import build_trie
from fst_confuse.scoring import kernel
from fst_confuse.scoring.kernel import DTW_ROOT, NO_COLUMN, KernelOutput, KernelRows
from fst_confuse.scoring.operands import ScoreOperand
from fst_confuse.scoring.simd import LANE_COUNT
from fst_confuse.scoring.trellis import compute_log_totals
from fst_confuse.scoring.weights import EditWeights

_OVERFLOW_MARGIN = 1e5  # intermediate cells can exceed the total
_UNDERFLOW_MARGIN = 1e9  # many cells can underflow, and their sum must stay below rounding error
_CUTOFF_SLACK = 1e-5  # relative; keeps a total at the cutoff from being lost to float32 rounding

# These constants are tuned for speed. They affect results only through rounding.
_MIN_FLOAT32_LOG_TOTAL = -145  # a row that needs a smaller one nearly always underflows: skip it
_MIN_TO_TYPICAL_LOG_RATIO = 1.6  # a row's least log total over its typical one
_MIN_LOG_DECAY = 0.01  # per position; keeps the prefix filter's length finite and positive

_EMPTY_KEY = np.iinfo(np.int64).max  # an unfilled heap item, which loses every tie
_NO_FLOATS, _NO_INDICES = np.empty(0), np.empty(0, np.int64)
_NO_FLOAT_TABLE, _NO_INDEX_TABLE = np.empty((0, 0)), np.empty((0, 0), np.int64)


class TopK(NamedTuple):
    """[row, rank] arrays, best first. `NO_COLUMN` and -inf fill the unused ranks."""

    columns: Indices
    log_scores: Floats


class ScoredPairs(NamedTuple):
    rows: Indices
    columns: Indices
    log_scores: Floats


class _PrecisionPass(NamedTuple):
    """The rows to run at one precision. Each array has an item for each of them."""

    dtype: type[np.floating]
    row_indices: Indices
    initial_weight: Floats
    log_scale: Floats  # the log of the factor from the kernel's totals to scores
    min_reliable_log_score: Floats


class KernelRunner:
    """The trie of some columns, against which rows are scored on the calling thread.

    Under DTW, `weights`, `columns` and all intermediate scores are `DTW_ROOT`-th roots.
    """

    def __init__(self, weights: EditWeights, columns: ScoreOperand) -> None:
        self._root = DTW_ROOT if weights.use_dtw else 1
        self.weights = weights = weights._replace(
            substitution=weights.substitution ** (1 / self._root),
            final_weight=weights.final_weight ** (1 / self._root),
        )
        self.columns = columns = columns.take_root(self._root)
        self.trie = build_trie(
            columns.acceptors,
            log_scale=columns.log_scale,
            log_initial_bound=columns.log_initial_bound,
            suffix_bound=columns.suffix_bound,
            group=columns.group,
        )
        self._max_arc_count = int(columns.acceptors.arc_counts.max())
        self._median_arc_count = float(np.median(columns.acceptors.arc_counts))
        self._max_log_bound = float(columns.log_initial_bound.max())
        self._log_scale = float(columns.log_scale.max()) + math.log(weights.final_weight)
        self._min_relative_log_scale = float(columns.log_scale.min() - columns.log_scale.max())
        min_arc_weight = columns.acceptors.weight.min(initial=1)
        self._min_log_weight = weights.compute_min_log_weight() + math.log(min_arc_weight)
        self._log_weight_per_arc = weights.estimate_log_weight_per_arc()
        self._first_entry_by_label = self._choose_first_entries()
        padding = (0, 0), (0, -len(self.trie.labels) % LANE_COUNT)
        substitution = np.pad(weights.substitution[:, self.trie.labels], padding)
        self._substitution_by_label = np.ascontiguousarray(substitution)

    def fill_matrix(
        self,
        rows: ScoreOperand,
        matrix: Floats,
        matrix_rows: Indices,
        *,
        log: bool,
        last_skipped_entry: Indices | None = None,
    ) -> None:
        """Write the scores of row n, or their logs, to `matrix[matrix_rows[n]]`.

        Args:
            last_skipped_entry: For each row, the last trie entry whose score may be left invalid.
        """
        rows, pending = rows.take_root(self._root), np.ones(rows.size, np.bool_)
        for current in self._iterate_passes(rows, pending):
            # The scale of a float64 pass can itself underflow, so it is applied to the logs.
            scale_as_logs = log or current.dtype is np.float64
            indices = matrix_rows[current.row_indices]
            output = KernelOutput(
                matrix=matrix,
                output_index=indices,
                scale=np.ones(len(indices)) if scale_as_logs else np.exp(current.log_scale),
                undo_root=self._root > 1 and not scale_as_logs,
                min_total=np.empty(len(indices)),
                heap_values=_NO_FLOAT_TABLE,
                heap_keys=_NO_INDEX_TABLE,
                key_offset=_NO_INDICES,
                cutoff=np.zeros(len(indices)),
            )
            self._run_kernel(rows, current, output, last_skipped_entry)
            min_logs = _convert_to_log_scores(output.min_total[:, None], current.log_scale)[:, 0]
            pending[current.row_indices] = min_logs < current.min_reliable_log_score
            if scale_as_logs:
                logs = _convert_to_log_scores(matrix[indices], current.log_scale)
                logs *= self._root
                matrix[indices] = logs if log else np.exp(logs, out=logs)
        for row in np.flatnonzero(pending).tolist():
            logs = self._score_on_trellis(rows, row) * self._root
            matrix[matrix_rows[row]] = logs if log else np.exp(logs)

    def find_top_k(self, rows: ScoreOperand, top_k: int, log_cutoff: float) -> TopK:
        """Find each row's `top_k` best columns outside its group that reach `log_cutoff`."""
        columns, logs = np.empty((rows.size, top_k), np.int64), np.empty((rows.size, top_k))
        rows, pending = rows.take_root(self._root), np.ones(rows.size, np.bool_)
        log_cutoff /= self._root
        for current in self._iterate_passes(rows, pending, log_cutoff):
            heaps = self._fill_heaps(rows, current, top_k, log_cutoff)
            min_logs = _get_min_needed_log_scores(heaps, log_cutoff)
            pending[current.row_indices] = min_logs < current.min_reliable_log_score
            columns[current.row_indices], logs[current.row_indices] = heaps
        for row in np.flatnonzero(pending).tolist():
            ranked = self._rank_on_trellis(rows, row, log_cutoff)
            columns[row], logs[row] = ranked.columns[0, :top_k], ranked.log_scores[0, :top_k]
        return _sort_top_k(columns, logs * self._root, log_cutoff * self._root)

    def iterate_best_pairs(
        self, rows: ScoreOperand, last_skipped_entry: Indices, top_k: int, log_cutoff: float
    ) -> Iterator[ScoredPairs]:
        """Yield unsorted batches that together hold the `top_k` best pairs over all the rows.

        A row is paired only with the trie entries after its `last_skipped_entry`.
        """
        rows, pending = rows.take_root(self._root), np.ones(rows.size, np.bool_)
        log_cutoff /= self._root
        for current in self._iterate_passes(rows, pending, log_cutoff):
            heap = self._fill_heaps(rows, current, top_k, log_cutoff, last_skipped_entry)
            min_log = _get_min_needed_log_scores(heap, log_cutoff)
            pending[current.row_indices] = min_log < current.min_reliable_log_score
            is_found = (heap.columns != NO_COLUMN) & (heap.log_scores >= log_cutoff)
            row, column = np.divmod(heap.columns[is_found], self.columns.size)
            logs, is_reliable = heap.log_scores[is_found] * self._root, ~pending[row]
            yield ScoredPairs(row[is_reliable], column[is_reliable], logs[is_reliable])
        for row in np.flatnonzero(pending).tolist():
            columns, logs = self._rank_on_trellis(rows, row, log_cutoff, last_skipped_entry[row])
            is_found = columns != NO_COLUMN
            row_indices = np.full(is_found.sum(), row)
            yield ScoredPairs(row_indices, columns[is_found], logs[is_found] * self._root)

    def _iterate_passes(
        self, rows: ScoreOperand, pending: Flags, log_cutoff: float | None = None
    ) -> Iterator[_PrecisionPass]:
        """Yield the `pending` rows at each precision. The caller updates `pending` after each.

        Args:
            log_cutoff: None if every score is needed, and not only the best.
        """
        arc_counts = rows.acceptors.arc_counts
        log_bound = rows.log_initial_bound + self._max_log_bound
        min_log_weight = self._min_log_weight + math.log(rows.acceptors.weight.min(initial=1))
        max_path_length = arc_counts + self._max_arc_count
        min_log_path = max_path_length * min_log_weight + self._min_relative_log_scale
        typical_log = (arc_counts + self._median_arc_count) * self._log_weight_per_arc
        if log_cutoff is None:
            min_needed_log = typical_log * _MIN_TO_TYPICAL_LOG_RATIO
        else:
            min_needed_log = np.maximum(typical_log, log_cutoff)
        may_fit_float32 = min_needed_log >= _MIN_FLOAT32_LOG_TOTAL
        for dtype, may_fit in (np.float32, may_fit_float32), (np.float64, True):
            limits = np.finfo(dtype)
            log_headroom = math.log(limits.max) - math.log(_OVERFLOW_MARGIN) - log_bound.clip(0)
            indices = np.flatnonzero(pending & may_fit & (log_headroom > 0))
            if not len(indices):
                continue
            exponent = np.floor(log_headroom[indices] / math.log(2))
            log_initial_weight = exponent * math.log(2)
            log_max_loss = math.log(limits.smallest_subnormal) + math.log(_UNDERFLOW_MARGIN)
            min_reliable_log = log_max_loss + log_bound[indices]
            # If even the minimum-weight path is in range, every total is reliable, 0 included.
            is_in_range = log_initial_weight + min_log_path[indices] > min_reliable_log
            log_scale = rows.log_scale[indices] + self._log_scale - log_initial_weight
            yield _PrecisionPass(
                dtype,
                row_indices=indices,
                initial_weight=np.exp2(exponent),
                log_scale=log_scale,
                min_reliable_log_score=np.where(is_in_range, -np.inf, min_reliable_log + log_scale),
            )

    def _fill_heaps(
        self,
        rows: ScoreOperand,
        current: _PrecisionPass,
        top_k: int,
        log_cutoff: float,
        last_skipped_entry: Indices | None = None,
    ) -> TopK:
        """Fill a heap of columns for each row of a pass, and return the heaps unsorted.

        With `last_skipped_entry`, all rows share one heap, of row * column count + column.
        """
        row_count = len(current.row_indices)
        if last_skipped_entry is None:
            heap_index, key_offset = np.arange(row_count), np.zeros(row_count, np.int64)
        else:
            heap_index = np.zeros(row_count, np.int64)
            key_offset = current.row_indices * self.columns.size
        shape = heap_index[-1] + 1, top_k
        logs, keys = np.full(shape, -np.inf), np.full(shape, _EMPTY_KEY)
        with np.errstate(over="ignore"):
            cutoff = np.exp(log_cutoff - current.log_scale) * (1 - _CUTOFF_SLACK)
            cutoff = cutoff.astype(current.dtype).astype(np.float64)
        output = KernelOutput(
            matrix=_NO_FLOAT_TABLE,
            output_index=heap_index,
            scale=current.log_scale,
            undo_root=False,
            min_total=_NO_FLOATS,
            heap_values=logs,
            heap_keys=keys,
            key_offset=key_offset,
            cutoff=cutoff,
        )
        self._run_kernel(rows, current, output, last_skipped_entry)
        return TopK(np.where(keys == _EMPTY_KEY, NO_COLUMN, keys), logs)

    def _run_kernel(
        self,
        rows: ScoreOperand,
        current: _PrecisionPass,
        output: KernelOutput,
        last_skipped_entry: Indices | None,
    ) -> None:
        if len(current.row_indices) < rows.size:
            rows = rows.take(current.row_indices)
        acceptors, suffix_bound = rows.acceptors, rows.suffix_bound
        first_labels = np.append(acceptors.label, 0)[acceptors.offsets[:-1]]
        weights = self.weights._replace(insertion=self.weights.insertion[self.trie.labels])
        substitution = self._substitution_by_label
        if not weights.use_dtw and (merged := merge_parallel_arcs(acceptors, len(substitution))):
            acceptors, suffix_bound = merged.acceptors, suffix_bound[merged.original_arcs]
            weights = weights._replace(deletion=merged.extend_table(weights.deletion))
            substitution = merged.extend_table(substitution)
        workspace = kernel.allocate_workspace(
            acceptors,
            self.trie,
            substitution,
            current.dtype,
            max_column_arcs=self._max_arc_count,
            matrix_width=output.matrix.shape[1],
        )
        if last_skipped_entry is None:
            last_skipped_entry = np.full(rows.size, -1)
        else:
            last_skipped_entry = last_skipped_entry[current.row_indices]
            workspace.totals.fill(np.inf)  # or a skipped total could be taken for an underflow
        omitted_weight = min(weights.final_weight, 1)  # the kernel's totals omit the final weight
        kernel_rows = KernelRows(
            acceptors,
            suffix_bound=suffix_bound / omitted_weight,
            initial_bound=np.exp(rows.log_initial_bound) / omitted_weight,
            initial_weight=current.initial_weight,
            group=rows.group,
            first_entry=self._first_entry_by_label[first_labels],
            last_skipped_entry=last_skipped_entry,
            log_weight_per_position=min(2 * self._log_weight_per_arc, -_MIN_LOG_DECAY),
        )
        kernel.score_rows(weights, kernel_rows, self.trie, workspace, output)

    def _score_on_trellis(self, rows: ScoreOperand, row: int) -> Floats:
        pairs = np.stack(np.broadcast_arrays(row, np.arange(self.columns.size)), axis=1)
        return compute_pair_log_scores(self.weights, rows, self.columns, pairs)

    def _rank_on_trellis(
        self, rows: ScoreOperand, row: int, log_cutoff: float, last_skipped_entry: int = -1
    ) -> TopK:
        is_eligible = (self.columns.group != rows.group[row]) | (rows.group[row] < 0)
        is_eligible[self.trie.column[: last_skipped_entry + 1]] = False
        columns = np.where(is_eligible, np.arange(self.columns.size), NO_COLUMN)
        return _sort_top_k(columns[None], self._score_on_trellis(rows, row)[None], log_cutoff)

    def _choose_first_entries(self) -> Indices:
        """For each row label, find the first entry that starts with its likeliest substitute."""
        trie, substitution = self.trie, self.weights.substitution
        entries = np.flatnonzero(np.diff(trie.step_offsets))
        steps = trie.step_offsets[entries]
        is_at_root = (trie.source[steps] == 0) & (trie.target[steps] == 1)
        if not is_at_root.any():
            return np.zeros(len(substitution), np.int64)
        labels, first = np.unique(trie.labels[trie.symbol[steps[is_at_root]]], return_index=True)
        best: Indices = entries[is_at_root][first[substitution[:, labels].argmax(axis=1)]]
        return best


def compute_pair_log_scores(
    weights: EditWeights, rows: ScoreOperand, columns: ScoreOperand, pairs: Indices
) -> Floats:
    """Compute the log score of each (row, column) in `pairs`, on the trellis."""
    log_totals = compute_log_totals(weights, rows.acceptors, columns.acceptors, pairs)
    return log_totals + rows.log_scale[pairs[:, 0]] + columns.log_scale[pairs[:, 1]]


def _get_min_needed_log_scores(heaps: TopK, log_cutoff: float) -> Floats:
    """Return, for each heap, the least log score that its contents depend on."""
    is_filled = heaps.columns != NO_COLUMN
    min_logs = heaps.log_scores.min(axis=1, where=is_filled, initial=np.inf)
    # With no cutoff, a heap that is not full holds every score.
    return np.where(is_filled.all(axis=1) | (log_cutoff == -math.inf), min_logs, log_cutoff)


def _convert_to_log_scores(totals: Floats, log_scale: Floats) -> Floats:
    """Overwrite [row, column] totals with log scores. Rounding can leave a total below 0."""
    with np.errstate(divide="ignore"):
        np.log(np.maximum(totals, 0, out=totals), out=totals)
    totals += log_scale[:, None]
    return totals


def _sort_top_k(columns: Indices, log_scores: Floats, log_cutoff: float) -> TopK:
    """Sort each row by descending score and then by column, dropping scores below the cutoff."""
    is_absent = (columns == NO_COLUMN) | (log_scores < log_cutoff)
    columns = np.where(is_absent, NO_COLUMN, columns)
    log_scores = np.where(is_absent, -np.inf, log_scores)
    order = np.lexsort((columns, -log_scores, is_absent))
    return TopK(np.take_along_axis(columns, order, 1), np.take_along_axis(log_scores, order, 1))
