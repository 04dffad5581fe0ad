import numpy as np
import pandas as pd
import pytest

from ais_fairway import AISSettings, read_ais
from ais_fairway.cleaning import clean
from ais_fairway.fates import steps_of
from ais_fairway.records import as_records
from ais_fairway.scanning import is_ship
from tests.support.data import START, STEP, track


def cleaned(*frames):
    pd.concat(frames).to_csv("reports.csv", index=False)
    return clean(as_records(read_ais("reports.csv")), AISSettings())


def latitudes(*frames):
    tracks = cleaned(*frames)
    return [part.tolist() for part in np.split(tracks.lat, np.flatnonzero(tracks.starts_track)[1:])]


def test_only_ships_pass():
    ships = [201000000, 219014851, 775999999]
    others = [2190066, 21900066, 111219500, 821912345, 982191234, 992191234, 970123456, 200999999, 2190148510]
    assert is_ship(np.array(ships + others)).tolist() == [True] * len(ships) + [False] * len(others)


@pytest.mark.parametrize(
    ("given", "right"),
    [
        ([56, 55.001, 55.002, 55.003], [[55.001, 55.002, 55.003]]),
        ([32.085, 36.874, 32.086], [[32.085, 32.086]]),
        ([55, 55.001, 55.002, 56], [[55, 55.001, 55.002]]),
        ([55, 55.001, 55.002, 56, 56.001, 55.005], [[55, 55.001, 55.002, 55.005]]),
        ([55, 56, 55.001, 56.001, 55.002, 56.002], [[55, 55.001, 55.002], [56, 56.001, 56.002]]),
        ([55, 55.01, 55.02, 55.03], [[]]),
    ],
    ids=["bad first", "spike", "bad last", "two spikes", "two ships", "too fast"],
)
def test_positions_one_minute_apart(given, right):
    assert latitudes(track(given)) == right


@pytest.mark.parametrize("rival", [54, 55.0005, 55.004, 56])
def test_of_two_rows_at_one_time_the_one_that_fits_stays(rival):
    extra = track([rival], start=START + pd.Timedelta(minutes=2))
    assert latitudes(extra, track([55, 55.001, 55.002, 55.003])) == [[55, 55.001, 55.002, 55.003]]


def test_a_spike_after_a_long_interval_does_not_break_the_track():
    later = track([55.03, 55.008, 55.009, 55.01], start=START + pd.Timedelta(minutes=9))
    assert latitudes(track([55, 55.001, 55.002]), later) == [[55, 55.001, 55.002, 55.008, 55.009, 55.01]]


@pytest.mark.parametrize("seed", range(20))
def test_jittery_times_never_make_two_ships_of_one(seed):
    reports = track(55 + STEP / 20 * np.arange(600), seconds=2)
    reports["time"] += pd.to_timedelta(np.random.default_rng(seed).integers(-2, 3, 600), "s")
    assert len(latitudes(reports)) == 1


def test_speed_and_course_are_derived_across_the_antimeridian():
    tracks = cleaned(track([0, 0, 0], lon=[179.999, -179.999, -179.999]))
    assert tracks.sog * 1852 / 60 == pytest.approx([222.4, 222.4, 0], abs=0.1)
    assert tracks.cog.tolist() == [90, 90, 90]


def test_reported_values_win_and_drops_are_counted():
    reports = track([55, 55.001, 55.002, 55.003], sog=[3, 102.3, 20.1, 20], cog=[10, 360, 10, 10])
    tracks = cleaned(reports, reports[:1])
    assert tracks.sog == pytest.approx([3, 3.6, 20], abs=0.01)
    assert tracks.cog.tolist() == [10, 0, 10]
    assert steps_of(tracks.fates)[0].dropped == {"duplicate": 1, "reported speed too high": 1}
