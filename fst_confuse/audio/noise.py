"""Additive noise sources: white noise, synthetic babble, or an audio file."""

from functools import cache
from pathlib import Path

import numpy as np

from fst_confuse.audio import voices
from fst_confuse.audio.cache import Cache
from fst_confuse.audio.waveform import Samples, read_samples, resample
from fst_confuse.errors import InputError

BABBLE_VOICE_COUNT = 12  # with this many, the synthetic quality of each voice is masked
BABBLE_SECONDS = 20

_BABBLE_SENTENCES = (
    "my cousin usually takes the early ferry because the bridge gets so crowded before lunch",
    "nobody could explain why the orchard had produced such a huge measure of fruit that year",
    "she thought the joke was rather childish although everyone else seemed to enjoy it",
    "we should ask whether the village bakery is still making those little ginger biscuits",
)


def sample_noise(kind: str, length: int, rate: int, rng: np.random.Generator) -> Samples:
    """Return `length` samples of `white` noise, `babble`, or the audio file at the path `kind`.

    Babble and files are read from a random offset, and wrap around.
    """
    if kind == "white":
        return rng.standard_normal(length)
    if kind == "babble":
        source = _synthesize_babble(rate)
    elif Path(kind).exists():
        source = _read_noise_file(kind, rate, Path(kind).stat().st_mtime)
    else:
        raise InputError(f"'{kind}' is not a noise; give white, babble or an audio file")
    return source.take(rng.integers(len(source)) + np.arange(length), mode="wrap")


@cache
def _read_noise_file(path: str, rate: int, _modification_time: float) -> Samples:
    """Read a file once. `_modification_time` is only a cache key."""
    return read_samples(path, rate)


@cache
def _synthesize_babble(rate: int) -> Samples:
    """Mix alternately male and female espeak-ng voices at equal power."""
    rng = np.random.default_rng(0)
    mixture = np.zeros(BABBLE_SECONDS * voices.SAMPLE_RATE)
    for index in range(BABBLE_VOICE_COUNT):
        variant = f"{'mf'[index % 2]}{1 + index // 2 % 4}"
        voice = voices.load_voice(f"{voices.ESPEAK_PREFIX}en-us+{variant}", Cache())
        text = " ".join(rng.permutation(_BABBLE_SENTENCES))
        speech = voice.synthesize(text, speed=rng.uniform(0.9, 1.2))
        shifted = np.roll(speech, rng.integers(len(speech)))
        mixture += np.resize(shifted, len(mixture)) / speech.std()
    return resample(mixture, voices.SAMPLE_RATE, rate)
