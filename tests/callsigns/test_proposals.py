"""Replacement call-signs: their format, `in_use`, the delay margin and `previous` plans."""

import datetime
import random

import openpyxl
import pytest

from fst_confuse import InputError, callsigns
from fst_confuse.callsigns import Criteria, Format
from fst_confuse.callsigns.rules import find_single_violations
from fst_confuse.report.callsigns import write_schedule

TWO_FLIGHTS = "carrier,flight,date,origin,dest,std\nBA,602,2024-07-13,LHR,CDG,0900\n"
TWO_FLIGHTS += "BA,620,2024-07-13,LHR,CDG,0925\n"


def list_proposed(plan):
    return [callsign for change in plan.changes for callsign in (change.new, *change.alternatives)]


def test_delay_extends_the_buffer(write_file):
    path = write_file("s.csv", TWO_FLIGHTS)
    assert not callsigns.check(path).conflicts
    assert [len(callsigns.deconflict(path, delay=d).changes) for d in (9, 10)] == [0, 1]
    assert len(callsigns.deconflict(path).changes) == 1


@pytest.mark.parametrize("threshold", [None, 0.01])
def test_every_alternative_is_conflict_free(threshold):
    old = [f"BAW{number}" for number in random.Random(0).sample(range(100, 400), 14)]
    criteria = Criteria(threshold=threshold)
    plan = callsigns.deconflict(old, criteria=criteria)
    assert len(set(list_proposed(plan))) == 4 * len(plan.changes) > 4
    assert all(
        callsign[-1].isalpha() and not find_single_violations(callsign[3:])
        for callsign in list_proposed(plan)
    )
    for change in plan.changes:
        for callsign in (change.new, *change.alternatives):
            existing = [callsign if row[1] == change.new else row[1] for row in plan.rows]
            assert not callsigns.check(existing, criteria=criteria).conflicts


def test_proposals_avoid_destination_code_endings(write_file):
    text = TWO_FLIGHTS.replace("CDG", "EDDF")  # whose IATA code is FRA
    schedule = callsigns.read_schedule(write_file("s.csv", text))
    for ending, is_allowed in (("RA", False), ("RC", True)):
        reserved = [f"?{first}?" for first in "ACEFHJKLMNPQTUVWXY"]
        reserved += [
            f"??{previous_path}"
            for previous_path in "ACEFHJKLMNPQRTUVWXY"
            if previous_path != ending[1]
        ]
        assert (
            bool(callsigns.deconflict(schedule, allowed=Format("nAA", reserved)).changes)
            == is_allowed
        )


def test_in_use_callsigns_are_never_proposed(write_file, cli_json):
    path = write_file("s.csv", TWO_FLIGHTS)
    first = list_proposed(callsigns.deconflict(path))
    files = [
        write_file("a.txt", f"{first[0]}\n{first[1][3:]}"),
        write_file("b.csv", f"C/S,note\n{first[2]},x"),
    ]
    options = [part for file in files for part in ("--in-use", file)]
    (change,) = cli_json("callsigns", "deconflict", path, *options)["changes"]
    assert change["new"] == first[3]
    best = callsigns.assign(["BAW602"], "BAW")[0].callsign
    options = ("--operator", "BAW", "--in-use", write_file("c.txt", best))
    assert best not in str(cli_json("callsigns", "assign", "BAW602", *options))


@pytest.mark.parametrize("operator", ["BAW", "SWA"])
def test_in_use_excludes_real_route_numbers(shared, operator):
    routes = shared / "aviation" / f"routes_{operator}.tsv"
    existing = [line.split()[0] for line in routes.read_text().splitlines()[1:]]
    live = [callsign for callsign in existing if callsign[3:].isdigit() and len(callsign) == 6][:20]
    numbers = Format("nnn,nnnn,nnA")
    assert set(list_proposed(callsigns.deconflict(live, allowed=numbers))) & set(existing)
    new = list_proposed(callsigns.deconflict(live, allowed=numbers, in_use=routes))
    assert new
    assert set(new).isdisjoint(existing)


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "json"])
def test_previous_callsigns_are_kept(write_file, tmp_path, suffix):
    previous_path = tmp_path / f"last.{suffix}"
    summer = callsigns.deconflict(write_file("s.csv", TWO_FLIGHTS))
    write_schedule(summer, str(previous_path), None)
    (change,) = summer.changes
    unchanged = ({"BAW602", "BAW620"} - {change.old}).pop()
    # Renaming the unchanged call-sign would resolve the conflicts of both added flights.
    added_numbers = [f"{unchanged[3:]}7", f"9{unchanged[3:]}"]
    rows = "".join(
        f"BA,{n},2024-07-13,LHR,CDG,{t}\n" for n, t in zip(added_numbers, (855, 930), strict=True)
    )
    winter = write_file("w.csv", (TWO_FLIGHTS + rows).replace("07-13", "12-14"))
    plan = callsigns.deconflict(winter, previous=previous_path)
    assert plan.kept == {change.old: change.new}
    assert {renaming.old[3:] for renaming in plan.changes} == set(added_numbers)
    assert {row[6] for row in plan.rows[:2]} == {unchanged, change.new}
    assert not callsigns.deconflict(winter, previous=previous_path, in_use=[change.new]).kept
    assert len(callsigns.deconflict(winter, previous=previous_path, max_changes=1).changes) == 1


def test_conflicting_previous_callsign_is_changed(write_file):
    previous_path = write_file("last.csv", "callsign,new_callsign\nBAW602,BAW60KT\nBAW77,BAW7700")
    plan = callsigns.deconflict(
        ["BAW602", "BAW77", "DLH9KT"], operators="BAW", previous=previous_path
    )
    assert [(change.commercial, change.old) for change in plan.changes] == [("BAW602", "BAW60KT")]
    assert plan.rows[1][:2] == ("BAW77", "BAW77")
    with pytest.raises(InputError, match="give what deconflict -o wrote"):
        callsigns.deconflict(["BAW602"], previous=write_file("s.csv", TWO_FLIGHTS))


def test_workbook_output_preserves_cell_types(cli, write_file, tmp_path):
    text = "flight,date,std,seats,note\nBA602,2024-07-13,0855,180,=1+1\nBA620,2024-07-13,09:05,-4,"
    cli("callsigns", "deconflict", write_file("s.csv", text), "-o", tmp_path / "new.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "new.xlsx").active
    _, first, second = sheet.iter_rows(values_only=True)
    assert first[:5] == ("BA602", datetime.datetime(2024, 7, 13), "0855", 180, "=1+1")
    assert (second[2:4], sheet["E2"].data_type) == ((datetime.time(9, 5), -4), "s")
    cli("callsigns", "check", tmp_path / "new.xlsx", "--fail-on", "low")
