"""Exempt phrases give equal results under a reference interpreter of SISR, on random grammars."""

import itertools
import random

RULE_NAMES = ["main", "p", "q"]
INNER_KINDS = ["sequence", "sequence", "choice", "choice", "optional", "tag"]
LEAF_KINDS = ["word", "word", "word", "tag", "rule"]


def make_random_body(rng, callable_rules, depth=2):
    """Return a (kind, value) tree of sequences, choices, references, tags and words."""
    kind = rng.choice(INNER_KINDS if depth else LEAF_KINDS)
    if kind in ("sequence", "choice"):
        return kind, [make_random_body(rng, callable_rules, depth - 1) for _ in range(2)]
    if kind == "optional":
        return "choice", [make_random_body(rng, callable_rules, depth - 1), ("sequence", [])]
    if kind == "rule" and callable_rules:
        return "rule", rng.choice(callable_rules)
    if kind == "tag":
        values = [
            "1",
            "2",
            "rules.latest()",
            "meta.current().text",
            *(f"rules.{r}" for r in callable_rules),
        ]
        tag = "tag", (rng.choice(["out", "out", "out.a", "out.b"]), rng.choice(["1", "1", *values]))
        return "sequence", rng.sample(
            [tag, make_random_body(rng, callable_rules, max(depth - 1, 0))], 2
        )
    return "word", rng.choice("abcdef")


def format_abnf(node):
    kind, value = node
    if kind in ("sequence", "choice"):
        return "(" + (" " if kind == "sequence" else " | ").join(map(format_abnf, value)) + ")"
    return {"word": value, "rule": f"${value}", "tag": "{" + "=".join(value) + "}"}[kind]


def enumerate_traces(node, bodies):
    """Return each path through a node, as its words, tags and (rule, words, result) in order."""
    kind, value = node
    if kind == "sequence":
        combinations = itertools.product(*(enumerate_traces(child, bodies) for child in value))
        return [list(itertools.chain(*combination)) for combination in combinations]
    if kind == "choice":
        return [trace for child in value for trace in enumerate_traces(child, bodies)]
    if kind == "rule":
        return [[("rule", (value, *parse))] for parse in evaluate_rule(value, bodies)]
    return [[node]]


def evaluate_rule(rule, bodies):
    """Yield the words and the SISR result of each parse of a rule."""
    for trace in enumerate_traces(bodies[rule], bodies):
        words = []
        for kind, value in trace:
            if kind == "word":
                words.append(value)
            elif kind == "rule":
                words += value[1]
        environment = {"1": 1, "2": 2, "meta.current().text": " ".join(words)}
        out, tagged = {}, False
        for kind, value in trace:
            if kind == "rule":
                environment["rules.latest()"] = environment[f"rules.{value[0]}"] = value[2]
            elif kind == "tag":
                tagged, operand = True, environment.get(value[1])
                if value[0] == "out":
                    out = operand
                elif isinstance(out, dict):
                    out = {**out, value[0]: operand}
        yield words, out if tagged else environment.get("rules.latest()", " ".join(words))


def test_exempt_phrases_have_equal_results(compile_grammar):
    exempt_count = 0
    for seed in range(250):
        rng = random.Random(seed)
        bodies = {
            rule: make_random_body(rng, RULE_NAMES[n + 1 :]) for n, rule in enumerate(RULE_NAMES)
        }
        bodies["main"] = "choice", [bodies["main"], ("rule", "p"), ("word", "z")]
        grammar = compile_grammar(
            " ".join(f"${r} = {format_abnf(body)};" for r, body in bodies.items()), "abnf"
        )
        results_by_phrase = {}
        for words, result in evaluate_rule("main", bodies):
            results_by_phrase.setdefault(" ".join(words), []).append(result)
        for a, b in itertools.combinations(filter(None, results_by_phrase), 2):
            if grammar.relation(a, b) == "synonyms":
                exempt_count += 1
                assert all(x == y for x in results_by_phrase[a] for y in results_by_phrase[b]), (
                    seed,
                    a,
                    b,
                )
    assert exempt_count > 100
