"""The plain recipe from raw frames to features: `literal_eval`, scikit-learn's DBSCAN, a NumPy Kalman filter."""

import ast
import csv
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from sklearn.cluster import DBSCAN

from benchmarks.plain_features import plain_features

MOTION = np.eye(6) + np.eye(6, k=3)
SEEN = np.eye(3, 6)


class Kalman:
    def __init__(self, position: np.ndarray) -> None:
        self.state, self.covariance, self.missed = np.append(position, np.zeros(3)), 1000 * np.eye(6), 0

    def predict(self) -> None:
        self.state = MOTION @ self.state
        self.covariance = MOTION @ self.covariance @ MOTION.T + 0.1 * np.eye(6)
        self.missed += 1

    def update(self, position: np.ndarray) -> None:
        gain = self.covariance @ SEEN.T @ np.linalg.inv(SEEN @ self.covariance @ SEEN.T + 5 * np.eye(3))
        self.state = self.state + gain @ (position - SEEN @ self.state)
        self.covariance = (np.eye(6) - gain @ SEEN) @ self.covariance
        self.missed = 0


class PlainTracker:
    def __init__(self) -> None:
        self.tracks: dict[int, Kalman] = {}
        self.started = 0

    def step(self, points: np.ndarray) -> list[tuple[int, np.ndarray]]:
        """One MRS to its clusters, each with its track."""
        distance = np.linalg.norm(points[:, :3], axis=1)
        points = points[(distance >= 3) & (distance <= 100)]
        labels = DBSCAN(3, min_samples=20).fit_predict(points[:, :3]) if len(points) else np.array([-1])
        clusters = [points[labels == label] for label in range(labels.max() + 1)]
        centroids = np.array([cluster[:, :3].mean(axis=0) for cluster in clusters]).reshape(-1, 3)
        self.tracks = {number: track for number, track in self.tracks.items() if track.missed < 2}
        for track in self.tracks.values():
            track.predict()
        predicted = np.array([track.state[:3] for track in self.tracks.values()]).reshape(-1, 3)
        gaps = np.linalg.norm(centroids[:, None] - predicted, axis=2)
        pairs = zip(*linear_sum_assignment(np.where(gaps <= 5, gaps, 1e6)), strict=True)
        numbers = {row: list(self.tracks)[column] for row, column in pairs if gaps[row, column] <= 5}
        for row, centroid in enumerate(centroids):
            if row in numbers:
                self.tracks[numbers[row]].update(centroid)
            else:
                numbers[row] = self.started = self.started + 1
                self.tracks[self.started] = Kalman(centroid)
        return [(numbers[row], cluster) for row, cluster in enumerate(clusters)]


def plain_curation(path: Path, folder: Path) -> pd.DataFrame:
    """Writes a labelled CSV and its features, and returns both side by side."""
    with path.open(newline="") as file:
        frames = [ast.literal_eval(f"[{', '.join(filter(None, row[2:]))}]") for row in list(csv.reader(file))[1:]]
    tracker, rows = PlainTracker(), []
    for first in range(0, len(frames), 20):
        points = np.array([point for frame in frames[first : first + 20] for point in frame]).reshape(-1, 5)
        for track, cluster in tracker.step(points):
            last = min(first + 20, len(frames)) - 1
            rows.append([last, track, *cluster[:, :3].mean(axis=0), len(cluster), cluster.tolist()])
    clusters = pd.DataFrame(rows, columns=["Frame_ID", "Tracking_ID", "X", "Y", "Z", "Num_Points", "Points"])
    clusters.to_csv(folder / "clusters.csv", index=False)
    features = plain_features(folder / "clusters.csv")
    features.to_csv(folder / "features.csv", index=False)
    return clusters.join(features)
