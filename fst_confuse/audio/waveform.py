"""Read, resample and encode mono waveforms."""

import io
import math
import wave
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from fst_confuse.errors import InputError, LimitError, SourceLocation, import_extra
from fst_confuse.files import Source, read_bytes

Samples = NDArray[np.float64]

MAX_SECONDS = 120
MIN_SECONDS = 0.1
SILENCE_PEAK_TO_PEAK = 1e-4  # about three 16-bit quantisation steps
RESAMPLING_PADDING_SECONDS = 0.02  # prevents circular wrap-around from the end to the start
PCM_FULL_SCALE = 32_768
PCM_PEAK = PCM_FULL_SCALE // 2  # -6 dBFS


def read_samples(path: Source, rate: int) -> Samples:
    """Return the loudest channel of an audio file, with no DC offset, resampled to `rate`."""
    soundfile, location = import_extra("soundfile", "audio"), SourceLocation(str(path))
    read_bytes(Path(path))  # reports an unreadable file, and protects it from being overwritten
    try:
        with (
            Path(path).open("rb") as stream,
            soundfile.SoundFile(stream.fileno(), closefd=False) as audio_file,
        ):
            file_rate = audio_file.samplerate
            if audio_file.frames > MAX_SECONDS * file_rate:
                message = f"it is over {MAX_SECONDS} s long; split it into utterances"
                raise LimitError(message, location)
            channels = audio_file.read(always_2d=True)
    except soundfile.SoundFileError as error:
        message = "it is empty, corrupt or not audio; save it as WAV or FLAC"
        raise InputError(message, location) from error
    if len(channels) < MIN_SECONDS * file_rate:
        raise InputError(f"it is under {MIN_SECONDS} s long; record it again", location)
    if not np.isfinite(channels).all():
        raise InputError("some of its samples are NaN or infinite; save it again", location)
    # Not a downmix, in which channels of opposite phase would cancel.
    samples = channels[:, channels.std(axis=0).argmax()]
    if np.ptp(samples) <= SILENCE_PEAK_TO_PEAK:
        raise InputError("it is silent; record it again", location)
    return resample(samples - samples.mean(), file_rate, rate)


def resample(samples: Samples, source_rate: int, target_rate: int) -> Samples:
    """Resample by FFT. Importing scipy.signal for this would double a short command's run time."""
    if source_rate == target_rate:
        return samples
    block_size = source_rate // math.gcd(source_rate, target_rate)
    block_count = math.ceil((len(samples) + RESAMPLING_PADDING_SECONDS * source_rate) / block_size)
    fft_size = block_size * fft.next_fast_len(block_count, real=True)
    spectrum = fft.rfft(samples, fft_size, norm="forward")
    padded = fft.irfft(spectrum, fft_size * target_rate // source_rate, norm="forward")
    return np.asarray(padded[: len(samples) * target_rate // source_rate])


def encode_pcm(samples: Samples) -> NDArray[np.int16]:
    """Return little-endian 16-bit samples, peak-normalised to `PCM_PEAK`."""
    return np.asarray(np.round(samples * (PCM_PEAK / np.abs(samples).max())), "<i2")


def encode_wav(samples: Samples, rate: int) -> bytes:
    """Return the contents of a peak-normalised 16-bit mono WAV file."""
    buffer = io.BytesIO()
    with wave.open(buffer, "wb") as writer:
        writer.setnchannels(1)
        writer.setsampwidth(2)
        writer.setframerate(rate)
        writer.writeframes(encode_pcm(samples).tobytes())
    return buffer.getvalue()
