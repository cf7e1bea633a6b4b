"""The `channel list`, `show` and `calibrate` commands."""

import numpy as np
import pytest

from fst_confuse.channel import Channel, load_channel
from fst_confuse.report.channel_plots import plot_channel


def test_list_starts_with_default_channel(cli_json):
    snr_by_name = {row["name"]: row["snr"] for row in cli_json("channel", "list")}
    assert next(iter(snr_by_name)) == "human"
    assert snr_by_name.items() >= {"human": 0, "non-native": 0, "radio": 12}.items()


def test_show_writes_table_in_each_format(cli, cli_json, tmp_path):
    radio, command = load_channel("radio", 3), ("channel", "show", "radio", "--snr", 3)
    np.testing.assert_allclose(cli_json(*command)["probabilities"], radio.table)
    cli(*command, "-o", tmp_path / "radio.csv")
    np.testing.assert_allclose(load_channel(tmp_path / "radio.csv").table, radio.table, rtol=1e-5)
    assert "t/final" in cli(*command, "--contexts").stdout
    assert "t/final" not in cli(*command).stdout


def test_heat_map_rows_are_spoken_phones(cli, write_file, tmp_path):
    table = write_file("table.csv", ",$x^$,y,<eps>\n$x^$,72,18,10\ny,27,63,10\n<eps>,6,4,0")
    axes = plot_channel(load_channel(table)).axes[0]
    assert [label.get_text() for label in axes.get_yticklabels()] == ["$x^$", "y", "inserted"]
    np.testing.assert_allclose(axes.images[0].get_array()[0], [0.72, 0.18, 0.1])
    cli("channel", "show", table, "-o", tmp_path / "map.png")
    assert (tmp_path / "map.png").read_bytes().startswith(b"\x89PNG")


def test_heat_map_size_is_bounded_for_many_phones():
    phones = tuple(map(str, range(300)))
    channel = Channel("many", None, phones, phones, np.ones((1, 301, 301)))
    assert plot_channel(channel).get_size_inches().max() < 25


def test_calibrate_recovers_snr_of_saved_channel(cli, cli_json, tmp_path):
    cli("channel", "show", "--snr", -6, "-o", tmp_path / "noisy.tsv")
    calibration = cli_json("channel", "calibrate", tmp_path / "noisy.tsv")
    assert calibration["henr"] == pytest.approx(-6, abs=0.05)
    assert (
        min(calibration["matches"], key=lambda match: match["stress"])["against"]
        == "human at -6 dB"
    )


def test_calibrate_rejects_reference_with_unknown_phones(cli, write_file):
    table = write_file("table.csv", ",x,y\nx,8,2\ny,3,7")
    assert "has no phone 'x'" in cli("channel", "calibrate", "--against", table, code=2).stderr
    assert "as accurate as people" in cli("channel", "calibrate", table).stdout


def test_channel_argument_conflicts_with_channel_option(cli):
    assert "once" in cli("channel", "show", "radio", "--channel", "human", code=2).stderr


def test_pair_list_is_rejected_as_channel_table(cli, write_file):
    pairs = write_file("log.csv", "spoken,heard,count\np,p,50\np,t,4\nt,t,40\n")
    assert "channel fit" in cli("channel", "show", pairs, code=2).stderr
