import numpy as np
import pytest
from scipy import signal

SAMPLE_RATE = 16_000
FORMANTS = {"aa": (730, 1090, 2440), "iy": (270, 2290, 3010), "uw": (300, 870, 2240)}
VOWELS_BY_WORD = {"ah": "aa aa", "e": "iy iy", "i": "aa iy", "ow": "aa uw", "you": "iy uw"}


def _synthesize_word(word, rng, pitch, formant_scale):
    """Filter a pulse train through three formants, interpolated between two vowels."""
    block_count = int(rng.integers(28, 36))
    start, end = (
        formant_scale * np.array(FORMANTS[vowel]) for vowel in VOWELS_BY_WORD[word].split()
    )
    excitation = signal.lfilter(
        [1], [1, -0.9], np.arange(160 * block_count) % (SAMPLE_RATE // pitch) == 0
    )
    blocks = excitation.reshape(block_count, -1)
    for track in np.linspace(start, end, block_count).T:
        state = np.zeros(2)
        for block, frequency in zip(blocks, track, strict=True):
            denominator = [1, -2 * 0.98 * np.cos(2 * np.pi * frequency / SAMPLE_RATE), 0.98**2]
            block[:], state = signal.lfilter([sum(denominator)], denominator, block, zi=state)
    samples = np.diff(blocks.ravel())
    return np.pad(
        0.3 * samples / np.abs(samples).max() * signal.windows.tukey(len(samples), 0.2), 800
    )


@pytest.fixture(scope="session")
def synthesize_speech():
    """A function from text to 16 kHz samples. `speaker` sets the pitch and the formant scale."""

    def synthesize_text(text, speaker=0):
        rng = np.random.default_rng([speaker, *text.encode()])
        pitch, formant_scale = 100 + 7 * speaker, 0.95 + 0.03 * (speaker * 3 % 5)
        words = np.concatenate(
            [_synthesize_word(word, rng, pitch, formant_scale) for word in text.split()]
        )
        return np.pad(words, 2400) + rng.normal(0, 3e-4, len(words) + 4800)

    return synthesize_text


@pytest.fixture(scope="session")
def write_manifest(synthesize_speech, tmp_path_factory):
    """A function that writes each speaker's recording of each text, and returns the manifest."""
    soundfile = pytest.importorskip("soundfile")

    def write_recordings(texts=VOWELS_BY_WORD, speakers=(7, 8)):
        directory, rows = tmp_path_factory.mktemp("speech"), ["path\ttext\tspeaker\n"]
        for speaker in speakers:
            for text in texts:
                name = f"{text[:20]}-{speaker}.wav"
                soundfile.write(directory / name, synthesize_speech(text, speaker), SAMPLE_RATE)
                rows.append(f"{name}\t{text}\t{speaker}\n")
        (directory / "manifest.tsv").write_text("".join(rows))
        return directory / "manifest.tsv"

    return write_recordings


@pytest.fixture(scope="session")
def train_manifest(write_manifest):
    return write_manifest(speakers=range(5))


@pytest.fixture(scope="session")
def evaluation_manifest(write_manifest):
    return write_manifest()


@pytest.fixture(scope="session")
def recogniser_path(train_manifest, tmp_path_factory):
    """The path of a template recogniser trained on `train_manifest`."""
    from fst_confuse.audio import train

    path = tmp_path_factory.mktemp("model") / "words.npz"
    train(train_manifest).save(path)
    return path
