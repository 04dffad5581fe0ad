"""Shore LiDAR: point clouds to berthing states, and the forecasting task."""

from typing import TYPE_CHECKING

from berthdata.lazy import lazy_exports

if TYPE_CHECKING:
    from lidar_berth.building import build as build
    from lidar_berth.clouds.reading import read_cloud as read_cloud
    from lidar_berth.contact import contact_summary as contact_summary
    from lidar_berth.contact import forecast_contact as forecast_contact
    from lidar_berth.datasets import BerthingImages as BerthingImages
    from lidar_berth.datasets import BerthingWindows as BerthingWindows
    from lidar_berth.extraction import estimate_states as estimate_states
    from lidar_berth.filters import filter_cloud as filter_cloud
    from lidar_berth.images import birds_eye as birds_eye
    from lidar_berth.models.approach import ApproachNetwork as ApproachNetwork
    from lidar_berth.models.family import BerthingNetwork as BerthingNetwork
    from lidar_berth.settings import LidarSettings as LidarSettings
    from lidar_berth.simulation import simulate as simulate
    from lidar_berth.site import ShipSize as ShipSize
    from lidar_berth.site import Site as Site
    from lidar_berth.states import TARGETS as TARGETS
    from lidar_berth.windows import INPUTS as INPUTS

__all__, __getattr__, __dir__ = lazy_exports(
    __name__,
    {
        "building": ["build"],
        "clouds.reading": ["read_cloud"],
        "contact": ["contact_summary", "forecast_contact"],
        "datasets": ["BerthingImages", "BerthingWindows"],
        "extraction": ["estimate_states"],
        "filters": ["filter_cloud"],
        "images": ["birds_eye"],
        "models.approach": ["ApproachNetwork"],
        "models.family": ["BerthingNetwork"],
        "settings": ["LidarSettings"],
        "simulation": ["simulate"],
        "site": ["ShipSize", "Site"],
        "states": ["TARGETS"],
        "windows": ["INPUTS"],
    },
)
