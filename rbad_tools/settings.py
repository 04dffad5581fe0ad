"""The thresholds of radar curation."""

from dataclasses import dataclass

from berthdata.errors import InputError
from berthdata.settings import Settings, setting


@dataclass(frozen=True)
class RadarSettings(Settings):
    tolerance_ms: float = setting(50.0, "Frames further apart than this are not paired.")
    video_fps: float = setting(20.0, "The frame rate of raw H.264, which holds no times.", positive=True)
    min_range_m: float = setting(3.0, "Nearer detections are coupling artefacts.")
    max_range_m: float = setting(100.0, "Further detections are dropped.", positive=True)
    mrs_frames: int = setting(20, "The frames (MRFs) in a sequence (MRS).", positive=True)
    eps_m: float = setting(3.0, "DBSCAN's radius.", positive=True)
    min_points: int = setting(20, "The points within that radius that make a core point.", positive=True)
    gate_m: float = setting(5.0, "How far from its prediction a track may find its cluster.")
    max_missed: int = setting(1, "The sequences in a row that a track may miss.")
    gap_seconds: float = setting(2.0, "A longer gap between frames ends all tracks.")
    initial_variance: float = setting(1000.0, "The Kalman filter's P.")
    process_variance: float = setting(0.1, "The Kalman filter's Q.")
    measurement_variance: float = setting(5.0, "The Kalman filter's R.", positive=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.min_range_m >= self.max_range_m:
            raise InputError(f"min_range_m ({self.min_range_m:g}) must be below max_range_m ({self.max_range_m:g}).")
        if not 0.1 <= self.video_fps <= 1000 or max(self.mrs_frames, self.max_missed, self.min_points) > 10**6:
            raise InputError("video_fps must be from 0.1 to 1,000, and counts at most a million.")
