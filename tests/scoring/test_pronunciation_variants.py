"""The Bhattacharyya score of phrases whose pronunciation variants differ in length."""

import numpy as np
import pytest

import fst_confuse as fc
from fst_confuse.fsa.batch import AcceptorBatch

CHANNELS = [("human", 12), ("human", 0), ("human", -6), ("asr-wideband", None)]


@pytest.mark.parametrize(("channel", "snr"), CHANNELS)
def test_a_long_variant_does_not_outweigh_a_short_one(write_file, channel, snr):
    long = "W AH1 N TH AW1 Z AH0 N D S EH1 V AH0 N HH AH1 N D R AH0 D F AO1 R T IY0"
    lexicon = write_file("own.dict", f"either P IH1 N\neither {long}\nshort P IH1 N\n")
    model = fc.Model(lexicon=lexicon, channel=channel, snr=snr)
    single, mixed = (model.compare(word, "bin").bhattacharyya for word in ("short", "either"))
    assert mixed == pytest.approx(single * np.sqrt(0.5), rel=0.35)


@pytest.mark.parametrize(("channel", "snr"), CHANNELS)
def test_a_number_of_several_verbalizations_scores_above_its_bayes_error(channel, snr):
    pair = fc.Model(channel=channel, snr=snr).compare("room 1717", "room seventeen seventy")
    assert pair.bhattacharyya > 2 * pair.min_error


def test_many_similar_variants_count_as_one(write_file):
    similar = [f"M AH1 N {a} IY0 M {b} Z" for a in "TDPB" for b in ("AH0", "IH0", "EH0")]
    lines = [
        "either 1 P IH1 N",
        "short 1 P IH1 N",
        *(f"either {1 / 12} {string}" for string in similar),
    ]
    model = fc.Model(lexicon=write_file("lexiconp.txt", "\n".join(lines)))
    single, mixed = (model.compare(word, "bin").bhattacharyya for word in ("short", "either"))
    assert mixed > 0.6 * single


def test_min_variant_ratio_is_the_weight_of_the_rarest_dissimilar_variant(write_file):
    lexicon = write_file("lexiconp.txt", "odd 1 P IH1 N\nodd 0.2 SH AW1 R OY0\n")
    model = fc.Model(lexicon=lexicon, snr=12)
    assert (
        model.compile_phrases(["the either"]).compiler.word_lattices.compute_min_variant_ratio()
        == 1
    )
    assert model.compile_phrases(
        ["odd one"]
    ).compiler.word_lattices.compute_min_variant_ratio() == pytest.approx(0.2, rel=0.1)


@pytest.mark.parametrize("seed", range(30))
def test_a_union_has_each_string_once_with_its_weight(seed):
    random = np.random.default_rng(seed)
    strings = (
        tuple(random.integers(0, 2, random.integers(1, 6)).tolist()) for _ in range(seed + 1)
    )
    weights = {string: random.choice([1, 0.5, 0.1]) for string in strings}
    acceptor = AcceptorBatch.from_weighted_strings([weights])
    assert (acceptor.source < acceptor.target).all()
    assert (np.diff(acceptor.target) >= 0).all()
    assert len(list(acceptor.iterate_paths(0))) == len(weights)
    assert dict(acceptor.iterate_paths(0)) == pytest.approx(weights)
