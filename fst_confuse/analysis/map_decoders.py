"""Simulated recognition trials with a maximum a posteriori (MAP) decoder.

A trial samples a phrase, samples the channel's output for it, and decodes that phone string as the
phrase with the highest prior times likelihood. Ties are broken uniformly at random.
"""

import math
import sys
from typing import TYPE_CHECKING, Protocol

import numpy as np

from fst_confuse.analysis.word_errors import LOG_SCORE_TOLERANCE
from fst_confuse.channel import Channel
from fst_confuse.errors import LimitError, SourceLocation
from fst_confuse.fsa.batch import AcceptorBatch, Floats, Indices
from fst_confuse.phrases.phrase_set import PhraseSet, WordLabels
from fst_confuse.progress import track_progress
from fst_confuse.scoring.operands import ScoreOperand
from fst_confuse.scoring.sampling import sample_channel_outputs
from fst_confuse.scoring.scorer import Scorer, compute_pair_log_scores
from fst_confuse.scoring.weights import get_edit_weights
from fst_confuse.scoring.workers import Workers, map_blocks

if TYPE_CHECKING:
    from fst_confuse.search.grammar_search import GrammarSearch

_MIN_PRIOR = 1e-30  # replaces a prior of 0, since the kernel needs a finite log scale
_ROUNDING_MARGIN = 50 * LOG_SCORE_TOLERANCE  # a log score difference that rounding cannot explain
# The top-k search is repeated with a larger k while all k results tie.
_INITIAL_TOP_K, _TOP_K_GROWTH_FACTOR, _MAX_TOP_K = 2, 16, 512
_SEARCHES_PER_BLOCK = 50


class MapDecoder(Protocol):
    search_error_count: int
    """The trials so far in which the decoded phrase had a lower posterior than the spoken one."""

    @property
    def phrases(self) -> PhraseSet:
        """The phrases that the results of `run_trials` so far index."""

    @property
    def importance_weights(self) -> Floats:
        """[phrase]. Its prior divided by the probability that a trial samples it."""

    def run_trials(self, count: int, rng: np.random.Generator) -> tuple[Indices, Indices]:
        """Return the index of the spoken phrase and of the decoded phrase for each trial."""


class ListMapDecoder:
    """Decodes exactly, over an enumerated vocabulary.

    Phrases are sampled from an equal mixture of the priors and the uniform distribution, so that
    rare phrases also get an accuracy estimate. The sampling is stratified.
    """

    search_error_count = 0

    def __init__(self, phrases: PhraseSet, channel: Channel, workers: Workers) -> None:
        self.phrases, self._workers = phrases, workers
        priors = phrases.priors / phrases.priors.sum()
        proposal = (priors + 1 / len(priors)) / 2
        self.importance_weights = priors / proposal
        self._proposal_cdf = np.cumsum(proposal)[:-1]
        self._forward_weights = get_edit_weights(channel, "forward")
        columns = ScoreOperand.from_probabilities(phrases.lattices.channel_input)
        columns = columns.add_log_scale(np.log(priors.clip(_MIN_PRIOR)))
        self._scorer = Scorer(self._forward_weights.swap_operands(), columns)

    def run_trials(self, count: int, rng: np.random.Generator) -> tuple[Indices, Indices]:
        quantiles = (np.arange(count) + rng.random(count)) / count
        spoken = self._proposal_cdf.searchsorted(quantiles, "right")
        outputs = sample_channel_outputs(
            self._forward_weights, self.phrases.lattices.channel_input, spoken, rng
        )
        return spoken, self.decode_outputs(outputs, spoken, rng)

    def decode_outputs(
        self, outputs: AcceptorBatch, spoken: Indices, rng: np.random.Generator
    ) -> Indices:
        """Return the index of the MAP phrase for each channel output string.

        Args:
            spoken: The phrase that produced each output. It serves only to prune the search, since
                no phrase with a lower posterior can win.
        """
        rows, pending = ScoreOperand.from_probabilities(outputs), np.arange(outputs.size)
        spoken_scores = self._scorer.score_pairs(rows, np.stack((pending, spoken), axis=1))
        rows = rows.add_log_scale(-spoken_scores)  # the spoken phrase now has a log score of 0
        decoded, top_k = spoken.copy(), _INITIAL_TOP_K
        while len(pending):
            pending_rows = rows if top_k == _INITIAL_TOP_K else rows.take(pending)
            best = self._scorer.find_top_k(
                pending_rows, top_k, log_cutoff=-_ROUNDING_MARGIN, workers=self._workers
            )
            is_tied = best.log_scores >= best.log_scores[:, :1] - LOG_SCORE_TOLERANCE
            tie_counts = is_tied.sum(axis=1)
            decoded[pending] = best.columns[np.arange(len(pending)), rng.integers(tie_counts)]
            if top_k >= _MAX_TOP_K:
                break
            pending = pending[tie_counts == top_k]
            top_k *= _TOP_K_GROWTH_FACTOR
        return decoded


class LatticeMapDecoder:
    """Samples phrases from a grammar by their priors, and decodes by searching its lattice."""

    def __init__(self, search: "GrammarSearch", workers: Workers) -> None:
        self.search_error_count = 0
        self._search, self._grammar, self._workers = search, search.grammar, workers
        self._label_by_word = {word: label for label, word in enumerate(self._grammar.words, 1)}
        self._index_by_phrase: dict[WordLabels, int] = {}
        self._forward_weights = get_edit_weights(search.channel, "forward")
        labels_by_pronunciations: dict[object, list[int]] = {}
        word_acceptors = search.compiler.word_lattices.channel_input
        for word_index in range(len(self._label_by_word)):
            pronunciations = frozenset(word_acceptors.iterate_paths(word_index))
            labels_by_pronunciations.setdefault(pronunciations, []).append(word_index + 1)
        self._homophones_by_label = {
            label: labels
            for labels in labels_by_pronunciations.values()
            if len(labels) > 1
            for label in labels
        }

    @property
    def phrases(self) -> PhraseSet:
        return self._search.build_phrases(list(self._index_by_phrase))

    @property
    def importance_weights(self) -> Floats:
        return np.ones(len(self._index_by_phrase))

    def run_trials(self, count: int, rng: np.random.Generator) -> tuple[Indices, Indices]:
        samples = self._grammar.sample(count, int(rng.integers(2**62)))
        spoken = [tuple(self._label_by_word[word] for word in words) for words in samples]
        inputs = self._compile_phrases(spoken)
        outputs = sample_channel_outputs(self._forward_weights, inputs, range(count), rng)
        decoded = self.decode_outputs(outputs, rng)
        if errors := [trial for trial in range(count) if decoded[trial] != spoken[trial]]:
            error_outputs = outputs.take(errors)
            references = [spoken[trial] for trial in errors]
            hypotheses = [decoded[trial] for trial in errors]
            reference_scores = self._compute_log_joints(
                references, inputs.take(errors), error_outputs
            )
            hypothesis_scores = self._compute_log_joints(
                hypotheses, self._compile_phrases(hypotheses), error_outputs
            )
            is_search_error = reference_scores > hypothesis_scores + _ROUNDING_MARGIN
            self.search_error_count += int(np.count_nonzero(is_search_error))
        return self._assign_indices(spoken), self._assign_indices(decoded)

    def decode_outputs(self, outputs: AcceptorBatch, rng: np.random.Generator) -> list[WordLabels]:
        """Return the best phrase that the search finds for each channel output string."""
        block_count = math.ceil(outputs.size / _SEARCHES_PER_BLOCK)
        blocks = map(outputs.take, np.array_split(np.arange(outputs.size), block_count))
        results = map_blocks(type(self._search).decode_map, self._search, blocks, self._workers)
        decoded: list[WordLabels] = []
        for phrases in track_progress(results, "decoding", block_count):
            if not all(phrases):
                message = "its phrases are too long to search at this SNR; lower --max-words"
                raise LimitError(message, SourceLocation(self._grammar.name))
            decoded += [self._break_homophone_ties(phrase, rng) for phrase in phrases]
        return decoded

    def _compile_phrases(self, phrases: list[WordLabels]) -> AcceptorBatch:
        return self._search.build_phrases(phrases).lattices.channel_input

    def _compute_log_joints(
        self, phrases: list[WordLabels], inputs: AcceptorBatch, outputs: AcceptorBatch
    ) -> Floats:
        """Return log P(phrases[i], outputs[i]), where `inputs` holds the phrases' acceptors."""
        priors = [max(self._get_prior(phrase), sys.float_info.min) for phrase in phrases]
        log_priors: Floats = np.log(priors)
        return log_priors + compute_pair_log_scores(
            self._forward_weights,
            ScoreOperand.from_probabilities(inputs),
            ScoreOperand.from_probabilities(outputs),
            np.arange(len(phrases)).repeat(2).reshape(-1, 2),
        )

    def _assign_indices(self, phrases: list[WordLabels]) -> Indices:
        """Return each phrase's index in `self.phrases`, adding those that are new."""
        indices = self._index_by_phrase
        return np.array([indices.setdefault(phrase, len(indices)) for phrase in phrases])

    def _break_homophone_ties(self, phrase: WordLabels, rng: np.random.Generator) -> WordLabels:
        """Resample each word among its homophones that leave the phrase's prior unchanged.

        The search is deterministic, so it would always return the same one.
        """
        for position, label in enumerate(phrase):
            if label not in self._homophones_by_label:
                continue
            prior = self._get_prior(phrase)
            variants = (
                (*phrase[:position], homophone, *phrase[position + 1 :])
                for homophone in self._homophones_by_label[label]
            )
            ties = [
                variant for variant in variants if math.isclose(self._get_prior(variant), prior)
            ]
            phrase = ties[rng.integers(len(ties))]
        return phrase

    def _get_prior(self, phrase: WordLabels) -> float:
        return self._grammar.prior([self._grammar.words[label - 1] for label in phrase])
