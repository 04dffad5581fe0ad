"""Forecasts of contact on simulated berthings that the run has not seen: `python -m benchmarks.lidar_contact`."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import berthdata
import lidar_berth

CONTACT_M = 2.0


def main(folder: Path) -> None:
    for seed, name in enumerate(("known", "new"), start=31):
        lidar_berth.build(lidar_berth.simulate(folder / f"raw-{name}", seed, states_only=True).states, folder / name)
    run = berthdata.train(folder / "known", out=folder / "run").folder
    states = berthdata.load_table(folder / "new", "states").to_pandas()
    states["closing"] = -states.groupby("berthing")["clearance"].diff()
    actual = states[states["clearance"] <= CONTACT_M].groupby("berthing").first()
    forecasts = lidar_berth.forecast_contact(run, folder / "new", split="all", contact_m=CONTACT_M).to_pandas()
    then = actual.loc[forecasts["berthing"]].reset_index()
    lead = (then["time"] - forecasts["time"]).dt.total_seconds()
    print(f"True speed at contact: mean {actual['closing'].mean():.3f} m/s, deviation {actual['closing'].std():.3f}")
    for low, high in ((0, 60), (60, 180)):
        asked = lead.between(low, high, "right")
        own = forecasts[asked & forecasts["seconds_to_contact"].notna()]
        speed = own["speed_m_s"] - then["closing"][own.index]
        angle = own["angle_deg"] - np.abs((then["angle"][own.index] + 90) % 180 - 90)
        print(
            f"{low} to {high} s before: {len(own) / asked.sum():.0%} foreseen, "
            f"time off by {(own['seconds_to_contact'] - lead[own.index]).abs().mean():.1f} s, "
            f"speed by {speed.abs().mean():.4f} m/s (bias {speed.mean():.4f}, "
            f"{(speed.abs() <= own['speed_range_m_s']).mean():.0%} in range), "
            f"angle by {angle.abs().mean():.2f}° ({(angle.abs() <= own['angle_range_deg']).mean():.0%} in range)"
        )


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        main(Path(temporary))
