"""Saving and loading compiled lattices, and exporting FSTs."""

import math
import random

import pytest
import pywrapfst

import fst_confuse as fc
from fst_confuse import fsts
from fst_confuse.files import load_arrays, save_arrays
from fst_confuse.vocabulary.storage import FORMAT_NAME, FORMAT_VERSION
from generators.random_inputs import build_random_model, sample_phrases


def get_worst_pairs(vocabulary):
    return [(pair.a, pair.b, pair.score, pair.locations) for pair in vocabulary.worst_pairs(5)]


@pytest.mark.parametrize("source", ["nato", "atc-commands", "list"])
def test_loaded_lattice_gives_same_results_as_its_source(tmp_path, write_file, source):
    if source == "list":
        source = write_file("l.csv", "phrase,meaning,prior\nyes,y,3\nyeah,y,1\nfird,,2\nbird,,1\n")
    compiled = fc.Model(snr=-6).compile(source)
    compiled.save(tmp_path / "out")
    loaded = fc.Model().compile(tmp_path / "out")
    assert loaded.components.channel.snr == -6
    assert loaded.count == compiled.count
    assert loaded.nearest("midland two four squawk") == compiled.nearest("midland two four squawk")
    assert loaded.guessed == compiled.guessed
    if not loaded.grammar_search:
        assert get_worst_pairs(loaded) == get_worst_pairs(compiled)
        assert loaded.phrases.priors.tolist() == compiled.phrases.priors.tolist()


def test_lattice_loads_without_its_model_files(tmp_path):
    (directory := tmp_path / "model").mkdir()
    model, words = build_random_model(directory, 1, rules=True)
    compiled = model.compile(sample_phrases(words[:3], 1, 8))
    compiled.save(tmp_path / "out.lattice")
    expected = get_worst_pairs(compiled), compiled.nearest(words[-1])
    for file in directory.iterdir():
        file.unlink()
    loaded = fc.Model().compile(tmp_path / "out.lattice")
    assert (get_worst_pairs(loaded), loaded.nearest(words[-1])) == expected


def test_options_override_a_stored_model(cli, cli_json, tmp_path):
    cli("compile", "digits", "--rules", "connected", "--snr", 6, "-o", tmp_path / "d.lattice")
    stored = cli_json("check", tmp_path / "d.lattice", "--snr", -6, "--top", 2)
    recompiled = cli_json("check", "digits", "--rules", "connected", "--snr", -6, "--top", 2)
    assert stored == recompiled


def test_corruption_raises_input_error_or_has_no_effect(tmp_path):
    path, rng = tmp_path / "d.lattice", random.Random(0)
    fc.Model().compile("digits").save(path)
    content, expected, rejected_count = (
        path.read_bytes(),
        get_worst_pairs(fc.Model().compile(path)),
        0,
    )
    for trial in range(30):
        offset = rng.randrange(len(content))
        remainder = (
            content[offset + 1 :] if trial % 2 else b""
        )  # even trials also truncate the file
        path.write_bytes(content[:offset] + bytes([content[offset] ^ 1]) + remainder)
        try:
            assert get_worst_pairs(fc.Model().compile(path)) == expected
        except fc.InputError as error:
            assert "d.lattice" in str(error)
            rejected_count += 1
    assert rejected_count > 20


def test_newer_version_and_missing_words_are_reported(cli, tmp_path):
    cli("compile", "digits", "-o", path := tmp_path / "d.lattice")
    header, arrays = load_arrays(path, FORMAT_NAME, FORMAT_VERSION)
    save_arrays(path, FORMAT_NAME, FORMAT_VERSION + 1, header, arrays)
    assert "upgrade fst-confuse" in cli("check", path, code=2).stderr
    save_arrays(path, FORMAT_NAME, FORMAT_VERSION, header | {"words": []}, arrays)
    assert "damaged" in cli("check", path, code=2).stderr


def test_exported_fsts_compose_in_plain_openfst(cli, tmp_path):
    cli("compile", "digits", "--rules", "connected", "--export", tmp_path)
    composed = pywrapfst.Fst.read(str(tmp_path / "G.fst"))
    for name in "LRM":
        composed = pywrapfst.compose(composed, pywrapfst.Fst.read(str(tmp_path / f"{name}.fst")))
    lattice = pywrapfst.Fst.read(str(tmp_path / "lattice.fst"))
    assert composed.num_states() == lattice.num_states()
    words = pywrapfst.SymbolTable.read_text(str(tmp_path / "words.syms"))
    assert list(words) == list(lattice.input_symbols())
    assert math.exp(fsts.log_total(fc.Model().compile("digits").fst)) == pytest.approx(1)
