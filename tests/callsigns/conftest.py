import numpy as np
import pytest

from fst_confuse import callsigns


@pytest.fixture
def get_overlaps():
    """A function that maps each overlapping pair of a schedule, as "A B", to its ISO dates."""

    def get_pair_dates(schedule):
        dates = schedule.overlaps.iterate_dates(np.arange(len(schedule.pairs)))
        return {
            " ".join(str(schedule.callsigns[index]) for index in pair): list(map(str, pair_dates))
            for pair, pair_dates in zip(schedule.pairs, dates, strict=True)
        }

    return get_pair_dates


@pytest.fixture
def read_overlaps(write_file, get_overlaps):
    """Like `get_overlaps`, for a schedule's text and the options of `read_schedule`."""
    return lambda text, **options: get_overlaps(
        callsigns.read_schedule(write_file("s.csv", text), **options)
    )
