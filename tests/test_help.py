"""Every parameter of every command is described in `--help`."""

import re

import click

from fst_confuse.cli import main


def walk_commands(command, path=()):
    """Yield `command` and each of its descendants, with its path of subcommand names."""
    yield path, command
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from walk_commands(command.get_command(context, name), (*path, name))


def is_described(parameter, command):
    """Return whether an option has help besides its default, or the help names an argument."""
    if isinstance(parameter, click.Option):
        return bool((parameter.help or "").partition("[default:")[0].strip())
    placeholders = re.findall(r"[A-Z][A-Z_]*", parameter.metavar or parameter.name.upper())
    return all(re.search(rf"\b{word}s?\b", command.help or "") for word in placeholders)


def test_every_option_and_argument_is_described():
    commands = dict(walk_commands(main))
    assert ("grammar", "draw") in commands
    undescribed = [
        (*path, parameter.name)
        for path, command in commands.items()
        for parameter in command.params
        if not is_described(parameter, command)
    ]
    assert undescribed == []
