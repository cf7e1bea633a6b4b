"""Stochastic gradient ascent with a variant of Adam."""

from collections.abc import Callable

import numpy as np

from fst_confuse.channel.noise import FloatArray
from fst_confuse.progress import track_progress

_FIRST_MOMENT_RATE = 0.2  # 1 - beta1
_SECOND_MOMENT_RATE = 0.05  # 1 - beta2; the first 20 steps use a plain mean
_EPSILON = 1  # large, so that a weight with a small gradient takes a proportionally small step


def maximize_adam(
    compute_gradient: Callable[[FloatArray, int], FloatArray],
    initial_weights: FloatArray,
    step_count: int,
    learning_rate: float,
) -> FloatArray:
    """Return the weights after `step_count` steps of gradient ascent.

    Args:
        compute_gradient: Takes the weights and the step's index.
        learning_rate: Constant for the first half of the steps, then decayed linearly to zero.
    """
    weights = initial_weights.copy()
    first_moment, second_moment = np.zeros_like(weights), np.zeros_like(weights)
    for step in track_progress(range(step_count), "fitting by rank", step_count):
        gradient = compute_gradient(weights, step)
        first_moment += _FIRST_MOMENT_RATE * (gradient - first_moment)
        second_moment += max(_SECOND_MOMENT_RATE, 1 / (step + 1)) * (gradient**2 - second_moment)
        decay = min(1, 2 * (1 - step / step_count))
        weights += learning_rate * decay * first_moment / (np.sqrt(second_moment) + _EPSILON)
    return weights
