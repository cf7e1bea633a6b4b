"""Score every row against every column: as a matrix, as each row's top k, or as the best pairs.

The rows are cut into tasks for `workers`, and the results are reduced as they arrive.
"""

import math
from concurrent.futures import Executor
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from fst_confuse.fsa.batch import AcceptorBatch, Floats, Indices, sizes_to_offsets
from fst_confuse.fsa.trie import TYPICAL_PRUNING_DEPTH, argsort_by_prefix
from fst_confuse.progress import track_progress
from fst_confuse.scoring.operands import ScoreOperand
from fst_confuse.scoring.precision import KernelRunner, ScoredPairs, TopK, compute_pair_log_scores
from fst_confuse.scoring.simd import LANE_COUNT
from fst_confuse.scoring.weights import EditWeights
from fst_confuse.scoring.workers import Workers, get_thread_count, map_blocks

__all__ = ["ScoredPairs", "Scorer", "TopK", "compute_pair_log_scores"]

# These constants are tuned for speed and memory.
_PAIRS_PER_MATRIX_TASK = 4_000_000  # 32 MB of scores
_PAIRS_PER_SEARCH_TASK = 50_000_000  # in one task; pruning makes each pair cheaper
_SHARED_CUTOFF_TASK_FACTOR = 10  # one cutoff for all rows prunes far more than one for each
_MIN_CELLS_PER_TASK = 20_000_000  # a few milliseconds, which amortise the hand-off to a worker
_TASKS_PER_THREAD = 8  # evens out tasks of unequal cost
_MIN_CELLS_PER_PAIR_TO_MIRROR = 80  # copying a score costs about half as much as this
_MIN_COLUMNS_TO_GROUP_ROWS = 8  # with fewer, sorting the rows by shape costs more than it saves
_MIRROR_TILE_SIZE = 128  # two tiles fit in the L2 cache
_INITIAL_HEAP_SIZE = 250_000  # pairs; a task that fills its heap is rerun with a larger one
_HEAP_GROWTH_FACTOR = 8

_NO_PAIRS = ScoredPairs(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))


class _PairSearchTask(NamedTuple):
    rows: ScoreOperand
    row_indices: Indices  # among all the rows of the query
    last_skipped_entry: Indices
    top_k: int
    log_cutoff: float


class Scorer:
    """Columns prepared once, to be scored against any rows."""

    def __init__(self, weights: EditWeights, columns: ScoreOperand) -> None:
        self.weights, self.columns = weights, columns
        self._runner = KernelRunner(weights, columns)

    def compute_matrix(
        self,
        rows: ScoreOperand,
        *,
        log: bool = False,
        symmetric: bool = False,
        workers: Workers = None,
    ) -> Floats:
        """Compute the [row, column] scores.

        Args:
            log: Return logs, which can also hold scores below 1e-308.
            symmetric: The rows are the columns and the score is symmetric, so half may be copied.
        """
        matrix = np.empty((rows.size, self.columns.size))
        tasks = self._split_rows(rows, workers, _PAIRS_PER_MATRIX_TASK)
        if isinstance(workers, Executor):
            blocks = ((rows.take(indices), log) for indices in tasks)
            results = map_blocks(_run_matrix_task, self._runner, blocks, workers)
            results = track_progress(results, "scoring", len(tasks))
            for result, indices in zip(results, tasks, strict=True):
                matrix[indices] = result
            return matrix

        cell_count = len(rows.acceptors.label) * len(self._runner.trie.source)
        is_worth_mirroring = (
            cell_count > _MIN_CELLS_PER_PAIR_TO_MIRROR * matrix.size
            and rows.size > _MIRROR_TILE_SIZE
        )
        entries = np.argsort(self._runner.trie.column) if symmetric and is_worth_mirroring else None

        def fill_rows(runner: KernelRunner, indices: Indices) -> None:
            skipped = None if entries is None else entries[indices] - 1
            task_rows = rows.take(indices)
            runner.fill_matrix(task_rows, matrix, indices, log=log, last_skipped_entry=skipped)

        # Threads share `matrix`, and each writes only its own rows.
        filled = map_blocks(fill_rows, self._runner, tasks, workers if len(tasks) > 1 else 1)
        list(track_progress(filled, "scoring", len(tasks)))
        if entries is not None:
            _mirror_matrix(matrix, entries)
        return matrix

    def find_top_k(
        self,
        rows: ScoreOperand,
        top_k: int,
        *,
        log_cutoff: float = -math.inf,
        workers: Workers = None,
    ) -> TopK:
        """Find each row's `top_k` best columns outside its group that reach `log_cutoff`.

        Ties go to the earlier column.
        """
        top_k = min(top_k, self.columns.size)
        best = TopK(np.empty((rows.size, top_k), np.int64), np.empty((rows.size, top_k)))
        tasks = self._split_rows(rows, workers, _PAIRS_PER_SEARCH_TASK)
        blocks = ((rows.take(indices), top_k, log_cutoff) for indices in tasks)
        workers = workers if len(tasks) > 1 else 1
        results = map_blocks(_run_top_k_task, self._runner, blocks, workers)
        results = track_progress(results, "searching", len(tasks))
        for result, indices in zip(results, tasks, strict=True):
            best.columns[indices], best.log_scores[indices] = result
        return best

    def find_best_pairs(
        self,
        rows: ScoreOperand,
        top_k: int,
        *,
        log_cutoff: float = -math.inf,
        symmetric: bool = False,
        workers: Workers = None,
    ) -> ScoredPairs:
        """Find the `top_k` best pairs over all rows, best first, with ties by row and then column.

        Args:
            symmetric: The rows are the columns and the score is symmetric, so each pair of distinct
                acceptors is returned in only one order.
        """
        best, skipped = _BestPairs(top_k, log_cutoff), np.full(rows.size, -1)
        if symmetric:
            skipped[self._runner.trie.column] = np.arange(rows.size)
        pairs_per_task = _PAIRS_PER_SEARCH_TASK * _SHARED_CUTOFF_TASK_FACTOR
        # Short rows go first, because they raise the cutoff soonest. Each task reads the latest.
        tasks = self._split_rows(rows, workers, pairs_per_task, pruned=True)[::-1]
        blocks = (
            _PairSearchTask(rows.take(indices), indices, skipped[indices], top_k, best.log_cutoff)
            for indices in tasks
        )
        workers = workers if len(tasks) > 1 else 1
        results = map_blocks(_run_pair_search_task, self._runner, blocks, workers)
        for result in track_progress(results, "searching", len(tasks)):
            best.add_pairs(result)
        return best.sort_pairs()

    def score_pairs(self, rows: ScoreOperand, pairs: Indices) -> Floats:
        """Compute the log score of each (row, column) in `pairs`, in double precision."""
        return compute_pair_log_scores(self.weights, rows, self.columns, pairs)

    def _split_rows(
        self, rows: ScoreOperand, workers: Workers, pairs_per_task: int, *, pruned: bool = False
    ) -> list[Indices]:
        """Split the row indices into tasks, slowest first.

        A task is a whole number of kernel blocks, so no block's contents depend on `workers`.
        """
        if self.columns.size < _MIN_COLUMNS_TO_GROUP_ROWS:
            order = np.argsort(rows.acceptors.arc_counts, kind="stable")
        else:
            order = _argsort_by_shape(rows.acceptors, use_dtw=self.weights.use_dtw, pruned=pruned)
        task_count = max(rows.size * self.columns.size // pairs_per_task, 1)
        thread_count = get_thread_count(workers)
        if isinstance(workers, Executor) or thread_count > 1:
            slice_count = len(self._runner.trie.source) + self.columns.size
            max_useful_count = len(rows.acceptors.label) * slice_count // _MIN_CELLS_PER_TASK
            task_count = max(task_count, min(max_useful_count, _TASKS_PER_THREAD * thread_count))
        size = LANE_COUNT * math.ceil(max(rows.size, 1) / LANE_COUNT / task_count)
        return [order[begin : begin + size] for begin in range(0, rows.size, size)][::-1]


class _BestPairs:
    """The `top_k` best of the pairs added, and the cutoff below which no pair can join them."""

    def __init__(self, top_k: int, log_cutoff: float) -> None:
        self.top_k, self.log_cutoff = top_k, log_cutoff
        self._batches, self._unsorted_count = [_NO_PAIRS], 0

    def add_pairs(self, pairs: ScoredPairs) -> None:
        self._batches.append(pairs)
        self._unsorted_count += len(pairs.rows)
        if self._unsorted_count > self.top_k // 4:  # so that the cost of sorting is amortised
            self.sort_pairs()

    def sort_pairs(self) -> ScoredPairs:
        """Keep and return only the best pairs, and raise the cutoff."""
        rows, columns, log_scores = map(np.concatenate, zip(*self._batches, strict=True))
        order = np.lexsort((columns, rows, -log_scores))[: self.top_k]
        best = ScoredPairs(rows[order], columns[order], log_scores[order])
        self._batches, self._unsorted_count = [best], 0
        if len(order) == self.top_k:
            self.log_cutoff = float(best.log_scores[-1])
        return best


def _argsort_by_shape(rows: AcceptorBatch, *, use_dtw: bool, pruned: bool) -> Indices:
    """Order rows so that those in one kernel block have like lengths, branches and prefixes.

    Args:
        pruned: Ignore what lies beyond `TYPICAL_PRUNING_DEPTH`, which is seldom scored.
    """
    if rows.size <= LANE_COUNT:
        return np.arange(rows.size)
    is_branch = rows.target - rows.source != 1
    if use_dtw:  # parallel arcs are then not merged
        is_branch[1:] |= np.diff(rows.target) == 0
    if pruned:
        is_branch &= rows.source < TYPICAL_PRUNING_DEPTH
    branch_counts, branch_state_sums = (
        np.diff(sizes_to_offsets(by_arc)[rows.offsets])
        for by_arc in (is_branch, np.where(is_branch, rows.source, 0))
    )
    lengths = rows.arc_counts if use_dtw else rows.final_states + branch_counts
    if pruned:
        lengths = lengths.clip(0, TYPICAL_PRUNING_DEPTH)
    order, keys = argsort_by_prefix(rows), (branch_state_sums, branch_counts, lengths)
    return order[np.lexsort([key[order] for key in (*keys, branch_counts > 0)])]


def _mirror_matrix(matrix: Floats, entries: Indices) -> None:
    """Complete a symmetric matrix in which [i, j] is valid only if `entries[i] <= entries[j]`."""
    starts = range(0, len(matrix), _MIRROR_TILE_SIZE)
    tiles = [slice(start, start + _MIRROR_TILE_SIZE) for start in starts]
    for rows, columns in combinations_with_replacement(tiles, 2):
        is_valid = entries[rows, None] <= entries[columns]
        tile = np.where(is_valid, matrix[rows, columns], matrix[columns, rows].T)
        matrix[rows, columns], matrix[columns, rows] = tile, tile.T


def _run_matrix_task(runner: KernelRunner, task: tuple[ScoreOperand, bool]) -> Floats:
    rows, log = task
    matrix = np.empty((rows.size, runner.columns.size))
    runner.fill_matrix(rows, matrix, np.arange(rows.size), log=log)
    return matrix


def _run_top_k_task(runner: KernelRunner, task: tuple[ScoreOperand, int, float]) -> TopK:
    return runner.find_top_k(*task)


def _run_pair_search_task(runner: KernelRunner, task: _PairSearchTask) -> ScoredPairs:
    rows, skipped = task.rows, task.last_skipped_entry
    max_heap_size = min(task.top_k, rows.size * runner.columns.size)
    heap_size = min(max_heap_size, _INITIAL_HEAP_SIZE)
    while True:
        best = _BestPairs(heap_size, task.log_cutoff)
        for pairs in runner.iterate_best_pairs(rows, skipped, heap_size, task.log_cutoff):
            best.add_pairs(pairs._replace(rows=task.row_indices[pairs.rows]))
        pairs = best.sort_pairs()
        if len(pairs.rows) < heap_size or heap_size == max_heap_size:
            return pairs
        heap_size = min(_HEAP_GROWTH_FACTOR * heap_size, max_heap_size)
