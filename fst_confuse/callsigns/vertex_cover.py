"""Minimum vertex cover of the conflict graph, which selects the call-signs to change.

An integer linear program solves real schedules optimally at its root node. On a large dense
component its incumbent can be far from optimal, so simulated annealing finds the cover and the
program supplies only the lower bound. Work is limited by graph size and node count, because a time
limit would make the result depend on the hardware.
"""

import random
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

MAX_EXACT_EDGES = 4_000  # per connected component; with more, even the root node is slow
_MAX_BRANCH_NODES = 1  # branching costs far more than annealing

_ANNEALING_SWEEPS = 2_000
_INITIAL_UPHILL_PROBABILITY = 0.02  # of accepting a move that adds a vertex; decays linearly to 0


class Cover(NamedTuple):
    """The selected vertices, and a proven lower bound on the size of a complete cover."""

    vertices: list[int]
    lower_bound: int


def find_minimum_cover(
    edges: Sequence[tuple[int, int]],
    weights: Sequence[float],
    selectable: Sequence[bool],
    max_size: int | None,
) -> Cover:
    """Find a minimum vertex cover, or a maximum-weight partial cover of `max_size` vertices.

    Args:
        edges: Pairs of vertices. Each must have a selectable endpoint.
        weights: [edge], used only if a complete cover would exceed `max_size`.
        selectable: [vertex], whether the cover may contain each vertex.
        max_size: The maximum number of vertices, or None for no limit.
    """
    if not edges:
        return Cover([], 0)
    from scipy import sparse
    from scipy.optimize import Bounds, LinearConstraint, milp
    from scipy.sparse.csgraph import connected_components

    vertices, endpoints = np.unique(edges, return_inverse=True)
    vertex_count, edge_count = len(vertices), len(edges)
    incidence = sparse.csr_array(
        (np.ones(2 * edge_count), (np.arange(edge_count).repeat(2), endpoints.ravel()))
    )
    vertex_bounds = np.asarray(selectable, np.float64)[vertices]
    component = connected_components(incidence.T @ incidence, directed=False)[1]
    is_tractable = np.bincount(component[endpoints.ravel()[::2]]).max() <= MAX_EXACT_EDGES

    def solve_program(
        costs: np.ndarray, upper_bounds: np.ndarray, *constraints: LinearConstraint
    ) -> Any:
        # If the graph is too large, solve only the linear relaxation, for its bound.
        is_integer = (np.arange(len(costs)) < vertex_count) & is_tractable
        options = {"node_limit": _MAX_BRANCH_NODES, "mip_rel_gap": 0}
        return milp(
            costs,
            integrality=is_integer,
            bounds=Bounds(0, upper_bounds),
            constraints=constraints,
            options=options,
        )

    complete = solve_program(
        np.ones(vertex_count), vertex_bounds, LinearConstraint(incidence, lb=1)
    )
    lower_bound = int(
        np.ceil(max(1, (complete.mip_dual_bound if is_tractable else complete.fun) or 0) - 1e-6)
    )
    is_optimal = is_tractable and complete.success
    selected = (
        vertices[complete.x > 0.5].tolist() if is_optimal else anneal_cover(edges, selectable)
    )
    if max_size is None or len(selected) <= max_size:
        return Cover(selected, lower_bound)
    # One more variable for each edge, which is 1 if the edge is left uncovered.
    cover_constraint = LinearConstraint(
        sparse.hstack([incidence, sparse.eye_array(edge_count)]), lb=1
    )
    size_constraint = LinearConstraint(
        np.append(np.ones(vertex_count), np.zeros(edge_count)), ub=max_size
    )
    costs = np.append(np.zeros(vertex_count), weights)
    upper_bounds = np.append(vertex_bounds, np.ones(edge_count))
    if (
        is_tractable
        and (
            partial := solve_program(costs, upper_bounds, cover_constraint, size_constraint)
        ).success
    ):
        return Cover(vertices[partial.x[:vertex_count] > 0.5].tolist(), lower_bound)
    uncovered_weights, is_selected = np.array(weights, np.float64), np.zeros(vertex_count, np.bool_)
    # Greedy fallback: select the vertex that covers the most remaining weight.
    while is_selected.sum() < max_size and uncovered_weights.any():
        is_selected[(uncovered_weights @ incidence * vertex_bounds).argmax()] = True
        uncovered_weights[incidence @ is_selected > 0] = 0
    return Cover(vertices[is_selected].tolist(), lower_bound)


def find_lexicographic_cover(
    edges: Sequence[tuple[int, int]], weights: Sequence[float], selectable: Sequence[bool],
    protected: Sequence[bool], max_size: int | None,
) -> Cover:  # fmt: skip
    """Like `find_minimum_cover`, but minimise the `protected` vertices first, then the others."""
    preferred = [
        is_selectable and not is_protected
        for is_selectable, is_protected in zip(selectable, protected, strict=True)
    ]
    forced_edges = [(a, b) for a, b in edges if not (preferred[a] or preferred[b])]
    selected = set(
        find_minimum_cover(forced_edges, [1] * len(forced_edges), selectable, None).vertices
    )
    remaining_edges = [edge for edge in edges if selected.isdisjoint(edge)]
    selected.update(
        find_minimum_cover(remaining_edges, [1] * len(remaining_edges), preferred, None).vertices
    )
    lower_bound = find_minimum_cover(edges, weights, selectable, None).lower_bound
    if max_size is None or len(selected) <= max_size:
        return Cover(sorted(selected), lower_bound)
    is_selected = [vertex in selected for vertex in range(len(selectable))]
    return Cover(find_minimum_cover(edges, weights, is_selected, max_size).vertices, lower_bound)


def anneal_cover(edges: Sequence[tuple[int, int]], selectable: Sequence[bool]) -> list[int]:
    """Find a small cover by seeded simulated annealing on its complement, an independent set.

    A move adds a vertex to the independent set and evicts its neighbours from it.
    """
    neighbours: dict[int, set[int]] = {}
    for a, b in edges:
        neighbours.setdefault(a, set()).add(b)
        neighbours.setdefault(b, set()).add(a)
    independent = {vertex for vertex in neighbours if not selectable[vertex]}
    candidates = [
        v
        for v, adjacent in neighbours.items()
        if selectable[v] and adjacent.isdisjoint(independent)
    ]
    rng = random.Random(0)
    for remaining_sweeps in reversed(range(_ANNEALING_SWEEPS)):
        uphill_probability = _INITIAL_UPHILL_PROBABILITY * remaining_sweeps / _ANNEALING_SWEEPS
        for vertex in rng.choices(candidates, k=len(candidates)):
            if vertex not in independent:
                evicted = neighbours[vertex] & independent
                if len(evicted) < 2 or (len(evicted) == 2 and rng.random() < uphill_probability):
                    independent -= evicted
                    independent.add(vertex)
    return sorted(neighbours.keys() - independent)
