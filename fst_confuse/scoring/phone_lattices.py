"""The phone acceptors of some phrases, and the score operands that are made from them."""

import sys
from dataclasses import dataclass, field
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from fst_confuse.fsa.batch import AcceptorBatch, Floats, Indices, sizes_to_offsets
from fst_confuse.fsa.shared_strings import find_shared_string_candidates
from fst_confuse.scoring.operands import ScoreOperand
from fst_confuse.scoring.sampling import sum_path_weights
from fst_confuse.scoring.scorer import Scorer, compute_pair_log_scores
from fst_confuse.scoring.trellis import compute_log_totals
from fst_confuse.scoring.weights import IDENTITY_SCORE, SYMMETRIC_SCORE, get_edit_weights
from fst_confuse.scoring.workers import Workers

if TYPE_CHECKING:
    from fst_confuse.channel import Channel

MIN_PRONUNCIATION_LOG_PROBABILITY = -140.0
"""A shared pronunciation that is less likely than this does not make two phrases homophones."""
_LOG_SCORE_DECIMALS = 9  # so that equal scores tie, whatever the order of their sums
_UNIFORM_TOLERANCE = 1.01  # count * sum(p * p) is 1 if a word's variants are equally likely


@dataclass(frozen=True, eq=False)
class PhoneLattices:
    """The pronunciations of some phrases, over the input and the output symbols of one channel.

    Attributes:
        channel_input: For each phrase, each distinct string over `channel.spoken` once, weighted by
            its probability.
        channel_output: For each phrase, each distinct string over `channel.heard` once, with
            weight 1. These are the same pronunciations without context labels: no noise is applied.
    """

    channel: "Channel"
    channel_input: AcceptorBatch
    channel_output: AcceptorBatch
    _row_operands: dict[str, ScoreOperand] = field(default_factory=dict, init=False, repr=False)
    _homophone_cache: list[Indices] = field(default_factory=list, init=False, repr=False)

    @classmethod
    def stack(cls, parts: "list[PhoneLattices]") -> "PhoneLattices":
        return cls(
            parts[0].channel,
            AcceptorBatch.stack(part.channel_input for part in parts),
            AcceptorBatch.stack(part.channel_output for part in parts),
        )

    @property
    def size(self) -> int:
        return self.channel_input.size

    def take(self, indices: ArrayLike) -> "PhoneLattices":
        subset = PhoneLattices(
            self.channel, self.channel_input.take(indices), self.channel_output.take(indices)
        )
        for score, operand in self._row_operands.items():
            subset._row_operands[score] = operand.take(indices)
        return subset

    def get_row_operand(self, score: str, workers: Workers = 1) -> ScoreOperand:
        """Return these phrases as the spoken side of `score`. The operand is cached."""
        if score not in self._row_operands:
            weights, acceptors = get_edit_weights(self.channel, score), self.channel_input
            if score == SYMMETRIC_SCORE:
                operand = ScoreOperand.from_inner_product(weights, acceptors, workers)
            elif weights.use_dtw:
                operand = ScoreOperand.from_probabilities(acceptors.raise_weights(0))
            else:
                operand = ScoreOperand.from_probabilities(acceptors)
            self._row_operands[score] = operand
        return self._row_operands[score]

    def get_column_operand(self, score: str) -> ScoreOperand:
        """Return these phrases as the recognised side of `score`."""
        if score == SYMMETRIC_SCORE:
            return self.get_row_operand(score)
        return ScoreOperand.from_probabilities(self.channel_output)

    def build_scorer(self, score: str, groups: ArrayLike | None = None) -> Scorer:
        """Prepare these phrases as columns. `groups` becomes their `ScoreOperand.group`."""
        columns = self.get_column_operand(score)
        if groups is not None:
            columns = columns.with_groups(groups)
        return Scorer(get_edit_weights(self.channel, score), columns)

    def get_homophone_pairs(self, workers: Workers = 1) -> Indices:
        """Return the cached [2, pair] indices of the homophones among these, in both orders."""
        if not self._homophone_cache:
            candidates = find_shared_string_candidates(self.channel_output)
            pairs = np.empty((2, 0), np.int64)
            if len(candidates):
                pairs = self.take(candidates).find_homophones(None, workers)
            self._homophone_cache.append(candidates[np.hstack((pairs, pairs[::-1]))])
        return self._homophone_cache[0]

    def find_homophones(self, others: Scorer | None, workers: Workers = 1) -> Indices:
        """Find the [2, pair] indices of one of these and a column that share a pronunciation.

        Args:
            others: An `IDENTITY_SCORE` scorer; or None for the pairs among these, in one order.
        """
        pairs = (others or self.build_scorer(IDENTITY_SCORE)).find_best_pairs(
            self.get_row_operand(IDENTITY_SCORE),
            top_k=sys.maxsize,
            log_cutoff=MIN_PRONUNCIATION_LOG_PROBABILITY,
            symmetric=others is None,
            workers=workers,
        )
        return np.stack((pairs.rows, pairs.columns))

    def compute_min_variant_ratio(self) -> float:
        """Compute the least ratio, over these words, between the scores of two of their variants.

        Each pronunciation variant is scored against its whole word, so similar variants add up. Two
        words that are close only in rare variants have a Bhattacharyya score that is too low for
        their Bayes error, by up to this factor. It enumerates the variants, so is only for words.
        """
        squares, counts = (sum_path_weights(self.channel_input.raise_weights(n)) for n in (2, 0))
        words = self.take(np.flatnonzero(squares * counts > _UNIFORM_TOLERANCE))
        if not words.size:
            return 1.0
        variants = [
            [string for string, _ in words.channel_input.iterate_paths(word)]
            for word in range(words.size)
        ]
        strings, sizes = AcceptorBatch.from_strings([*chain(*variants)]), list(map(len, variants))
        pairs = np.stack((np.arange(strings.size), np.arange(words.size).repeat(sizes)), axis=1)
        logs = PhoneLattices(self.channel, strings, strings).compute_log_scores(words, pairs)
        starts = sizes_to_offsets(sizes)[:-1]
        log_ranges = np.maximum.reduceat(logs, starts) - np.minimum.reduceat(logs, starts)
        return float(np.exp(-log_ranges.max()))

    def compute_log_scores(
        self, other: "PhoneLattices", pairs: ArrayLike, score: str = SYMMETRIC_SCORE
    ) -> Floats:
        """Compute the log score of each (index in these, index in `other`), in double precision."""
        logs = compute_pair_log_scores(
            get_edit_weights(self.channel, score),
            self.get_row_operand(score),
            other.get_column_operand(score),
            np.asarray(pairs, np.int64).reshape(-1, 2),
        )
        return _round_log_scores(logs)


def score_consecutive_pairs(channel: "Channel", acceptors: AcceptorBatch) -> Floats:
    """Compute the Bhattacharyya log score of acceptors 2n and 2n + 1, over the channel's input.

    For a few pairs this is cheaper than `compute_log_scores`, since it builds no operands.
    """
    pairs = np.arange(0, acceptors.size, 2)[:, None] + np.array([0, 1, 0, 0, 1, 1])
    weights = get_edit_weights(channel, SYMMETRIC_SCORE)
    cross, first, second = compute_log_totals(weights, acceptors, acceptors, pairs).reshape(-1, 3).T
    return _round_log_scores(cross - (first + second) / 2)


def _round_log_scores(logs: Floats) -> Floats:
    return np.minimum(logs, 0).round(_LOG_SCORE_DECIMALS)
