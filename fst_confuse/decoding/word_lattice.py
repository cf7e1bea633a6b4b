"""Build a word lattice over a phrase by Viterbi alignment of each word with each of its spans.

The lattice has the states of the phrase's phone acceptor. An arc's log score is minus the
`AlignmentCosts` of the best alignment, so it is at most 0 and adds up along a path.
"""

import math
from typing import NamedTuple

import numpy as np

from fst_confuse.fsa.batch import AcceptorBatch, Floats, Indices
from fst_confuse.jit import jit, jit_inline
from fst_confuse.scoring.alignment_costs import AlignmentCosts


class WordLattice(NamedTuple):
    """Arcs as parallel arrays: each word matches the phrase from a source state to a later one."""

    words: Indices
    sources: Indices
    targets: Indices
    log_scores: Floats

    def take(self, arc_indices: Indices) -> "WordLattice":
        return WordLattice._make(array[arc_indices] for array in self)


class _PhraseArcs(NamedTuple):
    """The arcs of the phrase's phone acceptor, sorted by source state."""

    offsets: Indices  # [state + 1]: the index of the first arc that leaves each state
    targets: Indices  # [arc]
    substitution_scores: Floats  # [word phone, arc]
    deletion_scores: Floats  # [arc]: the arc's phone against no phone of the word


def build_word_lattice(
    costs: AlignmentCosts,
    phrase: AcceptorBatch,
    words: AcceptorBatch,
    min_log_scores: Floats,
    *,
    edge_insertion_scores: tuple[float, float] = (-math.inf, -math.inf),
    whole_phrase: bool = False,
    arc_weights: Floats | None = None,
) -> WordLattice:
    """Find every match of a word with a span of `phrase`.

    Both batches are acceptors of channel input symbols. Their weights are ignored, and neither is
    mutated.

    Args:
        phrase: A batch of one acceptor.
        min_log_scores: [word]. Matches that score below this are pruned.
        edge_insertion_scores: The minimum log score of each word phone that is inserted before the
            phrase's start, and of each one after its end. They let the phrase lie inside a word.
        whole_phrase: Match only the span from the start state to the final state.
        arc_weights: [phrase arc]. A factor on the cost of substituting or deleting its phone.
    """
    if arc_weights is None:
        arc_weights = np.ones(len(phrase.label))
    order = np.argsort(phrase.source, kind="stable")
    labels, arc_weights = phrase.label[order], arc_weights[order]
    gap_scores = -costs.normalized_gap
    phrase_arcs = _PhraseArcs(
        offsets=phrase.source[order].searchsorted(np.arange(phrase.target[-1] + 2)),
        targets=phrase.target[order].astype(np.int64),
        substitution_scores=np.ascontiguousarray(-costs.substitution[:, labels] * arc_weights),
        deletion_scores=gap_scores[labels] * arc_weights,
    )
    flat_matches = _align_words(
        phrase_arcs, gap_scores, words, min_log_scores, edge_insertion_scores, whole_phrase
    )
    matches = np.asarray(flat_matches).reshape(-1, 4)
    word_indices, sources, targets = matches[:, :3].astype(np.int64).T
    return WordLattice(word_indices, sources, targets, matches[:, 3])


@jit_inline
def _relax_cell(row: Floats, state: int, score: float, min_score: float, last_active: int) -> int:
    """Raise `row[state]` to `score` unless it is pruned, and return the row's last active state."""
    if score < min_score or score <= row[state]:
        return last_active
    row[state] = score
    return max(last_active, state)


@jit
def _align_words(
    phrase_arcs: _PhraseArcs,
    insertion_scores: Floats,
    words: AcceptorBatch,
    min_log_scores: Floats,
    edge_insertion_scores: tuple[float, float],
    whole_phrase: bool,
) -> Floats:
    """Run the Viterbi recurrence for each word from each start state of the phrase.

    `viterbi[w, p]` is the best log score of an alignment that reaches word state w and phrase
    state p. Every cell of row w after `last_active[w]` is pruned, and so is never visited.

    Returns:
        A flattened [match, 4] array of word, source state, target state and log score.
    """
    arc_offsets, arc_targets, substitution_scores, deletion_scores = phrase_arcs
    phrase_final = len(arc_offsets) - 2
    viterbi = np.full((words.target.max() + 1, phrase_final + 1), -np.inf)
    last_active = np.full(len(viterbi), -1)
    matches = [0.0][:0]  # an empty list whose element type numba can infer
    for word in range(len(min_log_scores)):
        min_score = min_log_scores[word]
        first_word_arc, end_word_arc = words.offsets[word], words.offsets[word + 1]
        word_final = words.target[end_word_arc - 1]
        for start in range(1 if whole_phrase else phrase_final):
            word_arc = first_word_arc
            for word_state in range(word_final + 1):
                row, last = viterbi[word_state], start - 1
                if word_state == 0:
                    row[start], last = 0.0, start
                # Insertions and substitutions consume a word arc. These are sorted by target.
                while word_arc < end_word_arc and words.target[word_arc] == word_state:
                    source, phone = words.source[word_arc], words.label[word_arc]
                    for state in range(start, last_active[source] + 1):
                        previous = viterbi[source, state]
                        if previous == -np.inf:
                            continue
                        insertion = insertion_scores[phone]
                        if state == 0:
                            insertion = max(insertion, edge_insertion_scores[0])
                        elif state == phrase_final:
                            insertion = max(insertion, edge_insertion_scores[1])
                        last = _relax_cell(row, state, previous + insertion, min_score, last)
                        for arc in range(arc_offsets[state], arc_offsets[state + 1]):
                            score = previous + substitution_scores[phone, arc]
                            last = _relax_cell(row, arc_targets[arc], score, min_score, last)
                    word_arc += 1
                # Deletions stay in the row, and can extend `last`.
                state = start
                while state <= last:
                    for arc in range(arc_offsets[state], arc_offsets[state + 1]):
                        score = row[state] + deletion_scores[arc]
                        last = _relax_cell(row, arc_targets[arc], score, min_score, last)
                    state += 1
                last_active[word_state] = last

            first_end = phrase_final if whole_phrase else start + 1
            for end in range(first_end, last_active[word_final] + 1):
                score = viterbi[word_final, end]
                if score > -np.inf:
                    matches.extend([float(word), float(start), float(end), score])
            for word_state in range(word_final + 1):
                for state in range(start, last_active[word_state] + 1):
                    viterbi[word_state, state] = -np.inf
    return np.array(matches)
