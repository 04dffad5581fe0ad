"""AIS traffic in a fairway: position reports to voyages, and the fairway task."""

from typing import TYPE_CHECKING

from berthdata.lazy import lazy_exports

if TYPE_CHECKING:
    from ais_fairway.building import build as build
    from ais_fairway.columns import INPUTS as INPUTS
    from ais_fairway.columns import TARGETS as TARGETS
    from ais_fairway.datasets import FairwayPoints as FairwayPoints
    from ais_fairway.datasets import FairwayVoyages as FairwayVoyages
    from ais_fairway.downloading import download as download
    from ais_fairway.geojson import export_geojson as export_geojson
    from ais_fairway.reading import read_ais as read_ais
    from ais_fairway.settings import AISSettings as AISSettings
    from ais_fairway.simulation import simulate as simulate
    from ais_fairway.unusual import score_tracks as score_tracks
    from ais_fairway.unusual import unusual_voyages as unusual_voyages

__all__, __getattr__, __dir__ = lazy_exports(
    __name__,
    {
        "building": ["build"],
        "columns": ["INPUTS", "TARGETS"],
        "datasets": ["FairwayPoints", "FairwayVoyages"],
        "downloading": ["download"],
        "geojson": ["export_geojson"],
        "reading": ["read_ais"],
        "settings": ["AISSettings"],
        "simulation": ["simulate"],
        "unusual": ["score_tracks", "unusual_voyages"],
    },
)
