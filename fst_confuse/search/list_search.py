"""Top-k and best-pair queries on enumerated phrases. Homophones rank first, whatever they score.

The kernel proposes pairs in single precision, and those are rescored in double precision. A pair is
encoded as the key `query * len(candidates) + candidate`.
"""

import math
from typing import NamedTuple

import numpy as np

from fst_confuse.fsa.batch import Flags, Floats, Indices
from fst_confuse.phrases.pair import Pair, PhraseRef, create_scored_pair
from fst_confuse.phrases.phrase_set import PhraseSet
from fst_confuse.scoring.kernel import NO_COLUMN
from fst_confuse.scoring.operands import ScoreOperand
from fst_confuse.scoring.scorer import Scorer
from fst_confuse.scoring.weights import IDENTITY_SCORE, SYMMETRIC_SCORE
from fst_confuse.scoring.workers import Workers

_LOG_ROUNDING_MARGIN = 1e-3  # covers the kernel's single-precision rounding
_NO_GROUP = -1


class Ranking(NamedTuple):
    """Scored pairs of a query index and a candidate index, as parallel arrays."""

    queries: Indices
    candidates: Indices
    log_scores: Floats
    homophones: Flags

    def take(self, selection: Indices | Flags) -> "Ranking":
        return Ranking._make(column[selection] for column in self)


class ListSearch:
    """Searches `candidates` for each of `queries`, skipping the candidates in the query's group.

    A group is a phrase with its synonyms.

    Args:
        query_indices: Each query's index in `candidates`, if the queries were taken from them.
        exclude_synonyms: If False, a query's group is only itself, or none without `query_indices`.
    """

    def __init__(
        self,
        queries: PhraseSet,
        candidates: PhraseSet,
        workers: Workers,
        query_indices: Indices | None = None,
        exclude_synonyms: bool = True,
    ) -> None:
        self.queries, self.candidates, self.workers = queries, candidates, workers
        self._is_self_search = queries is candidates and query_indices is not None
        self._scorers: dict[str, Scorer] = {}
        self._candidate_groups = candidates.meaning_ids
        if query_indices is None:
            self.query_groups = np.full(len(queries), _NO_GROUP)
            rows, columns = queries.lattices.find_homophones(
                candidates.get_scorer(IDENTITY_SCORE), workers
            )
            if exclude_synonyms:
                self._assign_query_groups(rows, columns)
        else:
            if not exclude_synonyms:
                self._candidate_groups = np.arange(len(candidates))
            self.query_groups = self._candidate_groups[query_indices]
            query_by_candidate = np.full(len(candidates), -1)
            query_by_candidate[query_indices] = np.arange(len(query_indices))
            first, second = candidates.lattices.get_homophone_pairs(workers)
            rows = query_by_candidate[first]
            rows, columns = rows[rows >= 0], second[rows >= 0]
        competes = self.query_groups[rows] != self._candidate_groups[columns]
        self._homophone_keys = self._encode_pairs(rows[competes], columns[competes])

    def find_nearest(self, score: str, top: int) -> Ranking:
        """Return each query's `top` best candidates, ordered by query and then best first."""
        found = self._get_scorer(score).find_top_k(self._get_rows(score), top, workers=self.workers)
        queries, ranks = np.nonzero(found.columns != NO_COLUMN)
        keys = self._encode_pairs(queries, found.columns[queries, ranks])
        ranking = self._rescore(np.union1d(self._homophone_keys, keys), score)
        ranking = ranking.take(np.argsort(ranking.queries, kind="stable"))
        ranks = np.arange(len(ranking.queries)) - ranking.queries.searchsorted(ranking.queries)
        return ranking.take(ranks < top)

    def rank_pairs(self, score: str, count: int, log_cutoff: float = -math.inf) -> Ranking:
        """Return all homophones, and then the `count` best other pairs that reach `log_cutoff`.

        Within one list, the symmetric score gives each pair once, with the lower index first.
        """
        symmetric = self._is_self_search and score == SYMMETRIC_SCORE
        rows = self._get_rows(score)
        found = self._get_scorer(score).find_best_pairs(
            rows,
            count + len(self._homophone_keys),
            log_cutoff=log_cutoff - _LOG_ROUNDING_MARGIN,
            symmetric=symmetric,
            workers=self.workers,
        )
        keys = np.union1d(self._homophone_keys, self._encode_pairs(found.rows, found.columns))
        if symmetric:
            lower, higher = np.sort(np.divmod(keys, len(self.candidates)), axis=0)
            keys = np.unique(self._encode_pairs(lower, higher))
        ranking = self._rescore(keys, score)
        ranking = ranking.take(ranking.homophones | (ranking.log_scores >= log_cutoff))
        return ranking.take(np.arange(min(len(ranking.queries), count + ranking.homophones.sum())))

    def find_worst_pair(self, score: str) -> Pair | None:
        """Return the first pair of `rank_pairs`, if there is one."""
        ranking = self.rank_pairs(score, 1)
        if not len(ranking.queries):
            return None
        query, candidate, log_score, homophones = (column[0].item() for column in ranking)
        first, second = PhraseRef(self.queries, query), PhraseRef(self.candidates, candidate)
        return create_scored_pair(first, second, score, log_score, homophones)

    def _get_rows(self, score: str) -> ScoreOperand:
        rows = self.queries.lattices.get_row_operand(score, self.workers)
        return rows.with_groups(self.query_groups)

    def _get_scorer(self, score: str) -> Scorer:
        if np.array_equal(self._candidate_groups, self.candidates.meaning_ids):
            return self.candidates.get_scorer(score)
        if score not in self._scorers:
            lattices = self.candidates.lattices
            self._scorers[score] = lattices.build_scorer(score, self._candidate_groups)
        return self._scorers[score]

    def _assign_query_groups(self, rows: Indices, columns: Indices) -> None:
        """Put each query in the group of the candidate with the same meaning or the same words.

        Args:
            rows: With `columns`, the pairs of a query and a candidate that are homophones.
        """
        queries, candidates = self.queries, self.candidates
        tokenize = candidates.compiler.components.lexicon.split
        if any(queries.meanings):
            groups = dict(zip(candidates.meanings, candidates.meaning_ids.tolist(), strict=True))
            self.query_groups[:] = [
                groups.get(meaning, _NO_GROUP) if meaning else _NO_GROUP
                for meaning in queries.meanings
            ]
        for query, candidate in zip(rows.tolist(), columns.tolist(), strict=True):
            if None not in (queries.meanings[query], candidates.meanings[candidate]):
                continue
            tokens = queries.get_tokens(query)
            if tokens == candidates.get_tokens(candidate) or (
                self.query_groups[query] == _NO_GROUP
                and tokens == tokenize(candidates.texts[candidate])
            ):
                self.query_groups[query] = candidates.meaning_ids[candidate]

    def _encode_pairs(self, queries: Indices, candidates: Indices) -> Indices:
        return np.sort(queries * len(self.candidates) + candidates)

    def _rescore(self, keys: Indices, score: str) -> Ranking:
        """Score encoded pairs in double precision, and sort them: homophones, then best first."""
        queries, candidates = np.divmod(keys, len(self.candidates))
        log_scores = self.queries.lattices.compute_log_scores(
            self.candidates.lattices, np.stack((queries, candidates), 1), score
        )
        homophones = np.isin(keys, self._homophone_keys, assume_unique=True)
        ranking = Ranking(queries, candidates, log_scores, homophones)
        return ranking.take(np.lexsort((-log_scores, ~homophones)))
