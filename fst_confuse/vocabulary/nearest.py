"""Top-k queries: the highest-scoring competitors of each query phrase in a vocabulary."""

import math
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from fst_confuse.errors import InputError
from fst_confuse.gc_control import gc_disabled
from fst_confuse.phrases.equivalence import PhraseEquivalence
from fst_confuse.phrases.pair import Pair, PhraseRef
from fst_confuse.phrases.phrase_set import PhraseSet
from fst_confuse.scoring.workers import Workers
from fst_confuse.search.list_search import ListSearch
from fst_confuse.search.results import Rival, Rivals
from fst_confuse.vocabulary.spellings import get_competitor_phrases

if TYPE_CHECKING:
    from fst_confuse.search.grammar_search import GrammarSearch
    from fst_confuse.vocabulary.vocabulary import Vocabulary

_RESULTS_PER_BATCH = 655_360  # bounds memory: 65,536 queries at the default `top` of 10


def find_nearest(
    vocabulary: "Vocabulary",
    queries: PhraseSet | None,
    *,
    top: int,
    score: str,
    normalize: bool,
    workers: Workers,
) -> Iterator[Rivals]:
    """Yield the `top` competitors of each query, computed in batches.

    The query itself and its synonyms are excluded.

    Args:
        queries: None for the vocabulary's own phrases.
        normalize: Whether to divide by the sum of the query's scores with all phrases.
    """
    is_self_query = queries is None
    if queries is None:
        queries = vocabulary.phrases
    batch_size = max(_RESULTS_PER_BATCH // max(top, 10), 1)
    for start in range(0, len(queries), batch_size):
        indices = np.arange(start, min(start + batch_size, len(queries)))
        batch = queries if len(indices) == len(queries) else queries.take(indices)
        results: Iterable[Rivals]
        if vocabulary.grammar_search:
            results = _search_grammar(vocabulary, vocabulary.grammar_search, batch, top, score)
        else:
            if is_self_query:
                search = ListSearch(batch, vocabulary.phrases, workers, indices)
            else:
                search = ListSearch(batch, get_competitor_phrases(vocabulary), workers, None)
            results = _search_list(search, vocabulary.equivalence, top, score)
        for index, rivals in enumerate(results):
            rivals.guessed = [word for word in batch.get_words(index) if word.guessed]
            if normalize:
                log_total = _compute_log_total(vocabulary, PhraseRef(batch, index), score)
                rivals[:] = (_normalize_score(rival, log_total) for rival in rivals)
            yield rivals


def _search_grammar(
    vocabulary: "Vocabulary", search: "GrammarSearch", queries: PhraseSet, top: int, score: str
) -> Iterator[Rivals]:
    lexicon = vocabulary.components.lexicon

    def is_competitor(pair: Pair) -> bool:
        is_query = pair.homophones and pair.first.tokens == lexicon.split(pair.b)
        return not is_query and vocabulary.equivalence.get_relation(pair) != "synonyms"

    for index, text in enumerate(queries.texts):
        pairs, is_exact = search.find_nearest(PhraseRef(queries, index), score, top, is_competitor)
        rivals = (
            Rival(pair.b, pair.score, pair.homophones, pair.log_score(score)) for pair in pairs
        )
        yield Rivals(text, rivals, is_exact)


@gc_disabled()
def _search_list(
    search: ListSearch, equivalence: PhraseEquivalence, top: int, score: str
) -> list[Rivals]:
    """Return the `top` competitors of each query.

    `search` excludes only phrases with the query's meaning. Other synonyms are filtered out of
    its results, so the search is widened until `top` results remain for every query.
    """
    queries, candidates = search.queries, search.candidates
    needs_filtering = bool(equivalence)
    requested_count = top
    while True:
        ranking = search.find_nearest(score, requested_count)
        if needs_filtering:
            indices = zip(ranking.queries.tolist(), ranking.candidates.tolist(), strict=True)
            pairs = (Pair(PhraseRef(queries, i), PhraseRef(candidates, j)) for i, j in indices)
            is_competitor = [equivalence.get_relation(pair) != "synonyms" for pair in pairs]
            ranking = ranking.take(np.array(is_competitor, np.bool_))
        counts = np.bincount(ranking.queries, minlength=len(queries))
        if not needs_filtering or requested_count >= len(candidates) or counts.min() >= top:
            break
        requested_count *= 4
    # The ranking is sorted by query, so each query takes the next `count` results.
    rows = zip(
        map(candidates.texts.__getitem__, ranking.candidates.tolist()),
        np.exp(ranking.log_scores).tolist(),
        ranking.homophones.tolist(),
        ranking.log_scores.tolist(),
        strict=True,
    )
    rivals = map(Rival._make, rows)
    return [
        Rivals(text, list(islice(rivals, count))[:top])
        for text, count in zip(queries.texts, counts.tolist(), strict=True)
    ]


def _compute_log_total(vocabulary: "Vocabulary", query: PhraseRef, score: str) -> float:
    """Return the log of the sum of the query's scores with all phrases of the vocabulary."""
    lattices = query.phrases.lattices.take([query.phrase_index])
    if not vocabulary.grammar_search:
        scorer = vocabulary.phrases.get_scorer(score)
        log_scores = scorer.compute_matrix(lattices.get_row_operand(score), log=True, workers=1)
        return float(np.logaddexp.reduce(log_scores[0]))
    if score != "forward":
        raise InputError("only --score forward can be normalised over a grammar this large")
    return vocabulary.grammar_search.compute_log_forward_total(lattices)


def _normalize_score(rival: Rival, log_total: float) -> Rival:
    log_score = rival.log_score - log_total if log_total > -math.inf else -math.inf
    return rival._replace(score=math.exp(log_score), log_score=log_score)
