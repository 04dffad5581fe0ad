"""R-BAD, from download to a leaderboard of three models: `python examples/rbad_leaderboard.py [FOLDER]`."""

import sys
from pathlib import Path

import berthdata
import rbad_tools

folder = Path(sys.argv[1] if len(sys.argv) > 1 else "rbad-example")
rbad_tools.download(folder / "data")
data = rbad_tools.build(out=folder / "data").root
for model in ("track-trees", "random-forest", "majority"):
    run = berthdata.train(data, model, out=folder / "runs" / model)
    berthdata.predict(run.folder, data, out=folder / "entries" / f"{model}.csv")
print(berthdata.leaderboard(data, folder / "entries", out=folder / "leaderboard.html"))
