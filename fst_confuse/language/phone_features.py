"""Articulatory features of English phones and of any IPA phone, in one feature system."""

import unicodedata
from functools import cache
from typing import NamedTuple

from fst_confuse.phones import EPSILON, VOWEL_IPA, Alphabet

TONE_LETTERS = "˥˦˧˨˩⁰¹²³⁴⁵⁶⁷⁸⁹"
LONG, NASAL = "ː", "\u0303"
RELEASES = "ʰʱʼˀ"  # aspirated, breathy, ejective and glottalised
SECONDARY_ARTICULATIONS = "ʲʷˤ"  # palatalised, labialised and pharyngealised


class PhoneFeatures(NamedTuple):
    """The features of one phone.

    Attributes:
        kind: `consonant`, `vowel`, `tone` or `<eps>`.
        manner: A consonant's manner of articulation; otherwise equal to `kind`.
        place: A consonant's place of articulation, as one of the six that English contrasts.
        classes: The `NATURAL_CLASSES` that it belongs to.
        vowel_coordinates: A vowel's height and backness in [0, 1], at its onset and at its offset.
        exact_place: A consonant's column in the IPA chart.
        modifiers: Its `RELEASES` and `SECONDARY_ARTICULATIONS`, and `tap`, `trill` or `lateral`.
    """

    kind: str
    manner: str
    place: str = ""
    classes: frozenset[str] = frozenset()
    vowel_coordinates: tuple[float, ...] = ()
    exact_place: str = ""
    modifiers: frozenset[str] = frozenset()


NATURAL_CLASSES = (
    "voiceless",
    "sonorant",
    "nasal",
    "strident",
    "closure",
    "rounded",
    "short",
    "gliding",
)

# The columns of the IPA chart from front to back, each with its `PhoneFeatures.place`.
_PLACE_BY_EXACT_PLACE = {
    "bilabial": "labial", "labiodental": "labial", "dental": "dental", "alveolar": "alveolar",
    "postalveolar": "palatal", "retroflex": "palatal", "palatal": "palatal", "velar": "velar",
    "uvular": "velar", "pharyngeal": "glottal", "glottal": "glottal",
}  # fmt: skip
# The IPA chart by manner, with a cell `voiceless,voiced` for each column, or `-` if it is empty.
_CONSONANT_CHART = {
    "stop": "pʘ,bɓ - ǀ, tǃǁ,dɗ - ʈ,ɖ cǂ,ɟʄ k,ɡɠ q,ɢʛ ʡ, ʔ,",
    "fricative": "ɸ,β f,v θ,ð ɬ,ɮ - - ç,ʝ xɧ,ɣ χ,ʁ ħʜ,ʕʢ h,ɦ",
    "sibilant": "- - - s,z ʃ,ʒ ʂ,ʐ ɕ,ʑ - - - -",
    "nasal": ",m ,ɱ - ,n - ,ɳ ,ɲ ,ŋ ,ɴ - -",
    "liquid": ",ʙ ,ⱱ - ,lrɾɺ ,ɹ ,ɻɽɭ ,ʎ ,ɫʟ ,ʀ - -",
    "glide": "ʍ,w ,ʋ - - ,ɥ - ,j ,ɰ - - -",
}
# The modifiers that distinguish letters in the same cell.
_MODIFIER_BY_LETTERS = {
    "ɾɺɽⱱ": "tap",
    "rʙʀ": "trill",
    "ɭɬɮǁ": "lateral",
    "ɓɗʄɠʛ": "ˀ",
    "ʘǀǃǁǂ": "ʼ",
}
# Height and backness.
_VOWEL_COORDINATES = {
    "i": (1, 0), "y": (1, 0.2), "ɨ": (0.95, 0.5), "ʉ": (1, 0.55), "ɯ": (1, 0.8), "u": (1, 0.9),
    "ɪ": (0.75, 0.2), "ʏ": (0.75, 0.3), "ʊ": (0.75, 0.8), "e": (0.67, 0.05), "ø": (0.65, 0.25),
    "ɘ": (0.65, 0.5), "ɵ": (0.65, 0.55), "ɤ": (0.65, 0.8), "o": (0.63, 1), "ə": (0.5, 0.5),
    "ɛ": (0.4, 0.1), "œ": (0.4, 0.3), "ɜ": (0.4, 0.5), "ɞ": (0.4, 0.55), "ʌ": (0.25, 0.6),
    "ɔ": (0.35, 1), "æ": (0.1, 0.1), "ɐ": (0.25, 0.5), "a": (0, 0.45), "ɶ": (0.1, 0.3),
    "ɑ": (0, 0.75), "ɒ": (0.1, 1),
}  # fmt: skip
_ROUNDED_VOWELS = "yʉuʏʊøɵoœɞɔɶɒ"
# The onset and offset of each English vowel for which they differ from its IPA transcription.
_ENGLISH_VOWEL_TARGETS = {"er": "ə", "ey": "ɛi", "ow": "ɔʊ", "ay": "ɑɪ", "aw": "ɑʊ"}
_ENGLISH_SHORT_VOWELS = "ih eh ae oh uh ah ax".split()

_CONSONANTS = {
    letter: (manner, exact_place, is_voiceless)
    for manner, row in _CONSONANT_CHART.items()
    for exact_place, cell in zip(_PLACE_BY_EXACT_PLACE, row.split(), strict=True)
    for is_voiceless, letters in zip((True, False), cell.strip("-").split(","), strict=False)
    for letter in letters
}
IPA_LETTERS = "".join([*_CONSONANTS, *_VOWEL_COORDINATES])


def get_alphabet_features(alphabet: Alphabet) -> dict[str, PhoneFeatures]:
    """Return the features of `<eps>` and of each phone. User-defined symbols have none."""
    features_by_phone = {EPSILON: PhoneFeatures(EPSILON, EPSILON)}
    if not alphabet.is_phonetic:
        return features_by_phone
    for phone in alphabet.phones:
        if alphabet.is_arpabet and phone in VOWEL_IPA:
            features_by_phone[phone] = _build_english_vowel_features(phone)
        elif features := get_phone_features(alphabet.to_ipa(phone)):
            if alphabet.is_arpabet and "tap" in features.modifiers:
                # An English tap is a brief d or n, not a rhotic.
                base = get_phone_features("n" if "nasal" in features.classes else "d")
                features = (base or features)._replace(modifiers=features.modifiers)
            features_by_phone[phone] = features
    return features_by_phone


@cache
def get_phone_features(phone: str) -> PhoneFeatures | None:
    """Return the features of one IPA phone, such as `aː`, `tʃʰ` or a tone, or None if invalid."""
    if phone and not phone.strip(TONE_LETTERS):
        return PhoneFeatures("tone", "tone")
    decomposed = decompose_ipa(phone)
    letters = decomposed.rstrip(LONG + NASAL + RELEASES + SECONDARY_ARTICULATIONS)
    diacritics = frozenset(decomposed[len(letters) :])
    if letters not in _VOWEL_COORDINATES:
        return _build_consonant_features(letters, diacritics)
    classes = _select_classes(
        rounded=letters in _ROUNDED_VOWELS, short=LONG not in diacritics, nasal=NASAL in diacritics
    )
    return PhoneFeatures(
        kind="vowel",
        manner="vowel",
        classes=classes,
        vowel_coordinates=_VOWEL_COORDINATES[letters] * 2,
        modifiers=diacritics - {LONG, NASAL},
    )


def decompose_ipa(text: str) -> str:
    """Separate diacritics from their letters (NFD). ç stays whole, since it is an IPA letter."""
    return unicodedata.normalize("NFD", text).replace("c\u0327", "ç")


def compute_feature_distance(first: PhoneFeatures, second: PhoneFeatures) -> float:
    """Return a heuristic distance, which only selects the nearest phone of a language.

    A different manner costs 1, a natural class 0.7, each column of the IPA chart 0.25, and length
    or a modifier 0.2. Vowels add their L1 distance. A different kind costs 10, which dominates.
    """
    if first.exact_place and second.exact_place:
        columns = list(_PLACE_BY_EXACT_PLACE)
        place_cost = abs(columns.index(first.exact_place) - columns.index(second.exact_place)) / 4
    else:
        coordinates = zip(first.vowel_coordinates, second.vowel_coordinates, strict=False)
        place_cost = sum(abs(x - y) for x, y in coordinates)
    class_cost = sum(0.2 if name == "short" else 0.7 for name in first.classes ^ second.classes)
    kind_cost = 0 if first.kind == second.kind else 10
    manner_cost = 0 if first.manner == second.manner else 1
    modifier_cost = 0.2 * len(first.modifiers ^ second.modifiers)
    return kind_cost + manner_cost + place_cost + class_cost + modifier_cost


def _build_consonant_features(letters: str, diacritics: frozenset[str]) -> PhoneFeatures | None:
    """Describe one consonant letter, or two that form an affricate. Return None for any others."""
    if not 0 < len(letters) <= 2 or not all(letter in _CONSONANTS for letter in letters):
        return None
    manner, exact_place, is_voiceless = _CONSONANTS[letters[-1]]
    is_affricate = len(letters) == 2
    if is_affricate and manner not in ("fricative", "sibilant"):
        return None
    if letters == "ʁ":  # a rhotic, with little friction in the languages that have it
        manner = "liquid"
    classes = _select_classes(
        voiceless=is_voiceless,
        sonorant=manner in ("nasal", "liquid", "glide"),
        nasal=manner == "nasal" or NASAL in diacritics,
        strident=manner == "sibilant",
        closure=manner in ("stop", "nasal") or is_affricate,
    )
    modifiers = diacritics - {LONG, NASAL}
    modifiers |= {name for group, name in _MODIFIER_BY_LETTERS.items() if letters[-1] in group}
    if is_affricate and manner == "fricative":  # only its release distinguishes pf from p
        modifiers |= {"ʰ"}
    return PhoneFeatures(
        kind="consonant",
        manner="affricate" if is_affricate else manner,
        place=_PLACE_BY_EXACT_PLACE[exact_place],
        classes=classes,
        exact_place=exact_place,
        modifiers=modifiers,
    )


def _build_english_vowel_features(phone: str) -> PhoneFeatures:
    targets = _ENGLISH_VOWEL_TARGETS.get(phone, VOWEL_IPA[phone])
    classes = _select_classes(
        rounded=targets[0] in _ROUNDED_VOWELS,
        short=phone in _ENGLISH_SHORT_VOWELS,
        gliding=len(targets) > 1,
    )
    coordinates = (*_VOWEL_COORDINATES[targets[0]], *_VOWEL_COORDINATES[targets[-1]])
    return PhoneFeatures("vowel", "vowel", classes=classes, vowel_coordinates=coordinates)


def _select_classes(**membership: bool) -> frozenset[str]:
    return frozenset(name for name, is_member in membership.items() if is_member)
