"""Simulated days of national AIS traffic in NOAA's layout, for the benchmarks."""

from pathlib import Path

import numpy as np
import polars as pl

#: The fairway, and a box around everything.
HARBOUR, COUNTRY = (-74.2, 40.55, -73.9, 40.8), (-130, 20, -60, 50)
MINUTES = 1440


def write_day(path: Path, day: int, rows: int, harbour_share: float, seed: int = 0) -> Path:
    """Each vessel reports once a minute. Those of the harbour call at it every four hours."""
    vessels, random = rows // MINUTES, np.random.default_rng(seed)
    in_harbour = random.random(vessels) < harbour_share
    home = np.where(
        in_harbour,
        random.uniform([[-74.15], [40.65]], [[-73.95], [40.75]], (2, vessels)),
        random.uniform([[-125], [24]], [[-76], [48]], (2, vessels)),
    )
    phase, offset, length = (
        random.integers(240, size=vessels),
        random.integers(60, size=vessels),
        random.integers(20, 300, vessels),
    )
    minute, vessel = np.divmod(np.arange(vessels * MINUTES), vessels)
    in_cycle = (minute + phase[vessel]) % 240
    minutes_out = np.clip(80 - np.abs(in_cycle - 120), 0, None)
    noise = np.random.default_rng([seed, day]).normal(0, 1, (3, len(minute)))
    spikes = np.abs(noise[2]) > 3.3
    columns = {
        "MMSI": 366_000_000 + 137 * vessel,
        "BaseDateTime": np.datetime64("2024-03-01", "ms") + 1000 * (86_400 * day + 60 * minute + offset[vessel]),
        "LAT": np.round(home[1, vessel] - 0.003 * minutes_out + 1e-5 * noise[0] + 0.3 * spikes, 5),
        "LON": np.round(home[0, vessel] + 1e-5 * noise[1], 5),
        "SOG": np.where(minutes_out > 0, np.round(10.8 + 0.2 * noise[2], 1), 0.0),
        "COG": np.round(np.where(in_cycle < 120, 180, 0) + 2 * noise[0], 1) % 360,
        "Heading": np.full(len(minute), 511.0),
    }
    number = (pl.col("MMSI") % 10**7).cast(pl.String)
    table = pl.DataFrame(columns).with_columns(
        VesselName="SIMULATED " + number,
        IMO="IMO" + number,
        CallSign="W" + number,
        VesselType=pl.lit(70),
        Status=pl.lit(0),
        Length=pl.Series(length[vessel]),
        Width=pl.Series(length[vessel] // 6),
        Draft=pl.Series(length[vessel] // 3 / 10),
        Cargo=pl.lit(70),
        TransceiverClass=pl.lit("A"),
    )
    table.with_columns(pl.col("COG").round(1)).write_csv(path, datetime_format="%Y-%m-%dT%H:%M:%S")
    return path
