"""Cleaning against MovingPandas, and NMEA against pyais: `python -m benchmarks.ais_cleaning`."""

import warnings
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import movingpandas
import numpy as np
import pandas as pd
import pyais
from pyais.stream import FileReaderStream

import ais_fairway
from ais_fairway.cleaning import clean
from ais_fairway.fairway import Fairway
from ais_fairway.records import as_records
from ais_fairway.voyages import cut_voyages
from benchmarks.ais_days import HARBOUR, write_day
from benchmarks.harness import machine, median_seconds, use_one_core


def ours(records: np.ndarray) -> None:
    settings = ais_fairway.AISSettings()
    cut_voyages(clean(records, settings), Fairway.read(HARBOUR), settings)


def theirs(reports: pd.DataFrame) -> None:
    """Outliers, gaps and stops, but no clipping and no voyages."""
    tracks = movingpandas.TrajectoryCollection(reports, "mmsi", t="time", x="lon", y="lat", crs=4326)
    tracks = movingpandas.OutlierCleaner(tracks).clean(v_max=20, units=("nm", "h"))
    tracks = movingpandas.ObservationGapSplitter(tracks).split(gap=timedelta(minutes=10))
    movingpandas.SpeedSplitter(tracks).split(speed=0.26, duration=timedelta(minutes=3))


def write_log(path: Path, reports: pd.DataFrame) -> int:
    lines = []
    for number, row in enumerate(reports.itertuples()):
        fields = {"type": 1, "lon": row.lon, "lat": row.lat, "speed": row.sog, "course": row.cog}
        sentences = pyais.encode_dict((fields if number % 20 else {"type": 5, "to_bow": 90}) | {"mmsi": row.mmsi})
        tag = f"c:{row.time.timestamp():.0f}"
        lines += [f"\\{tag}*{np.bitwise_xor.reduce(list(tag.encode())):02X}\\{sentence}\n" for sentence in sentences]
    path.write_text("".join(lines) * 10)
    return 10 * len(lines)


def pyais_loop(path: Path) -> list[object]:
    with FileReaderStream(str(path)) as stream:
        return [sentence.decode() for sentence in stream]


def main() -> None:
    warnings.simplefilter("ignore")
    with TemporaryDirectory() as name:
        table = ais_fairway.read_ais(write_day(Path(name, "day.csv"), 0, 750_000, 1, seed=32))
        reports, records = table.select(["mmsi", "time", "lon", "lat", "sog", "cog"]).to_pandas(), as_records(table)
        lines = write_log(log := Path(name, "log.nmea"), reports[:30_000])
        seconds = median_seconds({"pyais": lambda: pyais_loop(log), "ours": lambda: ais_fairway.read_ais(log)}, 2)
    print(f"Simulated traffic. {machine()}")
    print(f"NMEA, lines a second: pyais {lines / seconds['pyais']:,.0f}; read_ais {lines / seconds['ours']:,.0f}")

    use_one_core()
    is_few = (reports["mmsi"] <= np.unique(reports["mmsi"])[29]).to_numpy()
    few, few_records, bare = reports[is_few], records[is_few], records.copy()
    bare["sog"] = bare["cog"] = np.nan
    sizes = {
        "MovingPandas": len(few),
        "berthdata on the same rows": len(few),
        "a partition": len(records),
        "a partition with no speeds or courses": len(records),
    }
    runs = [lambda: theirs(few), lambda: ours(few_records), lambda: ours(records), lambda: ours(bare)]
    for title, elapsed in median_seconds(dict(zip(sizes, runs, strict=True)), 2).items():
        print(f"On one core, {title} ({sizes[title]:,} rows): {sizes[title] / elapsed:,.0f} rows a second")


if __name__ == "__main__":
    main()
