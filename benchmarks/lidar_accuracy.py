"""The hull's pose against simulated truth, beside two simple fits: `python -m benchmarks.lidar_accuracy`."""

import argparse
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import shapely
from scipy import ndimage
from threadpoolctl import threadpool_limits

from lidar_berth import ShipSize, estimate_states, filter_cloud
from lidar_berth.simulator.berthings import simulate_berthings

POINTS = ("bow", "mid", "stern")


def principal_components(plan: np.ndarray) -> np.ndarray:
    return np.linalg.eigh(np.cov(plan.T))[1][:, ::-1].T


def smallest_rectangle(plan: np.ndarray) -> np.ndarray:
    sides = np.diff(shapely.get_coordinates(shapely.oriented_envelope(shapely.linestrings(plan)))[:3], axis=0)
    lengths = np.linalg.norm(sides, axis=1, keepdims=True)
    return (sides / lengths)[np.argsort(-lengths[:, 0])]


def largest_body(plan: np.ndarray) -> np.ndarray:
    """The connected 3 m cells that cover most ground, which leaves out rain, fenders and boats."""
    cells = ((plan - plan.min(axis=0)) // 3).astype(int)
    is_occupied = np.bincount(cells @ [1000, 1], minlength=10**6).reshape(1000, 1000)[: cells[:, 0].max() + 1] >= 3
    bodies = ndimage.label(is_occupied, np.ones((3, 3)))[0]
    return plan[bodies[*cells.T] == 1 + np.bincount(bodies.ravel())[1:].argmax()]


def box_states(fit, clouds: list[np.ndarray], truth: pd.DataFrame, step: float) -> pd.DataFrame:
    """A box around the largest body in each filtered frame. It is told the bow, and speeds are smoothed over 10 s."""
    rows = []
    for points, heading in zip(clouds, np.radians(truth["angle"]), strict=True):
        axes = fit(plan := largest_body(points[:, :2]))
        axes[0] *= np.sign(axes[0] @ [np.cos(heading), np.sin(heading)])
        low, high = (plan @ axes.T).min(axis=0), (plan @ axes.T).max(axis=0)
        places = np.array([[u, (low[1] + high[1]) / 2] for u in (high[0], (low[0] + high[0]) / 2, low[0])]) @ axes
        rows.append([*places.ravel(), np.degrees(np.arctan2(*axes[0, ::-1])), plan[:, 1].min()])
    states = pd.DataFrame(rows, truth.index, [*(f"{p}_{axis}" for p in POINTS for axis in "xy"), "angle", "clearance"])
    rates = (states.diff() / step).rolling(round(10 / step), center=True, min_periods=1).mean()
    return states.assign(**{f"{p}_speed": np.hypot(rates[f"{p}_x"], rates[f"{p}_y"]) for p in POINTS})


def errors_of(seed: int, step: int) -> pd.DataFrame:
    """One berthing of a ship of its own."""
    threadpool_limits(1)
    berthing, random = simulate_berthings(seed, 1, 480, ships=1)[0], np.random.default_rng(seed)
    site, ship = berthing.scene.site, berthing.ship
    truth = berthing.truth().set_index("time")[::step]
    frames = [(berthing.start + n * step, berthing.scene.scan(n * step, random)) for n in range(len(truth))]
    truth = truth[is_near := np.hypot(truth["mid_x"] - site.position[0], truth["mid_y"] - site.position[1]) < 150]
    clouds = [filter_cloud(points, site) for (_, points), near in zip(frames, is_near, strict=True) if near]
    sized = replace(site, ship=ShipSize(ship.length, ship.beam))
    methods = {
        "berthdata, size given": estimate_states(frames, sized).to_pandas().set_index("time"),
        "berthdata, size estimated": estimate_states(frames, site).to_pandas().set_index("time"),
        "principal components": box_states(principal_components, clouds, truth, step),
        "smallest rectangle": box_states(smallest_rectangle, clouds, truth, step),
    }
    tables = []
    for method, states in methods.items():
        off = states.reindex(truth.index).select_dtypes(float) - truth.select_dtypes(float)
        key_points = sum(np.hypot(off[f"{p}_x"], off[f"{p}_y"]) for p in POINTS) / 3
        columns = {
            "angle": ((off["angle"] + 180) % 360 - 180).abs(),
            "clearance": off["clearance"].abs(),
            "end in view": key_points.where(truth["bow_seen"] | truth["stern_seen"]),
            "overall": key_points,
            "speed": sum(off[f"{p}_speed"].abs() for p in POINTS) / 3,
            "no key points": key_points.isna(),
        }
        tables.append(pd.DataFrame(columns).assign(method=method, seed=seed))
    return pd.concat(tables)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=3000, help="the first; those below 3,000 served development")
    parser.add_argument("--berthings", type=int, default=30)
    parser.add_argument("--step", type=int, default=2, help="seconds between frames")
    options = parser.parse_args()
    with ProcessPoolExecutor() as pool:
        errors = pd.concat(
            pool.map(partial(errors_of, step=options.step), range(options.seed, options.seed + options.berthings))
        )
    print(f"Mean errors within 150 m, in {len(errors) // 4:,} frames of {options.berthings} simulated berthings")
    print(errors.drop(columns="seed").groupby("method", sort=False).mean().round(3).to_string())
    by_berthing = errors.groupby(["method", "seed"], sort=False).mean().groupby("method", sort=False)
    print(f"The median berthing\n{by_berthing.median().round(3).to_string()}")
    print(f"The worst berthing\n{by_berthing.max().round(3).to_string()}")


if __name__ == "__main__":
    main()
