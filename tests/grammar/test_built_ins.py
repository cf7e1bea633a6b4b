import calendar
import random

import pytest

from builders import number_grammars
from fst_confuse import files
from fst_confuse.analysis.lint import lint_grammar
from fst_confuse.grammar import list_built_in_grammars, load_grammar
from fst_confuse.language.english import numbers
from fst_confuse.lexicon import Lexicon

PHRASE_COUNTS = {
    "digits": 10,
    "letters": 26,
    "nato": 26,
    "digit-triples": 1000,
    "alpha-digits": 260,
    "callsigns": 26**3 * 10**3,
    "phone-numbers": 24 * 11**4,
    "atc-commands": 13 * (3 * 2 * 30 + 2 * 2 * 72 + 2 * 30 * 2 + 8**4 + 60 + 4),
}


@pytest.mark.parametrize("name", PHRASE_COUNTS)
def test_phrase_counts(name):
    assert load_grammar(name).count == PHRASE_COUNTS[name]


@pytest.mark.parametrize("name", list_built_in_grammars())
def test_built_ins_have_no_lint_problems(name):
    assert lint_grammar(name) == []


def test_the_cox2004_lexicon_has_every_call_sign_word():
    words = Lexicon(["cox2004"]).words(load_grammar("callsigns").words)
    assert {word.origin for word in words} == {"cox2004"}


def test_the_generated_grammars_are_up_to_date(tmp_path):
    number_grammars.main(tmp_path)
    for name in ("numbers.gram", "dates.gram", "times.gram"):
        expected = (files.get_resource_directory("grammars") / name).read_text()
        assert (tmp_path / name).read_text() == expected


@pytest.mark.parametrize(
    ("rule", "verbalize", "values"),
    [
        ("1to999", numbers.verbalize_cardinal, range(1, 1000)),
        ("ordinal", numbers.verbalize_ordinal, range(1, 100)),
        ("year", numbers.verbalize_year, range(1900, 2100)),
    ],
)
def test_number_rules_give_each_value_the_same_prior(rule, verbalize, values):
    value_priors = dict.fromkeys(map(verbalize, values), 0)
    for words, prior in load_grammar("numbers", start=rule).phrases():
        value_priors[tuple(word for word in words if word != "and")] += prior
    assert list(value_priors.values()) == pytest.approx([1 / len(values)] * len(values))


def test_cardinals_and_digits_match_the_verbalizers():
    grammar, rng = load_grammar("numbers", start="cardinal"), random.Random(0)
    for value in [0, 1000, 10**6, 10**6 + 1, *(int(10 ** rng.uniform(0, 9)) for _ in range(200))]:
        assert grammar.accepts(numbers.verbalize_cardinal(value))
    assert load_grammar("digits").words == numbers.verbalize_digits("0123456789")


def test_dates_are_the_days_of_a_leap_year():
    grammar = load_grammar("dates", start="month_and_day")
    assert grammar.count == 366 * 4
    for month in range(1, 13):
        for day in range(1, 33):
            exists = day <= calendar.monthrange(2024, month)[1]
            prior = grammar.prior((calendar.month_name[month], *numbers.verbalize_ordinal(day)))
            assert prior == pytest.approx(1 / 366 / 4 if exists else 0)


def test_time_grammars_accept_only_valid_times():
    assert load_grammar("times", start="time24").count == 24 * 60
    grammar = load_grammar("times", start="time")
    assert grammar.accepts("seven oh five p. m.") and not grammar.accepts("seven sixty")


def test_atc_commands_use_icao_digits_and_to_has_a_reduced_variant():
    words = set(load_grammar("atc-commands").words)
    assert {"tree", "fife", "niner"} <= words and not {"three", "five", "nine"} & words
    assert {("t", "uw1"), ("t", "ax0")} <= set(Lexicon().word("to").forms)
