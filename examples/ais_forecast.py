"""AIS files to forecasts of voyages: `python examples/ais_forecast.py [POSITIONS FAIRWAY]`.

Without arguments, a simulated harbour stands in. `new_york.py` has real traffic.
"""

import sys
from pathlib import Path

import ais_fairway
import berthdata

folder = Path("ais-example")
if len(sys.argv) > 1:
    positions, fairway = sys.argv[1:]
else:
    simulated = ais_fairway.simulate(folder / "simulated")
    positions, fairway = simulated.positions, simulated.fairway

data = ais_fairway.build(positions, folder / "data", fairway=fairway).root
run = berthdata.train(data, out=folder / "run")
forecasts = berthdata.predict(run.folder, data)
print(berthdata.evaluate(data, forecasts))
print(forecasts.select(["id", "position_range_m", "arrival_s"]).to_pandas().head())
print(ais_fairway.unusual_voyages(run.folder, data).to_pandas().head())
berthdata.plot(data, "map", submission=forecasts, out=folder / "map.png")
