"""The detection error trade-off (DET) plot of a verifier."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.figure import Figure
from scipy.special import ndtri

from fst_confuse.report.audio import FALSE_CLAIM_LABELS

if TYPE_CHECKING:
    from fst_confuse.audio.verification import Verification

_TICK_PERCENTS = (0.5, 1, 2, 5, 10, 20, 40, 60, 80)
_LINE_STYLES = ("-", "--", "-.", ":")
_MIN_RATE = 1e-3  # outside the axes; a rate of 0 or 1 would have an infinite normal deviate


def plot_det_curves(verification: "Verification") -> Figure:
    """Plot false rejects against false accepts on probit axes, marking each equal error rate."""
    figure = Figure(figsize=(6, 6.8), layout="constrained")
    axes, ticks = figure.subplots(), ndtri(np.array(_TICK_PERCENTS) / 100)
    axes.axline((0, 0), slope=1, color="0.7", linewidth=0.8)
    for (kind, tradeoff), style in zip(verification.tradeoffs.items(), _LINE_STYLES, strict=False):
        equal_rate = tradeoff.equal_error_rate
        rates = np.clip(tradeoff.compute_curve()[1:], _MIN_RATE, 1 - _MIN_RATE)
        label = f"{FALSE_CLAIM_LABELS[kind]}: {equal_rate:.1%}"
        (line,) = axes.plot(*ndtri(rates), style, label=label)
        axes.plot(ndtri(equal_rate), ndtri(equal_rate), "o", color=line.get_color())
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks(ticks, [f"{percent:g}" for percent in _TICK_PERCENTS])
    axes.set(xlim=ticks[[0, -1]], ylim=ticks[[0, -1]])
    axes.set(xlabel="false claims accepted (%)", ylabel="true claims rejected (%)")
    axes.set_title(f"Detection error trade-off, {len(verification.words):,} recordings")
    axes.grid(color="0.92")
    figure.legend(title="equal error rate against", loc="outside lower center", ncols=2)
    return figure
