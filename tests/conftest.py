"""Common fixtures, and the hooks that skip a test whose optional dependency is missing."""

import json
from pathlib import Path

import pytest
from click.testing import CliRunner
from optional_dependencies import add_install_command, format_exception_chain, get_skip_reason

from fst_confuse.cli import main

SHARED_DATA_DIRECTORY = Path(__file__).parents[2] / "shared" / "data"
NO_SHARED_DATA = "../shared/data is absent"
LAST_CLI_STDERR = pytest.StashKey[str]()


def pytest_addoption(parser):
    parser.addoption(
        "--list-skipped",
        type=Path,
        metavar="FILE",
        help="write the IDs of skipped tests to FILE, except those that need ../shared/data; "
        "`pytest @FILE` runs them",
    )


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item, call):
    """Report a test as skipped if it ended in fst-confuse's error for a missing dependency."""
    report = yield
    if report.failed and call.excinfo:
        exception_text = format_exception_chain(call.excinfo.value)
        if reason := get_skip_reason(f"{exception_text}\n{item.stash.get(LAST_CLI_STDERR, '')}"):
            report.outcome = "skipped"
            report.longrepr = (str(item.path), None, reason)
    return complete_skip_reason(report)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return complete_skip_reason((yield))


def complete_skip_reason(report):
    """Add the install command to the reason of `importorskip`, `skip` or `skipif`."""
    if report.skipped and isinstance(report.longrepr, tuple):
        path, line_number, reason = report.longrepr
        report.longrepr = (path, line_number, add_install_command(reason))
    return report


def pytest_terminal_summary(terminalreporter, config):
    if output_path := config.getoption("--list-skipped"):
        reports = terminalreporter.stats.get("skipped", [])
        test_ids = {report.nodeid for report in reports if NO_SHARED_DATA not in report.longrepr[2]}
        output_path.write_text("".join(f"{test_id}\n" for test_id in sorted(test_ids)), "utf-8")


@pytest.fixture(scope="session")
def shared():
    """Return the directory of public data sets, which is outside the repository."""
    if not SHARED_DATA_DIRECTORY.is_dir():
        pytest.skip(NO_SHARED_DATA)
    return SHARED_DATA_DIRECTORY


@pytest.fixture
def cli(request):
    """Return a function that runs a command in-process and asserts that it exits with `code`."""

    def run_command(*arguments, code=0, stdin=None):
        result = CliRunner().invoke(main, list(map(str, arguments)), stdin, catch_exceptions=False)
        request.node.stash[LAST_CLI_STDERR] = result.stderr
        assert result.exit_code == code, result.output
        return result

    return run_command


@pytest.fixture
def cli_json(cli):
    """Return a function like `cli` that adds `--format json` and parses stdout."""

    def run_json_command(*arguments, **options):
        return json.loads(cli(*arguments, "--format", "json", **options).stdout)

    return run_json_command


@pytest.fixture
def write_file(tmp_path):
    """Return a function that writes `text` to the file `name` in tmp_path and returns its path."""

    def write_text(name, text):
        path = tmp_path / name
        path.write_text(text, encoding="utf-8")
        return path

    return write_text
