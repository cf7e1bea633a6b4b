"""Maximum a posteriori (MAP) estimation of a table's log odds from multinomial counts."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax
from threadpoolctl import threadpool_limits

from fst_confuse.channel.noise import FloatArray
from fst_confuse.fitting.design_matrix import DesignMatrix

IMPOSSIBLE_LOG_ODDS = -1e3  # a finite substitute for log 0


def compute_probabilities(log_odds: FloatArray) -> FloatArray:
    """Return the softmax of each row."""
    return np.asarray(softmax(log_odds, axis=-1))


def compute_log_likelihood(log_odds: FloatArray, counts: FloatArray) -> tuple[float, FloatArray]:
    """Return the log likelihood of `counts`, and its gradient with respect to `log_odds`."""
    probabilities = compute_probabilities(log_odds)
    nonzero = counts > 0
    log_probabilities = np.log(np.maximum(probabilities[nonzero], np.finfo(float).tiny))
    gradient = backpropagate_softmax(counts, probabilities)
    return float(counts[nonzero] @ log_probabilities), gradient


def backpropagate_softmax(gradient: FloatArray, probabilities: FloatArray) -> FloatArray:
    """Convert a gradient with respect to log probabilities to one with respect to log odds."""
    return np.asarray(gradient - gradient.sum(axis=-1, keepdims=True) * probabilities)


def find_map_weights(
    compute_objective: Callable[[FloatArray], tuple[float, FloatArray]], initial_weights: FloatArray
) -> FloatArray:
    """Return the MAP weights under standard normal priors, by L-BFGS.

    Args:
        compute_objective: Returns the log likelihood at the given weights, and its gradient.
    """

    def compute_loss(weights: FloatArray) -> tuple[float, FloatArray]:
        log_likelihood, gradient = compute_objective(weights.reshape(initial_weights.shape))
        return float(weights @ weights / 2 - log_likelihood), weights - gradient.ravel()

    with threadpool_limits(1):  # numpy's and scipy's BLAS thread pools would oversubscribe the CPU
        result = minimize(
            compute_loss,
            initial_weights.ravel(),
            jac=True,
            method="L-BFGS-B",
            options={"maxiter": 300},
        )
    return np.asarray(result.x).reshape(initial_weights.shape)


def fit_adjustment_weights(
    design: DesignMatrix, log_odds: FloatArray, counts: FloatArray, initial_weights: FloatArray
) -> FloatArray:
    """Return the MAP weights of an offset to `log_odds`, given `counts`.

    `log_odds` and `counts` have `design.shape`, or are stacks of such tables that share one offset.
    """

    def compute_objective(weights: FloatArray) -> tuple[float, FloatArray]:
        adjusted = log_odds + design.compute_log_odds(weights)
        log_likelihood, gradient = compute_log_likelihood(adjusted, counts)
        offset_gradient = gradient.reshape(-1, *design.shape).sum(axis=0)
        return log_likelihood, design.backpropagate_gradient(offset_gradient)

    return find_map_weights(compute_objective, initial_weights)


def fit_adjustment(design: DesignMatrix, log_odds: FloatArray, counts: FloatArray) -> FloatArray:
    """Return the MAP offset to `log_odds`. See `fit_adjustment_weights`."""
    weights = fit_adjustment_weights(design, log_odds, counts, np.zeros(design.weight_count))
    return design.compute_log_odds(weights)
