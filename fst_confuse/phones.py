"""Phone sets, and the alphabet that the lexicon and the rules share.

English phones are lower-case ARPAbet with BEEP's additions: schwa `ax` and the British `oh`, `ia`,
`ea` and `ua`. Other languages' are IPA. A vowel may end in a stress digit; one without is of
unknown stress.
"""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

EPSILON = "<eps>"
BOUNDARY = "#"

VOWEL_IPA = {
    "iy": "i", "ih": "ɪ", "ey": "eɪ", "eh": "ɛ", "ae": "æ", "aa": "ɑ", "oh": "ɒ", "ao": "ɔ",
    "ow": "oʊ", "uh": "ʊ", "uw": "u", "ah": "ʌ", "ax": "ə", "er": "ɝ", "ay": "aɪ", "oy": "ɔɪ",
    "aw": "aʊ", "ia": "ɪə", "ea": "ɛə", "ua": "ʊə",
}  # fmt: skip
CONSONANT_IPA = {
    "p": "p", "t": "t", "k": "k", "b": "b", "d": "d", "g": "ɡ", "ch": "tʃ", "jh": "dʒ",
    "f": "f", "th": "θ", "s": "s", "sh": "ʃ", "hh": "h", "v": "v", "dh": "ð", "z": "z", "zh": "ʒ",
    "m": "m", "n": "n", "ng": "ŋ", "l": "l", "r": "ɹ", "w": "w", "y": "j",
}  # fmt: skip
IPA = CONSONANT_IPA | VOWEL_IPA
VOWELS = tuple(VOWEL_IPA)
CONSONANTS = tuple(CONSONANT_IPA)
ENGLISH_PHONES = CONSONANTS + VOWELS
STRESSES = ("", "0", "1", "2")
ALLOPHONE_IPA = {"dx": "ɾ", "q": "ʔ", "nx": "ɾ̃", "hv": "ɦ", "ix": "ɨ", "ux": "ʉ"}
IPA_VOWELS = "iyɨʉɯuɪʏʊeøɘɵɤoəɛœɜɞʌɔæɐaɶɑɒ"

PhoneSequence = tuple[str, ...]
"""One pronunciation. `BOUNDARY` occurs only between the words of a token such as "101"."""


@dataclass(frozen=True)
class Alphabet:
    """The symbols that L outputs and R rewrites: the word boundary, and each phone at each stress.

    A phrase has a boundary around every word: `# w ey1 t # n aw1 #`.

    Attributes:
        phones: The English phones followed by any allophones, another language's phones, or a
            user-defined set.
        language: The language code if `phones` are that language's IPA, and otherwise empty.
    """

    phones: tuple[str, ...] = ENGLISH_PHONES
    language: str = ""

    @classmethod
    def from_phones(cls, phones: Iterable[str]) -> "Alphabet":
        """Return the full English alphabet if `phones` are all English, or else just `phones`."""
        phone_set = tuple(phones)
        return cls() if set(phone_set) <= set(ENGLISH_PHONES) else cls(phone_set)

    @cached_property
    def is_arpabet(self) -> bool:
        """Whether the phones are written in ARPAbet."""
        return not self.language and self.phones[: len(ENGLISH_PHONES)] == ENGLISH_PHONES

    @property
    def is_phonetic(self) -> bool:
        """Whether the phones have known phonetic values, which user-defined symbols do not."""
        return self.is_arpabet or bool(self.language)

    def to_ipa(self, symbol: str) -> str:
        """Convert a symbol to IPA, without its stress. A user-defined symbol is unchanged."""
        phone = self.base_phones[symbol]
        if not self.is_arpabet:
            return phone
        return IPA.get(phone) or ALLOPHONE_IPA.get(phone, phone)

    @cached_property
    def vowels(self) -> frozenset[str]:
        """The phones that carry stress."""
        if self.is_arpabet:
            allophones = self.phones[len(ENGLISH_PHONES) :]
            extra_vowels = [
                phone for phone in allophones if is_ipa_vowel(ALLOPHONE_IPA.get(phone, phone))
            ]
            return frozenset([*VOWELS, *extra_vowels])
        return frozenset(filter(is_ipa_vowel, self.phones) if self.language else ())

    @cached_property
    def base_phones(self) -> dict[str, str]:
        """The unstressed phone of each phone symbol."""
        return {
            phone + stress: phone
            for phone in self.phones
            for stress in (STRESSES if phone in self.vowels else ("",))
        }

    @cached_property
    def symbols(self) -> tuple[str, ...]:
        """The symbols, indexed by FST label."""
        return (EPSILON, BOUNDARY, *self.base_phones)

    @cached_property
    def labels(self) -> dict[str, int]:
        """The FST label of each symbol."""
        return {symbol: label for label, symbol in enumerate(self.symbols)}


def is_ipa_vowel(phone: str) -> bool:
    return unicodedata.normalize("NFD", phone)[0] in IPA_VOWELS
