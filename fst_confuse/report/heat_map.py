"""A score matrix as a heat map, with rows and columns ordered by hierarchical clustering."""

import numpy as np
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LogNorm, Normalize, PowerNorm
from matplotlib.figure import Figure
from scipy.cluster.hierarchy import leaves_list, linkage
from scipy.spatial.distance import pdist

from fst_confuse.errors import log_warning
from fst_confuse.files import Source
from fst_confuse.fsa.batch import Floats, Indices
from fst_confuse.report.figures import LITERAL_TEXT_OPTIONS, save_figure, truncate_label
from fst_confuse.search.results import Matrix

MAX_AXIS_LABELS = 120  # rows or columns; more labels would be illegible

_MIN_CELL_INCHES = 0.22
_MIN_FIGURE_INCHES = 3.2
_MAX_LABEL_LENGTH = 44
_LOG_SCALE_RANGE = 1e-6  # the ratio of the lowest to the highest score on a log colour scale


def save_heat_map(matrix: Matrix, target: Source) -> None:
    """Write `heat_map(matrix)` to `target`, a .png, .svg or .pdf file."""
    save_figure(heat_map(matrix), target)
    if max(matrix.scores.shape) > MAX_AXIS_LABELS:
        log_warning(
            f"drew only the phrases of the closest pairs, up to {MAX_AXIS_LABELS} on each side"
        )


def heat_map(matrix: Matrix) -> Figure:
    """Plot `matrix` with one row for each spoken phrase, and similar phrases adjacent.

    Of a matrix with over `MAX_AXIS_LABELS` rows or columns, only the closest pairs are plotted.
    """
    has_same_labels = list(matrix.rows) == list(matrix.columns)
    rows, columns = _select_closest_phrases(matrix.scores, has_same_labels)
    scores = matrix.scores[np.ix_(rows, columns)].astype(float)
    row_order = _order_by_clustering(scores)
    column_order = row_order if has_same_labels else _order_by_clustering(scores.T)
    cells = scores[np.ix_(row_order, column_order)]
    norm = _create_color_norm(matrix.score, cells)
    cells = cells.clip(norm.vmin or 0)
    if has_same_labels and np.allclose(cells.diagonal(), 1, atol=1e-3):
        np.fill_diagonal(cells, np.nan)  # a constant diagonal is drawn grey

    row_labels = [truncate_label(matrix.rows[row], _MAX_LABEL_LENGTH) for row in rows[row_order]]
    column_labels = [
        truncate_label(matrix.columns[column], _MAX_LABEL_LENGTH)
        for column in columns[column_order]
    ]
    cell_inches = max(_MIN_CELL_INCHES, _MIN_FIGURE_INCHES / max(cells.shape))
    height, width = cell_inches * np.array(cells.shape)
    # The cells fill the figure. Saving expands its bounding box to include labels and colour bar.
    figure = Figure(figsize=(width, height))
    axes = figure.add_axes((0, 0, 1, 1))
    colormap = colormaps["Blues"].with_extremes(bad="0.9")
    mesh = axes.pcolormesh(cells, cmap=colormap, norm=norm, edgecolors="white", linewidth=0.5)
    axes.invert_yaxis()
    axes.set_yticks(np.arange(len(row_labels)) + 0.5, row_labels, **LITERAL_TEXT_OPTIONS)
    axes.set_xticks(
        np.arange(len(column_labels)) + 0.5, column_labels,
        rotation=90, rotation_mode="anchor", ha="right", va="center", **LITERAL_TEXT_OPTIONS,
    )  # fmt: skip
    axes.tick_params(labelsize=9, length=0)
    axes.spines[:].set_visible(False)
    axes.set(xlabel="taken for", ylabel="said")
    if cells.shape != matrix.scores.shape:
        full_shape = " by ".join(f"{size:,}" for size in matrix.scores.shape)
        axes.set_title(f"The closest pairs of a matrix of {full_shape}")
    _add_colorbar(figure, mesh, f"{matrix.score} score")
    return figure


def _add_colorbar(figure: Figure, mesh: ScalarMappable, label: str) -> None:
    """Add a colour bar outside the top right corner of `figure`."""
    width, height = figure.get_size_inches()
    relative_height = min(max(height, _MIN_FIGURE_INCHES / 2), _MIN_FIGURE_INCHES) / height
    axes = figure.add_axes((1 + 0.25 / width, 1 - relative_height, 0.14 / width, relative_height))
    figure.colorbar(mesh, axes, label=label)
    axes.spines[:].set_visible(False)
    axes.tick_params(labelsize=9)


def _select_closest_phrases(scores: Floats, has_same_labels: bool) -> tuple[Indices, Indices]:
    """Return the indices of the rows and columns to plot: those with the highest scores."""
    if max(scores.shape) <= MAX_AXIS_LABELS:
        return np.arange(scores.shape[0]), np.arange(scores.shape[1])
    if not has_same_labels:
        rows = np.argsort(-scores.max(axis=1), kind="stable")
        columns = np.argsort(-scores.max(axis=0), kind="stable")
        return rows[:MAX_AXIS_LABELS], columns[:MAX_AXIS_LABELS]
    # Ignore the diagonal, and select each phrase together with its nearest neighbour.
    indices = np.arange(len(scores))
    nearest = np.array([np.where(indices == row, -1, scores[row]).argmax() for row in indices])
    closest_first = np.argsort(-scores[indices, nearest], kind="stable")
    interleaved = np.stack((closest_first, nearest[closest_first]), axis=1).ravel().tolist()
    selected = np.array(list(dict.fromkeys(interleaved))[:MAX_AXIS_LABELS])
    return selected, selected


def _order_by_clustering(scores: Floats) -> Indices:
    """Order rows by average-linkage clustering of the Hellinger distances between them."""
    if len(scores) < 3:
        return np.arange(len(scores))
    totals = scores.sum(axis=1, keepdims=True)
    distances = pdist(np.sqrt(scores / np.where(totals > 0, totals, 1)))
    order: Indices = leaves_list(linkage(distances, "average", optimal_ordering=True))
    return order


def _create_color_norm(score: str, cells: Floats) -> Normalize:
    """Return a fixed scale for `bhattacharyya`, and a log scale for the other scores."""
    max_score = float(cells.max())
    if score == "bhattacharyya" or not max_score:
        return PowerNorm(0.7, 0, 1)
    return LogNorm(max_score * _LOG_SCALE_RANGE, max_score)
