"""Test the reference itself: against enumeration, worked values and pynini's composition."""

import math
from collections import defaultdict
from itertools import combinations, product

import numpy as np
import pynini
import pytest
from reference.bayes_error import ErrorEstimator
from reference.exported_model import export_model
from reference.reference_checker import ReferenceChecker, WorstPair, compare_with_reference
from reference.word_differences import get_difference, is_composed_of, list_edit_sequences

import fst_confuse as fc

CHANNEL = (["x", "y", "<eps>"], [[72, 18, 10], [27, 63, 10], [6, 4, 0]])
LEXICON = {"xy": "x y", "yx": "y x", "yy": "y y", "xxy": "x x y", "why": "y"}


def enumerate_heard_strings(strings):
    """Return P(T) under `CHANNEL` by expanding the generative process, for spoken `strings`."""
    insertion = {"x": 6 / 210, "y": 4 / 210}
    stop = 1 - sum(insertion.values())
    outputs = {"x": {"x": 0.72, "y": 0.18, "": 0.1}, "y": {"x": 0.27, "y": 0.63, "": 0.1}}
    insertions = {
        "".join(phones): stop * math.prod(map(insertion.get, phones))
        for length in range(7)
        for phones in product("xy", repeat=length)
    }

    def concatenate_distributions(prefixes, suffixes):
        result = defaultdict(float)
        for (prefix, p), (suffix, q) in product(prefixes.items(), suffixes.items()):
            if p * q > 1e-11:
                result[prefix + suffix] += p * q
        return result

    distribution = defaultdict(float)
    for string, weight in strings.items():
        heard = concatenate_distributions({"": weight}, insertions)
        for phone in string:
            heard = concatenate_distributions(
                concatenate_distributions(heard, outputs[phone]), insertions
            )
        for text, probability in heard.items():
            distribution[text] += probability
    assert sum(distribution.values()) == pytest.approx(1, abs=1e-5)
    return distribution


def compute_exact_error(first, second):
    return sum(min(probability, second.get(text, 0)) for text, probability in first.items()) / 2


def parse_difference(text):
    return get_difference(*(tuple(side.split()) for side in text.split("/")))


@pytest.mark.parametrize(
    ("spoken", "heard", "forward", "bayes_error"),
    [
        ("xy", "yx", 0.046527, 0.3059),
        ("xy", "why", 0.070464, 0.1248),
        ("why", "xy", 0.021139, 0.1248),
        ("xxy", "yy", 0.021948, 0.1612),
    ],
)
def test_estimator_matches_worked_values(tmp_path, spoken, heard, forward, bayes_error):
    vocabulary = fc.Model(lexicon=LEXICON, channel=CHANNEL).compile([spoken, heard])
    model = export_model(vocabulary, tmp_path)
    estimator = ErrorEstimator(model, seed=0)
    index = sorted([spoken, heard]).index(spoken)
    (labels,) = model.phrases[1 - index].strings
    likelihoods = estimator.compute_likelihoods(
        [index], np.array([labels], np.int16), np.array([len(labels)])
    )
    assert likelihoods[0, 0] == pytest.approx(forward, abs=1e-6)
    estimator.add_samples(~np.eye(2, dtype=bool), 100_000)
    assert estimator.errors[0, 1] == pytest.approx(bayes_error, rel=0.005)


def test_estimator_matches_enumeration_with_rules_and_pronunciations(tmp_path):
    lexicon_path = tmp_path / "lexiconp.txt"
    lexicon_path.write_text("ab 0.75 x\nab 0.25 x y\nba 0.5 y x\nba 0.5 x\nbb 1.0 y y\n")
    package_model = fc.Model(lexicon=lexicon_path, channel=CHANNEL, rules="y -> x / y _ @ 0.2")
    model = export_model(package_model.compile(["ab", "ab ba", "bb"]), tmp_path)
    # "ab ba" derives x y x twice. The rule does not apply across a word boundary.
    spoken_strings = [
        {"x": 0.75, "xy": 0.25},
        {"xyx": 0.375 + 0.125, "xx": 0.375, "xyyx": 0.125},
        {"yy": 0.8, "yx": 0.2},
    ]
    distributions = list(map(enumerate_heard_strings, spoken_strings))
    estimator = ErrorEstimator(model, seed=0)

    heard, lengths = estimator.sample_heard_strings(1, 200)
    texts = ["".join(" xy"[label] for label in row).strip() for row in heard]
    expected = [[distribution[text] for text in texts] for distribution in distributions]
    likelihoods = estimator.compute_likelihoods([0, 1, 2], heard, lengths)
    np.testing.assert_allclose(likelihoods, expected, rtol=1e-6, atol=1e-8)

    # Repeated estimates must be unbiased, and vary as their standard errors predict.
    z_scores = []
    for seed in range(50):
        estimator = ErrorEstimator(model, seed)
        estimator.add_samples(~np.eye(3, dtype=bool), 2000)
        for i, j in combinations(range(3), 2):
            exact = compute_exact_error(distributions[i], distributions[j])
            z_scores.append((estimator.errors[i, j] - exact) / estimator.standard_errors[i, j])
            assert not estimator.differs_significantly(exact)[i, j]
            assert estimator.differs_significantly(1.5 * exact)[i, j]
    assert abs(np.mean(z_scores)) < 0.3
    assert np.std(z_scores) == pytest.approx(1, abs=0.2)


def test_likelihoods_match_composition_with_context_dependent_channel(tmp_path):
    vocabulary = fc.Model(rules="connected").compile(["next stop for 115"])
    estimator = ErrorEstimator(export_model(vocabulary, tmp_path), seed=0)
    heard, lengths = estimator.sample_heard_strings(0, 5)
    lattice, channel = (pynini.Fst.read(str(tmp_path / f"{name}.fst")) for name in ("lattice", "C"))
    symbols, expected = channel.output_symbols(), []
    for labels, length in zip(heard.tolist(), lengths, strict=True):
        text = " ".join(map(symbols.find, labels[:length]))
        fst = lattice @ (channel @ pynini.accep(text, arc_type="log64", token_type=symbols))
        cost = pynini.shortestdistance(fst, delta=1e-12, reverse=True)[fst.start()]
        expected.append(math.exp(-float(cost)))
    np.testing.assert_allclose(
        estimator.compute_likelihoods([0], heard, lengths)[0], expected, 1e-5
    )


def test_checker_estimates_near_pairs_precisely_and_flags_homophones(tmp_path):
    package_model = fc.Model(lexicon=LEXICON, channel=CHANNEL)
    model = export_model(package_model.compile(["xy", "why", "yy", "why why"]), tmp_path)
    worst_pairs = ReferenceChecker(model, strict=False, seed=0).find_worst_pairs(0.125)
    pair = worst_pairs[parse_difference("xy / why")]
    assert pair.standard_error < 0.01 * pair.error
    assert pair.error == pytest.approx(0.1248, rel=0.03)
    assert worst_pairs[parse_difference("yy / why why")].error == math.inf


@pytest.mark.parametrize(
    ("difference", "components", "expected"),
    [
        ("on now up / off now down", ["on / off", "down / up"], True),
        ("on up / off down", ["on / off", "up / down"], True),
        ("on up / off down", ["on / off"], False),
        ("it on / on it", ["it /"], True),
        ("up / down", ["up /", "down /"], False),
    ],
)
def test_composition_of_differences(difference, components, expected):
    components = list(map(parse_difference, components))
    assert is_composed_of(parse_difference(difference), components) == expected


def test_edit_sequences_ignore_only_shared_words():
    first, same, other = (
        list_edit_sequences(parse_difference(text))
        for text in ("on now up / off now down", "on it up / off it down", "on it up / off it in")
    )
    assert first & same
    assert not first & other


@pytest.mark.parametrize(
    ("ratio", "verdict", "disagreement_count"),
    [
        (1.11, "pass", 2),
        (1.09, "pass", 0),
        (0.91, "fail", 0),
        (0.89, "fail", 2),
        (0.5, "incomplete", 1),
    ],
)
def test_comparison_tolerates_only_ten_percent(ratio, verdict, disagreement_count):
    difference = parse_difference("on / off")
    comparison = compare_with_reference(
        {difference: WorstPair(("on", "off"), 0.1 * ratio, 0.001)},
        0.1,
        verdict=verdict,
        failures=[difference] if verdict == "fail" else [],
        strict=False,
    )
    assert len(comparison.disagreements) == disagreement_count
