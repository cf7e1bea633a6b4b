"""Context-dependent phones, such as `t/final` and `ey/stressed`.

A consonant's context is its position in the word, and a vowel's is its stress. A phone without a
context is called plain.
"""

from collections.abc import Sequence
from itertools import product

import numpy as np
from numpy.typing import NDArray

from fst_confuse.phones import Alphabet

_NEIGHBOR_CLASSES = range(3)
WORD_BOUNDARY, VOWEL, CONSONANT = _NEIGHBOR_CLASSES  # CONSONANT covers every other symbol

CONSONANT_CONTEXTS = ("initial", "medial", "cluster", "final")
VOWEL_CONTEXTS = ("stressed", "unstressed")


def list_context_phones(alphabet: Alphabet) -> tuple[str, ...]:
    """List every phone of `alphabet` in each of its contexts."""
    return tuple(
        f"{phone}/{context}"
        for phone in alphabet.phones
        for context in (VOWEL_CONTEXTS if phone in alphabet.vowels else CONSONANT_CONTEXTS)
    )


ENGLISH_CONTEXT_PHONES = list_context_phones(Alphabet())


def strip_context(symbol: str) -> str:
    """Return the plain phone of a spoken symbol: `t` for `t/final`."""
    phone, _, context = symbol.rpartition("/")
    return phone if phone and context in CONSONANT_CONTEXTS + VOWEL_CONTEXTS else symbol


def classify_context(stress: str | None, left_class: int, right_class: int) -> str | None:
    """Return a phone's context, or None for a vowel of unknown stress.

    Args:
        stress: A vowel's stress digit, empty if it is unknown. None for a consonant.
        left_class: `WORD_BOUNDARY`, `VOWEL` or `CONSONANT`, for the preceding symbol.
        right_class: The same for the following symbol.
    """
    if stress is not None:
        return {"": None, "0": "unstressed"}.get(stress, "stressed")
    if left_class == WORD_BOUNDARY:
        return "initial"
    if right_class == WORD_BOUNDARY:
        return "final"
    return "medial" if right_class == VOWEL else "cluster"


def build_context_labels(spoken: Sequence[str], alphabet: Alphabet) -> NDArray[np.int32]:
    """Map each label of `alphabet`, between two classes of neighbour, to an index into `spoken`.

    Returns:
        [left class, label, right class]. A phone with no symbol for its context maps to its plain
        phone. Epsilon and the word boundary map to -1.
    """
    row_by_symbol = {symbol: row for row, symbol in enumerate(spoken)}
    class_count = len(_NEIGHBOR_CLASSES)
    context_labels = np.full((class_count, len(alphabet.symbols), class_count), -1, np.int32)
    for symbol, phone in alphabet.base_phones.items():
        stress = symbol.removeprefix(phone) if phone in alphabet.vowels else None
        for left_class, right_class in product(_NEIGHBOR_CLASSES, repeat=2):
            context = classify_context(stress, left_class, right_class)
            row = row_by_symbol.get(f"{phone}/{context}", row_by_symbol[phone])
            context_labels[left_class, alphabet.labels[symbol], right_class] = row
    return context_labels
