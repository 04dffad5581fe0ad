"""Four simulated radars: what each detects of a scene, and the packets that it sends."""

import struct
from dataclasses import dataclass

import numpy as np
import pandas as pd

from berthdata.arrays import Array
from rbad_tools.published import FRAMES_PER_SECOND, POINT_FIELDS
from rbad_tools.simulator.scenes import Echo


@dataclass(frozen=True)
class Chip:
    name: str
    sdk: int
    #: Of all detections, near R-BAD's.
    share: float
    #: `profileCfg`'s start frequency, idle time and ramp end, which give about the Doppler step.
    profile: tuple[float, float, float]
    doppler_step: float

    @property
    def cfg(self) -> str:
        gigahertz, idle, ramp_end = self.profile
        return (
            f"% A simulated {self.name}\nsensorStop\nflushCfg\n"
            f"profileCfg 0 {gigahertz} {idle} 7 {ramp_end} 0 0 30 1 256 5209 0 0 30\n"
            "frameCfg 0 1 16 0 50 1 0\nsensorStart\n"
        )


CHIPS = (
    Chip("AWR1443", 0x02010004, 0.6, (77, 410.82, 57.14), 0.13),
    Chip("AWR1642", 0x02000004, 0.12, (77, 410.82, 57.14), 0.13),
    Chip("AWR1843", 0x03060000, 0.15, (77, 410.82, 57.14), 0.13),
    Chip("IWR6843", 0x03060000, 0.13, (60, 652.6, 57.14), 0.11),
)
_Q = 9
_CLUTTER_PER_FRAME, _COUPLING_PER_FRAME = 3.6, 0.6


def detect(echoes: list[Echo], seconds: int, random: np.random.Generator, density: float = 1) -> pd.DataFrame:
    """`frame, radar`, the point's values, and its true `object` and `kind`, with stray and coupling echoes added."""
    frames = seconds * FRAMES_PER_SECOND
    sizes = [len(echo.points) for echo in echoes]
    stray, coupled = random.poisson([_CLUTTER_PER_FRAME * frames * density, _COUPLING_PER_FRAME * frames])
    distance, angle = random.uniform(4, 63, stray), random.uniform(-1, 1, (2, stray)) * [[0.3], [1]]
    noise = np.vstack(
        [
            np.column_stack([distance * np.sin(angle[0]), distance * np.cos(angle[1]), distance * np.sin(angle[1])]),
            random.normal([0, 0.8, 0], 0.4, (coupled, 3)),
        ]
    )
    signal = [random.normal(0, 0.3, len(noise)), random.uniform(8, 16, len(noise))]
    points = np.vstack([*(echo.points for echo in echoes), np.column_stack([noise, *signal])])
    first_frames = np.repeat([echo.second * FRAMES_PER_SECOND for echo in echoes], sizes)
    frame = np.append(
        first_frames + random.integers(FRAMES_PER_SECOND, size=sum(sizes)), random.integers(frames, size=len(noise))
    )

    # A scene's points come in two number formats, and each goes to a chip that uses its format.
    scaled = points[:, :3] * 2**_Q
    is_fixed = (scaled == np.round(scaled)).all(axis=1)
    is_fixed[sum(sizes) :] = random.random(len(noise)) < 0.72
    is_fixed &= np.abs(scaled).max(axis=1) < 2**15 - 1
    first_of_pair = np.where(is_fixed, 0, 2)
    shares = np.array([chip.share for chip in CHIPS])
    radar = first_of_pair + (
        random.random(len(points)) * (shares[first_of_pair] + shares[first_of_pair + 1]) > shares[first_of_pair]
    )
    step = np.array([chip.doppler_step for chip in CHIPS])[radar]
    points[:, 3] = np.round(points[:, 3] / step) * step + 0.0
    points[is_fixed, :3] = np.round(scaled[is_fixed]) / 2**_Q
    points[is_fixed, 4] = 10 * np.log10(np.clip(np.round(10 ** (points[is_fixed, 4] / 10)), 1, 2**16))
    points[~is_fixed, :4] = points[~is_fixed, :4].astype(np.float32)
    points[~is_fixed, 4] = np.round(points[~is_fixed, 4], 1)
    table = pd.DataFrame({"frame": frame.astype(np.int64), "radar": np.array([chip.name for chip in CHIPS])[radar]})
    table[list(POINT_FIELDS)] = points
    table["object"] = np.repeat([*(echo.object for echo in echoes), -1], [*sizes, len(noise)])
    table["kind"] = np.repeat([*(echo.kind for echo in echoes), "stray", "coupling"], [*sizes, stray, coupled])
    return table.sort_values(["frame", "radar"], kind="stable", ignore_index=True)


def by_frame(detections: pd.DataFrame, chip: Chip, frames: int) -> list[Array]:
    own = detections[detections["radar"] == chip.name]
    return np.split(own[list(POINT_FIELDS)].to_numpy(), np.searchsorted(own["frame"], np.arange(1, frames)))


def packet(chip: Chip, counter: int, points: Array, junk: bytes) -> bytes:
    """`junk` has at least 31 bytes, for the padding."""
    if not len(points):
        tlvs = []
    elif chip.sdk >> 24 < 3:
        fields = np.zeros((len(points), 6), "<i2")
        fields[:, 1] = np.round(points[:, 3] / chip.doppler_step)
        fields.view("<u2")[:, 2] = np.round(10 ** (points[:, 4] / 10)) - 1
        fields[:, 3:] = np.round(points[:, :3] * 2**_Q)
        tlvs = [(1, struct.pack("<HH", len(points), _Q) + fields.tobytes())]
    else:
        side = np.column_stack([np.round(points[:, 4] * 10), np.full(len(points), 500)])
        tlvs = [(1, points[:, :4].astype("<f4").tobytes()), (7, side.astype("<i2").tobytes())]
    tlvs += [(6, bytes(24))] * (counter % 2)  # statistics, which a reader must skip
    body = bytes(4 * (chip.name != "AWR1443")) + b"".join(
        struct.pack("<II", kind, len(data)) + data for kind, data in tlvs
    )
    padding = -(36 + len(body)) % 32
    words = chip.sdk, 36 + len(body) + padding, int(f"A{chip.name[3:]}", 16), counter, 0, len(points), len(tlvs)
    return bytes([2, 1, 4, 3, 6, 5, 8, 7]) + struct.pack("<7I", *words) + body + junk[:padding]
