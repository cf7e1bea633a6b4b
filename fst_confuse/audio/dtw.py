"""Dynamic time warping (DTW) against templates, and one-pass decoding of a graph of templates.

`costs[t, f]` is the distance between input frame t and template frame f. Each input frame advances
by 0, 1 or 2 template frames (Itakura's step pattern), so all paths over an input sum the same
number of distances and their totals are comparable. `skip_cost` is added for an advance of 2.

A row of accumulated costs has two leading padding cells: template frame f is at index f + 2.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fst_confuse.jit import jit, jit_inline

Costs = NDArray[np.float32]
Indices = NDArray[np.int64]

FREE_SKIP = 0.0  # the `skip_cost` for template matching
NO_SKIP = np.inf  # the `skip_cost` that visits every template frame, as for HMM states


class TemplateGraph(NamedTuple):
    """A graph whose arcs are templates. State 0 is the start state.

    Attributes:
        source, target: [arc]: its states.
        template_start, template_end: [arc]: its half-open range of columns in the cost matrix.
        arc_cost: [arc]: the cost of entering it.
        final_cost: [state]: infinite if the state is not final.
    """

    source: Indices
    target: Indices
    template_start: Indices
    template_end: Indices
    arc_cost: NDArray[np.float64]
    final_cost: NDArray[np.float64]


@jit
def accumulate_costs(costs: Costs, skip_cost: float) -> Costs:
    """Return the least total cost from cell (0, 0) to each cell, with two padding columns."""
    frame_count, template_length = costs.shape
    totals = np.full((frame_count, template_length + 2), np.inf, np.float32)
    totals[0, 2] = costs[0, 0]
    for t in range(1, frame_count):
        _advance_row(totals[t - 1], totals[t], costs[t], skip_cost)
    return totals


@jit
def backtrace_path(totals: Costs, skip_cost: float) -> Indices:
    """Return each input frame's template frame on the best path to the last cell of `totals`."""
    path = np.full(len(totals), totals.shape[1] - 3)
    for t in range(len(totals) - 1, 0, -1):
        f, previous = path[t], totals[t - 1]
        stay, step, skip = previous[f + 2], previous[f + 1], previous[f] + skip_cost
        if stay <= min(step, skip):
            path[t - 1] = f
        elif step <= skip:
            path[t - 1] = f - 1
        else:
            path[t - 1] = f - 2
    return path


@jit
def pad_with_silence(costs: Costs, silence_costs: Costs) -> Costs:
    """Add optional leading and trailing silence to a cost matrix.

    The template gains a silence frame at each end. The input gains a dummy frame at each end, which
    matches only that silence frame, at no cost.
    """
    frame_count, template_length = costs.shape
    padded = np.zeros((frame_count + 2, template_length + 2), np.float32)
    padded[0, 1:] = padded[-1, :-1] = np.inf
    for t in range(frame_count):
        padded[t + 1, 0] = padded[t + 1, -1] = silence_costs[t]
        for f in range(template_length):
            padded[t + 1, f + 1] = costs[t, f]
    return padded


@jit
def score_templates(
    costs: Costs, silence_costs: Costs, offsets: Indices, skip_cost: float
) -> NDArray[np.float64]:
    """Return the DTW cost of each template, with optional leading and trailing silence.

    Template i is the columns `offsets[i]:offsets[i + 1]` of `costs`.
    """
    totals = np.empty(len(offsets) - 1)
    for i in range(len(totals)):
        previous = np.full(offsets[i + 1] - offsets[i] + 2, np.inf, np.float32)
        current = previous.copy()
        leading_total, trailing_total = 0.0, np.inf  # before and after the template
        for t in range(len(costs)):
            previous[1] = leading_total
            _advance_row(previous, current, costs[t, offsets[i] : offsets[i + 1]], skip_cost)
            leading_total += silence_costs[t]
            trailing_total = min(trailing_total + silence_costs[t], current[-1])
            previous, current = current, previous
        totals[i] = trailing_total
    return totals


@jit_inline
def _advance_row(previous: Costs, current: Costs, frame_costs: Costs, skip_cost: float) -> None:
    for f in range(len(frame_costs)):
        best = min(previous[f + 2], previous[f + 1], previous[f] + np.float32(skip_cost))
        current[f + 2] = frame_costs[f] + best


@jit
def decode_graph(costs: Costs, graph: TemplateGraph) -> tuple[float, Indices]:
    """Find the best path through `graph` by one-pass Viterbi search, with free skips.

    There is no pruning, so the result equals that of level building.

    Returns:
        The total cost, and a row (arc, start frame, end frame) for each arc on the path. If there
        is no path, the cost is infinite and there are no rows.
    """
    frame_count, state_count = len(costs), len(graph.final_cost)
    # Each arc has two padding cells: the first is unreachable, and the second is the entry point.
    cell_ends = np.cumsum(graph.template_end - graph.template_start + 2)
    totals = np.full((2, cell_ends[-1]), np.inf)  # double-buffered over frames
    entry_frames = np.zeros((2, cell_ends[-1]), np.int32)  # when each cell's path entered its arc
    state_totals = np.full(state_count, np.inf)
    state_totals[0] = 0.0
    backpointers = np.zeros((frame_count + 1, state_count, 2), np.int32)  # (arc, entry frame)
    for t in range(frame_count):
        previous_state_totals, state_totals = state_totals, np.full(state_count, np.inf)
        old, new = t % 2, 1 - t % 2
        for arc in range(len(cell_ends)):
            frame_costs = costs[t, graph.template_start[arc] : graph.template_end[arc]]
            cells = slice(cell_ends[arc] - len(frame_costs) - 2, cell_ends[arc])
            previous, previous_entry = totals[old, cells], entry_frames[old, cells]
            current, current_entry = totals[new, cells], entry_frames[new, cells]
            previous[1] = previous_state_totals[graph.source[arc]] + graph.arc_cost[arc]
            previous_entry[1] = t
            for f in range(len(frame_costs)):
                # All values are loaded first, so that the selections compile without branches.
                stay, step, skip = previous[f + 2], previous[f + 1], previous[f]
                stay_entry, step_entry = previous_entry[f + 2], previous_entry[f + 1]
                skip_entry = previous_entry[f]
                entry = stay_entry if stay <= step else step_entry
                current_entry[f + 2] = entry if min(stay, step) <= skip else skip_entry
                current[f + 2] = frame_costs[f] + min(stay, step, skip)
            target = graph.target[arc]
            if current[-1] < state_totals[target]:
                state_totals[target] = current[-1]
                backpointers[t + 1, target, 0] = arc
                backpointers[t + 1, target, 1] = current_entry[-1]
    state_totals += graph.final_cost
    state, total = state_totals.argmin(), state_totals.min()
    path = np.empty((frame_count, 3), np.int64)
    length, end = 0, frame_count
    while end > 0 and total < np.inf:
        arc, start = backpointers[end, state]
        path[length, 0], path[length, 1], path[length, 2] = arc, start, end
        length, end, state = length + 1, start, graph.source[arc]
    return total, path[:length][::-1].copy()
