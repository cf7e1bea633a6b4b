"""Convert a pynini acceptor over words or bytes to a `WordNetwork`."""

import math
import re
from typing import Any, NamedTuple

import pywrapfst

from fst_confuse import fsts
from fst_confuse.errors import InputError, LimitError, log_warning
from fst_confuse.grammar.determinization import MAX_STEPS
from fst_confuse.grammar.network import (
    EPSILON_LABEL,
    FINAL_STATE,
    START_STATE,
    NetworkArc,
    WordNetwork,
    find_strong_components,
)
from fst_confuse.readers.openfst import EPSILONS

_WHITESPACE_BYTES = frozenset(b" \t\n\r")
# Kaldi's back-off, sentence-boundary and silence symbols, which are not spoken.
_AUXILIARY_SYMBOLS = ("#0", "<s>", "</s>", "<sil>", *EPSILONS)
_NON_SPEECH_SYMBOL = re.compile(
    r"(?i)!sil|[<\[](?:unk|oov|(?:(?:spoken|vocalized)[-_])?noise|laughter)[>\]]"
)
_STEPS_PER_WORD = 8  # the time and memory cost of emitting a word, relative to reading a byte


class _Adjacency(NamedTuple):
    """An acceptor as adjacency lists.

    Attributes:
        arcs: The (label, target, log weight) of each state's outgoing arcs.
        finals: The log weight of each final state.
    """

    start: int
    arcs: list[list[tuple[int, int, float]]]
    finals: dict[int, float]


def acceptor_to_network(fst: fsts.Fst) -> WordNetwork:
    """Convert an acceptor of any arc type, without mutating it.

    Its labels are words if it has a symbol table, and otherwise the bytes of UTF-8 text.
    """
    if not fst.verify():
        raise InputError("the acceptor is damaged or has no start state; build it again")
    symbols = fst.input_symbols() or fst.output_symbols()
    if symbols:
        fst = _remove_non_word_labels(fst, symbols)
    if fst.properties(pywrapfst.ACCEPTOR, True) != pywrapfst.ACCEPTOR:
        raise InputError("this is a transducer; keep one side, with .project() or fstproject")
    fst = fst.copy().connect()
    if fst.arc_type() == "standard":  # tropical epsilon cycles must not be summed as probabilities
        fst.rmepsilon()
    if fsts.is_empty(fst):
        return WordNetwork()
    arcs = fsts.to_arcs(fst)
    if symbols is not None:
        return _convert_word_acceptor(_build_adjacency(arcs), dict(symbols))
    if any(0 < label < ord(" ") for label in set(arcs.ilabel.tolist()) - _WHITESPACE_BYTES):
        raise InputError(
            "the acceptor's labels are not text; if they stand for words, attach their table "
            "with .set_input_symbols(table), or put words.txt beside the file"
        )
    return _convert_byte_acceptor(_build_adjacency(arcs))


def _remove_non_word_labels(fst: fsts.Fst, symbols: Any) -> fsts.Fst:
    """Return `fst` with its auxiliary and non-speech symbols relabelled as epsilon."""
    non_speech = {label: text for label, text in symbols if _NON_SPEECH_SYMBOL.fullmatch(text)}
    if used_labels := sorted(non_speech.keys() & set(fsts.to_arcs(fst).ilabel.tolist())):
        names = " ".join(non_speech[label] for label in used_labels)
        log_warning(f"taking the acceptor's phrases without {names}")
    pairs = [
        (label, EPSILON_LABEL)
        for label, text in symbols
        if label and (text in _AUXILIARY_SYMBOLS or label in non_speech)
    ]
    return fst.copy().relabel_pairs(pairs, pairs) if pairs else fst


def _build_adjacency(arcs: fsts.ArcArrays) -> _Adjacency:
    outgoing: list[list[tuple[int, int, float]]] = [[] for _ in arcs.final]
    columns = (arcs.source, arcs.ilabel, arcs.target, arcs.cost)
    for source, label, target, cost in zip(*(column.tolist() for column in columns), strict=True):
        if cost < math.inf:
            outgoing[source].append((label, target, -cost))
    finals = {state: -cost for state, cost in enumerate(arcs.final.tolist()) if cost < math.inf}
    return _Adjacency(arcs.start, outgoing, finals)


def _convert_word_acceptor(acceptor: _Adjacency, symbols: dict[int, str]) -> WordNetwork:
    network = WordNetwork()
    states = [network.add_state() for _ in acceptor.arcs]
    network.arcs[START_STATE].append(NetworkArc(EPSILON_LABEL, states[acceptor.start], 0.0))
    for state, weight in acceptor.finals.items():
        network.arcs[states[state]].append(NetworkArc(EPSILON_LABEL, FINAL_STATE, weight))
    for state, arcs in zip(states, acceptor.arcs, strict=True):
        for label, target, weight in arcs:
            if label and label not in symbols:
                raise InputError(f"label {label} is not in the acceptor's symbol table; add it")
            _add_word_path(network, state, states[target], symbols[label] if label else "", weight)
    return network


def _convert_byte_acceptor(acceptor: _Adjacency) -> WordNetwork:
    """Enumerate the byte paths between whitespace arcs, and add each as one word arc."""
    _validate_byte_acceptor(acceptor)
    network = WordNetwork()
    start, outgoing, finals = acceptor
    states = {start: network.add_state()}  # the network state of each state that starts a word
    network.arcs[START_STATE].append(NetworkArc(EPSILON_LABEL, states[start], 0.0))
    stack = [(states[start], start, b"", 0.0)]
    while stack:
        source, state, word, prefix_weight = stack.pop()
        if state in finals:
            total_weight = prefix_weight + finals[state]
            _add_word_path(network, source, FINAL_STATE, _decode_word(word), total_weight)
        for label, target, weight in reversed(outgoing[state]):
            total_weight = prefix_weight + weight
            if label not in _WHITESPACE_BYTES:
                extended = word + bytes([label]) if label else word
                stack.append((source, target, extended, total_weight))
                continue
            if target not in states:
                states[target] = network.add_state()
                stack.append((states[target], target, b"", 0.0))
            _add_word_path(network, source, states[target], _decode_word(word), total_weight)
    return network


def _validate_byte_acceptor(acceptor: _Adjacency) -> None:
    """Reject an acceptor whose words cannot be enumerated within `MAX_STEPS`."""
    start, outgoing, finals = acceptor
    if any(not 0 <= label < 256 for arcs in outgoing for label, _, _ in arcs):
        raise InputError(
            "the acceptor's labels are not bytes; attach a symbol table of words, or build it "
            "from text passed through pynini.escape"
        )
    in_word_targets = [
        [target for label, target, _ in arcs if label not in _WHITESPACE_BYTES] for arcs in outgoing
    ]
    step_counts = [0] * len(outgoing)  # the cost of enumerating the word suffixes from each state
    for state, *others in find_strong_components(range(len(outgoing)), in_word_targets.__getitem__):
        targets = in_word_targets[state]
        if others or state in targets:
            raise InputError("the acceptor has a loop with no space in it; put one between words")
        word_end_count = int(state in finals) + len(outgoing[state]) - len(targets)
        suffix_steps = sum([step_counts[target] for target in targets])
        step_counts[state] = min(1 + _STEPS_PER_WORD * word_end_count + suffix_steps, MAX_STEPS + 1)
    word_starts = {
        target for arcs in outgoing for label, target, _ in arcs if label in _WHITESPACE_BYTES
    }
    if sum(step_counts[state] for state in word_starts | {start}) > MAX_STEPS:
        raise LimitError("the acceptor spells too many words; put spaces between them, or split it")


def _decode_word(word: bytes) -> str:
    try:
        return word.decode()
    except UnicodeDecodeError as error:
        message = f"the acceptor's string {word!r} is not UTF-8; build it with byte tokens"
        raise InputError(message) from error


def _add_word_path(
    network: WordNetwork, source: int, target: int, text: str, log_weight: float
) -> None:
    """Add a path with one arc for each word of `text`, or an epsilon arc if it has none."""
    *labels, last_label = [network.add_word(word) for word in text.split()] or [EPSILON_LABEL]
    for label in labels:
        next_state = network.add_state()
        network.arcs[source].append(NetworkArc(label, next_state, 0.0))
        source = next_state
    network.arcs[source].append(NetworkArc(last_label, target, log_weight))
