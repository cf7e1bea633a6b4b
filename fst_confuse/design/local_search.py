"""Solve a `SelectionProblem` of any size by randomised local search.

Given an upper bound on the log score, two candidates conflict if their log score reaches it, and
the feasible selections are the independent sets of the conflict graph. A random walk finds one of
the required size, and the bound is lowered until the walk fails.
"""

import math

import numpy as np
from numpy.typing import NDArray

from fst_confuse.design.score_blocks import CONFLICT, LogScoreMatrix
from fst_confuse.design.selection_problem import ROUNDING_TOLERANCE, SelectionProblem
from fst_confuse.fsa.batch import Flags, Indices
from fst_confuse.jit import jit

_INITIAL_STEP, _MIN_STEP = 0.4, 0.003  # the bound's decrement, which is halved at each failure
# The walk fails after this many iterations without finding a larger independent set...
_STALLED_ITERATIONS_PER_CANDIDATE, _MAX_STALLED_ITERATIONS = 3_000, 10_000_000
_MAX_STALLED_CELL_READS = 400_000_000  # ...or this many matrix reads, which large sizes reach first
_SWAP_PROBABILITY, _REMOVAL_PROBABILITY = 0.3, 0.0025
_MAX_EXPONENT = 50  # prevents overflow for candidates that exceed the bound anyway


def run_local_search(
    problem: SelectionProblem, initial: Indices, rng: np.random.Generator
) -> Indices | None:
    """Return a selection no worse than `initial`, which may be empty.

    Returns None if no selection without a `CONFLICT` is found.
    """
    best = _find_selection_below(problem, CONFLICT, initial, rng)
    if best is None:
        return None
    step, max_log_score = _INITIAL_STEP, problem.compute_max_log_score(best)
    while step > _MIN_STEP and max_log_score > -math.inf:
        selected = _find_selection_below(problem, max_log_score - step, best, rng)
        if selected is None:
            step /= 2
        else:
            best, max_log_score = selected, problem.compute_max_log_score(selected)
    if max_log_score == -math.inf:
        return best
    return _minimize_score_sum(problem, best, max_log_score)


def _find_selection_below(
    problem: SelectionProblem, bound: float, initial: Indices, rng: np.random.Generator
) -> Indices | None:
    """Search for a selection in which every log score is below `bound`."""
    is_allowed = problem.fixed_log_maxima < bound
    if is_allowed.sum() < problem.size:
        return None
    is_selected = _find_independent_set(
        problem.log_scores,
        bound=np.float32(bound),
        is_allowed=is_allowed,
        initial=initial,
        target_size=problem.size,
        max_stalled_iterations=min(
            _STALLED_ITERATIONS_PER_CANDIDATE * len(is_allowed), _MAX_STALLED_ITERATIONS
        ),
        rng=rng,
    )
    return np.flatnonzero(is_selected) if is_selected.sum() == problem.size else None


def _minimize_score_sum(
    problem: SelectionProblem, initial: Indices, max_log_score: float
) -> Indices:
    """Swap one member at a time while that lowers the score sum without raising the maximum."""
    selected, bound = initial.copy(), max_log_score + ROUNDING_TOLERANCE
    # For each candidate, against the members and the fixed phrases: the sum of its scores relative
    # to the maximum, and the number of its conflicts. A member conflicts with itself.
    score_sums = np.exp((problem.fixed_log_sums - max_log_score).clip(max=_MAX_EXPONENT))
    conflict_counts = (problem.fixed_log_maxima > bound).astype(np.int64)

    def update_totals(member: int, sign: int) -> None:
        row = problem.log_scores[member]
        score_sums[:] += sign * np.exp(np.minimum(row, bound) - max_log_score, dtype=np.float64)
        conflict_counts[:] += sign * (row > bound)
        conflict_counts[member] += sign

    for member in selected:
        update_totals(member, 1)
    has_improved = True
    while has_improved:
        has_improved = False
        for index, member in enumerate(selected):
            update_totals(member, -1)
            replacement = np.where(conflict_counts == 0, score_sums, np.inf).argmin()
            if score_sums[replacement] < score_sums[member] - ROUNDING_TOLERANCE:
                selected[index], has_improved = replacement, True
            update_totals(selected[index], 1)
    return np.sort(selected)


@jit
def _find_independent_set(
    log_scores: LogScoreMatrix,
    bound: np.float32,
    is_allowed: Flags,
    initial: Indices,
    target_size: int,
    max_stalled_iterations: int,
    rng: np.random.Generator,
) -> Flags:
    """Run a random walk over independent sets, and return a mask of the last one.

    Each iteration visits a candidate: first those of `initial`, then random ones. One with no
    conflict is added, one with a single conflict may replace that member, and a member is removed
    with a small probability. The walk ends at `target_size` members, or when it stalls.
    """
    candidate_count = len(is_allowed)
    is_selected = np.zeros(candidate_count, np.bool_)
    conflict_counts = np.zeros(candidate_count, np.int32)
    # The sum of the indices of the conflicting members, which identifies a sole one.
    conflict_sums = np.zeros(candidate_count, np.int32)
    size = best_size = iteration = last_improvement = cell_reads = 0
    while (
        size < target_size
        and iteration - last_improvement < max_stalled_iterations
        and cell_reads < _MAX_STALLED_CELL_READS
    ):
        if iteration < len(initial):
            candidate = initial[iteration]
        else:
            candidate = int(rng.random() * candidate_count)
        iteration += 1
        if conflict_counts[candidate] > 1 or not is_allowed[candidate]:
            continue
        if is_selected[candidate]:
            if rng.random() < _REMOVAL_PROBABILITY:
                size += _toggle_candidate(
                    candidate, log_scores, bound, is_selected, conflict_counts, conflict_sums
                )
        elif conflict_counts[candidate] == 0 or rng.random() < _SWAP_PROBABILITY:
            if conflict_counts[candidate]:
                member = int(conflict_sums[candidate])
                size += _toggle_candidate(
                    member, log_scores, bound, is_selected, conflict_counts, conflict_sums
                )
            size += _toggle_candidate(
                candidate, log_scores, bound, is_selected, conflict_counts, conflict_sums
            )
            cell_reads += 2 * candidate_count
            if size > best_size:
                best_size, last_improvement, cell_reads = size, iteration, 0
    return is_selected


@jit
def _toggle_candidate(
    candidate: int,
    log_scores: LogScoreMatrix,
    bound: np.float32,
    is_selected: Flags,
    conflict_counts: NDArray[np.int32],
    conflict_sums: NDArray[np.int32],
) -> int:
    """Add or remove `candidate`, update the last three arrays, and return the change in size."""
    is_selected[candidate] = not is_selected[candidate]
    size_change, row = 1 if is_selected[candidate] else -1, log_scores[candidate]
    for other in range(len(row)):
        is_conflict = row[other] >= bound  # branch-free, so that the loop is vectorised
        conflict_counts[other] += size_change * is_conflict
        conflict_sums[other] += size_change * candidate * is_conflict
    return size_change
