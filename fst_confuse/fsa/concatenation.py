"""Find the concatenations of acceptors that have two paths for one string, and need determinising.

That requires a part in which one string is a prefix of another, and later parts that make up the
difference: "an" or "and", then "day" or "ay". As in the Sardinas-Patterson algorithm, the search
tracks the residual: the labels by which one path is ahead of the other.
"""

from collections.abc import Iterable
from functools import cache
from itertools import product

import numpy as np

from fst_confuse.fsa.batch import AcceptorBatch, Flags, Indices

String = tuple[int, ...]


def find_ambiguous_concatenations(
    parts: AcceptorBatch, has_prefix_string: Flags, part_indices: Indices, offsets: Indices
) -> Indices:
    """Find each n for which concatenating `part_indices[offsets[n]:offsets[n + 1]]` is ambiguous.

    Args:
        has_prefix_string: For each of `parts`, whether one of its strings is a prefix of another.
    """

    @cache
    def list_strings(part: int) -> list[String]:
        return [string for string, _ in parts.iterate_paths(part)]

    @cache
    def advance_residual(part: int, residual: String) -> frozenset[String]:
        """List the possible residuals after `part`. From an empty one, the paths must diverge."""
        pairs = product(list_strings(part), repeat=2)
        residuals = (_find_residual(residual + a, b) for a, b in pairs if residual or a != b)
        return frozenset(each for each in residuals if each is not None)

    def can_reconverge(sequence: Iterable[int]) -> bool:
        residuals: frozenset[String] = frozenset([()])
        for part in sequence:
            residuals = frozenset().union(*(advance_residual(part, each) for each in residuals))
            if not residuals:
                return False
            if () in residuals:
                return True
        return False

    starts, sequences = np.flatnonzero(has_prefix_string[part_indices]), part_indices.data
    concatenations = offsets.searchsorted(starts, "right") - 1
    spans = zip(starts.tolist(), offsets[concatenations + 1].tolist(), strict=True)
    is_ambiguous = [
        end - start > 1 and can_reconverge(sequences[start:end]) for start, end in spans
    ]
    return np.unique(concatenations[np.array(is_ambiguous, np.bool_)])


def _find_residual(a: String, b: String) -> String | None:
    """Remove the shorter string from the start of the longer; None if it is not a prefix."""
    shorter, longer = (a, b) if len(a) <= len(b) else (b, a)
    return longer[len(shorter) :] if longer[: len(shorter)] == shorter else None
