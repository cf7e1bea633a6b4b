"""Convert phrases to TTS input, and to the spellings that recognisers output."""

import re
from collections.abc import Iterable, Iterator
from functools import cache

from fst_confuse.language import Language
from fst_confuse.language.english.alternatives import expand_alternatives
from fst_confuse.language.english.numerals import list_verbalizations
from fst_confuse.language.english.spelling import LETTER_A
from fst_confuse.lexicon import BUILT_IN_LEXICONS, Word
from fst_confuse.phones import BOUNDARY, PhoneSequence

MAX_NUMERAL = 100  # the largest number that `list_spellings` converts to digits

_ESPEAK_PHONES = {phone: phone for phone in "ptkbdgfsvzmnlrw"} | {
    "ch": "tS", "jh": "dZ", "th": "T", "dh": "D", "sh": "S", "zh": "Z", "hh": "h", "ng": "N",
    "y": "j", "iy": "i:", "ih": "I", "ey": "eI", "eh": "E", "ae": "a", "aa": "A:", "oh": "0",
    "ao": "O:", "ow": "oU", "uh": "U", "uw": "u:", "ah": "V", "ax": "@", "er": "3:", "ay": "aI",
    "oy": "OI", "aw": "aU", "ia": "i@", "ea": "e@", "ua": "U@", BOUNDARY: " ",
}  # fmt: skip
_ESPEAK_UNSTRESSED = {"ah0": "@", "er0": "3", "iy0": "i"}
_ESPEAK_STRESS = {"1": "'", "2": ","}


def list_spellings(phrase: str, language: Language) -> list[str]:
    """Return variants such as "dial four two", "dial 4 2" and "dial 42", each also capitalised."""
    numerals = _build_numeral_table(language)
    pattern = "|".join(map(re.escape, sorted(numerals, key=len, reverse=True)))
    with_digits = re.sub(rf"(?<!\S)({pattern})(?!\S)", lambda match: numerals[match[0]], phrase)
    with_joined_digits = re.sub(r"(?<=\b\d) (?=\d\b)", "", with_digits)
    variants = [phrase, with_digits, with_joined_digits]
    capitalized = [variant[0].upper() + variant[1:] for variant in variants]
    return list(dict.fromkeys(variants + capitalized))


@cache
def _build_numeral_table(language: Language) -> dict[str, str]:
    """Return a mapping such as {"twenty one": "21"}."""
    return {
        " ".join(language.verbalize_cardinal(number)).replace("-", " "): str(number)
        for number in range(MAX_NUMERAL + 1)
    }


def verbalize_words(words: Iterable[Word], language: Language) -> str:
    """Return a phrase's first verbalization: lower-case, with numbers as words."""
    return " ".join(token for word in words for token in _verbalize_word(word, language))


def build_tts_text(words: Iterable[Word], language: Language) -> str:
    """Return the TTS input, with explicit phones for English words that it may mispronounce."""
    return " ".join(
        _format_espeak_phones(word.forms[0])
        if language.is_english and _needs_explicit_phones(word)
        else verbalize_words([word], language)
        for word in words
    )


def _verbalize_word(word: Word, language: Language) -> Iterator[str]:
    if word.origin == "letter names":
        yield from word.text.lower()
        return
    text = " ".join(expand_alternatives([word.text.lower()])[0])
    for part in re.findall(r"\d+|[^\s\d_.]+", text):
        if not part.isdecimal():
            yield part
        elif language.is_english:
            yield from (token.rstrip(".") for token in next(iter(list_verbalizations(part))))
        else:
            yield from language.verbalize_cardinal(int(part))


def _needs_explicit_phones(word: Word) -> bool:
    """Return whether `word` is the letter A, or is not from a built-in lexicon."""
    return word.text == LETTER_A or not set(word.origin.split(", ")) <= set(BUILT_IN_LEXICONS)


def _format_espeak_phones(pronunciation: PhoneSequence) -> str:
    """Convert ARPAbet to espeak-ng's [[...]] phoneme notation."""
    symbols = (
        _ESPEAK_UNSTRESSED.get(phone)
        or _ESPEAK_STRESS.get(phone[-1], "") + _ESPEAK_PHONES[phone.rstrip("012")]
        for phone in pronunciation
    )
    return "[[" + "|".join(symbols).replace("| |", " ") + "]]"
