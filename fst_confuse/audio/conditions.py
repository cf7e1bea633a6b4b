"""Signal degradations: reverberation, spectral tilt, band-pass filtering and additive noise."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fst_confuse.audio.noise import sample_noise
from fst_confuse.audio.waveform import Samples
from fst_confuse.errors import InputError

BANDS = {"telephone": (300.0, 3400.0), "radio": (300.0, 2500.0)}
FILTER_ORDER = 8  # 48 dB per octave on each side of the band
TILT_PIVOT_HZ = 1000.0  # the frequency of unit gain
TILT_MIN_HZ = 100.0  # the gain is constant below this, or a negative tilt would diverge at 0 Hz
POWER_FRAME_SECONDS = 0.02
ACTIVE_POWER_RATIO = 0.01  # frames within 20 dB of the loudest count as speech
MAX_REVERB_SECONDS = 3.0


@dataclass(frozen=True, kw_only=True)
class Condition:
    """An acoustic condition under which speech is recognised. The default is the identity.

    Attributes:
        band: The cutoff frequencies in Hz of a Butterworth band-pass filter, which is applied to
            both the speech and the noise.
        snr: The ratio of active speech power to added noise power, in dB. None adds no noise.
        tilt: The spectral slope applied to the speech, in dB per octave.
        noise: `white`, `babble`, or the path of an audio file.
        reverb: The reverberation time (RT60), in seconds.
    """

    band: tuple[float, float] | None = None
    snr: float | None = None
    tilt: float = 0.0
    noise: str = "white"
    reverb: float = 0.0

    def __post_init__(self) -> None:
        if self.band and not 0 < self.band[0] < self.band[1]:
            raise InputError(
                "a band needs a low edge above 0 Hz and then a high one, as in 300-3400"
            )
        if not (abs(self.snr or 0) <= 200 and abs(self.tilt) <= 24):
            raise InputError("give an SNR within 200 dB of 0, and a tilt within 24 dB per octave")
        if not 0 <= self.reverb <= MAX_REVERB_SECONDS:
            raise InputError(f"give a reverberation time of 0 to {MAX_REVERB_SECONDS:g} seconds")

    def apply(self, samples: Samples, rate: int, rng: np.random.Generator) -> Samples:
        """Return `samples` after reverberation, tilt, filtering and noise, in that order."""
        speech = self._add_reverberation(samples, rate, rng)
        speech = self._apply_band_pass(self._apply_tilt(speech, rate), rate)
        if self.snr is None:
            return speech
        noise = self._apply_band_pass(sample_noise(self.noise, len(speech), rate, rng), rate)
        noise_power = _compute_active_power(speech, rate) / 10 ** (self.snr / 10)
        return speech + noise * math.sqrt(noise_power / np.mean(noise**2))

    def _add_reverberation(self, samples: Samples, rate: int, rng: np.random.Generator) -> Samples:
        """Convolve with decaying noise of the same energy as the direct path (Polack's model)."""
        length = round(self.reverb * rate)
        if not length:
            return samples
        impulse_response = rng.standard_normal(length) * np.logspace(0, -3, length)
        impulse_response /= np.linalg.norm(impulse_response)
        impulse_response[0] = 1
        fft_size = len(samples) + length
        spectrum = np.fft.rfft(samples, fft_size) * np.fft.rfft(impulse_response, fft_size)
        # The tail is truncated where it has decayed by 30 dB.
        return np.fft.irfft(spectrum, fft_size)[: len(samples) + length // 2]

    def _apply_tilt(self, samples: Samples, rate: int) -> Samples:
        if not self.tilt:
            return samples
        frequencies = np.maximum(np.fft.rfftfreq(len(samples), 1 / rate), TILT_MIN_HZ)
        gain = 10 ** (self.tilt * np.log2(frequencies / TILT_PIVOT_HZ) / 20)
        return np.fft.irfft(np.fft.rfft(samples) * gain, len(samples))

    def _apply_band_pass(self, samples: Samples, rate: int) -> Samples:
        if self.band is None:
            return samples
        from scipy import signal  # slow to import

        low, high = self.band
        if low >= rate / 2:
            raise InputError(
                f"the recogniser's Nyquist frequency is {rate // 2} Hz; lower the band"
            )
        if high < rate / 2:
            sections = signal.butter(FILTER_ORDER, (low, high), "bandpass", fs=rate, output="sos")
        else:
            sections = signal.butter(FILTER_ORDER, low, "highpass", fs=rate, output="sos")
        return np.asarray(signal.sosfilt(sections, samples))


def describe_conditions(conditions: Sequence[Condition]) -> str:
    """Return a summary such as "babble at 20, 10, 5 dB, 300-3400 Hz"."""
    snrs_by_condition: dict[Condition, list[float | None]] = {}
    for condition in conditions:
        snrs_by_condition.setdefault(replace(condition, snr=None), []).append(condition.snr)
    descriptions = []
    for condition, snrs in snrs_by_condition.items():
        parts = []
        if None in snrs:
            parts.append("no added noise")
        if snr_list := ", ".join(f"{snr:g}" for snr in snrs if snr is not None):
            parts.append(f"{condition.noise} at {snr_list} dB")
        if condition.reverb:
            parts.append(f"{condition.reverb:g} s of reverberation")
        if condition.band:
            parts.append("{:g}-{:g} Hz".format(*condition.band))
        if condition.tilt:
            parts.append(f"a tilt of {condition.tilt:g} dB")
        descriptions.append(", ".join(parts))
    return "; ".join(descriptions)


def _compute_active_power(samples: Samples, rate: int) -> float:
    """Return the mean power of the speech frames, so that pauses do not affect the SNR."""
    frame_size = min(round(POWER_FRAME_SECONDS * rate), len(samples))
    frames = samples[: len(samples) // frame_size * frame_size].reshape(-1, frame_size)
    powers = np.mean(frames**2, axis=1)
    return float(powers[powers >= ACTIVE_POWER_RATIO * powers.max()].mean())
