"""The vertices of a PLY file."""

import re

import numpy as np

from berthdata.inputs import InputFile
from lidar_berth.clouds.records import Cloud, DamagedCloudError, binary_fields, file_bytes, text_fields

_TYPES = {
    "char": "i1",
    "uchar": "u1",
    "short": "i2",
    "ushort": "u2",
    "int": "i4",
    "uint": "u4",
    "float": "f4",
    "double": "f8",
}
_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}
_HEADER = re.compile(rb"(?:\xef\xbb\xbf)?ply\s(.{0,65536}?)^end_header[ \t]*\r?\n", re.DOTALL | re.MULTILINE)


def read_ply(file: InputFile) -> Cloud:
    data = file_bytes(file)
    if not (header := _HEADER.match(data)):
        raise DamagedCloudError(file, "it has no PLY header")
    try:
        order, elements = _parse_header(header[1].decode(errors="replace"))
        before = list(elements)[: list(elements).index("vertex")]
        total, properties = elements["vertex"]
        layout = np.dtype([(name, order + np.dtype(kind).str[1:]) for name, kind in properties])
        rows_before = sum(elements[name][0] for name in before)
        bytes_before = 0 if order == "=" else sum(elements[n][0] * np.dtype(elements[n][1]).itemsize for n in before)
        if min(size for size, _ in elements.values()) < 0 or not layout.itemsize:
            raise ValueError
    except (KeyError, IndexError, ValueError, TypeError) as error:
        raise DamagedCloudError(file, "its header describes no plain list of vertices") from error
    if order != "=":
        return Cloud.from_fields(file, binary_fields(file, data, header.end() + bytes_before, layout, total))
    text = data[header.end() :]
    if len(elements) > 1:
        text = b"\n".join(text.strip().splitlines()[rows_before : rows_before + total])
    return Cloud.from_fields(file, text_fields(file, text, layout.names or (), total))


def _parse_header(text: str) -> tuple[str, dict[str, tuple[int, list[tuple[str, str]]]]]:
    """The byte order, and each element's size and properties."""
    order, elements = "", dict[str, tuple[int, list[tuple[str, str]]]]()
    for keyword, *words in filter(None, map(str.split, text.splitlines())):
        if keyword == "format":
            order = _ORDERS[words[0]]
        elif keyword == "element":
            elements[words[0]] = (int(words[1]), [])
        elif keyword == "property":
            list(elements.values())[-1][1].append((words[-1], _TYPES.get(words[0], words[0])))
    return order, elements
