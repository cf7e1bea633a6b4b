"""Rank each observed misrecognition among the competitors of the phrase that was spoken.

A phrase's competitors are the vocabulary's phrases other than itself, its homophones and its
synonyms. Phrases are identified by their index in `observed`, the distinct observed phrases.
"""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fst_confuse.analysis.word_errors import LOG_SCORE_TOLERANCE, get_meaning_relation
from fst_confuse.fsa.batch import Flags, Floats, Indices
from fst_confuse.phrases.pair import Pair, PhraseRef
from fst_confuse.phrases.phrase_set import PhraseSet
from fst_confuse.progress import track_progress
from fst_confuse.scoring.weights import IDENTITY_SCORE
from fst_confuse.scoring.workers import Workers
from fst_confuse.vocabulary.vocabulary import Vocabulary

if TYPE_CHECKING:
    from fst_confuse.search.grammar_search import GrammarSearch

BAND_COUNT = 10
MAX_SEARCHED_RANK = 1_000  # for a grammar too large to enumerate
_MIN_BAND_WIDTH = 0.1
_CELLS_PER_BLOCK, _MIN_ROWS_PER_BLOCK = 2_000_000, 32

MistakeCounts = dict[int, dict[int, float]]
"""The observed count of each misrecognition, by spoken phrase and then by heard phrase."""


class RankedConfusion(NamedTuple):
    """One observed misrecognition, and its rank under the model.

    Attributes:
        rank: The rank of `heard` among the competitors of `spoken`, from 1. Tied phrases get their
            mean rank.
        rivals: The number of competitors.
        outside: `heard` is not in the vocabulary, and was ranked as if it were.
        beyond: The search stopped at `MAX_SEARCHED_RANK`, so `rank` is a lower bound.
    """

    spoken: str
    heard: str
    count: float  # type: ignore[assignment]  # shadows tuple.count
    score: float
    rank: float
    rivals: int
    outside: bool
    beyond: bool


class DistanceBand(NamedTuple):
    """A histogram bin of (spoken phrase, competitor) pairs by their distance, -ln(score).

    Attributes:
        high: None for the last band, which is unbounded.
        pairs: The number of pairs in the band.
        confused: The number of those that were observed.
        rate: `confused / pairs`, or None if there are no pairs.
    """

    low: float
    high: float | None
    pairs: int
    confused: int
    rate: float | None


class ListRanker:
    """Ranks by scoring each spoken phrase against every phrase of the vocabulary."""

    def __init__(
        self, vocabulary: Vocabulary, observed: PhraseSet, score: str, workers: Workers
    ) -> None:
        self._vocabulary, self._observed, self._score = vocabulary, observed, score
        self._candidates, self._workers = vocabulary.phrases, workers
        identity_scorer = self._candidates.get_scorer(IDENTITY_SCORE)
        homophone_pairs = observed.lattices.find_homophones(identity_scorer, workers)
        self._homophone_columns: dict[int, list[int]] = {}
        # For an observed phrase, the candidate with the same tokens, or else its first homophone.
        self._column_by_phrase: dict[int, int] = {}
        for phrase, column in homophone_pairs.T.tolist():
            self._homophone_columns.setdefault(phrase, []).append(column)
            is_first = phrase not in self._column_by_phrase
            if is_first or observed.get_tokens(phrase) == self._candidates.get_tokens(column):
                self._column_by_phrase[phrase] = column

    def are_synonyms(self, first: int, second: int) -> bool:
        columns = self._column_by_phrase
        if first not in columns or second not in columns:
            relation = get_meaning_relation(self._vocabulary, self._observed, first, second)
            return relation == "synonyms"
        if columns[first] == columns[second]:
            return False  # homophones, of which only one is in the vocabulary
        candidates, first, second = self._candidates, columns[first], columns[second]
        if candidates.meaning_ids[first] == candidates.meaning_ids[second]:
            return True
        return get_meaning_relation(self._vocabulary, candidates, first, second) == "synonyms"

    def rank_confusions(
        self, mistakes: MistakeCounts, band_width: float | None
    ) -> tuple[list[RankedConfusion], tuple[DistanceBand, ...]]:
        pair_scores = _score_mistakes(self._observed, mistakes, self._score)
        band_width = band_width or _choose_band_width(-np.array(list(pair_scores.values())))
        pair_counts, confused_counts = np.zeros((2, BAND_COUNT), np.int64)
        texts, columns = self._observed.texts, self._column_by_phrase
        confusions = []
        for spoken, log_scores in self._iter_score_rows(list(mistakes)):
            heard_counts = mistakes[spoken]
            min_score = min(
                (pair_scores[spoken, heard] for heard in heard_counts), default=math.inf
            )
            heard_columns = list({columns[heard] for heard in heard_counts if heard in columns})
            is_competitor = self._mark_competitors(spoken, log_scores, min_score)
            is_competitor[heard_columns] = True
            competitor_scores = log_scores[is_competitor]
            pair_counts += _count_by_band(competitor_scores, band_width)
            confused_counts += _count_by_band(log_scores[heard_columns], band_width)
            for heard, count in heard_counts.items():
                pair_score, is_outside = pair_scores[spoken, heard], heard not in columns
                log_score = pair_score if is_outside else float(log_scores[columns[heard]])
                confusion = RankedConfusion(
                    texts[spoken],
                    texts[heard],
                    count,
                    score=math.exp(pair_score),
                    rank=_compute_rank(competitor_scores, log_score, is_included=not is_outside),
                    rivals=len(competitor_scores) + int(is_outside),
                    outside=is_outside,
                    beyond=False,
                )
                confusions.append(confusion)
        return confusions, _build_bands(pair_counts, confused_counts, band_width)

    def _iter_score_rows(self, phrases: list[int]) -> Iterator[tuple[int, Floats]]:
        """Yield each observed phrase of `phrases` with its log score against every candidate."""
        rows = self._observed.lattices.get_row_operand(self._score)
        scorer = self._candidates.get_scorer(self._score)
        rows_per_block = max(_CELLS_PER_BLOCK // len(self._candidates), _MIN_ROWS_PER_BLOCK)
        blocks = np.array_split(phrases, math.ceil(len(phrases) / rows_per_block))
        for block in track_progress(blocks, "ranking", len(blocks)):
            matrix = scorer.compute_matrix(rows.take(block), log=True, workers=self._workers)
            yield from zip(block.tolist(), matrix, strict=True)

    def _mark_competitors(self, spoken: int, log_scores: Floats, min_log_score: float) -> Flags:
        """Return a mask of the candidates that compete with `spoken`.

        Grammar tags and synonym sets need a comparison for each pair, so they are applied only from
        `min_log_score` up, where they can change a rank.
        """
        is_competitor = np.ones(len(log_scores), np.bool_)
        is_competitor[self._homophone_columns.get(spoken, [])] = False
        if spoken in self._column_by_phrase:
            meaning_ids = self._candidates.meaning_ids
            is_competitor &= meaning_ids != meaning_ids[self._column_by_phrase[spoken]]
        if equivalence := self._vocabulary.equivalence:
            affects_rank = is_competitor & (log_scores >= min_log_score - LOG_SCORE_TOLERANCE)
            for column in np.flatnonzero(affects_rank).tolist():
                pair = Pair(PhraseRef(self._observed, spoken), PhraseRef(self._candidates, column))
                is_competitor[column] = equivalence.get_relation(pair) != "synonyms"
        return is_competitor


class LatticeRanker:
    """Ranks by top-k search of a grammar, with k raised until it covers the heard phrases."""

    def __init__(
        self, vocabulary: Vocabulary, search: "GrammarSearch", observed: PhraseSet, score: str
    ) -> None:
        self._vocabulary, self._search = vocabulary, search
        self._observed, self._score = observed, score

    def are_synonyms(self, first: int, second: int) -> bool:
        return get_meaning_relation(self._vocabulary, self._observed, first, second) == "synonyms"

    def rank_confusions(
        self, mistakes: MistakeCounts, band_width: float | None
    ) -> tuple[list[RankedConfusion], tuple[DistanceBand, ...]]:
        """Return no bands, since they need the score of every pair."""
        pair_scores = _score_mistakes(self._observed, mistakes, self._score)
        texts = self._observed.texts
        confusions = []
        spoken_phrases = [spoken for spoken in mistakes if mistakes[spoken]]
        for spoken in track_progress(spoken_phrases, "ranking", len(spoken_phrases)):
            min_score = min(pair_scores[spoken, heard] for heard in mistakes[spoken])
            competitor_scores = self._find_competitor_scores(spoken, min_score)
            for heard, count in mistakes[spoken].items():
                log_score, is_outside = pair_scores[spoken, heard], not self._is_in_grammar(heard)
                is_truncated = len(competitor_scores) == MAX_SEARCHED_RANK and bool(
                    log_score <= competitor_scores[-1] + LOG_SCORE_TOLERANCE
                )
                is_included = not (is_outside or is_truncated)
                confusion = RankedConfusion(
                    texts[spoken],
                    texts[heard],
                    count,
                    score=math.exp(log_score),
                    rank=_compute_rank(competitor_scores, log_score, is_included=is_included),
                    rivals=self._vocabulary.count - 1 + int(is_outside),
                    outside=is_outside,
                    beyond=is_truncated,
                )
                confusions.append(confusion)
        return confusions, ()

    def _is_in_grammar(self, phrase: int) -> bool:
        """Return whether the grammar accepts the phrase or a homophone of it."""
        if self._search.grammar.accepts(self._observed.texts[phrase]):
            return True
        query = PhraseRef(self._observed, phrase)
        nearest = self._search.find_nearest(query, self._score, 1, lambda _: True).pairs
        return any(pair.homophones for pair in nearest)

    def _find_competitor_scores(self, spoken: int, min_log_score: float) -> Floats:
        """Return the best competitors' log scores, down to `min_log_score` or the maximum rank."""

        def is_competitor(pair: Pair) -> bool:
            equivalence = self._vocabulary.equivalence
            return not pair.homophones and equivalence.get_relation(pair) != "synonyms"

        query = PhraseRef(self._observed, spoken)
        for top_k in (MAX_SEARCHED_RANK // 100, MAX_SEARCHED_RANK // 10, MAX_SEARCHED_RANK):
            pairs = self._search.find_nearest(query, self._score, top_k, is_competitor).pairs
            log_scores = np.array([pair.log_score(self._score) for pair in pairs])
            if len(log_scores) < top_k or log_scores[-1] < min_log_score - LOG_SCORE_TOLERANCE:
                break
        return log_scores


def _score_mistakes(
    observed: PhraseSet, mistakes: MistakeCounts, score: str
) -> dict[tuple[int, int], float]:
    """Return the log score of each (spoken, heard) pair."""
    pairs = [(spoken, heard) for spoken, counts in mistakes.items() for heard in counts]
    log_scores = observed.lattices.compute_log_scores(observed.lattices, pairs, score)
    return dict(zip(pairs, log_scores.tolist(), strict=True))


def _compute_rank(competitor_scores: Floats, log_score: float, *, is_included: bool) -> float:
    """Return the mean of the ranks that `log_score` ties for.

    Args:
        is_included: Whether `log_score` is itself one of `competitor_scores`.
    """
    first_rank = np.count_nonzero(competitor_scores > log_score + LOG_SCORE_TOLERANCE) + 1
    last_rank = np.count_nonzero(competitor_scores >= log_score - LOG_SCORE_TOLERANCE)
    if not is_included:
        last_rank += 1
    return float(first_rank + max(last_rank, first_rank)) / 2


def _count_by_band(log_scores: Floats, band_width: float) -> Indices:
    bands = (-log_scores / band_width).clip(0, BAND_COUNT - 1).astype(np.int64)
    return np.bincount(bands, minlength=BAND_COUNT)


def _build_bands(
    pair_counts: Indices, confused_counts: Indices, band_width: float
) -> tuple[DistanceBand, ...]:
    edges = [round(index * band_width, 9) for index in range(BAND_COUNT)]
    columns = edges, [*edges[1:], None], pair_counts.tolist(), confused_counts.tolist()
    return tuple(
        DistanceBand(low, high, pairs, confused, rate=confused / pairs if pairs else None)
        for low, high, pairs, confused in zip(*columns, strict=True)
    )


def _choose_band_width(distances: Floats) -> float:
    """Return the first of 0.1, 0.2, 0.5, 1, 2... at which the bounded bands cover `distances`."""
    max_distance = distances.max(initial=0, where=np.isfinite(distances))
    min_width = max(max_distance / (BAND_COUNT - 1), _MIN_BAND_WIDTH)
    magnitude = 10.0 ** math.floor(math.log10(min_width))
    return next(step * magnitude for step in (1, 2, 5, 10) if step * magnitude >= min_width)
