"""User-supplied L, R and C: as Python values, pynini FSTs and OpenFst files."""

import math

import numpy as np
import pynini
import pytest
import pywrapfst

from fst_confuse import InputError, Model, fsts

PHRASES = ["five", "nine", "writer", "rider", "next stop", "for 101"]
FLAP = "{t d} -> dx / stressed _ unstressed"
TABLE = [[72, 18, 10], [27, 63, 10], [6, 4, 0]]


def build_symbolic_fst(arcs, finals, arc_type="standard"):
    """Build an FST from (source, target, input symbol, output symbol, probability) arcs."""
    tables = [pywrapfst.SymbolTable(), pywrapfst.SymbolTable()]
    fst = pynini.Fst(arc_type)
    fst.add_states(max(max(arc[:2]) for arc in arcs) + 1)
    for table in tables:
        table.add_symbol("<eps>")
    for source, target, input_symbol, output_symbol, probability in arcs:
        cost = pynini.Weight(fst.weight_type(), -math.log(probability))
        labels = tables[0].add_symbol(input_symbol), tables[1].add_symbol(output_symbol)
        fst.add_arc(source, pynini.Arc(*labels, cost, target))
    for state in finals:
        fst.set_final(state)
    return fst.set_start(0).set_input_symbols(tables[0]).set_output_symbols(tables[1])


def compute_scores(model, phrases=PHRASES):
    vocabulary = model.compile(phrases)
    return np.array([vocabulary.matrix(score).scores for score in ("forward", "bhattacharyya")])


def test_dictionary_array_and_rule_text_give_the_worked_example_values():
    model = Model(lexicon={"a": "x y", "b": ["y x"]}, channel=("x y <eps>", TABLE))
    assert model.compare("a", "b").forward == pytest.approx(0.046527, rel=1e-4)
    with_rules = Model(
        lexicon={"a": "x x", "b": "y x"}, channel=("x y <eps>", TABLE), rules="x -> y / x _"
    )
    assert with_rules.compare("a", "b").forward == pytest.approx(0.046527, rel=1e-4)
    assert Model(lexicon={"a": {"ey1": 3, "aa1": 1}}).lexicon.word("a").weights == (0.75, 0.25)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"lexicon": {"a": 3}}, "entry for 'a'"),
        ({"channel": np.eye(3)}, r"\(phones, cells\)"),
        ({"channel": ("x y", [[1, np.nan], [1, 1]])}, "nan cannot be a count"),
        (
            {"channel": build_symbolic_fst([(0, 1, "p", "p", 1), (1, 0, "p", "t", 1)], [0])},
            "has memory",
        ),
        ({"channel": pynini.cross("a", "b")}, "no symbol tables"),
        ({"rules": build_symbolic_fst([(0, 0, "<eps>", "t", 0.5)], [0])}, "never ends"),
        ({"rules": build_symbolic_fst([(0, 0, "t", "tt", 1)], [0])}, "'tt' is not a phone"),
        ({"rules": build_symbolic_fst([(0, 0, "t", "d", 1)], [0])}, "no path for 'five'"),
        (
            {"lexicon": build_symbolic_fst([(0, 1, "to", "t", 1), (1, 2, "go", "g", 1)], [1, 2])},
            "beside",
        ),
        ({"lexicon": pynini.Fst()}, "accepts nothing"),
    ],
)
def test_invalid_component_is_rejected_with_the_reason(arguments, message):
    with pytest.raises(InputError, match=message):
        Model(**arguments).compare("five", "nine").forward  # noqa: B018


@pytest.mark.parametrize(
    ("options", "phrases"),
    [
        ({"rules": "connected", "snr": 6}, PHRASES),
        ({"rules": FLAP + " @ 0.7"}, PHRASES),
        ({"language": "de", "rules": "t -> 0 / _ # @ 0.3"}, ["zwei", "drei", "Tür auf", "acht"]),
    ],
)
def test_exported_fsts_give_the_same_scores(tmp_path, options, phrases):
    model = Model(**options)
    model.compile(phrases).export(tmp_path)
    files = {"lexicon": "L", "rules": "R", "channel": "C"}
    files = {component: tmp_path / f"{name}.fst" for component, name in files.items()}
    objects = {component: pynini.Fst.read(path) for component, path in files.items()}
    texts = {component: path.with_suffix(".att") for component, path in files.items()}
    for component, path in texts.items():
        path.write_text(objects[component].print())
    for components in (files, objects, texts):
        reloaded = Model(**components, language=options.get("language"), guess=False)
        np.testing.assert_allclose(
            compute_scores(reloaded, phrases), compute_scores(model, phrases), rtol=1e-3
        )
    reloaded.compile(phrases).save(tmp_path / "reloaded.lattice")
    stored = Model().compile(tmp_path / "reloaded.lattice").matrix("forward").scores
    np.testing.assert_allclose(stored, compute_scores(model, phrases)[0], rtol=1e-3)


def test_kaldi_silence_position_suffixes_and_disambiguation_symbols_are_removed():
    arcs = [
        (0, 1, "<eps>", "<eps>", 0.5), (0, 2, "<eps>", "<eps>", 0.5), (2, 1, "SIL", "<eps>", 1),
        (1, 1, "#0", "#0", 1), (1, 3, "T_B", "to", 0.75), (3, 4, "UW1_E", "<eps>", 1),
        (1, 5, "T_B", "to", 0.25), (5, 4, "AH0_E", "<eps>", 1),
        (4, 1, "#1", "<eps>", 0.5), (4, 2, "#1", "<eps>", 0.5), (1, 1, "SPN_S", "<unk>", 1),
    ]  # fmt: skip
    word = Model(lexicon=build_symbolic_fst(arcs, [1])).lexicon.word("to")
    expected = {("t", "uw1"): 0.75, ("t", "ax0"): 0.25}
    assert dict(zip(word.forms, word.weights, strict=True)) == pytest.approx(expected)


def test_a_string_map_is_a_lexicon():
    model = Model(lexicon=pynini.string_map([("zorp", "z er1 p"), ("zorps", "z er1 p s")]))
    assert model.lexicon.word("zorp").forms == (("z", "er1", "p"),)


def test_unweighted_rule_fst_is_normalized():
    identity_arcs = [(0, 0, phone, phone, 1) for phone in "f ay v n".split()]
    from_fst = Model(rules=build_symbolic_fst([*identity_arcs, (0, 0, "v", "f", 1)], [0]))
    from_text = Model(rules="v -> f @ 0.5")
    words = ["five", "nine five"]
    np.testing.assert_allclose(
        compute_scores(from_fst, words), compute_scores(from_text, words), rtol=1e-5
    )


def test_rule_fst_cannot_delete_word_boundaries():
    identity_arcs = [(0, 0, phone, phone, 1) for phone in "f ay v n".split()]
    deletion_arc, words = (0, 0, "#", "<eps>", 1), ["five", "nine five"]
    from_fst = Model(rules=build_symbolic_fst([*identity_arcs, deletion_arc], [0]))
    np.testing.assert_allclose(
        compute_scores(from_fst, words), compute_scores(Model(), words), rtol=1e-5
    )
    with pytest.raises(InputError, match="deletes the #"):
        compute_scores(
            Model(
                rules=build_symbolic_fst([*identity_arcs, deletion_arc, (0, 0, "#", "#", 1)], [0])
            ),
            words,
        )


@pytest.mark.parametrize("phones", [["F", "AY1", "V"], [["f", "ay1", "v"]]])
def test_pronunciation_may_be_a_list_of_phones(phones):
    assert Model(lexicon={"zorp": phones}).compare("zorp", "five").homophones


def test_partial_channel_fst_warns_about_uncovered_phones(caplog):
    Model(channel=build_symbolic_fst([(0, 0, a, b, 0.5) for a in "fv" for b in "fv"], [0])).channel  # noqa: B018
    assert "no arcs for p t k" in caplog.text


def test_closure_of_edits_is_a_memoryless_channel():
    edits = [(0, 1, a, b, 0.8 if a == b else 0.2) for a in "xy" for b in "xy"]
    closure = fsts.to_log64(build_symbolic_fst(edits, [1])).closure()
    model = Model(lexicon={"a": "x y", "b": "y y"}, channel=closure)
    np.testing.assert_allclose(
        model.channel.get_confusion_matrix(), [[0.8, 0.2], [0.2, 0.8]], rtol=1e-6
    )
    assert model.compare("a", "b").forward == pytest.approx(0.16, rel=1e-5)


@pytest.mark.parametrize("flap", ["dx", "ɾ"])
def test_allophone_confusions_are_extrapolated_from_features(flap):
    model = Model(rules=FLAP.replace("dx", flap))
    assert model.compare("writer", "rider").homophones
    row = dict(zip(model.channel.phones, model.channel.get_confusion_matrix()[-1], strict=True))
    assert row["d"] > 3 * max(row["s"], row["sh"], row["iy"])
    assert "Extrapolated" in model.channel.about
