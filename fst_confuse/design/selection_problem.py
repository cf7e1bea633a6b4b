"""The minimax subset selection problem that `design` solves."""

from dataclasses import dataclass

from fst_confuse.design.score_blocks import LogScoreMatrix
from fst_confuse.fsa.batch import Floats, Indices

ROUNDING_TOLERANCE = 1e-5  # log scores this close differ only by rounding


@dataclass(frozen=True)
class SelectionProblem:
    """Select `size` candidates to minimise the maximum score, and then the sum of the scores.

    Both are taken over the pairs of selected candidates, and the pairs of a selected candidate and
    a fixed phrase: one that the user asked to keep or to avoid.

    Attributes:
        log_scores: [candidate, candidate]. Symmetric, with -inf on the diagonal and `CONFLICT` for
            two that cannot both be selected.
        fixed_log_maxima: [candidate]. Its maximum log score with the fixed phrases.
        fixed_log_sums: [candidate]. The log of the sum of its scores with them.
    """

    log_scores: LogScoreMatrix
    fixed_log_maxima: Floats
    fixed_log_sums: Floats
    size: int

    def compute_max_log_score(self, selected: Indices) -> float:
        among_selected = max(self.log_scores[candidate, selected].max() for candidate in selected)
        return max(float(among_selected), float(self.fixed_log_maxima[selected].max()))
