"""Ambiguous concatenations, against enumerating their paths."""

import numpy as np
import pytest

from fst_confuse.fsa.batch import AcceptorBatch, sizes_to_offsets
from fst_confuse.fsa.concatenation import find_ambiguous_concatenations


@pytest.mark.parametrize("seed", range(5))
def test_exactly_the_concatenations_with_a_repeated_string_are_found(seed):
    random = np.random.default_rng(seed)
    words = [
        {tuple(random.integers(0, 2, random.integers(1, 4)).tolist()): 1.0 for _ in range(2)}
        for _ in range(30)
    ]
    has_prefix_string = [
        any(a != b and b[: len(a)] == a for a in word for b in word) for word in words
    ]
    parts, lengths = AcceptorBatch.from_weighted_strings(words), random.integers(1, 6, 400)
    part_indices = random.integers(0, len(words), lengths.sum())
    concatenated = parts.concatenate_groups(part_indices, lengths)
    enumerated = [
        [string for string, _ in concatenated.iterate_paths(n)] for n in range(concatenated.size)
    ]
    expected = [n for n, strings in enumerate(enumerated) if len(set(strings)) < len(strings)]
    actual = find_ambiguous_concatenations(
        parts, np.array(has_prefix_string), part_indices, sizes_to_offsets(lengths)
    )
    assert actual.tolist() == expected
    assert 0 < len(expected) < concatenated.size
