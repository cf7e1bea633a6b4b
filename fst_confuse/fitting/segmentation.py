"""Split a transcript into correctly heard words and the error segments between them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from fst_confuse.phrases.word_alignment import align_fewest_edits


class AlignedSegment(NamedTuple):
    """One correctly heard word, or all the words between two of them. One side may be empty."""

    spoken: tuple[str, ...]
    heard: tuple[str, ...]


def segment_transcript(spoken: Sequence[str], heard: Sequence[str]) -> Iterator[AlignedSegment]:
    """Yield the segments of a minimum edit distance alignment of two word sequences."""
    for block in align_fewest_edits(spoken, heard):
        spoken_words = tuple(spoken[block.a_start : block.a_end])
        if block.is_match:
            yield from (AlignedSegment((word,), (word,)) for word in spoken_words)
        else:
            yield AlignedSegment(spoken_words, tuple(heard[block.b_start : block.b_end]))
