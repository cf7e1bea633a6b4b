"""Word-level edits of a phrase."""

from typing import Literal, NamedTuple

from fst_confuse.phrases.word_alignment import align_longest_matches

Words = tuple[str, ...]
Origin = Literal["yours", "vocabulary", "synonym", "thesaurus", "digits", "letter", "sound"]


class PhraseEdit(NamedTuple):
    """One replacement of some of a phrase's words.

    Attributes:
        words: The whole phrase after the edit.
        replaced_indices: The indices of the replaced words in the original phrase.
        old_text: Those words, with "..." for any unchanged words between them.
        new_text: Their replacement.
        cost: A penalty for unnaturalness, which is 1 for a plain synonym.
    """

    words: Words
    replaced_indices: frozenset[int]
    old_text: str
    new_text: str
    origin: Origin
    cost: float


def replace_span(
    words: Words, start: int, end: int, replacement: Words, *, origin: Origin, cost: float
) -> PhraseEdit:
    """Return the edit that replaces `words[start:end]`."""
    return PhraseEdit(
        words=words[:start] + replacement + words[end:],
        replaced_indices=frozenset(range(start, end)),
        old_text=" ".join(words[start:end]),
        new_text=" ".join(replacement),
        origin=origin,
        cost=cost,
    )


def find_differing_indices(
    words: Words, competitor: Words, *, include_insertion_neighbours: bool
) -> frozenset[int]:
    """Return the indices of the words that differ from `competitor`, or all if the two are equal.

    Editing any other word gains nothing, since speakers would make that edit in both phrases.

    Args:
        include_insertion_neighbours: Also return the index on each side of words that only
            `competitor` has. These may be -1 or `len(words)`.
    """
    if words == competitor:
        return frozenset(range(len(words)))
    indices: set[int] = set()
    for block in align_longest_matches(words, competitor):
        if block.is_match:
            continue
        indices.update(range(block.a_start, block.a_end))
        if include_insertion_neighbours and block.a_start == block.a_end:
            indices.update((block.a_start - 1, block.a_start))
    return frozenset(indices)
