"""Word-level alignment. Accepted files are matched by these results, so they must not change."""

import pytest

from fst_confuse.phrases.word_alignment import (
    align_fewest_edits,
    align_longest_matches,
    count_common_affixes,
    get_difference,
    is_composed_of,
    split_into_edits,
)


def get_text_difference(a, b):
    return get_difference(tuple(a.split()), tuple(b.split()))


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        ("turn on it", "turn off it", [("off", "on")]),
        ("five five", "five", [("", "five")]),
        ("on the left", "off the right", [("off", "on"), ("right", "left")]),
        ("on kitchen", "kitchen on", [("", "on"), ("on", "")]),  # the shorter word moves
        ("stop", "stop", [("stop", "stop")]),
    ],
)
def test_edits_do_not_depend_on_argument_order(a, b, expected):
    for difference in get_text_difference(a, b), get_text_difference(b, a):
        assert [(" ".join(x), " ".join(y)) for x, y in split_into_edits(difference)] == expected


def test_adjacent_deletion_and_insertion_do_not_compose_into_a_substitution():
    known_edits = {(get_text_difference(word, ""),) for word in ("up", "down")}
    assert is_composed_of(get_text_difference("up volume", "volume down"), known_edits)
    assert not is_composed_of(get_text_difference("volume up", "volume down"), known_edits)


@pytest.mark.parametrize("align", [align_fewest_edits, align_longest_matches])
def test_matches_alternate_with_mismatches(align):
    blocks = align("turn on the light".split(), "turn a lamp off the light".split())
    assert blocks == [(True, 0, 1, 0, 1), (False, 1, 2, 1, 4), (True, 2, 4, 4, 6)]


def test_common_prefix_and_suffix_never_overlap():
    assert count_common_affixes((1, 1, 1), (1, 1)) == (2, 0)
    assert count_common_affixes((1, 2, 3), (1, 3), max_total=1) == (1, 0)
