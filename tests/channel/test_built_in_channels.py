"""The built-in channels that are fitted to human listeners."""

import numpy as np
import pytest

import fst_confuse as fc
from builders.human_channels.corpus import ConfusionCorpus
from builders.human_channels.model import ListenerModel
from fst_confuse.channel import Channel, load_channel
from fst_confuse.channel.calibration import MILLER_NICELY_PHONES
from fst_confuse.channel.noise import compute_stress
from fst_confuse.channel.tables import read_counts
from fst_confuse.phones import ENGLISH_PHONES

FITTED_CHANNEL_NAMES = ["human", "non-native", "radio"]


@pytest.mark.parametrize("name", FITTED_CHANNEL_NAMES)
def test_all_error_rates_increase_with_noise(name):
    channels = [load_channel(name).with_snr(snr) for snr in np.arange(18, -19, -1.5)]
    assert np.all(np.diff([channel.accuracy for channel in channels]) < 0)
    assert np.all(np.diff([channel.stop_probability for channel in channels]) < 0)
    assert np.all(
        np.diff([channel.table[: len(ENGLISH_PHONES), -1].mean() for channel in channels[::4]]) > 0
    )
    assert all(
        channel.table.all() and np.allclose(channel.table.sum(axis=1), 1) for channel in channels
    )


@pytest.mark.parametrize("name", FITTED_CHANNEL_NAMES)
def test_about_names_measured_and_extrapolated_parts(name):
    assert "Measured:" in load_channel(name).about and "Extrapolated:" in load_channel(name).about


@pytest.mark.parametrize("snr", [-18.1, 40, float("nan")])
def test_out_of_range_snr_is_rejected(snr):
    with pytest.raises(fc.InputError, match="from -18 to 18"):
        load_channel(snr=snr)


def test_unknown_name_error_lists_built_in_channels():
    with pytest.raises(fc.InputError, match=r"no channel 'humen'.*human.*radio"):
        load_channel("humen")


def test_stored_channel_with_wrong_shape_is_rejected():
    header, arrays = load_channel().to_stored()
    with pytest.raises(fc.InputError, match="damaged"):
        Channel.from_stored(header, {"tables": arrays["tables"][:, 1:]})


@pytest.mark.parametrize(
    "name, file",
    [
        ("radio", "miller_nicely1955/t11_snr+12_200-2500hz.tsv"),
        ("non-native", "cutler2004/dutch_final_vowels_snr0.tsv"),
    ],
)
def test_variant_has_lower_stress_than_human_on_its_listeners(shared, name, file):
    counts, variant = read_counts(shared / "phonemes" / file), load_channel(name)
    phones = MILLER_NICELY_PHONES if name == "radio" else counts.spoken
    variant_stress, human_stress = (
        compute_stress(channel.get_confusion_matrix(phones), counts.get_block(phones, phones))
        for channel in (variant, load_channel(snr=variant.snr))
    )
    assert variant_stress < human_stress / 2


def test_shipped_channels_are_reproduced_from_training_split(shared):
    corpus = ConfusionCorpus.from_directory(shared / "words")
    pairs = (shared / "words/eccc_dev_pairs.tsv").read_text().splitlines()
    assert {line.split()[0] for line in pairs[1:]}.isdisjoint(
        row.spoken for row in corpus.responses
    )
    model = ListenerModel.fit(shared / "phonemes", corpus)
    for rebuilt in model.build_channels():
        shipped = load_channel(rebuilt.name)
        assert (rebuilt.snr, rebuilt.about) == (shipped.snr, shipped.about)
        # Rounding on another CPU can reorder a shortlist, which changes the gradient steps.
        np.testing.assert_allclose(rebuilt.tables, shipped.tables, atol=0.05)
        assert np.abs(np.subtract(rebuilt.tables, shipped.tables)).mean() < 5e-4
