"""Labelled clusters of a simulated scene, made as R-BAD's were: clustered, tracked, then labelled by track."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from berthdata.arrays import Array
from rbad_tools.curation.filtering import usable_rows
from rbad_tools.curation.sequences import Clusters
from rbad_tools.curation.tracking import Tracker
from rbad_tools.published import POINT_FIELDS
from rbad_tools.settings import RadarSettings
from rbad_tools.simulator.scenes import DOCK

_LOGGED_TWICE = 0.001


@dataclass(frozen=True)
class Cluster:
    second: int
    track: int
    points: Array
    is_dock: bool


def labelled_clusters(detections: pd.DataFrame, random: np.random.Generator) -> list[Cluster]:
    """A track is the dock if most of its points truly are."""
    settings = RadarSettings()
    points = np.ascontiguousarray(np.column_stack([detections[list(POINT_FIELDS)], detections["kind"] == DOCK.name]))
    rows = usable_rows(points, settings)[0]
    found = Clusters.find(detections["frame"].to_numpy()[rows], points[rows], settings)
    tracks = Tracker(settings, 1.0).advance(found.sequence, np.zeros_like(found.sequence), found.centroids).track
    of_point = np.repeat(tracks, np.diff(found.offsets))
    is_dock = 2 * np.bincount(of_point, found.points[:, -1]) > np.bincount(of_point)
    clusters, spare_track = [], int(tracks.max(initial=0))
    for second, track, members in zip(
        found.sequence.tolist(), tracks.tolist(), np.split(found.points[:, :-1], found.offsets[1:]), strict=False
    ):
        clusters.append(Cluster(second, track, members, bool(is_dock[track])))
        if random.random() < _LOGGED_TWICE:  # as in the published files, under another id and perhaps another label
            spare_track += 1
            clusters.append(replace(clusters[-1], track=spare_track, is_dock=is_dock[track] and random.random() < 0.5))
    return sorted(clusters, key=lambda cluster: (cluster.second, cluster.track))
