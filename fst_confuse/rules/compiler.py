"""Compile rewrite rules into one transducer, in which each input's outputs have probability 1.

pynini's `cdrewrite` sums weights incorrectly in the log semiring, and in the tropical semiring it
keeps only the best of the paths with equal output. So each rule is compiled unweighted, and outputs
a marker wherever it is applied or skipped; the markers are then replaced by exact costs. Inside the
cascade, the first and last boundary of the phrase have their own label, which `##` matches.
"""

from collections.abc import Iterable, Sequence

import numpy as np
import pynini

from fst_confuse import fsts
from fst_confuse.errors import LimitError
from fst_confuse.fsts import Fst
from fst_confuse.phones import BOUNDARY, EPSILON, Alphabet
from fst_confuse.rules.notation import PHRASE_EDGE, ContextPosition, RewriteRule

MAX_RULE_ARCS = 2_000_000

# Bounds arcs x states before a composition is attempted. Real rule sets stay far below it.
_MAX_COMPOSITION_SIZE = 100 * MAX_RULE_ARCS
_APPLIED_MARKER, _SKIPPED_MARKER = "<rule applied>", "<rule skipped>"


def compile_rules(rules: Sequence[RewriteRule], alphabet: Alphabet) -> Fst:
    """Return R, the composition of the rules in order.

    R is log64 and sorted by input label, with the labels of `alphabet` on both sides. Its input
    must start and end with a word boundary.
    """
    compiler = _RuleCompiler(alphabet)
    cascade = compiler.build_edge_marker()
    for rule in rules:
        rule_fst = compiler.compile_rule(rule)
        is_feasible = _count_arcs(cascade) * rule_fst.num_states() <= _MAX_COMPOSITION_SIZE
        if is_feasible:
            cascade = fsts.compose(cascade, rule_fst)
        if not is_feasible or _count_arcs(cascade) > MAX_RULE_ARCS:
            raise LimitError(
                f"the rules up to here need an FST of over {MAX_RULE_ARCS:,} arcs; "
                "use fewer rules or shorter contexts",
                rule.location,
            )
    cascade.relabel_pairs(opairs=[(compiler.labels[PHRASE_EDGE], compiler.labels[BOUNDARY])])
    return pynini.arcsort(cascade, "ilabel")


def _count_arcs(fst: Fst) -> int:
    return sum(map(fst.num_arcs, fst.states()))


class _RuleCompiler:
    """Builds FSTs over the alphabet's labels, extended with the phrase edge and the markers."""

    def __init__(self, alphabet: Alphabet) -> None:
        symbols = (*alphabet.symbols, PHRASE_EDGE, _APPLIED_MARKER, _SKIPPED_MARKER)
        self.labels = {symbol: label for label, symbol in enumerate(symbols)}
        self._phrase_symbols = alphabet.symbols[1:]  # all but epsilon
        self._sigma = self._build_symbol_acceptor((*self._phrase_symbols, PHRASE_EDGE))
        self._sigma_star = pynini.closure(self._sigma).optimize()

    def build_edge_marker(self) -> Fst:
        """Return a log64 transducer that rewrites the first and last boundary as `##`."""
        boundary, edge = self.labels[BOUNDARY], self.labels[PHRASE_EDGE]
        loops = [(1, 1, self.labels[s], self.labels[s], 1.0) for s in self._phrase_symbols]
        return fsts.build_fst(
            [(0, 1, boundary, edge, 1), *loops, (1, 2, boundary, edge, 1)], {2: 1}
        )

    def compile_rule(self, rule: RewriteRule) -> Fst:
        """Return a rule's log64 transducer. All contexts are matched in the rule's input."""
        rewrites = [list(mapping.items()) for mapping in rule.mappings]
        identities = [[(symbol, symbol) for symbol in mapping] for mapping in rule.mappings]
        outcomes = [
            (_APPLIED_MARKER, rewrites, rule.probability),
            (_SKIPPED_MARKER, identities, 1 - rule.probability),
        ]
        tau = pynini.union(
            *(
                self._build_chain([*positions, [(EPSILON, marker)]])
                for marker, positions, probability in outcomes
                if probability
            )
        )
        left, right = self._build_context(rule.left), self._build_context(rule.right)
        unweighted = pynini.cdrewrite(
            tau.optimize(), left, right, self._sigma_star, direction="sim"
        )
        arcs = fsts.to_arcs(unweighted)
        cost, olabel = np.zeros_like(arcs.cost), arcs.olabel.copy()
        for marker, _, probability in outcomes:
            is_marker = arcs.olabel == self.labels[marker]
            cost[is_marker] = fsts.probability_to_cost(probability)
            olabel[is_marker] = self.labels[EPSILON]
        weighted = fsts.from_arcs(arcs._replace(cost=cost, olabel=olabel))
        return pynini.arcsort(weighted.rmepsilon(delta=fsts.DELTA), "ilabel")

    def _build_chain(self, positions: Sequence[Iterable[tuple[str, str]]]) -> Fst:
        """Return an unweighted tropical FST that takes one (input, output) pair per position."""
        arcs = [
            (state, state + 1, self.labels[input_symbol], self.labels[output_symbol], 1.0)
            for state, pairs in enumerate(positions)
            for input_symbol, output_symbol in pairs
        ]
        return fsts.to_tropical(fsts.build_fst(arcs, {len(positions): 1}))

    def _build_symbol_acceptor(self, symbols: Iterable[str]) -> Fst:
        return self._build_chain([[(symbol, symbol) for symbol in sorted(symbols)]])

    def _build_context(self, positions: Sequence[ContextPosition]) -> Fst:
        """Return the unweighted tropical acceptor of a left or right context."""
        # An unconditional context still needs one symbol, so nothing is inserted outside an edge.
        if all(position.optional for position in positions):
            return self._sigma
        context = self._build_chain([])
        for position in positions:
            acceptor = self._build_symbol_acceptor(position.symbols)
            if position.optional:
                acceptor = acceptor.star if position.repeats else acceptor.ques
            context.concat(acceptor)
        return context.optimize()
