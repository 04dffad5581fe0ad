"""Forecasts of 10 steps on a table of real tracks: `python -m benchmarks.lidar_lock STATES`."""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import berthdata
import lidar_berth
from berthdata.task import task_of


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("states")
    with TemporaryDirectory() as folder:
        root, run = Path(folder, "data"), Path(folder, "run")
        print(lidar_berth.build(parser.parse_args().states, root, future_steps=10))
        for model in task_of("lidar").models:
            scores = []
            for seed in range(5):
                berthdata.split(root, "berthing", seed=seed, overwrite=True)
                berthdata.train(root, model, out=run)
                scores.append(berthdata.evaluate(root, berthdata.predict(run, root)).metrics)
            for metric in ("ade_m", "fde_m"):
                values = [score[metric] for score in scores]
                print(f"{model} {metric}: mean {sum(values) / 5:.1f}, from {min(values):.1f} to {max(values):.1f}")


if __name__ == "__main__":
    main()
