"""The best pairs of a list, against every pair on the trellis."""

import numpy as np
import pytest

import fst_confuse as fc
from fst_confuse.scoring.weights import IDENTITY_SCORE
from fst_confuse.search.list_search import ListSearch
from generators.random_inputs import ORDINARY_WORDS, SCORES, build_random_model, sample_phrases


def assert_equals_brute_force(phrase_set, score, *counts_and_cutoffs):
    pairs = np.argwhere(np.ones((len(phrase_set), len(phrase_set))))
    pairs = pairs[(np.less if score == "bhattacharyya" else np.not_equal)(*pairs.T)]
    logs, identity_logs = (
        phrase_set.lattices.compute_log_scores(phrase_set.lattices, pairs, s)
        for s in (score, IDENTITY_SCORE)
    )
    search = ListSearch(phrase_set, phrase_set, 1, np.arange(len(phrase_set)))
    for count, log_cutoff in counts_and_cutoffs:
        ranking = search.rank_pairs(score, count, log_cutoff)
        actual = np.stack((ranking.queries, ranking.candidates), axis=1)
        assert (
            sorted(actual[ranking.homophones].tolist()) == pairs[identity_logs > -np.inf].tolist()
        )
        expected = -np.sort(-logs[np.isinf(identity_logs) & (logs >= log_cutoff)])[:count]
        assert ranking.log_scores[~ranking.homophones] == pytest.approx(expected, abs=1e-4)
        assert len(np.unique(actual, axis=0)) == len(actual)


@pytest.mark.parametrize("score", SCORES)
@pytest.mark.parametrize("seed", range(4))
def test_rankings_equal_brute_force(tmp_path, seed, score):
    model, words = build_random_model(tmp_path, seed, words=9, max_pronunciations=1 + seed // 2)
    phrase_set = model.compile(sample_phrases(words, seed, 120, 4)).phrases
    assert_equals_brute_force(phrase_set, score, (1, -np.inf), (30, -np.inf), (10**6, -1.5))


def generate_sentences(seed):
    """Generate long phrases, and copies with words deleted, inserted or substituted."""
    random, words = np.random.default_rng(seed), [*ORDINARY_WORDS, "for", "our", "either", "1717"]
    phrases = [random.choice(words, random.integers(2, 14)).tolist() for _ in range(25)]
    for phrase in phrases * 2:
        index, deleted, inserted = (
            random.integers(len(phrase)) * random.integers(2),
            *random.integers(0, 3, 2),
        )
        phrases.append(
            [*phrase[:index], *random.choice(words, inserted), *phrase[index + deleted :]]
        )
    return [" ".join(phrase) for phrase in phrases if phrase]


@pytest.mark.parametrize("score", SCORES)
@pytest.mark.parametrize(("snr", "rules"), [(12, None), (0, "connected"), (-6, None)])
def test_long_phrases_rank_as_brute_force(snr, rules, score):
    model, texts = fc.Model(snr=snr, rules=rules), generate_sentences(snr + 6)
    phrase_set = model.compile(texts).phrases
    assert_equals_brute_force(
        phrase_set, score, (5, -np.inf), (120, -np.inf), (10**6, -3.5), (10**6, -12)
    )
    lattices, indices = phrase_set.lattices, np.arange(len(phrase_set))
    full = phrase_set.get_scorer(score).compute_matrix(lattices.get_row_operand(score), log=True)
    full[indices, indices] = -np.inf
    nearest = phrase_set.get_scorer(score).find_top_k(
        lattices.get_row_operand(score).with_groups(indices), 2, log_cutoff=-20
    )
    expected = -np.sort(-np.where(full < -20, -np.inf, full))[:, :2]
    assert nearest.log_scores == pytest.approx(expected, abs=1e-3)


def test_synonyms_are_ranked_unless_excluded():
    phrase_set = (
        fc.Model().compile([fc.Entry(word, meaning="x") for word in ("pin", "bin")]).phrases
    )
    for exclude_synonyms, expected in (True, 0), (False, 1):
        search = ListSearch(phrase_set, phrase_set, 1, np.arange(2), exclude_synonyms)
        assert len(search.rank_pairs("bhattacharyya", 5).queries) == expected


def test_a_mirrored_matrix_equals_one_scored_in_both_orders():
    model, texts = fc.Model(), [text for seed in range(3) for text in generate_sentences(seed)]
    vocabulary = model.compile(texts)
    mirrored, unmirrored = (
        vocabulary.matrix(against=x).scores for x in (None, model.compile(texts))
    )
    assert (mirrored == mirrored.T).all()
    assert not (unmirrored == unmirrored.T).all()
    assert mirrored == pytest.approx(unmirrored, rel=1e-4, abs=0)
