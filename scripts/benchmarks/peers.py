"""Peer implementations to time against: RapidFuzz and a plain numba loop."""

from collections.abc import Sequence

import numba
import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from fst_confuse.fsa.batch import Floats, Indices
from fst_confuse.phrases.phrase_set import PhraseSet

FIRST_PHONE_CODE_POINT = ord("A")

# The minimum start-up cost of a program that uses pynini and a cached numba function.
STARTUP_SCRIPT = """
import numba, pynini

@numba.njit(cache=True)
def double(x):
    return 2 * x

double(1)
"""


def encode_phone_strings(phrases: PhraseSet) -> list[str]:
    """Encode each phrase's first pronunciation with one character for each phone."""
    acceptors = phrases.lattices.channel_output
    first_paths = (next(acceptors.iterate_paths(index)) for index in range(acceptors.size))
    return [
        "".join(chr(FIRST_PHONE_CODE_POINT + label) for label in labels)
        for labels, _ in first_paths
    ]


def compute_levenshtein_matrix(queries: Sequence[str], choices: Sequence[str]) -> np.ndarray:
    """Run RapidFuzz's `cdist`, which computes only one triangle if `queries is choices`."""
    return process.cdist(queries, choices, scorer=Levenshtein.distance, workers=1)


@numba.njit
def compute_forward_matrix(
    labels: Indices, offsets: Indices, substitution: Floats, deletion: Floats, insertion: Floats
) -> Floats:
    """Compute the forward score of every pair of strings `labels[offsets[i] : offsets[i + 1]]`."""
    size, max_length = len(offsets) - 1, np.diff(offsets).max()
    scores, trellis = np.empty((size, size)), np.empty((max_length + 1, max_length + 1))
    for row in range(size):
        spoken = labels[offsets[row] : offsets[row + 1]]
        for column in range(size):
            heard = labels[offsets[column] : offsets[column + 1]]
            trellis[0, 0] = 1.0
            for j in range(len(heard)):
                trellis[0, j + 1] = trellis[0, j] * insertion[heard[j]]
            for i in range(len(spoken)):
                trellis[i + 1, 0] = trellis[i, 0] * deletion[spoken[i]]
                for j in range(len(heard)):
                    trellis[i + 1, j + 1] = (
                        trellis[i, j] * substitution[spoken[i], heard[j]]
                        + trellis[i, j + 1] * deletion[spoken[i]]
                        + trellis[i + 1, j] * insertion[heard[j]]
                    )
            scores[row, column] = trellis[len(spoken), len(heard)]
    return scores
