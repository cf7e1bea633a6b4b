"""Compare the compiler with a brute-force expansion of random grammars, in each format."""

import itertools
import json
import math
import random
from collections import Counter

import numpy as np
import pytest

from fst_confuse import fsts
from fst_confuse.errors import InputError
from fst_confuse.grammar import Grammar, load_grammar

WORDS = "abc"
MAX_WORDS = 4


def make_random_tree(rng, rules, depth):
    """Return a grammar as nested tuples, independent of the package's syntax tree."""
    kind = rng.choice(["series", "choice", "choice", "repeat", "tag", "leaf"]) if depth else "leaf"
    children = [make_random_tree(rng, rules, depth - 1) for _ in range(3 if kind != "leaf" else 0)]
    if kind == "series":
        return kind, children[: rng.randint(2, 3)]
    if kind == "choice":
        return kind, [(rng.choice([1, 1, 2, 0.5]), child) for child in children]
    if kind == "repeat":
        return (
            kind,
            children[0],
            *rng.choice([(0, 1), (0, None), (1, None), (0, 2), (2, 3), (0, 0)]),
        )
    if kind == "tag":
        return kind, children[0]
    name = rng.choice([*WORDS * 4, *rules * 2, "NULL", "VOID"])
    return ("word" if name in WORDS else "rule"), name


def concatenate_strings(left, right):
    result = Counter()
    for (a, p), (b, q) in itertools.product(left.items(), right.items()):
        if len(a + b) <= MAX_WORDS:
            result[a + b] += p * q
    return result


def mix_distributions(weighted):
    total = Counter()
    for weight, strings in weighted:
        total.update({string: weight * p for string, p in strings.items()})
    return total


def expand_tree(tree, rules):
    """Return the probability of each string of at most MAX_WORDS words."""
    match tree:
        case "word", word:
            return {word: 1}
        case "rule", name:
            return {"NULL": {"": 1}, "VOID": {}, **rules}[name]
        case "tag", child:
            return expand_tree(child, rules)
        case "series", children:
            strings = {"": 1}
            for child in children:
                strings = concatenate_strings(strings, expand_tree(child, rules))
            return strings
        case "choice", children:
            total = sum(weight for weight, _ in children)
            return mix_distributions(
                (weight / total, expand_tree(child, rules)) for weight, child in children
            )
    _, child, min_count, max_count = tree
    single, powers = expand_tree(child, rules), [{"": 1}]
    for _ in range(60 if max_count is None else max_count):
        powers.append(concatenate_strings(powers[-1], single))
    return mix_distributions(
        (0.5 ** (extra + 1) if max_count is None else 1 / (max_count - min_count + 1), strings)
        for extra, strings in enumerate(powers[min_count:])
    )


def format_expansion(tree, reference_template, format_repeat):
    """Format a tree as JSGF or ABNF, which differ only in references and repeats."""

    def format_child(child):
        return format_expansion(child, reference_template, format_repeat)

    match tree:
        case "word", word:
            return word
        case "rule", name:
            return reference_template.format(name)
        case "tag", child:
            return f"({format_child(child)} {{t}})"
        case "series", children:
            return f"({' '.join(map(format_child, children))})"
        case "choice", children:
            alternatives = (f"/{weight}/ {format_child(child)}" for weight, child in children)
            return f"({' | '.join(alternatives)})"
    return format_repeat(format_child(tree[1]), *tree[2:])


def format_abnf_repeat(child, min_count, max_count):
    return f"({child})<{min_count}-{'' if max_count is None else max_count}>"


def format_jsgf_repeat(child, min_count, max_count):
    if max_count is None:
        return f"{child}+" if min_count else f"{child}*"
    if max_count == 1:
        return f"[{child}]"
    return f"({' | '.join('<NULL>' + f' {child}' * n for n in range(min_count, max_count + 1))})"


def format_grxml(tree):
    match tree:
        case "word", word:
            return f" {word} "
        case "rule", name:
            return f'<ruleref special="{name}"/>' if name.isupper() else f'<ruleref uri="#{name}"/>'
        case "tag", child:
            return f"<item>{format_grxml(child)}<tag>t</tag></item>"
        case "series", children:
            return "".join(map(format_grxml, children))
        case "choice", children:
            items = (
                f'<item weight="{weight}">{format_grxml(child)}</item>'
                for weight, child in children
            )
            return f"<one-of>{''.join(items)}</one-of>"
    max_count = "" if tree[3] is None else tree[3]
    return f'<item repeat="{tree[2]}-{max_count}">{format_grxml(tree[1])}</item>'


RULE_FORMATTERS = {
    "jsgf": lambda name, tree: f"<{name}> = {format_expansion(tree, '<{}>', format_jsgf_repeat)};",
    "abnf": lambda name, tree: f"${name} = {format_expansion(tree, '${}', format_abnf_repeat)};",
    "grxml": lambda name, tree: f'<rule id="{name}">{format_grxml(tree)}</rule>',
}


def normalize_distribution(strings):
    total = sum(p for string, p in strings.items() if string)
    return {" ".join(string): p / total for string, p in strings.items() if string}


@pytest.mark.parametrize("seed", range(60))
def test_phrases_and_priors_equal_a_brute_force_expansion(seed, compile_grammar, get_priors):
    rng = random.Random(seed)
    trees = {"sub": make_random_tree(rng, [], 2), "main": make_random_tree(rng, ["sub"], 3)}
    expected = normalize_distribution(
        expand_tree(trees["main"], {"sub": expand_tree(trees["sub"], {})})
    )
    for format_name, format_rule in RULE_FORMATTERS.items():
        rules = "\n".join(itertools.starmap(format_rule, trees.items()))
        if not expected:
            with pytest.raises(InputError, match="phrase"):
                compile_grammar(rules, format_name, start="main", max_words=MAX_WORDS)
            continue
        grammar = compile_grammar(rules, format_name, start="main", max_words=MAX_WORDS)
        assert get_priors(grammar) == pytest.approx(expected, rel=1e-8)
        assert grammar.count == len(expected)
        assert set(grammar.words) == set(" ".join(expected).split())
        for words in itertools.product(WORDS, repeat=3):
            assert grammar.matches(words) == grammar.accepts(words) == (" ".join(words) in expected)


@pytest.mark.parametrize("seed", range(30))
def test_recursion_equals_the_fixed_point_of_the_rules(seed, compile_grammar, get_priors):
    rng = random.Random(seed)
    directions = [[1], [-1], [1, -1]][seed % 3]
    names = ["main", "other"] if len(directions) == 1 else ["main"]

    def make_recursive_alternative():
        neighbor = ("choice", [(1, ("word", rng.choice(WORDS))), (1, make_random_tree(rng, [], 0))])
        wrap_reference = rng.choice(
            [lambda r: r, lambda r: ("tag", r), lambda r: ("repeat", r, 0, 1)]
        )
        return "series", [neighbor, wrap_reference(("rule", rng.choice(names)))][
            :: rng.choice(directions)
        ]

    trees = {
        name: (
            "choice",
            [
                (3, ("word", rng.choice(WORDS))),
                (1, make_recursive_alternative()),
                (2, make_recursive_alternative()),
            ],
        )
        for name in names
    }
    strings = {name: {} for name in names}
    for _ in range(40):
        strings = {name: expand_tree(tree, strings) for name, tree in trees.items()}
    rules = "\n".join(itertools.starmap(RULE_FORMATTERS["jsgf"], trees.items()))
    grammar = compile_grammar(rules, start="main", max_words=MAX_WORDS)
    expected = normalize_distribution(strings["main"])
    assert get_priors(grammar).keys() == expected.keys()
    # With mixed recursion, the fixed point counts each derivation order; the compiler does not.
    if len(directions) == 1:
        assert get_priors(grammar) == pytest.approx(expected, rel=1e-6)


def test_recursion_at_both_ends_of_one_rule_is_regular(compile_grammar, get_priors):
    grammar = compile_grammar("public <a> = x | <a> and <a>;", max_words=5)
    assert set(get_priors(grammar)) == {"x", "x and x", "x and x and x"}


@pytest.mark.parametrize(
    "rules",
    [
        "public <a> = x | open <a> close;",
        "public <a> = x | open <b>; <b> = <a> close;",
        "public <a> = x | open <a>+;",
    ],
)
def test_a_grammar_that_is_not_finite_state_names_the_rule(rules, compile_grammar):
    with pytest.raises(InputError, match=r"mine.jsgf:2: rule <[ab]> is not finite-state"):
        compile_grammar(rules)


def test_the_fst_is_deterministic_sorted_and_stochastic():
    grammar = load_grammar("atc-commands")
    arcs = fsts.to_arcs(grammar.fst)
    assert arcs.start == 0 and (arcs.source < arcs.target).all() and arcs.ilabel.min() == 1
    assert len(set(zip(arcs.source, arcs.ilabel, strict=True))) == len(arcs.source)
    outgoing_mass = np.bincount(arcs.source, np.exp(-arcs.cost), len(arcs.final))
    assert outgoing_mass + np.exp(-arcs.final) == pytest.approx(1, abs=1e-12)
    assert fsts.determinize_output(grammar.fst).num_states() >= grammar.fst.num_states()
    (words,) = grammar.sample(1)
    path = fsts.compose(
        fsts.build_linear_acceptor([grammar.words.index(w) + 1 for w in words]), grammar.fst
    )
    assert math.exp(fsts.log_total(path)) == pytest.approx(grammar.prior(words))


def test_an_infinite_grammar_logs_its_length_limit_and_covers_every_alternative(
    compile_grammar, caplog
):
    assert compile_grammar("public <a> = x+;").count == 10
    assert "infinite" in caplog.text and "10 words" in caplog.text
    long_phrase = " ".join("abcdefghijklmn")
    grammar = compile_grammar(f"public <a> = x+ | {long_phrase};")
    assert grammar.max_words == 14 and grammar.accepts(long_phrase)
    assert grammar.matches("x " * 20) and not grammar.accepts("x " * 20)
    assert compile_grammar(f"public <a> = {long_phrase};").max_words is None


def test_phrases_that_differ_only_in_case_are_merged(compile_grammar, get_priors):
    assert get_priors(compile_grammar("public <a> = Go Left | go left;")) == {"Go Left": 1}


def test_a_tiny_prior_does_not_lose_the_phrase(compile_grammar):
    grammar = compile_grammar("$main = (/1e-99/ x | /1/ y)<100>;", "abnf")
    assert grammar.count == 2**100 and grammar.accepts("x " * 100)


def test_overlapping_weighted_repeats_keep_exact_phrases_and_close_priors(compile_grammar, caplog):
    first, second = {"a": 1, "b": 2, "c": 7}, {"a": 5, "b": 4, "c": 1}
    repeats = (
        " | ".join(f"/{w}/ {word}" for word, w in weights.items()) for weights in (first, second)
    )
    grammar = compile_grammar("public <a> = ({})* ({})*;".format(*repeats), max_words=14)
    assert grammar.count == sum(3**length for length in range(1, 15))
    assert "approximate" in caplog.text
    total = sum((length + 1) / 2**length for length in range(1, 15))
    for words in grammar.sample(200):
        splits = sum(
            math.prod([*map(first.get, words[:n]), *map(second.get, words[n:])])
            for n in range(len(words) + 1)
        )
        exact = splits / 20 ** len(words) / total
        assert abs(math.log(grammar.prior(words) / exact)) < 0.05 * len(words)


def test_samples_follow_the_priors_and_the_seed(compile_grammar):
    grammar = compile_grammar("public <a> = /3/ yes | /1/ no [thanks];")
    samples = grammar.sample(4000, 1)
    assert samples == grammar.sample(4000, 1) != grammar.sample(4000, 2)
    frequencies = {words: count / 4000 for words, count in Counter(samples).items()}
    assert frequencies == pytest.approx(dict(grammar.phrases()), abs=0.025)


def test_a_grammar_round_trips_through_storage(compile_grammar, get_priors):
    grammar = compile_grammar("public <a> = [please] (/2/ start | /1/ go) {on} now+;", max_words=4)
    header, arrays = grammar.with_tag_values().to_stored()
    copy = Grammar.from_stored(json.loads(json.dumps(header)), arrays)
    assert get_priors(copy) == get_priors(grammar)
    assert (copy.max_words, copy.locate_word("GO")) == (4, grammar.locate_word("go"))
    assert copy.relation("start now", "go now") == "synonyms"
    assert copy.locate_words("go now") == grammar.locate_words("go now")
    with pytest.raises(InputError, match="damaged"):
        Grammar.from_stored(header, {**arrays, "arcs": arrays["arcs"] + 50})
