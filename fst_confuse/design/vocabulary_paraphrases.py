"""Find a vocabulary's own phrases that have the same meaning as a given one."""

import heapq
from collections import Counter
from collections.abc import Collection, Iterator
from functools import cache, cached_property
from itertools import islice, pairwise

import numpy as np

from fst_confuse.design.edits import Words
from fst_confuse.grammar.semantics import Interpretation, interpret_labels
from fst_confuse.phrases.pair import PhraseRef
from fst_confuse.vocabulary.vocabulary import Vocabulary

_MAX_PARAPHRASES = 6  # from each of a grammar's two searches; a list gives twice as many
_MAX_QUEUE_POPS = 20_000
# Every word of a paraphrase costs 1. One that the original phrase lacks also costs this...
_NEW_WORD_COST = 0.5
# ...and this for each unit by which its Zipf frequency is below `_MAX_ZIPF`.
_COST_PER_ZIPF_UNIT = 0.5
_MAX_ZIPF = 6.0

_SemanticLabels = frozenset[str]


class VocabularyParaphraser:
    """Looks up the meanings of a list, or searches the semantic lattice of a grammar."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary

    def find_paraphrases(self, phrase: PhraseRef, avoided_words: Collection[str]) -> list[str]:
        """Return other phrases with the meaning of `phrase`, the preferred ones first.

        Args:
            avoided_words: In lower case. A grammar's phrases without these words come first.
        """
        if self._vocabulary.phrase_list:
            meaning = phrase.phrases.meanings[phrase.phrase_index]
            texts = self._texts_by_meaning.get(meaning or "", [])
            return [text for text in texts if text != phrase.text][: 2 * _MAX_PARAPHRASES]
        grammar = self._vocabulary.grammars[0]
        interpretations = (
            grammar.get_interpretations(phrase.text) if grammar.has_semantics else None
        )
        if not interpretations:
            return []
        paraphrases: list[str] = []
        for excluded_words in dict.fromkeys([frozenset(avoided_words), frozenset[str]()]):
            candidates = self._search_lattice(
                _collect_labels(interpretations[0]), set(phrase.text.split()), excluded_words
            )
            equivalents = (
                text
                for text in candidates
                if text != phrase.text and grammar.get_interpretations(text) == interpretations[:1]
            )
            paraphrases += islice(equivalents, _MAX_PARAPHRASES)
        return list(dict.fromkeys(paraphrases))

    @cached_property
    def _texts_by_meaning(self) -> dict[str, list[str]]:
        phrases = self._vocabulary.phrases
        texts_by_meaning: dict[str, list[str]] = {}
        for text, meaning in zip(phrases.texts, phrases.meanings, strict=True):
            if meaning:
                texts_by_meaning.setdefault(meaning, []).append(text)
        return texts_by_meaning

    @cached_property
    def _new_word_costs(self) -> list[float]:
        """[grammar word]. Infinite for a word that no lexicon has, which may be a misspelling."""
        vocabulary = self._vocabulary
        zipf = vocabulary.components.language.get_zipf_frequencies(vocabulary.grammars[0].words)
        costs = _NEW_WORD_COST + _COST_PER_ZIPF_UNIT * np.maximum(_MAX_ZIPF - zipf, 0)
        costs[[word.guessed for word in vocabulary.compiler.words]] = np.inf
        return list(map(float, costs))

    @cached_property
    def _labels_by_output(self) -> list[_SemanticLabels]:
        """The semantic labels of each output id on the lattice's arcs."""
        outputs = self._vocabulary.grammars[0].semantic_lattice.semantic_labels
        return [_collect_labels(interpret_labels(output)) for output in outputs]

    def _search_lattice(
        self,
        required_labels: _SemanticLabels,
        original_words: Collection[str],
        excluded_words: Collection[str],
    ) -> Iterator[str]:
        """Yield the phrases that output exactly `required_labels`, in ascending order of cost.

        This is a k-shortest-paths search over (lattice state, labels output so far).
        """
        grammar, labels_by_output = self._vocabulary.grammars[0], self._labels_by_output
        lattice = grammar.semantic_lattice
        # The columns of `lattice.arcs` are source state, word label, output id and target state.
        is_usable_output = np.array([labels <= required_labels for labels in labels_by_output])
        arcs = lattice.arcs[is_usable_output[lattice.arcs[:, 2]]]
        offsets = np.searchsorted(arcs[:, 0], np.arange(lattice.arcs[:, 3].max() + 2))

        @cache
        def get_outgoing_arcs(state: int) -> list[tuple[float, str, _SemanticLabels, int]]:
            outgoing: list[tuple[float, str, _SemanticLabels, int]] = []
            for _, label, output, target in arcs[offsets[state] : offsets[state + 1]].tolist():
                word = grammar.words[label - 1]
                cost = 1 + (0 if word in original_words else self._new_word_costs[label - 1])
                if cost < np.inf and word.lower() not in excluded_words:
                    outgoing.append((cost, word, labels_by_output[output], target))
            return outgoing

        final_states = set(lattice.finals[:, 0].tolist())
        visit_counts = Counter[tuple[int, _SemanticLabels]]()
        queue: list[tuple[float, Words, int, _SemanticLabels]] = [(0.0, (), 0, frozenset())]
        for _ in range(_MAX_QUEUE_POPS):
            if not queue:
                return
            cost, words, state, labels = heapq.heappop(queue)
            visit_counts[state, labels] += 1
            if visit_counts[state, labels] > _MAX_PARAPHRASES:
                continue
            # A grammar may accept "light light", which nobody would say.
            repeats_word = any(first == second for first, second in pairwise(words))
            if state in final_states and labels == required_labels and not repeats_word:
                yield " ".join(words)
            for arc_cost, word, arc_labels, target in get_outgoing_arcs(state):
                heapq.heappush(
                    queue, (cost + arc_cost, (*words, word), target, labels | arc_labels)
                )


def _collect_labels(interpretation: Interpretation) -> _SemanticLabels:
    return frozenset((*interpretation.ordered_labels, *interpretation.slots))
