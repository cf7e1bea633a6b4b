"""Substitute thesaurus synonyms into an English phrase, keeping it grammatical by heuristics."""

from collections.abc import Iterator

from fst_confuse.design.edits import Origin, PhraseEdit, Words
from fst_confuse.design.thesaurus import Thesaurus, load_thesaurus
from fst_confuse.language.english.expressions import parse_word_set

_MAX_ENTRY_WORDS = 5
# The terms of `PhraseEdit.cost`.
_BASE_COSTS: dict[Origin, float] = {"synonym": 1.0, "thesaurus": 2.5}
_COST_PER_RANK = 0.1  # for each earlier replacement in the thesaurus entry
_NON_INITIAL_VERB_COST = 0.25
_INITIAL_NON_VERB_COST = 0.5

_PREAMBLE_WORDS = parse_word_set(
    "please can could would will you i i'd want like to just now okay ok hey and"
)
_PARTICLES = parse_word_set("on off up down in out back away over")
_PREPOSITIONS = parse_word_set("in at for to of on by with from into")
_DETERMINERS = parse_word_set("the a an my our your all every each any some")
_PRONOUNS = parse_word_set("it them that this me")
_QUESTION_WORDS = parse_word_set(
    "is are was were do does did what what's which how where where's who when"
)


def generate_synonym_edits(
    words: Words, number_spans: list[frozenset[int]]
) -> Iterator[PhraseEdit]:
    """Yield every thesaurus edit of `words`, those of the longest entries first.

    Args:
        number_spans: The word indices of each number. A number is never partly replaced.
    """
    # The spans that entries of the command thesaurus matched. Their parts have other senses alone.
    matched_spans: list[frozenset[int]] = []
    commands = load_thesaurus("commands")
    thesauri: dict[Origin, Thesaurus] = {
        "synonym": commands,
        "thesaurus": load_thesaurus("wordnet"),
    }
    for length in range(_MAX_ENTRY_WORDS, 0, -1):
        if length == 1:
            yield from _apply_rephrasing_rules(words, commands, matched_spans)
        for origin, thesaurus in thesauri.items():
            for indices in _generate_spans(words, length):
                span = frozenset(indices)
                splits_number = any(number & span and number - span for number in number_spans)
                if splits_number or any(span < matched for matched in matched_spans):
                    continue
                edits = list(_generate_span_edits(words, indices, thesaurus, origin))
                if edits and thesaurus is commands:
                    matched_spans.append(span)
                yield from edits


def _generate_spans(words: Words, length: int) -> Iterator[tuple[int, ...]]:
    """Yield the indices of each n-gram, and of a separated phrasal verb ("turn the light on")."""
    for start in range(len(words) - length + 1):
        yield tuple(range(start, start + length))
    if length != 2:
        return
    verb_index = _find_verb_index(words)
    for index in range(verb_index + 2, len(words)):
        is_last = index + 1 == len(words)
        ends_clause = is_last or words[index + 1] in _PREPOSITIONS | {"now", "please"}
        if words[index] in _PARTICLES and ends_clause:
            yield verb_index, index


def _find_verb_index(words: Words) -> int:
    """Return where an imperative has its verb: at the first word after any preamble."""
    return next((index for index, word in enumerate(words) if word not in _PREAMBLE_WORDS), 0)


def _is_discontinuous(indices: tuple[int, ...]) -> bool:
    return indices[-1] - indices[0] >= len(indices)


def _generate_span_edits(
    words: Words, indices: tuple[int, ...], thesaurus: Thesaurus, origin: Origin
) -> Iterator[PhraseEdit]:
    key = tuple(words[index] for index in indices)
    entry = dict(thesaurus.entries.get(key, {}))
    if "nouns" not in entry and (plurals := _find_plural_synonyms(key, thesaurus)):
        entry["nouns"] = plurals
    separator = " ... " if _is_discontinuous(indices) else " "
    for part_of_speech, replacements in entry.items():
        syntax_cost = _get_syntax_cost(words, indices, part_of_speech, can_be_verb="verbs" in entry)
        if syntax_cost is None:
            continue
        for rank, replacement in enumerate(replacements):
            new_words = tuple(replacement.split())
            if edited := _substitute_words(words, indices, new_words, part_of_speech):
                yield PhraseEdit(
                    words=edited,
                    replaced_indices=frozenset(indices),
                    old_text=separator.join(key),
                    new_text=replacement,
                    origin=origin,
                    cost=_BASE_COSTS[origin] + syntax_cost + rank * _COST_PER_RANK,
                )


def _get_syntax_cost(
    words: Words, indices: tuple[int, ...], part_of_speech: str, *, can_be_verb: bool
) -> float | None:
    """Return the cost of parsing a span as `part_of_speech`, or None if that is impossible."""
    is_at_verb_index = indices[0] == _find_verb_index(words)
    # A command without function words may put its verb last, as in "tab close".
    other_words = words[: indices[0]] + words[indices[-1] + 1 :]
    is_telegraphic = (_DETERMINERS | _PREPOSITIONS | _QUESTION_WORDS).isdisjoint(other_words)
    if part_of_speech == "verbs":
        if is_at_verb_index:
            return 0
        return _NON_INITIAL_VERB_COST if is_telegraphic else None
    if _is_discontinuous(indices):
        return None
    if is_at_verb_index and can_be_verb:
        return _INITIAL_NON_VERB_COST if is_telegraphic else None
    return 0


def _find_plural_synonyms(key: Words, thesaurus: Thesaurus) -> list[str]:
    """If `key` is the regular plural of an entry, return the plurals of that entry's nouns."""
    *modifiers, head = key
    for singular in (head[:-1], head[:-2], head[:-3] + "y"):
        if _pluralize_noun(singular) == head and (*modifiers, singular) in thesaurus.entries:
            nouns = thesaurus.entries[*modifiers, singular].get("nouns", [])
            return list(map(_pluralize_noun, nouns))
    return []


def _pluralize_noun(noun: str) -> str:
    if noun.endswith("y") and noun[-2:-1] not in "aeiou":
        return noun[:-1] + "ies"
    return noun + ("es" if noun.endswith(("s", "x", "ch", "sh")) else "s")


def _substitute_words(
    words: Words, indices: tuple[int, ...], new_words: Words, part_of_speech: str
) -> Words | None:
    """Return `words` with `new_words` at `indices`, or None if that would be ungrammatical."""
    prefix = words[: indices[0]]
    suffix = tuple(words[index] for index in range(indices[0], len(words)) if index not in indices)
    previous_word = prefix[-1] if prefix else ""
    next_word = suffix[0] if suffix else ""
    first, last = new_words[0], new_words[-1]
    if last == next_word or first == previous_word:
        return None
    if part_of_speech == "verbs" and len(new_words) > 1:
        if next_word in _PARTICLES | _PREPOSITIONS and last in _PARTICLES | _PREPOSITIONS:
            return None
        if not suffix and last in _PREPOSITIONS - _PARTICLES:
            return None  # the preposition needs an object
        if next_word in _PRONOUNS and last in _PARTICLES and len(suffix) == 1:
            return (*prefix, *new_words[:-1], next_word, last)  # "shut it down"
    if previous_word in _DETERMINERS and first in _DETERMINERS | _PREPOSITIONS:
        return None
    if previous_word in ("a", "an"):
        starts_with_vowel = first.startswith(("a", "e", "i", "o", "un", "up"))
        prefix = (*prefix[:-1], "an" if starts_with_vowel else "a")
    return prefix + new_words + suffix


def _apply_rephrasing_rules(
    words: Words, thesaurus: Thesaurus, matched_spans: list[frozenset[int]]
) -> Iterator[PhraseEdit]:
    """Yield the edits of each rule that matches, and append its span to `matched_spans`.

    No rule applies once the last word is in one of `matched_spans`.
    """
    text = " ".join(words)
    for pattern, template, replacements in thesaurus.rephrasing_rules:
        match = pattern.search(text)
        if not match or any(len(words) - 1 in span for span in matched_spans):
            continue
        captured = match[1] if pattern.groups else ""
        if template.startswith("*") and not _is_noun_phrase(tuple(captured.split()), thesaurus):
            continue
        first_index = text.count(" ", 0, match.start())
        last_index = first_index + match[0].count(" ")
        span = frozenset({last_index} if captured else range(first_index, last_index + 1))
        matched_spans.append(span)
        for rank, replacement in enumerate(replacements):
            edited = (
                text[: match.start()] + replacement.replace("*", captured) + text[match.end() :]
            )
            yield PhraseEdit(
                words=tuple(edited.split()),
                replaced_indices=span,
                old_text=template.replace("*", "..."),
                new_text=replacement.replace("*", "..."),
                origin="synonym",
                cost=_BASE_COSTS["synonym"] + rank * _COST_PER_RANK,
            )


def _is_noun_phrase(words: Words, thesaurus: Thesaurus) -> bool:
    """Return whether `words` can be a noun phrase, as "lights" is in "lights off"."""
    entry = thesaurus.entries.get(words[:1], {})
    starts_with_verb = "verbs" in entry and "nouns" not in entry and len(words) > 1
    return not starts_with_verb and (_QUESTION_WORDS | _PREAMBLE_WORDS).isdisjoint(words)
