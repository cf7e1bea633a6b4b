"""Acoustic features and frame distances: LPC, mel cepstrum, and IMELDA.

IMELDA (Hunt, Richardson and Abbott, 1990) is a linear discriminant analysis (LDA) of a mel filter
bank: `imelda1` uses static features, and `imelda2` adds delta features. In this module `kind` is
one of `FEATURE_KINDS`.
"""

import functools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import fft, linalg

from fst_confuse.audio.dtw import Costs, Indices
from fst_confuse.audio.waveform import Samples

Frames = NDArray[np.floating[Any]]
"""[frame, feature]."""

FEATURE_KINDS = ("imelda2", "imelda1", "cepstrum", "lpc")
LDA_DIMENSIONS = {"imelda1": 10, "imelda2": 32}

SAMPLE_RATE = 8000  # telephone bandwidth, which every recording has
WINDOW_SIZE, HOP_SIZE, FFT_SIZE = 200, 80, 256  # 25 ms every 10 ms
PRE_EMPHASIS = 0.95
MEL_CHANNELS = 13
MIN_HZ, MAX_HZ = 100, 3900
SPECTRAL_FLOOR_DB = 60.0  # below the recording's strongest channel
# Power-law compression: close to a logarithm, but less sensitive to noise in weak channels.
COMPRESSION_EXPONENT = 0.05
CEPSTRAL_COEFFICIENTS = 12
LPC_ORDER = 8
ENERGY_WEIGHT = 0.02  # per dB of energy difference, added to the Itakura distance
# LDA regularisation: BASE_SHRINKAGE + SHRINKAGE_FRAMES / frame count, times the mean variance.
BASE_SHRINKAGE = 0.01
SHRINKAGE_FRAMES = 3000.0

_HAMMING = np.hamming(WINDOW_SIZE)
_BIN_HZ = np.fft.rfftfreq(FFT_SIZE, 1 / SAMPLE_RATE)
_VOWEL_BAND_WEIGHTS = ((_BIN_HZ > 200) & (_BIN_HZ < 3500)) / (1 + (_BIN_HZ / 700) ** 2)


class AcousticFeatures(NamedTuple):
    """A recording's frames before LDA, and each frame's level in dB relative to the loudest."""

    frames: Frames
    levels: NDArray[np.float64]

    @property
    def background(self) -> Frames:
        """The mean of the quietest tenth of the frames."""
        quietest = np.argsort(self.levels, kind="stable")[: 1 + len(self.levels) // 10]
        return np.asarray(self.frames[quietest].mean(axis=0))


def extract_features(samples: Samples, kind: str) -> AcousticFeatures:
    """Return gain-invariant features of `samples`, which are at `SAMPLE_RATE`."""
    emphasized = samples[1:] - PRE_EMPHASIS * samples[:-1]
    windows = np.lib.stride_tricks.sliding_window_view(emphasized, WINDOW_SIZE)[::HOP_SIZE]
    power = np.abs(fft.rfft(windows * _HAMMING, FFT_SIZE)) ** 2
    levels = 10 * np.log10(_normalize_power(power @ _VOWEL_BAND_WEIGHTS, floor_db=100))
    if kind == "lpc":
        return AcousticFeatures(_compute_lpc_frames(power), levels)
    filter_bank = _normalize_power(power @ _build_mel_filters())
    if kind == "cepstrum":
        cepstrum = fft.dct(10 * np.log10(filter_bank), norm="ortho")
        return AcousticFeatures(cepstrum[:, 1 : CEPSTRAL_COEFFICIENTS + 1], levels)
    static = SPECTRAL_FLOOR_DB * filter_bank**COMPRESSION_EXPONENT
    if kind == "imelda1":
        return AcousticFeatures(static, levels)
    deltas = _compute_deltas(static, radius=2)
    double_deltas = _compute_deltas(deltas, radius=3)
    long_deltas = _compute_deltas(static, radius=7)
    return AcousticFeatures(np.hstack([static, deltas, double_deltas, long_deltas]), levels)


def convert_to_references(frames: Frames, kind: str) -> Frames:
    """Convert frames to the representation of `references` in `compute_distances`."""
    if kind == "lpc":
        return np.column_stack([_compute_residual_weights(frames[:, :-1]), frames[:, -1]])
    return frames.astype(np.float32)


def compute_distances(frames: Frames, references: Frames, kind: str) -> Costs:
    """Return [frame, reference] distances: Itakura plus energy for LPC, otherwise Euclidean."""
    if kind == "lpc":
        ratios = frames[:, :-1] @ references[:, :-1].T
        energy = np.abs(frames[:, -1:] - references[:, -1])
        return np.asarray(np.log(np.maximum(ratios, 1)) + ENERGY_WEIGHT * energy, np.float32)
    frames = frames.astype(np.float32)
    squared: Costs = np.asarray(-2 * frames @ references.T, np.float32)
    squared += np.einsum("ij,ij->i", frames, frames)[:, None]
    squared += np.einsum("ij,ij->i", references, references)
    return np.sqrt(np.abs(squared, out=squared), out=squared)


def fit_lda(frames: Frames, classes: Indices, dimension: int) -> Frames:
    """Return the [feature, dimension] LDA projection, which whitens the within-class variance."""
    _, class_indices, sizes = np.unique(classes, return_inverse=True, return_counts=True)
    means = compute_class_means(frames, class_indices, len(sizes))
    between = np.cov(means, rowvar=False, fweights=sizes)
    # This form of the covariance avoids a centred copy of `frames`.
    within = (frames.T @ frames - means.T * sizes @ means) / (len(frames) - 1)
    shrinkage = BASE_SHRINKAGE + SHRINKAGE_FRAMES / len(frames)
    within += shrinkage * (np.diag(within).mean() + 1e-6) * np.eye(len(within))
    return np.asarray(linalg.eigh(between, within)[1][:, ::-1][:, :dimension])


def compute_class_means(frames: Frames, classes: Indices, class_count: int) -> Frames:
    sums = [np.bincount(classes, column, class_count) for column in frames.T]
    return np.asarray(np.transpose(sums) / np.bincount(classes, minlength=class_count)[:, None])


def _normalize_power(power: Frames, floor_db: float = SPECTRAL_FLOOR_DB) -> Frames:
    """Scale to a peak of 1, and add a floor `floor_db` below it."""
    return np.asarray(power / (power.max() or 1) + 10 ** (-floor_db / 10))


def _compute_deltas(frames: Frames, radius: int) -> Frames:
    """Return the linear regression slope over `radius` frames on each side."""
    offsets = np.arange(-radius, radius + 1)
    windows = np.clip(np.arange(len(frames))[:, None] + offsets, 0, len(frames) - 1)
    return np.asarray(2 * offsets / np.abs(offsets).sum() @ frames[windows])


@functools.cache
def _build_mel_filters() -> NDArray[np.float64]:
    """Return [FFT bin, channel] triangular filters, equally spaced on the mel scale."""
    edges = np.geomspace(MIN_HZ + 700, MAX_HZ + 700, MEL_CHANNELS + 2) - 700
    return np.transpose(
        [np.interp(_BIN_HZ, edges[i : i + 3], [0, 1, 0]) for i in range(MEL_CHANNELS)]
    )


def _compute_lpc_frames(power: Frames) -> Frames:
    """Return each frame's autocorrelation over its prediction residual, and its energy in dB."""
    autocorrelations = fft.irfft(_normalize_power(power))[:, : LPC_ORDER + 1]
    residual = np.sum(_compute_residual_weights(autocorrelations) * autocorrelations, axis=1)
    energy = 10 * np.log10(_normalize_power(autocorrelations[:, 0]))
    return np.column_stack([autocorrelations / residual[:, None], energy])


def _compute_residual_weights(autocorrelations: Frames) -> Frames:
    """Return the autocorrelation of each frame's LPC inverse filter, with nonzero lags doubled.

    Its dot product with another frame's autocorrelation is the filter's residual on that frame.
    """
    lags = np.arange(LPC_ORDER)
    toeplitz = autocorrelations[:, np.abs(lags[:, None] - lags)]
    predictor = np.linalg.solve(toeplitz, autocorrelations[:, 1:, None])[..., 0]
    inverse_filter = np.column_stack([np.ones(len(predictor)), -predictor])
    weights = fft.irfft(np.abs(fft.rfft(inverse_filter, 4 * LPC_ORDER)) ** 2)[:, : LPC_ORDER + 1]
    weights[:, 1:] *= 2
    return np.asarray(weights)
