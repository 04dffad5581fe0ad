"""Berthing radar: the R-BAD data set and its dock task."""

from typing import TYPE_CHECKING

from berthdata.lazy import lazy_exports

if TYPE_CHECKING:
    from rbad_tools.building import build as build
    from rbad_tools.datasets import RBADClusters as RBADClusters
    from rbad_tools.downloading import download as download
    from rbad_tools.features import FEATURES as FEATURES
    from rbad_tools.features import cluster_features as cluster_features
    from rbad_tools.labelled import read_labelled as read_labelled
    from rbad_tools.simulation import simulate as simulate

__all__, __getattr__, __dir__ = lazy_exports(
    __name__,
    {
        "building": ["build"],
        "datasets": ["RBADClusters"],
        "downloading": ["download"],
        "features": ["FEATURES", "cluster_features"],
        "labelled": ["read_labelled"],
        "simulation": ["simulate"],
    },
)
