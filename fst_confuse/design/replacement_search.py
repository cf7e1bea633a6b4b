"""Best-first search for paraphrases that lower a phrase's Bayes error.

Sequences of edits are tried in ascending order of total cost, so the most natural come first. Each
is scored against the whole vocabulary. One that does not halve the error is edited further, at the
words in which it differs from its new worst competitor.
"""

import heapq
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import count
from typing import NamedTuple

from fst_confuse.design.competitors import get_severity_key
from fst_confuse.design.edits import Origin, PhraseEdit, Words, find_differing_indices
from fst_confuse.design.paraphrases import Paraphraser, restore_case, split_words
from fst_confuse.design.replacement_target import ReplacementTarget
from fst_confuse.phrases.pair import NEGLIGIBLE_ERROR, Pair, PhraseRef

_MAX_EXTRA_EVALUATIONS = 24  # searches of the whole vocabulary for one phrase, beyond `top`
_MAX_EDITS = 3  # in one suggestion
_MIN_RELATIVE_ERROR_REDUCTION = 0.2  # for a paraphrase to be returned
_STILL_FAILING_COST = 0.75  # added to the edit cost if the error stays above the threshold
# Words that speakers add to any phrase, besides `Language.fillers`.
_EXTRA_ENGLISH_FILLERS = frozenset(
    {"now", "okay", "ok", "hey", "it", "that", "number", "letter", "thanks"}
)


class Suggestion(NamedTuple):
    """A replacement.

    Attributes:
        phrase: The new phrase, or the new words if a word is replaced throughout.
        origin: Its source: yours, vocabulary, synonym, thesaurus, digits, letter or sound.
        after: The worst pair after the replacement, with the new phrase as `a`.
    """

    phrase: str
    origin: Origin
    after: Pair


class RankedSuggestion(NamedTuple):
    """A suggestion that preserves the meaning.

    Attributes:
        halves_error: Its Bayes error is at most half the original's.
        penalty: Its edit cost if it halves the error, and otherwise its Bayes error.
        changes: The old and the new text of each edit.
    """

    suggestion: Suggestion
    halves_error: bool
    penalty: float
    changes: tuple[tuple[str, str], ...]


class _SearchNode(NamedTuple):
    cost: float
    sequence_number: int  # breaks ties in the priority queue
    edits: tuple[PhraseEdit, ...]
    previous_pair: Pair  # the worst pair before the last edit


@dataclass(frozen=True)
class ReplacementSearch:
    """Evaluates replacements for one `ReplacementTarget`.

    Attributes:
        threshold: The Bayes error above which a pair fails.
        seed: For the Bayes error estimates.
    """

    target: ReplacementTarget
    paraphraser: Paraphraser
    threshold: float
    seed: int

    def find_paraphrases(
        self,
        top: int,
        *,
        max_edits: int = _MAX_EDITS,
        is_available: Callable[[Words], bool] = lambda words: True,
    ) -> list[RankedSuggestion]:
        """Return up to `top` paraphrases that lower the error, those that halve it first.

        Args:
            is_available: Returns whether a paraphrase may be used.
        """
        target, baseline = self.target, self.target.worst_pair
        original_words = split_words(self._worst_original.text)
        if target.word:
            max_edits = 1
        counter = count()
        queue = sorted(
            _SearchNode(edit.cost, next(counter), (edit,), baseline)
            for edit in self._list_initial_edits(original_words)
        )
        results: list[RankedSuggestion] = []
        visited, evaluation_count = {original_words}, 0
        while queue and evaluation_count < _MAX_EXTRA_EVALUATIONS + top:
            cost, _, edits, previous_pair = heapq.heappop(queue)
            if sum(result.halves_error and result.penalty <= cost for result in results) >= top:
                break  # no remaining node can outrank these
            words = edits[-1].words
            if words in visited or not is_available(words):
                continue
            visited.add(words)
            text = restore_case(words, self._worst_original.text)
            # A prefilter: one pair is much faster to score than the whole vocabulary.
            prefilter_pair = target.build_pair(text, previous_pair.b)
            if get_severity_key(prefilter_pair) >= get_severity_key(baseline):
                continue
            evaluation_count += 1
            suggestion = self._evaluate_edits(text, edits)
            pair = suggestion.after
            if pair.homophones:
                continue
            if pair.min_error < (1 - _MIN_RELATIVE_ERROR_REDUCTION) * baseline.min_error:
                results.append(self._rank_suggestion(suggestion, edits, cost))
            if not self._halves_error(pair) and len(edits) < max_edits:
                for edit in self._generate_next_edits(original_words, edits, pair):
                    node = _SearchNode(cost + edit.cost, next(counter), (*edits, edit), pair)
                    heapq.heappush(queue, node)
        return sorted(results, key=lambda result: (not result.halves_error, result.penalty))[:top]

    def evaluate_texts(self, texts: Iterable[str], origin: Origin) -> Iterator[Suggestion]:
        """Yield each text as a replacement for the target, whether or not it is an improvement."""
        target = self.target
        for text in texts:
            if target.word:
                replacements = [
                    " ".join(text if token == target.word else token for token in original.tokens)
                    for original in target.originals
                ]
                pair = target.evaluate_replacements(replacements)
            else:
                pair = target.evaluate_replacements([text])
                if filler_pair := self._build_pair_with_fillers(text):
                    pair = max(pair, filler_pair, key=get_severity_key)
            yield Suggestion(text, origin, self.configure_pair(pair))

    def configure_pair(self, pair: Pair) -> Pair:
        """Return a copy of `pair` with this search's settings for its Bayes error estimate."""
        early_stop_threshold = min(NEGLIGIBLE_ERROR, self.threshold)
        return replace(pair, seed=self.seed, early_stop_threshold=early_stop_threshold)

    @property
    def _worst_original(self) -> PhraseRef:
        return self.target.originals[self.target.worst_index]

    def _halves_error(self, pair: Pair) -> bool:
        return pair.min_error <= self.target.worst_pair.min_error / 2

    def _rank_suggestion(
        self, suggestion: Suggestion, edits: tuple[PhraseEdit, ...], cost: float
    ) -> RankedSuggestion:
        pair = suggestion.after
        halves_error = self._halves_error(pair)
        if pair.min_error > self.threshold:
            cost += _STILL_FAILING_COST
        return RankedSuggestion(
            suggestion,
            halves_error=halves_error,
            penalty=cost if halves_error else pair.min_error,
            changes=tuple((edit.old_text, edit.new_text) for edit in edits),
        )

    def _list_initial_edits(self, words: Words) -> list[PhraseEdit]:
        pair = self.target.worst_pair
        edits = self._list_relevant_edits(words, pair)
        if self.target.word:
            return [edit for edit in edits if self._contains_target_word(edit.old_text)]
        return [*edits, *self.paraphraser.generate_vocabulary_edits(self._worst_original, pair.b)]

    def _list_relevant_edits(self, words: Words, pair: Pair) -> list[PhraseEdit]:
        """Return the edits that touch the difference between `words` and `pair.b`.

        An edit from the general thesaurus, which is less reliable, must replace a differing word.
        Any other may instead be adjacent to a word that only `pair.b` has.
        """
        competitor = split_words(pair.b)
        differing = find_differing_indices(words, competitor, include_insertion_neighbours=False)
        nearby = find_differing_indices(words, competitor, include_insertion_neighbours=True)
        return [
            edit
            for edit in self.paraphraser.list_edits(words, self._worst_original)
            if edit.replaced_indices & (differing if edit.origin == "thesaurus" else nearby)
        ]

    def _generate_next_edits(
        self, original_words: Words, edits: tuple[PhraseEdit, ...], pair: Pair
    ) -> Iterator[PhraseEdit]:
        """Yield the edits that may follow `edits`. No word that they introduced is replaced."""
        if edits[0].origin == "vocabulary":
            return  # another edit would make it a phrase that the vocabulary lacks
        new_words = {word for edit in edits for word in edit.new_text.split()}
        new_words.difference_update(original_words)
        for edit in self._list_relevant_edits(edits[-1].words, pair):
            if new_words.isdisjoint(edit.old_text.split()) and edit.origin != "thesaurus":
                yield edit

    def _contains_target_word(self, text: str) -> bool:
        tokens = self.target.vocabulary.components.lexicon.split(text)
        return f" {self.target.word} " in f" {' '.join(tokens)} "

    def _evaluate_edits(self, text: str, edits: tuple[PhraseEdit, ...]) -> Suggestion:
        """Evaluate `text`, the result of `edits`. A target word is edited in every phrase."""
        target = self.target
        if target.word:
            replacements = [self._repeat_edit(edits[0], original) for original in target.originals]
            text = edits[0].new_text
        else:
            replacements = [text]
        origin = max(edits, key=lambda edit: edit.cost).origin
        pair = target.evaluate_replacements(replacements)
        return Suggestion(text, origin, self.configure_pair(pair))

    def _repeat_edit(self, edit: PhraseEdit, original: PhraseRef) -> str:
        """Return `original` with the same replacement of the target word wherever it applies."""
        words = split_words(original.text)
        for _ in range(len(words)):
            equivalent_edits = [
                other
                for other in self.paraphraser.list_edits(words, original)
                if other.new_text == edit.new_text and self._contains_target_word(other.old_text)
            ]
            if not equivalent_edits:
                break
            words = equivalent_edits[0].words
            if self._contains_target_word(edit.new_text):
                break  # the edit would apply to its own result
        return restore_case(words, original.text)

    def _build_pair_with_fillers(self, text: str) -> Pair | None:
        """If `text` begins or ends with new fillers, pair it with a competitor that has them too.

        Speakers would add a word such as "please" to both phrases, so it must not count as a gain.
        """
        language = self.target.vocabulary.components.language
        fillers = language.fillers
        if language.is_english:
            fillers = fillers | _EXTRA_ENGLISH_FILLERS
        fillers = fillers - set(split_words(self.target.worst_pair.a))
        words = split_words(text)
        content_indices = [index for index, word in enumerate(words) if word not in fillers]
        if not content_indices:
            return None
        start, end = content_indices[0], content_indices[-1] + 1
        if end - start == len(words):
            return None
        competitor = self.target.evaluate_replacements([" ".join(words[start:end])]).b
        return self.target.build_pair(text, " ".join((*words[:start], competitor, *words[end:])))
