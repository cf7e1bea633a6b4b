import numpy as np
import pytest

from fst_confuse.audio import Recording, Verifier, force, read_manifest, sphinx, verify
from fst_confuse.audio.classifiers import PhoneClassifiers
from fst_confuse.audio.impostors import build_edit_transducer, list_impostors
from fst_confuse.audio.verification import DetectionTradeoff
from fst_confuse.channel import load_channel
from fst_confuse.errors import InputError
from fst_confuse.phones import ENGLISH_PHONES

pytest.importorskip("pocketsphinx")
pytest.importorskip("sklearn")


@pytest.fixture(scope="module")
def alignments(train_manifest):
    return force(train_manifest)


@pytest.fixture(scope="module")
def verifier(alignments):
    return Verifier.train(alignments.cases)


@pytest.mark.parametrize("text", ["ow", "s ih k s", "t t uw"])
def test_impostors_are_all_single_edits_with_the_channel_odds(text):
    pronunciation, channel, expected = tuple(text.split()), load_channel("asr-wideband"), {}
    table, get_index = channel.table, channel.heard.index
    phones = [phone for phone in ENGLISH_PHONES if phone not in sphinx.NEAREST_PHONE]
    edits = [
        (n, n, (b,), table[-1, get_index(b)]) for n in range(len(pronunciation) + 1) for b in phones
    ]
    for n, a in enumerate(pronunciation):
        odds = table[get_index(a)] / table[get_index(a), get_index(a)]
        edits += [(n, n + 1, (b,), odds[get_index(b)]) for b in phones if b != a]
        if len(pronunciation) > 1:
            edits.append((n, n + 1, (), odds[-1]))
    for start, end, new, odds in edits:
        edited = pronunciation[:start] + new + pronunciation[end:]
        expected[edited] = expected.get(edited, 0) + odds
    result = list_impostors(pronunciation, build_edit_transducer(channel))
    assert {impostor.pronunciation: impostor.odds for impostor in result} == pytest.approx(expected)
    for impostor in result:
        rest = (
            impostor.pronunciation[: impostor.error_index]
            + impostor.pronunciation[impostor.error_index + 1 :]
        )
        if len(impostor.pronunciation) >= len(pronunciation):
            assert rest in (
                pronunciation,
                pronunciation[: impostor.error_index] + pronunciation[impostor.error_index + 1 :],
            )


def test_state_costs_cover_each_clip_and_favour_its_vowel(synthesize_speech):
    model, clips = (
        sphinx.AcousticModel(),
        [synthesize_speech("ah"), synthesize_speech("e"), synthesize_speech("you")],
    )
    costs = model.compute_state_costs(clips)
    assert [len(matrix) for matrix in costs] == pytest.approx([len(c) // 160 for c in clips], abs=2)
    aa, iy = (
        model.get_triphone_states(np.array([[model.phones.index(p)]]))[0, 0, 1]
        for p in ("aa", "iy")
    )
    margins = [(matrix[25:45, iy] - matrix[25:45, aa]).mean() for matrix in costs]
    assert margins[0] > 0 > margins[1]


def test_equal_error_rate():
    overlapping = DetectionTradeoff(np.array([2, 5, 6, 7]), np.array([0, 1, 3, 5.5]))
    assert (overlapping.equal_error_rate, overlapping.threshold) == (0.25, 5)
    assert DetectionTradeoff(np.array([2, 3]), np.array([0, 1])).equal_error_rate == 0
    assert DetectionTradeoff(np.ones(3), np.ones(5)).equal_error_rate == 0.5


@pytest.mark.parametrize("classifier", ["neural", "mixture"])
def test_classifiers_estimate_the_true_log_likelihood_ratio(classifier):
    incorrect, correct = np.random.default_rng(0).normal(size=(2, 3000, 2))
    fitted = PhoneClassifiers.fit(incorrect[:1500] - [1, 0], correct + np.array([1, 0]), seed=0)
    points = np.array([[-1, 0.5], [0, 0], [1, -0.5]])
    assert fitted.compute_log_ratios(points, classifier) == pytest.approx([-2, 0, 2], abs=0.4)


@pytest.mark.parametrize("classifier", ["neural", "mixture"])
def test_saved_verifier_gives_low_confidence_to_a_mislabelled_recording(
    classifier, verifier, write_manifest, cli_json
):
    manifest = write_manifest(speakers=[7])
    manifest.write_text(manifest.read_text() + "e-7.wav\tah\t7\n")
    verifier.save(verifier_path := manifest.with_name("verifier.npz"))
    result = cli_json(
        "audio", "verify", manifest, "--model", verifier_path, "--classifier", classifier
    )
    *correct, incorrect = (row["confidence"] for row in result["results"])
    assert incorrect < min(*correct, 0.1)
    direct = verify(force(manifest), verifier, classifier=classifier)
    assert [*correct, incorrect] == [word.confidence for word in direct.words]


def test_cross_validation_holds_out_each_speaker(alignments, monkeypatch, verifier):
    speaker_by_features = {
        case.features.tobytes(): case.recording.speaker for case in alignments.cases
    }
    was_in_training = []

    class Spy:
        def __init__(self, cases, seed):
            self.impostor_classifiers, self.training_speakers = (
                verifier.impostor_classifiers,
                {case.recording.speaker for case in cases},
            )

        def compute_confidence(self, phones, classifier):
            if phones.tobytes() in speaker_by_features:
                was_in_training.append(
                    speaker_by_features[phones.tobytes()] in self.training_speakers
                )
            return 0.5

    monkeypatch.setattr(Verifier, "train", Spy)
    verify(alignments)
    assert was_in_training == [False] * 25


def test_cli_reports_error_rates_and_saves_the_plot_and_verifier(
    cli, cli_json, train_manifest, evaluation_manifest, tmp_path
):
    det_path, verifier_path = tmp_path / "det.svg", tmp_path / "verifier.npz"
    result = cli_json("audio", "verify", train_manifest, "--det", det_path, "--save", verifier_path)
    assert result["equal_error_rate"]["one_phone"] < 0.2
    assert result["equal_error_rate"]["other_word"] < 0.1
    assert f"{result['equal_error_rate']['one_phone']:.1%}" in det_path.read_text()
    assert (
        "not a template recogniser"
        in cli("audio", "test", verifier_path, evaluation_manifest, code=2).stderr
    )


def test_results_are_independent_of_row_order(alignments, verifier, train_manifest):
    reversed_alignments = force(read_manifest(train_manifest)[::-1])
    assert verify(reversed_alignments, verifier).words[::-1] == verify(alignments, verifier).words
    retrained = Verifier.train(reversed_alignments.cases)
    assert verify(alignments, retrained).words == verify(alignments, verifier).words


def test_unalignable_recordings_are_skipped(write_manifest, verifier, caplog):
    short, long = read_manifest(write_manifest(["ah", " ".join(["e"] * 22)], [7]))
    texts = [("seven",) * 7, ("seven",) * 9]
    result = force([short, long, *(Recording(short.path, words) for words in texts)])
    assert list(verify(result, verifier).tradeoffs) == ["one_phone", "likely_one_phone", "phone"]
    assert len(result.skipped) == 3
    assert all(cause in caplog.text for cause in ("too short", "over 40 phones", "over 8 s"))
    with pytest.raises(InputError, match="training needs"):
        verify(result)
