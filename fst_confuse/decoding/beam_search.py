"""N-best beam search through a word lattice, with a bigram language model."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fst_confuse.decoding.word_lattice import WordLattice
from fst_confuse.fsa.batch import Floats, Indices

BigramScoreFunction = Callable[[Indices, Indices], Floats]
"""Maps previous and current words to the log terms added to the current words' unigram scores."""

# At each state, only the best `beam_size` times this many extensions get a bigram score.
_RESCORING_FACTOR = 8
# A multiply-xorshift hash identifies a word sequence. The multiplier is 2**64 / golden ratio.
_HASH_MULTIPLIER, _HASH_SHIFT = np.uint64(0x9E3779B97F4A7C15), np.uint64(29)
_NO_WORD = -1


class BeamHypothesis(NamedTuple):
    """A word sequence and its log scores.

    Attributes:
        phonetic_score: The sum over its lattice arcs.
        total_score: That plus its unigram and bigram scores.
    """

    words: tuple[int, ...]
    phonetic_score: float
    total_score: float


def decode_nbest(
    lattice: WordLattice,
    unigram_scores: Floats,
    score_bigrams: BigramScoreFunction,
    *,
    final_state: int,
    beam_size: int,
    max_words_per_span: int,
) -> list[BeamHypothesis]:
    """Find the best distinct word sequences from state 0 to `final_state`, best first.

    Args:
        unigram_scores: [word]. Log scores.
        beam_size: The maximum number of hypotheses kept at each state, and returned.
        max_words_per_span: The maximum number of arcs used between any two states.
    """
    lattice = _prune_parallel_arcs(lattice, unigram_scores, max_words_per_span)
    arc_offsets = lattice.targets.searchsorted(np.arange(final_state + 2))
    # Each array is [state, rank], best first. A slot is the flat index state * beam_size + rank.
    # A hypothesis is stored as its last word and a backpointer to the slot that it extends.
    shape = (final_state + 1, beam_size)
    total_scores, phonetic_scores = np.full((2, *shape), -np.inf)
    last_words, backpointers = np.full((2, *shape), _NO_WORD)
    hashes = np.zeros(shape, np.uint64)
    total_scores[0, 0] = phonetic_scores[0, 0] = 0
    max_extensions = _RESCORING_FACTOR * beam_size
    for state in range(1, final_state + 1):
        # Extend every hypothesis at the source of every incoming arc, and keep the best.
        arcs = lattice.take(np.arange(arc_offsets[state], arc_offsets[state + 1]))
        arc_scores = arcs.log_scores + unigram_scores[arcs.words]
        scores = (total_scores[arcs.sources] + arc_scores[:, None]).ravel()
        extensions = np.flatnonzero(scores > -np.inf)
        if len(extensions) > max_extensions:
            partition = np.argpartition(-scores[extensions], max_extensions)
            extensions = extensions[partition[:max_extensions]]
        arc_indices, ranks = np.divmod(extensions, beam_size)
        slots, words = arcs.sources[arc_indices] * beam_size + ranks, arcs.words[arc_indices]
        scores = scores[extensions]
        has_history = slots >= beam_size
        scores[has_history] += score_bigrams(
            last_words.flat[slots[has_history]], words[has_history]
        )

        # Recombine: of the extensions with the same word sequence, keep only the best.
        new_hashes = _extend_hashes(hashes.flat[slots], words)
        order = np.lexsort((new_hashes, -scores))
        first_occurrences = np.unique(new_hashes[order], return_index=True)[1]
        survivors = order[np.sort(first_occurrences)[:beam_size]]

        beam = state, slice(len(survivors))
        total_scores[beam] = scores[survivors]
        new_phonetic_scores = phonetic_scores.flat[slots] + arcs.log_scores[arc_indices]
        phonetic_scores[beam] = new_phonetic_scores[survivors]
        last_words[beam] = words[survivors]
        backpointers[beam] = slots[survivors]
        hashes[beam] = new_hashes[survivors]

    final_slots = final_state * beam_size + np.flatnonzero(total_scores[final_state] > -np.inf)
    fields = zip(
        _backtrace_words(last_words, backpointers, final_slots),
        phonetic_scores.flat[final_slots].tolist(),
        total_scores.flat[final_slots].tolist(),
        strict=True,
    )
    return list(map(BeamHypothesis._make, fields))


def _prune_parallel_arcs(
    lattice: WordLattice, unigram_scores: Floats, max_arcs: int
) -> WordLattice:
    """Keep the best `max_arcs` arcs between each pair of states, sorted by target state."""
    span_keys = lattice.targets * (lattice.targets.max(initial=0) + 1) + lattice.sources
    order = np.lexsort((-lattice.log_scores - unigram_scores[lattice.words], span_keys))
    span_keys = span_keys[order]
    ranks_in_span = np.arange(len(span_keys)) - span_keys.searchsorted(span_keys)
    return lattice.take(order[ranks_in_span < max_arcs])


def _extend_hashes(hashes: np.ndarray, words: Indices) -> np.ndarray:
    """Return the uint64 hash of each word sequence with one of `words` appended."""
    extended: np.ndarray = (hashes + words.astype(np.uint64) + np.uint64(1)) * _HASH_MULTIPLIER
    extended ^= extended >> _HASH_SHIFT
    return extended


def _backtrace_words(
    last_words: Indices, backpointers: Indices, slots: Indices
) -> list[tuple[int, ...]]:
    """Return the word sequence of the hypothesis in each of `slots`."""
    beam_size = last_words.shape[1]
    reversed_words = []
    while (slots >= beam_size).any():  # a finished backtrace stays in slot 0, which has no word
        reversed_words.append(last_words.flat[slots])
        slots = np.maximum(backpointers.flat[slots], 0)
    padded_sequences = np.array(reversed_words[::-1]).T.tolist()
    return [tuple(word for word in words if word != _NO_WORD) for words in padded_sequences]
