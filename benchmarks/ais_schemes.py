"""The forest, split by time and at random: `python -m benchmarks.ais_schemes POSITIONS FAIRWAY`."""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import ais_fairway
import berthdata


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("positions")
    parser.add_argument("fairway")
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        root, run = Path(folder, "data"), Path(folder, "run")
        print(ais_fairway.build(options.positions, root, fairway=options.fairway).manifest.tables)
        for scheme, seeds in {"time": 1, "paper": 5}.items():
            errors = []
            for seed in range(seeds):
                berthdata.split(root, scheme, seed=seed, overwrite=True)
                berthdata.train(root, "random-forest", out=run, scheme=scheme)
                errors.append(berthdata.evaluate(root, berthdata.predict(run, root), scheme).score)
            print(f"{scheme}: mean {sum(errors) / seeds:,.0f} m; by seed {[round(error) for error in errors]}")


if __name__ == "__main__":
    main()
