"""Build the lexicon transducer L, and list a phrase's pronunciations under phonological rules."""

import math
from collections.abc import Sequence
from itertools import chain

import numpy as np
import pynini

from fst_confuse import fsts
from fst_confuse.fsts import ArcArrays, Fst
from fst_confuse.lexicon.word import Word
from fst_confuse.phones import BOUNDARY, Alphabet, PhoneSequence

_LOOP_STATE = 1  # the only final state, where every pronunciation starts and ends


def lexicon_fst(words: Sequence[Word], alphabet: Alphabet) -> Fst:
    """Return L, which maps any word sequence `w1 w2` to the phones and boundaries `# w1 # w2 #`.

    Input label n is `words[n - 1]`, and the output labels are those of `alphabet`. L is log64 and
    sorted by input label. The paths of each word sequence have a total probability of 1.
    """
    pronunciations = [phones for word in words for phones in word.forms]
    # Arc 0 outputs the initial boundary. Each pronunciation, with the boundary after it, is then a
    # cycle of consecutive arcs from the loop state through new states.
    cycles = ((*phones, BOUNDARY) for phones in pronunciations)
    symbols = chain([BOUNDARY], chain.from_iterable(cycles))
    olabel = np.fromiter(map(alphabet.labels.__getitem__, symbols), np.int32)
    cycle_lengths = np.array([len(phones) + 1 for phones in pronunciations], np.int64)
    last_arcs = np.cumsum(cycle_lengths)
    first_arcs = last_arcs - cycle_lengths + 1
    enters_loop_state = np.zeros(len(olabel), bool)
    enters_loop_state[0] = enters_loop_state[last_arcs] = True
    new_states = _LOOP_STATE + np.cumsum(~enters_loop_state)
    target = np.where(enters_loop_state, _LOOP_STATE, new_states).astype(np.int32)
    source = np.append(0, target[:-1]).astype(np.int32)
    ilabel, cost = np.zeros_like(olabel), np.zeros(len(olabel))
    ilabel[first_arcs] = [label for label, word in enumerate(words, 1) for _ in word.forms]
    cost[first_arcs] = -np.log([weight for word in words for weight in word.weights])
    final = np.full(target.max() + 1, np.inf)
    final[_LOOP_STATE] = 0
    return pynini.arcsort(fsts.from_arcs(ArcArrays(0, final, source, target, ilabel, olabel, cost)))


def normalize_fst(fst: Fst) -> Fst:
    """Return a copy of an acyclic log64 FST, with its paths scaled to a total probability of 1."""
    arcs = fsts.to_arcs(fst)
    return fsts.from_arcs(arcs._replace(final=arcs.final + fsts.log_total(fst)))


def find_nbest_pronunciations(
    words: Sequence[Word], rules: Fst, alphabet: Alphabet, top: int
) -> list[tuple[PhoneSequence, float]]:
    """Return a phrase's `top` most probable surface pronunciations, with their probabilities.

    Args:
        rules: R, a log64 transducer with the labels of `alphabet` on both sides.
    """
    phrase = fsts.build_linear_acceptor(range(1, len(words) + 1))
    lattice = fsts.compose(phrase, lexicon_fst(words, alphabet), rules)
    if fsts.is_empty(lattice):
        return []
    surface = fsts.determinize_output(normalize_fst(lattice))
    paths = pynini.shortestpath(fsts.to_tropical(surface), nshortest=top).paths()
    nbest = []
    while not paths.done():
        symbols = tuple(alphabet.symbols[label] for label in paths.olabels() if label)
        probability = math.exp(-float(paths.weight()))
        nbest.append((symbols[1:-1], float(f"{probability:.5g}")))  # tropical weights are float32
        paths.next()
    return sorted(nbest, key=lambda pair: (-pair[1], pair[0]))
