"""rho and min_error against enumeration, and against Roe and Riley's bounds."""

from itertools import product

import numpy as np
import pytest

import fst_confuse as fc
from fst_confuse.fsa.batch import AcceptorBatch
from fst_confuse.scoring.bayes_error import bound_bayes_errors, estimate_bayes_error
from fst_confuse.scoring.operands import ScoreOperand
from fst_confuse.scoring.scorer import Scorer
from fst_confuse.scoring.weights import get_edit_weights
from generators.random_inputs import build_random_model

LONG = (
    "climb and maintain flight level {} three zero then turn left heading two seven zero "
    "and contact departure on one one eight decimal six when ready"
)


@pytest.mark.parametrize("seed", range(4))
def test_estimates_equal_the_sums_over_every_output_string(tmp_path, seed):
    model, words = build_random_model(tmp_path, seed)
    heard = AcceptorBatch.from_strings([s for n in range(9) for s in product(range(4), repeat=n)])
    rows = model.compile_phrases(words[:2]).lattices.get_row_operand("forward")
    p, q = Scorer(
        get_edit_weights(model.channel, "forward"), ScoreOperand.from_probabilities(heard)
    ).compute_matrix(rows)
    missing_mass = 1 - min(p.sum(), q.sum())
    assert -1e-5 < missing_mass < 0.01
    pair = model.compare(*words[:2])
    assert pair.rho == pytest.approx(np.sqrt(p * q).sum(), abs=4 * pair.rho_se + missing_mass)
    assert pair.min_error == pytest.approx(
        np.minimum(p, q).sum() / 2, abs=4 * pair.min_error_se + missing_mass
    )


@pytest.mark.parametrize(
    "phrases",
    [("five", "nine"), ("six", "november"), (LONG.format("five"), LONG.format("nine"))],
    ids=["near", "distant", "long"],
)
def test_estimates_reach_two_percent_and_keep_the_bounds(phrases):
    estimate = fc.Model().compare(*phrases).error_estimate
    assert not estimate.capped
    assert estimate.rho_se <= 0.02 * estimate.rho
    assert estimate.min_error_se <= 0.02 * estimate.min_error
    assert (1 - np.sqrt(1 - estimate.rho**2)) / 2 <= estimate.min_error <= estimate.rho / 2


def test_standard_errors_describe_the_spread_between_seeds():
    pairs = [fc.Model().compare("wait", "eight", seed=seed) for seed in range(30)]
    spread = np.std([pair.min_error for pair in pairs], ddof=1)
    assert 0.6 < spread / np.mean([pair.min_error_se for pair in pairs]) < 1.5


def test_an_estimate_is_the_same_in_either_order():
    model = fc.Model()
    assert (
        model.compare("wait", "eight").error_estimate
        == model.compare("eight", "wait").error_estimate
    )


def test_an_estimate_that_exhausts_its_samples_is_capped():
    model = fc.Model(snr=18)
    acceptors = model.compile_phrases(["six", "november"]).lattices.channel_input
    assert estimate_bayes_error(model.channel, acceptors, max_samples=100).capped


def test_long_distant_phrases_get_a_bounded_amount_of_work():
    model, other = fc.Model(), "can you tell me the balance of my savings account today"
    estimate = model.compare(LONG.format("five"), other).error_estimate
    assert estimate.capped
    assert estimate.sample_count < 20_000
    (reported,) = model.compile(["open the window now", other]).check().pairs
    assert reported.error_estimate.capped
    assert reported.error_estimate.sample_count < 1000


def test_shared_words_far_from_the_difference_change_nothing():
    model = fc.Model()
    near, far = (
        model.compare(*(f"{'lima ' * n}{word}{' kilo' * n}" for word in ("five", "nine")))
        for n in (20, 95)
    )
    assert far.error_estimate == near.error_estimate
    assert not far.error_estimate.capped


@pytest.mark.parametrize("snr", [-6, -12, -18])
def test_trimming_keeps_the_error_of_a_deletion_in_a_noisy_channel(snr):
    """At the lower SNRs, the 35 arcs of the whole pair also underflow float32."""
    model, shared = fc.Model(snr=snr), "kitchen window solution sixty magazine"
    texts = [shared, f"{shared} footage"]
    whole = model.compile_phrases(texts).lattices.channel_input
    thresholds = np.linspace(0, 0.5, 9999)[None]
    (lower,), (upper,) = bound_bayes_errors(model.channel, whole, thresholds, 65_536, 0, 1)
    assert upper < 1.2 * lower
    assert model.compare(*texts).min_error == pytest.approx((lower + upper) / 2, rel=0.09)


def test_the_longest_dissimilar_phrases_get_few_samples():
    assert fc.Model().compare("oil " * 150, "sixths " * 150).error_estimate.sample_count < 100
