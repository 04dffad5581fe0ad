import numpy as np
import pandas as pd
import pytest

import berthdata
import lidar_berth
from berthdata.errors import InputError


@pytest.fixture(scope="module")
def six(tmp_path_factory):
    """A run of the recommended model that had only six berthings, and the states of thirty others."""
    folder = tmp_path_factory.mktemp("six")
    lidar_berth.build(lidar_berth.simulate(folder / "few", 3, states_only=True, berthings=6).states, folder / "data")
    berthdata.train(folder / "data", out=folder / "run")
    others = pd.read_csv(lidar_berth.simulate(folder / "many", 4, states_only=True, berthings=30).states)
    return folder / "run", others.assign(berthing="new " + others["berthing"])


def built(states, **settings):
    states.to_csv("states.csv", index=False)
    return lidar_berth.build("states.csv", "new", **settings).root


def test_six_berthings_teach_good_forecasts_and_honest_ranges(six):
    root = built(six[1])
    berthdata.train(root, "constant-velocity", out="plain")
    ours, plain = (
        berthdata.evaluate(root, berthdata.predict(run, root, split="train"), split="train").metrics
        for run in (six[0], "plain")
    )
    assert ours["ade_m"] < 0.25 * plain["ade_m"]
    assert 0.8 < ours["mid_coverage"] < 0.97
    assert "mid_coverage" not in plain


def test_a_berthing_under_way_is_forecast_from_its_latest_state(six):
    root = built(six[1][:25], future_steps=10)
    assert berthdata.predict(six[0], root)["step"].to_pylist() == list(range(1, 11))
    with pytest.raises(InputError, match="--step-seconds 6"):
        berthdata.predict(six[0], built(six[1][:25], step_seconds=2))


def test_contact_is_forecast_and_warned_of_only_against_given_limits(six, cli):
    root = built(six[1])
    states = berthdata.load_table(root, "states").to_pandas()
    touching = states[states["clearance"] <= 2].groupby("berthing").first()
    table = lidar_berth.forecast_contact(six[0], root, split="all", max_speed=0.06, max_angle=20).to_pandas()
    table = table.dropna(subset="seconds_to_contact").merge(
        touching.reset_index(), on="berthing", suffixes=("", "_then")
    )
    near = table[(table["time_then"] - table["time"]).dt.total_seconds().between(0, 60)]
    assert near["berthing"].nunique() > 25
    assert np.median(np.abs(near["seconds_to_contact"] - (near["time_then"] - near["time"]).dt.total_seconds())) < 10
    assert np.median(np.abs(near["speed_m_s"] - near["mid_approach_speed"])) < 0.03
    assert ((table["speed_m_s"] > 0.06) == (table["speed_warning"] == "over")).all()
    assert set(near["angle_warning"]) == {""}
    assert "over the limit" in cli("contact", six[0], root, "--max-speed", 0.01).stdout
    assert "give the terminal's limits" in cli("contact", six[0], root, "--out", "contact.csv").stdout
    assert "speed_warning" not in pd.read_csv("contact.csv")


def test_contact_is_foreseen_without_a_measured_clearance(six):
    table = lidar_berth.forecast_contact(six[0], built(six[1].drop(columns="clearance")), split="all").to_pandas()
    assert table.groupby("berthing")["seconds_to_contact"].count().gt(0).mean() > 0.6


def test_a_network_rolls_a_datasets_batch_forward(lidar):
    batch = lidar_berth.BerthingWindows(lidar).batch(range(4))
    assert lidar_berth.BerthingNetwork("cnn-transformer")(batch["history"], steps=7).shape == (4, 7, 10)
