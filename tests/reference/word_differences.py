"""Differences in words, implemented from docs/checking.md and not from the package's code."""

from functools import cache

FILLERS = frozenset({"the", "please"})  # the only fillers that the generated vocabularies have


def get_difference(first, second):
    """Return two word sequences without their common prefix and suffix, in sorted order."""
    while first and second and first[0] == second[0]:
        first, second = first[1:], second[1:]
    while first and second and first[-1] == second[-1]:
        first, second = first[:-1], second[:-1]
    return min((first, second), (second, first))


def is_filler_difference(difference):
    first, second = ([word for word in side if word not in FILLERS] for side in difference)
    return first == second


def list_edit_sequences(difference):
    """Return the edits between the matched words of every alignment, in both directions.

    Two differences that share an edit sequence vary only in their shared words, so `check` can
    report them as one.
    """
    first, second = difference
    return _list_edit_sequences(first, second) | _list_edit_sequences(second, first)


@cache
def _list_edit_sequences(first, second):
    sequences = {((first, second),) if first or second else ()}
    for i, word in enumerate(first):
        for j, other_word in enumerate(second):
            if word == other_word:
                edit = ((first[:i], second[:j]),) if i or j else ()
                remainders = _list_edit_sequences(first[i + 1 :], second[j + 1 :])
                sequences.update(edit + remainder for remainder in remainders)
    return frozenset(sequences)


def is_composed_of(difference, components):
    """Test whether a difference is only `components`, adjacent or separated by shared words.

    A deletion next to an insertion is a substitution, and is not composed of the two.
    """
    edits = {*components, *((second, first) for first, second in components)}

    @cache
    def can_match(first, second, previous_operation):
        if not first and not second:
            return True
        if first and first[:1] == second[:1] and can_match(first[1:], second[1:], None):
            return True
        for source, target in edits:
            if first[: len(source)] == source and second[: len(target)] == target:
                operation = "insertion" if not source else "deletion" if not target else None
                if {operation, previous_operation} != {"insertion", "deletion"} and can_match(
                    first[len(source) :], second[len(target) :], operation
                ):
                    return True
        return False

    return can_match(*difference, None)
