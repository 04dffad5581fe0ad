"""Simulated scenes as the two kinds of CSV that R-BAD publishes."""

import csv
from pathlib import Path

import pandas as pd

from rbad_tools import labelled
from rbad_tools.published import FRAMES_PER_SECOND
from rbad_tools.simulator.labelling import Cluster
from rbad_tools.simulator.radars import CHIPS, by_frame


def write_labelled(path: Path, clusters: list[Cluster]) -> None:
    rows = (
        (
            (c.second + 1) * FRAMES_PER_SECOND - 1,
            c.track,
            c.points[:, :3].mean(axis=0).round(2),
            c.points,
            int(c.is_dock),
        )
        for c in clusters
    )
    labelled.write_labelled(path, rows)


def write_raw(path: Path, detections: pd.DataFrame, seconds: int, start: float) -> None:
    """`start` is in POSIX seconds."""
    columns = [by_frame(detections, chip, seconds * FRAMES_PER_SECOND) for chip in CHIPS]
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["Frame Number", "POSIX Timestamp", *(chip.name for chip in CHIPS)])
        for frame, cells in enumerate(zip(*columns, strict=True)):
            time = round(start + frame / FRAMES_PER_SECOND, 3)
            writer.writerow([frame + 1, time, *(str(points.tolist())[1:-1] for points in cells)])


def clock(seconds: int, mark: str) -> str:
    return f"{seconds // 60:02d}{mark}{seconds % 60:02d}"
