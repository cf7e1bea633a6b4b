"""The noise transforms and the stress measure of Cox and Vinagre (2004).

Confusion matrices are square, with the shape [spoken, heard]. Equation numbers are the paper's.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from fst_confuse.errors import InputError

FloatArray = NDArray[np.float64]

_MAX_DIAGONAL = 1 - 1e-6  # keeps every confusion possible


def normalize_rows(table: FloatArray) -> FloatArray:
    """Return a copy of `table` that sums to 1 along its last axis."""
    normalized: FloatArray = table / table.sum(axis=-1, keepdims=True)
    return normalized


def scale_diagonal(confusions: FloatArray, alpha: float) -> FloatArray:
    """Multiply each phone's accuracy by `alpha`, keeping the proportions of its errors (Eq. 1).

    Every row needs a non-zero off-diagonal cell.
    """
    probabilities = normalize_rows(confusions)
    accuracies = np.minimum(alpha * probabilities.diagonal(), _MAX_DIAGONAL)
    errors = normalize_rows(probabilities - np.diag(probabilities.diagonal()))
    scaled: FloatArray = errors * (1 - accuracies)[:, None] + np.diag(accuracies)
    return scaled


def scale_distances(confusions: FloatArray, eta: float) -> FloatArray:
    """Multiply the distance between every two phones by the noise figure `eta` (Eqs. 2-5).

    Eqs. 4 and 5 are corrected, so that `eta` = 1 leaves a matrix that follows Luce's choice model
    unchanged. No cell may be zero.
    """
    if not confusions.all():
        raise InputError("a zero makes a distance infinite; smooth the table with load_channel")
    odds = confusions / confusions.diagonal()[:, None]
    similarity = np.minimum(np.sqrt(odds * odds.T), 1)  # 10^-D, with the distance D clamped at 0
    response_bias = np.sqrt(odds / odds.T).sum(axis=0)
    return normalize_rows(response_bias * similarity**eta)


def compute_stress(first: FloatArray, second: FloatArray) -> float:
    """Return the normalised squared difference of two row-normalised matrices (Eq. 6)."""
    first, second = normalize_rows(first), normalize_rows(second)
    return float(np.sum((first - second) ** 2) / (np.sum(first**2) * np.sum(second**2)))


def estimate_random_stress(
    reference: FloatArray, *, sample_count: int = 30, seed: int = 0
) -> tuple[float, float]:
    """Return the mean and standard deviation of the stress of random matrices against `reference`.

    Each has the diagonal of `reference`, and uniformly random proportions of errors.
    """
    accuracies = normalize_rows(reference).diagonal()
    rng = np.random.default_rng(seed)
    errors = rng.random((sample_count, *reference.shape)) * (1 - np.eye(len(reference)))
    matrices = normalize_rows(errors) * (1 - accuracies)[:, None] + np.diag(accuracies)
    stresses = [compute_stress(matrix, reference) for matrix in matrices]
    return float(np.mean(stresses)), float(np.std(stresses, ddof=1))


def find_best_noise_figure(compute_loss: Callable[[float], float]) -> float:
    """Minimise `compute_loss` over [0.01, 20] by grid search and then Brent's method."""
    from scipy.optimize import minimize_scalar  # slow to import, and seldom needed

    grid = np.geomspace(0.01, 20, 24).tolist()
    best_index = int(np.argmin([compute_loss(noise_figure) for noise_figure in grid]))
    bounds = grid[max(best_index - 1, 0)], grid[min(best_index + 1, len(grid) - 1)]
    return float(minimize_scalar(compute_loss, bounds=bounds, method="bounded").x)
