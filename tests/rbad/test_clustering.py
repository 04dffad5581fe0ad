import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linear_sum_assignment
from sklearn.cluster import DBSCAN

import berthdata
import rbad_tools
from benchmarks.plain_curation import Kalman
from berthdata.errors import InputError
from rbad_tools import cluster_detections, dbscan, filter_detections, track_clusters
from rbad_tools.curation.tracking import assign


def tracks(*rows, frames=None):
    """Rows are a second and a y."""
    table = pd.DataFrame([{"frame": 20 * second + 19, "x": 0.0, "y": y, "z": 0.0} for second, y in rows])
    return track_clusters(table, frames)["track"].to_pylist()


@pytest.mark.parametrize("seed", range(12))
def test_labels_equal_scikit_learns(seed):
    random = np.random.default_rng(seed)
    for _ in range(25):
        centres = random.uniform(-12, 12, (random.integers(1, 7), 3))
        points = centres[random.integers(len(centres), size=random.integers(12, 500))]
        points = points + random.normal(size=points.shape) * random.uniform(0.3, 4, 3)
        # On a grid, many distances are exactly the radius.
        points = np.round(points) if random.random() < 0.4 else points
        eps, least = random.choice([1, 2, 3.0]), int(random.choice([1, 4, 20]))
        np.testing.assert_array_equal(dbscan(points, eps, least), DBSCAN(eps, min_samples=least).fit_predict(points))


def test_a_dense_sequence_needs_memory_linear_in_its_points():
    points = np.random.default_rng(0).normal(0, 1, (200_000, 3))
    dbscan(points[:99])
    tracemalloc.start()
    labels = dbscan(points)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (set(labels), peak < 200 * len(points)) == ({0}, True)


def test_dbscan_of_nothing_and_of_nonsense():
    assert len(dbscan([])) == 0
    for points in ([[np.nan, 0, 0]], [[1e30, 0, 0]], [[1, 2]]):
        with pytest.raises(InputError):
            dbscan(points)


def test_the_filter_counts_each_reason():
    y = [2.99, 3, 100, 100.1, np.nan, np.inf]
    kept, dropped = filter_detections({"x": [0.0] * 6, "y": y, "z": [0.0] * 6})
    assert kept["y"].to_pylist() == [3, 100]
    assert dropped == {"not finite": 2, "coupling artefact": 1, "out of limits": 1}


def test_sequences_are_fixed_and_a_short_last_one_is_kept():
    frames = np.repeat([n for n in range(45) if n not in (0, 19)], 5)
    clusters = cluster_detections({"frame": frames, "x": frames * 0.0, "y": frames * 0.0 + 9, "z": frames * 0.0})
    assert (clusters["frame"].to_pylist(), clusters["num_points"].to_pylist()) == ([19, 39, 44], [90, 100, 25])


@pytest.mark.parametrize("seed", range(5))
def test_the_assignment_is_the_best(seed):
    random = np.random.default_rng(seed)
    for _ in range(200):
        distances = random.integers(1, 10, random.integers(1, 8, 2)) + random.choice([0, random.random()]) * 1.0
        cost = np.where(distances <= 5, distances, 1000)
        best = cost[linear_sum_assignment(cost)]
        matches = assign(distances, 5.0)
        ours = distances[np.flatnonzero(matches >= 0), matches[matches >= 0]]
        assert len(set(matches[matches >= 0])) == len(ours) == (best < 1000).sum()
        assert ours.sum() == pytest.approx(best[best < 1000].sum())


def test_the_best_overall_assignment_beats_the_nearest():
    assert tracks((0, 10), (0, 14), (1, 12.5), (1, 17)) == [1, 2, 1, 2]


def test_one_missed_sequence_is_allowed_and_the_gate_holds():
    assert tracks((0, 10), (2, 10), (5, 10), (6, 15.1)) == [1, 1, 2, 3]


def test_a_track_is_predicted_once_however_many_clusters_there_are():
    rows = [(second, y) for second in range(6) for y in (60 - 4 * second, 100, 120, 140)]
    assert tracks(*rows) == [1, 2, 3, 4] * 6


@pytest.mark.parametrize(
    ("lost", "right"), [(range(25, 60), [1, 1]), (range(20, 61 - 2), [1, 1]), (range(16, 59), [1, 2])]
)
def test_a_gap_of_over_two_seconds_ends_tracks(lost, right):
    frames = pd.DataFrame({"frame": [n for n in range(80) if n not in lost]})
    frames["time"] = pd.to_datetime(frames["frame"] * 50, unit="ms")
    assert tracks((0, 10), (2, 10), frames=frames) == right


def test_closing_speed_is_that_of_a_textbook_filter():
    path = (
        np.array([1, 40, 3]) + np.outer(np.arange(12), [0, -2, 0.2]) + np.random.default_rng(0).normal(0, 0.3, (12, 3))
    )
    seen = [n for n in range(12) if n != 5]
    table = track_clusters(pd.DataFrame(path[seen], columns=list("xyz")).assign(frame=np.array(seen) * 20))
    kalman, right = Kalman(path[0]), [None]
    for second in range(1, 12):
        kalman.predict()
        if second in seen:
            kalman.update(path[second])
            right.append(pytest.approx(-kalman.state[3:] @ path[second] / np.linalg.norm(path[second])))
    assert table["closing_speed"].to_pylist() == right


def test_the_steps_alone_give_what_a_build_gives(raw_files, curated):
    raw = rbad_tools.read_recording(next(raw_files.logged.glob("Kos/*")))
    detections = raw.detections.to_pandas()
    merged = rbad_tools.merge_radars({name: rows.drop(columns="radar") for name, rows in detections.groupby("radar")})
    ours = track_clusters(cluster_detections(filter_detections(merged)[0]), raw.frames).to_pandas()
    built = berthdata.load_table(curated, "clusters").to_pandas().query("recording == @raw.name")
    columns = ["frame", "track", "x", "y", "z", "num_points", "closing_speed"]
    pd.testing.assert_frame_equal(ours[columns], built[columns].reset_index(drop=True))
    assert rbad_tools.number_sequences(raw.frames)["sequence"][19:21].to_pylist() == [0, 1]
