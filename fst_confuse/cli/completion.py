"""Shell completion of built-in names and of paths, for the parameters that take them."""

import re

import click
from click.shell_completion import CompletionItem

from fst_confuse.files import get_resource_directory

_VOCABULARY_PATTERNS = ("grammars/*.gram", "data/lexicons/en-*.dict")
# For a word in a parameter's name or metavar, the glob patterns of the built-in files that it
# accepts by name. A parameter with no patterns accepts only paths.
_PATTERNS_BY_KEYWORD = {
    "lexicon": ("data/lexicons/*.dict",),
    "rules": ("grammars/*.rules",),
    "channel": ("data/channels/*.npz", "data/channels/*.tsv"),
    "grammar": ("grammars/*.gram",),
    "vocab": _VOCABULARY_PATTERNS,
    "pool": _VOCABULARY_PATTERNS,
    **dict.fromkeys(("file", "directory", "manifest", "model", "observed"), ()),
}


class _NameOrPathType(click.types.StringParamType):
    def __init__(self, patterns: tuple[str, ...]) -> None:
        self.patterns = patterns

    def shell_complete(
        self, ctx: click.Context, param: click.Parameter, incomplete: str
    ) -> list[CompletionItem]:
        """Complete built-in names, or paths if none matches: a shell cannot list both."""
        names = []
        if incomplete:
            names = [name for name in self._list_built_in_names() if name.startswith(incomplete)]
        return list(map(CompletionItem, names)) or [CompletionItem(incomplete, type="file")]

    def _list_built_in_names(self) -> list[str]:
        names = []
        for pattern in self.patterns:
            root, _, relative_pattern = pattern.partition("/")
            directory = get_resource_directory("data" if root == "data" else "grammars")
            names += [path.stem for path in directory.glob(relative_pattern)]
        return sorted(names)


def add_shell_completion(command: click.Command) -> click.Command:
    """Add completion to the string parameters of `command` and its subcommands, in place."""
    for parameter in command.params:
        words = re.findall(r"\w+", f"{parameter.name} {parameter.metavar}".lower())
        keyword = next((word for word in words if word in _PATTERNS_BY_KEYWORD), None)
        if keyword and parameter.type is click.STRING:
            parameter.type = _NameOrPathType(_PATTERNS_BY_KEYWORD[keyword])
    for subcommand in getattr(command, "commands", {}).values():
        add_shell_completion(subcommand)
    return command
