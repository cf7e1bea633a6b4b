"""Find familiar words that are phonetically distant from a vocabulary's, whatever they mean."""

import numpy as np

from fst_confuse.design.edits import Words
from fst_confuse.design.score_blocks import compute_row_maxima
from fst_confuse.design.word_properties import (
    SyllableRange,
    count_syllables,
    get_initial,
    has_misleading_initial,
    match_syllable_range,
)
from fst_confuse.lexicon.frequency import load_familiar_words
from fst_confuse.phrases.phrase_set import PhraseSet
from fst_confuse.scoring.weights import SYMMETRIC_SCORE
from fst_confuse.scoring.workers import Workers
from fst_confuse.vocabulary.vocabulary import Vocabulary

_MAX_COMPARED_WORDS = 5_000  # a vocabulary with more words is subsampled at a fixed stride


def find_distinct_words(
    vocabulary: Vocabulary,
    replaced_words: Words,
    count: int,
    *,
    initial: str | None,
    syllables: SyllableRange | None,
    workers: Workers,
) -> list[str]:
    """Return the `count` unused words with the lowest maximum score against the remaining words.

    Args:
        replaced_words: The vocabulary's words that a result would replace.
        initial: The required first letter, if any.
        syllables: By default, up to one more than `replaced_words` have in total.
    """
    components = vocabulary.components
    used_words = [word.text for word in vocabulary.compiler.words]
    pool = load_familiar_words(components.language)
    if initial:
        pool = [word for word in pool if get_initial(word) == initial]
        if components.language.is_english:
            pool = [word for word in pool if not has_misleading_initial(word)]
    texts = sorted(set(pool).difference(used_words, replaced_words))
    remaining_indices = np.flatnonzero([word not in replaced_words for word in used_words])
    if not texts or not len(remaining_indices):
        return []
    candidates = PhraseSet.from_words(components, texts)
    lexicon, alphabet = components.lexicon, components.channel.alphabet
    replaced = lexicon.words(lexicon.split(" ".join(replaced_words)))
    if syllables is None:
        syllables = 1, sum(max(count_syllables(word, alphabet)) for word in replaced) + 1
    candidate_indices = np.flatnonzero(match_syllable_range(candidates, syllables))
    if not len(candidate_indices):
        return []
    stride = 1 + len(remaining_indices) // _MAX_COMPARED_WORDS
    max_log_scores = compute_row_maxima(
        candidates.compiler.word_lattices.take(candidate_indices),
        vocabulary.compiler.word_lattices.take(remaining_indices[::stride]),
        SYMMETRIC_SCORE,
        workers,
    )
    order = np.argsort(max_log_scores, kind="stable")
    return [texts[index] for index in candidate_indices[order[:count]]]
