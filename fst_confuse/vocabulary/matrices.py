"""Scores of all pairs of two phrase sets: as a dense matrix, or only those above a cutoff."""

import math
from typing import NamedTuple

import numpy as np

from fst_confuse.errors import InputError, LimitError
from fst_confuse.fsa.batch import AcceptorBatch, Floats
from fst_confuse.phrases.phrase_set import PhraseSet
from fst_confuse.scoring.phone_lattices import PhoneLattices
from fst_confuse.scoring.sampling import sum_path_weights
from fst_confuse.scoring.weights import SYMMETRIC_SCORE
from fst_confuse.scoring.workers import Workers
from fst_confuse.search.list_search import ListSearch
from fst_confuse.search.results import Matrix

MAX_CELLS = 500_000_000
MAX_CLOSE_PAIRS = 10_000_000
MAX_PRONUNCIATIONS = 1_000_000
_NORMALIZATION_BATCH_ROWS = 256  # bounds the size of the temporary arrays

_WeightedStrings = dict[tuple[int, ...], float]


class ClosePair(NamedTuple):
    """A spoken phrase `a` and a phrase `b` that it may be misrecognised as."""

    a: str
    b: str
    score: float
    homophone: bool


def validate_matrix_size(row_count: int, column_count: int) -> None:
    if row_count * column_count > MAX_CELLS:
        raise LimitError(
            f"a matrix of {row_count:,} by {column_count:,} is over {MAX_CELLS:,} cells; "
            "use check or nearest, which never hold it, or --min-score"
        )


def compute_score_matrix(
    rows: PhraseSet,
    columns: PhraseSet,
    score: str,
    per_pronunciation: bool = False,
    normalize: bool = False,
    workers: Workers = None,
) -> Matrix:
    """Score every phrase of `rows`, as spoken, against every phrase of `columns`.

    Args:
        per_pronunciation: Whether each pronunciation has its own row and column.
        normalize: Whether to scale each row to sum to 1.
    """
    if per_pronunciation:
        row_lattices, row_labels = expand_pronunciations(rows)
        column_lattices, column_labels = row_lattices, row_labels
        if columns is not rows:
            column_lattices, column_labels = expand_pronunciations(columns)
        validate_matrix_size(row_lattices.size, column_lattices.size)
        row_operand = row_lattices.get_row_operand(score, workers)
        scorer = column_lattices.build_scorer(score)
    else:
        row_labels, column_labels = list(rows.texts), list(columns.texts)
        row_operand = rows.lattices.get_row_operand(score, workers)
        scorer = columns.get_scorer(score)
    symmetric = columns is rows and score == SYMMETRIC_SCORE
    scores = scorer.compute_matrix(row_operand, log=normalize, symmetric=symmetric, workers=workers)
    if normalize:
        for start in range(0, len(scores), _NORMALIZATION_BATCH_ROWS):
            _apply_softmax(scores[start : start + _NORMALIZATION_BATCH_ROWS])
    return Matrix(scores, row_labels, column_labels, score)


def find_close_pairs(
    rows: PhraseSet, columns: PhraseSet, score: str, min_score: float, workers: Workers
) -> list[ClosePair]:
    """Return all homophones, then the pairs that score at least `min_score`, highest first."""
    if not 0 < min_score <= 1:
        raise InputError(f"--min-score must be above 0 and at most 1, not {min_score:g}")
    self_indices = np.arange(len(rows)) if columns is rows else None
    search = ListSearch(rows, columns, workers, self_indices, exclude_synonyms=False)
    ranking = search.rank_pairs(score, MAX_CLOSE_PAIRS + 1, math.log(min_score))
    if len(ranking.queries) > MAX_CLOSE_PAIRS:
        raise LimitError(f"over {MAX_CLOSE_PAIRS:,} pairs score {min_score:g}; raise --min-score")
    a_texts = map(rows.texts.__getitem__, ranking.queries.tolist())
    b_texts = map(columns.texts.__getitem__, ranking.candidates.tolist())
    scores = np.exp(ranking.log_scores).tolist()
    return list(map(ClosePair, a_texts, b_texts, scores, ranking.homophones.tolist()))


def expand_pronunciations(phrases: PhraseSet) -> tuple[PhoneLattices, list[str]]:
    """Return a lattice and a display label for each distinct phone string of each phrase.

    Variants that differ only in stress or context labels stay together, as a weighted mixture.
    """
    inputs, channel = phrases.lattices.channel_input, phrases.lattices.channel
    path_count = sum_path_weights(inputs.raise_weights(0)).sum()
    if path_count > MAX_PRONUNCIATIONS:
        raise LimitError(
            f"the phrases have over {MAX_PRONUNCIATIONS:,} pronunciations; leave out --forms"
        )
    plain_rows = channel.plain_rows.tolist()
    mixtures: list[_WeightedStrings] = []
    output_strings, display_labels = [], []
    for index, text in enumerate(phrases.texts):
        variants_by_output: dict[tuple[int, ...], _WeightedStrings] = {}
        for input_string, weight in inputs.iterate_paths(index):
            output_string = tuple([plain_rows[label] for label in input_string])
            variants_by_output.setdefault(output_string, {})[input_string] = weight
        for output_string, variants in variants_by_output.items():
            total = sum(variants.values())
            mixtures.append({string: weight / total for string, weight in variants.items()})
            output_strings.append(output_string)
            phones = " ".join([channel.heard[label] for label in output_string])
            display_labels.append(f"{text} /{phones}/" if len(variants_by_output) > 1 else text)
    lattices = PhoneLattices(
        channel,
        AcceptorBatch.from_weighted_strings(mixtures),
        AcceptorBatch.from_strings(output_strings),
    )
    return lattices, display_labels


def _apply_softmax(log_scores: Floats) -> None:
    """Replace each row of log scores, in place, by its softmax. A row of -inf becomes zeros."""
    maxima = log_scores.max(axis=1, keepdims=True)
    np.exp(log_scores - np.where(np.isfinite(maxima), maxima, 0), out=log_scores)
    log_scores /= log_scores.sum(axis=1, keepdims=True).clip(min=1)
