"""Write numbers.gram, dates.gram and times.gram from the package's English number verbalizers.

Usage: scripts/build-data number-grammars [OUTPUT_DIRECTORY]
"""

import sys
import textwrap
from collections.abc import Callable, Iterable
from pathlib import Path

from fst_confuse.files import atomic_write
from fst_confuse.language.english.numbers import (
    verbalize_cardinal,
    verbalize_ordinal,
    verbalize_year,
)

Verbalizer = Callable[[int], tuple[str, ...]]

HEADER = "#JSGF V1.0;\n\n// Written by scripts/build-data number-grammars."
TENS = range(20, 100, 10)
NO_BREAK_SPACE = "\N{NO-BREAK SPACE}"


def join_numbers(verbalize: Verbalizer, *ranges: Iterable[int]) -> str:
    """Return the verbalizations of all the numbers in `ranges`, as JSGF alternatives."""
    return " | ".join(" ".join(verbalize(number)) for numbers in ranges for number in numbers)


def build_number_rules() -> str:
    hundred, thousand, million = (verbalize_cardinal(10**power)[-1] for power in (2, 3, 6))
    century = f"({verbalize_year(1950)[0]} | {verbalize_year(2050)[0]})"
    return f"""
// The weights make the values of a rule equally likely, except in <cardinal>, where numbers
// below a thousand, thousands and millions are equally likely.
grammar numbers;

public <cardinal> = /1/ {verbalize_cardinal(0)[0]} | /999/ <1to999> \
| /1000/ <thousands> | /1000/ <millions>;
public <ordinal> = /9/ <1stto9th> | /18/ <other_ordinals> | /72/ <tens> <1stto9th>;
public <year> = /180/ {century} <10to99> | /9/ {" ".join(verbalize_year(1901)[:-1])} <1to9> \
| /9/ {" ".join(verbalize_year(2001)[:-1])} [and] <1to9> \
| /2/ ({join_numbers(verbalize_year, [1900, 2000])});

public <1to9> = {join_numbers(verbalize_cardinal, range(1, 10))};
public <10to19> = {join_numbers(verbalize_cardinal, range(10, 20))};
public <10to99> = /10/ <10to19> | /8/ <tens> | /72/ <tens> <1to9>;
public <1to99> = /9/ <1to9> | /90/ <10to99>;
public <1to999> = /99/ <1to99> | /900/ <hundreds>;
public <1stto9th> = {join_numbers(verbalize_ordinal, range(1, 10))};

<tens> = {join_numbers(verbalize_cardinal, TENS)};
<other_ordinals> = {join_numbers(verbalize_ordinal, range(10, 20), TENS)};
<hundreds> = <1to9> {hundred} (/1/ <NULL> | /99/ [and] <1to99>);
<thousands> = <1to999> {thousand} <last_three>;
<millions> = <1to999> {million} (/1/ <last_three> | /999/ <thousands>);
<last_three> = /1/ <NULL> | /99/ [and] <1to99> | /900/ <hundreds>;
"""


def build_date_rules() -> str:
    twenty = verbalize_cardinal(20)[0]
    return f"""
// Only days that exist, with the 29th of February in every year.
grammar dates;

import <numbers.year>;
import <numbers.1stto9th>;

public <date> = [<weekday>] <month_and_day> [<year>];
public <month_and_day> = /348/ (<month> [the] <1stto29th> | [the] <1stto29th> of <month>) \
| /11/ (<not_february> [the] <30th> | [the] <30th> of <not_february>) \
| /7/ (<long_month> [the] <31st> | [the] <31st> of <long_month>);
public <weekday> = monday | tuesday | wednesday | thursday | friday | saturday | sunday;
public <month> = /11/ <not_february> | /1/ february;

<not_february> = /7/ <long_month> | /4/ (april | june | september | november);
<long_month> = january | march | may | july | august | october | december;
<1stto29th> = /9/ <1stto9th> | /11/ <10thto20th> | /9/ {twenty} <1stto9th>;
<10thto20th> = {join_numbers(verbalize_ordinal, range(10, 21))};
<30th> = {join_numbers(verbalize_ordinal, [30])};
<31st> = {join_numbers(verbalize_ordinal, [31])};
"""


def build_time_rules() -> str:
    oh, hundred = verbalize_year(1901)[1], verbalize_year(1900)[1]
    return f"""
// Times on the 12-hour and the 24-hour clock.
grammar times;

import <numbers.1to9>;
import <numbers.10to19>;

public <time> = /60/ <clock> (<NULL> | A. M. | P. M.) \
| /3/ (quarter past | half past | quarter to) <hour> | /1/ (noon | midnight);
public <time24> = (/1/ {verbalize_cardinal(0)[0]} | /9/ {oh} <1to9> | /10/ <10to19> \
| /4/ ({join_numbers(verbalize_cardinal, range(20, 24))})) (/1/ {hundred} | /59/ <minute>);

<clock> = <hour> (/1/ [o'clock] | /59/ <minute>);
<hour> = /9/ <1to9> | /3/ ({join_numbers(verbalize_cardinal, range(10, 13))});
<minute> = /9/ {oh} <1to9> | /10/ <10to19> | /4/ <tens> | /36/ <tens> <1to9>;
<tens> = {join_numbers(verbalize_cardinal, TENS[:4])};
"""


def wrap_rule(line: str) -> str:
    """Wrap a rule at 100 columns, breaking only before a `|`."""
    protected = line.replace(" ", NO_BREAK_SPACE).replace(f"{NO_BREAK_SPACE}|", " |")
    lines = textwrap.fill(protected, 100, subsequent_indent="    ", break_long_words=False)
    return lines.replace(NO_BREAK_SPACE, " ")


def main(output_directory: Path) -> None:
    for name, build_rules in (
        ("numbers", build_number_rules),
        ("dates", build_date_rules),
        ("times", build_time_rules),
    ):
        with atomic_write(output_directory / f"{name}.gram") as temporary_path:
            lines = (HEADER + build_rules()).split("\n")
            temporary_path.write_text("\n".join(map(wrap_rule, lines)), encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parents[2] / "grammars")
