"""Verbalization rules for expressions that may span several chunks, such as `$1.5 million`."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from fst_confuse.language.english.alternatives import Words

Match = re.Match[str]

OPENING_PUNCTUATION = "\"'([{¡¿"
CLOSING_PUNCTUATION = "\"')]},;:!?."

_CHUNK_END = rf"(?=[{re.escape(CLOSING_PUNCTUATION)}]*(?:\s|$))"


@dataclass(frozen=True)
class VerbalizationRule:
    """A pattern, and the function that verbalizes its matches.

    Attributes:
        pattern: A verbose regular expression. A match must end a chunk, apart from punctuation.
        verbalize: Returns the tokens for a match, or () to reject it and try the next rule.
    """

    pattern: str
    verbalize: Callable[[Match], Words]

    @cached_property
    def regex(self) -> re.Pattern[str]:
        return re.compile(f"(?x:{self.pattern}){_CHUNK_END}")


def get_previous_word(match: Match) -> str:
    """Return the chunk before `match`, in its original case, or "" at the start of the text."""
    chunks = match.string[: match.start()].rstrip(OPENING_PUNCTUATION).rsplit(maxsplit=1)
    return chunks[-1].strip(OPENING_PUNCTUATION + ".") if chunks else ""


def get_next_word(match: Match) -> str:
    """Return the chunk after `match`, in its original case, or "" at the end of a clause."""
    suffix = match.string[match.end() :].removeprefix(".")
    return suffix.split(maxsplit=1)[0].rstrip(CLOSING_PUNCTUATION) if suffix[:1] == " " else ""


def parse_word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


def parse_lookup_table(text: str) -> dict[str, list[str]]:
    """Parse semicolon-separated rows, such as `lb lbs: pound, l b`, into each key's values."""
    rows = (row.split(":") for row in text.split(";"))
    return {
        key: [value.strip() for value in values.split(",")]
        for keys, values in rows
        for key in keys.split()
    }
