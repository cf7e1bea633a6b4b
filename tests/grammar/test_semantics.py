import itertools
import random

import pytest

from fst_confuse.errors import SourceLocation
from fst_confuse.grammar import load_grammar, tree
from fst_confuse.grammar.linking import LinkedGrammar
from fst_confuse.grammar.loading import compile_linked
from fst_confuse.grammar.semantics import find_exemption

LOCATION = SourceLocation("here", 1)

# The rule body, two phrases, and whether they are synonyms when bare tags are values.
BARE_TAG_CASES = [
    ("(turn on | switch on) {on} it", "turn on it", "switch on it", True),
    ("(turn on) {on} | (switch on) { on }", "turn on", "Switch on", True),
    ("(turn on) {on} | (turn off) {off}", "turn on", "turn off", False),
    ("open {open} a (file | menu)", "open a file", "open a menu", False),
    ("turn on {on} | switch on {on}", "turn on", "switch on", False),
    ("start {on} | go", "start", "go", False),
    ("(one {1} | two {2})+", "one two", "two one", False),
    ("(one | zero {0})+", "one zero", "zero one", False),
    ("<digit> {out = rules.digit}", "five", "nine", False),
    ("<digit> {}", "five", "nine", False),
    ("(<digit> {}) {n}", "five", "nine", False),
    ("(<digit> {n}) {this.$value = $digit}", "five", "nine", False),
    ("(start | go) {on} | go {off}", "start", "go", False),
    ("((five | nine) [<a>]) {n}", "five", "nine", False),
    ("(five | nine | <NULL> {x})+ {n}", "five", "nine", False),
]
SCRIPT_CASES = [
    ('{out="y"} (yes | yeah)', "yes", "yeah", True),
    ("turn on {out='on';} | switch on {out = \"on\"}", "turn on", "switch on", True),
    ('go {out="a b"} | start {out="a  b"}', "go", "start", False),
    ('go {out="1"} | start {out=1}', "go", "start", False),
    ("$words {out=1}", "five", "nine", True),
    ("$words {out.a=1} {out.n=rules.words}", "five", "nine", False),
    ("$words {out=rules.latest()}", "five", "nine", False),
    ("(give | send) $words {out=rules.words}", "give five", "send five", True),
    ("$zero {out=rules.zero}", "zero", "oh", True),
    ("$zero {out=meta.zero.text}", "zero", "oh", False),
    ("$zero {out=read()}", "zero", "oh", False),
    ("$zero | $nought", "zero", "nought", True),
    ("($zero | $nought) {out=rules.zero}", "zero", "nought", False),
    ("(rome | nome) {out = meta.current().text} {out.done = 1}", "rome", "nome", False),
    ("(rome | nome) [now {out=1}]", "rome", "nome", False),
    ("(rome | nome) {}", "rome", "nome", False),
    ("(rome | nome) {city}", "rome", "nome", False),
    ("$odd {out=1}", "rome", "nome", False),
    ("{out=1} go {out=2} | start {out=2} {out=1}", "go", "start", False),
    ("(one {out+='1'} | two {out+='2'})<2>", "one two", "two one", False),
]
SCRIPT_RULES = """$words = five | nine; $zero = (zero | oh) {out=0}; $nought = nought {out=0};
$odd = (rome | nome) {log(meta.current().text)};"""


def are_synonyms(grammar, a, b):
    assert grammar.accepts(a) and grammar.accepts(b)
    assert grammar.relation(a, b) == grammar.relation(b, a)
    return grammar.relation(a, b) == "synonyms"


@pytest.mark.parametrize(("body", "a", "b", "expected"), BARE_TAG_CASES)
def test_bare_tags_exempt_only_as_values(body, a, b, expected, compile_grammar):
    grammar = compile_grammar(f"public <a> = {body}; <digit> = five | nine;", max_words=3)
    assert not are_synonyms(grammar, a, b)
    assert are_synonyms(grammar.with_tag_values(), a, b) == expected


@pytest.mark.parametrize(("body", "a", "b", "expected"), SCRIPT_CASES)
def test_scripts_exempt_only_provably_equal_results(body, a, b, expected, compile_grammar):
    grammar = compile_grammar(f"tag-format <semantics/1.0>; $main = {body}; {SCRIPT_RULES}", "abnf")
    assert are_synonyms(grammar, a, b) == are_synonyms(grammar.with_tag_values(), a, b) == expected


@pytest.mark.parametrize(
    ("tag_format", "by_default", "as_values"),
    [("", False, True), ("semantics/1.0-literals", True, True), ("swi/1.0", False, False)],
)
def test_exemption_depends_on_the_tag_format(tag_format, by_default, as_values, compile_grammar):
    header = f"tag-format <{tag_format}>;" if tag_format else ""
    grammar = compile_grammar(f"{header} $main = turn on {{on}} | switch on {{on}};", "abnf")
    assert are_synonyms(grammar, "turn on", "switch on") == by_default
    assert are_synonyms(grammar.with_tag_values(), "turn on", "switch on") == as_values


def test_a_phrase_with_too_many_parses_is_not_exempt(compile_grammar):
    grammar = compile_grammar("public <a> = (x {1} | x {2})+ (y | z) {3};", max_words=41)
    assert not are_synonyms(grammar.with_tag_values(), "x " * 40 + "y", "x " * 40 + "z")


def test_a_word_is_located_in_the_parses_of_its_phrase(compile_grammar):
    grammar = compile_grammar("public <a> = go left\n| turn\nleft\n| go left;")
    lines = [
        [location.line for location in locations] for locations in grammar.locate_words("turn left")
    ]
    assert lines == [[3], [4]]
    assert [location.line for location in grammar.locate_words("go left")[1]] == [2, 5]
    assert grammar.locate_words("turn right") == [[], []]


def test_a_plain_grammar_is_its_minimal_acceptor():
    grammar = load_grammar("digit-triples")
    lattice = grammar.semantic_lattice
    assert not grammar.has_semantics and lattice.semantic_labels == [()]
    assert len(lattice.arcs) == 30 and lattice.finals.tolist() == [[3, 0]]


@pytest.fixture
def compile_body(write_grammar):
    def compile_grammar_body(body, max_words=None):
        linked = LinkedGrammar(write_grammar("public <a> = x;"))
        linked.start_rules[0].body = body
        return compile_linked(linked, "tree", max_words)

    return compile_grammar_body


def make_command(text, *labels, **contexts):
    node = tree.SemanticNode(tree.make_word_sequence(text, LOCATION), labels)
    return tree.ContextNode(node, {key: frozenset(names) for key, names in contexts.items()})


@pytest.mark.parametrize(
    ("commands", "a", "b", "reason"),
    [
        ([make_command("a", "x=1", "y=2"), make_command("b", "y=2", "x=1")], "a", "b", "meaning"),
        ([make_command("a", "x=1", "x=2"), make_command("b", "x=2", "x=1")], "a", "b", None),
        ([make_command("a", "x=1"), make_command("a", "x=2")], "a", "a", None),
        (
            [make_command("a", "x=1"), make_command("a", "x=2"), make_command("b", "x=1")],
            "a",
            "b",
            "meaning",
        ),
        (
            [make_command("a", "x=1"), make_command("a", "x=2"), make_command("b", "x=3")],
            "a",
            "b",
            None,
        ),
        (
            [make_command("a", "x=1", app="p"), make_command("b", "x=2", app="q")],
            "a",
            "b",
            "context",
        ),
        ([make_command("a", "x=1", app="pq"), make_command("b", "x=2", app="q")], "a", "b", None),
        ([make_command("a", "x=1"), make_command("a", "x=2", app="q")], "a", "a", "context"),
        ([make_command("a", "x=1", os="p"), make_command("a", "x=2", app="q")], "a", "a", None),
    ],
)
def test_exemption_by_slots_and_contexts(commands, a, b, reason, compile_body):
    grammar = compile_body(tree.make_choice([(1.0, command) for command in commands]))
    assert (
        find_exemption(grammar.get_interpretations(a), grammar.get_interpretations(b), a == b)
        == reason
    )


def make_random_tree(rng, depth):
    kind = rng.randrange(6) if depth else 0
    children = tuple(make_random_tree(rng, depth - 1) for _ in range(2)) if kind else ()
    if kind < 2:
        return (
            tree.SequenceNode(children) if children else tree.WordNode(rng.choice("abc"), LOCATION)
        )
    if kind == 2:
        return tree.ChoiceNode(children, (1, 1))
    if kind == 3:
        return tree.RepeatNode(children[0], rng.randrange(2), rng.choice([1, 2]))
    return tree.SemanticNode(
        rng.choice([*children, tree.SequenceNode()]), (rng.choice("xy"),), kind == 4
    )


def enumerate_parses(node, is_significant=True):
    """Return every (words, semantic labels) pair of a tree, by brute force."""
    match node:
        case tree.WordNode(text):
            return {((text,), (f'"{text}',) if is_significant else ())}
        case tree.SequenceNode(children):
            paths = itertools.product(
                *(enumerate_parses(child, is_significant) for child in children)
            )
            return {
                (sum((words for words, _ in path), ()), sum((labels for _, labels in path), ()))
                for path in paths
            }
        case tree.ChoiceNode(children):
            return set().union(*(enumerate_parses(child, is_significant) for child in children))
        case tree.RepeatNode(child, min_count, max_count):
            repetitions = tuple(
                tree.SequenceNode((child,) * n) for n in range(min_count, max_count + 1)
            )
            return enumerate_parses(tree.ChoiceNode(repetitions), is_significant)
    tag_label = "{" + node.labels[0] + "}"
    return {
        (words, (*labels, tag_label))
        for words, labels in enumerate_parses(node.child, node.verbatim)
    }


@pytest.mark.parametrize("seed", range(60))
def test_the_semantic_lattice_has_exactly_the_parses_of_the_tree(seed, compile_body):
    rng = random.Random(seed)
    body = tree.ChoiceNode(
        (make_random_tree(rng, 3), tree.SemanticNode(tree.WordNode("a", LOCATION), ("z",))), (1, 1)
    )
    grammar = compile_body(body, rng.choice([2, 3, 20]))
    lattice, actual = grammar.semantic_lattice, set()
    paths = [(0, (), ())]
    for state, words, labels in paths:
        if state in lattice.finals[:, 0]:
            actual.add((words, labels))
        outgoing = lattice.arcs[lattice.arcs[:, 0] == state].tolist()
        assert len({(label, semantic_id) for _, label, semantic_id, _ in outgoing}) == len(outgoing)
        for _, label, semantic_id, target in outgoing:
            assert target > state
            arc_labels = lattice.semantic_labels[semantic_id]
            paths.append((target, (*words, grammar.words[label - 1]), labels + arc_labels))
    assert actual == {
        p for p in enumerate_parses(body) if 0 < len(p[0]) <= (grammar.max_words or 99)
    }
