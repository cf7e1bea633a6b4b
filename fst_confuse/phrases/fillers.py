"""Fillers: words such as "the" and "please", whose omission does not change a phrase's meaning.

A one-letter filler is ambiguous: "a" is an article in "set a timer", but an identifier in
"gate a". Where it may be an identifier it is not a filler, so the pair is still checked.
"""

import re
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np

from fst_confuse.grammar import Grammar
from fst_confuse.grammar.semantics import TAG_PREFIX
from fst_confuse.lexicon import Lexicon
from fst_confuse.phrases.phrase_set import PhraseSet, Tokens

# After one of these, "a" is an identifier, as in "gate a".
_WORDS_BEFORE_IDENTIFIER = frozenset(
    "aisle area band bank bay block building bus button camera category channel class column "
    "concourse deck dock door drive exit floor gate grade group hall hepatitis input key lane "
    "letter level line mode model option output plan platform point port preset pump room route "
    "row scene seat section sector series side size speaker tank taxiway team terminal the tower "
    "track type unit valve vitamin ward wing zone".split()
)
# Before one of these, "a" is an identifier, as in "a four" or "a minor".
_WORDS_AFTER_IDENTIFIER = frozenset(
    "zero oh one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty "
    "ninety plus minus sharp flat major minor".split()
)
_ISOLATED_CAPITAL = re.compile(r"(?<=[a-z] )[A-Z]\b")


class Fillers:
    """The language's fillers, restricted to those that act as fillers in one vocabulary.

    In a grammar a word is a filler everywhere or nowhere, so the search can ignore its context.

    Attributes:
        words: The fillers. One-letter fillers are omitted if the vocabulary has other single
            letters as words, or if a grammar uses them as identifiers.
    """

    def __init__(
        self, lexicon: Lexicon, grammars: Sequence[Grammar], phrase_list: PhraseSet | None
    ) -> None:
        self._phrase_list = phrase_list
        self._language_fillers = lexicon.language.fillers
        vocabulary_words = {word.casefold() for grammar in grammars for word in grammar.words}
        if phrase_list:
            vocabulary_words.update(word.text for word in phrase_list.compiler.words)
        ordinary_words = {*self._language_fillers, "i"}
        has_letters = any(
            _is_letter(word) and word[0] not in ordinary_words for word in vocabulary_words
        )

        def may_be_identifier(word: str) -> bool:
            return len(word) == 1 and (
                has_letters or any(self._is_identifier_in_grammar(word, g) for g in grammars)
            )

        self.words = {word for word in self._language_fillers if not may_be_identifier(word)}
        self._used_fillers = self.words & vocabulary_words

    def find_positions(self, tokens: Tokens) -> set[int]:
        """Return the indices of a phrase's fillers, or none if it has no other word."""
        positions = {
            index
            for index, token in enumerate(tokens)
            if token in self.words and (len(token) > 1 or not self._is_identifier(tokens, index))
        }
        return positions if len(positions) < len(tokens) else set()

    @cached_property
    def can_distinguish_phrases(self) -> bool:
        """Whether two phrases of the vocabulary may differ only in fillers."""
        phrases = self._phrase_list
        if not phrases or not self._used_fillers:
            return bool(self._used_fillers)
        # Remove the fillers from every phrase, and look for duplicates.
        is_content_word = [word.text not in self._used_fillers for word in phrases.compiler.words]
        is_kept = np.array(is_content_word)[phrases.word_indices]
        word_indices = phrases.word_indices[is_kept]
        offsets = np.append(0, is_kept.cumsum())[phrases.offsets].tolist()
        keys = [
            word_indices[start:end].tobytes() for start, end in pairwise(offsets) if start < end
        ]
        return len(set(keys)) < len(keys)

    def _is_identifier(self, tokens: Tokens, index: int) -> bool:
        """Return whether the letter `tokens[index]` is last, or its neighbours imply a name."""
        preceding = [token for token in tokens[:index] if token[0] != TAG_PREFIX]
        following = [token for token in tokens[index + 1 :] if token[0] != TAG_PREFIX]
        if preceding and preceding[-1] in _WORDS_BEFORE_IDENTIFIER:
            return True
        return not following or self._implies_preceding_identifier(following[0])

    def _implies_preceding_identifier(self, word: str) -> bool:
        """Return whether a letter before `word` cannot be an article."""
        return (
            word in _WORDS_AFTER_IDENTIFIER
            or word in self._language_fillers
            or word[0].isdigit()
            or _is_letter(word)
        )

    def _is_identifier_in_grammar(self, letter: str, grammar: Grammar) -> bool:
        """Return whether `letter` is capitalised, or `_is_identifier` holds on any path."""
        words = ["", *(word.casefold() for word in grammar.words)]  # indexed by label
        if letter not in words:
            return False
        if letter.upper() in grammar.words:
            return True
        letter_label, states = words.index(letter), grammar.states
        for target in {arcs[letter_label][0] for _, arcs in states if letter_label in arcs}:
            final_weight, arcs = states[target]
            if final_weight > -np.inf:
                return True
            if any(self._implies_preceding_identifier(words[label]) for label in arcs):
                return True
        return any(
            words[label] in _WORDS_BEFORE_IDENTIFIER and letter_label in states[target].arcs
            for _, arcs in states
            for label, (target, _) in arcs.items()
        )


def differ_in_capital_letters(a: str, b: str) -> bool:
    """Return whether two texts differ in an isolated capital, as in "take A tablets"."""
    return _ISOLATED_CAPITAL.findall(a) != _ISOLATED_CAPITAL.findall(b)


def _is_letter(word: str) -> bool:
    return len(word.rstrip(".")) == 1 and word[0].isalpha()
