"""Radar files with known content, written from the published layout and not with the product's simulator."""

import csv
import struct
from pathlib import Path

import numpy as np

MAGIC = bytes([2, 1, 4, 3, 6, 5, 8, 7])
SDK = {1: 0x01000004, 2: 0x02010004, 3: 0x03060000}
START = 1_719_828_900
CFG = """% test
sensorStop
profileCfg 0 77 429 7 57.14 0 0 70 1 256 5209 0 0 30
frameCfg 0 1 {loops} 0 {ms} 1 0
sensorStart
"""


def packet(counter, points, chip=1843, sdk=3, snr=True, extra=(), subframe=0, junk=b"\x0f"):
    """Points are x, y, z, then Doppler index and peak before SDK 3, or velocity and SNR."""
    tlvs = list(extra)
    if len(points) and sdk < 3:
        rows = (
            struct.pack("<HhHhhh", 7, int(d), int(p), *(round(v * 512) for v in (x, y, z))) for x, y, z, d, p in points
        )
        tlvs.append((1, struct.pack("<HH", len(points), 9) + b"".join(rows)))
    elif len(points):
        tlvs.append((1, b"".join(struct.pack("<4f", *point[:4]) for point in points)))
        tlvs += [(7, b"".join(struct.pack("<hh", round(point[4] * 10), 400) for point in points))] * snr
    body = b"".join(struct.pack("<II", kind, len(data)) + data for kind, data in tlvs)
    body = body if chip == 1443 else struct.pack("<I", subframe) + body
    length = -(-(36 + len(body)) // 32) * 32
    header = MAGIC + struct.pack(
        "<7I", SDK[sdk], length, int(f"A{chip}", 16), counter % 2**32, 99, len(points), len(tlvs)
    )
    return (header + body).ljust(length, junk)


def marked(counter, size=3):
    """Points whose z tells their packet."""
    return [(1.0, 10.0 + index, counter % 100 / 4, 0, 9) for index in range(size)]


def stream(counters, size=3, **form):
    return [packet(counter, marked(counter, size), **form) for counter in counters]


def write_radar(recording, packets, offset_ms=0, label="radar", cfg_ms=50):
    second, nanoseconds = divmod(round(offset_ms * 10**6), 10**9)
    clock = (np.datetime64(START + second, "s").item()).strftime("%Y%m%d_%H%M%S")
    folder = Path(recording, f"{label}_{clock}_{nanoseconds}")
    folder.mkdir(parents=True)
    (folder / "data.bin").write_bytes(b"".join(packets))
    if cfg_ms:
        (folder / "profile.cfg").write_text(CFG.format(loops=16, ms=cfg_ms))
    return folder


def raw_rows(frames=60, seed=0, size=2):
    """A target at 20 m that closes at 1 m/s, seen by two radars."""
    random = np.random.default_rng(seed)

    def cell(frame):
        return str((random.normal(0, 0.3, (size, 5)) + np.array([0, 20 - frame / 20, 0, 0, 15])).tolist())[1:-1]

    return [[frame + 1, round(START + frame / 20, 2), cell(frame), "", cell(frame), ""] for frame in range(frames)]


RAW_HEADER = ["Frame Number", "POSIX Timestamp", "AWR1443", "AWR1642", "AWR1843", "IWR6843"]


def write_raw(path, rows=None, header=RAW_HEADER, **dialect):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, **dialect).writerows([header, *(raw_rows() if rows is None else rows)])
    return path


def write_video(path, frames, **options):
    from rbad_tools.simulator import camera

    camera.write_video(Path(path), camera.film([], range(frames)), options)
    return Path(path)
