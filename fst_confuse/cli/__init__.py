"""The `fst-confuse` command: loads subcommands lazily, and maps errors to exit codes.

Each subcommand is defined under its own name in the module of that name. They share:

options            the options of the model, of vocabularies and of the output format
phrase_options     the arguments and options that supply phrases
output_files       `--report`, and validation of the suffix of `-o`
completion         shell completion
"""

import importlib
import io
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from fst_confuse.cli.completion import add_shell_completion
from fst_confuse.errors import ConfuseError
from fst_confuse.files import protect_inputs

# The matrices are small, so BLAS threads would only slow down both them and start-up.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

EXIT_ERROR = 2
EXIT_INTERRUPTED = 130  # 128 + SIGINT, as a shell reports it
EXIT_BROKEN_PIPE = 141  # 128 + SIGPIPE

COMMANDS_BY_HEADING = {
    "You have commands, a grammar or a voice project": (
        "check", "suggest", "rehearse", "simulate", "grammar",
    ),
    "You have a phrase or two": ("compare", "nearest", "misheard", "wake", "pronounce"),
    "You have a pool of words": ("design", "density"),
    "You have a flight schedule": ("callsigns",),
    "You have recordings or observed errors": ("validate", "channel", "audio"),
    "You want the scores and FSTs": ("matrix", "analyze", "compile", "languages"),
}  # fmt: skip
COMMANDS = tuple(name for names in COMMANDS_BY_HEADING.values() for name in names)


class _StderrLogHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        click.echo(f"note: {record.getMessage()}", err=True)


@contextmanager
def _exit_on_os_error() -> Iterator[None]:
    """Exit on `OSError` with a code other than Python's 1, which means that a check failed."""
    try:
        yield
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # Python flushes stdout again at exit
        if isinstance(error, BrokenPipeError):
            sys.exit(EXIT_BROKEN_PIPE)
        click.echo(
            f"error: {error.filename or 'cannot write'}: {error.strerror or error}", err=True
        )
        sys.exit(EXIT_ERROR)


class _LazyGroup(click.Group):
    """A group that imports a subcommand's module on first use, and lists commands by heading."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _exit_on_os_error():  # --help and --version write during parsing
            return super().parse_args(ctx, args)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        name_width = max(map(len, COMMANDS))
        help_width = formatter.width - name_width - 6  # click's own allowance for spacing
        for heading, names in COMMANDS_BY_HEADING.items():
            commands = filter(None, (self.get_command(ctx, name) for name in names))
            rows = [
                (f"{command.name:{name_width}}", command.get_short_help_str(help_width))
                for command in commands
            ]
            with formatter.section(heading):
                formatter.write_dl(rows)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = importlib.import_module(f"{__name__}.{cmd_name}")
        return add_shell_completion(getattr(module, cmd_name))

    def invoke(self, ctx: click.Context) -> Any:
        logger, handler = logging.getLogger("fst_confuse"), _StderrLogHandler()
        logger.addHandler(handler)
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")
        try:
            with _exit_on_os_error(), protect_inputs():
                return super().invoke(ctx)
        except ConfuseError as error:
            click.echo(f"error: {error}", err=True)
            sys.exit(EXIT_ERROR)
        except KeyboardInterrupt:
            click.echo("\ninterrupted", err=True)
            sys.exit(EXIT_INTERRUPTED)
        finally:
            logger.removeHandler(handler)


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="fst-confuse")
def main() -> None:
    """Find the phrases of a spoken vocabulary that will be mistaken for each other.

    Start with: fst-confuse check nato
    """
