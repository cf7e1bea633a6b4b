"""Load the English thesauri in data/thesaurus, whose `commands.txt` documents the format."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import NamedTuple

from fst_confuse.design.edits import Words
from fst_confuse.files import get_resource_directory, read_text


class RephrasingRule(NamedTuple):
    """A regular expression over a whole phrase, and the replacements for a match.

    In `template` and `replacements`, * stands for the words that `pattern` captures and that stay.
    """

    pattern: re.Pattern[str]
    template: str
    replacements: list[str]


@dataclass(frozen=True)
class Thesaurus:
    """Replacements, each list with the most natural first.

    Attributes:
        entries: By word sequence, and then by part of speech: "verbs", "nouns" or "others".
    """

    entries: dict[Words, dict[str, list[str]]]
    rephrasing_rules: list[RephrasingRule]


@cache
def load_thesaurus(name: str) -> Thesaurus:
    """Load "commands", the thesaurus for voice commands, or "wordnet", the general one."""
    text = read_text(get_resource_directory("data") / "thesaurus" / f"{name}.txt")
    thesaurus = Thesaurus(entries={}, rephrasing_rules=[])
    for section, key, replacements in _parse_entries(text):
        if section == "rephrasings":
            thesaurus.rephrasing_rules.append(_compile_rephrasing_rule(key, replacements))
            continue
        for words in product(*(word.strip("()").split("|") for word in key.split())):
            synonyms = thesaurus.entries.setdefault(words, {}).setdefault(section, [])
            synonyms += [
                replacement
                for replacement in replacements
                if replacement != " ".join(words) and replacement not in synonyms
            ]
    return thesaurus


def _parse_entries(text: str) -> Iterator[tuple[str, str, list[str]]]:
    """Yield (section, key, replacements). The keys of a line without ">" replace each other."""
    section = ""
    for line in text.splitlines():
        if line.startswith("["):
            section = line.strip("[]")
        elif line and not line.startswith("#"):
            keys, _, replacements = line.partition(" > ")
            for key in keys.split(", "):
                yield section, key, (replacements or keys).split(", ")


def _compile_rephrasing_rule(key: str, replacements: list[str]) -> RephrasingRule:
    """Compile `key`. An end that ^ or $ does not anchor must be at a word boundary."""
    template = key.strip("^$ ")
    start = "^" if key.startswith("^") else "(?<![^ ])"
    end = "$" if key.endswith("$") else "(?![^ ])"
    pattern = re.compile(start + template.replace("*", "(.+)") + end)
    return RephrasingRule(pattern, template, replacements)
