"""The thresholds of an AIS build."""

from dataclasses import dataclass

from berthdata.settings import Settings, setting


@dataclass(frozen=True)
class AISSettings(Settings):
    mmsi_check: bool = setting(True, "Keep only MMSIs that belong to ships.")
    margin_km: float = setting(5.0, "Reports this far outside the fairway show where tracks cross its edge.")
    max_speed_kn: float = setting(20.0, "Faster reports, and positions that imply more, are dropped.")
    max_draught_m: float = setting(25.0, "A deeper draught becomes unknown.")
    same_ship_m: float = setting(1000.0, "A position this near a track is never a second ship with its MMSI.")
    stop_speed_kn: float = setting(0.5, "A slower ship has stopped.")
    gap_minutes: float = setting(10.0, "A silence this long ends a voyage.")
    edge_m: float = setting(500.0, "A track that starts or ends this near the edge, along its course, crossed it.")
    stop_margin_m: float = setting(200.0, "A stop this near a berth or an anchorage is at it.")
    min_points: int = setting(10, "The fewest positions in a voyage.")
    min_distance_m: float = setting(1000.0, "The least distance between a voyage's ends.")
