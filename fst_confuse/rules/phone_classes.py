"""The built-in natural classes of phones, which every rule file can name."""

from fst_confuse.language.phone_features import PhoneFeatures, get_alphabet_features
from fst_confuse.phones import CONSONANTS, ENGLISH_PHONES, VOWELS, Alphabet

PhoneVariants = tuple[str, ...]
"""The symbols that one phone name matches. For `ey`: `ey`, then its variants with a stress."""

PhoneChoices = tuple[PhoneVariants, ...]
"""The alternative phones at one position of a rule, in source order."""

ANY_CLASS = "any"

# The only English classes that gain added phones. The manner and place classes keep a fixed
# membership, because a rule maps one class to another by position.
_EXTENSIBLE_CLASSES = ("C", "V", "voiced", "voiceless", "stressed", "unstressed")
_VOICELESS = "p t k ch f th s sh hh"
_ENGLISH_CLASSES = {
    "C": " ".join(CONSONANTS),
    "V": " ".join(VOWELS),
    "stop": "p t k b d g",
    "affricate": "ch jh",
    "fricative": "f th s sh hh v dh z zh",
    "sibilant": "s sh ch z zh jh",
    "nasal": "m n ng",
    "liquid": "l r",
    "glide": "w y",
    "labial": "p b m f v w",
    "alveolar": "t d n s z l",
    "velar": "k g ng",
    "voiceless": _VOICELESS,
    "voiced": " ".join(phone for phone in CONSONANTS + VOWELS if phone not in _VOICELESS.split()),
    "stressed": " ".join(vowel + stress for vowel in VOWELS for stress in "12"),
    "unstressed": " ".join(f"{vowel}0" for vowel in VOWELS),
}


def get_stress_variants(alphabet: Alphabet) -> dict[str, PhoneVariants]:
    """Return the symbols that each phone name matches in a rule."""
    variants: dict[str, PhoneVariants] = {symbol: (symbol,) for symbol in alphabet.base_phones}
    for symbol, base_phone in alphabet.base_phones.items():
        if symbol != base_phone:
            variants[base_phone] += (symbol,)
    return variants


def get_built_in_classes(alphabet: Alphabet) -> dict[str, PhoneChoices]:
    """Return `any` and the natural classes. An alphabet that is not phonetic has only `any`."""
    members: dict[str, list[str]] = {}
    unclassified = alphabet.phones
    if alphabet.is_arpabet:
        members = {name: symbols.split() for name, symbols in _ENGLISH_CLASSES.items()}
        unclassified = alphabet.phones[len(ENGLISH_PHONES) :]
    if alphabet.is_phonetic:
        features = get_alphabet_features(alphabet)
        for phone in filter(features.__contains__, unclassified):
            for name, symbols in _classify_phone(phone, features[phone]):
                if not alphabet.is_arpabet or name in _EXTENSIBLE_CLASSES:
                    members.setdefault(name, []).extend(symbols)
    members[ANY_CLASS] = list(alphabet.phones)
    variants = get_stress_variants(alphabet)
    return {name: tuple(variants[s] for s in symbols) for name, symbols in members.items()}


def _classify_phone(phone: str, features: PhoneFeatures) -> list[tuple[str, list[str]]]:
    """Return each class that a phone belongs to, with the symbols that it adds to the class."""
    if features.kind == "tone":
        return [("tone", [phone])]
    voicing = "voiceless" if "voiceless" in features.classes else "voiced"
    if features.kind == "vowel":
        stresses = [("stressed", [f"{phone}1", f"{phone}2"]), ("unstressed", [f"{phone}0"])]
        return [("V", [phone]), (voicing, [phone]), *stresses]
    manner = "fricative" if features.manner == "sibilant" else features.manner
    names = ["C", voicing, manner, features.place]
    if "strident" in features.classes:
        names.append("sibilant")
    return [(name, [phone]) for name in names]


def match_stress(variants: PhoneVariants, replaced: str) -> str:
    """Return the variant with the stress of the `replaced` symbol, or else the first variant."""
    return next((symbol for symbol in variants[1:] if symbol[-1] == replaced[-1]), variants[0])
