"""Best-first (A*) search for the phrases of a large grammar that score highest against one query.

The query is the row of the edit recurrence, with positions and pred as in `scoring.trellis`. The
column is a path through a `WordTransducer`, so each of its states has a slice: a weight for each
query position. An arc with symbol b and weight w turns the slice F into N, where

    N[i] = w * sub[b, i] * sum_p F[p]  +  w * ins[b] * F[i]  +  del[i] * sum_p N[p]

with p ranging over pred(i). Under DTW the sums are maxima, and sub weights all three terms.

One backward pass computes the heuristic H[state, i], an upper bound on the weight of any single
word sequence that completes the phrase from there. It sums over the paths of one word, and takes
the maximum over words. Prefixes then grow a word at a time, in order of sum_i F[i] * H[state, i],
so complete phrases leave the queue in order of their totals. A total sums over every derivation of
its phrase, so it is at least the score's numerator.
"""

import heapq
import math
from typing import NamedTuple

import numpy as np

from fst_confuse.fsa.batch import AcceptorBatch, Floats, Indices
from fst_confuse.fsa.word_transducer import WordTransducer
from fst_confuse.jit import jit, jit_in_place, jit_inline
from fst_confuse.scoring.weights import EditWeights

DEFAULT_BEAM_WIDTH = 100
# An exact search that expands more prefixes than this restarts with a beam, to bound its memory.
MAX_PREFIXES = 50_000
_EXTRA_PREFIXES_PER_RESULT = 100
_LOG_BOUNDARY_WEIGHT = 250.0  # applied at the start and at the end, against underflow
_MAX_LOG_DOUBLE = 700
_NO_WORD, _END_OF_PHRASE = 0, -1


class _Query(NamedTuple):
    """The query's edit weights by position. The position after the last is its final state."""

    substitution: Floats  # [symbol, position]
    deletion: Floats  # [position]
    insertion: Floats  # [symbol]
    predecessor_begin: Indices  # [position]: pred, as a half-open range
    predecessor_end: Indices
    use_dtw: bool


class BestFirstResult(NamedTuple):
    """Phrases as word labels, best first.

    Attributes:
        log_remaining_bound: No other phrase has a higher log total, unless `beam_pruned` is set.
        beam_pruned: A beam dropped some prefixes, so the result may be inexact.
    """

    phrases: list[tuple[int, ...]]
    log_totals: list[float]
    log_remaining_bound: float
    beam_pruned: bool


class BestFirstSearch:
    """The heuristic of the `query`-th of `queries` over `graph`, reusable for many searches."""

    def __init__(
        self, graph: WordTransducer, weights: EditWeights, queries: AcceptorBatch, query: int
    ) -> None:
        arcs = slice(queries.offsets[query], queries.offsets[query + 1])
        label, weight = queries.label[arcs], queries.weight[arcs]
        targets = np.concatenate(([0], queries.target[arcs]))
        sources = np.concatenate(([-1], queries.source[arcs], targets[-1:]))
        substitution = np.zeros((len(weights.insertion), len(targets)))
        substitution[:, 1:] = weights.substitution[label].T * weight
        self._query = _Query(
            substitution,
            deletion=np.concatenate(([0.0], weights.deletion[label] * weight)),
            insertion=weights.insertion,
            predecessor_begin=targets.searchsorted(sources, "left"),
            predecessor_end=targets.searchsorted(sources, "right"),
            use_dtw=weights.use_dtw,
        )
        self._graph = graph
        self._log_scale = math.log(weights.final_weight) - 2 * _LOG_BOUNDARY_WEIGHT
        self._heuristic = np.empty((len(graph.final_weight), len(targets)))
        _fill_heuristic(graph, self._query, self._heuristic, np.empty((3, len(targets))))

    def find_best_phrases(
        self, count: int, log_cutoff: float = -math.inf, beam_width: int = 0
    ) -> BestFirstResult:
        """Find up to `count` phrases whose totals are above 0 and reach `log_cutoff`.

        Args:
            beam_width: The most prefixes of each length to expand. 0 tries an exact search first.
        """
        cutoff = math.exp(min(log_cutoff - self._log_scale, _MAX_LOG_DOUBLE))
        words, totals, remaining_bound, beam_pruned = _search_phrases(
            self._graph, self._query, self._heuristic, count, cutoff, beam_width
        )
        if beam_pruned and not beam_width:
            result = self.find_best_phrases(count, log_cutoff, DEFAULT_BEAM_WIDTH + count)
            return result._replace(beam_pruned=True)
        phrases = []
        phrase: list[int] = []
        for word in words:
            if word == _NO_WORD:
                phrases.append(tuple(reversed(phrase)))
                phrase = []
            else:
                phrase.append(word)
        logs = [
            math.log(total) + self._log_scale if total else -math.inf
            for total in (*totals, remaining_bound)
        ]
        return BestFirstResult(phrases, logs[:-1], logs[-1], beam_pruned)


@jit_inline
def _add_paths(query: _Query, a: float, b: float) -> float:
    """Apply the semiring's addition."""
    return max(a, b) if query.use_dtw else a + b


@jit_inline
def _get_cell_weights(query: _Query, symbol: int, position: int) -> tuple[float, float, float]:
    """Return sub[b, i], del[i] and ins[b]."""
    substitution = query.substitution[symbol, position]
    if query.use_dtw:
        return substitution, substitution, substitution
    return substitution, query.deletion[position], query.insertion[symbol]


@jit_in_place
def _advance_slice(query: _Query, symbol: int, weight: float, old: Floats, new: Floats) -> None:
    """Compute the slice `new` (N) from `old` (F). A negative `symbol` is epsilon."""
    for i in range(len(old)):
        if symbol < 0:
            new[i] = weight * old[i]
            continue
        substitution, deletion, insertion = _get_cell_weights(query, symbol, i)
        total = weight * insertion * old[i]
        for p in range(query.predecessor_begin[i], query.predecessor_end[i]):
            total = _add_paths(query, total, weight * substitution * old[p])
            total = _add_paths(query, total, deletion * new[p])
        new[i] = total


@jit_inline
def _add_backward_slice(
    query: _Query, symbol: int, weight: float, after: Floats, buffer: Floats, before: Floats
) -> None:
    """Apply the transpose of `_advance_slice` to `after`, and add the result to `before`."""
    for i in range(len(after)):
        buffer[i] = weight * after[i]
    for i in range(len(after) - 1, -1, -1):
        if symbol < 0:
            before[i] = _add_paths(query, before[i], buffer[i])
            continue
        substitution, deletion, insertion = _get_cell_weights(query, symbol, i)
        before[i] = _add_paths(query, before[i], insertion * buffer[i])
        for p in range(query.predecessor_begin[i], query.predecessor_end[i]):
            buffer[p] = _add_paths(query, buffer[p], deletion * buffer[i])
            before[p] = _add_paths(query, before[p], substitution * buffer[i])


@jit_in_place
def _fill_heuristic(
    graph: WordTransducer, query: _Query, heuristic: Floats, buffers: Floats
) -> None:
    """Fill H: the best of stopping and of each word, plus the arcs that have no word."""
    position_count = heuristic.shape[1]
    buffer, with_word, without_word = buffers[0], buffers[1], buffers[2]
    for state in range(len(heuristic) - 1, -1, -1):
        best = heuristic[state]
        for i in range(position_count):
            best[i] = with_word[i] = without_word[i] = 0.0
        for i in range(query.predecessor_begin[-1], query.predecessor_end[-1]):
            best[i] = graph.final_weight[state] * math.exp(_LOG_BOUNDARY_WEIGHT)
        end = graph.arc_offsets[state + 1]
        for arc in range(graph.arc_offsets[state], end):
            word, after = graph.word[arc], heuristic[graph.target[arc]]
            before = without_word if word == _NO_WORD else with_word
            _add_backward_slice(query, graph.symbol[arc], graph.weight[arc], after, buffer, before)
            if word != _NO_WORD and (arc + 1 == end or graph.word[arc + 1] != word):
                for i in range(position_count):
                    best[i], with_word[i] = max(best[i], with_word[i]), 0.0
        for i in range(position_count):
            best[i] = _add_paths(query, best[i], without_word[i])


@jit
def _follow_word_arcs(
    graph: WordTransducer,
    query: _Query,
    state: int,
    word: int,
    state_slice: Floats,
    open_states: list[int],
    slices: Floats,
) -> None:
    """Follow the arcs of `state` that have `word`, and add their targets to `open_states`.

    Args:
        slices: [state, position]: valid for `open_states`. The last row is scratch space.
    """
    arc, high = graph.arc_offsets[state], graph.arc_offsets[state + 1]
    while arc < high:  # a binary search for the word's first arc
        middle = (arc + high) // 2
        arc, high = (middle + 1, high) if graph.word[middle] < word else (arc, middle)
    while arc < graph.arc_offsets[state + 1] and graph.word[arc] == word:
        target = graph.target[arc]
        is_new = target not in open_states
        result = slices[target if is_new else -1]
        _advance_slice(query, graph.symbol[arc], graph.weight[arc], state_slice, result)
        if is_new:
            open_states.append(target)
        else:
            for i in range(len(result)):
                slices[target, i] = _add_paths(query, slices[target, i], result[i])
        arc += 1


@jit
def _complete_word(
    graph: WordTransducer,
    query: _Query,
    open_states: list[int],
    slices: Floats,
    boundaries: list[tuple[int, Floats]],
) -> float:
    """Follow the arcs that have no word from `open_states`, in topological order.

    Each state at which a word can start is appended to `boundaries`, with its slice.

    Returns:
        The total of the phrase if it ends here.
    """
    total = 0.0
    while open_states:
        state = open_states.pop(open_states.index(min(open_states)))
        _follow_word_arcs(graph, query, state, _NO_WORD, slices[state], open_states, slices)
        for i in range(query.predecessor_begin[-1], query.predecessor_end[-1]):
            final = slices[state, i] * graph.final_weight[state] * math.exp(_LOG_BOUNDARY_WEIGHT)
            total = _add_paths(query, total, final)
        last_arc = graph.arc_offsets[state + 1] - 1
        if last_arc >= graph.arc_offsets[state] and graph.word[last_arc] != _NO_WORD:
            boundaries.append((state, slices[state].copy()))
    return total


@jit
def _bound_next_words(
    graph: WordTransducer,
    query: _Query,
    heuristic: Floats,
    boundaries: list[tuple[int, Floats]],
    buffer: Floats,
    bounds: Floats,
) -> list[int]:
    """List the words that can come next, and put their priorities in `bounds`, which was all 0."""
    words = []
    for state, state_slice in boundaries:
        for arc in range(graph.arc_offsets[state], graph.arc_offsets[state + 1]):
            word = graph.word[arc]
            if word != _NO_WORD:
                _advance_slice(query, graph.symbol[arc], graph.weight[arc], state_slice, buffer)
                total = bounds[word]
                for i in range(len(buffer)):
                    total = _add_paths(query, total, buffer[i] * heuristic[graph.target[arc], i])
                if bounds[word] == 0 < total:
                    words.append(word)
                bounds[word] = total
    return words


@jit
def _search_phrases(
    graph: WordTransducer,
    query: _Query,
    heuristic: Floats,
    count: int,
    cutoff: float,
    beam_width: int,
) -> tuple[list[int], list[float], float, bool]:
    """Run the search of `find_best_phrases`.

    Returns:
        The words of each phrase from last to first, followed by `_NO_WORD`; the totals; the bound
        on all other phrases; and whether the beam or `MAX_PREFIXES` cut the search short.
    """
    state_count, position_count = heuristic.shape
    slices, bounds = np.empty((state_count + 1, position_count)), np.zeros(graph.word_count + 1)
    for i in range(position_count):
        slices[0, i] = 0.0 if i else math.exp(_LOG_BOUNDARY_WEIGHT)
        for p in range(query.predecessor_begin[i], query.predecessor_end[i]):
            slices[0, i] += query.deletion[i] * slices[0, p]
    # Each prefix owns a range of `boundaries`: the states where its next word can start. The first
    # item of each list is a placeholder, which gives numba its type.
    boundaries = [(0, slices[0])]
    prefixes = [(0, 0, 0, 0, 0)]  # parent, last word, range of `boundaries`, length
    queue = [(0.0, 0, _NO_WORD)]  # negated priority, prefix, next word or `_END_OF_PHRASE`
    words, totals = [0][:0], [0.0][:0]  # typed empty lists
    expanded_by_length, beam_pruned = np.zeros(state_count + 2, np.int64), False
    while queue and len(totals) < count:
        negated_priority, parent, word = heapq.heappop(queue)
        _, _, begin, end, length = prefixes[parent]
        if word == _END_OF_PHRASE:
            totals.append(-negated_priority)
            while parent:
                words.append(prefixes[parent][1])
                parent = prefixes[parent][0]
            continue
        expanded_by_length[length] += 1
        if beam_width and expanded_by_length[length] > beam_width:
            beam_pruned = True
            continue
        if not beam_width and len(prefixes) > MAX_PREFIXES + _EXTRA_PREFIXES_PER_RESULT * count:
            return words, totals, 0.0, True
        open_states = [0][:0]
        if word == _NO_WORD:  # the empty prefix
            open_states.append(0)
        for state, state_slice in boundaries[begin:end]:
            _follow_word_arcs(graph, query, state, word, state_slice, open_states, slices)
        begin = len(boundaries)
        total = _complete_word(graph, query, open_states, slices, boundaries)
        if total > 0 and total >= cutoff:
            heapq.heappush(queue, (-total, len(prefixes), _END_OF_PHRASE))
        new_boundaries, buffer = boundaries[begin:], slices[-1]
        for next_word in _bound_next_words(graph, query, heuristic, new_boundaries, buffer, bounds):
            if bounds[next_word] >= cutoff:
                heapq.heappush(queue, (-bounds[next_word], len(prefixes), next_word))
            bounds[next_word] = 0.0
        prefixes.append((parent, word, begin, len(boundaries), length + 1))
    return words, totals, -queue[0][0] if queue else 0.0, beam_pruned
