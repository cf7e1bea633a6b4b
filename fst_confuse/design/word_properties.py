"""Syllable counts and initial letters, by which candidate words are filtered."""

import re
import unicodedata
from itertools import pairwise

import numpy as np

from fst_confuse.errors import InputError
from fst_confuse.fsa.batch import Flags
from fst_confuse.lexicon import Word
from fst_confuse.phones import Alphabet, PhoneSequence
from fst_confuse.phrases.phrase_set import PhraseSet

SyllableRange = int | tuple[int, int]
"""An exact count, or an inclusive (minimum, maximum)."""

_ENGLISH_ALPHABET = Alphabet()
_OFF_GLIDES = frozenset("iɪyʏuʊɐ")
_MISLEADING_PREFIX = re.compile(
    r"[gkmp]n|p[hst]|wr|who|hon[eo]|hour|heir|herb|e[uwy]|aisle|isl|onc?e$|cz|ts"
)


def count_syllables(word: Word, alphabet: Alphabet = _ENGLISH_ALPHABET) -> list[int]:
    """Return the number of syllables in each of a word's pronunciations."""
    return [_count_nuclei(pronunciation, alphabet) for pronunciation in word.forms]


def _count_nuclei(pronunciation: PhoneSequence, alphabet: Alphabet) -> int:
    phones = [alphabet.base_phones.get(symbol) for symbol in pronunciation]
    count = sum(phone in alphabet.vowels for phone in phones)
    if alphabet.language:
        # Outside English a diphthong is two phones: a vowel, then a short high vowel or ɐ.
        count -= sum(
            previous in alphabet.vowels and phone in _OFF_GLIDES
            for previous, phone in pairwise(phones)
        )
    return count


def match_syllable_range(phrases: PhraseSet, syllables: SyllableRange) -> Flags:
    """Return a mask of the phrases whose every pronunciation has a syllable count in the range."""
    minimum, maximum = (syllables, syllables) if isinstance(syllables, int) else syllables
    if not 1 <= minimum <= maximum:
        raise InputError("--syllables must be at least 1, or an ascending range such as 1-2")
    alphabet = phrases.compiler.components.channel.alphabet
    if not alphabet.is_phonetic:
        raise InputError(
            "syllables can be counted only in the English phones or IPA; omit --syllables"
        )
    distinct_words, occurrences = np.unique(phrases.word_indices, return_inverse=True)
    counts = [count_syllables(phrases.compiler.words[word], alphabet) for word in distinct_words]
    starts = phrases.offsets[:-1]
    min_counts = np.add.reduceat(np.array(list(map(min, counts)))[occurrences], starts)
    max_counts = np.add.reduceat(np.array(list(map(max, counts)))[occurrences], starts)
    return np.asarray((minimum <= min_counts) & (max_counts <= maximum))


def get_initial(text: str) -> str:
    """Return the first letter or digit of `text`, in lower case and without an accent."""
    return next(filter(str.isalnum, unicodedata.normalize("NFD", text.casefold())), text[0])


def has_misleading_initial(word: str) -> bool:
    """Return whether an English word's first phone suggests another letter, as in "knife"."""
    return bool(_MISLEADING_PREFIX.match(word))
