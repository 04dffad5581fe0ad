import numpy as np
import pandas as pd
import pytest

import ais_fairway
import berthdata
from ais_fairway import INPUTS
from ais_fairway.models.waterways import Waterways
from berthdata import geo
from tests.support.data import subset


@pytest.fixture(scope="module")
def harbours(tmp_path_factory):
    """A run of the recommended model, and other ships' voyages in the same harbour."""
    folder = tmp_path_factory.mktemp("harbours")
    for seed, name in enumerate(("known", "new")):
        files = ais_fairway.simulate(folder / f"raw-{name}", seed, vessels=30, days=1)
        ais_fairway.build(files.positions, folder / name, fairway=files.fairway)
    return berthdata.train(folder / "known", out=folder / "run", scheme="vessel"), folder / "known", folder / "new"


def test_it_beats_the_baselines_and_its_ranges_hold(harbours):
    run, known, new = harbours
    samples = subset(new, "train")
    ours = berthdata.evaluate(new, predicted := run.predict(samples), split="train")
    for model in ("random-forest", "straight-line", "nearest-voyage"):
        other = berthdata.train(known, model, out=model, scheme="vessel").predict(samples)
        assert ours.score < 0.85 * berthdata.evaluate(new, other, split="train").score
    left, predicted = samples.groupby("voyage")["elapsed"].transform("max") - samples["elapsed"], predicted.to_pandas()
    for coverage in (
        ours.metrics["position_coverage"],
        left.between(predicted["arrival_low_s"], predicted["arrival_high_s"]).mean(),
    ):
        assert 0.8 < coverage < 0.97


def test_a_prediction_depends_on_its_own_rows_inputs_alone(harbours):
    run, _, new = harbours
    test = subset(new, "test")
    whole = run.predict(test).to_pandas()
    with pytest.raises(berthdata.BerthdataError, match="Every row needs"):
        run.predict(test.assign(lon_end=np.nan))
    for row in (0, 17, len(test) - 1):
        alone = run.predict(test.loc[row:row, ["id", *INPUTS]]).to_pandas()
        pd.testing.assert_frame_equal(alone, whole[row : row + 1].reset_index(drop=True), rtol=1e-4)


def test_a_detour_and_a_crawl_are_unusual(harbours, cli):
    run, _, new = harbours
    tracks = subset(new, "train")
    first = tracks[tracks["voyage"] == tracks["voyage"][0]]
    bulge = 0.04 * np.sin(np.linspace(0, np.pi, len(first)))
    odd = [
        first.assign(voyage="detour", lon=first["lon"] + bulge),
        first.assign(voyage="crawl", elapsed=first["elapsed"] * 4),
    ]
    scores = ais_fairway.score_tracks(run.folder, pd.concat([tracks, *odd], ignore_index=True)).to_pandas()
    assert set(scores["voyage"][:2]) == {"detour", "crawl"}
    assert 0.3 < scores["unusualness"].median() < 0.7
    assert "off_route_m" in cli("unusual", run.folder, new, "--out", "odd.csv").stdout


def test_a_route_joins_voyages_and_keeps_off_unsailed_water():
    legs = np.array([np.linspace(0, 10, 64), 10 + 1j * np.linspace(0, 10, 64)])
    way = Waterways(legs).route(0, 10 + 10j, np.empty(0, int))
    assert np.minimum(way.imag, 10 - way.real).max() < 0.2


def test_in_an_unknown_port_it_keeps_to_the_straight_line(harbours):
    run, _, new = harbours
    moved = subset(new, "test").eval("lon_start = lon_start + 40").eval("lon_end = lon_end + 40")
    predicted = run.predict(moved).to_pandas()
    assert geo.distance_m(predicted["lon"], predicted["lat"], moved["lon"] + 40, moved["lat"]).mean() < 2000
