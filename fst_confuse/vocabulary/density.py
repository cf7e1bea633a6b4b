"""Neighbourhood density and frequency-weighted confusability, after Luce and Pisoni (1998)."""

import math
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fst_confuse.fsa.batch import Floats, Indices
from fst_confuse.phrases.phrase_set import PhraseSet
from fst_confuse.progress import track_progress
from fst_confuse.scoring.operands import ScoreOperand
from fst_confuse.scoring.phone_lattices import PhoneLattices
from fst_confuse.scoring.scorer import Scorer
from fst_confuse.scoring.weights import EditWeights
from fst_confuse.scoring.workers import Workers
from fst_confuse.search.list_search import ListSearch
from fst_confuse.vocabulary.spellings import get_competitor_phrases

if TYPE_CHECKING:
    from fst_confuse.vocabulary.vocabulary import Vocabulary

# The scoring kernel measures edit distance when a match weighs 1 and every edit weighs this. It is
# small enough that all alignments with two edits together weigh less than one with a single edit.
_EDIT_WEIGHT = 1e-12
_MIN_ZIPF = 1.0  # the Zipf frequency assumed for words that the frequency list lacks
_CELLS_PER_BATCH = 30_000_000  # bounds the memory of the query x candidate score matrix
_MIN_BATCH_SIZE = 32


class Neighbourhood(NamedTuple):
    """The neighbourhood statistics of one phrase.

    Synonyms are excluded from every statistic, and homophones from all but `homophones`.

    Attributes:
        frequency: Its prior if the vocabulary has priors, or else occurrences per million words.
        density: The number of phrases one phone substitution, deletion or insertion away.
        neighbour_frequency: The sum of their frequencies.
        homophones: The number of phrases that share a pronunciation with it.
        confusability: 1 - f P(itself) / the sum of f P(phrase) over itself and every other phrase,
            where f is the frequency and P is the `forward` score of being heard as that phrase.
        rival: The other phrase with the largest term in that sum.
        guessed: Whether one of its pronunciations was predicted from the spelling.
    """

    phrase: str
    frequency: float
    density: int
    neighbour_frequency: float
    homophones: int
    confusability: float
    rival: str | None
    guessed: bool


def compute_neighbourhoods(
    vocabulary: "Vocabulary", queries: PhraseSet | None, workers: Workers
) -> Iterator[Neighbourhood]:
    """Yield the statistics of each query, or of the vocabulary's own phrases for None."""
    if queries is None:
        queries = vocabulary.phrases
    candidates = get_competitor_phrases(vocabulary)
    self_indices = np.arange(len(candidates)) if queries is candidates else None
    meaning_ids = ListSearch(queries, candidates, workers, self_indices).query_groups
    query_frequencies, candidate_frequencies = _get_frequencies(queries, candidates, meaning_ids)
    edit_scorer = _build_edit_distance_scorer(candidates)
    batch_size = max(_CELLS_PER_BATCH // len(candidates), _MIN_BATCH_SIZE)
    starts = range(0, len(queries), batch_size)
    for start in track_progress(starts, "counting", len(starts)):
        indices = np.arange(start, min(start + batch_size, len(queries)))
        lattices, size = queries.lattices.take(indices), len(indices)

        # All pairs within one edit: homophones weigh at least 1, and neighbours about _EDIT_WEIGHT.
        operand = ScoreOperand.from_probabilities(lattices.channel_output)
        rows, columns, log_weights = edit_scorer.find_best_pairs(
            operand.with_groups(meaning_ids[indices]),
            sys.maxsize,
            log_cutoff=math.log(_EDIT_WEIGHT / 2),
            workers=workers,
        )
        is_homophone = log_weights > math.log(0.5)
        homophone_counts = np.bincount(rows[is_homophone], minlength=size)
        neighbour_rows, neighbour_columns = rows[~is_homophone], columns[~is_homophone]
        densities = np.bincount(neighbour_rows, minlength=size)
        neighbour_frequencies = np.bincount(
            neighbour_rows, weights=candidate_frequencies[neighbour_columns], minlength=size
        )

        # The terms f P(phrase) / P(itself), without homophones and synonyms.
        terms = _compute_relative_forward_scores(lattices, candidates, workers)
        terms *= candidate_frequencies
        terms[rows[is_homophone], columns[is_homophone]] = 0
        np.putmask(terms, meaning_ids[indices, None] == candidates.meaning_ids, 0)
        totals, frequencies = terms.sum(axis=1), query_frequencies[indices]
        confusabilities = totals / (totals + frequencies).clip(sys.float_info.min)

        for row, best_column in enumerate(terms.argmax(axis=1).tolist()):
            yield Neighbourhood(
                phrase=queries.texts[start + row],
                frequency=frequencies[row].item(),
                density=int(densities[row]),
                neighbour_frequency=float(neighbour_frequencies[row]),
                homophones=int(homophone_counts[row]),
                confusability=float(confusabilities[row]),
                rival=candidates.texts[best_column] if totals[row] else None,
                guessed=any(word.guessed for word in queries.get_words(start + row)),
            )


def _build_edit_distance_scorer(candidates: PhraseSet) -> Scorer:
    """Build a scorer of unstressed phone strings, which gives about `_EDIT_WEIGHT ** distance`."""
    phone_count = len(candidates.lattices.channel.heard)
    substitution = np.maximum(np.eye(phone_count), _EDIT_WEIGHT)
    deletion, insertion = np.full(phone_count, _EDIT_WEIGHT), np.full(phone_count, _EDIT_WEIGHT)
    columns = ScoreOperand.from_probabilities(candidates.lattices.channel_output)
    return Scorer(
        EditWeights(substitution, deletion, insertion), columns.with_groups(candidates.meaning_ids)
    )


def _compute_relative_forward_scores(
    queries: PhoneLattices, candidates: PhraseSet, workers: Workers
) -> Floats:
    """Return P(candidate | query) / P(query | query), with shape (queries, candidates).

    The ratio does not underflow for a long phrase, as the two probabilities can.
    """
    self_pairs = np.arange(queries.size).repeat(2)
    log_self_scores = queries.compute_log_scores(queries, self_pairs, "forward")
    rows = queries.get_row_operand("forward").add_log_scale(-log_self_scores)
    return candidates.get_scorer("forward").compute_matrix(rows, workers=workers)


def _get_frequencies(
    queries: PhraseSet, candidates: PhraseSet, meaning_ids: Indices
) -> tuple[Floats, Floats]:
    """Return the frequencies of the queries and of the candidates.

    Args:
        meaning_ids: For each query, its id among the candidates, or negative if it is absent.
            If the candidates have priors, an absent query gets their mean.
    """
    if candidates.has_priors:
        priors = candidates.priors
        priors_by_text = dict(zip(candidates.texts, priors.tolist(), strict=True))
        defaults = np.where(meaning_ids < 0, priors.mean(), priors[meaning_ids])
        return np.array(list(map(priors_by_text.get, queries.texts, defaults))), priors

    def get_counts_per_million(phrases: PhraseSet) -> Floats:
        zipf = candidates.compiler.components.language.get_zipf_frequencies(phrases.texts)
        counts: Floats = 10 ** (zipf.clip(_MIN_ZIPF) - 3)  # Zipf is log10 of the count per billion
        return counts

    candidate_frequencies = get_counts_per_million(candidates)
    if queries is candidates:
        return candidate_frequencies, candidate_frequencies
    return get_counts_per_million(queries), candidate_frequencies
