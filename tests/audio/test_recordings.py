import subprocess
import sys

import numpy as np
import pytest
from scipy import signal

from fst_confuse.audio.recordings import normalize_words

soundfile = pytest.importorskip("soundfile")


def test_distance_is_independent_of_rate_format_and_channels(
    cli_json, recogniser_path, synthesize_speech, write_file, tmp_path
):
    mono = synthesize_speech("you", 7)
    formats = {
        "plain.wav": (16_000, [1], "PCM_16"),
        "low.flac": (8000, [1], "PCM_16"),
        "stereo.flac": (44_100, [1, 0.5], "PCM_24"),
        "opposite.wav": (48_000, [1, -1], "FLOAT"),
        "right only.WAV": (22_050, [0, 0.1], "PCM_32"),
    }
    for name, (rate, gains, subtype) in formats.items():
        samples = np.outer(signal.resample_poly(mono, rate, 16_000), gains)
        soundfile.write(tmp_path / name, samples, rate, subtype)
    manifest = write_file("m.csv", "File,Word\n" + "".join(f"{name},You.\n" for name in formats))
    result = cli_json("audio", "test", recogniser_path, manifest)
    distances = [trial["distance"] for trial in result["results"]]
    assert result["accuracy"] == 1
    assert distances == pytest.approx([distances[0]] * 5, rel=0.05)


def test_normalize_words_ignores_case_punctuation_and_unicode_form():
    assert (
        normalize_words(" “Ｇo,  Cafe\u0301’s!” ")
        == normalize_words("go café's")
        == ("go", "café's")
    )


@pytest.fixture
def manifest_with_bad_files(write_manifest):
    """A manifest of valid and invalid files, and the expected message for each invalid one."""
    manifest, noise = (
        write_manifest(speakers=range(4)),
        np.random.default_rng(0).normal(0, 0.1, 16_000),
    )
    directory = manifest.parent
    soundfile.write(directory / "silent.wav", np.full(8000, 0.1), 8000)
    soundfile.write(directory / "short.wav", noise[:0], 8000)
    soundfile.write(directory / "long.wav", noise, 100)
    soundfile.write(directory / "nan.wav", np.r_[noise, np.nan], 8000, "FLOAT")
    soundfile.write(directory / "cut.flac", noise, 8000)
    (directory / "cut.flac").write_bytes((directory / "cut.flac").read_bytes()[:9000])
    (directory / "empty.wav").touch()
    (directory / "text.raw").write_text("not audio")
    causes = {
        "silent.wav": "silent", "short.wav": "under 0.1 s", "long.wav": "over 120 s",
        "nan.wav": "NaN", "cut.flac": "corrupt", "empty.wav": "empty",
        "text.raw": "not audio", "missing.wav": "check the path",
    }  # fmt: skip
    header, rows = manifest.read_text().split("\n", 1)
    manifest.write_text("\n".join([header, *(f"{name}\tah\t0" for name in causes), rows]))
    return manifest, causes


@pytest.fixture(params=["train", "test", "verify", "measure"])
def command(request, recogniser_path):
    return {
        "train": ["audio", "train"],
        "test": ["audio", "test", recogniser_path],
        "verify": ["audio", "verify"],
        "measure": ["channel", "measure"],
    }[request.param]


def test_bad_files_are_reported_and_skipped(cli, command, manifest_with_bad_files, tmp_path):
    manifest, causes = manifest_with_bad_files
    notes = cli(*command, manifest, "-o", tmp_path / "out").stderr.splitlines()
    skipped = [note for note in notes if "skipped" in note]
    assert len(skipped) == len(causes)
    for name, cause in causes.items():
        assert any(cause in note.partition(f"{name}: ")[2] for note in skipped), name
    assert (tmp_path / "out").stat().st_size


def test_no_usable_recording_is_an_error(cli, command, write_file, tmp_path):
    manifest = write_file("m.tsv", "path\ttext\nmissing.wav\tah\n")
    assert "none of the recordings" in cli(*command, manifest, "-o", tmp_path / "o", code=2).stderr


def test_missing_extra_gives_one_error_with_the_install_command(
    cli, command, evaluation_manifest, monkeypatch, tmp_path
):
    for module in ("soundfile", "pocketsphinx", "sklearn"):
        monkeypatch.setitem(sys.modules, module, None)
    (error,) = cli(
        *command, evaluation_manifest, "-o", tmp_path / "out", code=2
    ).stderr.splitlines()
    assert 'pip install ".[audio]"' in error


def test_import_needs_no_extra_and_the_core_does_not_import_audio():
    program = (
        "import sys, fst_confuse; fst_confuse.Model; assert 'fst_confuse.audio' not in sys.modules;"
        "import fst_confuse.audio;"
        "assert not {'soundfile', 'pocketsphinx', 'sklearn', 'scipy.signal'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def test_recording_is_never_overwritten(cli, recogniser_path, write_manifest):
    manifest = write_manifest(["ah"], [7])
    wav_path = manifest.parent / "ah-7.wav"
    before = wav_path.read_bytes()
    assert (
        "an input" in cli("audio", "test", recogniser_path, manifest, "-o", wav_path, code=2).stderr
    )
    assert wav_path.read_bytes() == before


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("path\ttext\na.wav\t\n", "m.tsv:2: give both"),
        ("path\tspeaker\na.wav\tme\n", "text"),
        ("path\ttext\n", "no recordings"),
    ],
)
def test_invalid_manifest_is_reported(cli, recogniser_path, write_file, text, message):
    assert (
        message in cli("audio", "test", recogniser_path, write_file("m.tsv", text), code=2).stderr
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--band", "wide"], "two frequencies"),
        (["--band", "3400-300"], "low edge"),
        (["--band", "5000-6000"], "Nyquist frequency is 4000 Hz"),
        (["--snr", "nan"], "SNR"),
        (["--grammar", "digits", "--length", 2], "sets the length"),
    ],
)
def test_invalid_options_are_reported(cli, recogniser_path, evaluation_manifest, options, message):
    assert (
        message
        in cli("audio", "test", recogniser_path, evaluation_manifest, *options, code=2).stderr
    )
