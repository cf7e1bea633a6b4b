"""Measure and constrain a channel table's substitution, deletion and insertion rates."""

from typing import NamedTuple

import numpy as np

from fst_confuse.channel.noise import FloatArray
from fst_confuse.fitting.loglinear import compute_probabilities
from fst_confuse.fsa.batch import Indices

_SCALING_ITERATIONS = 30


class ErrorRates(NamedTuple):
    """Error rates in running speech.

    Attributes:
        substituted: The fraction of spoken phones that are heard as another phone.
        deleted: The fraction of spoken phones that are deleted.
        inserted: The probability of an insertion at each opportunity.
    """

    substituted: float
    deleted: float
    inserted: float

    @classmethod
    def from_odds(cls, odds: FloatArray) -> "ErrorRates":
        """Invert `to_odds`."""
        substitution, deletion, insertion = odds.tolist()
        total = 1 + (substitution + deletion)
        return cls(substitution / total, deletion / total, insertion / (1 + insertion))

    def to_odds(self) -> FloatArray:
        """Return the odds of each error type against no error."""
        correct = 1 - self.substituted - self.deleted
        return np.asarray(np.divide(self, (correct, correct, 1 - self.inserted)))


class ErrorRateConstraint:
    """Rescales tables to given `ErrorRates`, keeping the proportions within each error type.

    Args:
        correct_columns: For each row of the table, the column of its correct cell.
        counts: Counts in the shape of the table. Their row sums are the spoken symbol frequencies.

    Attributes:
        error_masks: [error type, row, column]: 1 in the cells of each field of `ErrorRates`.
    """

    def __init__(self, correct_columns: Indices, counts: FloatArray) -> None:
        self.error_masks = np.zeros((len(ErrorRates._fields), *counts.shape))
        substitutions, deletions, insertions = self.error_masks
        substitutions[:-1, :-1] = np.arange(counts.shape[1] - 1) != correct_columns[:-1, None]
        deletions[:-1, -1] = 1
        insertions[-1, :-1] = 1
        self._row_weights = np.append(counts[:-1].sum(axis=1) / counts[:-1].sum(), 1)[:, None]

    def measure_rates(self, table: FloatArray) -> ErrorRates:
        return ErrorRates(*np.tensordot(self.error_masks, table * self._row_weights).tolist())

    def scale_to_rates(self, log_odds: FloatArray, rates: ErrorRates) -> FloatArray:
        """Return probabilities that have `rates`, by iteratively scaling each error type's odds."""
        for _ in range(_SCALING_ITERATIONS):
            table = compute_probabilities(log_odds)
            odds = self.measure_rates(table).to_odds()
            factors = np.divide(rates.to_odds(), odds, out=np.ones(len(odds)), where=odds > 0)
            log_odds = log_odds + np.tensordot(np.log(factors), self.error_masks, 1)
        return table

    def project_gradient(self, table: FloatArray, gradient: FloatArray) -> FloatArray:
        """Backpropagate a gradient through `scale_to_rates`, by implicit differentiation.

        Args:
            table: A result of `scale_to_rates`.
            gradient: With respect to the log odds of `table`.

        Returns:
            The gradient with respect to the log odds before scaling.
        """
        masks = self.error_masks
        rate_gradients = masks * table - table * (masks * table).sum(axis=2, keepdims=True)
        rate_gradients *= self._row_weights
        jacobian = np.tensordot(masks, rate_gradients, ((1, 2), (1, 2)))
        multipliers = np.linalg.lstsq(jacobian, np.tensordot(masks, gradient))[0]
        return np.asarray(gradient - np.tensordot(multipliers, rate_gradients, 1))
