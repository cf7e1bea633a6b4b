"""The set of flight identifiers that may be proposed.

A shape is a template in which n stands for a digit and A for a letter.
"""

import random
import re
import zlib
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fnmatch import translate
from functools import cache, cached_property
from itertools import product
from string import ascii_uppercase

from fst_confuse.callsigns.rules import find_single_violations
from fst_confuse.errors import InputError

SHAPES = ("n", "nn", "nnn", "nnnn", "nA", "nnA", "nnnA", "nAA", "nnAA")
LETTERED_SHAPES = tuple(shape for shape in SHAPES if shape.endswith("A"))

_LETTERS = "".join(letter for letter in ascii_uppercase if not find_single_violations(letter))
_RESERVED_PATTERN = "[0-9?*][0-9A-Z?*]{0,3}"


@dataclass(frozen=True)
class Format:
    """Constraints on new identifiers. None starts with 0 or violates a single rule.

    Attributes:
        shapes: Such as `nnn` or `nnAA`, where n is a digit and A a letter. By default they end in
            letters, since a plain number is likely to be another of the airline's flights.
        reserved: Never to be proposed: `911`, a range `7000-7999`, or a pattern `9*`, `??X`.
    """

    shapes: Iterable[str] = LETTERED_SHAPES
    reserved: Iterable[str] = ()

    def __post_init__(self) -> None:
        by_lower_case = {shape.lower(): shape for shape in SHAPES}
        shapes = [by_lower_case.get(shape.lower(), shape) for shape in _split_items(self.shapes)]
        for shape in shapes or [""]:
            if shape not in SHAPES:
                raise InputError(f"there is no shape {shape!r}; choose from {', '.join(SHAPES)}")
        reserved = tuple(text.upper() for text in _split_items(self.reserved))
        for text in reserved:
            bounds = re.fullmatch(r"([0-9]{1,4})-([0-9]{1,4})", text)
            if not (
                int(bounds[1]) <= int(bounds[2])
                if bounds
                else re.fullmatch(_RESERVED_PATTERN, text)
            ):
                raise InputError(
                    f"cannot reserve {text!r}; give identifiers, as in 911, 70-79 or 9*"
                )
        object.__setattr__(self, "shapes", tuple(dict.fromkeys(shapes)))
        object.__setattr__(self, "reserved", reserved)

    def is_allowed(self, identifier: str, destinations: Iterable[str] = ()) -> bool:
        """Return whether `identifier` is unreserved and violates no single rule.

        Its shape is not checked. `destinations` are the codes of the flight's destinations.
        """
        numbers, pattern = self._reservations
        is_reserved = identifier in numbers or pattern.fullmatch(identifier)
        return not is_reserved and not find_single_violations(identifier, destinations)

    def iterate_nearest(self, identifier: str, operator: str = "") -> Iterator[str]:
        """Yield all identifiers of the allowed shapes, those closest to `identifier` first.

        Its own shape comes first, then shapes with two letters, which are least often reported as
        confused. Within a shape, numbers alternate above and below its own. `operator` seeds the
        order of the letters.
        """
        own_shape, number = get_shape(identifier), identifier.rstrip(ascii_uppercase).lstrip("0")
        for shape in sorted(
            self.shapes,
            key=lambda s: (s != own_shape, -s.count("A"), abs(s.count("n") - len(number))),
        ):
            digit_count = shape.count("n")
            stems = list_identifiers("n" * digit_count)
            endings = _list_endings(len(shape) - digit_count)
            # Rotate by a hash of the call-sign, so that replacements rarely share an ending.
            rotation = zlib.crc32((operator + identifier).encode()) % len(endings)
            endings = endings[rotation:] + endings[:rotation]
            centre = bisect_left(stems, number[:digit_count])
            for step in range(2 * len(stems)):
                index = centre + step // 2 if step % 2 == 0 else centre - 1 - step // 2
                if 0 <= index < len(stems):
                    yield from (stems[index] + ending for ending in endings)

    @cached_property
    def _reservations(self) -> tuple[set[str], re.Pattern[str]]:
        """The numbers in the reserved ranges, and a regex for the other reservations."""
        ranges = [tuple(map(int, text.split("-"))) for text in self.reserved if "-" in text]
        patterns = (translate(text) for text in self.reserved if "-" not in text)
        numbers = {str(number) for low, high in ranges for number in range(low, high + 1)}
        return numbers, re.compile("|".join(patterns))


def _split_items(items: Iterable[str]) -> list[str]:
    """Split a string, or each of several strings, at commas and whitespace."""
    return (
        (items if isinstance(items, str) else ",".join(map(str, items))).replace(",", " ").split()
    )


def get_shape(identifier: str) -> str:
    return "".join("n" if character.isdigit() else "A" for character in identifier)


def get_position_alphabets(shape: str) -> list[str]:
    """Return the characters allowed at each position of `shape`."""
    return ["123456789", *("0123456789" if kind == "n" else _LETTERS for kind in shape[1:])]


@cache
def _list_endings(length: int) -> list[str]:
    """Return all strings of `length` allowed letters, in a fixed pseudo-random order."""
    endings = list(map("".join, product(_LETTERS, repeat=length)))
    rng = random.Random(0)
    return sorted(endings, key=lambda _: rng.random())


@cache
def list_identifiers(shape: str) -> tuple[str, ...]:
    """Return all identifiers of `shape`, in the order of the product of its position alphabets."""
    return tuple(map("".join, product(*get_position_alphabets(shape))))
