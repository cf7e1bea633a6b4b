"""Map IPA from any source to the phones of one language."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache, lru_cache

from fst_confuse.errors import InputError
from fst_confuse.language.phone_features import (
    LONG,
    NASAL,
    compute_feature_distance,
    decompose_ipa,
    get_phone_features,
)
from fst_confuse.language.phonologies import get_phonology_spec
from fst_confuse.language.segments import STRESS_MARKS, segment_ipa
from fst_confuse.phones import BOUNDARY, IPA_VOWELS, Alphabet, PhoneSequence, is_ipa_vowel

# The separate phone that replaces a diacritic which the language lacks.
_DIACRITIC_PHONES = (("ʲ", "j"), ("ʷ", "w"), ("ʰ", "h"), ("ʱ", "h"), (NASAL, "ŋ"))
_GLIDE_BY_VOWEL = {"i": "j", "ɪ": "j", "u": "w"}
_STRESS_DIGIT = re.compile(r"(\S+)([012])(?= |$)")  # as `pronounce` prints it
_UNSTRESSED_MARK = "\0"  # IPA has none; this one only records that the text marks stress
_STRESS_MARK_BY_DIGIT = {"1": "ˈ", "2": "ˌ", "0": _UNSTRESSED_MARK}


class Phonology:
    """Parses one language's IPA, and merges alternative transcriptions of a phoneme."""

    def __init__(self, alphabet: Alphabet) -> None:
        self._alphabet = alphabet
        spec = get_phonology_spec(alphabet.language)
        rules = unicodedata.normalize("NFC", spec.substitutions).split()
        self._substitutions = {
            phone: tuple(filter(None, replacement.split("+")))
            for phone, replacement in (rule.split("=") for rule in rules)
        }
        self._rewrites = [
            (re.compile(f"(?<= )(?:{pattern.replace('V', f'[{IPA_VOWELS}]')})(?= )"), replacement)
            for pattern, replacement in spec.rewrites
        ]
        self._has_open_inventory = not spec.phones
        self._syllabic_vowel = spec.syllabic_vowel
        self._affricates = frozenset(phone[:2] for phone in alphabet.phones)
        self._segment_chunk = lru_cache(maxsize=20_000)(
            lambda chunk: tuple(self._iterate_segments(chunk))
        )

    def map_to_alphabet(self, text: str, approximations: dict[str, str]) -> PhoneSequence:
        """Parse a transcription, replacing each phone that the alphabet lacks by the nearest one.

        Args:
            text: IPA, with or without spaces.
            approximations: Updated with each replaced phone and its replacement.
        """
        symbols = self.parse_phones(text)
        labels = self._alphabet.labels
        if all(map(labels.__contains__, symbols)):
            return symbols
        mapped: list[str] = []
        for symbol in symbols:
            if symbol in labels:
                mapped.append(symbol)
            else:
                mapped += self._approximate_symbol(symbol, approximations)
        return tuple(mapped)

    def parse_phones(self, text: str) -> PhoneSequence:
        """Parse a transcription into phones, which need not be in the alphabet.

        If `text` marks any stress, every vowel gets a stress digit.
        """
        phones, stresses = self._parse_segments(text)
        self._apply_rewrites(phones, stresses)
        return tuple(
            [
                phone + stress if _is_vowel(phone) else phone
                for phone, stress in zip(phones, stresses, strict=True)
            ]
        )

    def _parse_segments(self, text: str) -> tuple[list[str], list[str]]:
        """Return the phones after substitution, and for each the stress of the latest nucleus."""
        if text[-1:].isdigit() or " " in text:
            text = _STRESS_DIGIT.sub(lambda match: _STRESS_MARK_BY_DIGIT[match[2]] + match[1], text)
        marks_stress = "ˈ" in text or _UNSTRESSED_MARK in text or "'" in text or "ˌ" in text
        default_stress = "0" if marks_stress else ""
        pending_stress = nucleus_stress = default_stress
        phones: list[str] = []
        stresses: list[str] = []
        for chunk in text.replace(_UNSTRESSED_MARK, "").split():
            for symbol, is_non_nuclear in self._segment_chunk(chunk):
                if symbol in STRESS_MARKS:
                    pending_stress = STRESS_MARKS[symbol]
                    continue
                if is_non_nuclear and not (phones and _is_vowel(phones[-1])):
                    symbol = _GLIDE_BY_VOWEL.get(symbol, symbol)
                for phone in self._substitutions.get(symbol, (symbol,)):
                    if _is_vowel(phone) and not is_non_nuclear:
                        nucleus_stress, pending_stress = pending_stress, default_stress
                    phones.append(phone)
                    stresses.append(nucleus_stress)
        return phones, stresses

    def _iterate_segments(self, chunk: str) -> Iterator[tuple[str, bool]]:
        """Yield each symbol, and whether it is a vowel that is not its syllable's nucleus."""
        follows_vowel = False
        for symbol, is_syllabic, is_non_syllabic in segment_ipa(chunk, self._affricates):
            if is_syllabic and self._syllabic_vowel:
                yield self._syllabic_vowel, False
            is_vowel = _is_vowel(symbol)
            yield symbol, is_vowel and (is_non_syllabic or follows_vowel)
            follows_vowel = is_vowel

    def _apply_rewrites(self, phones: list[str], stresses: list[str]) -> None:
        """Rewrite both lists in place. A replacement has the stress of the first matched phone."""
        for pattern, replacement in self._rewrites:
            text = f" {' '.join(phones)} "
            if not pattern.search(text):
                continue
            new_phones = replacement.split()
            for match in reversed(list(pattern.finditer(text))):
                start = text.count(" ", 0, match.start()) - 1
                end = start + match[0].count(" ") + 1
                phones[start:end] = new_phones
                stresses[start:end] = stresses[start : start + 1] * len(new_phones)

    def _approximate_symbol(self, symbol: str, approximations: dict[str, str]) -> PhoneSequence:
        """Return the nearest phone of the alphabet, with the stress of `symbol`.

        In an open inventory a diacritic may be contrastive, so a lost one becomes a further phone,
        and a lost length mark doubles the phone.
        """
        alphabet = self._alphabet
        phone = symbol.rstrip("012")
        stress = symbol[len(phone) :]
        nearest = _find_nearest_phone(phone, alphabet)
        replacement = [nearest] if nearest else []
        if self._has_open_inventory:
            lost_diacritics = set(decompose_ipa(phone)) - set(decompose_ipa(nearest))
            if LONG in lost_diacritics:
                replacement *= 2
            replacement += [
                _find_nearest_phone(diacritic_phone, alphabet)
                for diacritic, diacritic_phone in _DIACRITIC_PHONES
                if diacritic in lost_diacritics
            ]
        approximations[phone] = " ".join(replacement) or "nothing"
        return tuple(new + stress if new in alphabet.vowels else new for new in replacement)


@cache
def get_phonology(alphabet: Alphabet) -> Phonology:
    return Phonology(alphabet)


@cache
def _is_vowel(symbol: str) -> bool:
    return symbol != BOUNDARY and is_ipa_vowel(symbol)


@cache
def _find_nearest_phone(phone: str, alphabet: Alphabet) -> str:
    """Return the phone of `alphabet` with the nearest features, or "" for a tone.

    Ties go to a phone with the same base letter, and then to the first in the alphabet.
    """
    features = get_phone_features(phone)
    if features is None:
        raise InputError(f"{phone!r} is not an IPA phone; correct it")
    if features.kind == "tone":
        return ""
    base_letter = decompose_ipa(phone)[0]
    sort_keys = {
        candidate: (
            compute_feature_distance(features, candidate_features),
            decompose_ipa(candidate)[0] != base_letter,
        )
        for candidate in alphabet.phones
        if (candidate_features := get_phone_features(candidate))
    }
    return min(sort_keys, key=sort_keys.__getitem__)
