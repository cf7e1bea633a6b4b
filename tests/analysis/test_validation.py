import math
import random

import numpy as np
import pytest

from fst_confuse import Entry, InputError
from fst_confuse.analysis import ranking, validate, validation


def sample_phrase_pairs(vocabulary, count):
    rng = random.Random(0)
    return list({tuple(rng.sample(vocabulary.phrases.texts, 2)): 0 for _ in range(count)})


@pytest.mark.parametrize("score", ["bhattacharyya", "forward", "dp"])
def test_ranks_and_bands_match_the_full_matrix(model, score):
    vocabulary = model.compile("nato")
    matrix, pairs = vocabulary.matrix(score), sample_phrase_pairs(vocabulary, 40)
    counts = range(1, len(pairs) + 1)
    rows = [(*pair, count) for pair, count in zip(pairs, counts, strict=True)]
    result = validate(rows, vocabulary, score=score, band_width=1.5)

    distances, index_by_text = (
        -np.log(matrix.scores),
        {text: index for index, text in enumerate(matrix.rows)},
    )
    np.fill_diagonal(distances, np.nan)
    observed_distances = [distances[index_by_text[a], index_by_text[b]] for a, b in pairs]
    expected = [
        1 + (distances[index_by_text[a]] < distance).sum()
        for (a, _), distance in zip(pairs, observed_distances, strict=True)
    ]
    assert {confusion[:2]: confusion.rank for confusion in result.confusions} == dict(
        zip(pairs, expected, strict=True)
    )
    repeated_ranks = np.repeat(expected, counts)
    assert result.mean_reciprocal_rank == pytest.approx((1 / repeated_ranks).mean())
    assert (result.mean_rank, result.median_rank) == (
        repeated_ranks.mean(),
        np.median(repeated_ranks),
    )
    assert result.compute_top_k_accuracy(10) == pytest.approx((repeated_ranks <= 10).mean())
    assert result.compute_metrics()["mean_reciprocal_rank"][1] == pytest.approx(
        np.mean(1 / np.arange(1, 26))
    )

    edges, spoken = (
        [*np.arange(10) * 1.5, 1e9],
        distances[list({index_by_text[a] for a, _ in pairs})],
    )
    expected_pair_counts = np.histogram(spoken[~np.isnan(spoken)], edges)[0]
    assert [band.pairs for band in result.bands] == expected_pair_counts.tolist()
    assert [band.confused for band in result.bands] == np.histogram(observed_distances, edges)[
        0
    ].tolist()


def test_correct_homophone_and_empty_responses_are_unranked(model):
    vocabulary = model.compile(
        [Entry("yes", meaning="y"), Entry("yep", meaning="y"), "right", "write", "light", "less"]
    )
    rows = [
        ("Yes!", "yes", 5), ("yes", "yep", 2), ("right", "write", 3), ("right", "", 4),
        ("right", "<eps>"), ("<eps>", "yes"), ("right", "light"), ("RIGHT", "light", 2),
        ("yes", "less"), ("yes", "light", 0),
    ]  # fmt: skip
    result = validate(rows, vocabulary)
    assert result.unranked == {"correct": 7, "homophones": 3, "no_response": 5}
    assert {
        (confusion.heard, confusion.count, confusion.rank, confusion.rivals)
        for confusion in result.confusions
    } == {
        ("light", 3, 1, 4),
        ("less", 1, 1, 4),
    }


def test_ties_get_their_mean_rank_and_out_of_vocabulary_phrases_are_ranked(model):
    vocabulary = model.compile(["light", "right", "write", "november"])
    result = validate([("light", "write"), ("light", "november"), ("right", "ride")], vocabulary)
    assert [
        (confusion.heard, confusion.rank, confusion.outside) for confusion in result.confusions
    ] == [
        ("ride", 1, True),
        ("write", 1.5, False),
        ("november", 3, False),
    ]


def test_lattice_search_gives_the_same_ranks_up_to_the_maximum(
    model, force_lattice_search, monkeypatch
):
    vocabulary = model.compile("alpha-digits")
    pairs = [
        *sample_phrase_pairs(vocabulary, 12),
        ("kilo five", "kilo nine"),
        ("kilo five", "kilo fine"),
    ]
    enumerated = {confusion[:2]: confusion for confusion in validate(pairs, vocabulary).confusions}
    monkeypatch.setattr(validation, "_MAX_ENUMERATED_PHRASES", 0)
    monkeypatch.setattr(ranking, "MAX_SEARCHED_RANK", 100)
    searched = validate(pairs, force_lattice_search(vocabulary)).confusions
    assert {confusion.beyond for confusion in searched} == {True, False}
    for confusion in searched:
        if confusion.beyond:
            assert 100 <= confusion.rank <= enumerated[confusion[:2]].rank + 1
        else:
            assert confusion == enumerated[confusion[:2]]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([], "no observations"),
        ([("five", "five")], "add the mistakes"),
        (["no"], "observations:1"),
        ([("five", "nine"), ("five",)], "observations:2"),
        ([("five", "nine", -1)], "count"),
        ([("five", "nine", "many")], "count"),
        ([("five", "nine", math.nan)], "count"),
        ([(5, 9)], "spoken, heard"),
    ],
)
def test_invalid_observations_are_rejected(model, rows, message):
    with pytest.raises(InputError, match=message):
        validate(rows, model)


def test_observed_confusion_rate_falls_with_distance(model, shared):
    words = shared / "words"
    result = validate(words / "eccc_dev_pairs.tsv", model.compile(words / "candidates.txt"))
    rates = [band.rate for band in result.bands if band.confused >= 20]
    assert rates == sorted(rates, reverse=True)
    assert rates[0] > 100 * rates[-1]
