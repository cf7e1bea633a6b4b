"""Static checks of a grammar: undefined or unused rules and words, and homophones."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from fst_confuse.errors import ConfuseError, InputError, SourceLocation
from fst_confuse.files import Source
from fst_confuse.grammar import tree
from fst_confuse.grammar.linking import LinkedGrammar
from fst_confuse.grammar.loading import compile_linked
from fst_confuse.grammar.network import find_strong_components
from fst_confuse.lexicon import Lexicon
from fst_confuse.model import Model
from fst_confuse.phones import BOUNDARY
from fst_confuse.phrases.word_alignment import count_common_affixes
from fst_confuse.readers.openfst import is_fst
from fst_confuse.vocabulary.vocabulary import Vocabulary


@dataclass(frozen=True)
class Problem:
    """One diagnostic of `lint_grammar`.

    Attributes:
        place: The source file and line.
        severity: An error makes the grammar unusable, or two of its phrases indistinguishable.
        kind: undefined-rule, invalid, unused-rule, unused-word, unknown-word or homophones.
        message: The cause and the remedy.
    """

    place: SourceLocation
    severity: Literal["error", "warning"]
    kind: str
    message: str

    def __str__(self) -> str:
        return f"{self.place}: {self.severity}: {self.message}"


def lint_grammar(
    source: Source,
    *,
    model: Model | None = None,
    lexicon: Lexicon | None = None,
    start: str | None = None,
    max_words: int | None = None,
    synonyms: Source | Iterable[Iterable[str]] | None = None,
    tags: str | None = None,
) -> list[Problem]:
    """Return every problem of a grammar, sorted by file and line.

    If the grammar compiles, its homophones are those that `check` finds with the same `model`, or
    with the default model and this `lexicon`. The other options are those of `Model.compile`.

    Raises:
        InputError: If the file cannot be parsed.
    """
    model = model or Model(lexicon=lexicon)
    if is_fst(source):  # an FST has no rules to check
        vocabulary = model.compile(source, start=start, max_words=max_words, synonyms=synonyms)
        return list(_check_homophones(vocabulary, SourceLocation(str(source))))
    linked = LinkedGrammar(source, start)
    file_location = SourceLocation(linked.document.file)
    is_voice_mode = linked.document.mode == "voice"
    language = linked.document.language if is_voice_mode else None
    lexicon = model.with_defaults(language=language).lexicon
    problems = [
        Problem(error.place or file_location, "error", "undefined-rule", error.message)
        for error in linked.errors
    ]
    problems += _check_unused_rules(linked)
    words = _find_first_word_uses(linked)
    grammar = None
    if not linked.errors:
        try:
            grammar = compile_linked(linked, str(source), max_words)
        except InputError as error:
            location = error.place or file_location
            problems.append(Problem(location, "error", "invalid", error.message))

    lexicon.prefetch(word.text for word in words)
    for word in words:
        if grammar and not grammar.locate_word(word.text):
            if not max_words:
                message = f"{word.text!r} is in no phrase; look for VOID or recursion with no end"
                problems.append(Problem(word.location, "warning", "unused-word", message))
        elif is_voice_mode and (problem := _check_pronunciation(word, lexicon)):
            problems.append(problem)
    if grammar and is_voice_mode and all(problem.severity != "error" for problem in problems):
        vocabulary = model.compile(grammar, synonyms=synonyms, tags=tags)
        problems += _check_homophones(vocabulary, file_location)
    return sorted(
        set(problems),
        key=lambda problem: (problem.place.file, problem.place.line or 0, problem.message),
    )


def _find_reachable_rules(
    linked: LinkedGrammar, roots: list[tree.GrammarRule]
) -> set[tree.GrammarRule]:
    components = find_strong_components(roots, linked.dependencies.__getitem__)
    return {rule for component in components for rule in component}


def _check_unused_rules(linked: LinkedGrammar) -> Iterator[Problem]:
    document = linked.document
    roots = [
        rule
        for rule in document.rules.values()
        if rule.public or (document.root and rule.name == document.root.name)
    ]
    reachable_rules = _find_reachable_rules(linked, roots + linked.start_rules)
    for rule in document.rules.values():
        if rule not in reachable_rules:
            message = f"rule <{rule.name}> is never used; use it, make it public or remove it"
            yield Problem(rule.location, "warning", "unused-rule", message)


def _find_first_word_uses(linked: LinkedGrammar) -> list[tree.WordNode]:
    """Return the first node of each word in the rules reachable from the start rules."""
    reachable_rules = _find_reachable_rules(linked, linked.start_rules)
    first_uses: dict[str, tree.WordNode] = {}
    for rule in linked.dependencies:
        if rule not in reachable_rules:
            continue
        for node in tree.walk_tree(rule.body):
            if isinstance(node, tree.WordNode):
                first_uses.setdefault(node.text.casefold(), node)
    return list(first_uses.values())


def _check_pronunciation(node: tree.WordNode, lexicon: Lexicon) -> Problem | None:
    """Return an error if the word has no pronunciation, and a warning if it has a predicted one."""
    try:
        word = lexicon.word(node.text)
    except ConfuseError as error:
        return Problem(node.location, "error", "unknown-word", error.message)
    if not word.guessed:
        return None
    base_phones = lexicon.alphabet.base_phones
    pronunciation = " ".join(base_phones[phone] for phone in word.forms[0] if phone != BOUNDARY)
    message = (
        f"no lexicon has {node.text!r}, so it is guessed as /{pronunciation}/; "
        "add it to a --lexicon file"
    )
    return Problem(node.location, "warning", "unknown-word", message)


def _check_homophones(
    vocabulary: Vocabulary, default_location: SourceLocation
) -> Iterator[Problem]:
    """Yield an error for each pair of homophones, located at the first word that differs."""
    for pair in vocabulary.homophones():
        first, second = (" ".join(words) for words in pair.difference)
        if pair.a == pair.b:
            cause = f"{pair.a!r} has two meanings"
        elif first and {first, second} != {pair.a, pair.b}:
            cause = f"{first!r} and {second!r} sound identical, as in {pair.a!r} and {pair.b!r}"
        else:
            cause = f"{pair.a!r} and {pair.b!r} sound identical"
        option = vocabulary.equivalence.suggest_exempting_option(pair)
        remedy = f"pass {option} if they mean the same" if option else "give them one meaning"
        word_locations = vocabulary.grammars[0].locate_words(pair.b)
        prefix_length, _ = count_common_affixes(pair.a.split(), pair.b.split())
        word_index = min(prefix_length, len(word_locations) - 1)
        location = next(reversed(word_locations[word_index]), default_location)
        yield Problem(location, "error", "homophones", f"{cause}; reword one, or {remedy}")
