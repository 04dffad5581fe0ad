from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import berthdata
import lidar_berth
from berthdata.errors import InputError, SubmissionError
from lidar_berth import INPUTS, TARGETS, BerthingWindows
from tests.support.data import dropped, placement, subset

START = pd.Timestamp("2024-07-13 10:00:00", tz="UTC")


def run(name, seconds=range(100), speed=0.5, **columns):
    time = np.array(seconds, float)
    own = {
        "berthing": name,
        "time": time,
        "mid_x": speed * time,
        "mid_y": 100 - 0.1 * time,
        "angle": 10.0,
        "length": 100,
    }
    return pd.DataFrame(own | columns)


def build(*runs, **options):
    pd.concat(runs).to_csv("states.csv", index=False)
    return lidar_berth.build("states.csv", "set", **options)


def states():
    return berthdata.load_table("set", "states").to_pandas()


def three(**columns):
    return [run(name, speed=speed, **columns) for name, speed in zip("abc", (0.3, 0.5, 0.7), strict=True)]


def truth_rows(root="set"):
    rows = subset(root, "test")[["id", *TARGETS, "mask"]].explode([*TARGETS, "mask"])
    rows.insert(1, "step", rows.groupby("id").cumcount() + 1)
    return rows[rows.pop("mask").astype(bool)].astype(dict.fromkeys(TARGETS, float)).reset_index(drop=True)


def test_states_from_midships_or_from_the_ends_agree():
    build(run("a", np.arange(0, 60, 2.5)))
    first = states()
    assert (len(first), first["time"][1].timestamp()) == (58, 1)
    np.testing.assert_allclose(first["bow_x"], 0.5 * np.arange(58) + 50 * np.cos(np.radians(10)))
    np.testing.assert_allclose(
        first[["stern_speed", "bow_approach_speed"]], [[np.hypot(0.5, 0.1), 0.1]] * 58, atol=1e-9
    )
    ends = first[["berthing", "bow_x", "bow_y", "stern_x", "stern_y"]].assign(
        time=first["time"] + (START - first["time"][0])
    )
    build(ends[::-1])
    pd.testing.assert_frame_equal(states()[list(TARGETS)], first[list(TARGETS)])


def test_a_history_knows_nothing_of_its_future():
    build(run("a", range(0, 120, 6)))
    before = states()
    build(run("a", range(0, 120, 6), mid_x=[3.0 * min(n, 10) for n in range(20)]))
    pd.testing.assert_frame_equal(states()[:61], before[:61])


def test_windows_start_at_every_step_keep_short_futures_and_span_no_gap():
    build(*three(seconds=[*range(61), *range(70, 107)]), future_steps=4)
    windows = subset("set", "test")
    name = windows["berthing"][0]
    assert list(windows["id"]) == [f"{name}_s{second}" for second in (24, 30, 36, 42, 48, 54, 94, 100)]
    assert [int(mask.sum()) for mask in windows["mask"]] == [4, 4, 4, 3, 2, 1, 2, 1]
    sample = BerthingWindows("set", "test")[3]
    np.testing.assert_allclose(sample["history"][:, INPUTS.index("mid_y")], 100 - 0.1 * np.arange(18, 43, 6))
    np.testing.assert_allclose(sample["future"][:, TARGETS.index("mid_y")], [95.2, 94.6, 94, 0], rtol=1e-6)
    assert not sample["known"][:, INPUTS.index("wind_sin")].any()


@pytest.mark.parametrize("in_states", [False, True])
def test_wind_passes_through_north(in_states):
    Path("weather.csv").write_text("Logger 7\nTime;Wind Dir;Wind speed (m/s)\n0;359;4,0\n\n60;1;-999\n30000;1;8\n")
    if in_states:
        build(run("a", range(0, 61, 2), wind_dir=[359, *[None] * 29, 1], wind_speed=4.0))
    else:
        assert "1 impossible values of wind_speed" in str(build(run("a", range(61)), weather="weather.csv"))
    assert list(states()["wind_dir"][[0, 15, 30, 45]]) == pytest.approx([359, 359.5, 0, 0.5])
    assert (set(states()["wind_speed"]), states()["wave_height"].isna().all()) == ({4}, True)


def test_weather_of_another_day_is_not_used():
    Path("weather.csv").write_text("time,wind_speed\n2024-07-14 10:00,4\n")
    assert "no reading near" in str(
        build(run("a", time=START + pd.to_timedelta(range(100), "s")), weather="weather.csv")
    )
    assert states()["wind_speed"].isna().all()


def test_names_in_another_case_and_a_spreadsheets_days():
    rows = run("Call 1", ship="Aurora", time=45486 + (36_000 + np.arange(100)) / 86_400)
    rows.loc[3, ["berthing", "ship"]] = "call  1", "AURORA"
    build(rows)
    assert states().drop_duplicates(["berthing", "ship"])[["berthing", "ship", "time"]].values.tolist() == [
        ["Call 1", "Aurora", START]
    ]
    assert len(states()) == 100


def test_bad_rows_are_counted_and_a_flipped_box_is_turned_back():
    rows = run("a").astype({"mid_x": object})
    rows.loc[3, "mid_x"], rows.loc[5, "time"], rows.loc[7, "time"], rows.loc[50, "angle"] = "?", None, 6, -170
    build(rows)
    assert dropped("set") == {"no position, angle or length": 1, "no time": 1, "same time as another": 1}
    np.testing.assert_allclose(states()["angle"], 10)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (run("a").drop(columns="length"), "needs the columns mid_x, mid_y, angle and length"),
        (run("a", time=np.arange(100) // 60 * 60), "a spreadsheet may cut"),
        (run("a", ship=["x", "y"] * 50), "several ships"),
        (run("a", np.arange(100) * 1e5), "over a week"),
    ],
)
def test_a_wrong_table_names_the_cause(rows, cause):
    with pytest.raises(InputError, match=cause):
        build(rows)


def test_metrics_have_their_known_values():
    build(*three(angle=179.0))
    rows = truth_rows()
    rows["bow_x"] += 3 * rows["step"]
    rows["bow_y"] += 4 * rows["step"]
    rows["angle"], rows["mid_speed"] = -179.0, rows["mid_speed"] + 0.3
    metrics = berthdata.evaluate("set", rows.sample(frac=1, random_state=0)).metrics
    # The windows have 12, 11, ... 1 real steps.
    right = {"bow_ade_m": 5 * 3.75, "ade_m": 5 * 3.75 / 3, "bow_fde_m": 5 * 6.5, "mid_fde_m": 0, "angle_mae_deg": 2}
    right |= {
        "angle_mse": 4,
        "speed_mae_m_s": 0.1,
        "speed_mse": 0.03,
        "first_window_ade_m": 5 * 6.5 / 3,
        "first_window_fde_m": 20,
    }
    assert {name: metrics[name] for name in right} == pytest.approx(right)


def test_constant_velocity_is_exact_on_a_straight_run_and_arrays_are_a_submission(cli):
    build(*three())
    cli("train", "set", "--model", "constant-velocity", "--out", "run")
    cli("predict", "run", "set", "--out", "entry.csv")
    assert max(berthdata.evaluate("set", "entry.csv").metrics.values()) < 1e-9
    assert len(pd.read_csv("entry.csv")) == 12 * 60
    batch = BerthingWindows("set", "test").batch(range(12))
    assert (
        berthdata.evaluate(
            "set", {"id": batch["id"], **dict(zip(TARGETS, batch["future"].unbind(-1), strict=True))}
        ).score
        < 1e-4
    )


def test_every_fault_of_a_forecast_is_listed():
    build(*three())
    rows = truth_rows()
    rows.loc[0, "step"], rows.loc[2, "step"], rows.loc[5, "angle"] = 0, 2, np.nan
    with pytest.raises(SubmissionError) as error:
        berthdata.evaluate("set", rows[:-1])
    assert [fault.split(" (")[0].split(" in ")[0] for fault in error.value.faults] == [
        "1 missing id",
        "step is not from 1 to 60",
        "2 missing steps",
        "1 repeated step",
        "angle is NaN, empty or no number",
    ]
    with pytest.raises(SubmissionError, match="missing column step"):
        berthdata.evaluate("set", rows.drop(columns="step"))


def test_schemes_keep_berthings_and_ships_apart(lidar):
    berthdata.split(lidar, "ship")
    berthdata.split(lidar, "paper")
    assert sorted(placement(lidar, "ship", "ship").values()) == ["test", "train", "val"]
    assert (
        "leaks"
        in berthdata.evaluate(
            lidar, berthdata.predict(berthdata.train(lidar, out="run", scheme="paper").folder, lidar), "paper"
        ).warning
    )


def test_the_real_lock_tracks(reference_data):
    lidar_berth.build(reference_data / "lidar/lock/ship-boxes.csv.gz", "set", future_steps=10)
    assert len(berthdata.load_table("set", "berthings")) == 76
    berthdata.train("set", "constant-velocity", out="run")
    assert 3 < berthdata.evaluate("set", berthdata.predict("run", "set")).score < 15
