"""Grammars over a limit are rejected within 2 GB of address space."""

import resource
import subprocess
import sys

import pytest

from fst_confuse.errors import LimitError

BILLION_LAUGHS = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
DOUBLING_RULES = "".join(f"<r{n + 1}> = <r{n}> | <r{n}> <r{n}>;" for n in range(60))
TAGGED_RULE_CHAIN = "".join(f"<r{n + 1}> = <r{n}> {{t}};" for n in range(3000))
XML_RULE = '<rule id="main">{}</rule>'

# The format, the text before the header, the rules, and a substring of the error message.
OVER_LIMIT_CASES = {
    "brackets": ("jsgf", "", f"public <a> = {'(' * 10**5}x{')' * 10**5};", "200 deep"),
    "stars": ("jsgf", "", f"public <a> = x{'*' * 5000};", "200 deep"),
    "tags": ("jsgf", "", f"<r0> = x; {TAGGED_RULE_CHAIN} public <a> = <r3000>;", "200 deep"),
    "doubling": ("jsgf", "", f"<r0> = x; {DOUBLING_RULES} public <a> = <r60>;", "3,000,000 nodes"),
    "size": ("jsgf", "", f"public <a> = {'x ' * 6 * 10**6};", "10 MB"),
    "tokens": ("jsgf", "", f"public <a> = {'x|' * 10**6}x;", "1,000,000 tokens"),
    "options": ("abnf", "", f"$main = {'[' * 10**5}x{']' * 10**5};", "200 deep"),
    "repeat": ("abnf", "", f"$main = x<0-{'9' * 5000}>;", "at most 10,000"),
    "repeats": ("abnf", "", "$main = ((x<1000>)<1000>)<1000>;", "3,000,000 nodes"),
    "length": ("abnf", "", "$main = x<5000>;", "200 words"),
    "states": ("abnf", "", "$main = (a | b)<0-40> a (a | b)<40>;", "steps"),
    "items": ("grxml", "", XML_RULE.format("<item>" * 10**5 + "</item>" * 10**5), "200 deep"),
    "laughs": (
        "grxml",
        f'<!DOCTYPE g [<!ENTITY e0 "ha">{BILLION_LAUGHS}]>',
        XML_RULE.format("&e12;"),
        "entit",
    ),
    "wide": ("grxml", f'<!DOCTYPE g [<!ENTITY e "{"x" * 10**5}">]>', "&e;" * 10**5, "entit"),
}


def set_resource_limits():
    resource.setrlimit(resource.RLIMIT_AS, (2 * 10**9,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (60, 60))  # a timeout in CPU seconds


@pytest.mark.parametrize("name", OVER_LIMIT_CASES)
def test_a_grammar_over_a_limit_is_rejected(name, write_grammar):
    format_name, prologue, rules, message = OVER_LIMIT_CASES[name]
    path = write_grammar(rules, format_name)
    path.write_text(prologue + path.read_text())
    command = [sys.executable, "-m", "fst_confuse", "grammar", "count", path]
    result = subprocess.run(command, capture_output=True, text=True, preexec_fn=set_resource_limits)
    assert result.returncode == 2, result.stderr
    assert result.stderr.startswith(f"error: {path}") and message in result.stderr


def test_grammars_just_within_the_limits_compile(compile_grammar):
    assert compile_grammar(f"public <a> = {'(' * 190}x{')' * 190};").count == 1
    assert compile_grammar(
        XML_RULE.format('<item repeat="1">' * 190 + "x" + "</item>" * 190), "grxml"
    ).count
    assert compile_grammar("$main = (a | b)<200>;", "abnf").count == 2**200
    assert compile_grammar("$main = x<1-10000>;", "abnf", max_words=3).count == 3
    chain = "".join(f"<r{n + 1}> = <r{n}>;" for n in range(3000))
    assert compile_grammar(f"<r0> = x; {chain} public <a> = <r3000>;").count == 1
    with pytest.raises(LimitError, match="--max-words"):
        compile_grammar("public <a> = x+;", max_words=201)
