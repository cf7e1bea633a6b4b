"""Segment broad or narrow IPA into phones that `phone_features` can describe.

A diphthong becomes two vowels, a long consonant two consonants, and a tone a separate phone. Vowel
length, nasality, aspiration and secondary articulation are kept. Finer diacritics are dropped.
"""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

from fst_confuse.errors import InputError
from fst_confuse.language.phone_features import (
    IPA_LETTERS,
    LONG,
    NASAL,
    RELEASES,
    SECONDARY_ARTICULATIONS,
    TONE_LETTERS,
    decompose_ipa,
    get_phone_features,
)
from fst_confuse.phones import BOUNDARY, IPA_VOWELS

STRESS_MARKS = {"ˈ": "1", "ˌ": "2"}
SYLLABIC = "\u0329"
NON_SYLLABIC = "\u032f"

_TIE = "\u0361"
# Alternative, obsolete and look-alike characters.
_CANONICAL_CHARACTERS = str.maketrans({
    "g": "ɡ", ":": LONG, "'": "ˈ", "\u035c": _TIE, "\u200d": _TIE, "\u030d": SYLLABIC,
    "\u0311": NON_SYLLABIC, "\u0324": "ʱ", "\u0330": "ˀ", "ˁ": "ˤ", "ˠ": "ˤ", "\u0334": "ˤ",
    "’": "ʼ", "ʦ": f"t{_TIE}s", "ʣ": f"d{_TIE}z", "ʧ": f"t{_TIE}ʃ", "ʤ": f"d{_TIE}ʒ",
    "ʨ": f"t{_TIE}ɕ", "ʥ": f"d{_TIE}ʑ", "ɚ": "əɹ", "ɝ": "ɜɹ", "˞": "ɹ", "ᵻ": "ɨ", "ᵿ": "ʉ",
    "ɩ": "ɪ", "ε": "ɛ", "ǝ": "ə", "γ": "ɣ", "φ": "ɸ", "Φ": "ɸ", "ᵊ": "ə", "‖": "|",
})  # fmt: skip
# Accents that write a tone or a pitch accent on its vowel.
_ACCENT_TONES = {
    "\u030b": "˥", "\u0301": "˦", "\u0304": "˧", "\u0300": "˨", "\u030f": "˩", "\u030c": "˩˥",
    "\u0302": "˥˩",
}  # fmt: skip
_SEPARATORS = ".-‿()⁽⁾"
_DIACRITIC_CATEGORIES = ("Mn", "Lm", "Sk", "Cf", "No", "So", "Sm")  # Unicode general categories
# A stress mark, a word boundary, a tone, or a letter or tied affricate with its diacritics.
_SEGMENT = re.compile(
    rf"[ˈˌ|]|[{TONE_LETTERS}]+|"
    rf"(?:[ptdcɟʈɖkq][^{IPA_LETTERS}ˈˌ.|]*?{_TIE}(?=[fszʃʒʂʐɕʑɬɮçʝxχθð]))?"
    rf"[{IPA_LETTERS}][^{IPA_LETTERS}{TONE_LETTERS}ˈˌ|]*"
)
_AFFRICATE = re.compile(r"(pf|t[sʃɕʂɬ]|d[zʒʑʐ]|ʈʂ|ɖʐ|cç|ɟʝ)")


class IpaSegment(NamedTuple):
    """One segment of an IPA transcription.

    Attributes:
        symbol: A phone, a stress mark or `BOUNDARY`.
        is_syllabic: Whether it has the syllabic diacritic, which makes a consonant a nucleus.
        is_non_syllabic: Whether it has the non-syllabic diacritic, which makes a vowel a glide.
    """

    symbol: str
    is_syllabic: bool = False
    is_non_syllabic: bool = False


@lru_cache(maxsize=20_000)
def segment_ipa(chunk: str, affricates: frozenset[str] = frozenset()) -> tuple[IpaSegment, ...]:
    """Segment an IPA string that has no spaces.

    Args:
        affricates: The letter pairs that are one phone even without a tie bar. An affricate that is
            the whole of `chunk` is always one phone.
    """
    text = decompose_ipa(chunk).translate(_CANONICAL_CHARACTERS)
    for character in text:
        is_diacritic = unicodedata.category(character) in _DIACRITIC_CATEGORIES
        if not (is_diacritic or character in IPA_LETTERS or character in _SEPARATORS):
            raise InputError(
                f"{character!r} (U+{ord(character):04X}) in {chunk!r} is not an IPA symbol; "
                "correct it"
            )
    has_two_letters = sum(character in IPA_LETTERS for character in text) == 2

    def tie_affricate(match: re.Match[str]) -> str:
        return _TIE.join(match[0]) if has_two_letters or match[0] in affricates else match[0]

    segments: list[IpaSegment] = []
    for segment in _SEGMENT.findall(_AFFRICATE.sub(tie_affricate, text)):
        if segment[0] in IPA_LETTERS:
            segments += _parse_phone(segment, chunk)
        else:
            segments.append(IpaSegment(BOUNDARY if segment == "|" else segment))
    return tuple(segments)


def _parse_phone(text: str, chunk: str) -> list[IpaSegment]:
    """Parse a letter or affricate with diacritics. `chunk` is only for the error message."""
    letters = "".join(character for character in text if character in IPA_LETTERS)
    is_vowel = letters in IPA_VOWELS
    if is_vowel:
        kept_diacritics = NASAL + "ˀʱ" + LONG
    else:
        kept_diacritics = SECONDARY_ARTICULATIONS + RELEASES
        text = text.replace("ʱ", "ʰ")  # the consonant's voicing already distinguishes the two
    diacritics = "".join(diacritic for diacritic in kept_diacritics if diacritic in text)
    phone = unicodedata.normalize("NFC", letters + diacritics)
    if not get_phone_features(phone):
        raise InputError(f"{text!r} in {chunk!r} is not one IPA phone; correct it")
    segment = IpaSegment(phone, SYLLABIC in text, NON_SYLLABIC in text)
    is_geminate = LONG in text and not is_vowel and not segment.is_syllabic
    tones = [IpaSegment(tone) for accent, tone in _ACCENT_TONES.items() if accent in text]
    return [segment, segment, *tones] if is_geminate else [segment, *tones]
