import math
from itertools import pairwise, product

import numpy as np
import pytest

from fst_confuse import Entry, InputError, LimitError, Model
from fst_confuse.analysis import simulate
from fst_confuse.analysis.map_decoders import LatticeMapDecoder, ListMapDecoder
from fst_confuse.analysis.word_errors import DELETED, compute_word_outcomes
from fst_confuse.scoring import trellis
from fst_confuse.scoring.sampling import sample_channel_outputs
from fst_confuse.scoring.weights import get_edit_weights
from fst_confuse.search.grammar_search import GrammarSearch

TABLE_WITH_EPSILON = ("x,72,18,10", "y,27,63,10", "<eps>,6,4,0")
SUBSTITUTION_ONLY_TABLE = ("x,80,20,0", "y,30,70,0", "<eps>,0,0,0")


def index_by_label(results):
    return {item.label: item for item in results}


@pytest.mark.parametrize(
    ("a", "b", "min_error"),
    [("x y", "y x", 0.3059), ("x y", "y", 0.1248), ("x x y", "y y", 0.1612)],
)
def test_two_phrase_error_matches_the_enumerated_bayes_error(
    build_two_phone_model, a, b, min_error
):
    (result,) = simulate(build_two_phone_model(*TABLE_WITH_EPSILON).compile([a, b]), se=0.001)
    assert result.snr is None
    assert result.se <= 0.001
    assert 1 - result.accuracy == pytest.approx(min_error, abs=0.003)


@pytest.mark.parametrize(
    ("a", "b"), [("five", "nine"), ("wait", "eight"), ("for the record", "four records")]
)
def test_two_phrase_error_matches_compare(a, b):
    model = Model(snr=-6, rules="connected")
    pair, (result,) = model.compare(a, b), simulate(model.compile([a, b]), -6, se=0.001)
    tolerance = 3 * math.hypot(result.se, pair.min_error_se)
    assert 1 - result.accuracy == pytest.approx(pair.min_error, abs=tolerance)


def test_accuracy_with_priors_matches_enumeration(build_two_phone_model):
    priors = {"x x y": 0.6, "x y y": 0.3, "y x x": 0.09, "y y y": 0.01}
    channel = {"xx": 0.8, "xy": 0.2, "yx": 0.3, "yy": 0.7}
    phrase_accuracies, word_accuracy = dict.fromkeys(priors, 0.0), 0.0
    for heard in product("xy", repeat=3):
        likelihoods = {
            phrase: math.prod(
                channel[first + second] for first, second in zip(phrase.split(), heard, strict=True)
            )
            for phrase in priors
        }
        decoded = max(priors, key=lambda phrase: priors[phrase] * likelihoods[phrase])
        phrase_accuracies[decoded] += likelihoods[decoded]
        for phrase, prior in priors.items():
            correct_words = sum(
                first == second
                for first, second in zip(phrase.split(), decoded.split(), strict=True)
            )
            word_accuracy += prior * likelihoods[phrase] * correct_words / 3
    vocabulary = build_two_phone_model(*SUBSTITUTION_ONLY_TABLE).compile(
        [Entry(text, prior=prior) for text, prior in priors.items()]
    )
    (result,) = simulate(vocabulary, draws=200_000)
    expected_accuracy = sum(priors[phrase] * phrase_accuracies[phrase] for phrase in priors)
    assert result.accuracy == pytest.approx(expected_accuracy, abs=3 * result.se)
    assert result.word_accuracy == pytest.approx(word_accuracy, abs=3 * result.word_se)
    for item in result.phrases:
        assert item.accuracy == pytest.approx(phrase_accuracies[item.label], abs=3 * item.se)
    assert (
        index_by_label(result.phrases)["y y y"].draws > 20_000
    )  # oversampled, despite its low prior


def test_standard_error_matches_the_deviation_over_seeds(model):
    vocabulary = model.compile(
        [Entry(word, prior=prior) for prior, word in enumerate(["bee", "dee", "pea"], 1)]
    )
    results = [simulate(vocabulary, -6, draws=500, seed=seed)[0] for seed in range(100)]
    standard_deviation = np.std([result.accuracy for result in results])
    assert 0.75 < standard_deviation / np.mean([result.se for result in results]) < 1.2


@pytest.mark.parametrize("channel", ["human", "radio", "non-native"])
def test_accuracy_falls_as_noise_rises(channel):
    results = simulate(Model(channel=channel).compile("digit-triples"))
    assert [result.snr for result in results] == [12, 6, 0, -6, -12, -18]
    assert all(result.se <= 0.005 for result in results)
    assert all(
        higher_snr.accuracy > lower_snr.accuracy for higher_snr, lower_snr in pairwise(results)
    )
    assert all(
        higher_snr.word_accuracy > lower_snr.word_accuracy
        for higher_snr, lower_snr in pairwise(results)
    )


def test_channel_table_is_unchanged_unless_an_snr_is_given():
    digits = Model(channel="asr-telephone").compile("digits")
    assert [result.snr for result in simulate(digits, draws=10)] == [None]
    assert [result.snr for result in simulate(digits, [3, -3, 3], draws=10)] == [3, -3]


def test_seeded_result_is_independent_of_other_snrs_and_workers(model):
    digits = model.compile("digits")
    single_snr_result = simulate(digits, 0, draws=2000, workers=1)[0]
    assert single_snr_result == simulate(digits, [-6, 0], draws=2000, workers=2)[1]
    assert single_snr_result != simulate(digits, 0, draws=2000, seed=1)[0]


def test_homophone_ties_are_random_and_synonyms_are_correct(model):
    (result,) = simulate(model.compile(["right", "write", "rite", "november"]), 18)
    accuracies = [item.accuracy for item in result.phrases]
    assert accuracies == pytest.approx([1 / 3, 1 / 3, 1 / 3, 1], abs=0.04)
    tagged = model.compile([Entry("right", meaning="r"), Entry("write", meaning="r")])
    declared = model.compile(["turn right", "turn write"], synonyms=[["right", "write"]])
    for vocabulary in (tagged, declared):
        (result,) = simulate(vocabulary, 0)
        assert (result.accuracy, result.word_accuracy) == (1, 1)
        assert 0 < result.se < 0.001


def test_optional_word_errors_are_counted_separately(model, write_grammar):
    (result,) = simulate(model.compile(write_grammar("open [a] file")), -6)
    assert result.optional == pytest.approx(1 - result.accuracy)
    assert result.optional > 0.01
    assert index_by_label(result.words)["a"].taken_for == ""


def test_phrase_with_zero_prior_is_never_decoded(model):
    (result,) = simulate(model.compile([Entry("five", prior=1), Entry("nine", prior=0)]), -6)
    assert result.accuracy == 1
    assert result.phrases[0][:2] == ("nine", 0)


def test_words_are_aligned(model):
    phrases = model.compile_phrases(["one two three", "one three", "one nine three"])
    outcomes = compute_word_outcomes(phrases, np.array([0, 0, 1]), np.array([1, 2, 0]))
    texts = {DELETED: "-"} | dict(enumerate(word.text for word in phrases.compiler.words))
    assert (
        " ".join(texts[index] for index in outcomes.heard_words)
        == "one - three one nine three one three"
    )


@pytest.mark.parametrize("rules", [None, "connected"])
@pytest.mark.parametrize("snr", [6, -12])
def test_both_decoders_return_the_map_phrase(write_grammar, force_lattice_search, rules, snr):
    source = write_grammar(
        "(/5/ for | /1/ eight | /2/ the next) [<digit>] (/1/ two | /9/ ten | /3/ nine)"
    )
    vocabulary = Model(rules=rules, snr=snr).compile(source)
    phrases, channel = vocabulary.phrases, vocabulary.components.channel
    rng, forward = np.random.default_rng(0), get_edit_weights(channel, "forward")
    spoken = rng.integers(len(phrases), size=150)
    heard = sample_channel_outputs(forward, phrases.lattices.channel_input, spoken, rng)
    pairs = np.array(list(product(range(len(phrases)), range(len(spoken)))))
    likelihoods = trellis.compute_log_totals(forward, phrases.lattices.channel_input, heard, pairs)
    posteriors = likelihoods.reshape(len(phrases), -1).T + np.log(phrases.priors)

    list_decoded = ListMapDecoder(phrases, channel, 1).decode_outputs(heard, spoken, rng)
    index_by_labels = {phrases.get_word_labels(index): index for index in range(len(phrases))}
    paths = LatticeMapDecoder(force_lattice_search(vocabulary).grammar_search, 2).decode_outputs(
        heard, rng
    )
    for decoded in (list_decoded, [index_by_labels[path] for path in paths]):
        assert posteriors[range(len(spoken)), decoded] == pytest.approx(posteriors.max(1), abs=1e-4)
    assert (list_decoded != spoken).any()


def test_lattice_decoder_breaks_homophone_ties_at_random(model, write_grammar):
    vocabulary = model.compile(write_grammar("(right | write) <digit> <digit> <digit> <digit>"))
    words = index_by_label(simulate(vocabulary, 18, draws=1500)[0].words)
    assert [words[word].accuracy for word in ("right", "write")] == pytest.approx(
        [0.5, 0.5], abs=0.07
    )


def test_lattice_and_list_simulations_agree(model, write_grammar):
    searched = model.compile(
        write_grammar("(/3/ left | /1/ right) <digit> <digit> <digit> [please]")
    )
    enumerated = model.compile(
        [Entry(" ".join(words), prior=prior) for words, prior in searched.grammars[0].phrases()]
    )
    assert searched.grammar_search and not enumerated.grammar_search
    lattice_result, list_result = (
        simulate(vocabulary, -3, draws=4000)[0] for vocabulary in (searched, enumerated)
    )
    assert lattice_result.accuracy == pytest.approx(
        list_result.accuracy, abs=3 * math.hypot(lattice_result.se, list_result.se)
    )
    assert lattice_result.word_accuracy == pytest.approx(
        list_result.word_accuracy, abs=3 * math.hypot(lattice_result.word_se, list_result.word_se)
    )


def test_search_errors_and_failures_are_reported(model, monkeypatch):
    callsigns = model.compile("callsigns")
    assert simulate(callsigns, -6, draws=200)[0].missed == 0
    (words,) = callsigns.grammars[0].sample(1, seed=1)
    constant_phrase = tuple(callsigns.grammars[0].words.index(word) + 1 for word in words)
    monkeypatch.setattr(
        GrammarSearch, "decode_map", lambda _, heard: [constant_phrase] * heard.size
    )
    assert simulate(callsigns, 12, draws=200)[0].missed == 1
    monkeypatch.setattr(GrammarSearch, "decode_map", lambda _, heard: [()] * heard.size)
    with pytest.raises(LimitError, match="too long"):
        simulate(callsigns, 12, draws=200)


def test_large_grammar_is_never_enumerated(model):
    callsigns = model.compile("callsigns")
    high_snr, low_snr = simulate(callsigns, [6, -6], se=0.02)
    assert "phrases" not in vars(callsigns)
    assert high_snr.accuracy > low_snr.accuracy > 0
    assert (len(high_snr.words), high_snr.phrases) == (36, ())


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"se": 0}, InputError, "standard error"),
        ({"se": math.nan}, InputError, "standard error"),
        ({"draws": 0}, InputError, "at least 1"),
        ({"draws": 10**9}, LimitError, "limit"),
        ({"snrs": [0, 40]}, InputError, "40 dB"),
    ],
)
def test_invalid_options_are_rejected(model, options, error, message):
    with pytest.raises(error, match=message):
        simulate(model.compile("digits"), **options)
