import numpy as np
import pytest

from fst_confuse.audio import Heard, Recording, measure, read_manifest, sphinx
from fst_confuse.channel import load_channel
from fst_confuse.phones import ENGLISH_PHONES

pytest.importorskip("pocketsphinx")


def test_substitutions_deletions_and_insertions_are_counted(evaluation_manifest, monkeypatch):
    hypotheses = iter(["s ih g s", "s ih k", "s ih k s t", "iy dh er"])
    monkeypatch.setattr(sphinx.PhoneLoopEngine, "hear", lambda *_: Heard(next(hypotheses)))
    path = read_manifest(evaluation_manifest)[0].path
    result = measure([Recording(path, (word,)) for word in ("six", "six", "six", "either")])
    names = (*ENGLISH_PHONES, "-")
    errors = {
        (names[a], names[b]): n for (a, b), n in np.ndenumerate(result.counts) if n and a != b
    }
    assert errors == {("k", "g"): 1, ("s", "-"): 1, ("-", "t"): 1}
    assert (result.phones, result.accuracy) == (15, 12 / 15)
    table, k, g = result.channel.table, ENGLISH_PHONES.index("k"), ENGLISH_PHONES.index("g")
    assert table[k, g] > load_channel().table[k, g]
    assert table.min() > 0


def test_measured_table_loads_as_a_channel_and_depends_on_the_condition(
    cli, cli_json, evaluation_manifest, tmp_path
):
    cli("channel", "measure", evaluation_manifest, "-o", tmp_path / "mine.tsv")
    assert load_channel(tmp_path / "mine.tsv").phones == ENGLISH_PHONES
    clean, noisy = (
        cli_json("channel", "measure", evaluation_manifest, *options)
        for options in ([], ["--band", "300-2500", "--snr", -10])
    )
    assert clean["recordings"] == noisy["recordings"] == 10
    assert clean["rows"] != noisy["rows"]


def test_phone_accuracy_on_librispeech_exceeds_one_half(shared):
    assert measure(read_manifest(shared / "speech/librispeech/manifest.tsv")[:1]).accuracy > 0.5


def test_narrower_band_has_lower_channel_accuracy():
    wideband, telephone, radio = (
        load_channel(f"asr-{n}") for n in ("wideband", "telephone", "radio")
    )
    assert wideband.accuracy > telephone.accuracy > radio.accuracy
