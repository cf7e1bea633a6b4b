"""Top-down endpoint detection (Wilpon, 1985): grow segments outwards from the energy peaks."""

import numpy as np
from numpy.typing import NDArray

BACKGROUND_PERCENTILE = 5
ABOVE_BACKGROUND_DB = 4.0
SEGMENT_RANGE_DB = 30.0  # a segment extends down to this far below the loudest vowel
PEAK_RANGE_DB = 15.0  # a segment's own peak must be within this of the loudest vowel
MIN_VOWEL_FRAMES = 5  # a shorter peak is a click
MIN_PAUSE_FRAMES = 15  # a shorter gap is a stop closure, as in "six"


def find_speech_segments(levels: NDArray[np.float64]) -> list[tuple[int, int]]:
    """Return (start, end) frames of each segment, loudest first, from frame levels in dB.

    If no speech is detected, the whole input is one segment.
    """
    padded = np.pad(levels, MIN_VOWEL_FRAMES // 2, "minimum")
    sustained = np.lib.stride_tricks.sliding_window_view(padded, MIN_VOWEL_FRAMES).min(axis=1)
    background = np.percentile(levels, BACKGROUND_PERCENTILE)
    threshold = max(background + ABOVE_BACKGROUND_DB, sustained.max() - SEGMENT_RANGE_DB)
    min_peak = max(threshold, sustained.max() - PEAK_RANGE_DB)
    crossings = np.flatnonzero(np.diff(levels > threshold, prepend=False, append=False))
    segments: list[tuple[int, int]] = []
    for start, end in crossings.reshape(-1, 2).tolist():
        if sustained[start:end].max() < min_peak:
            continue
        if segments and start - segments[-1][1] < MIN_PAUSE_FRAMES:
            start = segments.pop()[0]
        segments.append((start, end))
    if not segments:
        return [(0, len(levels))]
    return sorted(segments, key=lambda segment: -sustained[slice(*segment)].max())


def find_speech_span(
    levels: NDArray[np.float64], max_segments: int | None = None
) -> tuple[int, int]:
    """Return the (start, end) frames that cover the loudest `max_segments` segments, or all."""
    starts, ends = zip(*find_speech_segments(levels)[:max_segments], strict=True)
    return min(starts), max(ends)
