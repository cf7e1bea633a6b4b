"""Generate seeded airline seasons, and format them as periods, as SSIM or with a row per flight.

Flight times are computed individually with `zoneinfo`, independently of the package.
"""

import math
import random
from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta
from itertools import groupby, pairwise
from typing import NamedTuple
from zoneinfo import ZoneInfo

import airportsdata

AIRPORTS = airportsdata.load("IATA")


class Series(NamedTuple):
    """A flight that departs at one local time on some weekdays of a period, every `weeks` weeks."""

    carrier: str
    number: int
    origin: str
    destination: str
    departure_time: time
    block: timedelta
    first: date
    last: date
    weekdays: frozenset[int]
    weeks: int = 1

    def iterate_flights(self) -> Iterator[tuple[datetime, datetime]]:
        """Yield each departure and arrival, in its aerodrome's time zone."""
        origin_zone, destination_zone = (
            ZoneInfo(AIRPORTS[code]["tz"]) for code in (self.origin, self.destination)
        )
        arrival = (
            datetime.combine(self.first, self.departure_time, origin_zone).astimezone(UTC)
            + self.block
        )
        arrival = arrival.astimezone(destination_zone)
        for step in range((self.last - self.first).days + 1):
            day = self.first + timedelta(step)
            if day.isoweekday() in self.weekdays and step // 7 % self.weeks == 0:
                yield (
                    datetime.combine(day, self.departure_time, origin_zone),
                    arrival + timedelta(step),
                )


def estimate_block_time(origin: str, destination: str) -> timedelta:
    """Return 80 minutes plus the great-circle distance at 14 km a minute, rounded to 5."""
    (lat1, lon1), (lat2, lon2) = (
        (math.radians(AIRPORTS[code]["lat"]), math.radians(AIRPORTS[code]["lon"]))
        for code in (origin, destination)
    )
    angle = math.acos(
        math.sin(lat1) * math.sin(lat2) + math.cos(lat1) * math.cos(lat2) * math.cos(lon1 - lon2)
    )
    return timedelta(minutes=5 * round((80 + angle * 6371 / 14) / 5))


def generate_small_season(seed: int, count: int = 120) -> list[Series]:
    """Generate flights across the date line and the March and April daylight-saving changes."""
    rng, season = random.Random(seed), []
    codes = ("LHR", "JFK", "PHX", "HNL", "AKL", "SYD", "DEL", "HND")
    for number in rng.sample(range(1, 999), count):
        endpoints, first = rng.sample(codes, 2), date(2024, 2, 25) + timedelta(rng.randrange(30))
        weekdays = frozenset([first.isoweekday(), *rng.sample(range(1, 8), rng.randint(0, 7))])
        departure = time(rng.choice([0, 1, 2, 9, 10, 22, 23]), rng.randrange(0, 60, 5))
        last = first + timedelta(rng.randrange(45))
        flight = (
            rng.choice(["BA", "QF"]),
            number,
            *endpoints,
            departure,
            estimate_block_time(*endpoints),
        )
        season.append(Series(*flight, first, last, weekdays, rng.choice([1, 1, 1, 2])))
    return season


def generate_airline_season(
    seed: int, daily: int = 3000, weeks: int = 30, hubs: int = 3
) -> list[Series]:
    """Generate one airline's flights to and from its hubs, each retimed twice a season."""
    rng, season, start = random.Random(seed), [], date(2026, 3, 29)
    bases = ["LHR", "LGW", "MAN", "EDI", "BHX", "GLA"][:hubs]
    countries = ("FR", "DE", "ES", "IT", "GR", "TR", "US", "IN")
    spokes = rng.sample(sorted(c for c, a in AIRPORTS.items() if a["country"] in countries), 150)
    for number in rng.sample(range(1, 10_000), daily):
        endpoints = rng.sample([rng.choice(bases), rng.choice(spokes)], 2)
        minute = rng.randrange(6 * 60, 22 * 60, 5)
        cuts = [0, *sorted(rng.sample(range(1, 7 * weeks), 2)), 7 * weeks]
        for first, after in pairwise(cuts):
            departure = time(*divmod(minute + rng.choice([0, 0, -10, 5, 20]), 60))
            period = start + timedelta(first), start + timedelta(after - 1)
            flight = ("BA", number, *endpoints, departure, estimate_block_time(*endpoints))
            season.append(Series(*flight, *period, frozenset(range(1, 8))))
    return season


def format_weekdays(weekdays: frozenset[int], gap: str = ".") -> str:
    return "".join(str(day) if day in weekdays else gap for day in range(1, 8))


def format_periods(season: list[Series]) -> str:
    rows = ["Op Al,Flight,Orig,Dest,Dep Time,Arr Time,Eff Date,Disc Date,Op Days,Frequency Rate"]
    for series in season:
        arrival = next(series.iterate_flights())[1]
        rows.append(
            f"{series.carrier},{series.number},{series.origin},{series.destination},{series.departure_time:%H%M},"
            f"{arrival:%H%M},{series.first},{series.last},{format_weekdays(series.weekdays)},{series.weeks}"
        )
    return "\n".join(rows)


def format_daily_rows(season: list[Series], *, utc: bool = False) -> str:
    """Format one row per flight, with a local date, and UTC times if `utc` or else local ones."""
    times = "Date LT,STD UTC,STA UTC,STD LT" if utc else "date,std,sta"
    rows = [f"callsign,origin,destination,{times}"]
    for series in season:
        for endpoints in series.iterate_flights():
            departure, arrival = (
                endpoint.astimezone(UTC) if utc else endpoint for endpoint in endpoints
            )
            local_time = f",{endpoints[0]:%H:%M}" if utc else ""
            rows.append(
                f"{series.carrier}{series.number},{series.origin},{series.destination},{endpoints[0].date()},"
                f"{departure:%H:%M},{arrival:%H:%M}{local_time}"
            )
    return "\n".join(rows)


def format_ssim_record(fields: dict[int, str]) -> str:
    """Format a 200-byte record from texts keyed by their 1-based start column."""
    record = " " * 200
    for column, text in fields.items():
        record = record[: column - 1] + text + record[column - 1 + len(text) :]
    return record


def format_ssim(season: list[Series], *, utc: bool) -> str:
    """Format SSIM, splitting a period wherever a UTC offset changes, as the standard requires."""
    records = ["1AIRLINE STANDARD SCHEDULE DATA SET", "2UBA" if utc else "2LBA"]
    for series in season:
        for offsets, run in groupby(
            series.iterate_flights(), lambda endpoints: [f"{endpoint:%z}" for endpoint in endpoints]
        ):
            flights = [
                [endpoint.astimezone(UTC) if utc else endpoint for endpoint in endpoints]
                for endpoints in run
            ]
            # A fortnight is counted from the first date, which a split may have moved.
            parts = [flights]
            if series.weeks != 1:
                by_weekday = sorted(flights, key=_get_departure_weekday)
                parts = [list(group) for _, group in groupby(by_weekday, _get_departure_weekday)]
            for part in parts:
                (departure, arrival), last = part[0], part[-1][0]
                day_change = (arrival.date() - departure.date()).days
                fields = {
                    1: "3", 3: series.carrier, 6: f"{series.number:4}0101J",
                    15: f"{departure:%d%b%y}{last:%d%b%y}".upper(),
                    29: format_weekdays(frozenset(map(_get_departure_weekday, part)), " "),
                    36: " " if series.weeks == 1 else "2",
                    37: f"{series.origin}{departure:%H%M}{departure:%H%M}{offsets[0]}",
                    55: f"{series.destination}{arrival:%H%M}{arrival:%H%M}{offsets[1]}",
                    193: f"0{'A' if day_change < 0 else day_change}",
                }  # fmt: skip
                records.append(format_ssim_record(fields))
    return "\n".join([*records, "5 BA"])


def _get_departure_weekday(endpoints: list[datetime]) -> int:
    return endpoints[0].isoweekday()
