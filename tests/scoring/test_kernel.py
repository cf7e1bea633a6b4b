"""The kernel against pynini, and its pruning and sharing against the full matrix."""

from concurrent.futures import ProcessPoolExecutor
from itertools import product
from multiprocessing import get_context

import numpy as np
import pytest

import fst_confuse as fc
from fst_confuse.scoring.kernel import NO_COLUMN
from fst_confuse.scoring.phone_lattices import score_consecutive_pairs
from fst_confuse.scoring.sampling import sum_path_weights
from fst_confuse.scoring.weights import IDENTITY_SCORE
from generators.random_inputs import (
    ORDINARY_WORDS,
    SCORES,
    build_random_model,
    compute_reference_log_score,
    compute_reference_score,
    sample_phrases,
)

LONG_PHRASE = (
    "climb and maintain flight level {} three zero then turn left heading two seven zero "
    "and contact departure on one one eight decimal six when ready"
)


def list_all_pairs(size):
    return np.array(list(product(range(size), repeat=2)))


@pytest.mark.parametrize("score", SCORES)
@pytest.mark.parametrize("seed", range(6))
def test_kernel_equals_pynini_on_random_channels_lexicons_and_rules(tmp_path, seed, score):
    model, words = build_random_model(tmp_path, seed)
    phrases = sample_phrases(words, seed, 5)
    expected = [[compute_reference_score(model, a, b, score) for b in phrases] for a in phrases]
    assert model.compile(phrases).matrix(score).scores == pytest.approx(np.array(expected), 1e-4, 0)
    first, second = phrases[:2]
    assert getattr(model.compare(first, second), score) == pytest.approx(expected[0][1], 1e-4, 0)


@pytest.mark.parametrize("score", SCORES)
@pytest.mark.parametrize("seed", range(6))
def test_shared_prefixes_and_suffixes_change_no_score(tmp_path, seed, score):
    model, words = build_random_model(tmp_path, seed, max_pronunciations=1 + seed // 2)
    phrases = model.compile(sample_phrases(words, seed, 400, 4)).phrases
    lattices, scorer = phrases.lattices, phrases.get_scorer(score)
    assert seed > 3 or scorer._runner.trie.suffix.any()
    expected = lattices.compute_log_scores(lattices, list_all_pairs(lattices.size), score)
    for log in False, True:
        actual = scorer.compute_matrix(lattices.get_row_operand(score), log=log).ravel()
        assert np.abs((actual if log else np.log(actual)).clip(None, 0) - expected).max() < 1e-4


@pytest.mark.parametrize("score", SCORES)
@pytest.mark.parametrize("seed", range(4))
def test_pruned_searches_equal_the_full_matrix(tmp_path, seed, score):
    model, words = build_random_model(tmp_path, seed, words=9, max_pronunciations=1 + seed // 2)
    lattices = model.compile(sample_phrases(words, seed, 500, 4)).phrases.lattices
    groups = np.arange(lattices.size) // 2
    scorer, rows = (
        lattices.build_scorer(score, groups),
        lattices.get_row_operand(score).with_groups(groups),
    )
    full = np.where(groups[:, None] == groups, -np.inf, scorer.compute_matrix(rows, log=True))
    nearest = scorer.find_top_k(rows, 7)
    assert nearest.log_scores == pytest.approx(-np.sort(-full)[:, :7], abs=1e-5)
    assert np.take_along_axis(full, nearest.columns, 1) == pytest.approx(nearest.log_scores)
    for top_k in 1, 50, 20_000:
        pairs = scorer.find_best_pairs(rows, top_k)
        assert pairs.log_scores == pytest.approx(-np.sort(-full, None)[:top_k], abs=1e-5)
        assert full[pairs.rows, pairs.columns] == pytest.approx(pairs.log_scores)
    log_cutoff = np.quantile(full, 0.99) + 1e-4
    above_cutoff = scorer.find_top_k(rows, lattices.size, log_cutoff=log_cutoff)
    assert (above_cutoff.columns != NO_COLUMN).sum(axis=1).tolist() == (full >= log_cutoff).sum(
        1
    ).tolist()


@pytest.mark.parametrize("score", SCORES)
@pytest.mark.parametrize("seed", range(4))
def test_prefix_filter_loses_no_pair_of_long_phrases(seed, score):
    random = np.random.default_rng(seed)
    words = [*ORDINARY_WORDS, "family", "either", "several", "often", "and"]
    texts = []
    for _ in range(40):  # groups of similar phrases, with edits that shift the rest
        text = list(random.choice(words, random.integers(3, 12)))
        for _ in range(6):
            index, deleted, inserted = random.integers((0, 0, 0), (len(text), 3, 3))
            texts.append(
                " ".join([*text[:index], *random.choice(words, inserted), *text[index + deleted :]])
            )
    lattices = fc.Model(snr=6 * seed - 6).compile(list(filter(None, texts))).phrases.lattices
    scorer, rows = (
        lattices.build_scorer(score, range(lattices.size)),
        lattices.get_row_operand(score),
    )
    rows = rows.with_groups(range(lattices.size))
    full = lattices.compute_log_scores(lattices, list_all_pairs(lattices.size), score).reshape(
        lattices.size, -1
    )
    np.fill_diagonal(full, -np.inf)
    for log_cutoff in np.quantile(full, [0.9, 0.98, 0.99, 0.998]) + 1e-4:
        pairs = scorer.find_best_pairs(rows, full.size, log_cutoff=log_cutoff)
        actual = set(zip(pairs.rows, pairs.columns, strict=True))
        assert actual == set(zip(*np.nonzero(full >= log_cutoff), strict=True))
        assert pairs.log_scores == pytest.approx(full[pairs.rows, pairs.columns], abs=1e-4)
    assert scorer.find_top_k(rows, 2).log_scores == pytest.approx(-np.sort(-full)[:, :2], abs=1e-4)


@pytest.mark.parametrize("seed", range(4))
def test_consecutive_pair_scores_equal_indexed_pair_scores(tmp_path, seed):
    model, words = build_random_model(tmp_path, seed)
    lattices = model.compile_phrases(sample_phrases(words, seed, 60)[:20]).lattices
    expected = lattices.compute_log_scores(lattices, range(lattices.size))
    assert score_consecutive_pairs(model.channel, lattices.channel_input) == pytest.approx(
        expected, abs=1e-8
    )


@pytest.mark.parametrize("seed", range(8))
def test_homophones_equal_brute_force(tmp_path, seed):
    model, words = build_random_model(tmp_path, seed, words=12, max_pronunciations=1 + seed // 2)
    lattices = model.compile(sample_phrases(words, seed, 150, 1 + seed)).phrases.lattices
    pairs = list_all_pairs(lattices.size)
    homophones = pairs[
        np.isfinite(lattices.compute_log_scores(lattices, pairs, IDENTITY_SCORE))
    ].tolist()
    assert sorted(lattices.get_homophone_pairs().T.tolist()) == [
        [a, b] for a, b in homophones if a != b
    ]


@pytest.mark.parametrize("score", SCORES)
def test_hundred_phone_phrases_equal_pynini(score):
    model = fc.Model()
    phrases = [LONG_PHRASE.format("five"), LONG_PHRASE.format("nine"), "stop"]
    vocabulary = model.compile(phrases)
    assert len(model.compare(*phrases[:2]).alignment) >= 100
    logs = vocabulary.phrases.get_scorer(score).compute_matrix(
        vocabulary.phrases.lattices.get_row_operand(score), log=True
    )
    for row, column in (0, 1), (0, 2), (2, 1):
        expected = compute_reference_log_score(model, phrases[row], phrases[column], score)
        # Tropical arcs have single precision, which shows in so large a cost.
        assert logs[row, column] == pytest.approx(expected, abs=1e-3 if score == "dp" else 1e-4)


@pytest.mark.parametrize("score", SCORES)
def test_scores_that_underflow_a_double_still_rank_and_normalise(score):
    model, words = fc.Model(snr=18), ("oil", "sixths", "shrimps")
    vocabulary = model.compile([" ".join([word] * 150) for word in words])
    nearest = vocabulary.nearest(" ".join(["oil"] * 150), score=score)
    assert np.isfinite([neighbour.log_score for neighbour in nearest]).all()
    assert nearest[0].log_score > nearest[1].log_score
    assert nearest[1].log_score < np.log(np.finfo(float).tiny)
    rows = vocabulary.matrix(score, normalize=True).scores
    assert rows.sum(axis=1) == pytest.approx(1)
    assert rows.argmax(axis=1).tolist() == [0, 1, 2]


def test_sentence_has_far_fewer_arcs_than_pronunciations():
    sentence = "the data for either route to the address of our family can be read"
    acceptors = fc.Model().compile_phrases([sentence]).lattices.channel_input
    assert sum_path_weights(acceptors.raise_weights(0))[0] > 2000
    assert acceptors.arc_counts[0] < 100
    assert sum_path_weights(acceptors)[0] == pytest.approx(1, 1e-5)


def test_every_kind_of_worker_gives_the_same_results():
    vocabulary = fc.Model().compile("digit-triples")

    def run_queries(workers):
        pairs = vocabulary.worst_pairs(10, workers=workers)
        return (
            vocabulary.matrix(workers=workers).scores.tobytes(),
            list(vocabulary.nearest_each(top=3, workers=workers)),
            [(pair.a, pair.b, pair.score) for pair in pairs],
        )

    with ProcessPoolExecutor(1, get_context("spawn")) as processes:
        assert run_queries(1) == run_queries(3) == run_queries(processes)
