"""Pronunciation dictionaries: the built-in ones, and those read from users' files."""

from bisect import bisect_left
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property

from fst_confuse.errors import ConfuseError, InputError
from fst_confuse.files import get_resource_directory
from fst_confuse.language.english.spelling import LETTER_A
from fst_confuse.lexicon.word import Word
from fst_confuse.phones import PhoneSequence

BUILT_IN_LEXICONS = ("en-us", "en-gb", "cox2004")

_HEADWORD_ALIASES = {
    "cox2004": {"x-ray": "xray", "alfa": "alpha", "juliett": "juliet", "whisky": "whiskey"}
}
_MAX_BINARY_SEARCHES = 3000  # this many take as long as indexing the whole file
_ARTICLE_PRONUNCIATIONS = (("ax0",), ("ah",), ("ah1",))  # of "a" as an article, not as a letter


class BuiltInDictionary:
    """A sorted file of `word<tab>phones` lines, one for each pronunciation.

    The first lookups are binary searches of the raw bytes, which keeps short commands fast. Later
    ones use `index`.
    """

    def __init__(self, name: str) -> None:
        self.name = name
        self._aliases = _HEADWORD_ALIASES.get(name, {})
        self._search_count = 0

    def __reduce__(self) -> tuple[object, ...]:
        return get_built_in_dictionary, (self.name,)

    def __contains__(self, token: str) -> bool:
        return self._find_transcriptions(token) is not None

    def get(self, token: str) -> Word | None:
        transcriptions = self._find_transcriptions(token)
        if transcriptions is None:
            return None
        if "\t" not in transcriptions:
            return Word(token, (tuple(transcriptions.split()),), (1.0,), self.name)
        pronunciations = tuple(tuple(phones.split()) for phones in transcriptions.split("\t"))
        count = len(pronunciations)
        return Word(token, pronunciations, (1 / count,) * count, self.name)

    @cached_property
    def index(self) -> dict[str, str]:
        """Each headword's transcriptions, separated by tabs."""
        fields = self._content.decode().replace("\n", "\t").split("\t")
        index: dict[str, str] = {}
        for headword, phones in zip(fields[:-1:2], fields[1::2], strict=True):
            index[headword] = f"{index[headword]}\t{phones}" if headword in index else phones
        return index

    @cached_property
    def _content(self) -> bytes:
        return (get_resource_directory("data") / "lexicons" / f"{self.name}.dict").read_bytes()

    def _find_transcriptions(self, token: str) -> str | None:
        """Return a token's transcriptions, separated by tabs, or None if it has none."""
        token = self._aliases.get(token, token)
        if self._search_count >= _MAX_BINARY_SEARCHES:
            return self.index.get(token)
        self._search_count += 1
        content, key = self._content, token.encode(errors="replace")

        def get_headword_at(offset: int) -> bytes:
            line_start = content.rfind(b"\n", 0, offset) + 1
            return content[line_start : content.index(b"\t", line_start)]

        start = bisect_left(range(len(content)), key, key=get_headword_at)
        transcriptions = []
        while content.startswith(key + b"\t", start):
            end = content.index(b"\n", start)
            transcriptions.append(content[start + len(key) + 1 : end].decode())
            start = end + 1
        return "\t".join(transcriptions) or None


@dataclass(frozen=True)
class UserDictionary:
    """A user's lexicon entries.

    Attributes:
        errors: The error of each entry that could not be parsed. It is raised on lookup.
    """

    name: str
    words: dict[str, Word]
    errors: Mapping[str, ConfuseError]

    @classmethod
    def from_pronunciations(
        cls,
        name: str,
        pronunciations: dict[str, dict[PhoneSequence, float]],
        errors: Mapping[str, ConfuseError],
    ) -> "UserDictionary":
        """Build a dictionary from each headword's unnormalised pronunciation weights."""
        # The tokenizer strips trailing punctuation, so "Dr." and "Yahoo!" must match without it.
        stripped = {
            headword.rstrip(".,!?") or headword: weights
            for headword, weights in pronunciations.items()
            if headword != LETTER_A
        }
        words = {
            headword: Word.from_weights(headword, weights, name)
            for headword, weights in (stripped | pronunciations).items()
        }
        return cls(name, words, errors)

    def __contains__(self, token: str) -> bool:
        return token in self.words or token in self.errors

    def get(self, token: str) -> Word | None:
        if token in self.errors:
            raise self.errors[token]
        if token == LETTER_A and token not in self.words and "a" in self.words:
            return self._derive_letter_a()
        return self.words.get(token)

    def _derive_letter_a(self) -> Word | None:
        """Return the letter A, from those pronunciations of "a" that are not the article's."""
        word = self.words["a"]
        weights = {
            phones: weight
            for phones, weight in zip(word.forms, word.weights, strict=True)
            if phones not in _ARTICLE_PRONUNCIATIONS
        }
        if not weights:
            return None
        return Word.from_weights(LETTER_A, weights, self.name, guessed=word.guessed)


@cache
def get_built_in_dictionary(name: str) -> BuiltInDictionary:
    if name not in BUILT_IN_LEXICONS:
        choices = ", ".join(BUILT_IN_LEXICONS)
        raise InputError(f"there is no built-in lexicon {name!r}; choose {choices}")
    return BuiltInDictionary(name)


def list_headwords(name: str) -> list[str]:
    """Return the sorted headwords of a built-in lexicon. Each is a token for `Lexicon.word`."""
    return list(get_built_in_dictionary(name).index)
