import numpy as np
import pandas as pd
import pytest

import berthdata
from lidar_berth import estimate_states
from lidar_berth.simulator.berthings import simulate_berthings
from tests.support.prisms import HULLS, LENGTH, START, box, eased, placed, scan, ship, site

APPROACHES = {
    "ahead": eased((-90, 130, -15), (0, 13, 0), 300),
    "astern": eased((70, 120, 12), (0, 13, 0), 300),
    "stern on, then swinging": lambda t: eased((-10, 190, 90), (0, 13, 0), 300)(t),
    "heading the other way": eased((60, 140, 190), (-5, 13, 180), 300),
}


def errors(form, path, times, sized=False, extra=(), radius_m=1, **options):
    random, tug = np.random.default_rng(0), options.pop("tug", False)
    frames = ((START + t, scan([*ship(form, path(t), tug), *extra], random, **options)) for t in times)
    states = estimate_states(frames, site(sized), radius_m=radius_m).to_pandas()
    elapsed = (states["time"] - pd.Timestamp(START, unit="s", tz="UTC")).dt.total_seconds()

    def key_points(time):
        return placed(np.array([[LENGTH / 2, 0], [0, 0], [-LENGTH / 2, 0]]), *path(time))

    truth = np.array([key_points(t) for t in elapsed])
    speeds = np.linalg.norm([key_points(t + 0.05) - key_points(t - 0.05) for t in elapsed], axis=-1) * 10
    ours = (
        states[[f"{point}_{axis}" for point in ("bow", "mid", "stern") for axis in "xy"]].to_numpy().reshape(-1, 3, 2)
    )
    return states.assign(
        elapsed=elapsed,
        key_error=np.linalg.norm(ours - truth, axis=-1).mean(axis=1),
        angle_error=np.abs((states["angle"] - [path(t)[2] for t in elapsed] + 180) % 360 - 180),
        clearance_error=np.abs(states["clearance"] - [placed(HULLS[form], *path(t))[:, 1].min() for t in elapsed]),
        speed_error=np.abs(states[["bow_speed", "mid_speed", "stern_speed"]].to_numpy() - speeds).mean(axis=1),
    )


def assert_on_target(result, **limits):
    means = result.filter(like="_error").mean(skipna=False).to_dict()
    means["in view"] = result.query("bow_seen or stern_seen")["key_error"].mean()
    limits = {"angle_error": 0.1, "clearance_error": 0.03, "key_error": 2, "speed_error": 0.02, "in view": 0.5} | limits
    assert all(means[name] < limit for name, limit in limits.items()), means


@pytest.mark.parametrize("sized", [False, True])
@pytest.mark.parametrize(
    ("form", "approach", "options"),
    [
        ("wedge", "ahead", {"tug": True}),
        ("wedge", "astern", {"rain": 0.03}),
        ("oval", "stern on, then swinging", {}),
        ("oval", "heading the other way", {}),
        ("box", "ahead", {}),
    ],
)
def test_the_pose_holds_through_an_approach(form, approach, options, sized):
    path = APPROACHES[approach]
    # A tug between ship and quay needs room.
    result = errors(form, path, range(0, 230 if options.get("tug") else 301, 3), sized, **options)
    # A rounded end that never faces the sensor is only inferred, so it takes the ship's length to meet the target.
    assert_on_target(result, **({"key_error": 3, "in view": 3} if form == "oval" and not sized else {}))
    assert list(result["elapsed"]) == list(range(len(result)))
    assert not result[["bow_seen", "stern_seen"]].iloc[-1].any()


def test_ten_frames_a_second_and_a_ship_at_rest():
    assert_on_target(errors("wedge", lambda t: (-30 + 0.8 * t, 90 - 0.3 * t, -5), np.arange(0, 8, 0.1)))
    assert_on_target(errors("wedge", lambda t: (-10, 70, 4), range(5), sized=True))
    assert_on_target(errors("wedge", lambda t: (-10, 70, 4), [0], sized=True))


def test_a_ship_that_enters_the_view_moves_at_its_own_speed():
    result = errors("wedge", lambda t: (-170 + 1.5 * t, 60, 0), range(0, 100, 2))
    assert_on_target(result)
    assert result[["bow_seen", "stern_seen"]].iloc[0].tolist() == [True, False]


def test_ends_that_never_show_together_are_joined_by_the_length():
    assert_on_target(errors("wedge", eased((-110, 30, 0), (110, 30, 0), 240), range(20, 221, 2), sized=True))


def test_a_ship_that_only_shows_its_stern():
    path = eased((-10, 160, 90), (-10, 80, 90), 150)
    assert_on_target(errors("wedge", path, range(0, 150, 2), sized=True))
    unsized = errors("wedge", path, range(0, 150, 2))
    assert (unsized["bow_x"].isna().all(), unsized["stern_x"].sub(-10).abs().max() < 0.2) == (True, True)
    assert unsized[["angle_error", "clearance_error"]].mean().max() < 0.05


def test_with_no_end_ever_in_view_no_key_point_is_invented():
    result = errors("wedge", lambda t: (0, 25 - 0.1 * t, 0.5), range(40), sized=True)
    assert result["mid_x"].isna().all()
    assert (result["angle"] % 180).sub(0.5).abs().mean() < 0.1


def test_a_breakwater_is_not_the_ship():
    assert_on_target(errors("wedge", APPROACHES["ahead"], range(0, 301, 3), extra=[(box(-200, 200, 260, 265), 0, 6)]))


def test_a_coarser_sensor():
    assert_on_target(errors("wedge", APPROACHES["ahead"], range(0, 301, 3), sized=True, step=3, radius_m=3))


@pytest.mark.parametrize("sized", [False, True])
def test_boats_and_rain_are_no_ship(sized):
    random = np.random.default_rng(0)

    def boat(time):
        return [
            (placed(box(-12, 12, -4, 4), -40 + 2 * time, 50, 0), 0, 4),
            (placed(box(0, 6, -3, 3), -40 + 2 * time, 50, 0), 4, 9),
        ]

    for scene in (boat, lambda time: []):
        assert not len(estimate_states(((t, scan(scene(t), random, rain=0.03)) for t in range(40)), site(sized)))


def test_a_ship_that_heads_for_the_sensor_is_not_found_by_the_curve_of_its_bow():
    berthing, random = simulate_berthings(1037, 1, 480, ships=1)[0], np.random.default_rng(0)
    frames = (
        (berthing.start + t, berthing.scene.scan(t, random)) for t in range(0, berthing.scene.approach.seconds, 4)
    )
    both = estimate_states(frames, berthing.scene.site).to_pandas().merge(berthing.truth(), on="time")
    assert len(both) > 400
    assert (both["angle_x"] - both["angle_y"]).abs().mean() < 0.3  # little of its straight side ever shows


def test_the_simulators_berthings_meet_the_targets(lidar_files, scanned):
    truth = pd.read_csv(lidar_files.truth, sep="\t", parse_dates=["time"])
    both = (
        berthdata.load_table(scanned, "states")
        .to_pandas()
        .merge(truth, on=["berthing", "ship", "time"], suffixes=("", "_true"))
    )
    assert len(both) > 0.95 * len(truth)
    both = both[np.hypot(both["mid_x_true"] + 10, both["mid_y_true"] + 6) < 150]

    def error(name):
        return both[name] - both[f"{name}_true"]

    assert_on_target(
        both.assign(
            key_error=np.hypot(error("bow_x"), error("bow_y")),
            angle_error=((error("angle") + 180) % 360 - 180).abs(),
            clearance_error=error("clearance").abs(),
            speed_error=error("bow_speed").abs(),
        )
    )
    assert error("wind_speed").abs().median() < 0.3


def test_a_bow_that_hides_behind_the_side_is_told_by_the_missing_length():
    result = errors("wedge", eased((57, 98, 17), (1, 13, 0), 300), range(0, 301, 4), sized=True)
    # The bow's form is never seen, and it is what lies nearest the quay at first.
    assert_on_target(result, clearance_error=0.15, **{"in view": 1})
