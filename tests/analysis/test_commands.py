import csv
import io
import re
import sys

import pytest

from evaluation import paper

OBSERVATIONS_CSV = "Said;Response;Times\nfive;nine;7\nsix;eight;3\nsix;six;90\n"


def parse_csv_rows(result):
    return list(csv.DictReader(io.StringIO(result.stdout)))


def test_simulate_in_each_format(cli, cli_json):
    command = "simulate", "alpha-digits", "--snr", 6, "--snr", -6, "--draws", 3000
    high_snr, low_snr = cli_json(*command)
    assert (high_snr["snr"], low_snr["snr"], low_snr["draws"]) == (6, -6, 3000)
    assert 1 >= high_snr["accuracy"] > low_snr["accuracy"] > low_snr["se"] > 0
    assert (len(low_snr["phrases"]), len(low_snr["words"])) == (260, 36)
    assert (
        float(parse_csv_rows(cli(*command, "--format", "csv"))[1]["accuracy"])
        == low_snr["accuracy"]
    )
    assert len(parse_csv_rows(cli(*command, "--format", "csv", "--by", "word"))) == 72
    text = cli(*command).stdout
    assert f"{low_snr['accuracy']:.1%} ±" in text
    assert "weakest words" in text
    assert "These phrases had few samples" in text


def test_simulate_by_phrase_requires_an_enumerated_vocabulary(cli):
    assert "--by word" in cli("simulate", "callsigns", "--by", "phrase", code=2).stderr


def test_analyze_in_each_format(cli, cli_json):
    result = cli_json("analyze", "digit-triples", "--top", 3)
    assert (result["size"], len(result["closest"]), len(result["by_position"])) == (1000, 3, 3)
    rows = parse_csv_rows(cli("analyze", "digit-triples", "--format", "csv"))
    five_distribution = {
        row["becomes"]: float(row["share"])
        for row in rows
        if (row["position"], row["word"]) == ("2", "five")
    }
    assert five_distribution == result["by_position"][1]["rows"]["five"]
    assert f"{result['mean_diagonal']:.2%}" in cli("analyze", "digit-triples").stdout
    assert "sample of 20" in cli("analyze", "callsigns", "--sample", 20).stdout


def test_validate_in_each_format(cli, cli_json, write_file):
    observed = write_file("observed.csv", OBSERVATIONS_CSV)
    result = cli_json("validate", observed, "--in", "digits")
    assert (result["phrases"], result["mistakes"], result["unranked"]["correct"]) == (10, 10, 90)
    assert result["chance"]["mean_rank"] == 5
    assert cli_json("validate", "-", stdin=OBSERVATIONS_CSV)["phrases"] == 4
    assert {
        row["heard"] for row in parse_csv_rows(cli("validate", observed, "--format", "csv"))
    } == {
        "nine",
        "eight",
    }
    assert "Not ranked: 90 correct." in cli("validate", observed).stdout


def test_invalid_observation_error_gives_its_line(cli, write_file):
    observed = write_file("observed.csv", OBSERVATIONS_CSV + "six;zzyxqy;1\n")
    assert "observed.csv:5" in cli("validate", observed, "--no-guess", code=2).stderr


@pytest.mark.parametrize("command", ["simulate", "analyze"])
def test_single_phrase_with_a_predicted_pronunciation(cli, write_file, tmp_path, command):
    phrases = write_file("one.txt", "blorptastic\n")
    assert "Guessed from the spelling: blorptastic" in cli(command, phrases).stdout
    cli(command, phrases, "-o", tmp_path / "one.png")
    assert (tmp_path / "one.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("command", ["simulate", "analyze", "validate"])
def test_plot_labels_are_escaped(cli, write_file, tmp_path, command):
    name = "$x^$ <b>.csv"  # a formula that matplotlib cannot parse
    source = write_file(
        name, OBSERVATIONS_CSV if command == "validate" else "phrase\n$5 or $9\n$9 or $5\n"
    )
    cli(command, source, "-o", tmp_path / "plot.svg")
    svg = (tmp_path / "plot.svg").read_text()
    assert "<svg" in svg
    assert "<b>" not in svg


def test_paper_script_reproduces_the_tables_and_figures(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["paper", str(tmp_path)])
    paper.main()
    text = capsys.readouterr().out
    sizes = re.findall(r"^C?(?:DT|AD) +[\d,]+ +([\d,]+)$", text, re.MULTILINE)
    assert sizes == ["1,331", "1,000", "341", "290"]
    assert text.split("Table 5")[0].count(" yes ") == 14
    assert all(f"Table {number}" in text for number in range(5, 11))
    assert {"fig2.png", "fig6.png", "fig7.png"} <= {path.name for path in tmp_path.iterdir()}
