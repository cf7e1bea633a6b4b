"""Log score matrices between sets of phrases, computed in blocks, with homophones marked."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from fst_confuse.fsa.batch import Floats
from fst_confuse.scoring.phone_lattices import PhoneLattices
from fst_confuse.scoring.weights import IDENTITY_SCORE, SYMMETRIC_SCORE
from fst_confuse.scoring.workers import Workers

CONFLICT = math.inf
"""The log score of two phrases that must never both be selected."""

_CELLS_PER_BLOCK = 4_000_000

LogScoreMatrix = NDArray[np.float32]


def iter_score_blocks(
    rows: PhoneLattices, columns: PhoneLattices, score: str, workers: Workers
) -> Iterator[tuple[slice, Floats]]:
    """Yield each slice of `rows` with its [row, column] log scores.

    Homophones get `CONFLICT`. An asymmetric score takes the maximum of its two directions.
    """
    scorer, identity_scorer = columns.build_scorer(score), columns.build_scorer(IDENTITY_SCORE)
    rows_per_block = max(1, _CELLS_PER_BLOCK // columns.size)
    for start in range(0, rows.size, rows_per_block):
        end = min(start + rows_per_block, rows.size)
        block = rows.take(np.arange(start, end))
        log_scores = scorer.compute_matrix(block.get_row_operand(score), log=True, workers=workers)
        if score != SYMMETRIC_SCORE:
            reverse_scores = block.build_scorer(score).compute_matrix(
                columns.get_row_operand(score), log=True, workers=workers
            )
            np.maximum(log_scores, reverse_scores.T, out=log_scores)
        log_scores[*block.find_homophones(identity_scorer, workers)] = CONFLICT
        yield slice(start, end), log_scores


def compute_symmetric_scores(
    phrases: PhoneLattices, score: str, workers: Workers
) -> LogScoreMatrix:
    """Return the log score of every pair of `phrases`, with rounding asymmetries removed."""
    matrix = np.empty((phrases.size, phrases.size), np.float32)
    for rows, log_scores in iter_score_blocks(phrases, phrases, score, workers):
        matrix[rows] = log_scores
        matrix[: rows.start, rows] = matrix[rows, : rows.start].T
        matrix[rows, rows] = np.maximum(matrix[rows, rows], matrix[rows, rows].T)
    return matrix


def compute_row_maxima(
    rows: PhoneLattices, columns: PhoneLattices, score: str, workers: Workers
) -> Floats:
    """Return each row's highest log score against `columns`."""
    blocks = iter_score_blocks(rows, columns, score, workers)
    return np.concatenate([log_scores.max(axis=1) for _, log_scores in blocks])
