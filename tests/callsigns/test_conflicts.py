import random
from itertools import combinations

import numpy as np
import pytest

import fst_confuse as fc
from fst_confuse import callsigns
from fst_confuse.callsigns import Criteria, Format
from fst_confuse.callsigns.formats import get_shape, list_identifiers
from fst_confuse.callsigns.parsing import CallSignReader
from fst_confuse.callsigns.rules import PairRules, find_single_violations
from fst_confuse.callsigns.scorer import get_scorer, score_pairs, score_pairs_approximately
from fst_confuse.callsigns.telephony import get_built_in_telephony

parse_callsign = CallSignReader().parse_callsign


def find_reference_violations(a, b):
    short, long = sorted((a, b), key=len)
    is_substitution = len(a) == len(b) and sum(x != y for x, y in zip(a, b, strict=True)) == 1
    is_deletion = any(long[:index] + long[index + 1 :] == short for index in range(len(long)))
    violations = {
        "same-identifier": a == b,
        "anagram": a != b and sorted(a) == sorted(b),
        "same-ending": len(short) > 1 and a[-2:] == b[-2:],
        "one-apart": len(long) > 2 and (is_substitution or is_deletion),
        "shared-block": any(a[index : index + 3] in b for index in range(len(a) - 2)),
    }
    return tuple(name for name, is_violated in violations.items() if is_violated)


def generate_callsigns(seed, count):
    rng = random.Random(seed)
    numbers = (rng.randrange(1, rng.choice([30, 999, 9999])) for _ in range(count))
    return sorted({f"{rng.choice(['BAW', 'DLH', 'EZY'])}{number}" for number in numbers})


def score_all_pairs(texts):
    lattices = get_scorer(None, get_built_in_telephony(), "mixed").build_lattices(
        list(map(parse_callsign, texts))
    )
    return score_pairs(lattices, np.array(list(combinations(range(len(texts)), 2))))


def test_pair_rules_match_reference():
    rng, rules = random.Random(0), PairRules()
    for _ in range(5000):
        a, b = ("".join(rng.choices("012A", k=rng.randint(1, 4))) for _ in "ab")
        assert rules.find_violations(a, b) == find_reference_violations(a, b), (a, b)


@pytest.mark.parametrize(
    ("identifier", "rule"),
    [
        ("12I", "letter-i-or-o"), ("1777", "triple-digit"), ("040", "flight-level"),
        ("410", "flight-level"), ("36L", "runway"), ("9R", "runway"), ("1180", "frequency"),
        ("1369", "frequency"), ("12LL", "destination"), ("7500", "emergency-code"),
        ("7700", "emergency-code"), ("1AZ", "letter-like-digit"), ("5D", "letter-like-operator"),
        ("420", None), ("030", None), ("37L", None), ("1179", None), ("1370", None), ("7717", None),
    ],
)  # fmt: skip
def test_single_rules(identifier, rule):
    assert find_single_violations(identifier, ["EGLL"]) == ((rule,) if rule else ())


def test_check_matches_brute_force():
    texts = generate_callsigns(0, 50)
    result = callsigns.check(texts, criteria=Criteria(threshold=0.05))
    expected = {
        frozenset((a, b)): (rules, pytest.approx(score))
        for (a, b), score in zip(combinations(texts, 2), score_all_pairs(texts), strict=True)
        if (rules := find_reference_violations(a[3:], b[3:])) or score > 0.05
    }
    assert {frozenset((c.a, c.b)): (c.rules, c.score) for c in result.conflicts} == expected
    assert any(not c.rules for c in result.conflicts)


@pytest.mark.parametrize("same_operand", [True, False])
def test_approximate_scores_match_exact_scores(same_operand):
    scorer, rng = get_scorer(None, get_built_in_telephony(), "mixed"), np.random.default_rng(0)
    rows, columns = (
        scorer.build_lattices(list(map(parse_callsign, generate_callsigns(seed, 300))))
        for seed in (1, 2)
    )
    first = rng.integers(0, 200, 1500)
    pairs = np.stack((first, (first + rng.integers(0, 12, 1500)) % 200), axis=1)
    pairs = np.concatenate((pairs, [[210, 220], [221, 211]]))  # and two far from any block
    columns = None if same_operand else columns
    expected = score_pairs(rows, pairs, columns)
    assert score_pairs_approximately(rows, pairs, columns) == pytest.approx(expected, rel=1e-3)


def test_grades_and_order():
    texts = ["SWA3828", "DAL1328", "GIA152", "MNA152", "BAW1764", "BAW6471", "QFA90", "QFA940"]
    actual = [(c.a, c.grade) for c in callsigns.check(texts).conflicts]
    assert actual == [
        ("QFA90", "high"), ("BAW1764", "medium"), ("GIA152", "medium"), ("DAL1328", "low"),
    ]  # fmt: skip


@pytest.mark.parametrize("snr", [None, -6])
def test_the_default_threshold_is_a_typical_one_digit_difference(snr):
    rng, above_count, model = random.Random(7), 0, None if snr is None else fc.Model(snr=snr)
    operators = sorted(get_built_in_telephony().major_designators)
    for _ in range(60):
        operator, length = rng.choice(operators), rng.choice([3, 4])
        digits, index = rng.choices("123456789", k=length), rng.randrange(length)
        other = [
            *digits[:index],
            rng.choice("123456789".replace(digits[index], "")),
            *digits[index + 1 :],
        ]
        pair = [operator + "".join(item) for item in (digits, other)]
        above_count += callsigns.check(pair, model=model).conflicts[0].sounds_alike
    assert 15 < above_count < 45


@pytest.mark.parametrize(
    ("rows", "duplicate"),
    [
        ("LHR,CDG,0900,1100,,/LHR,FRA,0905,1140,,", True),
        ("LHR,CDG,0900,1100,A,/LHR,FRA,0905,1140,,", True),
        ("LHR,CDG,0900,1100,A,/LHR,CDG,0900,1100,B,", True),
        ("LHR,CDG,0900,1100,,/MAD,FRA,1030,1300,,", True),  # both are in the air at 09:45 UTC
        ("LHR,JFK,0900,1200,,/LAX,SFO,1000,1130,,", False),  # only their local times overlap
        ("LHR,CDG,0900,1100,,/CDG,FRA,1110,1220,,", False),  # one flight's two legs
        ("LHR,CDG,0900,1100,,/LHR,CDG,0900,1100,,", False),  # one row, pasted twice
        ("LHR,CDG,0900,1100,,0/LHR,FRA,0900,1300,,1", False),  # a leg, and the whole journey
    ],
)
def test_duplicate_callsign_detection(write_file, rows, duplicate):
    lines = [f"BAW1,2024-07-13,{row}" for row in rows.split("/")]
    path = write_file("s.csv", "\n".join(["callsign,date,from,to,std,sta,tail,stops", *lines]))
    actual = [(c.a, c.rules, c.grade, c.overlaps) for c in callsigns.check(path).conflicts]
    assert actual == ([("BAW1", ("duplicate",), "high", 1)] if duplicate else [])
    unfixed = callsigns.deconflict(path).unfixed
    assert ["two flights" in entry.why for entry in unfixed] == ([True] if duplicate else [])


@pytest.mark.parametrize(("entry", "duplicates"), [("0919", 1), ("0920", 0), ("0925", 0)])
def test_sector_reentry_is_not_a_duplicate(write_file, entry, duplicates):
    path = write_file("s.csv", f"callsign,entry,exit\nBAW1,0900,0920\nBAW1,{entry},0940")
    assert len(callsigns.check(callsigns.read_schedule(path, buffer=15)).conflicts) == duplicates


def test_highest_scoring_conflict_is_first():
    texts = ["TSC418", "TSC480", "BAW602", "BAW620", "DLH1524", "DLH1523", "QFA95", "QFA935"]
    conflicts = callsigns.check(texts).conflicts
    first = conflicts[0]
    assert (first.a, first.rules, first.grade) == ("TSC418", (), "high")
    assert first.score == max(conflict.score for conflict in conflicts)


@pytest.mark.parametrize("pair", [("G-ABCD", "G-BXCD"), ("N123AB", "N983AB")])
def test_same_short_form_is_high_under_any_criteria(pair):
    (conflict,) = callsigns.check(pair, criteria=Criteria((), threshold=1)).conflicts
    assert (conflict.rules, conflict.grade) == (("same-short-form",), "high")
    assert not callsigns.check(["G-ABCD", "D-BXCD"], criteria=Criteria((), threshold=1)).conflicts


def test_check_command_output_and_exit_codes(cli, cli_json):
    data = cli_json("callsigns", "check", "-", stdin="BAW602\nSpeedbird 620\n\nDLH350\n")
    (conflict,) = data["conflicts"]
    assert (data["flights"], data["advice"]) == (3, {"DLH350": ["flight-level"]})
    assert (conflict["a"], conflict["b"], conflict["rules"]) == ("BAW602", "BAW620", ["anagram"])
    assert "not a certified tool" in cli("callsigns", "check", "BAW602,BAW620").stdout
    failing = ("callsigns", "check", "BAW602", "DLH620", "--fail-on")
    cli(*failing, "medium", code=1)
    cli(*failing, "high")
    cli(*failing, "low", "--skip-rule", "anagram")
    assert "cannot read it" in cli("callsigns", "check", "summer24", code=2).stderr


@pytest.mark.parametrize("seed", range(3))
def test_assign_equals_brute_force_on_a_small_format(seed):
    live = generate_callsigns(seed, 12)
    allowed = Format(["nn"], ["70-79", "9?"])
    candidates = [
        f"BAW{number}"
        for number in map(str, (*range(10, 70), *range(80, 90)))
        if not any(find_reference_violations(number, text[3:]) for text in live)
    ]
    scorer = get_scorer(None, get_built_in_telephony(), "mixed")
    max_scores = scorer.compute_matrix(
        list(map(parse_callsign, candidates)), list(map(parse_callsign, live))
    ).max(axis=1)
    best = callsigns.assign(live, "BA", allowed=allowed, top=1)[0]
    assert (best.callsign, best.score) == (
        candidates[max_scores.argmin()],
        pytest.approx(max_scores.min(), 1e-3),
    )


def test_assign_is_near_the_best_of_a_large_format():
    live, scorer = generate_callsigns(3, 30), get_scorer(None, get_built_in_telephony(), "mixed")
    candidates = [
        parse_callsign(f"BAW{item}")
        for item in list_identifiers("nnA")
        if not find_single_violations(item)
        and not any(find_reference_violations(item, text[3:]) for text in live)
    ]
    max_scores = scorer.compute_matrix(candidates, list(map(parse_callsign, live))).max(axis=1)
    assert callsigns.assign(live, "BAW", allowed=Format("nnA"))[0].score <= np.quantile(
        max_scores, 0.02
    )


def test_proposals_have_no_conflicts(cli_json):
    live = [*generate_callsigns(4, 30), "G-BFRM", "UPEM007"]
    options = ("--operator", "Speedbird", "--shapes", "nnAA,nnn", "--destination", "egll")
    proposed = [item["callsign"] for item in cli_json("callsigns", "assign", *live, *options)]
    assert len(proposed) == 10
    assert {get_shape(text[3:]) for text in proposed} <= {"nnAA", "nnn"}
    assert not any(find_single_violations(text[3:], ["EGLL"]) for text in proposed)
    conflicts = callsigns.check(live + proposed).conflicts
    assert not [c for c in conflicts if c.a in proposed or c.b in proposed]


def test_assign_on_an_empty_or_a_full_frequency(cli):
    assert callsigns.assign([], "BAW", top=1)[0].rival is None
    full = [f"DLH{number}" for number in range(1, 10)]
    result = cli("callsigns", "assign", *full, "--operator", "BAW", "--shapes", "n")
    assert "No allowed identifier" in result.stdout
