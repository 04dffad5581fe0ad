"""Ship types as AIS codes, whether a file gives the code or its name."""

import pyarrow as pa

from berthdata.arrays import as_array
from berthdata.tabular.numbers import parse_numbers
from berthdata.text import match_key

_CODES = {
    "wig": 20,
    "fishing": 30,
    "towing": 31,
    "towinglongwide": 32,
    "dredging": 33,
    "diving": 34,
    "military": 35,
    "sailing": 36,
    "pleasure": 37,
    "pleasurecraft": 37,
    "reserved": 38,
    "hsc": 40,
    "pilot": 50,
    "sar": 51,
    "tug": 52,
    "porttender": 53,
    "antipollution": 54,
    "lawenforcement": 55,
    "spare1": 56,
    "spare2": 57,
    "medical": 58,
    "notpartytoconflict": 59,
    "passenger": 60,
    "cargo": 70,
    "tanker": 80,
    "other": 90,
}


def ship_type_codes(cells: pa.ChunkedArray) -> pa.Array:
    """Null where the type is unknown."""
    distinct = as_array(cells).dictionary_encode()
    pairs = zip(
        distinct.dictionary.to_pylist(), parse_numbers(distinct.dictionary, whole=True).to_pylist(), strict=True
    )
    codes = [number if number and number > 0 else _CODES.get(match_key(text)) for text, number in pairs]
    return pa.array(codes, pa.int64()).take(distinct.indices)
