"""The syntax of each grammar format, imports, and the errors for invalid input."""

import random

import pytest

from fst_confuse.errors import ConfuseError, InputError
from fst_confuse.grammar import is_grammar, load_grammar

XML_RULE = '<rule id="main">{}</rule>'


def test_jsgf_tokens_comments_and_weights(compile_grammar, get_priors):
    grammar = compile_grammar(
        r"""/** doc */ public <a> = /3e0/ "new  york" {a \} b} // comment
        | /1f/ AC/DC "\"x\\" | /0/ never | /1/ <VOID> neither;"""
    )
    assert get_priors(grammar) == pytest.approx({"new york": 0.75, 'AC/DC "x\\': 0.25})
    assert grammar.locate_word("AC/DC").line == 3 and grammar.locate_word("never") is None


def test_repeat_probabilities(compile_grammar, get_priors):
    expected = {"x": 0.2, "x x": 0.16, "x x x": 0.64}
    assert get_priors(compile_grammar("$main = x<1-3 /0.8/>;", "abnf")) == pytest.approx(expected)
    item = '<item repeat="1-3" repeat-prob=".8">x</item>'
    assert get_priors(compile_grammar(XML_RULE.format(item), "grxml")) == pytest.approx(expected)
    assert compile_grammar("$main = x<1-3 /1/>;", "abnf").count == 3


def test_all_public_rules_are_start_rules_by_default(compile_grammar, get_priors):
    rules = "public <a> = one; public <b> = two | <c>; <c> = three;"
    assert get_priors(compile_grammar(rules)) == pytest.approx(
        {"one": 0.5, "two": 0.25, "three": 0.25}
    )
    assert get_priors(compile_grammar(rules, start="<c>")) == {"three": 1}
    with pytest.raises(InputError, match="rule <d> is not defined"):
        compile_grammar(rules, start="d")


def test_jsgf_imports(tmp_path, write_file, compile_grammar, get_priors):
    (tmp_path / "com").mkdir()
    write_file("com/pets.gram", "grammar com.pets; public <kind> = cat; <secret> = rat;")
    write_file("cars.jsgf", "grammar cars; public <kind> = van;")
    imports = "import <com.pets.*>; import <cars.kind>;"
    grammar = compile_grammar(f"{imports} public <a> = <pets.kind> <cars.kind> <mine.b>; <b> = x;")
    assert get_priors(grammar) == {"cat van x": 1}
    assert compile_grammar("public <a> = <com.pets.kind> <nato.letter>;").count == 26
    with pytest.raises(InputError, match=r"write <com.pets.kind> or <cars.kind>"):
        compile_grammar(f"{imports} public <a> = <kind>;")
    with pytest.raises(InputError, match="<secret> is private"):
        compile_grammar(f"{imports} public <a> = <secret>;")


def test_built_ins_can_be_referenced_from_every_format(compile_grammar, write_file):
    assert compile_grammar("$main = $<fst-confuse:numbers#1to99>;", "abnf").count == 99
    reference = '<ruleref uri="fst-confuse:digits#digit"/>'
    assert compile_grammar(XML_RULE.format(reference), "grxml").count == 10
    same_name_path = write_file(
        "digits.gram", "import <digits.digit>; public <pin> = <digit> <digit>;"
    )
    assert load_grammar(same_name_path).count == 100


@pytest.mark.parametrize(
    ("declaration", "encoding"),
    [("", "utf-8"), ("", "utf-8-sig"), ("", "utf-16"), (" ISO8859-1 fr", "latin-1")],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_encodings_and_line_endings(declaration, encoding, line_end, tmp_path):
    text = f"#JSGF V1.0{declaration};\ngrammar g; // note\npublic <a> = café;\n"
    (path := tmp_path / "g.gram").write_bytes(text.replace("\n", line_end).encode(encoding))
    grammar = load_grammar(path)
    assert (grammar.words, grammar.locate_word("café").line) == (("café",), 3)


def test_is_grammar_detects_names_suffixes_and_headers(write_file, tmp_path):
    for source in ("nato", "x.GRXML", write_file("g", "#JSGF V1.0;")):
        assert is_grammar(source)
    for other in (write_file("list.txt", "grammar"), "en-us", "-", tmp_path, "x" * 5000):
        assert not is_grammar(other)


@pytest.mark.parametrize(
    ("format_name", "rules", "message"),
    [
        ("jsgf", "public <a> = x <b> = y;", "may lack its ';'"),
        ("jsgf", "public <a> = (x | y;", "unexpected ';'.*'\\)'"),
        ("jsgf", "public <a> = x | | y;", "expected a word"),
        ("jsgf", "public <a> = x", "end of file"),
        ("jsgf", "public <a> = x {t;", "close the tag"),
        ("jsgf", "public <a> = /-1/ x | /1/ y;", "'-1' is not a weight"),
        ("jsgf", "public <a> = /nan/ x | /1/ y;", "not a weight"),
        ("jsgf", "public <a> = <colour>; <color> = red;", "did you mean <color>"),
        ("jsgf", "public <a> = x; <a> = y;", "already defined on line 2"),
        ("jsgf", "<a> = x;", "no rule is public"),
        ("jsgf", "public <a> = x <a>;", "no phrase"),
        ("jsgf", "public <a> = <NULL>;", "no phrase"),
        ("jsgf", "import <absent.*>; public <a> = x;", "cannot find the grammar 'absent'"),
        ("abnf", "$main = x<3-2>;", "backwards"),
        ("abnf", "$main = x<1-2 /7/>;", "from 0 to 1"),
        ("abnf", "$main = $<https://example.com/g.gram>;", "nothing is fetched"),
        ("abnf", "base <http://example.com/>; $main = $<g.gram>;", "nothing is fetched"),
        ("abnf", "$main = $<.>;", "cannot find"),
        ("grxml", XML_RULE.format('<item repeats="2">x</item>'), "no attribute 'repeats'"),
        ("grxml", XML_RULE.format("<one-of>x</one-of>"), "'x' directly inside <one-of>"),
        ("grxml", XML_RULE.format("R&D"), "not well-formed"),
    ],
)
def test_invalid_input_reports_the_line_and_the_cause(format_name, rules, message, compile_grammar):
    with pytest.raises(InputError, match=f":2: .*{message}"):
        compile_grammar(rules, format_name)


def test_only_internal_entities_are_expanded(write_grammar, write_file):
    secret = write_file("secret.txt", "secret")
    body = write_grammar(XML_RULE.format("&e;"), "grxml").read_text()

    def load_with_doctype(doctype):
        return load_grammar(write_file("entity.grxml", f"<!DOCTYPE grammar {doctype}>{body}"))

    assert load_with_doctype('[<!ENTITY e "plain">]').words == ("plain",)
    external_dtd = write_file("outside.dtd", '<!ENTITY e "outside">')
    for doctype in (f'[<!ENTITY e SYSTEM "{secret}">]', f'SYSTEM "{external_dtd}"'):
        with pytest.raises(InputError, match="nothing is fetched"):
            load_with_doctype(doctype)


FUZZ_SEEDS = {
    "jsgf": 'import <digits.*>; public <a> = /2/ [go] <b>+ {t} | /1/ "x y" <a>; <b> = (<digit>)*;',
    "abnf": '$main = /2/ [go]!en $b<1-2 /.5/> {t} | "x y" $main; $b = $<fst-confuse:digits#digit>;',
    "grxml": XML_RULE.format(
        '<one-of><item weight="2" repeat="0-2">go "x y"<tag>t</tag></item><item><token>z</token>'
        '<ruleref uri="#main"/></item></one-of>'
    ),
}
FUZZ_BYTES = [*b'<>()[]{}|*+/;=$"\\#-.!~&%09 \n\x00\xff']


@pytest.mark.parametrize("format_name", FUZZ_SEEDS)
def test_mutated_grammars_compile_or_raise_a_located_error(format_name, write_grammar):
    rng, path = random.Random(0), write_grammar(FUZZ_SEEDS[format_name], format_name)
    original, rejected_count = path.read_bytes(), 0
    for _ in range(400):
        content = bytearray(original)
        for _ in range(rng.randint(1, 3)):
            index, copy_start = rng.randrange(len(content)), rng.randrange(len(content))
            replacement = rng.choice(
                [b"", bytes([rng.choice(FUZZ_BYTES)]), content[copy_start : copy_start + 9]]
            )
            content[index : index + rng.randint(0, 3)] = replacement
        path.write_bytes(content)
        try:
            grammar = load_grammar(path, max_words=4)
        except ConfuseError as error:
            assert error.place.line, error
            rejected_count += 1
        else:
            assert grammar.matches(grammar.sample(1)[0])
    assert 40 < rejected_count < 390
