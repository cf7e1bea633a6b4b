"""The distribution of Cox and Vinagre's delta (Eq. 7), accumulated in a fixed-size histogram.

In a row of the row-normalised confusion matrix, each incorrect phrase has a delta: the correct
phrase's probability minus its own. Delta lies between -1 and 1.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from fst_confuse.fsa.batch import Floats

QUANTILES = (0.0, 0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 1.0)
_BINS_PER_UNIT = 100_000  # values are rounded to five decimals
_MAX_SUMMARY_BINS = 50


@dataclass(frozen=True)
class DeltaDistribution:
    """Summary statistics of delta.

    Attributes:
        count: The number of pairs of a row and an incorrect phrase.
        quantiles: The value at each of `QUANTILES`, to five decimals.
        edges: The bin edges of a histogram.
        shares: The fraction of the values in each bin.
    """

    count: int
    mean: float
    quantiles: Mapping[float, float]
    edges: tuple[float, ...]
    shares: tuple[float, ...]


class DeltaHistogram:
    """Counts rounded delta values."""

    def __init__(self) -> None:
        self._counts = np.zeros(2 * _BINS_PER_UNIT + 1, np.int64)
        self._sum = 0.0

    def add_values(self, deltas: Floats) -> None:
        self._sum += float(deltas.sum())
        bins = (deltas * _BINS_PER_UNIT + (_BINS_PER_UNIT + 0.5)).astype(np.int64)
        self._counts += np.bincount(bins, minlength=len(self._counts))

    def compute_distribution(self) -> DeltaDistribution | None:
        """Summarise the values added so far, or return None if there are none."""
        occupied_bins = np.flatnonzero(self._counts)
        if not len(occupied_bins):
            return None
        cumulative_counts = np.cumsum(self._counts)
        count = int(cumulative_counts[-1])
        ranks = np.ceil(np.array(QUANTILES) * count).clip(1)
        quantiles = (cumulative_counts.searchsorted(ranks) - _BINS_PER_UNIT) / _BINS_PER_UNIT

        first_bin, end_bin = int(occupied_bins[0]), int(occupied_bins[-1]) + 1
        starts = np.arange(first_bin, end_bin, math.ceil((end_bin - first_bin) / _MAX_SUMMARY_BINS))
        edges = (np.append(starts, end_bin) - 0.5 - _BINS_PER_UNIT) / _BINS_PER_UNIT
        fractions = np.add.reduceat(self._counts, starts) / count
        return DeltaDistribution(
            count=count,
            mean=self._sum / count,
            quantiles=dict(zip(QUANTILES, quantiles.tolist(), strict=True)),
            edges=tuple(edges.tolist()),
            shares=tuple(fractions.tolist()),
        )
