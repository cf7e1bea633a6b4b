import json

import numpy as np
import pytest

from fst_confuse.audio import Condition, Recogniser, evaluate, features, read_manifest, train
from fst_confuse.audio.evaluation import Results, Trial
from fst_confuse.errors import LimitError
from fst_confuse.readers.observations import read_observations


@pytest.mark.parametrize("kind", features.FEATURE_KINDS)
def test_each_feature_kind_generalises_to_new_speakers(kind, train_manifest, evaluation_manifest):
    recogniser = train(train_manifest, kind=kind, templates=2)
    assert len(recogniser.labels) == 10
    assert evaluate(recogniser, evaluation_manifest).accuracy == 1


def test_one_recording_per_word_is_sufficient(write_manifest, evaluation_manifest):
    assert evaluate(train(write_manifest(speakers=[2])), evaluation_manifest).accuracy == 1


def test_imelda_is_more_robust_to_noise_than_the_cepstrum(
    recogniser_path, train_manifest, evaluation_manifest
):
    imelda, cepstrum = (
        evaluate(recogniser, evaluation_manifest, condition=Condition(snr=10)).accuracy
        for recogniser in (Recogniser.load(recogniser_path), train(train_manifest, kind="cepstrum"))
    )
    assert 1 - imelda < (1 - cepstrum) / 2


def test_cli_and_library_store_identical_arrays(cli, recogniser_path, train_manifest, tmp_path):
    cli("audio", "train", train_manifest, "-o", tmp_path / "again")
    with (
        np.load(recogniser_path, allow_pickle=False) as first,
        np.load(tmp_path / "again") as second,
    ):
        assert b'"version": 1' in first["json"].tobytes()
        assert all(np.array_equal(first[name], second[name]) for name in first)


def test_connected_words_are_decoded_under_each_syntax(
    cli_json, recogniser_path, write_manifest, write_file
):
    manifest = write_manifest(["ah you e", "i ow ah"], [7])

    def decode_with(*options):
        result = cli_json("audio", "test", recogniser_path, manifest, *options)
        return [trial["heard"] for trial in result["results"]]

    assert (
        decode_with()
        == decode_with("--connected")
        == decode_with("--length", 3)
        == ["ah you e", "i ow ah"]
    )
    assert [len(text.split()) for text in decode_with("--length", 2)] == [2, 2]
    grammar = write_file("g.gram", "#JSGF V1.0; grammar g; public <a> = (Ah | I) (you | ow) E;")
    assert decode_with("--grammar", grammar) == ["ah you e", "i ow e"]


def test_grammar_word_without_a_template_is_reported(
    cli, recogniser_path, evaluation_manifest, write_file
):
    grammar = write_file("g.gram", "#JSGF V1.0; grammar g;\npublic <a> = ah | zebra;")
    error = cli(
        "audio", "test", recogniser_path, evaluation_manifest, "--grammar", grammar, code=2
    ).stderr
    assert "g.gram:2: the recogniser has no template for 'zebra'" in error


def test_oversized_syntax_raises_limit_error(recogniser_path):
    with pytest.raises(LimitError, match="template frames"):
        Recogniser.load(recogniser_path).build_loop_syntax(50_000)


def test_distance_threshold_rejects_an_untrained_word(train_manifest, evaluation_manifest):
    recogniser = train([row for row in read_manifest(train_manifest) if row.text != "e"])
    before = evaluate(recogniser, evaluation_manifest)
    (point,) = (
        point for point in before.compute_rejection_curve() if np.isclose(point.no_decision, 0.2)
    )
    after = evaluate(recogniser, evaluation_manifest, reject_above=point.threshold)
    assert (before.no_decision, point.error) == (0, 0)
    assert [trial.spoken for trial in after.trials if not trial.heard] == ["e", "e"]


def test_insertions_and_deletions_count_as_half_errors():
    pairs = [("a b c", "a x c"), ("a b", "a"), ("a", "a b"), ("a b", ""), ("a b", "a b")]
    results = Results(tuple(Trial("", spoken, heard, 0) for spoken, heard in pairs))
    assert (results.accuracy, results.weighted_word_error) == (0.2, (1 + 0.5 + 0.5 + 1) / 10)


def test_validate_and_fit_read_the_confusions(cli, recogniser_path, evaluation_manifest, tmp_path):
    observed = tmp_path / "observed.tsv"
    cli(
        "audio",
        "test",
        recogniser_path,
        evaluation_manifest,
        "--snr",
        -10,
        "--confusions",
        observed,
    )
    assert sum(row.count for row in read_observations(observed)) == 10
    assert "rank" in cli("validate", observed).stdout
    assert "10 pairs" in cli("channel", "fit", observed).stderr


def test_confusions_file_can_be_json(cli, recogniser_path, evaluation_manifest, tmp_path):
    cli(
        "audio",
        "test",
        recogniser_path,
        evaluation_manifest,
        "--confusions",
        tmp_path / "seen.json",
    )
    assert sum(row["count"] for row in json.loads((tmp_path / "seen.json").read_text())) == 10


@pytest.mark.parametrize(
    "command",
    [
        "audio test absent.npz absent.csv --confusions nowhere/seen.tsv",
        "audio test absent.npz absent.csv --confusions seen.xlsx",
        "audio verify absent.csv --det nowhere/det.png",
        "audio verify absent.csv --save nowhere/verifier.npz",
        "channel measure absent.csv -o channel.xlsx",
    ],
)
def test_invalid_output_path_is_rejected_before_reading_input(cli, command):
    assert command.split()[-1] in cli(*command.split(), code=2).stderr


def test_counts_of_one_use_the_singular(cli, write_manifest, tmp_path):
    stderr = cli("audio", "train", write_manifest(["ah"], [1]), "-o", tmp_path / "one.npz").stderr
    assert "saved 1 template of 1 word\n" in stderr
