"""Statistics of a vocabulary's confusion matrix, as in section 5.3 of Cox and Vinagre.

Each row of the score matrix is normalised to sum to 1. A cell is correct if its column is the row's
own phrase or a synonym. The matrix is computed in blocks of rows and never stored.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fst_confuse.analysis.delta import DeltaDistribution, DeltaHistogram
from fst_confuse.analysis.word_errors import (
    DELETED,
    LOG_SCORE_TOLERANCE,
    WordOutcomes,
    compute_word_outcomes,
    get_meaning_relation,
)
from fst_confuse.errors import InputError
from fst_confuse.fsa.batch import Flags, Floats, Indices
from fst_confuse.lexicon import Word
from fst_confuse.phrases.pair import Pair, PhraseRef
from fst_confuse.phrases.phrase_set import PhraseSet
from fst_confuse.progress import track_progress
from fst_confuse.scoring.sampling import sum_path_weights
from fst_confuse.scoring.workers import Workers
from fst_confuse.search.results import Matrix, render_html_table
from fst_confuse.vocabulary.matrices import expand_pronunciations, validate_matrix_size
from fst_confuse.vocabulary.vocabulary import Vocabulary, validate_vocabulary

if TYPE_CHECKING:
    from fst_confuse.search.grammar_search import GrammarSearch

MAX_MATRIX_CELLS = 200_000_000  # above this, the rows are sampled
LATTICE_SAMPLE_SIZE = 500  # the default number of rows for a grammar too large to enumerate
_CELLS_PER_BLOCK, _MIN_ROWS_PER_BLOCK = 2_000_000, 32
_MAX_TIED_COMPETITORS = 32  # recorded for one row
# The budget of pairwise meaning comparisons, which is divided among the rows.
_MAX_MEANING_COMPARISONS, _MIN_MEANING_COMPARISONS_PER_ROW = 100_000, 8
_MAX_HTML_ROWS = 20


class ClosestCompetitor(NamedTuple):
    """A phrase and its highest-scoring incorrect phrase. Each tied one has its own record.

    Attributes:
        probability: Their cell of the normalised matrix; None for a grammar too large to enumerate.
    """

    phrase: str
    rival: str
    probability: float | None


@dataclass(frozen=True)
class PotentialConfusions:
    """The word confusions that result if each phrase is recognised as its closest competitor.

    Attributes:
        rows: For each spoken word, the distribution of the words aligned with it, in descending
            order. The key "" is a deletion.
        counts: The occurrences of each spoken word.
        changed: The number of words that are substituted or deleted.
        probability: The mean `ClosestCompetitor.probability` over those words.
    """

    rows: Mapping[str, Mapping[str, float]] = field(repr=False)
    counts: Mapping[str, float] = field(repr=False)
    changed: float
    probability: float | None

    @property
    def kept(self) -> float:
        """The fraction of the spoken words that are unchanged."""
        return 1 - self.changed / sum(self.counts.values()) if self.counts else 1.0

    def list_word_errors(self) -> list[tuple[str, str, float]]:
        """Return (spoken word, heard word, count) for each error, most frequent first."""
        errors = (
            (spoken, heard, round(fraction * self.counts[spoken], 6))
            for spoken, row in self.rows.items()
            for heard, fraction in row.items()
            if heard != spoken
        )
        return sorted(errors, key=lambda error: -error[2])

    def list_least_accurate_words(self, max_words: int | None = None) -> list[str]:
        """Return the spoken words by ascending accuracy, and then by descending count."""
        words = sorted(
            self.rows, key=lambda word: (self.rows[word].get(word, 0), -self.counts[word])
        )
        return words[:max_words]

    def to_matrix(self, max_words: int | None = None) -> Matrix:
        """Return `rows` as a dense matrix, or only those of the `max_words` least accurate."""
        included = set(self.list_least_accurate_words(max_words))
        spoken = [word for word in self.rows if word in included]
        aligned = [other for word in spoken for other in self.rows[word]]
        heard = list(dict.fromkeys(spoken + aligned))
        validate_matrix_size(len(spoken), len(heard))
        fractions = [[self.rows[word].get(other, 0.0) for other in heard] for word in spoken]
        return Matrix(np.array(fractions).reshape(len(spoken), len(heard)), spoken, heard, "share")

    def _repr_html_(self) -> str:
        errors = self.list_word_errors()[:_MAX_HTML_ROWS]
        return render_html_table(("word", "becomes", "times"), errors)


@dataclass(frozen=True)
class Analysis:
    """Statistics of the row-normalised confusion matrix.

    Attributes:
        size: The number of rows in the whole matrix: phrases, or pronunciations.
        analysed: The number of rows used. If it is below `size`, they are a random sample.
        mean_diagonal: The mean probability of a row's correct cells; None for a grammar too large
            to enumerate.
        winners: The number of rows whose maximum is correct. A tie counts as a fraction.
        delta: None for a grammar too large to enumerate, or if no cell is incorrect.
        closest: Each row's closest competitors, by descending probability.
        by_word: The word confusions over all positions.
        by_position: The word confusions at the first position, the second, and so on.
    """

    vocabulary: Vocabulary
    score: str
    size: int
    analysed: int
    mean_diagonal: float | None
    winners: float
    delta: DeltaDistribution | None = field(repr=False)
    closest: tuple[ClosestCompetitor, ...] = field(repr=False)
    by_word: PotentialConfusions = field(repr=False)
    by_position: tuple[PotentialConfusions, ...] = field(repr=False)

    def _repr_html_(self) -> str:
        statistics = {
            "rows analysed": self.analysed,
            "mean diagonal": self.mean_diagonal,
            "winners": f"{self.winners:,.6g}",
            "median delta": self.delta.quantiles[0.5] if self.delta else None,
        }
        rows = ((name, value) for name, value in statistics.items() if value is not None)
        return render_html_table((self.vocabulary.name, ""), rows) + self.by_word._repr_html_()


class _CompetitorCells(NamedTuple):
    """The highest incorrect cells of the rows, as parallel arrays."""

    rows: Indices
    columns: Indices
    weights: Floats  # 1 / the number of tied cells in the row
    probabilities: Floats  # NaN if the row's sum is unknown


def analyze(
    vocabulary: Vocabulary,
    *,
    score: str = "dp",
    forms: bool = False,
    sample: int | None = None,
    seed: int = 0,
    workers: Workers = None,
) -> Analysis:
    """Compute the statistics of a vocabulary's confusion matrix, in bounded memory.

    Args:
        forms: Give each pronunciation its own row and column, as Cox and Vinagre do.
        sample: Use only this many random rows. By default all are used, up to `MAX_MATRIX_CELLS`.
    """
    validate_vocabulary(vocabulary)
    if sample is not None and sample < 1:
        raise InputError(f"sample must be at least 1, not {sample}")
    search = vocabulary.grammar_search
    if search and not forms and vocabulary.count > math.isqrt(MAX_MATRIX_CELLS):
        row_count = sample or LATTICE_SAMPLE_SIZE
        return _analyze_lattice(vocabulary, search, score=score, row_count=row_count, seed=seed)
    return _analyze_matrix(
        vocabulary, score=score, by_pronunciation=forms, max_rows=sample, seed=seed, workers=workers
    )


def _analyze_matrix(
    vocabulary: Vocabulary,
    *,
    score: str,
    by_pronunciation: bool,
    max_rows: int | None,
    seed: int,
    workers: Workers,
) -> Analysis:
    phrases = vocabulary.phrases
    lattices, texts = phrases.lattices, phrases.texts
    phrase_indices = np.arange(len(phrases))  # [row or column]
    if by_pronunciation:
        lattices, texts = expand_pronunciations(phrases)
        pronunciation_counts = sum_path_weights(phrases.lattices.channel_output).round()
        phrase_indices = np.repeat(phrase_indices, pronunciation_counts.astype(np.int64))
    size = lattices.size
    row_count = min(max_rows or MAX_MATRIX_CELLS // size, size)
    sampled_rows = np.sort(np.random.default_rng(seed).choice(size, row_count, replace=False))
    rows_per_block = max(_CELLS_PER_BLOCK // size, _MIN_ROWS_PER_BLOCK)
    blocks = np.array_split(sampled_rows, math.ceil(row_count / rows_per_block))
    max_comparisons = max(_MAX_MEANING_COMPARISONS // row_count, _MIN_MEANING_COMPARISONS_PER_ROW)

    scorer, row_operand = lattices.build_scorer(score), lattices.get_row_operand(score)
    histogram, diagonal_sum, winner_count, block_cells = DeltaHistogram(), 0.0, 0.0, []
    for block in track_progress(blocks, "analysing", len(blocks)):
        log_scores = scorer.compute_matrix(row_operand.take(block), log=True, workers=workers)
        same_meaning = _mark_same_meaning(
            vocabulary, phrase_indices[block], phrase_indices, log_scores, max_comparisons
        )
        # As in the paper, another pronunciation of the row's own phrase is incorrect.
        is_other_phrase = phrase_indices[block, None] != phrase_indices
        is_correct = same_meaning & (is_other_phrase | (block[:, None] == range(size)))
        row_maxima = log_scores.max(axis=1, keepdims=True)
        is_maximum = log_scores >= row_maxima - LOG_SCORE_TOLERANCE
        correct_maxima = (is_maximum & is_correct).sum(axis=1)
        winner_count += float((correct_maxima / is_maximum.sum(axis=1)).sum())
        probabilities = np.exp(log_scores - np.where(np.isfinite(row_maxima), row_maxima, 0))
        probabilities /= probabilities.sum(axis=1, keepdims=True).clip(1)
        correct_probabilities = probabilities.sum(axis=1, where=is_correct)
        diagonal_sum += float(correct_probabilities.sum())
        histogram.add_values((correct_probabilities[:, None] - probabilities)[~is_correct])
        rows, columns, weights = _find_row_maxima(np.where(same_meaning, -np.inf, log_scores))
        block_cells.append(
            _CompetitorCells(block[rows], columns, weights, probabilities[rows, columns])
        )

    cells = _CompetitorCells(*map(np.concatenate, zip(*block_cells, strict=True)))
    by_word, by_position = _compute_word_confusions(
        phrases,
        cells._replace(rows=phrase_indices[cells.rows], columns=phrase_indices[cells.columns]),
    )
    return Analysis(
        vocabulary,
        score,
        size=size,
        analysed=row_count,
        mean_diagonal=diagonal_sum / row_count,
        winners=winner_count,
        delta=histogram.compute_distribution(),
        closest=_list_closest_competitors(list(texts), cells),
        by_word=by_word,
        by_position=by_position,
    )


def _mark_same_meaning(
    vocabulary: Vocabulary,
    row_phrases: Indices,
    column_phrases: Indices,
    log_scores: Floats,
    max_comparisons: int,
) -> Flags:
    """Return a [row, column] mask of the cells whose two phrases have the same meaning.

    Grammar tags and synonym sets need a comparison for each pair. So a row's columns are compared
    in descending score order, until `max_comparisons` of them have had a different meaning.
    """
    phrases = vocabulary.phrases
    meaning_ids = phrases.meaning_ids
    same_meaning: Flags = meaning_ids[row_phrases, None] == meaning_ids[column_phrases]
    if not vocabulary.equivalence:
        return same_meaning
    for row, phrase in enumerate(row_phrases.tolist()):
        different_count = 0
        for column in np.argsort(-log_scores[row], kind="stable"):
            if same_meaning[row, column]:
                continue
            relation = get_meaning_relation(vocabulary, phrases, phrase, column_phrases[column])
            if relation == "synonyms":
                same_meaning[row, column] = True
                continue
            different_count += 1
            if different_count == max_comparisons:
                break
    return same_meaning


def _find_row_maxima(log_scores: Floats) -> tuple[Indices, Indices, Floats]:
    """Return the rows, columns and weights (1 / ties) of the finite maxima of each row."""
    row_maxima = log_scores.max(axis=1, keepdims=True)
    rows, columns = np.nonzero(log_scores > row_maxima - LOG_SCORE_TOLERANCE)
    is_recorded = np.arange(len(rows)) - rows.searchsorted(rows) < _MAX_TIED_COMPETITORS
    rows, columns = rows[is_recorded], columns[is_recorded]
    return rows, columns, 1 / np.bincount(rows)[rows]


def _analyze_lattice(
    vocabulary: Vocabulary, search: "GrammarSearch", *, score: str, row_count: int, seed: int
) -> Analysis:
    """Compute the statistics that need no row sums, by a top-k search for each sampled phrase."""
    label_by_word = {word: label for label, word in enumerate(search.grammar.words, 1)}
    # The sampled phrases. Each competitor is appended when it is found.
    label_sequences = [
        tuple(label_by_word[word] for word in words)
        for words in search.grammar.sample(row_count, seed)
    ]
    queries = search.build_phrases(label_sequences)
    diagonal_pairs = np.arange(row_count).repeat(2)
    diagonal_scores = queries.lattices.compute_log_scores(queries.lattices, diagonal_pairs, score)

    def is_incorrect(pair: Pair) -> bool:
        return pair.a != pair.b and vocabulary.equivalence.get_relation(pair) != "synonyms"

    winner_count, records = 0.0, []
    for row in track_progress(range(row_count), "analysing", row_count):
        top_k = len(label_sequences[row]) + 2  # enough for a tied competitor at every position
        pairs = search.find_nearest(PhraseRef(queries, row), score, top_k, is_incorrect).pairs
        log_scores = np.array([diagonal_scores[row], *(pair.log_score(score) for pair in pairs)])
        is_maximum = log_scores >= log_scores.max() - LOG_SCORE_TOLERANCE
        winner_count += float(is_maximum[0] / is_maximum.sum())
        log_scores[0] = -np.inf
        for _, column, weight in zip(*_find_row_maxima(log_scores[None]), strict=True):
            competitor = pairs[column - 1].second
            records.append((row, len(label_sequences), weight, math.nan))
            label_sequences.append(competitor.phrases.get_word_labels(competitor.phrase_index))

    rows, columns, weights, probabilities = np.array(records).reshape(-1, 4).T
    cells = _CompetitorCells(
        rows.astype(np.int64), columns.astype(np.int64), weights, probabilities
    )
    phrases = search.build_phrases(label_sequences)
    by_word, by_position = _compute_word_confusions(phrases, cells)
    return Analysis(
        vocabulary,
        score,
        size=vocabulary.count,
        analysed=row_count,
        mean_diagonal=None,
        winners=winner_count,
        delta=None,
        closest=_list_closest_competitors(list(phrases.texts), cells),
        by_word=by_word,
        by_position=by_position,
    )


def _convert_nan_to_none(value: float) -> float | None:
    return None if math.isnan(value) else float(value)


def _list_closest_competitors(
    texts: list[str], cells: _CompetitorCells
) -> tuple[ClosestCompetitor, ...]:
    order = np.argsort(-cells.probabilities, kind="stable")
    sorted_cells = zip(*(array[order].tolist() for array in cells), strict=True)
    return tuple(
        ClosestCompetitor(texts[row], texts[column], _convert_nan_to_none(probability))
        for row, column, _, probability in sorted_cells
    )


def _compute_word_confusions(
    phrases: PhraseSet, cells: _CompetitorCells
) -> tuple[PotentialConfusions, tuple[PotentialConfusions, ...]]:
    """Return the word confusions over all positions, and at each. `cells` indexes `phrases`."""
    outcomes = compute_word_outcomes(phrases, cells.rows, cells.columns)
    words = phrases.compiler.words
    by_position = []
    for position in np.unique(outcomes.positions):
        at_position = WordOutcomes(*(array[outcomes.positions == position] for array in outcomes))
        by_position.append(_count_word_confusions(words, at_position, cells))
    return _count_word_confusions(words, outcomes, cells), tuple(by_position)


def _count_word_confusions(
    words: Sequence[Word], outcomes: WordOutcomes, cells: _CompetitorCells
) -> PotentialConfusions:
    cell_indices, _, spoken, heard = outcomes
    weights = cells.weights[cell_indices]
    word_pairs, word_pair_ids = np.unique(
        np.stack((spoken, heard), axis=1), axis=0, return_inverse=True
    )
    pair_counts = np.bincount(word_pair_ids.ravel(), weights)
    word_counts = np.bincount(spoken, weights)
    order = np.lexsort((-pair_counts.round(9), word_pairs[:, 0]))
    rows: dict[str, dict[str, float]] = {}
    for (spoken_word, heard_word), count in zip(
        word_pairs[order].tolist(), pair_counts[order].tolist(), strict=True
    ):
        heard_text = "" if heard_word == DELETED else words[heard_word].text
        row = rows.setdefault(words[spoken_word].text, {})
        row[heard_text] = count / float(word_counts[spoken_word])

    is_error = spoken != heard
    error_count = float(weights[is_error].sum())
    probability_sum = float(weights[is_error] @ cells.probabilities[cell_indices[is_error]])
    return PotentialConfusions(
        rows=rows,
        counts={
            words[word].text: round(float(word_counts[word]), 6)
            for word in np.unique(spoken).tolist()
        },
        changed=round(error_count, 6),
        probability=_convert_nan_to_none(probability_sum / error_count) if error_count else None,
    )
