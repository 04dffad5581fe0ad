"""Point clouds to forecasts of a berthing: `python examples/lidar_forecast.py [BERTHINGS SITE]`.

Without arguments, simulated clouds stand in.
"""

import sys
from pathlib import Path

import berthdata
import lidar_berth

folder = Path("lidar-example")
if len(sys.argv) > 1:
    clouds, site = sys.argv[1:]
else:
    simulated = lidar_berth.simulate(folder / "simulated", frame_rate=0.25)
    clouds, site = simulated.clouds, simulated.site

data = lidar_berth.build(clouds, folder / "data", site=site).root
run = berthdata.train(data, out=folder / "run")
forecasts = berthdata.predict(run.folder, data)
print(berthdata.evaluate(data, forecasts))
print(lidar_berth.contact_summary(lidar_berth.forecast_contact(run.folder, data)))
berthdata.plot(data, ["birds-eye", "forecast"], submission=forecasts, out=folder)
