"""Verbalization of digit strings: 21st, 3.14, and 101 as a count, a year or a code."""

from functools import lru_cache

from fst_confuse.language.english.alternatives import (
    Words,
    encode_alternatives,
    expand_alternatives,
    is_alternatives_token,
)
from fst_confuse.language.english.numbers import (
    MAX_NUMBER,
    verbalize_cardinal,
    verbalize_digits,
    verbalize_ordinal,
    verbalize_year,
)

GROUPED_INTEGER = r"[0-9]{1,3}(?:,[0-9]{3})+(?![0-9])"
INTEGER = rf"(?:{GROUPED_INTEGER}|[0-9]+)"
NUMBER = rf"(?:{INTEGER}(?:\.[0-9]+)?|\.[0-9]+)"

YEAR_RANGE = range(1100, 2100)  # the integers that may be years

_MAX_DIGITS = len(str(MAX_NUMBER))
_MAX_COUNT_DIGITS = 6  # a longer digit string is a code, unless it is a round number


def list_verbalizations(token: str) -> list[Words]:
    """List the verbalizations of a digit string or an alternatives token, the likeliest first.

    Any other token has none.
    """
    if token.isascii() and token.isdigit():
        return _list_integer_verbalizations(token)
    if not is_alternatives_token(token):
        return []
    alternatives = expand_alternatives([token])
    return list(dict.fromkeys(words for tokens in alternatives for words in _expand_digits(tokens)))


def tokenize_integer(numeral: str) -> Words:
    """Tokenise digits that may be a count or a code.

    If they are ambiguous they stay one token, which `list_verbalizations` expands.
    """
    if len(numeral) == 1 or _is_two_digit_number(numeral):
        return verbalize_cardinal(int(numeral))
    return verbalize_quantity(numeral) if _is_large_round_number(numeral) else (numeral,)


@lru_cache(maxsize=10_000)
def verbalize_quantity(numeral: str) -> Words:
    """Verbalize a number that cannot be a year or a code, such as 1,200 or 3.14."""
    integer_part, point, decimals = numeral.replace(",", "").partition(".")
    if not point:
        if len(integer_part) > _MAX_DIGITS:
            return verbalize_digits(integer_part)
        return encode_alternatives(*list_count_verbalizations(int(integer_part)))
    if integer_part == "0":
        prefix = encode_alternatives("zero point", "point", "oh point")
    elif integer_part:
        prefix = (*verbalize_quantity(integer_part), "point")
    else:
        prefix = ("point",)
    return prefix + _verbalize_decimals(decimals)


def verbalize_dotted_number(numeral: str) -> Words:
    """Verbalize a decimal, a version such as 1.12.3, or an IP address such as 10.0.0.1."""
    first_field, *other_fields = numeral.split(".")
    if len(other_fields) == 1:
        return verbalize_quantity(numeral)
    separator = ("dot",) if len(other_fields) == 3 else encode_alternatives("point", "dot")
    tokens = tokenize_integer(first_field.replace(",", "")) if first_field else ()
    for field in other_fields:
        tokens += separator + tokenize_integer(field)
    return tokens


def list_count_verbalizations(number: int) -> list[Words]:
    """List a count's verbalizations: 150 is one hundred (and) fifty, a hundred fifty, one fifty."""
    if number < 100:
        return [verbalize_cardinal(number)]
    hundreds, remainder = divmod(number, 100)
    canonical = verbalize_cardinal(number - remainder)
    prefixes = [canonical]
    if canonical[0] == "one" and (len(canonical) == 2 or hundreds > 100):
        prefixes.append(("a", *canonical[1:]))
    can_count_hundreds = hundreds < 100 and hundreds % 10 != 0  # "twelve hundred", not "twenty"
    if can_count_hundreds and hundreds > 10:
        prefixes.append((*verbalize_cardinal(hundreds), "hundred"))
    if not remainder:
        return prefixes
    verbalizations = [
        (*prefix, *connector, *verbalize_cardinal(remainder))
        for prefix in prefixes
        for connector in ((), ("and",))
    ]
    if can_count_hundreds:
        verbalizations.append(verbalize_cardinal(hundreds) + verbalize_digit_pair(remainder))
    return verbalizations


def list_year_verbalizations(year: int) -> list[Words]:
    century, remainder = divmod(year, 100)
    if century != 20 or not remainder:
        return [verbalize_year(year)]
    verbalizations = [
        verbalize_year(year),
        ("two", "thousand", *verbalize_cardinal(remainder)),
        ("two", "thousand", "and", *verbalize_cardinal(remainder)),
        ("twenty", *verbalize_digit_pair(remainder)),
    ]
    return list(dict.fromkeys(verbalizations))


def verbalize_ordinal_numeral(numeral: str) -> Words:
    """Verbalize the digits of an ordinal such as 101st, given without its suffix."""
    numeral = numeral.replace(",", "")
    if len(numeral) > _MAX_DIGITS:
        return verbalize_digits(numeral)
    canonical = verbalize_ordinal(int(numeral))
    hundreds, remainder = divmod(int(numeral), 100)
    if not hundreds:
        return canonical
    verbalizations = [canonical]
    if remainder:
        prefix = verbalize_cardinal(100 * hundreds)
        verbalizations.append((*prefix, "and", *verbalize_ordinal(remainder)))
    verbalizations += [words[1:] for words in verbalizations if words[0] == "one"]  # "hundredth"
    if remainder and hundreds < 10:
        padding = ("oh",) if remainder < 10 else ()
        verbalizations.append(verbalize_cardinal(hundreds) + padding + verbalize_ordinal(remainder))
    return encode_alternatives(*verbalizations)


def verbalize_decade(numeral: str) -> Words:
    """Verbalize the plural of a number: 80 as "eighties"."""
    *prefix, last_word = list_verbalizations(numeral)[0]
    if last_word.endswith("y"):
        return (*prefix, last_word[:-1] + "ies")
    return (*prefix, "sixes" if last_word == "six" else last_word + "s")


def verbalize_digit_pair(number: int) -> Words:
    """Verbalize the last two digits of a year, a time or a code: 5 as "oh five"."""
    return verbalize_cardinal(number) if number > 9 else ("oh", *verbalize_cardinal(number))


def has_leading_zero(numeral: str) -> bool:
    """Return True for 007, and False for 0 and 0.5."""
    return numeral[0] == "0" and numeral[1:2].isdigit()


def _list_integer_verbalizations(numeral: str) -> list[Words]:
    with_zero = verbalize_digits(numeral)
    with_oh = _replace_zero_with_oh(with_zero)
    if has_leading_zero(numeral):
        verbalizations = [with_zero, with_oh]
        if len(numeral) == 3 and numeral[1] == "0":
            verbalizations.append(("double", *with_oh[1:]))
        if len(numeral) == 4 and numeral[1] != "0":  # a time, such as 0800
            minutes = int(numeral[2:])
            suffix = verbalize_digit_pair(minutes) if minutes else ("hundred",)
            verbalizations.append(with_oh[:2] + suffix)
    elif len(numeral) > _MAX_COUNT_DIGITS and not _is_large_round_number(numeral):
        verbalizations = [with_zero, with_oh]
    else:
        number = int(numeral)
        verbalizations = list_year_verbalizations(number) if number in YEAR_RANGE else []
        verbalizations += list_count_verbalizations(number)
        hundreds, remainder = divmod(number, 100)
        if hundreds and remainder:
            if hundreds < 100:
                as_pairs = verbalize_cardinal(hundreds) + verbalize_digit_pair(remainder)
                verbalizations.append(as_pairs)
            verbalizations += [with_zero, with_oh]
    return list(dict.fromkeys(verbalizations))


def _expand_digits(tokens: Words) -> list[Words]:
    """List the word sequences that result from verbalizing each digit string in `tokens`."""
    sequences: list[Words] = [()]
    for token in tokens:
        suffixes = _list_integer_verbalizations(token) if token.isdigit() else [(token,)]
        sequences = [prefix + suffix for prefix in sequences for suffix in suffixes]
    return sequences


def _verbalize_decimals(decimals: str) -> Words:
    with_zero = verbalize_digits(decimals)
    verbalizations = [with_zero, _replace_zero_with_oh(with_zero)]
    if _is_two_digit_number(decimals):
        verbalizations.append(verbalize_cardinal(int(decimals)))
    return encode_alternatives(*verbalizations)


def _replace_zero_with_oh(words: Words) -> Words:
    return tuple("oh" if word == "zero" else word for word in words)


def _is_large_round_number(numeral: str) -> bool:
    return (
        _MAX_COUNT_DIGITS < len(numeral) <= _MAX_DIGITS
        and numeral[0] != "0"
        and numeral.endswith("0000")
        and len(numeral.rstrip("0")) <= 3
    )


def _is_two_digit_number(numeral: str) -> bool:
    return len(numeral) == 2 and numeral[0] != "0"
