"""The cost of aligning two channel input symbols, or one symbol with a gap."""

from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fst_confuse.fsa.batch import Floats
from fst_confuse.scoring.weights import get_alignment_weights

if TYPE_CHECKING:
    from fst_confuse.channel import Channel


class AlignmentCosts(NamedTuple):
    """Negative logs of the Bhattacharyya coefficients between channel output distributions.

    Attributes:
        substitution: [symbol, symbol]. Divided by both symbols' norms, so the diagonal is 0.
        gap: [symbol]. The symbol against no symbol.
        normalized_gap: [symbol]. The same, divided by the symbol's norm.
    """

    substitution: Floats
    gap: Floats
    normalized_gap: Floats


@lru_cache(maxsize=16)
def get_alignment_costs(channel: "Channel") -> AlignmentCosts:
    """Return the costs for `channel`. None is negative, and the arrays must not be mutated."""
    weights = get_alignment_weights(channel)
    norms = np.sqrt(weights.substitution.diagonal())
    with np.errstate(divide="ignore"):
        return AlignmentCosts(
            substitution=np.maximum(-np.log(weights.substitution / np.outer(norms, norms)), 0),
            gap=np.maximum(-np.log(weights.deletion), 0),
            normalized_gap=np.maximum(-np.log(weights.deletion / norms), 0),
        )
