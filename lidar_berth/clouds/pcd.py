"""The Point Cloud Library's PCD, in all three encodings."""

import re
import struct

import numpy as np

from berthdata.arrays import Array, compiled
from berthdata.inputs import InputFile
from lidar_berth.clouds.records import LARGEST_FILE, Cloud, DamagedCloudError, binary_fields, file_bytes, text_fields

_DATA_LINE = re.compile(rb"^DATA[ \t]+(\w+)[ \t]*\r?(?:\n|\Z)", re.MULTILINE | re.IGNORECASE)
_KINDS = {"F": "f", "I": "i", "U": "u"}


def read_pcd(file: InputFile) -> Cloud:
    data = file_bytes(file)
    if not (last_line := _DATA_LINE.search(data, 0, 1 << 16)):
        raise DamagedCloudError(file, "it has no PCD header")
    lines = map(str.split, data[: last_line.start()].decode("utf-8-sig", errors="replace").splitlines())
    header = {words[0].upper(): words[1:] for words in lines if words}
    try:
        names = header["FIELDS"]
        counts = list(map(int, header.get("COUNT", ["1"] * len(names))))
        kinds = [
            np.dtype(f"<{_KINDS[kind.upper()]}{size}")
            for kind, size in zip(header["TYPE"], header["SIZE"], strict=True)
        ]
        total = int(header["POINTS"][0]) if "POINTS" in header else int(header["WIDTH"][0]) * int(header["HEIGHT"][0])
        fields = [field for field in zip(names, kinds, counts, strict=True) if field[2]]
        if total < 0 or not fields or not 0 <= min(counts) <= max(counts) < 1 << 16:
            raise ValueError
    except (KeyError, IndexError, ValueError, TypeError) as error:
        raise DamagedCloudError(file, "its header is incomplete or contradicts itself") from error

    encoding, start = last_line[1].lower(), last_line.end()
    if encoding == b"ascii":
        columns = [name if index == 0 else "" for name, _, count in fields if name != "_" for index in range(count)]
        # Some writers print the padding fields, and some do not.
        padded = [name if index == 0 else "" for name, _, count in fields for index in range(count)]
        is_padded = len(data[start : start + 9999].lstrip().partition(b"\n")[0].split()) == len(padded)
        return Cloud.from_fields(file, text_fields(file, data[start:], padded if is_padded else columns, total))
    if encoding == b"binary":
        starts = np.cumsum([0, *(kind.itemsize * count for _, kind, count in fields)]).tolist()
        named = {name: (kind, at) for (name, kind, _), at in zip(fields, starts, strict=False)}
        formats, offsets = zip(*named.values(), strict=True)
        layout = np.dtype({"names": list(named), "formats": formats, "offsets": offsets, "itemsize": starts[-1]})
        return Cloud.from_fields(file, binary_fields(file, data, start, layout, total))
    if encoding != b"binary_compressed":
        raise DamagedCloudError(file, f"its encoding {encoding.decode()!r} is unknown")

    packed, size = struct.unpack("<II", data[start : start + 8].ljust(8, b"\0"))
    if size != total * sum(kind.itemsize * count for _, kind, count in fields):
        fields = [field for field in fields if field[0] != "_"]  # PCL leaves padding out of this encoding
    body = np.frombuffer(bytearray(data[start + 8 : start + 8 + packed]), np.uint8)
    is_sized = size == total * sum(kind.itemsize * count for _, kind, count in fields) and size <= LARGEST_FILE
    plain = np.empty(size if is_sized else 0, np.uint8)
    if not is_sized or not _inflate_lzf(body, plain):
        raise DamagedCloudError(file, "its compressed points are cut short or garbled")
    columns_by_name, at = {}, 0
    for name, kind, count in fields:  # field by field, not point by point
        columns_by_name[name] = np.frombuffer(plain, kind, total * count, at)[::count]
        at += total * count * kind.itemsize
    return Cloud.from_fields(file, columns_by_name)


@compiled
def _inflate_lzf(packed: Array, plain: Array) -> bool:
    """Whether the bytes fill `plain` exactly."""
    read = written = 0
    while read < len(packed):
        control, read = int(packed[read]), read + 1
        if control < 32:
            length, source, start = control + 1, packed, read
            read += length
        else:
            length, extra = (control >> 5) + 2, int(control >> 5 == 7)
            if read + extra >= len(packed):
                return False
            length += extra * int(packed[read])
            source, start = plain, written - ((control & 31) << 8) - int(packed[read + extra]) - 1
            read += extra + 1
        if read > len(packed) or start < 0 or written + length > len(plain):
            return False
        for index in range(length):
            plain[written + index] = source[start + index]
        written += length
    return written == len(plain)
