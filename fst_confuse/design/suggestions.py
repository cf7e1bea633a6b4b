"""Suggest replacements for one phrase, or for one word throughout a vocabulary."""

from collections.abc import Sequence
from dataclasses import dataclass

from fst_confuse.checking.criteria import build_criteria
from fst_confuse.design.competitors import get_severity_key
from fst_confuse.design.distinct_words import find_distinct_words
from fst_confuse.design.edits import Origin
from fst_confuse.design.paraphrases import Paraphraser, split_words
from fst_confuse.design.replacement_search import ReplacementSearch, Suggestion
from fst_confuse.design.replacement_target import ReplacementTarget
from fst_confuse.design.selection import Texts, compile_user_phrases
from fst_confuse.design.word_properties import SyllableRange, get_initial
from fst_confuse.lexicon import Word
from fst_confuse.phrases.pair import Pair
from fst_confuse.phrases.word_alignment import count_common_affixes
from fst_confuse.progress import track_progress
from fst_confuse.scoring.workers import Workers
from fst_confuse.search.results import render_html_table
from fst_confuse.vocabulary.vocabulary import Vocabulary, validate_top, validate_vocabulary

_EXTRA_DISTINCT_WORDS = 15  # beyond `top`: ranked in isolation, then evaluated within the phrase


@dataclass(frozen=True)
class Advice:
    """The result of `suggest`.

    Attributes:
        throughout: `phrase` is a word, which is replaced in every phrase that contains it.
        new: The vocabulary does not have `phrase`, so it is treated as a phrase to add.
        before: The current worst pair, with the phrase as `a`.
        suggestions: The caller's candidates, then paraphrases, then phonetically distinct words,
            each group best first. Only the caller's can be worse than `before`.
        exact: Each competitor is proven to be the worst. The scores are exact either way.
        changes: For each paraphrase, the old and the new text of each of its edits.
    """

    phrase: str
    vocabulary: Vocabulary
    throughout: bool
    new: bool
    before: Pair
    suggestions: tuple[Suggestion, ...]
    exact: bool
    changes: dict[str, tuple[tuple[str, str], ...]]

    @property
    def guessed(self) -> list[Word]:
        pairs = (self.before, *(suggestion.after for suggestion in self.suggestions))
        return list(dict.fromkeys(word for pair in pairs for word in pair.guessed))

    def _repr_html_(self) -> str:
        rows = [(self.phrase, "now", self.before), *self.suggestions]
        return render_html_table(
            ("phrase", "origin", "worst rival", "score"),
            ((phrase, origin, pair.b, pair.score) for phrase, origin, pair in rows),
        )


def suggest(
    phrase: str,
    vocabulary: Vocabulary,
    *,
    candidates: Texts = (),
    throughout: bool = False,
    top: int = 5,
    by_sound: bool = False,
    syllables: SyllableRange | None = None,
    seed: int = 0,
    workers: Workers = None,
) -> Advice:
    """Find less confusable paraphrases of `phrase`, which need not be in the vocabulary yet.

    Args:
        candidates: Your own replacements. All of them are evaluated and returned.
        throughout: `phrase` is a word to replace in every phrase. This is assumed for a word that
            the vocabulary uses only within longer phrases.
        top: The maximum number of paraphrases, and also of phonetically distinct words.
        by_sound: Also suggest familiar words that are phonetically distinct, whatever they mean.
        syllables: The syllable count or range of those words; it implies `by_sound`. By default
            they have up to one syllable more than what they replace.
    """
    validate_vocabulary(vocabulary)
    validate_top(top)
    user_phrases = compile_user_phrases(vocabulary.components, candidates)
    target = ReplacementTarget.from_text(vocabulary, phrase, throughout=throughout, workers=workers)
    threshold = build_criteria(vocabulary, threshold=None, accepted=None, strict=False).threshold
    search = ReplacementSearch(target, Paraphraser(vocabulary), threshold=threshold, seed=seed)

    user_texts = user_phrases.texts if user_phrases else []
    suggestions = _evaluate_and_sort(search, user_texts, "yours")
    paraphrases = search.find_paraphrases(top)
    suggestions += [paraphrase.suggestion for paraphrase in paraphrases]
    if by_sound or syllables is not None or search.paraphraser.is_spelling_alphabet:
        suggestions += _suggest_distinct_words(search, top, syllables)
    first_by_tokens: dict[tuple[str, ...], Suggestion] = {}
    for suggestion in suggestions:
        tokens = vocabulary.components.lexicon.split(suggestion.phrase)
        first_by_tokens.setdefault(tokens, suggestion)
    return Advice(
        phrase,
        vocabulary,
        throughout=target.word is not None,
        new=target.is_new,
        before=search.configure_pair(target.worst_pair),
        suggestions=tuple(first_by_tokens.values()),
        exact=target.competitors.is_exact,
        changes={paraphrase.suggestion.phrase: paraphrase.changes for paraphrase in paraphrases},
    )


def _evaluate_and_sort(
    search: ReplacementSearch, texts: Sequence[str], origin: Origin
) -> list[Suggestion]:
    """Return a suggestion for each of `texts`, least confusable first."""
    tracked_texts = track_progress(texts, "scoring replacements", len(texts))
    suggestions = search.evaluate_texts(tracked_texts, origin)
    return sorted(suggestions, key=lambda suggestion: get_severity_key(suggestion.after))


def _suggest_distinct_words(
    search: ReplacementSearch, top: int, syllables: SyllableRange | None
) -> list[Suggestion]:
    """Replace the words that differ from the worst competitor with one distinct word.

    In a spelling alphabet the replacement keeps the initial letter, and so the meaning.
    """
    target, baseline = search.target, search.target.worst_pair
    words = (target.word,) if target.word else split_words(baseline.a)
    initial = get_initial(words[0]) if search.paraphraser.is_spelling_alphabet else None
    start, end = 0, len(words)
    if not target.word and not initial:
        start, suffix_length = count_common_affixes(words, split_words(baseline.b))
        end -= suffix_length
        if start == end:  # only the competitor has differing words, so replace the last word
            start, end = len(words) - 1, len(words)
    distinct_words = find_distinct_words(
        target.vocabulary,
        words[start:end],
        top + _EXTRA_DISTINCT_WORDS,
        initial=initial,
        syllables=syllables,
        workers=target.competitors.workers,
    )
    texts = [" ".join((*words[:start], word, *words[end:])) for word in distinct_words]
    improvements = [
        suggestion
        for suggestion in _evaluate_and_sort(search, texts, "letter" if initial else "sound")
        if not suggestion.after.homophones
        and get_severity_key(suggestion.after) < get_severity_key(baseline)
    ]
    return improvements[:top]
