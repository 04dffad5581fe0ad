"""Whole port calls: as R-BAD publishes them, stage by stage, and as logged on board."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from berthdata.geo import METRES_PER_DEGREE
from berthdata.store.atomic import Transaction
from rbad_tools.naming import stamped
from rbad_tools.published import FRAMES_PER_SECOND, RAW_FOLDER
from rbad_tools.simulator import camera
from rbad_tools.simulator.logger import PERIOD_NS, write_captures
from rbad_tools.simulator.radars import detect
from rbad_tools.simulator.scenes import Echo, Kind, simulate_stage
from rbad_tools.simulator.tables import clock, write_raw

LOGGED_FOLDER = "Logged Recordings"
# Each stage in order of time, with its folder and its length against an arrival's.
_STAGES = {
    "cruising ramp opening": ("Cruising\u2013Ramp Opening", 0.2),
    "arrival": ("Arrival", 1.0),
    "port idle": ("Port\u2013Idle", 0.3),
    "departure": ("Departure", 0.4),
    "cruising ramp closing": ("Cruising\u2013Ramp Closing", 0.2),
}
_FIRST_DAY = 1_719_828_000
_FENCE_M = 1500


@dataclass(frozen=True)
class Call:
    port: str
    #: The port's place in the list, which sets the day and the made-up position.
    place: int
    dock: Kind
    #: The arrival's length.
    seconds: int

    def lengths(self) -> dict[str, int]:
        return {stage: max(8, round(self.seconds * share)) for stage, (_, share) in _STAGES.items()}


def write_published(
    change: Transaction, call: Call, offset: int, arrival: tuple[list[Echo], pd.DataFrame], random: np.random.Generator
) -> None:
    """The port's first call, a CSV and an MP4 per stage. Its arrival, `offset` seconds in, is a labelled one."""
    start = offset - call.lengths()["cruising ramp opening"]
    for stage, seconds in call.lengths().items():
        echoes = arrival[0] if stage == "arrival" else simulate_stage(stage, call.dock, seconds, random)
        detections = arrival[1] if stage == "arrival" else detect(echoes, seconds, random)
        name = f"{call.port}_1_{clock(max(start, 0), '_')}-{clock(start + seconds, '_')}"
        path = change.path(f"{RAW_FOLDER}/{_STAGES[stage][0]}/{call.port}/{name}.csv")
        write_raw(path, detections, seconds, _FIRST_DAY + call.place * 86_400 + start + 0.15)
        camera.write_video(path.with_suffix(".mp4"), camera.film(echoes, range(seconds * FRAMES_PER_SECOND)))
        start += seconds


def write_logged(change: Transaction, call: Call, random: np.random.Generator) -> dict[str, pd.DataFrame]:
    """Another call, in one recording. Returns its rows of the tables `stages`, `gps` and `geofences`."""
    start = _FIRST_DAY + (30 + call.place) * 86_400
    name = f"call_{pd.Timestamp(start, unit='s'):%Y%m%d}"

    def path_of(relative: str) -> Path:
        return change.path(f"{LOGGED_FOLDER}/{call.port}/{name}/{relative}")

    echoes: list[Echo] = []
    stages, seconds = [], 0
    for stage, length in call.lengths().items():
        objects = max((echo.object + 1 for echo in echoes), default=0)
        own = simulate_stage(stage, call.dock, length, random)
        echoes += [replace(echo, second=echo.second + seconds, object=echo.object + objects) for echo in own]
        stages.append({"recording": name, "stage": stage, "start": seconds, "end": (seconds := seconds + length)})
    frames, start_ns = seconds * FRAMES_PER_SECOND, start * 10**9 + int(random.integers(10**9))
    truth = write_captures(path_of, detect(echoes, seconds, random), frames, start_ns, random)
    # The camera starts up to a second before the radars, and stops up to a second before them.
    lead, short = (int(number) for number in random.integers(1, FRAMES_PER_SECOND, size=2))
    video = path_of(f"{stamped('camera', start_ns - lead * PERIOD_NS)}.h264")
    camera.write_video(video, camera.film(echoes, range(-lead, frames - short)))
    truth["video_frame"] = (truth["frame"] + lead).astype("Int64").where(truth["frame"] < frames - short)
    truth["stage"] = np.repeat(list(call.lengths()), list(call.lengths().values()))[truth["frame"] // FRAMES_PER_SECOND]
    truth.to_parquet(path_of("truth.parquet"), index=False)

    # Made-up positions in open water: the ship comes from the south at 10 m/s, stays, and leaves again.
    lon, lat = -30 + call.place / 2, 35.0
    elapsed = np.arange(-300, seconds + 300, 10)
    away = 10 * np.maximum(np.maximum(-elapsed, elapsed - seconds), 0)
    times = pd.to_datetime(start + elapsed, unit="s", utc=True)
    return {
        "stages": pd.DataFrame(stages),
        "gps": pd.DataFrame({"time": times, "lat": np.round(lat - away / METRES_PER_DEGREE, 6), "lon": lon}),
        "geofences": pd.DataFrame({"port": [call.port], "lat": lat, "lon": lon, "radius": _FENCE_M}),
    }
