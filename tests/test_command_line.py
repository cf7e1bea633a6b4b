"""Behaviour that all commands share: help, output formats, errors, start-up and signals."""

import json
import os
import signal
import subprocess
import sys

import numpy as np
import pytest

from fst_confuse.cli import COMMANDS
from fst_confuse.files import atomic_write

COMMAND = [sys.executable, "-m", "fst_confuse"]


def get_imported_modules(*arguments):
    script = (
        "import sys; from fst_confuse.cli import main;"
        f"main({list(arguments)}, standalone_mode=False); print(*sys.modules, file=sys.stderr)"
    )
    result = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    return set(result.stderr.split())


def test_help_imports_no_numerical_library():
    assert not get_imported_modules("--help") & {"numba", "pynini", "numpy", "scipy", "rich"}


def test_compare_loads_only_what_it_needs():
    excluded = {"fst_confuse.lexicon.g2p", "lark", "matplotlib", "wordfreq", "fst_confuse.audio"}
    assert not get_imported_modules("compare", "wait", "eight") & excluded


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(cli, command):
    assert command in cli("--help").stdout
    assert "Usage:" in cli(command, "-h").stdout


def test_json_has_the_documented_fields(cli_json):
    comparison = cli_json("compare", "wait", "eight")
    assert comparison.keys() >= {"dp", "forward", "bhattacharyya", "rho", "rho_se", "min_error"}
    check = cli_json("check", "digits", "--top", 3)
    assert (check["phrases"], len(check["pairs"])) == (10, 3)
    assert check["pairs"][0].keys() >= {"a", "b", "score", "min_error"}
    (nearest,) = cli_json("nearest", "fine", "--in", "digits", "--top", 2)
    assert nearest["query"] == "fine"
    assert {rival["phrase"] for rival in nearest["rivals"]} == {"five", "nine"}


def test_compare_shows_the_phones_that_differ(cli):
    first, second, carets = cli("compare", "wait", "eight").stdout.splitlines()[:3]
    assert (first.split()[:4], second.split()[:4]) == (
        ["wait", "w", "ey", "t"],
        ["eight", "-", "ey", "t"],
    )
    assert carets.index("^") == second.index("-")


def test_the_suffix_selects_the_matrix_format(cli, tmp_path):
    for suffix in "npz", "csv", "json", "png":
        cli("matrix", "digits", "-o", tmp_path / f"m.{suffix}")
    stored = np.load(tmp_path / "m.npz")
    assert stored["rows"].tolist() == stored["columns"].tolist()
    table = np.loadtxt(tmp_path / "m.csv", delimiter=",", skiprows=1, usecols=range(1, 11))
    assert table.tolist() == stored["scores"].tolist()
    assert json.loads((tmp_path / "m.json").read_text())["scores"] == table.tolist()
    assert (tmp_path / "m.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("option", "name", "text", "expected"),
    [
        (None, "w.txt", "stop\nzzyzxq\n", "w.txt:2"),
        (None, "w.txt", "stop\nстоп\n", "w.txt:2"),
        (None, "w.txt", "# nothing\n\n", "w.txt"),
        (None, "w.lattice", "not a lattice", "damaged"),
        ("--lexicon", "w.dict", "stop s t aa p\ngo g qq\n", "w.dict:2"),
        ("--rules", "w.rules", "t -> 0 / _ #\nt -> / qq\n", "w.rules:2"),
    ],
)
def test_bad_input_gives_one_error_with_its_location(cli, write_file, option, name, text, expected):
    arguments = ["digits", option] if option else ["--no-guess"]
    result = cli("check", *arguments, write_file(name, text), code=2)
    assert (result.stdout, result.stderr.count("error:")) == ("", 1)
    assert expected in result.stderr


@pytest.mark.parametrize("command", ["check", "matrix", "compile"])
def test_an_input_is_never_overwritten(cli, write_file, command):
    words = write_file("w.csv", "wait\neight\n")
    assert "choose another" in cli(command, words, "-o", words, code=2).stderr
    assert words.read_text() == "wait\neight\n"


def test_an_interrupted_write_leaves_the_earlier_file(write_file):
    path = write_file("result.csv", "earlier")
    with pytest.raises(KeyboardInterrupt), atomic_write(path) as temporary_path:
        temporary_path.write_text("half")
        raise KeyboardInterrupt
    assert [file.read_text() for file in path.parent.iterdir()] == ["earlier"]


def start_command(*arguments):
    """Start a command whose output exceeds the pipe buffer, and wait for its first line."""
    process = subprocess.Popen(
        [*COMMAND, *arguments],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert process.stdout.readline()
    return process


def test_broken_pipe_prints_no_error():
    with start_command("matrix", "digit-triples", "--format", "csv") as process:
        process.stdout.close()
        assert b"Error" not in process.stderr.read()


def test_sigint_exits_with_130():
    with start_command("matrix", "digit-triples", "--format", "csv") as process:
        process.send_signal(signal.SIGINT)
        errors = process.communicate()[1]
    assert (process.returncode, errors.split()[-1]) == (130, b"interrupted")


@pytest.mark.parametrize(
    ("command_line", "expected"),
    [("che", "check"), ("check na", "nato"), ("compare --channel ra", "radio")],
)
def test_the_shell_completes_commands_and_built_in_names(command_line, expected):
    completion_variables = {
        "_FST_CONFUSE_COMPLETE": "bash_complete",
        "COMP_WORDS": f"fst-confuse {command_line}",
        "COMP_CWORD": str(len(command_line.split())),
    }
    result = subprocess.run(
        COMMAND, env=os.environ | completion_variables, capture_output=True, text=True
    )
    assert f"plain,{expected}" in result.stdout.split()


def test_output_is_utf_8_in_any_locale():
    ascii_only = os.environ | {"PYTHONIOENCODING": "ascii"}
    result = subprocess.run(
        [*COMMAND, "compare", "café", "coffee"], env=ascii_only, capture_output=True
    )
    assert result.stdout.decode().startswith("café")


@pytest.mark.parametrize("path", ["missing/out.csv", "out.xlsx"])
def test_invalid_output_path_is_rejected_before_input_is_read(cli, path):
    assert path in cli("nearest", "stop", "--in", "absent.txt", "-o", path, code=2).stderr


def test_public_names_resolve_and_class_names_are_unique():
    import fst_confuse as fc

    modules = fc, fc.audio, fc.callsigns, fc.design
    public = {getattr(module, name) for module in modules for name in module.__all__}
    names = [value.__name__ for value in public if isinstance(value, type)]
    assert len(names) == len(set(names)) > 40
