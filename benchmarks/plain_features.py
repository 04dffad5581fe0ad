"""The plain recipe for R-BAD's features: `ast.literal_eval`, then NumPy and SciPy per cluster.

It is the speed baseline, and the tests' independent check of the features' values.
"""

import ast
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats


def plain_features(path: Path) -> pd.DataFrame:
    rows, last_of_track = [], {}
    for cluster in pd.read_csv(path).itertuples():
        own = _own(np.array(ast.literal_eval(cluster.Points)))
        centroid = np.array([cluster.X, cluster.Y, cluster.Z])
        before, centroid_before, frame_before = last_of_track.get(cluster.Tracking_ID, (own, centroid, -1))
        shift = centroid - centroid_before
        rows.append(
            own
            | {f"delta_{name}": own[name] - before[name] for name in own}
            | dict(zip(["delta_x", "delta_y", "delta_z"], shift, strict=True))
            | {
                "displacement": np.linalg.norm(shift),
                "speed": np.linalg.norm(shift) / ((cluster.Frame_ID - frame_before) / 20),
                "direction": np.degrees(np.arctan2(shift[2], shift[1])),
            }
        )
        last_of_track[cluster.Tracking_ID] = (own, centroid, cluster.Frame_ID)
    return pd.DataFrame(rows)


def _own(points: np.ndarray) -> dict[str, float]:
    xyz, doppler, snr = points[:, :3], points[:, 3], points[:, 4]
    features = {"num_points": len(points)}
    for name, values in [("doppler", doppler), ("snr", snr)]:
        features |= {
            f"{name}_mean": values.mean(),
            f"{name}_std": values.std(),
            f"{name}_max": values.max(),
            f"{name}_range": np.ptp(values),
            f"{name}_entropy": stats.entropy(np.histogram(values, 10)[0]),
        }
    levelled = snr + 20 * np.log10(np.maximum(np.abs(xyz[:, 1]), 1e-3))
    third, second, first = np.linalg.eigvalsh(np.cov(xyz.T))
    volume = np.ptp(xyz, axis=0).prod()
    return features | {
        "norm_snr_mean": levelled.mean(),
        "norm_snr_std": levelled.std(),
        "doppler_snr_corr": np.corrcoef(doppler, snr)[0, 1] if np.ptp(doppler) and np.ptp(snr) else 0.0,
        "eigen_1": first,
        "eigen_2": second,
        "eigen_3": third,
        "linearity": (first - second) / first,
        "planarity": (second - third) / first,
        "sphericity": third / first,
        "elongation": 1 - second / first,
        "eigen_ratio_12": first / max(second, 1e-6),
        "eigen_ratio_23": second / max(third, 1e-6),
        "compactness": np.linalg.norm(xyz - xyz.mean(axis=0), axis=1).mean(),
        "volume": volume,
        "density": len(points) / max(volume, 1e-6),
    }
