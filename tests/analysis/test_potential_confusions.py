from collections import Counter

import numpy as np
import pytest

from fst_confuse import Entry, InputError, Model
from fst_confuse.analysis import analyze, potential_confusions


def test_table_3_of_cox_and_vinagre(build_two_phone_model):
    analysis = analyze(
        build_two_phone_model("x,80,20,0", "y,30,70,0", "<eps>,0,0,0").compile(["x y", "y x"])
    )
    assert analysis.mean_diagonal == pytest.approx(0.56 / 0.62)
    assert analysis.delta.mean == pytest.approx(0.50 / 0.62)
    assert (analysis.winners, analysis.delta.count) == (2, 2)


@pytest.mark.parametrize("score", ["dp", "forward", "bhattacharyya"])
def test_statistics_match_the_full_matrix(write_grammar, monkeypatch, score):
    monkeypatch.setattr(potential_confusions, "_CELLS_PER_BLOCK", 1)
    vocabulary = Model(snr=-15).compile(
        write_grammar("(kilo | lima | echo | oscar | golf | mike | papa) <digit>")
    )
    matrix, analysis = vocabulary.matrix(score, normalize=True), analyze(vocabulary, score=score)
    probabilities, is_incorrect = matrix.scores, ~np.eye(70, dtype=bool)
    assert analysis.mean_diagonal == pytest.approx(probabilities.diagonal().mean(), rel=1e-5)
    assert analysis.winners == (probabilities.argmax(axis=1) == range(70)).sum()

    deltas = (probabilities.diagonal()[:, None] - probabilities)[is_incorrect]
    for quantile, value in analysis.delta.quantiles.items():
        assert value == pytest.approx(
            np.quantile(deltas, quantile, method="inverted_cdf"), abs=2e-5
        )
    histogram = np.histogram(deltas, analysis.delta.edges)[0] / deltas.size
    assert analysis.delta.shares == pytest.approx(histogram, abs=1e-3)

    closest = np.where(is_incorrect, probabilities, 0).argmax(axis=1)
    for position, confusions in enumerate(analysis.by_position):
        pairs = [
            (matrix.rows[row].split()[position], matrix.rows[column].split()[position])
            for row, column in enumerate(closest)
        ]
        is_changed = np.array([spoken != heard for spoken, heard in pairs])
        assert {
            (spoken, heard): count for spoken, heard, count in confusions.list_word_errors()
        } == Counter(pair for pair in pairs if pair[0] != pair[1])
        assert confusions.kept == pytest.approx(1 - is_changed.mean())
        if is_changed.any():
            expected = probabilities[range(70), closest][is_changed].mean()
            assert confusions.probability == pytest.approx(expected, rel=1e-4)
    assert analysis.by_word.to_matrix().scores.sum(axis=1) == pytest.approx(1)


def test_tied_competitors_have_equal_weight(model):
    analysis = analyze(model.compile(["right", "write", "rite", "november"]))
    assert analysis.winners == pytest.approx(2)
    assert analysis.by_word.rows["right"] == {"write": 0.5, "rite": 0.5}


def test_synonyms_count_as_correct(model):
    texts = ["go right", "go write", "go left"]
    tagged = [Entry(text, meaning=tag) for text, tag in zip(texts, "rrl", strict=True)]
    for vocabulary in (model.compile(tagged), model.compile(texts, synonyms=[["right", "write"]])):
        analysis = analyze(vocabulary)
        assert (analysis.winners, analysis.delta.count) == (3, 4)
        assert analysis.by_word.rows["right"] == {"left": 1}


def test_single_phrase_has_no_competitor(model):
    analysis = analyze(model.compile(["hello there"]))
    assert (analysis.mean_diagonal, analysis.delta, analysis.closest, analysis.by_position) == (
        1,
        None,
        (),
        (),
    )


def test_sampled_rows_are_a_subset_of_all_rows(model):
    vocabulary = model.compile("digit-triples")
    sampled = analyze(vocabulary, sample=50)
    assert (sampled.size, sampled.analysed, sampled.delta.count) == (1000, 50, 50 * 999)
    all_closest = {competitor[:2] for competitor in analyze(vocabulary).closest}
    assert {competitor[:2] for competitor in sampled.closest} < all_closest
    with pytest.raises(InputError, match="at least 1"):
        analyze(vocabulary, sample=0)


@pytest.mark.parametrize("score", ["dp", "bhattacharyya"])
def test_lattice_search_finds_the_same_closest_competitors(
    model, force_lattice_search, monkeypatch, score
):
    vocabulary = model.compile("alpha-digits")
    enumerated = analyze(vocabulary, score=score)
    monkeypatch.setattr(potential_confusions, "MAX_MATRIX_CELLS", 1)
    searched = analyze(force_lattice_search(vocabulary), score=score, sample=40)
    assert searched.mean_diagonal is None
    assert searched.winners == 40  # a phrase is not its own competitor
    assert len(searched.closest) >= 40
    assert {competitor[:2] for competitor in searched.closest} < {
        competitor[:2] for competitor in enumerated.closest
    }
