"""Rules on flight identifiers: pair rules match similar pairs, single rules one risky identifier.

They are this project's own definitions of commonly cited patterns, not an official rule set.
"""

import re
from collections.abc import Callable, Iterable

from fst_confuse.errors import InputError

RuleKey = str
"""A pair rule's name, a space, and a feature that the rule extracts from an identifier."""


def _iterate_wildcard_patterns(identifier: str) -> Iterable[str]:
    """Yield each pattern of 3 or more characters with one `?` inserted or substituted."""
    for index in range(len(identifier) + 1):
        for suffix_start in (index, index + 1):
            if len(pattern := f"{identifier[:index]}?{identifier[suffix_start:]}") >= 3:
                yield pattern


# Two identifiers violate a rule if it extracts a common feature from both. One identifier can thus
# be checked against any number of others with one set intersection.
_FEATURE_EXTRACTORS: dict[str, Callable[[str], Iterable[str]]] = {
    "same-identifier": lambda identifier: [identifier],
    "anagram": lambda identifier: ["".join(sorted(identifier))],
    "same-ending": lambda identifier: [identifier[-2:]] if len(identifier) > 1 else [],
    "one-apart": _iterate_wildcard_patterns,
    "shared-block": lambda identifier: re.findall("(?=(...))", identifier),
}
_RULES_FOR_UNEQUAL_PAIRS = ("anagram", "one-apart")
PAIR_RULES = tuple(_FEATURE_EXTRACTORS)

_SINGLE_RULES = {
    "emergency-code": re.compile("7[567]00"),
    "letter-i-or-o": re.compile(".*[IO].*"),
    "letter-like-digit": re.compile(".*[BGSZ].*"),
    "letter-like-operator": re.compile(".*D.*"),  # "delta" is also an operator's name
    "triple-digit": re.compile(r".*(\d)\1\1.*"),
    "flight-level": re.compile(r"(0[4-9]|[1-3]\d|4[01])0"),
    "runway": re.compile(r"(0?[1-9]|[12]\d|3[0-6])[LR]"),
    "frequency": re.compile(r"(11[89]|12\d|13[0-6])\d"),
}


class PairRules:
    """The enabled pair rules."""

    def __init__(self, names: Iterable[str] = PAIR_RULES) -> None:
        requested = set(names)
        if unknown := sorted(requested - _FEATURE_EXTRACTORS.keys()):
            raise InputError(
                f"there is no rule {unknown[0]!r}; choose from {', '.join(_FEATURE_EXTRACTORS)}"
            )
        self.names = tuple(name for name in PAIR_RULES if name in requested)
        self._key_cache: dict[str, frozenset[RuleKey]] = {}

    def get_keys(self, identifier: str) -> frozenset[RuleKey]:
        """Return the keys of `identifier`. Identifiers with disjoint keys violate no rule."""
        if identifier not in self._key_cache:
            keys = (
                f"{name} {feature}"
                for name in self.names
                for feature in _FEATURE_EXTRACTORS[name](identifier)
            )
            self._key_cache[identifier] = frozenset(keys)
        return self._key_cache[identifier]

    def is_compatible(self, identifier: str, used_keys: set[RuleKey]) -> bool:
        """Return whether `identifier` has none of `used_keys`."""
        ending = f"same-ending {identifier[-2:]}"  # a fast path that rejects most candidates
        return ending not in used_keys and used_keys.isdisjoint(self.get_keys(identifier))

    def get_rule_names(self, shared_keys: Iterable[RuleKey], *, equal: bool) -> tuple[str, ...]:
        """Return the rules violated by two identifiers, which may be `equal`, from their keys."""
        violated = {key.partition(" ")[0] for key in shared_keys}
        if equal:
            violated.difference_update(_RULES_FOR_UNEQUAL_PAIRS)
        return tuple(name for name in self.names if name in violated)

    def find_violations(self, a: str, b: str) -> tuple[str, ...]:
        """Return the rules violated by the identifiers of two different call-signs."""
        return self.get_rule_names(self.get_keys(a) & self.get_keys(b), equal=a == b)


def find_single_violations(identifier: str, destinations: Iterable[str] = ()) -> tuple[str, ...]:
    """Return the single rules that `identifier` violates, given its destinations' codes."""
    violations = [name for name, pattern in _SINGLE_RULES.items() if pattern.fullmatch(identifier)]
    if any(len(code) in (3, 4) and identifier.endswith(code[-2:]) for code in destinations):
        violations.append("destination")
    return tuple(violations)
