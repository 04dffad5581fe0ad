"""Whole AIS builds against bare scans of the same files: `python -m benchmarks.ais_build [--days 10]`."""

import argparse
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import shapely

import berthdata
from benchmarks.ais_days import COUNTRY, HARBOUR, write_day
from benchmarks.harness import machine, median_seconds, run_command

# Each reads the columns that a build does, and keeps the rows in the box. It prints its time without start-up.
SETUP = f"""
import sys, time
paths, (west, south, east, north) = sys.argv[1:], {HARBOUR}
names = "MMSI BaseDateTime LAT LON SOG COG Heading VesselType Length Width Draft".split()
"""
SCANS = {
    "pandas with its pyarrow engine": """import pandas as pd
start = time.perf_counter()
days = (pd.read_csv(path, engine="pyarrow", usecols=names) for path in paths)
pd.concat([day[day.LON.between(west, east) & day.LAT.between(south, north)] for day in days])""",
    "Polars": """import polars as pl
start = time.perf_counter()
inside = pl.col("LON").is_between(west, east) & pl.col("LAT").is_between(south, north)
pl.scan_csv(paths).select(names).filter(inside).collect(engine="streaming")""",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=1)
    parser.add_argument("--rows", type=int, default=7_300_000, help="in a day")
    parser.add_argument("--share", type=float, default=0.03, help="of the vessels that call at the harbour")
    parser.add_argument("--memory", action="store_true", help="also build with a fairway around all the traffic")
    parser.add_argument("--seed", type=int, default=31)
    options = parser.parse_args()
    with TemporaryDirectory() as name:
        folder, out = Path(name), Path(name, "set")
        paths = [
            write_day(folder / f"{day}.csv", day, options.rows, options.share, options.seed)
            for day in range(options.days)
        ]
        print(f"{options.days} simulated days, {sum(path.stat().st_size for path in paths) / 1e9:.1f} GB. {machine()}")
        figures: dict[str, list[float]] = {title: [] for title in [*SCANS, "memory"]}

        def build(box: tuple[float, ...]) -> tuple[float, float]:
            return run_command("build", "ais", *paths, f"--fairway={','.join(map(str, box))}", "--out", out)

        def scan(title: str) -> None:
            script = f"{SETUP}{SCANS[title]}\nprint(time.perf_counter() - start)"
            figures[title].append(float(subprocess.check_output([sys.executable, "-c", script, *paths])))

        alternatives = {title: lambda title=title: scan(title) for title in SCANS}
        seconds = median_seconds(
            alternatives | {"build": lambda: figures["memory"].append(build(HARBOUR)[1])},
            rounds=3 if options.days == 1 else 1,
            tidy=lambda: shutil.rmtree(out, ignore_errors=True),
        )
        print(f"berthdata build ais: {seconds['build']:.1f} s with start-up, {max(figures['memory'][1:]):.0f} MB")
        for title in SCANS:
            print(f"{title}: {seconds[title]:.1f} s with start-up, {min(figures[title]):.1f} s without")
        if options.memory:
            # The harbour's approach is cut out of it, or no voyage would cross its edge.
            approach = shapely.box(HARBOUR[0], 40, HARBOUR[2], HARBOUR[1])
            (folder / "all.geojson").write_text(shapely.to_geojson(shapely.box(*COUNTRY).difference(approach)))
            elapsed, megabytes = run_command("build", "ais", *paths, "--fairway", folder / "all.geojson", "--out", out)
            print(f"Covering fairway: {elapsed:.0f} s, {megabytes:.0f} MB; {berthdata.info(out).manifest.tables}")


if __name__ == "__main__":
    main()
