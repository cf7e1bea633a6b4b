"""Compare a spoken phrase with the phrase that was recognised, by meaning and word by word."""

from typing import NamedTuple

import numpy as np

from fst_confuse.fsa.batch import Indices, concatenate_ranges, sizes_to_offsets
from fst_confuse.phrases.pair import Pair, PhraseRef
from fst_confuse.phrases.phrase_set import PhraseSet, WordLabels
from fst_confuse.phrases.word_alignment import align_longest_matches
from fst_confuse.vocabulary.vocabulary import Vocabulary

DELETED = -1
LOG_SCORE_TOLERANCE = 2e-5
"""Log scores this close are a tie, since the kernel uses single precision."""


class WordOutcomes(NamedTuple):
    """Parallel arrays with one element for each spoken word of each phrase pair.

    Attributes:
        positions: The word's position in the spoken phrase, from 0.
        spoken_words: Its index in the compiler's words.
        heard_words: The index of the word aligned with it, or `DELETED`.
    """

    pair_indices: Indices
    positions: Indices
    spoken_words: Indices
    heard_words: Indices


def get_meaning_relation(
    vocabulary: Vocabulary, phrases: PhraseSet, first_index: int, second_index: int
) -> str:
    """Return `vocabulary.equivalence.get_relation` for two of `phrases`."""
    pair = Pair(PhraseRef(phrases, first_index), PhraseRef(phrases, second_index))
    return vocabulary.equivalence.get_relation(pair)


def compute_word_outcomes(phrases: PhraseSet, spoken: Indices, heard: Indices) -> WordOutcomes:
    """Align the words of phrase `spoken[i]` with those of phrase `heard[i]`, for each i.

    Phrases of equal length are compared position by position, and others by their matching words.
    Inserted words are ignored.
    """
    phrase_lengths = np.diff(phrases.offsets)
    lengths = phrase_lengths[spoken]
    pair_indices, offsets = np.repeat(np.arange(len(spoken)), lengths), sizes_to_offsets(lengths)
    spoken_words = phrases.word_indices[concatenate_ranges(phrases.offsets[spoken], lengths)]
    heard_words = phrases.word_indices.take(
        concatenate_ranges(phrases.offsets[heard], lengths), mode="clip"
    )
    for pair in np.flatnonzero(lengths != phrase_lengths[heard]).tolist():
        heard_words[offsets[pair] : offsets[pair + 1]] = _find_aligned_words(
            phrases.get_word_labels(spoken[pair]), phrases.get_word_labels(heard[pair])
        )
    positions = np.arange(len(pair_indices)) - offsets[pair_indices]
    return WordOutcomes(pair_indices, positions, spoken_words, heard_words)


def _find_aligned_words(spoken: WordLabels, heard: WordLabels) -> list[int]:
    """Return the word index (label - 1) aligned with each spoken word, or `DELETED`."""
    aligned_words = [DELETED] * len(spoken)
    for _, start, end, heard_start, heard_end in align_longest_matches(spoken, heard):
        for position, label in zip(range(start, end), heard[heard_start:heard_end], strict=False):
            aligned_words[position] = label - 1
    return aligned_words
