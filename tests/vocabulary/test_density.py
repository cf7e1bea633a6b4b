"""Neighbourhood statistics, compared with Levenshtein distances and the dense score matrix."""

import numpy as np
import pytest
from rapidfuzz.distance import Levenshtein

import fst_confuse as fc
from fst_confuse.search import list_finder
from fst_confuse.vocabulary import density
from generators.random_inputs import build_random_model, sample_phrases


@pytest.mark.parametrize("seed", range(3))
def test_every_statistic_equals_brute_force(tmp_path, seed, monkeypatch):
    monkeypatch.setattr(density, "_CELLS_PER_BATCH", 1)
    model, words = build_random_model(tmp_path, seed, words=9, max_pronunciations=2)
    texts = sample_phrases(words, seed, 70, 2)
    priors = np.random.default_rng(seed).uniform(1, 9, len(texts))
    vocabulary = model.compile(
        [fc.Entry(text, prior=prior) for text, prior in zip(texts, priors, strict=True)]
    )
    outputs = vocabulary.phrases.lattices.channel_output
    pronunciations = [
        [phones for phones, _ in outputs.iterate_paths(index)] for index in range(outputs.size)
    ]
    weighted_scores = vocabulary.matrix("forward").scores * priors
    rows = list(vocabulary.neighbourhoods())
    assert sum(row.density for row in rows) > 0
    for index, row in enumerate(rows):
        distances = np.array(
            [
                min(Levenshtein.distance(a, b) for a in pronunciations[index] for b in other)
                for other in pronunciations
            ]
        )
        competitor_terms = weighted_scores[index] * (distances > 0)
        assert row[:5] == pytest.approx(
            (
                texts[index],
                priors[index],
                sum(distances == 1),
                priors[distances == 1].sum(),
                sum(distances == 0) - 1,
            )
        )
        assert row.confusability == pytest.approx(
            competitor_terms.sum() / (competitor_terms.sum() + weighted_scores[index, index]), 1e-4
        )
        assert competitor_terms[texts.index(row.rival)] == pytest.approx(
            competitor_terms.max(), 1e-4
        )
    assert next(vocabulary.neighbourhoods([texts[3].upper()]))[1:] == pytest.approx(rows[3][1:])


def test_rare_word_is_more_confusable_than_its_frequent_neighbour(cli_json, write_file):
    path = write_file("words.txt", "think\nzinc\nthing\nyesterday\n")
    rows = {row["phrase"]: row for row in cli_json("density", "--queries", path, "--in", path)}
    assert [row["density"] for row in rows.values()] == [2, 1, 1, 0]
    assert rows["zinc"]["confusability"] > 2 * rows["think"]["confusability"]
    assert rows["zinc"]["rival"] == "think"


def test_rare_spellings_are_dropped_only_from_built_in_dictionaries():
    cat, two = fc.Model().compile("en-us").nearest_each(["cat", "two"])
    assert not {"catt", "kat", "katt"} & {rival.phrase for rival in cat}
    assert {"to", "too"} <= {rival.phrase for rival in two if rival.homophone}
    user_vocabulary = fc.Model().compile(["cat", "katt", "dog"])
    assert user_vocabulary.nearest("cat")[0].phrase == "katt"


def test_large_check_lists_only_high_scoring_pairs_and_warns(monkeypatch, caplog):
    monkeypatch.setattr(list_finder, "_MAX_UNPRUNED_CELLS", 0)
    vocabulary = fc.Model().compile(["turn left", "ten left", "yesterday's shopping"])
    assert [(pair.a, pair.b) for pair in vocabulary.check().pairs] == [("turn left", "ten left")]
    assert "only pairs that score 0.04 or more" in caplog.text
    assert len(vocabulary.worst_pairs()) == 3


def test_explicit_equal_priors_override_word_frequencies(tmp_path):
    model = fc.Model()
    with_priors = model.compile([fc.Entry("the", prior=1), fc.Entry("thaw", prior=1)])
    with_priors.save(tmp_path / "two.lattice")
    for vocabulary in with_priors, model.compile(tmp_path / "two.lattice"):
        assert [row.frequency for row in vocabulary.neighbourhoods("thaw")] == [1]
    assert next(model.compile(["the", "thaw"]).neighbourhoods()).frequency > 1000
