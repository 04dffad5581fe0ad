"""Finding whole packets in a stream of bytes, and decoding their points. `docs/captures.md` gives the layout."""

import numpy as np

from berthdata.arrays import Array, compiled

MAGIC = np.array([2, 1, 4, 3, 6, 5, 8, 7], np.uint8)
CHIPS = {0xA1443: "AWR1443", 0xA1642: "AWR1642", 0xA1843: "AWR1843", 0xA6843: "IWR6843"}
#: Far above a packet with every heat map switched on. It bounds what a stream holds back.
LARGEST_PACKET = 1 << 22

WHOLE, DAMAGED, CUT_OFF, UNSUPPORTED = range(4)
#: A row for each magic word. `points_at` and `snr_at` are where those payloads start; 0 if there is none.
PACKET = np.dtype(
    [
        (name, np.int64)
        for name in (
            "start",
            "end",
            "status",
            "sdk",
            "platform",
            "counter",
            "subframe",
            "points",
            "points_at",
            "snr_at",
        )
    ]
)

_PLATFORMS = tuple(CHIPS)
_POINTS_TLV, _SNR_TLV = 1, 7
_ALIGNMENT = 32


@compiled
def find_packets(data: Array, is_last: bool) -> Array:
    """Judge the packet at each magic word. One that bytes still to come could change is `CUT_OFF`."""
    starts = [at for at in range(len(data) - len(MAGIC) + 1) if data[at] == MAGIC[0] and _is_magic(data, at)]
    packets = np.zeros(len(starts), PACKET)
    for index, start in enumerate(starts):
        is_followed = index + 1 < len(starts)
        packet = packets[index]
        packet.start, packet.end = start, starts[index + 1] if is_followed else len(data)
        packet.status = _read_packet(data, packet)
        if packet.status == CUT_OFF and is_followed:
            packet.status = DAMAGED
        elif not is_followed and not is_last and packet.status == WHOLE:
            # If bytes were lost, the packet's tail is the start of the next magic word.
            for at in range(max(start + 1, len(data) - len(MAGIC) + 1), packet.end):
                if _is_magic(data, at):
                    packet.status = CUT_OFF
    return packets


@compiled
def decode_points(data: Array, packets: Array) -> Array:
    """x, y, z, velocity and SNR of whole packets. Before SDK 3, the velocity is in Doppler steps."""
    points = np.empty((packets["points"].sum(), 5))
    word = np.empty(4, np.uint32)
    floats = word.view(np.float32)
    row = 0
    for packet in packets:
        for index in range(packet.points):
            if packet.sdk < 3:
                at, scale = packet.points_at + 4 + 12 * index, 2.0 ** -_u16(data, packet.points_at + 2)
                for axis in range(3):
                    points[row, axis] = _i16(data, at + 6 + 2 * axis) * scale
                points[row, 3] = _i16(data, at + 2)
                points[row, 4] = 10 * np.log10(_u16(data, at + 4) + 1.0)
            else:
                for field in range(4):
                    word[field] = _u32(data, packet.points_at + 16 * index + 4 * field)
                    points[row, field] = floats[field]
                points[row, 4] = _i16(data, packet.snr_at + 4 * index) / 10 if packet.snr_at else np.nan
            row += 1
    return points


@compiled
def _read_packet(data: Array, packet: np.record) -> int:
    """Fill in a packet that may run to `packet.end` at most, and return its status."""
    start = packet.start
    if packet.end - start < 40:
        return CUT_OFF
    packet.sdk, packet.platform = _u32(data, start + 8) >> 24, _u32(data, start + 16)
    if packet.platform not in _PLATFORMS or not 1 <= packet.sdk <= 3:
        return UNSUPPORTED
    length = _u32(data, start + 12)
    if length % _ALIGNMENT or not _ALIGNMENT < length <= LARGEST_PACKET:
        return DAMAGED
    if start + length > packet.end:
        return CUT_OFF
    has_subframe = packet.platform != 0xA1443
    packet.counter = _u32(data, start + 20)
    packet.subframe = _u32(data, start + 36) if has_subframe else 0
    at, end, snr_length = start + (40 if has_subframe else 36), start + length, 0
    for _ in range(_u32(data, start + 32)):
        if at + 8 > end or at + 8 + _u32(data, at + 4) > end:
            return DAMAGED
        kind, size, at = _u32(data, at), _u32(data, at + 4), at + 8
        if kind == _POINTS_TLV and size:
            if packet.sdk < 3 and (size < 4 or size != 4 + 12 * _u16(data, at) or _u16(data, at + 2) > 31):
                return DAMAGED
            if packet.points_at or (packet.sdk == 3 and size % 16):
                return DAMAGED
            packet.points, packet.points_at = size // 16 if packet.sdk == 3 else _u16(data, at), at
        elif kind == _SNR_TLV and packet.sdk == 3:
            packet.snr_at, snr_length = at, size
        at += size
    if end - at >= _ALIGNMENT or (packet.snr_at and packet.points and snr_length != 4 * packet.points):
        return DAMAGED
    packet.end = end
    return WHOLE


@compiled
def _is_magic(data: Array, at: int) -> bool:
    """Whether the bytes from `at` are the magic word, or as much of it as `data` has room for."""
    for index in range(min(len(MAGIC), len(data) - at)):  # noqa: SIM110
        if data[at + index] != MAGIC[index]:
            return False
    return True


@compiled
def _u16(data: Array, at: int) -> int:
    return np.int64(data[at]) + np.int64(data[at + 1]) * 256  # type: ignore[return-value]


@compiled
def _i16(data: Array, at: int) -> int:
    return (_u16(data, at) ^ 0x8000) - 0x8000


@compiled
def _u32(data: Array, at: int) -> int:
    return _u16(data, at) + _u16(data, at + 2) * 65536
