"""Training a channel with the ranking objective at fixed error rates."""

import numpy as np
import pytest

import fst_confuse as fc
from fst_confuse.fitting import discriminative
from fst_confuse.fitting.learning import fit_channel
from fst_confuse.fitting.rates import ErrorRateConstraint, ErrorRates
from fst_confuse.fitting.segmentation import segment_transcript
from fst_confuse.language import ENGLISH


def test_transcript_is_segmented_at_matching_words():
    segments = segment_transcript("go to the sun room now".split(), "go the sunroom now".split())
    assert [tuple(map(" ".join, segment)) for segment in segments] == [
        ("go", "go"), ("to", ""), ("the", "the"), ("sun room", "sunroom"), ("now", "now"),
    ]  # fmt: skip


def test_projected_gradient_matches_finite_differences_at_fixed_rates():
    rng, rates = np.random.default_rng(0), ErrorRates(0.2, 0.1, 0.05)
    log_odds, cell_gradient, direction = rng.normal(size=(3, 4, 4))
    constraint = ErrorRateConstraint(np.arange(4), rng.random((4, 4)))
    table = constraint.scale_to_rates(log_odds, rates)
    assert constraint.measure_rates(table) == pytest.approx(rates)
    upper, lower = (
        np.sum(
            cell_gradient
            * np.log(constraint.scale_to_rates(log_odds + step_size * direction, rates))
        )
        for step_size in (1e-4, -1e-4)
    )
    gradient = constraint.project_gradient(
        table, cell_gradient - cell_gradient.sum(axis=1, keepdims=True) * table
    )
    assert np.sum(gradient * direction) == pytest.approx((upper - lower) / 2e-4, rel=1e-3)


def test_ranking_objective_improves_top_1_and_keeps_error_rates(monkeypatch):
    words = [word for word in ENGLISH.list_common_words(1_500)[200:] if len(word) > 3]
    generating_vocabulary = fc.Model(channel="asr-wideband").compile(words)
    substitutions = [
        (rivals.query, rivals[0].phrase)
        for rivals in generating_vocabulary.nearest_each(words[:400], 1)
    ]
    log = [*substitutions[:300], *((word, word, 3) for word in words[:300])]
    monkeypatch.setattr(discriminative, "_COMMON_WORD_COUNT", 1_500)
    ranking_fit = fit_channel(log)
    monkeypatch.setattr(discriminative, "MIN_CONFUSED_WORDS", 301)
    likelihood_fit = fit_channel(log)
    assert (ranking_fit.ranked_pair_count, likelihood_fit.ranked_pair_count) == (300, 0)

    def count_top_1_matches(fit):
        results = fc.Model(channel=fit.channel).compile(words).nearest_each(words[300:400], 1)
        return sum((rivals.query, rivals[0].phrase) in substitutions for rivals in results)

    assert count_top_1_matches(ranking_fit) > count_top_1_matches(likelihood_fit)
    constraint = ErrorRateConstraint(
        np.append(ranking_fit.channel.plain_rows, -1), ranking_fit.expected_counts
    )
    ranking_rates, likelihood_rates = (
        constraint.measure_rates(fit.channel.table) for fit in (ranking_fit, likelihood_fit)
    )
    assert ranking_rates == pytest.approx(likelihood_rates, rel=0.02)
