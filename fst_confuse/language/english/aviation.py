"""Verbalization rules for runways and flight levels, whose numbers are said digit by digit."""

from fst_confuse.language.english.alternatives import Words, encode_alternatives
from fst_confuse.language.english.expressions import Match, VerbalizationRule
from fst_confuse.language.english.numbers import verbalize_cardinal, verbalize_digits

TRIGGER_WORDS = frozenset({"runway", "rwy"})

_RUNWAY_SIDES = {"": (), "l": ("left",), "r": ("right",), "c": ("center",)}


def _verbalize_runway(match: Match) -> Words:
    numeral = match["number"]
    number = encode_alternatives(verbalize_digits(numeral), verbalize_cardinal(int(numeral)))
    return ("runway", *number, *_RUNWAY_SIDES[match["side"].lower()])


def _verbalize_flight_level(match: Match) -> Words:
    return ("flight", "level", *verbalize_digits(match["level"]))


RULES = (
    VerbalizationRule(
        r"(?i:runway|rwy) \ (?P<number>[0-3]?[0-9]) (?P<side>(?i:[lrc]?))", _verbalize_runway
    ),
    VerbalizationRule(r"FL \ ? (?P<level>[0-5][0-9][05])", _verbalize_flight_level),
)
