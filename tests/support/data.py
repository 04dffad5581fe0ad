"""Small inputs with known right answers."""

import csv
import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import berthdata

COMMAND = [sys.executable, "-m", "berthdata_cli"]
SUBSETS = ("train", "val", "test")
LABELLED_HEADER = ["Time", "Frame_ID", "Tracking_ID", "X", "Y", "Z", "Num_Points", "Points", "Dock_Label"]

#: About 11 km square, with its southern edge at 55 north.
BOX = (10.0, 55.0, 10.18, 55.1)
START = pd.Timestamp("2024-03-13 10:00:00")
#: The latitude that a ship at 9 knots gains in a minute.
STEP = 0.0025


def cluster_row(frame, track, points, label):
    points = np.asarray(points, float)
    return ["00:01", frame, track, *points[:, :3].mean(axis=0).round(2), len(points), str(points.tolist()), label]


def random_rows(seed, frames=4):
    random = np.random.default_rng(seed)
    return [
        cluster_row(20 * frame + 19, track, random.normal(10 + 3 * track, 1, (21, 5)).round(2), track % 2)
        for frame in range(frames)
        for track in (1, 2)
    ]


def write_labelled(path, rows, header=LABELLED_HEADER, encoding="utf-8", **dialect):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="", encoding=encoding) as file:
        csv.writer(file, **dialect).writerows([header, *rows])
    return path


def write_ports(folder, ports):
    for port in ports:
        rows = random_rows(list(port.encode()))
        write_labelled(Path(folder, "Arrival", port, f"log_{port}_1_00_00-00_04_labeled.csv"), rows)
    return Path(folder)


def track(latitudes, mmsi=219000001, start=START, lon=10.05, seconds=60, **columns):
    times = start + pd.to_timedelta(np.arange(len(latitudes)) * seconds, "s")
    return pd.DataFrame({"mmsi": mmsi, "time": times, "lon": lon, "lat": np.round(latitudes, 7), **columns})


def inbound(points=20):
    """Latitudes of 4 rows outside `BOX`, `points` under way inside, and 3 at rest."""
    way = 55 + STEP * (np.arange(-4, points) + 0.5)
    return np.concatenate([way, [way[-1]] * 3])


def subset(root, name, scheme=None):
    return berthdata.read_split(root, name, scheme).to_pandas()


def placement(root, scheme, column):
    return {group: name for name in SUBSETS for group in subset(root, name, scheme)[column]}


def manifest(root):
    return json.loads(Path(root, "manifest.json").read_text())


def dropped(root):
    return {reason: rows for step in manifest(root)["steps"] for reason, rows in step["dropped"].items()}


def snapshot(root):
    """The bytes of a data set's own files."""
    files = [Path(root, "manifest.json"), *Path(root).glob("tables/*/*"), *Path(root).glob("splits/*/*")]
    return {str(path.relative_to(root)): path.read_bytes() for path in files}
