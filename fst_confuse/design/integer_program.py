"""Solve a small `SelectionProblem` to proven optimality by mixed-integer linear programming.

Feasibility programs lower the maximum log score until one is infeasible. A last program then
minimises the sum of the scores at that maximum.
"""

import math
from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp

from fst_confuse.design.score_blocks import CONFLICT
from fst_confuse.design.selection_problem import ROUNDING_TOLERANCE, SelectionProblem
from fst_confuse.fsa.batch import Flags, Floats, Indices

_MAX_BRANCH_NODES = 500  # unlike a timeout, this gives the same result on every computer
_STATUS_OPTIMAL, _STATUS_INFEASIBLE = 0, 2


def solve_exactly(problem: SelectionProblem, initial: Indices) -> tuple[Indices, bool]:
    """Improve the selection `initial`, and return it with whether it is proven optimal."""
    best = initial
    while (max_log_score := problem.compute_max_log_score(best)) > -math.inf:
        result = _solve_program(problem, max_log_score - ROUNDING_TOLERANCE, minimize_sum=False)
        if result.x is None:
            if result.status != _STATUS_INFEASIBLE:
                return best, False
            result = _solve_program(problem, max_log_score + ROUNDING_TOLERANCE, minimize_sum=True)
            if result.status != _STATUS_OPTIMAL:
                return best, False
            return _extract_selection(problem, result), True
        best = _extract_selection(problem, result)
    return best, True


def _extract_selection(problem: SelectionProblem, result: Any) -> Indices:
    return np.flatnonzero(result.x[: len(problem.log_scores)] > 0.5)


def _solve_program(problem: SelectionProblem, bound: float, *, minimize_sum: bool) -> Any:
    """Return scipy's result for a selection in which every log score is below `bound`.

    There is a binary variable for each candidate. With `minimize_sum` these are followed by a
    continuous variable for each compatible pair, which is constrained to be the product of the two.
    """
    candidate_count, size = len(problem.log_scores), problem.size
    is_allowed = problem.fixed_log_maxima < bound
    conflicts = problem.log_scores >= bound
    costs, upper_bounds = np.zeros(candidate_count), is_allowed.astype(np.float64)
    # Each constraint is (coefficient matrix, lower bound, upper bound).
    constraints = [
        (np.ones((1, candidate_count)), size, size),
        (_find_edge_clique_cover(conflicts), 0, 1),
    ]
    if minimize_sum:
        first, second = np.nonzero(np.triu(~conflicts & is_allowed & is_allowed[:, None], 1))
        pair_count = len(first)
        fixed_log_sums = np.where(is_allowed, problem.fixed_log_sums, -np.inf)
        costs = np.exp(np.append(fixed_log_sums, problem.log_scores[first, second]) - bound)
        upper_bounds = np.append(upper_bounds, np.ones(pair_count))
        constraints = [
            (sparse.hstack([matrix, sparse.csr_array((len(matrix), pair_count))]), lower, upper)
            for matrix, lower, upper in constraints
        ]
        # A selected candidate is in exactly `size - 1` pairs...
        one_group = np.zeros(candidate_count, np.int64)
        constraints.append((_build_pair_constraints(one_group, first, second, size - 1), 0, 0))
        # ...and in at most one with each set of mutually exclusive candidates.
        exclusive_groups = _partition_into_cliques(problem.log_scores == CONFLICT)
        constraints.append((_build_pair_constraints(exclusive_groups, first, second, 1), -1, 0))
    return milp(
        costs,
        integrality=np.arange(len(costs)) < candidate_count,
        bounds=Bounds(0, upper_bounds),
        constraints=[LinearConstraint(*constraint) for constraint in constraints],
        options={"node_limit": _MAX_BRANCH_NODES, "mip_rel_gap": 0},
    )


def _build_pair_constraints(
    groups: Indices, first: Indices, second: Indices, pairs_per_group: int
) -> Any:
    """Return a sparse coefficient matrix with a row for each (group, candidate).

    The row is the sum of the variables of the candidate's pairs with members of the group, minus
    `pairs_per_group` times the candidate's own variable.

    Args:
        groups: [candidate]. Its group, from 0.
        first: [pair]. One of its candidates; `second` is the other.
    """
    candidate_count, group_count, pair_count = len(groups), groups.max() + 1, len(first)
    rows = np.append(
        groups[second] * candidate_count + first, groups[first] * candidate_count + second
    )
    columns = np.tile(np.arange(pair_count), 2)
    pair_terms = sparse.csr_array(
        (np.ones(2 * pair_count), (rows, columns)),
        shape=(group_count * candidate_count, pair_count),
    )
    candidate_terms = sparse.vstack([sparse.eye_array(candidate_count)] * group_count)
    return sparse.hstack([-pairs_per_group * candidate_terms, pair_terms])


def _partition_into_cliques(adjacency: Flags) -> Indices:
    """Greedily partition the vertices into cliques, and return each vertex's clique, from 0."""
    cliques = np.arange(len(adjacency))
    for vertex, neighbours in enumerate(adjacency):
        joinable = (clique for clique in cliques[:vertex] if neighbours[cliques == clique].all())
        cliques[vertex] = next(joinable, vertex)
    return np.unique(cliques, return_inverse=True)[1]


def _find_edge_clique_cover(adjacency: Flags) -> Floats:
    """Return a 0/1 [clique, vertex] matrix of greedy maximal cliques that cover every edge.

    A constraint for each clique gives a much tighter linear relaxation than one for each edge.
    """
    uncovered, rows = adjacency.copy(), []
    for first, second in zip(*np.nonzero(np.triu(adjacency)), strict=True):
        if uncovered[first, second]:
            clique, is_joinable = [first, second], adjacency[first] & adjacency[second]
            while is_joinable.any():
                new_edge_counts = uncovered[clique].sum(axis=0)
                clique.append(np.where(is_joinable, new_edge_counts, -1).argmax())
                is_joinable = is_joinable & adjacency[clique[-1]]
            uncovered[np.ix_(clique, clique)] = False
            rows.append(np.isin(np.arange(len(adjacency)), clique))
    return np.array(rows, np.float64).reshape(-1, len(adjacency))
