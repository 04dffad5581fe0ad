import json
import struct
import tracemalloc
import warnings
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

from berthdata.errors import InputError
from rbad_tools import read_capture
from rbad_tools.captures.stream import PacketStream, RadarFrames
from tests.support.radar import CFG, MAGIC, marked, packet, stream

FORMS = [(1443, 1), (1443, 2), (1642, 2), (1642, 3), (1843, 3), (6843, 3)]


def read(*packets):
    Path("c.dat").write_bytes(b"".join(packets))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return read_capture("c.dat")


def counters(table):
    return list(dict.fromkeys(table["frame"].to_pylist()))


def findings(table):
    return " | ".join(json.loads(table.schema.metadata[b"findings"]))


def parse(chunks):
    reader = PacketStream()
    return reader, RadarFrames.joined([*map(reader.feed, chunks), reader.feed(b"", True)])


@pytest.mark.parametrize(("chip", "sdk"), FORMS)
def test_every_chip_and_sdk(chip, sdk):
    points = [(-1.5, 12.25, 3.0, -8, 99), (0.5, 40.0, -7.75, 3, 9)]
    table = read(packet(7, points, chip, sdk, extra=[(2, bytes(64))]), packet(8, [], chip, sdk))
    assert table.column_names == ["frame", "x", "y", "z", "velocity", "snr"]
    signal = [(-8 * 0.13, 20), (3 * 0.13, 10)] if sdk < 3 else [(-8, 99), (3, 9)]
    right = [(7, *point[:3], *values) for point, values in zip(points, signal, strict=True)]
    np.testing.assert_allclose(table.to_pandas(), right)
    assert table.schema.metadata[b"radar"].decode() == ("IWR" if chip == 6843 else "AWR") + str(chip)


def test_snr_is_null_without_its_tlv():
    assert read(packet(1, marked(1), snr=False))["snr"].null_count == 3


def test_a_1443_packet_with_no_padding_hides_no_later_frame():
    sizes = [4, 3, 12, 20, 1, 4]
    packets = [packet(n, marked(n, size), 1443, 2) for n, size in enumerate(sizes)]
    assert len(packets[0]) == 36 + 8 + 4 + 4 * 12
    assert np.bincount(read(*packets)["frame"]).tolist() == sizes


@pytest.mark.parametrize(("chip", "sdk"), [(1443, 2), (1843, 3)])
def test_any_lost_byte_costs_its_own_packet_alone(chip, sdk):
    packets = stream(range(1, 101), chip=chip, sdk=sdk)
    for at in range(len(packets[10])):
        table = read(*packets[:10], packets[10][:at], packets[10][at + 1 :], *packets[11:])
        assert counters(table) == [n for n in range(1, 101) if n != 11]
        assert "dropped frames (1), in 1 gap after counter 10" in findings(table)


def test_a_file_that_starts_or_ends_anywhere_gives_every_whole_packet():
    packets = stream(range(5), chip=1443, sdk=2)
    for cut in range(1, len(packets[0])):
        assert counters(read(packets[0][cut:], *packets[1:4], packets[4][:cut])) == [1, 2, 3]


def test_tlv_lengths_that_disagree_drop_the_packet():
    packets = stream(range(3))
    for length in (0, 16, 64, 2**32 - 1):
        wrong = packets[1][:44] + struct.pack("<I", length) + packets[1][48:]
        table = read(packets[0], wrong, packets[2])
        assert (counters(table), "damaged packet (1)" in findings(table)) == ([0, 2], True)


@pytest.mark.parametrize(
    ("sent", "ticks"),
    [
        ([5, 6, 9, 10], [0, 1, 4, 5]),
        ([2**32 - 2, 2**32 - 1, 2**32, 2**32 + 1], [0, 1, 2, 3]),
        ([5, 6, 70_000, 8, 9], [0, 1, 3, 4]),
        ([5, 6, 1, 8, 9], [0, 1, 3, 4]),
        ([9_000_000, 6, 7, 8], [1, 2, 3]),
        ([5, 9_000_000, 7, 8], [0, 2, 3]),
        ([5, 6, 6, 7], [0, 1, 2]),
        ([500, 501, 502, 1, 2, 3], [0, 1, 2, 202, 203, 204]),
    ],
)
def test_time_follows_the_counter_and_a_wrong_counter_costs_one_packet(sent, ticks):
    assert parse([b"".join(stream(sent))])[1].tick.tolist() == ticks


def test_subframes_share_their_frame():
    packets = [packet(n // 2, marked(n), subframe=n % 2) for n in range(6)]
    assert parse(packets)[1].tick.tolist() == [0, 0, 1, 1, 2, 2]


def test_the_cfg_gives_the_doppler_step_and_its_absence_is_said():
    Path("c.dat").write_bytes(packet(1, [(0, 5, 0, -8, 9)], 1443, 2))
    with pytest.warns(UserWarning, match=r"no \.cfg.*0\.13 m/s"):
        read_capture("c.dat")
    Path("xwr18xx.cfg").write_text(CFG.format(loops=64, ms=50))
    Path("mine.cfg").write_text(CFG.format(loops=24, ms=100), encoding="utf-8-sig", newline="\r\n")
    table = read_capture("c.dat")
    assert table["velocity"][0].as_py() == pytest.approx(-8 * 299_792_458 / (2 * 77e9 * 486.14e-6 * 2 * 32))
    assert table.schema.metadata[b"period_ms"] == b"100"
    assert read_capture("c.dat", "xwr18xx.cfg")["velocity"][0].as_py() == table["velocity"][0].as_py() / 2
    Path("c.cfg").write_text("frameCfg 0 1 16 0 50")
    with pytest.raises(InputError, match=r"c\.cfg has no profileCfg"):
        read_capture("c.dat")


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "empty"), (b"text" * 99, "no TI mmWave packet"), (packet(1, [], chip=2944), "platform 0xa2944")],
)
def test_a_file_without_frames_says_why(content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


@pytest.mark.parametrize("seed", range(20))
def test_fuzzed_bytes_give_the_same_frames_in_any_chunks(seed):
    random = np.random.default_rng(seed)
    for _ in range(25):
        chip, sdk = FORMS[random.integers(len(FORMS))]
        junk = random.choice([b"\x02", b"\x01", b"\xff"])
        data = bytearray(b"".join(packet(n, marked(n, random.integers(6)), chip, sdk, junk=junk) for n in range(12)))
        for _ in range(random.integers(12)):
            at, size = random.integers(len(data)), random.integers(1, 40)
            data[at : at + random.choice([0, 1, size])] = [b"", random.bytes(1), random.bytes(size), MAGIC][
                random.integers(4)
            ]
        cuts = [0, *np.sort(random.integers(len(data), size=random.integers(200))), len(data)]
        whole, frames = parse([bytes(data)])
        chunked, same = parse(bytes(data[a:b]) for a, b in pairwise(cuts))
        np.testing.assert_equal(vars(frames), vars(same))
        assert (+whole.dropped, whole.stray_bytes) == (+chunked.dropped, chunked.stray_bytes)
        assert whole.packets + whole.dropped.total() == data.count(MAGIC)
        assert (np.diff(frames.tick) >= 0).all()


@pytest.mark.parametrize("block", [MAGIC, b"\x02", packet(1, [])[:12] + b"\xe0\xff\xff\xff" + packet(1, [])[16:]])
def test_hostile_bytes_take_bounded_memory(block):
    chunk = block * ((1 << 20) // len(block))
    parse([chunk[:99]])
    tracemalloc.start()
    reader, _ = parse([chunk] * 40)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (reader.packets, peak < 40 << 20) == (0, True)
