"""What a suggestion replaces: one phrase, or one word in every phrase that contains it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fst_confuse.design.competitors import CompetitorSearch
from fst_confuse.design.pool import get_normalized_tokens
from fst_confuse.errors import InputError
from fst_confuse.grammar import Grammar
from fst_confuse.phrases.pair import Pair, PhraseRef
from fst_confuse.phrases.phrase_set import PhraseSet, WordLabels
from fst_confuse.scoring.workers import Workers
from fst_confuse.search.grammar_search import GrammarSearch
from fst_confuse.vocabulary.vocabulary import Vocabulary

# The phrases that contain a word are sampled above these limits.
_MAX_SCORED_PAIRS = 2_000_000  # for each replacement of the word in a list
_MAX_CARRIER_PHRASES = 12  # for a grammar too large to enumerate


@dataclass(frozen=True, eq=False)
class ReplacementTarget:
    """The phrases to replace, and the search for their competitors.

    One phrase competes with all the others. The phrases with a word compete with those without it.

    Attributes:
        originals: The phrases to replace.
        worst_pair: The worst (original, competitor) pair before any replacement.
        word: The token to replace in every phrase, or None if one whole phrase is replaced.
        is_new: The vocabulary has the target neither as a phrase nor as a word.
    """

    competitors: CompetitorSearch
    originals: Sequence[PhraseRef]
    worst_pair: Pair
    word: str | None = None
    is_new: bool = False

    @classmethod
    def from_text(
        cls, vocabulary: Vocabulary, text: str, *, throughout: bool, workers: Workers
    ) -> "ReplacementTarget":
        """Resolve `text` to a phrase or a word.

        Args:
            throughout: Treat `text` as a word. One that is not also a phrase always is.
        """
        competitors = CompetitorSearch(vocabulary, workers)
        query = competitors.compile_texts([text])
        normalized_text = " ".join(query.get_tokens(0))
        word_indices = [
            index
            for index, word in enumerate(vocabulary.compiler.words)
            if word.text == normalized_text
        ]
        if throughout and not word_indices:
            raise InputError(f"{vocabulary.name} has no word {text!r}; give one word that it uses")
        existing_phrase = _find_phrase(competitors, query, word_indices)
        if word_indices and (throughout or not existing_phrase):
            return cls._from_word(vocabulary, normalized_text, word_indices, workers)
        original = existing_phrase or PhraseRef(query, 0)
        worst_pair = competitors.find_worst_pair(
            original.phrases.take([original.phrase_index]), [original]
        )
        if not worst_pair:
            raise InputError(
                f"{normalized_text!r} has no competitor in {vocabulary.name}; "
                "add phrases with other meanings"
            )
        return cls(competitors, [original], worst_pair, is_new=not existing_phrase)

    @classmethod
    def _from_word(
        cls, vocabulary: Vocabulary, word: str, word_indices: list[int], workers: Workers
    ) -> "ReplacementTarget":
        if vocabulary.grammar_search:
            partition = _partition_grammar(vocabulary.grammar_search, word_indices)
        else:
            partition = _partition_list(vocabulary.phrases, word_indices)
        if partition.without_word:
            competitors = CompetitorSearch(
                vocabulary,
                workers,
                candidates=partition.without_word,
                is_exact=partition.is_complete,
            )
            phrases = partition.with_word
            originals = [PhraseRef(phrases, index) for index in range(len(phrases))]
            if worst_pair := competitors.find_worst_pair(phrases, originals):
                return cls(competitors, originals, worst_pair, word=word)
        raise InputError(
            f"{word!r} distinguishes no two meanings of {vocabulary.name}; try another word"
        )

    @property
    def vocabulary(self) -> Vocabulary:
        return self.competitors.vocabulary

    @cached_property
    def worst_index(self) -> int:
        """The index in `originals` of the phrase in `worst_pair`."""
        return [original.text for original in self.originals].index(self.worst_pair.a)

    def evaluate_replacements(self, texts: Sequence[str]) -> Pair:
        """Return the worst pair after each of `originals` is replaced by its element of `texts`."""
        replacements = self.competitors.compile_texts(texts)
        pair = self.competitors.find_worst_pair(replacements, self.originals)
        return pair or self.build_pair(texts[self.worst_index], self.worst_pair.b)

    def build_pair(self, text: str, competitor: str) -> Pair:
        phrases = self.competitors.compile_texts([text, competitor])
        return Pair(PhraseRef(phrases, 0), PhraseRef(phrases, 1))


class _Partition(NamedTuple):
    """A vocabulary's phrases, split by whether they contain a word."""

    with_word: PhraseSet
    without_word: PhraseSet | GrammarSearch | None
    is_complete: bool  # False if `with_word` is a sample


def _find_phrase(
    competitors: CompetitorSearch, query: PhraseSet, word_indices: list[int]
) -> PhraseRef | None:
    """Return the vocabulary's phrase that equals the one phrase of `query`, if there is one.

    Args:
        word_indices: The vocabulary's words that equal the whole query after normalisation.
    """
    vocabulary = competitors.vocabulary
    if search := vocabulary.grammar_search:
        grammar = search.grammar
        single_words = ([grammar.words[index]] for index in word_indices)
        for words in (query.texts[0].split(), query.get_tokens(0), *single_words):
            if grammar.accepts(words):
                return PhraseRef(competitors.compile_texts([" ".join(words)]), 0)
        return None
    phrases, query_tokens = vocabulary.phrases, get_normalized_tokens(query, 0)
    for index in range(len(phrases)):
        if get_normalized_tokens(phrases, index) == query_tokens:
            return PhraseRef(phrases, index)
    return None


def _partition_list(phrases: PhraseSet, word_indices: list[int]) -> _Partition:
    counts = np.add.reduceat(np.isin(phrases.word_indices, word_indices), phrases.offsets[:-1])
    with_word, without_word = np.flatnonzero(counts), np.flatnonzero(counts == 0)
    max_phrases = max(1, _MAX_SCORED_PAIRS // max(1, len(without_word)))
    is_complete = len(with_word) <= max_phrases
    if not is_complete:
        with_word = np.random.default_rng(0).choice(with_word, max_phrases, replace=False)
    return _Partition(
        with_word=phrases.take(with_word),
        without_word=phrases.take(without_word) if len(without_word) else None,
        is_complete=is_complete,
    )


def _partition_grammar(search: GrammarSearch, word_indices: list[int]) -> _Partition:
    labels = {index + 1 for index in word_indices}
    header, arrays = search.grammar.to_stored()
    is_other_word = ~np.isin(arrays["arcs"][:, 1], list(labels))
    arrays |= {name: arrays[name][is_other_word] for name in ("arcs", "weights")}
    remainder = Grammar.from_stored(header, arrays)
    return _Partition(
        with_word=search.build_phrases(_find_carrier_phrases(search.grammar, labels)),
        without_word=GrammarSearch(remainder, search.compiler) if remainder.count else None,
        is_complete=False,
    )


def _find_carrier_phrases(grammar: Grammar, labels: set[int]) -> list[WordLabels]:
    """Return a phrase through each arc that has one of `labels`, up to `_MAX_CARRIER_PHRASES`.

    Each has the fewest other occurrences of `labels`, and then the fewest words. The prefixes and
    suffixes are shortest paths, found in the topological order of `grammar.states`.
    """
    states = list(enumerate(grammar.states))

    def get_cost(path: WordLabels) -> tuple[int, int]:
        return sum(label in labels for label in path), len(path)

    prefixes: dict[int, WordLabels] = {0: ()}
    for state, (_, arcs) in states:
        for label, (target, _) in arcs.items():
            prefix = (*prefixes[state], label)
            prefixes[target] = min(prefixes.get(target, prefix), prefix, key=get_cost)
    suffixes: dict[int, WordLabels] = {}
    for state, (final_weight, arcs) in reversed(states):
        continuations = ((label, *suffixes[target]) for label, (target, _) in arcs.items())
        suffixes[state] = () if final_weight > -math.inf else min(continuations, key=get_cost)
    phrases = [
        (*prefixes[state], label, *suffixes[arcs[label][0]])
        for state, (_, arcs) in states
        for label in sorted(labels & arcs.keys())
    ]
    return phrases[:: math.ceil(len(phrases) / _MAX_CARRIER_PHRASES)]
