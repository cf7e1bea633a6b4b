"""Each score as the weight tables of one edit recurrence, defined in `trellis`.

`forward` uses the channel's probabilities: S(a, t) that input symbol a is output as t, D(a) that it
is deleted, and I(t) that t is inserted. `dp` uses S alone, with rows normalised, in DTW.

`bhattacharyya` is K(x, y) / sqrt(K(x, x) * K(y, y)). The inner product K sums, over every output
string, the product of its weights under x and under y, with square roots for the channel's weights.
With s, d and n the square roots of S, D and I, summing out the outputs leaves an edit recurrence
between two inputs:

    substitution(a, b) = (s[a] . s[b] - d[a] * d[b]) / (1 - n . n)
    deletion(a) = insertion(a) = (s[a] . n + d[a]) / (1 - n . n)

Each is then multiplied by `compute_phone_scales` of its symbols.
"""

import math
from functools import lru_cache
from typing import TYPE_CHECKING, Literal, NamedTuple, get_args

import numpy as np

from fst_confuse.errors import InputError
from fst_confuse.fsa.batch import Floats

if TYPE_CHECKING:
    from fst_confuse.channel import Channel

Score = Literal["bhattacharyya", "forward", "dp"]
SCORES: tuple[Score, ...] = get_args(Score)
SYMMETRIC_SCORE = "bhattacharyya"
IDENTITY_SCORE = "identity"
"""`forward` through an identity channel, which is above 0 only for homophones."""


class EditWeights(NamedTuple):
    """The weights of the edits that align a row acceptor with a column acceptor.

    Attributes:
        substitution: [row label, column label]: for reading an arc of each, matches included. For
            `bhattacharyya` it may be negative.
        deletion: [row label]: for reading an arc of the row only.
        insertion: [column label]: for reading an arc of the column only.
        final_weight: A factor on every total.
        use_dtw: Use dynamic time warping, as the `dp` score does. The total is that of the best
            path, and `substitution` weights every edit, because the side that does not advance
            repeats its phone. `deletion` and `insertion` are then 0.
    """

    substitution: Floats
    deletion: Floats
    insertion: Floats
    final_weight: float = 1.0
    use_dtw: bool = False

    def swap_operands(self) -> "EditWeights":
        """Return the weights for rows and columns exchanged."""
        return self._replace(
            substitution=np.ascontiguousarray(self.substitution.T),
            deletion=self.insertion,
            insertion=self.deletion,
        )

    def estimate_log_weight_per_arc(self) -> float:
        """Estimate what each arc, of either side, adds to the log total of unrelated strings."""
        # With mean weights, cells grow as g ** (i + j), where g * g = substitution + 2 * gap * g.
        gap = math.sqrt(self.deletion.mean() * self.insertion.mean())
        log_growth = math.log(gap + math.sqrt(max(gap**2 + self.substitution.mean(), 1e-300)))
        # A best path picks far better weights than the mean; halving is an empirical correction.
        return log_growth / 2 if self.use_dtw else log_growth

    def compute_min_log_weight(self) -> float:
        """Compute the log of the smallest positive weight."""
        weights = np.concatenate((self.substitution.ravel(), self.deletion, self.insertion))
        return math.log(weights[weights > 0].min(initial=1.0))


def build_forward_weights(
    substitution: Floats, deletion: Floats, insertion: Floats, stop: float
) -> EditWeights:
    """Wrap a channel's probabilities. Rows are its input symbols, and columns its output ones."""
    # Fresh copies have the one array type for which the jitted functions are cached.
    substitution, deletion, insertion = (
        np.array(table, np.float64, order="C") for table in (substitution, deletion, insertion)
    )
    return EditWeights(substitution, deletion, insertion, final_weight=float(stop))


@lru_cache(maxsize=64)
def get_edit_weights(channel: "Channel", score: str) -> EditWeights:
    """Return the cached weights of one of `SCORES`, or of `IDENTITY_SCORE`.

    Row labels index `channel.spoken`. So do column labels for `bhattacharyya`; for the other scores
    they index `channel.heard`.
    """
    no_deletion, no_insertion = np.zeros(len(channel.deletion)), np.zeros(len(channel.insertion))
    if score == IDENTITY_SCORE:
        identity = np.eye(len(channel.heard))[channel.plain_rows]
        return build_forward_weights(identity, no_deletion, no_insertion, stop=1.0)
    if score not in SCORES:
        raise InputError(f"there is no score {score!r}; choose from {', '.join(SCORES)}")
    forward = build_forward_weights(
        channel.substitution, channel.deletion, channel.insertion, channel.stop_probability
    )
    if score == "forward":
        return forward
    if score == "dp":
        row_sums = forward.substitution.sum(axis=1, keepdims=True)
        normalised = forward.substitution / np.where(row_sums > 0, row_sums, 1)
        return EditWeights(normalised, no_deletion, no_insertion, use_dtw=True)
    unscaled, scales = _compute_inner_product_weights(channel), compute_phone_scales(channel)
    return unscaled._replace(
        substitution=unscaled.substitution * np.outer(scales, scales),
        deletion=unscaled.deletion * scales,
        insertion=unscaled.insertion * scales,
    )


def _compute_square_roots(channel: "Channel") -> tuple[Floats, Floats, Floats]:
    """Compute s, d and n."""
    forward = get_edit_weights(channel, "forward")
    return np.sqrt(forward.substitution), np.sqrt(forward.deletion), np.sqrt(forward.insertion)


def _compute_inner_product_weights(channel: "Channel") -> EditWeights:
    substituted, deleted, inserted = _compute_square_roots(channel)
    closure = 1 / (1 - inserted @ inserted)  # any number of phones that both sides insert
    gap = closure * (substituted @ inserted + deleted)
    # The recurrence counts a deletion on each side in both orders, so one order is subtracted.
    substitution = closure * (substituted @ substituted.T - np.outer(deleted, deleted))
    return EditWeights(substitution, gap, gap, float(closure * channel.stop_probability))


def compute_phone_scales(channel: "Channel") -> Floats:
    """Compute, for each input symbol, the weight that stops K(u, u) growing with the length of u.

    Without it, a phrase's longest pronunciation would outweigh its others. It cancels from the
    score of two phrases that have one pronunciation each.
    """
    weights = _compute_inner_product_weights(channel)
    gap = weights.deletion
    phone_products = weights.substitution + 2 * np.outer(gap, gap)  # K of every two single phones
    norms = np.sqrt(phone_products.diagonal())
    mean_similarity = (phone_products / np.outer(norms, norms)).mean(axis=1)
    gap_similarity = (gap / norms) ** 2
    # In a long string, alignments also have off-diagonal segments, where unrelated phones meet.
    # Summed over those, the growth for each phone is the root of a quadratic.
    off_diagonal = 4 * gap_similarity * (mean_similarity - gap_similarity).clip(0)
    growth = mean_similarity + np.sqrt((1 - mean_similarity) ** 2 + off_diagonal)
    return np.asarray(1 / (norms * np.sqrt(growth)))


@lru_cache(maxsize=16)
def get_alignment_weights(channel: "Channel") -> EditWeights:
    """Return the cached similarity of two input symbols, or of one and a gap, for alignments.

    A substitution's weight is the Bhattacharyya coefficient of the two symbols' outputs, deletion
    included. No weight is negative, so alignments can be sampled.
    """
    substituted, deleted, inserted = _compute_square_roots(channel)
    gap = substituted @ inserted + deleted
    return EditWeights(substituted @ substituted.T + np.outer(deleted, deleted), gap, gap)
