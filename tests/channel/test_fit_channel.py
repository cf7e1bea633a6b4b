"""Fitting a channel to pairs of spoken and heard text."""

import itertools

import numpy as np
import pytest
from scipy.special import log_softmax

import fst_confuse as fc
from fst_confuse.channel import Channel, load_channel
from fst_confuse.channel.noise import normalize_rows
from fst_confuse.fitting.learning import fit_channel
from fst_confuse.fitting.ranking import Shortlists, compute_ranking_gradient
from fst_confuse.scoring.phone_lattices import PhoneLattices

PHONES = ("a", "e", "o")
EPSILON_INDEX = len(PHONES)
TRUE_TABLE = np.array([[70, 20, 2, 8], [5, 90, 3, 2], [25, 5, 55, 15], [5, 1, 2, 92]]) / 100
INITIAL_TABLE = normalize_rows(1 + 9 * np.eye(4))


@pytest.fixture
def model(write_file):
    lexicon_path = write_file("letters.dict", "".join(f"{phone} {phone}\n" for phone in PHONES))
    return fc.Model(
        lexicon=lexicon_path, channel=Channel("initial", None, PHONES, PHONES, INITIAL_TABLE[None])
    )


def sample_pairs(count, seed=0):
    """Sample (spoken, heard) texts from TRUE_TABLE, one edit at a time."""
    rng = np.random.default_rng(seed)
    row_samples = [iter(rng.choice(4, 10 * count + 99, p=row).tolist()) for row in TRUE_TABLE]
    for spoken in rng.integers(3, size=(count, 3)).tolist():
        heard = []
        for phone in (*spoken, None):
            heard += iter(row_samples[EPSILON_INDEX].__next__, EPSILON_INDEX)  # insertions
            if phone is not None:
                heard.append(next(row_samples[phone]))
        yield tuple(
            " ".join(PHONES[index] for index in indices if index != EPSILON_INDEX)
            for indices in (spoken, heard)
        )


def test_fit_recovers_generating_channel(model):
    fit = fit_channel(sample_pairs(8_000), model=model)
    np.testing.assert_allclose(fit.channel.table, TRUE_TABLE, atol=0.015)
    assert fit.log_likelihood > fit.log_likelihood_before
    assert (fit.pair_count, round(fit.phone_count)) == (8_000, 24_000)


def test_fit_command_recovers_generating_channel(cli, write_file, model, tmp_path):
    log = write_file("log.csv", "ref,hyp\n" + "\n".join(map(",".join, sample_pairs(8_000))))
    initial_path = write_file("start.csv", ",a,e,o\na,8,1,1\ne,1,8,1\no,1,1,8")
    options = "--lexicon", tmp_path / "letters.dict", "--channel", initial_path
    cli("channel", "fit", log, *options, "-o", tmp_path / "fitted.tsv")
    np.testing.assert_allclose(load_channel(tmp_path / "fitted.tsv").table, TRUE_TABLE, atol=0.015)


def test_small_log_backs_off_to_initial_channel():
    human, rows = load_channel(), slice(0, 44)
    small_fit, large_fit = (
        fit_channel([("pin", "pin", 2 * count), ("pin", "tin", count)]).channel
        for count in (1, 300)
    )
    assert np.abs(small_fit.table - human.table)[rows].sum(axis=1).mean() < 0.5
    p_as_t = [
        channel.get_confusion_matrix(["p", "t"], "initial")[0, 1]
        for channel in (human, small_fit, large_fit)
    ]
    assert p_as_t[0] < p_as_t[1] < p_as_t[2] == pytest.approx(1 / 3, abs=0.02)


def test_count_equals_repeated_rows(model):
    counted = fit_channel([("a", "a", 3), ("a e", "", 2), ("o", "e", 0)], model=model)
    repeated = fit_channel([("a", "a")] * 3 + [("a e", "")] * 2, model=model)
    np.testing.assert_allclose(counted.channel.table, repeated.channel.table, atol=1e-6)


def test_log_of_only_errors_warns(model, caplog):
    fit_channel([("a", "e")], model=model)
    assert "every pair is a mistake" in caplog.text


@pytest.mark.parametrize(
    "pairs, message",
    [([], "no observations"), ([("a", "a"), ("a", "e", -1)], ":2: .*-1"), ([("a", "u")], "'u'")],
)
def test_invalid_pairs_are_rejected(model, pairs, message):
    with pytest.raises(fc.InputError, match=message):
        fit_channel(pairs, model=model)


def test_zero_probability_pair_is_named_in_error(write_file):
    no_indels = write_file("no-indels.csv", ",p,t,<eps>\np,8,2,0\nt,2,8,0\n<eps>,0,0,0")
    with pytest.raises(fc.InputError, match="never turn 'pin' into 'in'"):
        fit_channel([("pin", "in")], model=fc.Model(channel=no_indels))


def test_ranking_gradient_matches_finite_differences(model):
    lattices = model.compile_phrases(["a e", "o", "a o e", "e e"]).lattices
    shortlists = Shortlists(np.array([0]), np.array([[1, 2, 3]]), np.array([[1.0, 0, 2]]))

    def build_channel(table):
        return Channel("", None, PHONES, PHONES, table[None])

    def compute_objective(table):
        rescored = PhoneLattices(
            build_channel(table), lattices.channel_input, lattices.channel_output
        )
        log_scores = rescored.compute_log_scores(rescored, [(0, 1), (0, 2), (0, 3)])
        return shortlists.target_weights[0] @ log_softmax(4 * log_scores)

    cell_gradient, _ = compute_ranking_gradient(
        build_channel(TRUE_TABLE), lattices.channel_input.raise_weights(0.5), shortlists, 4
    )
    log_odds_gradient = cell_gradient - cell_gradient.sum(axis=1, keepdims=True) * TRUE_TABLE
    for cell in itertools.product(range(4), repeat=2):
        step = np.zeros((4, 4))
        step[cell] = 1e-3
        slope = (
            compute_objective(TRUE_TABLE * np.exp(step))
            - compute_objective(TRUE_TABLE * np.exp(-step))
        ) / 2e-3
        assert log_odds_gradient[cell] == pytest.approx(slope, abs=1e-4)


def test_recognizer_markup_tokens_are_ignored(model, caplog):
    clean = [("a e", "a e"), ("a o", "o"), ("e", ""), ("o", "")]
    with_markup = [
        ("<s> a e </s>", "a [NOISE] e"), ("a o", "*** o"), ("e", "<eps>"), ("o", "<sil>"),
        ("a", "<unk>"), ("<eps>", "a"),
    ]  # fmt: skip
    expected, actual = (
        fit_channel(rows, model=model).channel.table for rows in (clean, with_markup)
    )
    assert actual == pytest.approx(expected)
    assert "observations:5: leaving out" in caplog.text
    assert "2 in all" in caplog.text


def test_correct_response_is_detected_despite_case_and_punctuation(caplog):
    fit_channel([("lights on", "Lights on."), ("lights off", "lights on")])
    assert "every pair is a mistake" not in caplog.text and "under 100 pairs" in caplog.text
