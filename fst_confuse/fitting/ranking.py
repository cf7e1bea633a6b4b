"""A listwise ranking objective on the Bhattacharyya score, and its gradient.

Each spoken word has a shortlist of its nearest competitors. A competitor's probability of being
heard is proportional to its score raised to an exponent, which is trained too. The objective is
the log probability of the words that were actually heard.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax

from fst_confuse.channel import Channel
from fst_confuse.channel.noise import FloatArray
from fst_confuse.fitting.alignments import assemble_count_table
from fst_confuse.fsa.batch import AcceptorBatch, Indices
from fst_confuse.scoring import trellis
from fst_confuse.scoring.operands import ScoreOperand
from fst_confuse.scoring.scorer import Scorer
from fst_confuse.scoring.weights import get_edit_weights

SHORTLIST_SIZE = 100
_INITIAL_EXPONENT = 4.0


class RankingDataset(NamedTuple):
    """Observed word substitutions, and the candidate words to rank.

    Attributes:
        candidates: Acceptors over the channel's input symbols, weighted by the square roots of the
            pronunciation probabilities, as the Bhattacharyya score requires.
        homophone_ids: [candidate]: an id that homophones share. They do not compete.
        pairs: [pair, 2]: the candidate indices of the spoken word and the heard word.
        weights: [pair]: each pair's weight in the objective.
    """

    candidates: AcceptorBatch
    homophone_ids: Indices
    pairs: Indices
    weights: FloatArray


class Shortlists(NamedTuple):
    """The nearest competitors of each spoken word.

    Attributes:
        words: [word]: the candidate index of each spoken word.
        competitors: [word, rank]: candidate indices.
        target_weights: [word, rank]: the total weight of the pairs in which each was heard.
    """

    words: Indices
    competitors: Indices
    target_weights: FloatArray

    def take(self, rows: Indices) -> "Shortlists":
        return Shortlists(self.words[rows], self.competitors[rows], self.target_weights[rows])


class RankingObjective:
    """Minibatch gradients of the ranking objective. Each epoch rebuilds the shortlists."""

    def __init__(self, dataset: RankingDataset, batch_count: int, seed: int = 0) -> None:
        self._dataset = dataset
        self._batch_count = batch_count
        self._rng = np.random.default_rng(seed)
        self._pending_batches: list[Shortlists] = []

    def compute_batch_gradient(
        self, channel: Channel, log_scale: float
    ) -> tuple[FloatArray, float]:
        """Return `compute_ranking_gradient` for the next batch.

        The cells' gradient is multiplied by the batch count, to estimate that of the whole dataset.

        Args:
            log_scale: The log of the ratio of the exponent to its initial value.
        """
        if not self._pending_batches:
            shortlists = build_shortlists(channel, self._dataset)
            order = self._rng.permutation(len(shortlists.words))
            self._pending_batches = [
                shortlists.take(rows) for rows in np.array_split(order, self._batch_count)
            ]
        cell_gradient, exponent_gradient = compute_ranking_gradient(
            channel,
            self._dataset.candidates,
            self._pending_batches.pop(0),
            exponent=_INITIAL_EXPONENT * np.exp(log_scale),
        )
        return self._batch_count * cell_gradient, exponent_gradient


def build_shortlists(channel: Channel, dataset: RankingDataset) -> Shortlists:
    """Find the `SHORTLIST_SIZE` nearest competitors of each spoken word under `channel`.

    A heard word outside the shortlist is ignored, since most such responses are caused by the
    masking noise rather than by the spoken word. A shortlist with no heard word is dropped.
    """
    edit_weights = get_edit_weights(channel, "bhattacharyya")
    operand = ScoreOperand.from_inner_product(edit_weights, dataset.candidates)
    operand = operand.with_groups(dataset.homophone_ids)
    words, pair_rows = np.unique(dataset.pairs[:, 0], return_inverse=True)
    scorer = Scorer(edit_weights, operand)
    competitors = scorer.find_top_k(operand.take(words), SHORTLIST_SIZE, workers=1).columns
    is_heard = competitors[pair_rows] == dataset.pairs[:, 1:]
    target_weights = np.zeros(competitors.shape)
    np.add.at(target_weights, pair_rows, np.where(is_heard, dataset.weights[:, None], 0))
    shortlists = Shortlists(words, competitors, target_weights)
    return shortlists.take(np.flatnonzero(target_weights.any(axis=1)))


def compute_ranking_gradient(
    channel: Channel, candidates: AcceptorBatch, shortlists: Shortlists, exponent: float
) -> tuple[FloatArray, float]:
    """Return the objective's gradients with respect to log `channel.table` and to `exponent`."""
    edit_weights = get_edit_weights(channel, "bhattacharyya")
    # With K the unnormalised inner product, the score is K(w, c) / sqrt(K(w, w) K(c, c)). K(w, w)
    # cancels in the softmax, so `pairs` holds every (w, c), and then each distinct (c, c).
    competitors, inverse = np.unique(shortlists.competitors, return_inverse=True)
    words = shortlists.words.repeat(shortlists.competitors.shape[1])
    pairs = np.stack(
        [np.append(words, competitors), np.append(shortlists.competitors, competitors)], axis=1
    )
    log_totals = trellis.compute_log_totals(edit_weights, candidates, candidates, pairs)
    cross_log_totals, self_log_totals = log_totals[: len(words)], log_totals[len(words) :]
    log_scores = cross_log_totals.reshape(inverse.shape) - self_log_totals[inverse] / 2

    probabilities = np.exp(log_softmax(exponent * log_scores, axis=1))
    targets = shortlists.target_weights
    residuals = (targets - probabilities * targets.sum(axis=1)[:, None]).ravel()
    pair_gradient = exponent * np.append(residuals, -np.bincount(inverse.ravel(), residuals) / 2)

    # The gradient of a log total by a log edit weight is that edit's expected count. The trellis
    # takes non-negative pair weights, so the two signs are accumulated separately.
    positive, negative = (
        trellis.compute_expected_counts(
            edit_weights, candidates, candidates, abs(pair_gradient[mask]), pairs[mask]
        )
        for mask in (pair_gradient > 0, pair_gradient < 0)
    )
    cell_gradient = _backpropagate_edit_weights(
        channel,
        log_match_gradient=positive.substitution - negative.substitution,
        log_gap_gradient=(positive.deletion - negative.deletion)
        + (positive.insertion - negative.insertion),
    )
    return cell_gradient, float(residuals @ log_scores.ravel())


def _backpropagate_edit_weights(
    channel: Channel, log_match_gradient: FloatArray, log_gap_gradient: FloatArray
) -> FloatArray:
    """Convert gradients by the log Bhattacharyya edit weights to one by log `channel.table`.

    With s, d and n the square roots of the channel's substitution, deletion and insertion
    probabilities, and loop = 1 / (1 - n.n), `get_edit_weights` computes

        match[a, b] = loop (s[a].s[b] - d[a] d[b])        gap[a] = loop (s[a].n + d[a])

    Its per-phone scale factors are treated as constants, since they cancel between phrases that
    have one pronunciation each.
    """
    root_substitution, root_deletion, root_insertion = map(
        np.sqrt, (channel.substitution, channel.deletion, channel.insertion)
    )
    loop = 1 / (1 - root_insertion @ root_insertion)
    match_weights = root_substitution @ root_substitution.T - np.outer(root_deletion, root_deletion)
    match_gradient = (log_match_gradient + log_match_gradient.T) / match_weights
    gap_gradient = log_gap_gradient / (root_substitution @ root_insertion + root_deletion)
    loop_gradient = 2 * loop * (log_match_gradient.sum() + log_gap_gradient.sum()) * root_insertion

    # Gradients by s, d and n. Multiplying by root / 2 gives those by the log probabilities.
    substitution = match_gradient @ root_substitution + np.outer(gap_gradient, root_insertion)
    deletion = gap_gradient - match_gradient @ root_deletion
    insertion = gap_gradient @ root_substitution + loop_gradient
    return assemble_count_table(
        root_substitution * substitution / 2,
        root_deletion * deletion / 2,
        root_insertion * insertion / 2,
    )
