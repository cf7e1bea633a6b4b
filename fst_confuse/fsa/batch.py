"""A ragged batch of small acyclic, epsilon-free acceptors, packed into one set of arrays."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from operator import itemgetter
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

if TYPE_CHECKING:
    from fst_confuse.fsts import Fst

Indices = NDArray[np.int64]
Flags = NDArray[np.bool_]
Floats = NDArray[np.float64]
Arc = tuple[int, int, int, float]
"""Source, target, label and weight."""


def sizes_to_offsets(sizes: ArrayLike) -> Indices:
    """Return the start of each consecutive range of these sizes, and then the end of the last."""
    counts = np.asarray(sizes, np.int64)
    offsets = np.zeros(len(counts) + 1, np.int64)
    np.add.accumulate(counts, out=offsets[1:])
    return offsets


def concatenate_ranges(starts: Indices, sizes: Indices) -> Indices:
    """Concatenate `range(start, start + size)` for each start and size."""
    offsets = sizes_to_offsets(sizes)
    return np.repeat(starts - offsets[:-1], sizes) + np.arange(offsets[-1])


class AcceptorBatch(NamedTuple):
    """Acceptor n has the arcs from `offsets[n]` up to `offsets[n + 1]`.

    Each acceptor numbers its own states in topological order, from the start state, 0, to its only
    final state, the last. Every state lies on a path between the two. Arcs are sorted by target.
    Labels start at 0, as there is no epsilon. Weights are in the real semiring: they multiply along
    a path and add over paths.
    """

    offsets: Indices
    source: NDArray[np.int32]
    target: NDArray[np.int32]
    label: NDArray[np.int32]
    weight: NDArray[np.float32]

    @classmethod
    def from_labels(cls, labels: ArrayLike, sizes: ArrayLike) -> "AcceptorBatch":
        """Build unweighted strings of the given `sizes` from their concatenated `labels`."""
        offsets = sizes_to_offsets(sizes)
        first_arcs = np.repeat(offsets[:-1], np.diff(offsets))
        source = (np.arange(offsets[-1]) - first_arcs).astype(np.int32)
        weight = np.ones(len(source), np.float32)
        return cls(offsets, source, source + 1, np.array(labels, np.int32), weight)

    @classmethod
    def from_strings(cls, strings: Sequence[Sequence[int]]) -> "AcceptorBatch":
        labels = np.fromiter(chain.from_iterable(strings), np.int32)
        return cls.from_labels(labels, [len(string) for string in strings])

    @classmethod
    def from_arcs(cls, acceptors: Sequence[Sequence[Arc]]) -> "AcceptorBatch":
        """Build acceptors from lists of arcs that are already sorted by target."""
        table = np.array(list(chain.from_iterable(acceptors)), np.float64).reshape(-1, 4)
        source, target, label = (table[:, column].astype(np.int32) for column in range(3))
        offsets = sizes_to_offsets([len(arcs) for arcs in acceptors])
        return cls(offsets, source, target, label, table[:, 3].astype(np.float32))

    @classmethod
    def from_weighted_strings(
        cls, acceptors: Iterable[Mapping[tuple[int, ...], float]]
    ) -> "AcceptorBatch":
        """Build each acceptor from a mapping of its strings to their weights."""
        return cls.from_arcs(
            [build_union_arcs(list(weights), list(weights.values())) for weights in acceptors]
        )

    @classmethod
    def from_fsts(cls, acceptors: Iterable["Fst"]) -> "AcceptorBatch":
        """Convert FSTs whose weights are negative logs. FST label n becomes label n - 1.

        Each must be connected, topologically sorted and epsilon-free, and must not accept the
        empty string. None is mutated.
        """
        return cls.stack(map(_convert_fst, acceptors))

    @classmethod
    def stack(cls, batches: Iterable["AcceptorBatch"]) -> "AcceptorBatch":
        """Join batches into one, in order."""
        offsets, *arc_arrays = zip(*batches, strict=True)
        sizes = np.concatenate([np.diff(each) for each in offsets])
        return cls(sizes_to_offsets(sizes), *map(np.concatenate, arc_arrays))

    @property
    def size(self) -> int:
        """The number of acceptors."""
        return len(self.offsets) - 1

    @property
    def arc_counts(self) -> Indices:
        return self.offsets[1:] - self.offsets[:-1]

    @property
    def final_states(self) -> NDArray[np.int32]:
        states, has_arcs = np.zeros(self.size, np.int32), self.arc_counts > 0
        states[has_arcs] = self.target[self.offsets[1:][has_arcs] - 1]
        return states

    def get_arc_indices(self, indices: Indices) -> Indices:
        """Return the indices of the arcs of the acceptors at `indices`, concatenated."""
        starts = self.offsets[indices]
        return concatenate_ranges(starts, self.offsets[indices + 1] - starts)

    def take(self, indices: ArrayLike) -> "AcceptorBatch":
        indices = np.asarray(indices, np.int64)
        sizes = self.offsets[indices + 1] - self.offsets[indices]
        return self.take_arcs(concatenate_ranges(self.offsets[indices], sizes), sizes)

    def take_arcs(self, arcs: Indices, sizes: Indices) -> "AcceptorBatch":
        """Build acceptors of the given `sizes` from the concatenated indices of their `arcs`."""
        return AcceptorBatch(sizes_to_offsets(sizes), *(array[arcs] for array in self._arc_arrays))

    def concatenate_groups(self, indices: ArrayLike, lengths: ArrayLike) -> "AcceptorBatch":
        """Concatenate the acceptors at the first `lengths[0]` of `indices`, then the next, etc."""
        parts, group_offsets = self.take(indices), sizes_to_offsets(lengths)
        state_offsets = sizes_to_offsets(parts.final_states)
        group_starts = np.repeat(state_offsets[group_offsets[:-1]], np.diff(group_offsets))
        shift = np.repeat((state_offsets[:-1] - group_starts).astype(np.int32), parts.arc_counts)
        return parts._replace(
            offsets=parts.offsets[group_offsets],
            source=parts.source + shift,
            target=parts.target + shift,
        )

    def raise_weights(self, power: float) -> "AcceptorBatch":
        """Return the batch with each weight raised to `power`. 0 drops the weights."""
        return self if power == 1 else self._replace(weight=self.weight ** np.float32(power))

    def iterate_paths(self, index: int) -> Iterator[tuple[tuple[int, ...], float]]:
        """Yield the labels and the weight of every path of one acceptor."""
        arcs = slice(self.offsets[index], self.offsets[index + 1])
        outgoing: dict[int, list[Arc]] = {}
        for arc in zip(*(array[arcs].tolist() for array in self._arc_arrays), strict=True):
            outgoing.setdefault(arc[0], []).append(arc)
        pending: list[tuple[int, tuple[int, ...], float]] = [(0, (), 1.0)]
        while pending:
            state, labels, weight = pending.pop()
            if state not in outgoing:
                yield labels, weight
            for _, target, label, arc_weight in reversed(outgoing.get(state, [])):
                pending.append((target, (*labels, label), weight * arc_weight))

    def to_fst(self, index: int) -> "Fst":
        """Convert one acceptor to a log64 FST. Label n becomes FST label n + 1."""
        from fst_confuse import fsts

        acceptor = self.take([index])
        labels = acceptor.label + 1
        arcs = zip(acceptor.source, acceptor.target, labels, labels, acceptor.weight, strict=True)
        return fsts.build_fst(arcs, {int(acceptor.final_states[0]): 1.0})

    @property
    def _arc_arrays(self) -> tuple[NDArray[Any], ...]:
        return self.source, self.target, self.label, self.weight


def _convert_fst(acceptor: "Fst") -> AcceptorBatch:
    """Redirect each arc into a final state to one new final state, copying it if paths go on."""
    from fst_confuse import fsts

    arcs = fsts.to_arcs(acceptor)
    has_outgoing = np.bincount(arcs.source, minlength=len(arcs.final)) > 0
    new_state = np.cumsum(has_outgoing, dtype=np.int32) - 1
    inner_arcs = np.flatnonzero(has_outgoing[arcs.target])
    inner_arcs = inner_arcs[np.argsort(arcs.target[inner_arcs], kind="stable")]
    final_arcs = np.flatnonzero(np.isfinite(arcs.final[arcs.target]))
    kept = np.concatenate((inner_arcs, final_arcs))
    target, cost = new_state[arcs.target[kept]], arcs.cost[kept]
    target[len(inner_arcs) :] = has_outgoing.sum()
    cost[len(inner_arcs) :] += arcs.final[arcs.target[final_arcs]]
    return AcceptorBatch(
        offsets=sizes_to_offsets([len(kept)]),
        source=new_state[arcs.source[kept]],
        target=target,
        label=arcs.ilabel[kept] - 1,
        weight=np.exp(-cost).astype(np.float32),
    )


def build_union_arcs(strings: Sequence[Sequence[int]], weights: Sequence[float]) -> list[Arc]:
    """Build an acceptor with one path for each non-empty string, sharing prefixes and suffixes."""
    min_length = min(map(len, strings))
    prefix_length = _measure_common_prefix(strings, min_length - 1)
    reversed_strings = [string[::-1] for string in strings]
    suffix_length = _measure_common_prefix(reversed_strings, min_length - 1 - prefix_length)
    middles = [string[prefix_length : len(string) - suffix_length] for string in strings]
    middle_arcs = [
        (prefix_length + source, prefix_length + target, label, weight)
        for source, target, label, weight in _build_minimal_arcs(middles, weights)
    ]
    prefix, suffix = strings[0][:prefix_length], strings[0][len(strings[0]) - suffix_length :]
    return [
        *[(state, state + 1, label, 1.0) for state, label in enumerate(prefix)],
        *middle_arcs,
        *[(state, state + 1, label, 1.0) for state, label in enumerate(suffix, middle_arcs[-1][1])],
    ]


def _measure_common_prefix(strings: Sequence[Sequence[int]], max_length: int) -> int:
    first, last, length = min(strings, key=tuple), max(strings, key=tuple), 0
    while length < max_length and first[length] == last[length]:
        length += 1
    return length


def _build_minimal_arcs(strings: Sequence[Sequence[int]], weights: Sequence[float]) -> list[Arc]:
    """Build a trie of the strings, and minimise it from the leaves with weight pushing."""
    if all(len(string) == 1 for string in strings):  # by far the most common case
        return [(0, 1, string[0], weight) for string, weight in zip(strings, weights, strict=True)]
    # The last label of a string leads to no node, but to the string's weight.
    children: list[dict[int, int]] = [{}]
    final_labels: dict[int, dict[int, float]] = {}
    for string, weight in zip(strings, weights, strict=True):
        node = 0
        for label in string[:-1]:
            node = children[node].setdefault(label, len(children))
            if node == len(children):
                children.append({})
        finals = final_labels.setdefault(node, {})
        finals[string[-1]] = finals.get(string[-1], 0) + weight
    # Nodes with the same outgoing arcs become one state. States count back from the final one, 0.
    state_by_arcs: dict[tuple[tuple[int, int, float], ...], int] = {(): 0}
    state_and_weight = [(0, 1.0)] * len(children)
    for node in reversed(range(len(children))):
        outgoing = [(label, *state_and_weight[child]) for label, child in children[node].items()]
        if node in final_labels:
            outgoing += [(label, 0, weight) for label, weight in final_labels[node].items()]
        # Weight is pushed towards the start, so that suffixes of different weights can merge.
        pushed = max([arc[2] for arc in outgoing])
        if node == 0 or pushed == 0:
            pushed = 1.0
        key = tuple([(label, state, weight / pushed) for label, state, weight in outgoing])
        state_and_weight[node] = state_by_arcs.setdefault(key, len(state_by_arcs)), pushed
    last_state = len(state_by_arcs) - 1
    arcs = [
        (last_state - source, last_state - target, label, weight)
        for state_arcs, source in reversed(state_by_arcs.items())
        for label, target, weight in state_arcs
    ]
    return sorted(arcs, key=itemgetter(1))
