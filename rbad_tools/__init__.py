"""Berthing radar and video: R-BAD, your own TI recordings, and the dock task."""

from typing import TYPE_CHECKING

from berthdata.lazy import lazy_exports

if TYPE_CHECKING:
    from rbad_tools.building import build as build
    from rbad_tools.captures.reading import read_capture as read_capture
    from rbad_tools.curation.alignment import align as align
    from rbad_tools.curation.dbscan import dbscan as dbscan
    from rbad_tools.datasets import RBADClusters as RBADClusters
    from rbad_tools.downloading import download as download
    from rbad_tools.feature_names import FEATURES as FEATURES
    from rbad_tools.features import cluster_features as cluster_features
    from rbad_tools.frame_datasets import RBADFrames as RBADFrames
    from rbad_tools.frame_datasets import RBADSequences as RBADSequences
    from rbad_tools.frame_store import video_frame as video_frame
    from rbad_tools.inspection import inspect as inspect
    from rbad_tools.inspection import read_recording as read_recording
    from rbad_tools.labelled import read_labelled as read_labelled
    from rbad_tools.marks.exporting import export_labels as export_labels
    from rbad_tools.models.gnn import GraphNetwork as GraphNetwork
    from rbad_tools.models.pointnet import PointNet as PointNet
    from rbad_tools.onboard.boards import Radar as Radar
    from rbad_tools.onboard.running import live as live
    from rbad_tools.published import STAGES as STAGES
    from rbad_tools.settings import RadarSettings as RadarSettings
    from rbad_tools.simulation import simulate as simulate
    from rbad_tools.steps import assign_stages as assign_stages
    from rbad_tools.steps import cluster_detections as cluster_detections
    from rbad_tools.steps import filter_detections as filter_detections
    from rbad_tools.steps import find_visits as find_visits
    from rbad_tools.steps import merge_radars as merge_radars
    from rbad_tools.steps import number_sequences as number_sequences
    from rbad_tools.steps import track_clusters as track_clusters
    from rbad_tools.video.reading import VideoReader as VideoReader
    from rbad_tools.video.remuxing import remux as remux

__all__, __getattr__, __dir__ = lazy_exports(
    __name__,
    {
        "building": ["build"],
        "captures.reading": ["read_capture"],
        "curation.alignment": ["align"],
        "curation.dbscan": ["dbscan"],
        "datasets": ["RBADClusters"],
        "downloading": ["download"],
        "feature_names": ["FEATURES"],
        "features": ["cluster_features"],
        "frame_datasets": ["RBADFrames", "RBADSequences"],
        "frame_store": ["video_frame"],
        "inspection": ["inspect", "read_recording"],
        "labelled": ["read_labelled"],
        "marks.exporting": ["export_labels"],
        "models.gnn": ["GraphNetwork"],
        "models.pointnet": ["PointNet"],
        "onboard.boards": ["Radar"],
        "onboard.running": ["live"],
        "published": ["STAGES"],
        "settings": ["RadarSettings"],
        "simulation": ["simulate"],
        "steps": [
            "assign_stages",
            "cluster_detections",
            "filter_detections",
            "find_visits",
            "merge_radars",
            "number_sequences",
            "track_clusters",
        ],
        "video.reading": ["VideoReader"],
        "video.remuxing": ["remux"],
    },
)
