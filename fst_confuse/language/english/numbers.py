"""The canonical English words for an integer, from CLDR's rule-based number formats (RBNF).

Every function returns lower-case words with no hyphens, in American usage (no "and").
"""

from functools import cache, lru_cache
from typing import TYPE_CHECKING

from fst_confuse.errors import LimitError

if TYPE_CHECKING:
    from unicode_rbnf import RbnfEngine

MAX_NUMBER = 10**15 - 1  # the rules are evaluated in floating point, which is exact up to this


def verbalize_cardinal(number: int) -> tuple[str, ...]:
    """Verbalize 121 as ("one", "hundred", "twenty", "one")."""
    return _apply_ruleset(number, "spellout-cardinal")


def verbalize_ordinal(number: int) -> tuple[str, ...]:
    """Verbalize 21 as ("twenty", "first")."""
    return _apply_ruleset(number, "spellout-ordinal")


def verbalize_year(number: int) -> tuple[str, ...]:
    """Verbalize 1905 as ("nineteen", "oh", "five")."""
    return _apply_ruleset(number, "spellout-numbering-year")


def verbalize_digits(text: str) -> tuple[str, ...]:
    """Verbalize "042" as ("zero", "four", "two")."""
    return tuple(verbalize_cardinal(int(digit))[0] for digit in text)


@cache
def _load_engine() -> "RbnfEngine":
    from unicode_rbnf import RbnfEngine

    return RbnfEngine.for_language("en")


@lru_cache(maxsize=100_000)
def _apply_ruleset(number: int, ruleset: str) -> tuple[str, ...]:
    if abs(number) > MAX_NUMBER:
        raise LimitError(f"numbers over {MAX_NUMBER:,} cannot be verbalized; give separate digits")
    text = _load_engine().format_number(number, ruleset_names=[ruleset]).text
    return tuple(text.replace("-", " ").split())
