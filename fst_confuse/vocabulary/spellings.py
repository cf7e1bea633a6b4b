"""Removal of rare homophonic spellings, such as "katt" for "cat", from a built-in dictionary."""

from collections import Counter
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from fst_confuse.lexicon import BUILT_IN_LEXICONS
from fst_confuse.lexicon.frequency import EVERYDAY_ZIPF, get_english_zipf, load_familiar_words
from fst_confuse.phrases.phrase_set import PhraseSet

if TYPE_CHECKING:
    from fst_confuse.vocabulary.vocabulary import Vocabulary


def get_competitor_phrases(vocabulary: "Vocabulary") -> PhraseSet:
    """Return the vocabulary's phrases, without rare spellings if it is a built-in dictionary."""
    has_dictionary_name = vocabulary.name in BUILT_IN_LEXICONS and not vocabulary.grammars
    # A user's file can have the same name, but its phrases have source locations.
    if has_dictionary_name and vocabulary.phrases.locations[0] is None:
        return _drop_rare_spellings(vocabulary.phrases)
    return vocabulary.phrases


@lru_cache(maxsize=1)
def _drop_rare_spellings(dictionary: PhraseSet) -> PhraseSet:
    """Drop each rare word whose first pronunciation is also that of a more frequent word."""
    pronunciations = [word.forms[0] for word in dictionary.compiler.words]
    counts = Counter(pronunciations)
    homophone_indices = [index for index, phones in enumerate(pronunciations) if counts[phones] > 1]
    zipf = get_english_zipf([dictionary.texts[index] for index in homophone_indices])
    familiar_words = set(load_familiar_words())
    seen, is_kept = set(), np.ones(len(dictionary), np.bool_)
    for position in np.argsort(-zipf, kind="stable").tolist():
        index = homophone_indices[position]
        is_common = zipf[position] >= EVERYDAY_ZIPF or dictionary.texts[index] in familiar_words
        is_kept[index] = is_common or pronunciations[index] not in seen
        seen.add(pronunciations[index])
    return dictionary.take(np.flatnonzero(is_kept))
