"""The pynini layer: array conversion, determinisation and path sums."""

import math
import random

import numpy as np
import pynini
import pytest

from fst_confuse import fsts


def test_arrays_round_trip_and_agree_with_add_arc():
    rng = random.Random(0)
    arcs = [(*rng.choices(range(9), k=4), rng.random()) for _ in range(40)]
    expected = pynini.Fst("log64")
    expected.add_states(9)
    expected.set_start(0)
    expected.set_final(8, pynini.Weight("log64", -math.log(0.5)))
    for source, target, ilabel, olabel, probability in arcs:
        weight = pynini.Weight("log64", -math.log(probability))
        expected.add_arc(source, pynini.Arc(ilabel, olabel, weight, target))
    actual = fsts.build_fst(arcs, {8: 0.5})
    assert actual.verify()
    assert pynini.equal(actual, expected, delta=1e-12)
    arrays = fsts.to_arcs(expected)
    recovered_arcs = zip(
        arrays.source,
        arrays.target,
        arrays.ilabel,
        arrays.olabel,
        np.exp(-arrays.cost),
        strict=True,
    )
    np.testing.assert_allclose(sorted(recovered_arcs), sorted(arcs), rtol=1e-14)


def test_duplicate_strings_are_summed_if_weighted_and_counted_once_if_not():
    ambiguous = fsts.build_fst([(0, 1, 1, 5, 0.25), (0, 2, 2, 5, 0.25)], {1: 1, 2: 1})
    assert fsts.determinize_output(ambiguous).num_states() == 2
    assert math.exp(fsts.log_total(fsts.determinize_output(ambiguous))) == pytest.approx(0.5)
    assert fsts.log_total(fsts.determinize_output_unweighted(ambiguous)) == pytest.approx(0)


def test_an_empty_composition_has_no_probability():
    empty = fsts.compose(fsts.build_linear_acceptor([1]), fsts.build_linear_acceptor([2]))
    assert fsts.is_empty(empty)
    assert fsts.log_total(empty) == -math.inf
