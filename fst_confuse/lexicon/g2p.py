"""Grapheme-to-phoneme conversion for English, with a pair n-gram model compiled to a WFST.

The WFST reads a word's letters in reverse, because suffixes determine English stress, and outputs
a chunk of zero to two phones for each letter. `scripts/build-data g2p` trains it.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import pynini
from numpy.typing import NDArray

from fst_confuse import fsts
from fst_confuse.errors import InputError
from fst_confuse.files import Source, get_resource_directory, load_arrays, save_arrays
from fst_confuse.fsts import ArcArrays, Fst
from fst_confuse.phones import PhoneSequence

_FILE_KIND, _FILE_VERSION = "G2P model", 1
_QUANTA_PER_NAT = 10  # costs are quantised to one byte
_NON_FINAL_CODE = 255  # the stored final cost of a state that is not final


class G2PModel:
    """A G2P transducer with its decoder.

    Attributes:
        chunks: The phones of each output label. `chunks[0]` is empty.
        fst: Tropical and sorted by input label, from ASCII codes to chunk labels. An arc with an
            epsilon input backs off to a shorter history.
    """

    def __init__(self, arcs: ArcArrays, chunks: Sequence[PhoneSequence]) -> None:
        self.chunks = chunks
        self.fst = fsts.to_tropical(fsts.from_arcs(arcs)).arcsort("ilabel")
        self._stress_filter = _build_stress_filter(chunks)

    def predict(self, word: str) -> PhoneSequence:
        """Return the best pronunciation with exactly one primary stress. `word` is in [a-z']."""
        lattice = pynini.compose(pynini.accep(word[::-1]), self.fst, connect=False)
        phones = self._decode_best_path(lattice)
        if _count_primary_stresses(phones) != 1:  # rare, so the filter is composed only on demand
            filtered = pynini.compose(lattice, self._stress_filter, connect=False)
            phones = self._decode_best_path(filtered)
        if not phones:
            message = f"the G2P model has no pronunciation for {word!r}"
            raise InputError(f"{message}; add it to a --lexicon file")
        return phones

    def _decode_best_path(self, lattice: Fst) -> PhoneSequence:
        path = pynini.shortestpath(lattice)
        labels = [] if fsts.is_empty(path) else path.paths().olabels()
        return tuple(phone for label in reversed(labels) for phone in self.chunks[label])


def save_model(target: Source, arcs: ArcArrays, chunks: Sequence[PhoneSequence]) -> None:
    """Store a model with quantised costs. `arcs` must be sorted by source state."""
    final_costs = np.minimum(np.round(arcs.final * _QUANTA_PER_NAT), _NON_FINAL_CODE)
    arrays: dict[str, NDArray[Any]] = {
        "final": final_costs.astype(np.uint8),
        "arcs": np.bincount(arcs.source, minlength=len(arcs.final)).astype(np.uint16),
        # Shape (4, arc count): byte planes compress better than 32-bit integers.
        "target": arcs.target.astype("<i4").view(np.uint8).reshape(-1, 4).T.copy(),
        "letter": arcs.ilabel.astype(np.uint8),
        "chunk": arcs.olabel.astype(np.uint16),
        "cost": np.clip(np.round(arcs.cost * _QUANTA_PER_NAT), 0, 255).astype(np.uint8),
    }
    save_arrays(target, _FILE_KIND, _FILE_VERSION, {"start": arcs.start, "chunks": chunks}, arrays)


def load_model(source: Source) -> G2PModel:
    header, arrays = load_arrays(source, _FILE_KIND, _FILE_VERSION)
    final = np.where(arrays["final"] == _NON_FINAL_CODE, np.inf, arrays["final"] / _QUANTA_PER_NAT)
    arcs = ArcArrays(
        start=header["start"],
        final=final,
        source=np.repeat(np.arange(len(final), dtype=np.int32), arrays["arcs"]),
        target=arrays["target"].T.copy().view("<i4").ravel(),
        ilabel=arrays["letter"],
        olabel=arrays["chunk"],
        cost=arrays["cost"] / _QUANTA_PER_NAT,
    )
    return G2PModel(arcs, [tuple(chunk) for chunk in header["chunks"]])


@cache
def load_built_in_model() -> G2PModel:
    return load_model(get_resource_directory("data") / "g2p" / "en-us.npz")


def _count_primary_stresses(phones: PhoneSequence) -> int:
    return sum(phone.endswith("1") for phone in phones)


def _build_stress_filter(chunks: Sequence[PhoneSequence]) -> Fst:
    """Return a tropical acceptor of the chunk sequences with exactly one primary stress.

    Its state is the number of primary stresses so far.
    """
    arcs = (
        (state, target, label, label, 1.0)
        for label, chunk in enumerate(chunks)
        for state in (0, 1)
        if chunk and (target := state + _count_primary_stresses(chunk)) <= 1
    )
    return pynini.arcsort(fsts.to_tropical(fsts.build_fst(arcs, {1: 1.0})))
