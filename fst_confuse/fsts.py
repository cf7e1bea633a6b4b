"""A typed layer over pynini: precise sums, bounded determinisation and conversion to arrays.

Unless a function says otherwise, an FST has `log64` arcs (the log semiring in double precision)
and integer labels, label 0 is epsilon, and a cost is a negative natural log probability. No
function here mutates its arguments.
"""

import math
import struct
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pynini
import pywrapfst
from numpy.typing import NDArray

from fst_confuse.errors import LimitError

Fst = pynini.Fst

DELTA = 1e-12  # the convergence tolerance; pynini's defaults lose up to 1% of the probability
MAX_STATES = 2_000_000

# OpenFst's binary format of a vector FST is a header and then, for each state, a state record
# followed by its arc records. Both record sizes are multiples of 4 bytes.
_ARC_RECORD = np.dtype([("ilabel", "<i4"), ("olabel", "<i4"), ("cost", "<f8"), ("target", "<i4")])
_STATE_RECORD = np.dtype([("final", "<f8"), ("arc_count", "<i8")])
_EMPTY_FST_HEADER = pynini.Fst("log64").write_to_string()
_HEADER_TAIL = struct.Struct("<Qqqq")  # properties, start state, state count, arc count
_EXPANDED_AND_MUTABLE = 3  # the only property bits that are set; OpenFst computes the others


class ArcArrays(NamedTuple):
    """An FST as arrays.

    `start` is the start state, and `final` has each state's final cost (inf if it is not final).
    The other arrays have one element for each arc.
    """

    start: int
    final: NDArray[np.float64]
    source: NDArray[np.int32]
    target: NDArray[np.int32]
    ilabel: NDArray[np.int32]
    olabel: NDArray[np.int32]
    cost: NDArray[np.float64]


def probability_to_cost(probability: float) -> float:
    return -math.log(probability) if probability > 0 else math.inf


def build_fst(arcs: Iterable[tuple[int, int, int, int, float]], finals: Mapping[int, float]) -> Fst:
    """Build an FST whose start state is 0.

    Args:
        arcs: (source, target, input label, output label, probability). Zero probabilities are
            omitted.
        finals: The probability of each final state.
    """
    table = np.array([arc for arc in arcs if arc[4] > 0], np.float64).reshape(-1, 5)
    source, target, ilabel, olabel = table[:, :4].T.astype(np.int32)
    state_count = max(source.max(initial=0), target.max(initial=0), *finals, 0) + 1
    final = np.full(state_count, np.inf)
    final[list(finals)] = [probability_to_cost(probability) for probability in finals.values()]
    return from_arcs(ArcArrays(0, final, source, target, ilabel, olabel, -np.log(table[:, 4])))


def build_linear_acceptor(labels: Sequence[int] | NDArray[Any]) -> Fst:
    """Build the acceptor of the one string `labels`, with probability 1."""
    arcs = ((state, state + 1, label, label, 1.0) for state, label in enumerate(labels))
    return build_fst(arcs, {len(labels): 1})


def _get_state_record_mask(arc_counts: NDArray[Any]) -> NDArray[np.bool_]:
    """Return, for each 4-byte unit after the header, whether it is part of a state record."""
    run_lengths = np.empty(2 * len(arc_counts), np.int64)
    run_lengths[0::2] = _STATE_RECORD.itemsize // 4
    run_lengths[1::2] = _ARC_RECORD.itemsize // 4 * arc_counts
    return np.repeat(np.arange(len(run_lengths)) % 2 == 0, run_lengths)


def from_arcs(arcs: ArcArrays) -> Fst:
    """Build an FST from arrays, through OpenFst's binary format because `add_arc` is slow."""
    state_records = np.empty(len(arcs.final), _STATE_RECORD)
    state_records["final"] = arcs.final
    state_records["arc_count"] = np.bincount(arcs.source, minlength=len(state_records))
    order = np.argsort(arcs.source, kind="stable")
    arc_records = np.empty(len(order), _ARC_RECORD)
    for field in ("ilabel", "olabel", "cost", "target"):
        arc_records[field] = getattr(arcs, field)[order]
    is_state = _get_state_record_mask(state_records["arc_count"])
    body = np.empty(len(is_state), "<u4")
    body[is_state], body[~is_state] = state_records.view("<u4"), arc_records.view("<u4")
    tail = _HEADER_TAIL.pack(_EXPANDED_AND_MUTABLE, arcs.start, len(state_records), 0)
    header = _EMPTY_FST_HEADER[: -_HEADER_TAIL.size] + tail
    return pynini.Fst.read_from_string(header + body.tobytes())


def to_arcs(fst: Fst) -> ArcArrays:
    """Convert an FST of any arc type to arrays sorted by source state, without rounding costs."""
    fst = to_log64(fst).set_input_symbols(None).set_output_symbols(None)  # on a copy
    arc_counts = np.array([fst.num_arcs(state) for state in range(fst.num_states())], np.int64)
    body = np.frombuffer(fst.write_to_string(), "<u4", offset=len(_EMPTY_FST_HEADER))
    is_state = _get_state_record_mask(arc_counts)
    arc_records = body[~is_state].view(_ARC_RECORD)
    return ArcArrays(
        start=fst.start(),
        final=body[is_state].view(_STATE_RECORD)["final"].copy(),
        source=np.repeat(np.arange(len(arc_counts), dtype=np.int32), arc_counts),
        target=arc_records["target"].copy(),
        ilabel=arc_records["ilabel"].copy(),
        olabel=arc_records["olabel"].copy(),
        cost=arc_records["cost"].copy(),
    )


def to_log64(fst: Fst) -> Fst:
    """Return a log64 copy of an FST of any arc type."""
    return fst.copy() if fst.arc_type() == "log64" else pynini.arcmap(fst, map_type="to_log64")


def to_tropical(fst: Fst) -> Fst:
    """Return a copy with the same costs in the tropical semiring (`standard` arcs)."""
    return pynini.arcmap(fst, map_type="to_std")


def is_empty(fst: Fst) -> bool:
    """Return whether a connected FST, such as the result of `compose`, accepts no string."""
    return bool(fst.start() == pywrapfst.NO_STATE_ID)


def is_acyclic(fst: Fst) -> bool:
    return bool(fst.properties(pywrapfst.ACYCLIC, True) == pywrapfst.ACYCLIC)


def compose(first: Fst, *others: Fst) -> Fst:
    """Compose FSTs of one arc type from left to right."""
    for other in others:
        first = pynini.compose(first, other)
    return first


def log_total(fst: Fst) -> float:
    """Return the log of the sum of all path weights, or of the best one if `fst` is tropical."""
    costs = pynini.shortestdistance(fst, delta=DELTA, reverse=True)
    return -float(costs[fst.start()]) if 0 <= fst.start() < len(costs) else -math.inf


def determinize_output(fst: Fst) -> Fst:
    """Return the minimal deterministic acceptor of an acyclic FST's weighted output strings.

    The result is topologically sorted, and a string's weight is the sum over its paths. OpenFst
    cannot bound determinisation in the log semiring, so if the result may be too large, call
    `determinize_output_unweighted` first.
    """
    acceptor = pynini.project(fst, "output").rmepsilon(delta=DELTA)
    minimal: Fst = pynini.determinize(acceptor, delta=DELTA).minimize(delta=DELTA).topsort()
    return minimal


def determinize_output_unweighted(fst: Fst) -> Fst:
    """Return the minimal deterministic acceptor of an FST's output strings, each with weight 1.

    The result is topologically sorted if it is acyclic.

    Raises:
        LimitError: Determinisation needs `MAX_STATES` states or more.
    """
    acceptor = to_tropical(pynini.arcmap(pynini.project(fst, "output"), map_type="rmweight"))
    acceptor = pynini.determinize(acceptor.rmepsilon(), nstate=MAX_STATES)
    if acceptor.num_states() >= MAX_STATES:
        raise LimitError(f"the lattice needs over {MAX_STATES:,} states; split the vocabulary")
    acceptor.minimize()
    return to_log64(acceptor).topsort() if is_acyclic(acceptor) else to_log64(acceptor)


def determinize_pairs_unweighted(fst: Fst) -> Fst:
    """Return an acceptor of output strings, with one path for each distinct label-pair string.

    Each path has weight 1, so an output string counts once for each input that produces it. The
    (input, output) labels are encoded as one label, determinised, and decoded to the output label.
    """
    arcs = to_arcs(fst)
    radix = int(arcs.olabel.max(initial=0)) + 1
    encoded = from_arcs(arcs._replace(olabel=arcs.ilabel * radix + arcs.olabel))
    arcs = to_arcs(determinize_output_unweighted(encoded))
    return from_arcs(arcs._replace(ilabel=arcs.ilabel % radix, olabel=arcs.olabel % radix))


def get_shortest_path_input(fst: Fst) -> list[int]:
    """Return the non-epsilon input labels of the most probable path."""
    return [label for label in pynini.shortestpath(to_tropical(fst)).paths().ilabels() if label]


def build_symbol_table(symbols: Iterable[str], name: str) -> Any:
    """Build a `SymbolTable` that numbers `symbols` from 0, so the first must be epsilon."""
    table = pywrapfst.SymbolTable(name)
    for label, symbol in enumerate(symbols):
        table.add_symbol(symbol, label)
    return table
