"""A channel's confusion table as a heat map."""

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from fst_confuse.report.figures import LITERAL_TEXT_OPTIONS
from fst_confuse.report.formatting import format_snr_suffix

if TYPE_CHECKING:
    from fst_confuse.channel import Channel

_MIN_PROBABILITY = 1e-3  # the lower end of the colour scale
_CELL_INCHES = 0.17
_MAX_FULL_SIZE_COLUMNS = 120  # a wider table is scaled down, to bound the image's memory


def plot_channel(channel: "Channel", *, contexts: bool = False) -> Figure:
    """Plot P(heard phone | spoken phone) on a log scale, with one row for each spoken phone.

    The last column holds the deletions and the last row the insertions. With `contexts`, each
    phone's context-dependent rows follow its own.
    """
    row_count = len(channel.spoken if contexts else channel.phones)
    row_order = np.argsort(channel.plain_rows[:row_count], kind="stable")
    cells = np.maximum(channel.table[[*row_order, -1]], _MIN_PROBABILITY)
    cells[-1, -1] = np.nan  # epsilon to epsilon is not a confusion
    scale = min(1, _MAX_FULL_SIZE_COLUMNS / cells.shape[1])
    margin_inches = (1.5, 2.5)
    height, width = np.array(cells.shape) * scale * _CELL_INCHES + margin_inches
    figure = Figure(figsize=(max(width, 5), max(height, 4)), layout="constrained")
    axes = figure.subplots()
    image = axes.imshow(cells, cmap="Blues", norm=LogNorm(_MIN_PROBABILITY, 1))
    text_options: dict[str, Any] = LITERAL_TEXT_OPTIONS | {"fontsize": 8 * scale}
    column_labels = [*channel.heard, "deleted"]
    row_labels = [*(channel.spoken[row] for row in row_order), "inserted"]
    axes.set_xticks(range(len(column_labels)), column_labels, rotation=90, **text_options)
    axes.set_yticks(range(len(row_labels)), row_labels, **text_options)
    axes.tick_params(top=contexts, labeltop=contexts)
    axes.set(xlabel="heard", ylabel="spoken")
    axes.set_title(channel.name + format_snr_suffix(channel.snr), **LITERAL_TEXT_OPTIONS)
    figure.colorbar(image, label="probability", shrink=min(1, 5 / height))
    return figure
