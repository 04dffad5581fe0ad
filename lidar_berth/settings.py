"""The thresholds of a LiDAR build."""

from dataclasses import dataclass

from berthdata.errors import InputError
from berthdata.settings import Settings, setting


@dataclass(frozen=True)
class LidarSettings(Settings):
    frame_rate: float = setting(10.0, "Frames a second, for numbered frames and for cutting long files.", positive=True)
    water_margin_m: float = setting(1.0, "Points up to this far above the water level are water.")
    radius_m: float = setting(1.0, "The radius filter's radius.", positive=True)
    radius_range_m: float = setting(100.0, "Beyond this range the radius grows in proportion.", positive=True)
    neighbours: int = setting(2, "The other points that must lie within the radius.")
    background_m: float = setting(
        0.3, "Points this near the background scan go; it grows with range too.", positive=True
    )
    image_pixels: int = setting(128, "A bird's-eye image's width and height.", positive=True)
    image_metres: float = setting(400.0, "The width and height that it covers.", positive=True)
    min_length_m: float = setting(
        40.0, "Anything shorter is a boat, unless the site gives a shorter ship.", positive=True
    )
    gap_seconds: float = setting(3.0, "A longer stretch with no state is a gap, if frames are usually closer.")
    weather_gap_minutes: float = setting(60.0, "Weather is unknown further than this from a reading.")
    step_seconds: int = setting(6, "A window's step.", positive=True)
    history_steps: int = setting(5, "The steps that a window shows.", positive=True)
    future_steps: int = setting(60, "The steps that it asks for.", positive=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if max(self.history_steps, self.future_steps, self.image_pixels) > 2048 or self.step_seconds > 86_400:
            raise InputError("history_steps, future_steps and image_pixels are limited to 2,048, and a step to a day.")
        if (
            min(self.radius_m, self.background_m) < 0.01
            or self.radius_range_m < 10
            or not 0.01 <= self.frame_rate <= 1000
        ):
            raise InputError("Radii must be at least 0.01 m, radius_range_m at least 10, and frame_rate 0.01 to 1,000.")
