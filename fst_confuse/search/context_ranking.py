"""Rank the word contexts of a difference by its score in them.

A phone that is deleted at the edge of a difference can be confused with the adjacent word's, so the
top-scoring word before "kneel"/"eel" ends in /n/. The difference is scored next to every possible
preceding word and, separately, every following word. The sum of the two log scores shortlists whole
contexts, which are then scored exactly.
"""

import sys
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, lru_cache
from itertools import product

import numpy as np

from fst_confuse.fsa.batch import Floats, Indices
from fst_confuse.phrases.compiler import PhraseCompiler
from fst_confuse.phrases.phrase_set import WordLabels
from fst_confuse.phrases.word_alignment import strip_common_affixes
from fst_confuse.scoring.phone_lattices import score_consecutive_pairs
from fst_confuse.search.contexts import (
    AFTER,
    BEFORE,
    NO_WORD,
    ContextIndex,
    ContextPath,
    DifferenceSite,
    WordSequencePair,
    insert_in_context,
)
from fst_confuse.search.pair_groups import flatten_labels
from fst_confuse.tolerances import TOLERANCES

PairFilter = Callable[[WordSequencePair], bool]
_ScoredPaths = list[tuple[float, ContextPath]]


class ContextRanker:
    """Scores differences in the contexts of one word automaton."""

    def __init__(self, index: ContextIndex, compiler: PhraseCompiler) -> None:
        self._index, self._compiler = index, compiler
        # The top contexts of one difference often have one side in common.
        self._get_top_label = lru_cache(64)(self._find_top_label)

    def find_top_contexts(
        self,
        known_pairs: Sequence[WordSequencePair],
        count: int,
        log_margin: float,
        is_eligible: PairFilter | None = None,
    ) -> list[tuple[WordSequencePair, float]]:
        """Return top-scoring pairs with one difference, and their log scores.

        They come in order of prior probability, and `known_pairs` follow them.

        Args:
            known_pairs: Pairs of phrases that have the difference.
            count: Approximately how many to return.
            log_margin: If not 0, take for each site only its likeliest context whose log score is
                within this of the site's highest.
            is_eligible: Skip each site whose likeliest pair fails this test.
        """
        difference = strip_common_affixes(*known_pairs[0])
        site_groups = self._group_sites(difference, is_eligible)
        sites = [group[0] for group in site_groups]
        prefixes, suffixes = (
            self._rank_paths(difference, sites, side, count, log_margin) for side in (BEFORE, AFTER)
        )
        combinations = sorted(
            (prefix_score + suffix_score, prefix, suffix, group)
            for own_prefixes, own_suffixes, group in zip(
                prefixes, suffixes, site_groups, strict=True
            )
            for rank, (prefix_score, prefix) in enumerate(own_prefixes, 1)
            # Prefix i with suffix j is outscored by i * j - 1 other combinations.
            for suffix_score, suffix in own_suffixes[: count // rank]
        )
        contexts = [(prefix, suffix) for _, prefix, suffix, _ in reversed(combinations)]
        if not log_margin:
            by_adjacent_words: dict[WordSequencePair, tuple[ContextPath, ContextPath]] = {}
            for prefix, suffix in contexts:
                by_adjacent_words.setdefault(
                    (prefix.words[-1:], suffix.words[:1]), (prefix, suffix)
                )
            contexts = list(by_adjacent_words.values())[:count]
        for _, prefix, suffix, group in combinations[-TOLERANCES.extended_context_count :]:
            contexts.append(self._extend_context(difference, prefix, suffix, group))
        for site in sites:
            contexts += self._index.find_repetitions(site, difference)
        contexts.sort(key=lambda context: -context[0].log_prior - context[1].log_prior)

        pairs_by_window: dict[WordSequencePair, WordSequencePair] = {}
        for prefix, suffix in contexts:
            pair = insert_in_context(prefix.words, difference, suffix.words)
            pairs_by_window.setdefault(_cut_window(pair), pair)
        log_scores = self._score_pairs([*pairs_by_window, *map(_cut_window, known_pairs)])
        pairs = [*pairs_by_window.values(), *known_pairs]
        return list(zip(pairs, log_scores.tolist(), strict=True))

    def find_phone_contexts(
        self, difference: WordSequencePair, is_eligible: PairFilter
    ) -> list[WordSequencePair]:
        """Return the top-scoring eligible pair for each preceding and each following phone."""
        sites = [group[0] for group in self._group_sites(difference, is_eligible)]
        prefixes, suffixes = (
            self._rank_paths(difference, sites, side, count=sys.maxsize, log_margin=0)
            for side in (BEFORE, AFTER)
        )
        combinations = (
            (prefix_score + suffix_score, prefix.words, suffix.words)
            for own_prefixes, own_suffixes in zip(prefixes, suffixes, strict=True)
            for (prefix_score, prefix), (suffix_score, suffix) in (
                *product(own_prefixes, own_suffixes[:1]),
                *product(own_prefixes[:1], own_suffixes),
            )
        )
        pairs_by_phone: dict[tuple[int, int], WordSequencePair] = {}
        for _, prefix, suffix in sorted(combinations, reverse=True):
            for side, words in (BEFORE, prefix), (AFTER, suffix):
                key = side, self._adjacent_phone_ids[side].item(words[side] if words else NO_WORD)
                if key not in pairs_by_phone:
                    pair = insert_in_context(prefix, difference, suffix)
                    if is_eligible(pair):
                        pairs_by_phone[key] = pair
        return list(dict.fromkeys(pairs_by_phone.values()))

    def _group_sites(
        self, difference: WordSequencePair, is_eligible: PairFilter | None
    ) -> list[list[DifferenceSite]]:
        """Group the sites that allow the same adjacent words, each from its first eligible one."""
        groups: dict[tuple[int, int], list[DifferenceSite]] = {}
        for site in self._index.find_sites(difference):
            before = self._index.get_options(site.start, BEFORE)
            after = self._index.get_options(site.end, AFTER)
            key = before.label_set_id, after.label_set_id
            if key in groups:
                groups[key].append(site)
            elif not is_eligible or is_eligible(
                insert_in_context(before.paths[0].words, difference, after.paths[0].words)
            ):
                groups[key] = [site]
        return list(groups.values())

    def _rank_paths(
        self,
        difference: WordSequencePair,
        sites: Sequence[DifferenceSite],
        side: int,
        count: int,
        log_margin: float,
    ) -> list[_ScoredPaths]:
        """Return each site's top paths on one side. The options are as in `find_top_contexts`."""
        if not sites:
            return []
        site_options = [self._index.get_options(site.get_states(side), side) for site in sites]
        labels = np.unique(np.concatenate([options.labels for options in site_options]))
        log_score_by_label = self._score_adjacent_words(difference, labels, side)
        ranked = []
        for options in site_options:
            log_scores = log_score_by_label[options.labels]
            if log_margin:  # each side gets half of it
                chosen = np.flatnonzero(log_scores >= log_scores.max() - log_margin / 2)[:1]
            else:
                chosen = np.argsort(-log_scores, kind="stable")[:count]
            ranked.append([(log_scores.item(n), options.paths[n]) for n in chosen.tolist()])
        return ranked

    def _extend_context(
        self,
        difference: WordSequencePair,
        prefix: ContextPath,
        suffix: ContextPath,
        sites: list[DifferenceSite],
    ) -> tuple[ContextPath, ContextPath]:
        """Keep a context's adjacent words, and choose the top-scoring words beyond short ones."""
        prefixes = self._extend_path(difference, prefix, sites, BEFORE)
        site, suffix = next(iter(self._extend_path(difference, suffix, prefixes, AFTER).items()))
        return prefixes[site], suffix

    def _extend_path(
        self,
        difference: WordSequencePair,
        path: ContextPath,
        sites: Iterable[DifferenceSite],
        side: int,
    ) -> dict[DifferenceSite, ContextPath]:
        """Grow a path greedily from its adjacent word. Return it for each site that allows it."""
        chosen, label = WordLabels(), path.get_adjacent_label(side)
        frontier = dict.fromkeys((site, site.get_states(side)) for site in sites)
        while True:
            options = [(site, self._index.get_options(states, side)) for site, states in frontier]
            if chosen:
                labels = np.unique(np.concatenate([each.labels for _, each in options]))
                widened = _attach_context(difference, chosen, side)
                label = self._get_top_label(widened, tuple(labels.tolist()), side)
            continuations = [
                (site, continuation)
                for site, each in options
                for continuation in each.paths_by_label.get(label, ())
            ]
            phone_count = sum(self._min_phone_counts[word] for word in (*chosen, label))
            if label == NO_WORD or phone_count >= TOLERANCES.extended_context_phone_count:
                break
            chosen = _attach_words(chosen, (label,), side)
            frontier = dict.fromkeys((site, each.next_states) for site, each in continuations)
        extended: dict[DifferenceSite, ContextPath] = {}
        log_prior = path.log_prior - len(chosen)  # a nominal 1 nat for each chosen word
        for site, continuation in continuations:
            words = _attach_words(chosen, continuation.words, side)
            extended.setdefault(site, ContextPath(log_prior, words))
        return extended

    def _find_top_label(self, difference: WordSequencePair, labels: WordLabels, side: int) -> int:
        if len(labels) == 1:
            return labels[0]
        array = np.array(labels)
        return labels[int(self._score_adjacent_words(difference, array, side)[array].argmax())]

    def _score_pairs(self, pairs: list[WordSequencePair]) -> Floats:
        """Return the exact `bhattacharyya` log score of each pair, under any rules."""
        phrases = [words for pair in pairs for words in pair]
        lattices = self._compiler.compile_phrases(*flatten_labels(phrases))
        return score_consecutive_pairs(lattices.channel, lattices.channel_input)

    def _score_adjacent_words(
        self, difference: WordSequencePair, labels: Indices, side: int
    ) -> Floats:
        """Return an array by label: the log score of `difference` next to each of `labels`."""
        compiler = self._compiler
        first, second = _attach_context(difference, (NO_WORD,), side)
        template = np.array(first + second)
        words = np.where(template == NO_WORD, labels[:, None], template)
        lengths = np.add.outer(labels != NO_WORD, [len(sequence) for sequence in difference])
        acceptors = compiler.word_lattices.channel_input.concatenate_groups(
            words[words != NO_WORD] - 1, lengths.ravel()
        )
        log_scores = np.empty(len(compiler.words) + 1)
        log_scores[labels] = score_consecutive_pairs(compiler.components.channel, acceptors)
        labels = labels[labels != NO_WORD]
        if len(labels) and compiler.components.rules:
            # Applying rules is slow. Their effect is computed for the top word with each adjacent
            # phone, and added to the other words with that phone.
            labels = labels[np.argsort(-log_scores[labels], kind="stable")]
            _, first_indices, phone_indices = np.unique(
                self._adjacent_phone_ids[side][labels], return_index=True, return_inverse=True
            )
            top_labels = labels[first_indices]
            pairs = [_attach_context(difference, (label,), side) for label in top_labels]
            log_scores[labels] += (self._score_pairs(pairs) - log_scores[top_labels])[phone_indices]
        return log_scores

    @cached_property
    def _min_phone_counts(self) -> list[int]:
        """By label, the length of the word's shortest pronunciation."""
        return [0, *(min(map(len, word.forms)) for word in self._compiler.words)]

    @cached_property
    def _adjacent_phone_ids(self) -> dict[int, Indices]:
        """By side and label, an id for the word's phone that is next to the difference."""
        ids = {}
        for side in BEFORE, AFTER:
            phones = ["", *(word.forms[0][side] for word in self._compiler.words)]
            ids[side] = np.unique(phones, return_inverse=True)[1]
        return ids


def _attach_words(words: WordLabels, outer: WordLabels, side: int) -> WordLabels:
    return outer + words if side == BEFORE else words + outer


def _attach_context(pair: WordSequencePair, context: WordLabels, side: int) -> WordSequencePair:
    return _attach_words(pair[0], context, side), _attach_words(pair[1], context, side)


def _cut_window(pair: WordSequencePair) -> WordSequencePair:
    return strip_common_affixes(*pair, context_size=TOLERANCES.scored_context_word_count)
