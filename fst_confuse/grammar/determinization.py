"""Determinise, normalise and minimise a word network in one pass, with a step budget.

The algorithm is weighted subset construction, run depth first on the network's phrases of at most
`max_words` words. The result is acyclic, so each state is finished after its successors. It is then
normalised (weight pushing), and merged with an equal state if one exists (minimisation).

OpenFst is not used because it cannot bound or interrupt these operations in the log semiring,
where they need not terminate on an ambiguous weighted grammar.
"""

import heapq
import math
from collections.abc import Callable
from typing import NamedTuple

from fst_confuse.errors import InputError, LimitError, SourceLocation, log_warning
from fst_confuse.grammar.network import (
    EPSILON_LABEL,
    FINAL_STATE,
    START_STATE,
    WordNetwork,
    find_strong_components,
)

# A step is the processing of one arc.
MAX_STEPS = 5_000_000
MAX_APPROXIMATE_STEPS = 30_000_000  # fits a smart-home project with a few thousand devices
_STEPS_PER_STATE = 8  # the time and memory cost of a state, relative to an arc

# Overlapping repeats with different weights need exponentially many states for exact priors.
# After this many subsets that differ from an earlier one only in their weights, residual weights
# are rounded to `_APPROXIMATE_DIGITS`.
MAX_WEIGHT_STATES = 10_000
_EXACT_DIGITS = 11  # log weights that agree to this many decimal places are equal
_APPROXIMATE_DIGITS = 1  # an error of at most 0.05 nats, about 5%, for each word

_MIN_EXIT_PROBABILITY = 1e-14  # below this, the sum over an epsilon cycle is taken to diverge

StateWeights = dict[int, float]  # log weights by network state
WeightedSubset = tuple[tuple[int, float], ...]  # sorted (network state, residual log weight) pairs
SemiringPlus = Callable[[float, float], float]

# A state's index, and the log of the total weight that was divided out to normalise it.
_ScaledState = tuple[int, float]


class DfaState(NamedTuple):
    """A state of a deterministic, stochastic word acceptor.

    Attributes:
        final: The log probability of ending here; -inf if the state is not final.
        arcs: For each word label, the target state and the log probability.
    """

    final: float
    arcs: dict[int, tuple[int, float]]


def log_add(a: float, b: float) -> float:
    """Return log(exp(a) + exp(b))."""
    return max(a, b) + math.log1p(math.exp(-abs(a - b)))


def determinize(
    network: WordNetwork,
    max_words: int | None,
    location: SourceLocation,
    plus: SemiringPlus = log_add,
    approximate: bool = False,
) -> list[DfaState]:
    """Return the minimal acceptor of a trimmed network's phrases, in topological order.

    The result is empty if no phrase remains. `network` is not mutated.

    Args:
        network: It may have cycles with words only if `max_words` is given.
        max_words: Longer phrases are dropped, as is the empty one; the rest are normalised.
        location: The location for errors and warnings.
        plus: Combines the log weights of two parses of one phrase.
        approximate: Whether to round the priors from the start, which needs fewer states.
    """
    determinizer = _Determinizer(network, location, plus, approximate)
    remaining_words = math.inf if max_words is None else max_words
    if determinizer.build_state(((START_STATE, 0.0),), remaining_words, is_start=True) is None:
        return []
    if determinizer.weight_state_count > MAX_WEIGHT_STATES and not approximate:
        log_warning(
            f"{location}: the same words can be parsed with too many different weights, so the "
            "priors are approximate (to about 5% a word). The phrases and their count are exact"
        )
    last = len(determinizer.states) - 1
    return [
        DfaState(
            final, {label: (last - target, weight) for label, (target, weight) in arcs.items()}
        )
        for final, arcs in reversed(determinizer.states)
    ]


class _Determinizer:
    """The working state of one call to `determinize`.

    Attributes:
        states: The finished states, in reverse topological order.
        weight_state_count: The number of subsets that repeated an earlier one, weights aside.
    """

    def __init__(
        self, network: WordNetwork, location: SourceLocation, plus: SemiringPlus, approximate: bool
    ) -> None:
        self.states: list[DfaState] = []
        self.weight_state_count = 0
        self._location, self._plus, self._approximate = location, plus, approximate
        self._step_count = 0
        self._max_steps = MAX_APPROXIMATE_STEPS if approximate else MAX_STEPS
        self._unweighted_subsets: set[tuple[float, ...]] = set()
        self._indices_by_signature: dict[object, int] = {}
        self._cache: dict[tuple[WeightedSubset, float], _ScaledState | None] = {}

        self._word_arcs = [[arc for arc in arcs if arc.label > 0] for arcs in network.arcs]
        self._epsilon_arcs: dict[int, StateWeights] = {}
        for state, arcs in enumerate(network.arcs):
            for arc in arcs:
                if arc.label == EPSILON_LABEL:
                    targets = self._epsilon_arcs.setdefault(state, {})
                    self._add_weight(targets, arc.target, arc.log_weight)
        for component in self._find_epsilon_components():
            if len(component) > 1 or component[0] in self._epsilon_arcs.get(component[0], ()):
                self._remove_epsilon_cycles(component)
        self._topological_rank = {
            state: -index for index, (state,) in enumerate(self._find_epsilon_components())
        }

    def build_state(
        self, subset: WeightedSubset, remaining_words: float, is_start: bool = False
    ) -> _ScaledState | None:
        """Build the state that accepts the suffixes of `subset` of at most `remaining_words`.

        Returns None if there is no such suffix. The start state never accepts the empty phrase.
        """
        if not is_start and (subset, remaining_words) in self._cache:
            return self._cache[subset, remaining_words]
        if len(subset) > 1:
            unweighted = (remaining_words, *[state for state, _ in subset])
            if unweighted in self._unweighted_subsets:
                self.weight_state_count += 1
            self._unweighted_subsets.add(unweighted)
        closure = self._compute_epsilon_closure(subset)
        final = -math.inf if is_start else closure.get(FINAL_STATE, -math.inf)
        arcs = {}
        if remaining_words:
            for label, targets in sorted(self._group_targets_by_label(closure).items()):
                next_subset, max_weight = self._make_subset(targets)
                key = (next_subset, remaining_words - 1)
                if successor := self._cache.get(key) or self.build_state(*key):
                    target, log_total = successor
                    arcs[label] = (target, max_weight + log_total)
        self._cache[subset, remaining_words] = result = self._register_state(final, arcs)
        return result

    def _make_subset(self, targets: StateWeights) -> tuple[WeightedSubset, float]:
        """Return the states with their weights relative to the maximum, and that maximum."""
        if len(targets) == 1:
            ((state, weight),) = targets.items()
            return ((state, 0.0),), weight
        max_weight = max(targets.values())
        is_exact = not self._approximate and self.weight_state_count <= MAX_WEIGHT_STATES
        digits = _EXACT_DIGITS if is_exact else _APPROXIMATE_DIGITS
        residuals = [
            (state, round(weight - max_weight, digits)) for state, weight in targets.items()
        ]
        return tuple(sorted(residuals)), max_weight

    def _register_state(
        self, final: float, arcs: dict[int, tuple[int, float]]
    ) -> _ScaledState | None:
        """Normalise a state and add it, unless an equal state exists. Return None if it is dead."""
        weights = [final, *(weight for _, weight in arcs.values())]
        max_weight = max(weights)
        if max_weight == -math.inf:
            return None
        log_total = max_weight + math.log(sum([math.exp(w - max_weight) for w in weights]))
        arcs = {label: (target, weight - log_total) for label, (target, weight) in arcs.items()}
        signature = (
            round(final - log_total, _EXACT_DIGITS),
            *[(label, target, round(w, _EXACT_DIGITS)) for label, (target, w) in arcs.items()],
        )
        index = self._indices_by_signature.setdefault(signature, len(self.states))
        if index == len(self.states):
            self.states.append(DfaState(final - log_total, arcs))
        return index, log_total

    def _compute_epsilon_closure(self, subset: WeightedSubset) -> StateWeights:
        """Propagate the weights of `subset` along the epsilon arcs, in topological order."""
        closure = dict(subset)
        epsilon_arcs, rank = self._epsilon_arcs, self._topological_rank
        heap = sorted([(rank[state], state) for state in closure if state in epsilon_arcs])
        while heap:
            _, state = heapq.heappop(heap)
            self._count_steps(len(epsilon_arcs[state]))
            for target, weight in epsilon_arcs[state].items():
                if target not in closure and target in epsilon_arcs:
                    heapq.heappush(heap, (rank[target], target))
                self._add_weight(closure, target, closure[state] + weight)
        return closure

    def _group_targets_by_label(self, closure: StateWeights) -> dict[int, StateWeights]:
        self._count_steps(_STEPS_PER_STATE + sum([len(self._word_arcs[s]) + 1 for s in closure]))
        targets_by_label: dict[int, StateWeights] = {}
        for state, prefix_weight in closure.items():
            for label, target, weight, *_ in self._word_arcs[state]:
                if label in targets_by_label:
                    self._add_weight(targets_by_label[label], target, prefix_weight + weight)
                else:
                    targets_by_label[label] = {target: prefix_weight + weight}
        return targets_by_label

    def _find_epsilon_components(self) -> list[list[int]]:
        epsilon_arcs = self._epsilon_arcs
        return find_strong_components(epsilon_arcs, lambda state: epsilon_arcs.get(state, ()))

    def _remove_epsilon_cycles(self, component: list[int]) -> None:
        """Make a component of epsilon arcs acyclic, summing its cycles by Gaussian elimination."""
        order = {state: index for index, state in enumerate(component)}
        for state in component:
            targets = self._epsilon_arcs[state]
            # Move the state's word arcs to a new state outside the component.
            targets[len(self._word_arcs)] = 0.0
            self._word_arcs.append(self._word_arcs[state])
            self._word_arcs[state] = []
            # Replace each arc to an eliminated state with that state's own arcs.
            while eliminated := [s for s in targets if order.get(s, math.inf) < order[state]]:
                pivot = min(eliminated, key=order.__getitem__)
                self._count_steps(len(targets) + len(self._epsilon_arcs[pivot]))
                pivot_weight = targets.pop(pivot)
                for target, weight in self._epsilon_arcs[pivot].items():
                    self._add_weight(targets, target, pivot_weight + weight)
            # A self-loop of probability p multiplies the other arcs by 1 / (1 - p).
            exit_probability = -math.expm1(min(targets.pop(state, -math.inf), 0))
            if exit_probability < _MIN_EXIT_PROBABILITY:
                message = "a loop with no words has all the probability; lower its weight"
                raise InputError(message, self._location)
            for target in targets:
                targets[target] -= math.log(exit_probability)

    def _add_weight(self, weights: StateWeights, state: int, weight: float) -> None:
        weights[state] = self._plus(weights[state], weight) if state in weights else weight

    def _count_steps(self, step_count: int) -> None:
        self._step_count += step_count
        if self._step_count > self._max_steps:
            raise LimitError(
                f"the grammar takes over {self._max_steps:,} steps to compile: it is very large or "
                "very ambiguous. Lower --max-words, or take one rule at a time with --start",
                self._location,
            )
