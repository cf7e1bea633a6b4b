"""Verbalize call-signs: the word sequences that each is spoken as, with their probabilities.

The probabilities are assumed, not measured.
"""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Literal

from fst_confuse.callsigns.parsing import CallSign, CallSignReader
from fst_confuse.callsigns.telephony import Telephony
from fst_confuse.errors import InputError
from fst_confuse.language.english import numbers
from fst_confuse.phones import EPSILON

if TYPE_CHECKING:
    from fst_confuse.fsts import Fst

Words = tuple[str, ...]
Phraseology = Literal["mixed", "icao", "faa"]

SPELLING_ALPHABET = {
    word[0].upper(): word
    for word in (
        "alpha", "bravo", "charlie", "delta", "echo", "foxtrot", "golf", "hotel", "india", "juliet",
        "kilo", "lima", "mike", "november", "oscar", "papa", "quebec", "romeo", "sierra", "tango",
        "uniform", "victor", "whiskey", "x-ray", "yankee", "zulu",
    )
}  # fmt: skip
CHARACTERS = "0123456789" + "".join(SPELLING_ALPHABET)

# The radio variant of a digit's word, and its probability.
RADIO_VARIANTS = {
    "zero": ("oh", 0.2),
    "three": ("tree", 0.3),
    "four": ("fower", 0.1),
    "five": ("fife", 0.3),
    "nine": ("niner", 0.6),
}
CLIPPING_PROBABILITY = (
    0.1  # that late keying of the microphone leaves only the operator's last syllable
)
SHORT_FORM_PROBABILITY = 0.5  # that a registration is abbreviated

# The probabilities of three styles: digit by digit, in groups, and with "double" or "triple".
_STYLE_PROBABILITIES = {"mixed": (0.45, 0.45, 0.1), "icao": (0.9, 0.0, 0.1), "faa": (0.1, 0.9, 0.0)}


@cache
def _verbalize_character(character: str) -> Words:
    return (
        numbers.verbalize_digits(character)
        if character.isdigit()
        else (SPELLING_ALPHABET[character],)
    )


def spell_out(text: str) -> Words:
    return tuple(word for character in text for word in _verbalize_character(character))


def _verbalize_two_digits(digits: str) -> Words:
    return spell_out(digits) if digits[0] == "0" else numbers.verbalize_cardinal(int(digits))


def _verbalize_groups(digits: str) -> Words:
    """Verbalize in the FAA's group form: 3015 is "thirty fifteen"."""
    if len(digits) < 2 or digits[0] == "0":
        return spell_out(digits)
    if digits.endswith("000") or len(digits) == 2:
        return numbers.verbalize_cardinal(int(digits))
    rest = ("hundred",) if digits.endswith("00") else _verbalize_two_digits(digits[-2:])
    return _verbalize_two_digits(digits[:-2]) + rest


def _verbalize_repeats(digits: str) -> Words:
    """Verbalize repeated digits with "double" or "triple". Four are two doubles."""
    words: Words = ()
    for run, digit in re.findall(r"((.)\2*)", digits):
        for length in (2, 2) if len(run) == 4 else (len(run),):
            words += {1: (), 2: ("double",), 3: ("triple",)}[length] + spell_out(digit)
    return words


def verbalize_identifier(
    callsign: CallSign, phraseology: Phraseology = "mixed"
) -> dict[Words, float]:
    """Return the probability of each word sequence that can follow the operator's name.

    For a call-sign that is not an airline's, the sequences cover the whole call-sign.
    """
    if phraseology not in _STYLE_PROBABILITIES:
        raise InputError(f"there is no phraseology {phraseology!r}; choose mixed, icao or faa")
    text = callsign.prefix + callsign.identifier
    if callsign.kind == "airline":
        digits = callsign.identifier.rstrip("".join(SPELLING_ALPHABET))
        letters = spell_out(callsign.identifier[len(digits) :])
        sequences = [
            style(digits) + letters for style in (spell_out, _verbalize_groups, _verbalize_repeats)
        ]
        variants = list(zip(sequences, _STYLE_PROBABILITIES[phraseology], strict=True))
    elif callsign.kind == "registration":
        variants = [
            (spell_out(text), 1 - SHORT_FORM_PROBABILITY),
            (spell_out(callsign.short_form), SHORT_FORM_PROBABILITY),
        ]
    else:
        variants = [(spell_out(text), 1.0)]
    probabilities: dict[Words, float] = {}
    for words, probability in variants:
        if probability:
            probabilities[words] = probabilities.get(words, 0) + probability
    return probabilities


def verbalize_operator(callsign: CallSign, telephony: Telephony) -> Words:
    """Return the operator's telephony name, or its prefix as written if it has none."""
    if callsign.kind != "airline":
        return ()
    if callsign.prefix in telephony.operators:
        return tuple(telephony.operators[callsign.prefix].name.lower().split())
    return (
        spell_out(callsign.prefix)
        if len(callsign.prefix) <= 3
        else tuple(callsign.prefix.lower().split())
    )


def get_best_verbalization(
    callsign: CallSign, telephony: Telephony, phraseology: Phraseology
) -> Words:
    """Return the most probable word sequence of a whole call-sign, without radio variants."""
    probabilities = verbalize_identifier(callsign, phraseology)
    return verbalize_operator(callsign, telephony) + max(
        probabilities, key=probabilities.__getitem__
    )


def get_word_variants(word: str) -> dict[str, float]:
    """Return the probabilities of `word` and of its radio variant, if it has one."""
    if word not in RADIO_VARIANTS:
        return {word: 1.0}
    variant, probability = RADIO_VARIANTS[word]
    return {word: 1 - probability, variant: probability}


def spoken_fst(
    callsigns: Iterable[str],
    *,
    telephony: Telephony | None = None,
    phraseology: Phraseology = "mixed",
) -> "Fst":
    """Build the log64 transducer from these call-signs' characters to their words.

    It has both symbol tables, and each call-sign has total probability 1. Clipping applies to
    phones, so this FST does not include it.
    """
    from fst_confuse import fsts

    reader = CallSignReader(telephony)
    parsed = dict.fromkeys(map(reader.parse_callsign, callsigns))
    reader.log_assumptions()
    characters = (EPSILON, *CHARACTERS)
    labels = {EPSILON: 0}
    arcs: list[tuple[int, int, int, int, float]] = []
    finals = {}
    for callsign in parsed:
        state = 0
        for character in (callsign.prefix + callsign.identifier).replace(" ", ""):
            arcs.append((state, len(arcs) + 1, characters.index(character), 0, 1.0))
            state = len(arcs)
        name = [{word: 1.0} for word in verbalize_operator(callsign, reader.telephony)]
        for words, probability in verbalize_identifier(callsign, phraseology).items():
            arcs.append((state, len(arcs) + 1, 0, 0, probability))
            source = len(arcs)
            for choices in (*name, *map(get_word_variants, words)):
                target = len(arcs) + 1
                for word, word_probability in choices.items():
                    arcs.append(
                        (source, target, 0, labels.setdefault(word, len(labels)), word_probability)
                    )
                source = target
            finals[source] = 1.0
    fst = fsts.build_fst(arcs, finals)
    fst.connect()
    fst.set_input_symbols(fsts.build_symbol_table(characters, "characters"))
    fst.set_output_symbols(fsts.build_symbol_table(labels, "words"))
    return fst


@dataclass(frozen=True)
class Wording:
    """One verbalization of a call-sign."""

    callsign: str
    spoken: str
    probability: float


def say(
    callsign: str, *, telephony: Telephony | None = None, phraseology: Phraseology = "mixed"
) -> tuple[Wording, ...]:
    """Return every verbalization of `callsign` in `spoken_fst`, most probable first."""
    written = str(CallSignReader(telephony).parse_callsign(callsign))
    fst = spoken_fst([callsign], telephony=telephony, phraseology=phraseology)
    paths = fst.paths(fst.input_symbols(), fst.output_symbols())
    variants = (
        Wording(written, words, float(f"{math.exp(-float(cost)):.6g}"))
        for _, words, cost in paths.items()
    )
    return tuple(sorted(variants, key=lambda variant: (-variant.probability, variant.spoken)))
