import pytest

from fst_confuse.analysis.lint import lint_grammar
from fst_confuse.lexicon import Lexicon


def list_problems(path, **options):
    return [(p.place.line, p.severity, p.kind) for p in lint_grammar(path, **options)]


def test_every_problem_is_listed_with_its_line(write_grammar):
    path = write_grammar("public <a> = <gone> | <lost>\n| zorblat\n| 東京;\n<spare> = x;")
    assert list_problems(path) == [
        (2, "error", "undefined-rule"),
        (2, "error", "undefined-rule"),
        (3, "warning", "unknown-word"),
        (4, "error", "unknown-word"),
        (5, "warning", "unused-rule"),
    ]
    assert (3, "error", "unknown-word") in list_problems(path, lexicon=Lexicon(guess=False))


def test_nonterminating_and_self_embedding_rules_are_reported(write_grammar):
    path = write_grammar("public <a> = go | <b>;\n<b> = on <b>;")
    assert list_problems(path) == [(3, "warning", "unused-word")]
    assert list_problems(write_grammar("public <a> = go | up <a> down;")) == [
        (2, "error", "invalid")
    ]


def test_multiword_homophones_are_found_among_billions_of_phrases(write_grammar):
    rules = "public <a> = <callsigns.callsign> (ice cream | i scream | for | four) <nato.letter>;"
    first, second = sorted(problem.message for problem in lint_grammar(write_grammar(rules)))
    assert first.startswith("'for' and 'four' sound identical, as in '")
    assert second.startswith("'i scream' and 'ice cream' sound identical")


def test_homophones_in_different_contexts_or_with_one_meaning_are_not_reported(write_grammar):
    assert (
        list_problems(write_grammar("$main = for me | four men | (gray | grey) {out=1};", "abnf"))
        == []
    )


@pytest.mark.parametrize(
    ("body", "options", "code"),
    [
        ("(gray | grey) {g}", [], 1),
        ("(gray | grey) {g}", ["--tags", "values"], 0),
        ("go [to | two] left", [], 1),
        ("stop {a} | stop {b}", [], 1),
        ("great ape | gray tape", [], 1),
        ("[the] door | window", [], 0),
    ],
)
def test_lint_and_check_agree(body, options, code, write_grammar, cli):
    path = write_grammar(f"public <a> = {body};")
    cli("grammar", "lint", path, *options, code=code)
    cli("check", path, "--fail-above", 0.45, *options, code=code)


def test_a_dtmf_grammar_is_not_treated_as_speech(write_file, cli):
    path = write_file("keys.abnf", "#ABNF 1.0;\nmode dtmf; public $a = 1 | 5 | 9 | #;")
    assert list_problems(path) == []
    assert "keypad" in cli("check", path, code=2).stderr
