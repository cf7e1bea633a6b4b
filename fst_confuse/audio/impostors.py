"""Enumerate the pronunciations at edit distance 1, by composition with an edit transducer."""

from typing import NamedTuple

import numpy as np

from fst_confuse import fsts
from fst_confuse.audio.sphinx import NEAREST_PHONE
from fst_confuse.channel import Channel
from fst_confuse.errors import InputError
from fst_confuse.phones import ENGLISH_PHONES, EPSILON, PhoneSequence

_PHONES = tuple(phone for phone in ENGLISH_PHONES if phone not in NEAREST_PHONE)
_SYMBOLS = (EPSILON, *_PHONES)


class Impostor(NamedTuple):
    """A false pronunciation, at edit distance 1 from the true one.

    Attributes:
        error_index: The index of the substituted or inserted phone. For a deletion, the index of
            the next phone, or of the last if there is none.
        odds: The channel's probability of this edit, relative to that of no edit.
    """

    pronunciation: PhoneSequence
    error_index: int
    odds: float


def build_edit_transducer(channel: Channel) -> fsts.Fst:
    """Return a transducer that makes exactly one substitution, insertion or deletion.

    Input and output labels are indices in `_SYMBOLS`. The semiring is log64, and a path's weight
    is the edit's odds under `channel`.
    """
    if not channel.alphabet.is_arpabet:
        raise InputError("the acoustic model is English; choose a channel of English phones")
    table_indices = [-1, *map(channel.heard.index, _PHONES)]  # epsilon is last in the table
    odds = channel.table[np.ix_(table_indices, table_indices)]
    odds[1:] /= np.maximum(odds.diagonal()[1:, None], fsts.DELTA)
    edit_arcs = [
        (0, 1, input_label, output_label, max(weight, fsts.DELTA))
        for (input_label, output_label), weight in np.ndenumerate(odds)
        if input_label != output_label
    ]
    identity_arcs = [
        (state, state, label, label, 1.0) for state in (0, 1) for label in range(1, len(_SYMBOLS))
    ]
    return fsts.build_fst([*edit_arcs, *identity_arcs], {1: 1.0})


def list_impostors(pronunciation: PhoneSequence, edit_fst: fsts.Fst) -> list[Impostor]:
    """Return the distinct non-empty results of one edit, sorted by increasing odds.

    `edit_fst` is from `build_edit_transducer`, and is not mutated.
    """
    acceptor = fsts.build_linear_acceptor([_SYMBOLS.index(phone) for phone in pronunciation])
    paths = fsts.compose(acceptor, edit_fst).paths()
    impostors: dict[PhoneSequence, Impostor] = {}
    while not paths.done():
        input_labels, output_labels = paths.ilabels(), paths.olabels()
        edited = tuple(_SYMBOLS[label] for label in output_labels if label)
        label_pairs = zip(input_labels, output_labels, strict=True)
        edit_index = next(i for i, (before, after) in enumerate(label_pairs) if before != after)
        odds = np.exp(-float(paths.weight()))
        if edited in impostors:
            odds += impostors[edited].odds
        if edited:
            impostors[edited] = Impostor(edited, min(edit_index, len(edited) - 1), float(odds))
        paths.next()
    return sorted(impostors.values(), key=lambda impostor: (impostor.odds, impostor.pronunciation))
