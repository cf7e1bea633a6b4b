"""Generate the edits of a phrase that should preserve its meaning, before any is scored."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from itertools import product

from fst_confuse.design.edits import PhraseEdit, Words, replace_span
from fst_confuse.design.synonyms import generate_synonym_edits
from fst_confuse.design.vocabulary_paraphrases import VocabularyParaphraser
from fst_confuse.design.word_properties import get_initial
from fst_confuse.grammar import load_grammar
from fst_confuse.language.english.expressions import CLOSING_PUNCTUATION, OPENING_PUNCTUATION
from fst_confuse.phrases.pair import PhraseRef
from fst_confuse.phrases.word_alignment import count_common_affixes
from fst_confuse.vocabulary.vocabulary import Vocabulary

# Values of `PhraseEdit.cost`, which is 1 for a plain synonym.
_LISTED_PARAPHRASE_COST = 0.5  # the user wrote it, so it is the most natural
_GRAMMAR_PARAPHRASE_COST = 1.25  # a grammar also accepts many unnatural phrases
_DIGIT_SEQUENCE_COST = 1.05
_ZERO_PADDED_COST = 2.0
_CODE_WORD_COST = 1.0
_LETTER_AND_CODE_WORD_COST = 1.1

_MAX_NUMBER_WORDS = 5
# The limits within which a vocabulary counts as a spelling alphabet.
_MIN_ALPHABET_LETTERS, _MAX_ALPHABET_PHRASES = 20, 60
_MAX_REPEATED_INITIALS = 3
_MAX_CODE_WORD_TOKENS = 2


def split_words(text: str) -> Words:
    """Return a phrase's words in lower case, without surrounding punctuation."""
    words = text.lower().split()
    if "{" in text:  # the braces enclose literal phones
        return tuple(words)
    return tuple(
        word.lstrip(OPENING_PUNCTUATION).rstrip(CLOSING_PUNCTUATION) or word for word in words
    )


def restore_case(words: Words, original_text: str) -> str:
    """Join `words`, with the letter case that each has in `original_text`: LED is not "led"."""
    original_words = original_text.split()
    if original_text.isupper() and len(original_words) > 1:
        return " ".join(words).upper()
    cased_words = {}
    for word, original in zip(split_words(original_text), original_words, strict=True):
        stripped = original.rstrip(CLOSING_PUNCTUATION)
        cased_words[word] = stripped if stripped.lower() == word else word
    return " ".join(cased_words.get(word, word) for word in words)


class Paraphraser:
    """Generates edits for the phrases of one vocabulary. Only English has a thesaurus."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary, self._language = vocabulary, vocabulary.components.language
        self._vocabulary_paraphraser = VocabularyParaphraser(vocabulary)

    def list_edits(self, words: Words, original: PhraseRef) -> list[PhraseEdit]:
        """Return the edits of one span of `words`, in ascending order of cost.

        Args:
            original: The vocabulary's phrase that `words` replaces, which gives its meaning.
        """
        if self.is_spelling_alphabet:
            return list(self._generate_code_word_edits(words, 0, get_initial(words[0])))
        number_edits = list(self._generate_number_edits(words))
        edits = [*self._generate_user_synonym_edits(words), *number_edits]
        if self._language.is_english:
            letters = self._find_letters(words, original)
            number_spans = [edit.replaced_indices for edit in number_edits]
            synonym_edits = generate_synonym_edits(words, number_spans)
            edits += (edit for edit in synonym_edits if edit.replaced_indices.isdisjoint(letters))
            for index, letter in letters.items():
                edits += self._generate_code_word_edits(words, index, letter)
            edits += self._generate_alphanumeric_edits(words)
        return sorted(edits, key=lambda edit: edit.cost)

    def generate_vocabulary_edits(
        self, original: PhraseRef, competitor: str
    ) -> Iterator[PhraseEdit]:
        """Yield an edit to each of the vocabulary's other phrases with the same meaning.

        A grammar's phrases come first if they avoid the words that differ from `competitor`.
        """
        words = split_words(original.text)
        differing_words = set(words).difference(split_words(competitor))
        cost = _LISTED_PARAPHRASE_COST if self._vocabulary.phrase_list else _GRAMMAR_PARAPHRASE_COST
        texts = self._vocabulary_paraphraser.find_paraphrases(original, differing_words)
        for rank, text in enumerate(texts):
            paraphrase = split_words(text)
            prefix_length, suffix_length = count_common_affixes(words, paraphrase)
            if prefix_length + suffix_length == min(len(words), len(paraphrase)):
                # Include one shared word, so that neither side of the edit is empty.
                if prefix_length:
                    prefix_length -= 1
                else:
                    suffix_length = max(suffix_length - 1, 0)
            yield replace_span(
                words,
                prefix_length,
                len(words) - suffix_length,
                paraphrase[prefix_length : len(paraphrase) - suffix_length],
                origin="vocabulary",
                cost=cost + rank / 100,  # the rank only breaks ties
            )

    @cached_property
    def is_spelling_alphabet(self) -> bool:
        """Whether the vocabulary is a code word for each letter, with or without the digits."""
        if not _MIN_ALPHABET_LETTERS <= self._vocabulary.count <= _MAX_ALPHABET_PHRASES:
            return False
        digit_words = {"niner"}.union(*map(self._language.verbalize_cardinal, range(10)))
        texts = [text for text in self._vocabulary.phrases.texts if text.lower() not in digit_words]
        initials = Counter(get_initial(text) for text in texts if not text.isdigit())
        return (
            len(initials) >= _MIN_ALPHABET_LETTERS
            and initials.total() <= len(initials) + _MAX_REPEATED_INITIALS
            and all(len(text.split()) <= _MAX_CODE_WORD_TOKENS for text in texts)
        )

    def _has_meaning(self, phrase: PhraseRef) -> bool:
        has_semantics = any(grammar.has_semantics for grammar in self._vocabulary.grammars)
        return has_semantics or phrase.phrases.meanings[phrase.phrase_index] is not None

    def _generate_user_synonym_edits(self, words: Words) -> Iterator[PhraseEdit]:
        for texts in self._vocabulary.synonyms.sets:
            synonyms = list(map(split_words, texts))
            for old, start in product(synonyms, range(len(words))):
                end = start + len(old)
                if words[start:end] != old:
                    continue
                for new in synonyms:
                    if new != old:
                        yield replace_span(
                            words,
                            start,
                            end,
                            new,
                            origin="vocabulary",
                            cost=_LISTED_PARAPHRASE_COST,
                        )

    def _generate_number_edits(self, words: Words) -> Iterator[PhraseEdit]:
        """Verbalize each number digit by digit: "one five" for fifteen, "zero eight" for eight."""
        start, digits_by_words = 0, self._digits_by_words
        while start < len(words):
            longest_first = range(min(start + _MAX_NUMBER_WORDS, len(words)), start, -1)
            end = next(
                (end for end in longest_first if words[start:end] in digits_by_words), start + 1
            )
            digits = digits_by_words.get(words[start:end], "")
            is_padded = digits.startswith("0")
            if digits and not (is_padded and self._is_in_digit_sequence(words, start)):
                digit_words = tuple(
                    word
                    for digit in digits
                    for word in self._language.verbalize_cardinal(int(digit))
                )
                cost = _ZERO_PADDED_COST if is_padded else _DIGIT_SEQUENCE_COST
                yield replace_span(words, start, end, digit_words, origin="digits", cost=cost)
                if self._language.is_english and words[end : end + 3] == ("and", "a", "half"):
                    decimal = (*digit_words, "point", "five")
                    yield replace_span(words, start, end + 3, decimal, origin="digits", cost=cost)
            start = end

    def _is_in_digit_sequence(self, words: Words, index: int) -> bool:
        """Return whether a digit is alone or beside a number, where padding changes the value."""
        neighbours = words[index - 1 : index], words[index + 1 : index + 2]
        zero_and_one = {self._language.verbalize_cardinal(0), self._language.verbalize_cardinal(1)}
        return len(words) == 1 or any(
            neighbour in self._digits_by_words or neighbour in zero_and_one
            for neighbour in neighbours
        )

    @cached_property
    def _digits_by_words(self) -> dict[Words, str]:
        """Maps each way to write a number from 2 to its digits, zero-padded to at least two."""
        if self._language.code == "und":
            return {}
        digits: dict[Words, str] = {(str(number),): f"{number:02}" for number in range(2, 1000)}
        for number in range(2, 1000 if self._language.is_english else 101):
            words = self._language.verbalize_cardinal(number)
            digits[words] = digits[("-".join(words),)] = f"{number:02}"
            if self._language.is_english and len(words) > 2:
                digits[(*words[:2], "and", *words[2:])] = f"{number:02}"
        return digits

    def _find_letters(self, words: Words, original: PhraseRef) -> dict[int, str]:
        """Map the index of each word that is a letter, or that means one, to that letter."""
        meaning = (original.phrases.meanings[original.phrase_index] or "").lower()
        meant_letters = self._get_slot_letters(original.text).union(re.findall("^[a-z]$", meaning))
        letters = {}
        for index, word in enumerate(words):
            # Before the last position, "a" and "i" are the article and the pronoun.
            if len(word) == 1 and word.isalpha() and (word not in "ai" or index + 1 == len(words)):
                # A phrase of one letter may mean something else, as "n" may mean no.
                if len(words) > 1 or word in meant_letters or not self._has_meaning(original):
                    letters[index] = word
                continue
            word_letters = meant_letters
            if len(words) > 1:
                word_letters = meant_letters & self._get_slot_letters(word)
            if word_letters:
                letters[index] = min(word_letters)
        return letters

    def _get_slot_letters(self, text: str) -> set[str]:
        """Return the phrase's slot values that are single letters, as "a" is for Talon's "air"."""
        return {
            slot[-1]
            for grammar in self._vocabulary.grammars
            if grammar.has_semantics
            for interpretation in grammar.get_interpretations(text) or ()
            for slot in interpretation.slots
            if re.search("=[a-z]$", slot)
        }

    def _generate_alphanumeric_edits(self, words: Words) -> Iterator[PhraseEdit]:
        """Use a code word for a letter that is joined to a number: "delta 4" for d4."""
        for index, word in enumerate(words):
            if match := re.fullmatch("([a-z])([0-9]+)|([0-9]+)([a-z])", word):
                parts = tuple(filter(None, match.groups()))
                letter_index = 0 if match[1] else 1
                for edit in self._generate_code_word_edits(
                    parts, letter_index, parts[letter_index]
                ):
                    yield replace_span(
                        words, index, index + 1, edit.words, origin="letter", cost=edit.cost
                    )

    def _generate_code_word_edits(
        self, words: Words, index: int, letter: str
    ) -> Iterator[PhraseEdit]:
        """Replace `words[index]` with the NATO code word for `letter`: "bravo", "b for bravo"."""
        if not self._language.is_english:
            return
        for code_word in load_grammar("nato").words:
            if code_word[0] != letter or code_word == words[index]:
                continue
            replacements: dict[Words, float] = {(code_word,): _CODE_WORD_COST}
            if words[index] == letter:
                replacements[letter, "for", code_word] = _LETTER_AND_CODE_WORD_COST
            for replacement, cost in replacements.items():
                yield replace_span(words, index, index + 1, replacement, origin="letter", cost=cost)
