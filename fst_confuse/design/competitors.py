"""Find the worst competitor that a replacement phrase would have in a vocabulary."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import groupby

import numpy as np

from fst_confuse.lexicon import Word
from fst_confuse.phrases.pair import Pair, PhraseRef
from fst_confuse.phrases.phrase_set import PhraseSet
from fst_confuse.scoring.scorer import Scorer
from fst_confuse.scoring.weights import IDENTITY_SCORE, SYMMETRIC_SCORE
from fst_confuse.scoring.workers import Workers
from fst_confuse.search.grammar_search import GrammarSearch
from fst_confuse.vocabulary.vocabulary import Vocabulary

_LOG_ZERO = -1e300  # finite, so that -inf can mark the pairs that were found to be exempt


def get_severity_key(pair: Pair) -> tuple[bool, float]:
    """Return a sort key that is highest for homophones, and then for the highest score."""
    return pair.homophones, pair.log_score(SYMMETRIC_SCORE)


class CompetitorSearch:
    """Searches a vocabulary for the competitors of replacement phrases.

    A replacement inherits the meaning and the context of the original phrase. So a phrase that
    `check` would exempt against the original does not compete with the replacement.

    Args:
        candidates: The part of the vocabulary to search. By default, all of it.

    Attributes:
        is_exact: Every pair returned so far is proven to be the worst.
    """

    def __init__(
        self,
        vocabulary: Vocabulary,
        workers: Workers,
        *,
        candidates: PhraseSet | GrammarSearch | None = None,
        is_exact: bool = True,
    ) -> None:
        self.vocabulary, self.workers, self.is_exact = vocabulary, workers, is_exact
        self._candidates = candidates or vocabulary.grammar_search or vocabulary.phrases

    def compile_texts(self, texts: Sequence[str]) -> PhraseSet:
        """Compile phrases, keeping the placeholder word of each open slot, such as <text>."""
        components, placeholders = self.vocabulary.components, self._slot_placeholders
        if not any(token in placeholders for text in texts for token in text.split()):
            return PhraseSet.from_texts(components, texts)
        lexicon = components.lexicon
        index_by_word: dict[Word, int] = {}

        def generate_word_indices(text: str) -> Iterator[int]:
            for is_slot, group in groupby(text.split(), placeholders.__contains__):
                segment = list(group)
                tokens = () if is_slot else lexicon.split(" ".join(segment))
                words = lexicon.words(tokens) or [placeholders[token] for token in segment]
                for word in words:
                    yield index_by_word.setdefault(word, len(index_by_word))

        word_indices = [list(generate_word_indices(text)) for text in texts]
        compiler = components.create_compiler(list(index_by_word))
        return PhraseSet.from_word_indices(compiler, word_indices, texts)

    def find_worst_pair(
        self, replacements: PhraseSet, originals: Sequence[PhraseRef]
    ) -> Pair | None:
        """Return the worst (replacement, competitor) pair, if any replacement has a competitor.

        Args:
            originals: The phrase that each of `replacements` replaces.
        """
        candidates = self._candidates
        if isinstance(candidates, GrammarSearch):
            pairs = [
                pair
                for index, original in enumerate(originals)
                for pair in self._search_grammar(
                    candidates, PhraseRef(replacements, index), original
                )
            ]
            return max(pairs, key=get_severity_key, default=None)
        scorer, identity_scorer = self._list_scorers
        rows = replacements.lattices.get_row_operand(SYMMETRIC_SCORE)
        matrix = scorer.compute_matrix(rows, log=True, workers=self.workers)
        matrix[*replacements.lattices.find_homophones(identity_scorer, self.workers)] = math.inf
        log_scores = np.maximum(matrix.ravel(), _LOG_ZERO, dtype=np.float64)
        while log_scores[cell := int(log_scores.argmax())] > -math.inf:
            row, column = divmod(cell, len(candidates))
            candidate = PhraseRef(candidates, column)
            if self.is_competitor(originals[row], candidate):
                return Pair(PhraseRef(replacements, row), candidate)
            log_scores[cell] = -math.inf
        return None

    def is_competitor(self, original: PhraseRef, other: PhraseRef) -> bool:
        """Return whether confusing the two phrases would change what the application does."""
        # A grammar's phrase can compete with itself, through two parses with different meanings.
        if original == other and not self.vocabulary.grammars:
            return False
        return self.vocabulary.equivalence.get_exemption(Pair(original, other)) is None

    @cached_property
    def _slot_placeholders(self) -> dict[str, Word]:
        words = self.vocabulary.compiler.words
        return {word.text: word for word in words if word.origin == "open slot"}

    @cached_property
    def _list_scorers(self) -> tuple[Scorer, Scorer]:
        assert isinstance(self._candidates, PhraseSet)
        lattices = self._candidates.lattices
        return lattices.build_scorer(SYMMETRIC_SCORE), lattices.build_scorer(IDENTITY_SCORE)

    def _search_grammar(
        self, search: GrammarSearch, replacement: PhraseRef, original: PhraseRef
    ) -> list[Pair]:
        pairs, is_exact = search.find_nearest(
            replacement, SYMMETRIC_SCORE, 1, lambda pair: self.is_competitor(original, pair.second)
        )
        self.is_exact &= is_exact
        return pairs
