"""Your own radar recordings, to labels, to a model: `python examples/own_radar.py [RECORDINGS [FOLDER]]`.

RECORDINGS has a folder for each of at least three ports. Without it, simulated ones stand in.
"""

import sys
from pathlib import Path

import berthdata
import rbad_tools

folder = Path(sys.argv[2] if len(sys.argv) > 2 else "radar-example")
recordings = sys.argv[1] if len(sys.argv) > 1 else rbad_tools.simulate(folder / "simulated", arrivals=1).logged
data = rbad_tools.build(recordings, folder / "data").root

with berthdata.view(data) as viewer:
    print(f"Open {viewer.url} and, in each recording, mark the dock (D) and then the rest (R).", flush=True)
    input("Press Enter when you are done. ")

rbad_tools.build(recordings, data)  # the marks become labels
run = berthdata.train(data, out=folder / "run")
print(berthdata.evaluate(data, berthdata.predict(run.folder, data)))
