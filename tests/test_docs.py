"""Run each page's examples in order in an empty directory, and check the page's links.

A code block with a title is written to the file of that name. A `python` block is executed. Each
command in a `console` block must succeed and print the output shown, where a line of `...` matches
any lines. With UPDATE_DOCS=1, output without `...` is rewritten in the page instead.
"""

import os
import re
import subprocess
import sys
from functools import partial
from pathlib import Path

import optional_dependencies
import pytest
from optional_dependencies import format_exception_chain, get_skip_reason

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
CODE_BLOCK = re.compile(r'^```(\w*)(?: title="([^"]+)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)
CONSOLE_EXAMPLE = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
STDERR_LINE = re.compile(r"^(?:note|error): .*\n", re.MULTILINE)
FILE_NAME = re.compile(r"[\w/-]+(?:\.[a-z]\w*)+")


def matches_output(expected, actual):
    """Compare outputs. An empty `expected` matches anything, and a `...` line any lines."""
    lines = expected.rstrip().splitlines(keepends=True)
    pattern = "".join(".*" if line.strip() == "..." else re.escape(line) for line in lines)
    return not lines or re.fullmatch(pattern, actual.rstrip(), re.DOTALL)


def run_console_example(page, example):
    """Run a CONSOLE_EXAMPLE match in a shell, and check or update the output that `page` shows."""
    command, expected = example[1].replace("scripts/run", "fst-confuse"), example[2]
    process = subprocess.run(command, shell=True, capture_output=True, text=True)
    context = f"{command}\n{process.stderr}"
    assert process.returncode == 0, context
    assert not get_skip_reason(process.stderr), context  # `|| true` or a pipe hides the exit code
    assert "Traceback" not in process.stderr, context
    expected_stderr_lines = STDERR_LINE.findall(expected)
    assert all(line in process.stderr for line in expected_stderr_lines), context
    if matches_output(STDERR_LINE.sub("", expected), process.stdout):
        return
    can_update = os.environ.get("UPDATE_DOCS") and "..." not in expected.split("\n")
    assert can_update, f"{command}\nprints:\n{process.stdout}\nbut the page has:\n{expected}"
    updated = f"$ {example[1]}\n{''.join(expected_stderr_lines)}{process.stdout}"
    page.write_text(page.read_text("utf-8").replace(example[0], updated), "utf-8")


def iterate_examples(page):
    """Yield each example's source and a function that runs it, writing titled blocks in between."""
    namespace = {}
    for language, title, text in CODE_BLOCK.findall(page.read_text(encoding="utf-8")):
        if title:
            Path(title).write_text(text, encoding="utf-8")
        elif language == "python":
            yield text, partial(exec, compile(text, page.name, "exec"), namespace)
        elif language == "console":
            for example in CONSOLE_EXAMPLE.finditer(text):
                yield example[1], partial(run_console_example, page, example)


def depends_on_skipped(error, skipped_source):
    """Return whether `error` names a variable or a file that a skipped example would create."""
    if isinstance(error, NameError):
        return error.name in re.findall(r"\w+", skipped_source)
    names = set(FILE_NAME.findall(skipped_source)) & set(FILE_NAME.findall(str(error)))
    return any(not Path(name).exists() for name in names)


def run_examples(page):
    """Run a page's examples. If any lacks a dependency, run the others and then report a skip."""
    example_count, skipped_sources, skip_reasons = 0, [], set()
    for source, run_example in iterate_examples(page):
        example_count += 1
        try:
            run_example()
        except Exception as error:
            if reason := get_skip_reason(format_exception_chain(error)):
                skip_reasons.add(reason)
            elif not depends_on_skipped(error, "\n".join(skipped_sources)):
                raise
            skipped_sources.append(source)
    if skipped_sources:
        count = f"{len(skipped_sources)} of the {example_count} examples in {page.name}"
        pytest.skip(f"{count}: {'. '.join(sorted(skip_reasons))}")


@pytest.fixture
def working_directory(tmp_path, monkeypatch):
    """Change to an empty directory, with this environment's fst-confuse first on PATH."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    return tmp_path


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, working_directory):
    run_examples(page)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_link_targets_exist(page):
    prose = CODE_BLOCK.sub("", page.read_text(encoding="utf-8"))
    links = re.findall(r"\]\(([^):#]+)[#)]", prose)
    assert [link for link in links if not (page.parent / link).exists()] == []


PAGE_WITH_DEPENDENCY = """```console
$ echo "needs a program" >&2 && false && touch output.csv
$ cat output.csv
$ {last_command}
```
"""


@pytest.mark.parametrize(
    ("is_missing", "last_command", "expected_exception", "message"),
    [
        (True, "true", pytest.skip.Exception, "2 of the 3 examples in page.md: install it"),
        (True, "cat unrelated.csv", AssertionError, "unrelated.csv"),
        (False, "true", AssertionError, "needs a program"),
    ],
)
def test_only_examples_that_lack_a_dependency_are_skipped(
    is_missing, last_command, expected_exception, message, working_directory, monkeypatch
):
    dependency = optional_dependencies.MissingDependency((), "needs a program", "install it")
    missing = [dependency] if is_missing else []
    monkeypatch.setattr(optional_dependencies, "MISSING_DEPENDENCIES", missing)
    page = working_directory / "page.md"
    page.write_text(PAGE_WITH_DEPENDENCY.format(last_command=last_command))
    with pytest.raises(expected_exception, match=message):
        run_examples(page)
