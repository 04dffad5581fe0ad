"""AIS traffic in a fairway: position reports to voyages, and the fairway task."""

from typing import TYPE_CHECKING

from berthdata.lazy import lazy_exports

if TYPE_CHECKING:
    from ais_fairway.building import build as build
    from ais_fairway.datasets import FairwayPoints as FairwayPoints
    from ais_fairway.datasets import FairwayVoyages as FairwayVoyages
    from ais_fairway.downloading import download as download
    from ais_fairway.geojson import export_geojson as export_geojson
    from ais_fairway.reading import read_ais as read_ais
    from ais_fairway.settings import AISSettings as AISSettings
    from ais_fairway.simulation import simulate as simulate
    from ais_fairway.task import INPUTS as INPUTS
    from ais_fairway.task import TARGETS as TARGETS

__all__, __getattr__, __dir__ = lazy_exports(
    __name__,
    {
        "building": ["build"],
        "datasets": ["FairwayPoints", "FairwayVoyages"],
        "downloading": ["download"],
        "geojson": ["export_geojson"],
        "reading": ["read_ais"],
        "settings": ["AISSettings"],
        "simulation": ["simulate"],
        "task": ["INPUTS", "TARGETS"],
    },
)
