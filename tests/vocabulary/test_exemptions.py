"""Which pairs are exempt, for lists and grammars."""

import pytest

import fst_confuse as fc
from fst_confuse.phrases.pair import Pair, PhraseRef

LIGHTS = "lights on,{}\nlights off,{}\n"


@pytest.fixture(scope="module")
def classify_pair(tmp_path_factory):
    """A function that returns the exemption and the suggested option for a file's first pair.

    It asserts that both are the same in either order, and after saving and loading the lattice.
    """
    model, directory = fc.Model(), tmp_path_factory.mktemp("exemptions")

    def classify_first_pair(file_name, text, **options):
        (directory / file_name).write_text(text, encoding="utf-8")
        compiled = model.compile(directory / file_name, **options)
        compiled.save(directory / "v.lattice")
        results = set()
        for vocabulary in (compiled, model.compile(directory / "v.lattice")):
            equivalence = vocabulary.equivalence
            for indices in ((0, 1), (1, 0)):
                pair = Pair(*(PhraseRef(vocabulary.phrases, index) for index in indices))
                option = equivalence.suggest_exempting_option(pair)
                results.add((equivalence.get_exemption(pair), option))
        (result,) = results
        return result

    return classify_first_pair


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("phrase,meaning\n" + LIGHTS.format("x", "x"), "meaning"),
        ("phrase,Written Form\n" + LIGHTS.format("x", "x"), "meaning"),
        *[("phrase,meaning\n" + LIGHTS.format(x, x), None) for x in ("N/A", "-", "?", "(none)")],
        ("phrase,context\n" + LIGHTS.format("hall", "den"), "context"),
        ("phrase,context\n" + LIGHTS.format("Hall", "den; hall"), None),
        ("phrase,context\n" + LIGHTS.format("hall", "all"), None),
        ("phrase,context\n" + LIGHTS.format("hall", ""), None),
        ("phrase,meaning,context\nmute,x,\nmute,y,zoom", "context"),
        ("phrase,meaning,context\nmute,x,zoom\nmute,y,zoom", None),
        ("phrase,intent\nstop,x\nstop,y", None),
        ("open the door\nplease open door", "filler"),
        ("set a timer\nset timer", "filler"),
        ("phrase,meaning\nplay a song,x\nplay song,y", None),
        ("phrase,intent\nplay a song,x\nplay song,y", None),
        ("phrase,context\n" + LIGHTS.format("hall", "All screens"), None),
        ("phrase,context\n" + LIGHTS.format("said when entering", "said when leaving"), None),
        ("phrase,meaning,value\nfifteen,set,15\nfifty,set,50", None),
        ("take the a train\ntake the train", None),
        ("the\nplease", None),
        ("vitamin a\nvitamin", None),
        ("vitamin a tablets\nvitamin tablets", None),
        ("go to a two now\ngo to two now", None),
        ("take A tablets\ntake tablets", None),
        ("take a tablets\ntake tablets\ntake b tablets", None),
    ],
)
def test_list_exemptions(text, reason, classify_pair):
    assert classify_pair("v.csv", text) == (reason, None)


def test_synonym_sets_are_not_transitive(classify_pair):
    sets = [["right", "correct"], ["right", "starboard"]]
    assert classify_pair("v.txt", "correct\nstarboard", synonyms=sets)[0] is None
    assert classify_pair("v.txt", "right\nstarboard", synonyms=sets)[0] == "synonyms"


def test_numeric_meanings_are_local_to_their_file(write_file, cli):
    files = [
        write_file(f"{state}.csv", f"phrase,meaning\nlights {state},1") for state in ("on", "off")
    ]
    cli("check", *files, "--fail-above", 0.02, code=1)


def test_group_or_key_exempts_only_with_the_meaning_option(classify_pair):
    table = "phrase,Action Name,Group\n" + LIGHTS.format("x,y", "x,y")
    assert classify_pair("v.csv", table) == (None, "--meaning Group")
    assert classify_pair("v.csv", table, meaning="action name")[0] == "meaning"
    keys = '{"lights": ["lights on", "lights off"], "wake": ["computer"]}'
    assert classify_pair("v.json", keys) == (None, "--meaning key")
    assert classify_pair("v.json", keys, meaning="key")[0] == "meaning"
    with pytest.raises(fc.InputError, match="no 'colour' column"):
        classify_pair("v.csv", table, meaning="colour")


@pytest.mark.parametrize(
    ("body", "options", "expected"),
    [
        ("pump (on | off) {state}", {}, (None, "--tags values")),
        ("pump (on | off) {state}", {"tags": "values"}, ("tags", None)),
        ("pump (on {1} | off {0})", {}, (None, None)),
        ("set [a] timer", {}, ("filler", None)),
        ("set [a] timer {t}", {}, ("filler", None)),
        ("set [a {one}] timer", {}, (None, None)),
        ("gate [a] now", {}, (None, None)),
        ("go [a] two", {}, (None, None)),
        ("gate twenty [eight]", {}, (None, None)),
        ("(turn on | start) {go} it", {"synonyms": [["turn on", "start"]]}, ("synonyms", None)),
        ("shut the door | close door", {"synonyms": [["shut", "close"]]}, ("filler", None)),
    ],
)
def test_grammar_exemptions(body, options, expected, classify_pair):
    assert classify_pair("v.gram", f"public <c> = {body};", **options) == expected
