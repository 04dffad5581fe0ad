from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import ais_fairway
import berthdata
from berthdata import geo
from berthdata.errors import InputError


@pytest.mark.parametrize(
    ("fixture", "model", "kinds"),
    [
        ("curated", "xgboost", "radar paths confusion precision-recall importance"),
        ("scanned", "rnn", "paths birds-eye forecast scatter horizon importance history"),
        ("ais", "decision-tree", "map fleet scatter horizon importance"),
    ],
)
def test_every_figure_is_drawn_with_units(fixture, model, kinds, request):
    root = request.getfixturevalue(fixture)
    berthdata.train(root, model, out="run", epochs=2)
    figures = berthdata.plot(root, submission=berthdata.predict("run", root, split="val"), run="run", out="figures")
    assert list(figures) == kinds.split()
    for kind, figure in figures.items():
        assert "simulated" in figure.get_suptitle()
        assert np.asarray(Image.open(f"figures/{kind}.png").convert("L")).std() > 10
        if kind not in ("confusion", "importance", "history"):
            assert figure.axes[0].get_xlabel().endswith(")")


def test_one_figure_and_what_it_lacks(ais, cli):
    cli("plot", ais, "map", "--of", berthdata.load_table(ais, "voyages")["voyage"][3], "--out", "map.svg")
    assert "<svg" in Path("map.svg").read_text()
    assert "Give --submission" in cli("plot", ais, "scatter", code=1).stderr
    assert "Choose from map" in cli("plot", ais, "radar", code=1).stderr
    assert "Choose --of" in cli("plot", ais, "map", "--of", "nobody", code=1).stderr


@pytest.mark.parametrize("berth", [(4.0, 52.0, 30.0), None])
def test_a_berthings_own_ais_track_is_found_and_placed(lidar, berth):
    states = berthdata.load_table(lidar, "states").to_pandas()
    own = states[states["berthing"] == states["berthing"][0]][::20]
    along, out = np.radians(30), np.radians(30 - 90)
    east, north = (own["mid_x"] * f(along) + own["mid_y"] * f(out) for f in (np.sin, np.cos))
    lon = 4 + east / geo.METRES_PER_DEGREE / np.cos(np.radians(52))
    ship = pd.DataFrame({"mmsi": 244000002, "time": own["time"], "lon": lon, "lat": 52 + north / geo.METRES_PER_DEGREE})
    pd.concat([ship, ship.assign(mmsi=244000001, lon=4.001, lat=52.001)]).to_csv("ais.csv")
    reports = ais_fairway.read_ais("ais.csv")
    line = berthdata.plot(lidar, "ais", ais=reports, berth=berth)["ais"].axes[0].lines[1]
    assert "244000002" in line.get_label()
    np.testing.assert_allclose(line.get_xydata(), own[["mid_x", "mid_y"]], atol=0.1)
    with pytest.raises(InputError, match="Check both clocks"):
        berthdata.plot(lidar, "ais", ais=reports, of=states["berthing"].iloc[-1])
