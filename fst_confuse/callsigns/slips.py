"""Word-level speech errors (slips), which the acoustic channel does not model.

Cox and Vinagre (2004) list transposed, inserted and deleted words beside misrecognised ones. Here
the words are those of a flight identifier spoken character by character.
"""

import math
from functools import cache, lru_cache
from itertools import product

from fst_confuse import fsts
from fst_confuse.callsigns.verbalization import CHARACTERS
from fst_confuse.fsts import Fst

SLIP_RATE = 0.01  # per kind of slip and per word; assumed, not measured

_BEFORE_SLIP, _AFTER_SLIP, _END = range(3)


@cache
def build_slip_fst() -> Fst:
    """Build the transducer that applies at most one deletion, insertion or transposition.

    It is in the log64 semiring, with total probability 1 for each input. On both sides, label n is
    the word for `CHARACTERS[n - 1]`. The result is cached and must not be mutated.
    """
    words = range(1, len(CHARACTERS) + 1)
    # A transposition reads a word (buffered), copies the next (flushing), then writes the first.
    buffered, flushing = ({word: _END + n * len(words) + word for word in words} for n in range(2))
    arcs = [
        (buffered[first], flushing[first], second, second, 1.0)
        for first, second in product(words, words)
    ]
    for word in words:
        arcs += [
            (_BEFORE_SLIP, _BEFORE_SLIP, word, word, 1 - 3 * SLIP_RATE),
            (_BEFORE_SLIP, _AFTER_SLIP, word, 0, SLIP_RATE),
            (_BEFORE_SLIP, _AFTER_SLIP, 0, word, SLIP_RATE / len(words)),
            (_BEFORE_SLIP, buffered[word], word, 0, SLIP_RATE),
            (flushing[word], _AFTER_SLIP, 0, word, 1.0),
            (buffered[word], _END, 0, word, 1.0),  # the last word cannot be transposed
            (_AFTER_SLIP, _AFTER_SLIP, word, word, 1.0),
        ]
    finals = {_BEFORE_SLIP: 1 - SLIP_RATE, _AFTER_SLIP: 1.0, _END: 1.0}
    fst = fsts.build_fst(arcs, finals)
    fst.arcsort("ilabel")
    return fst


@lru_cache(maxsize=4096)
def _build_acceptor(identifier: str) -> Fst:
    return fsts.build_linear_acceptor([CHARACTERS.index(character) + 1 for character in identifier])


@lru_cache(maxsize=4096)
def _apply_slips(identifier: str) -> Fst:
    return fsts.compose(_build_acceptor(identifier), build_slip_fst())


def compute_slip_probability(a: str, b: str) -> float:
    """Return the larger of P(b | a) and P(a | b) under one slip; 0 for equal identifiers."""
    shorter, longer = sorted((a, b), key=len)
    if a == b or len(longer) > len(shorter) + 1 or not set(shorter) <= set(longer):
        return 0.0  # no single slip relates them, so skip the composition
    totals = (
        fsts.compose(_apply_slips(source), _build_acceptor(target))
        for source, target in ((a, b), (b, a))
    )
    return math.exp(max(map(fsts.log_total, totals)))
