"""The sieve's pass over delimited text. It is apart so that other readers start without numba."""

import numpy as np

from berthdata.arrays import Array, compiled

_ONES, _HIGHS = np.uint64(0x0101010101010101), np.uint64(0x8080808080808080)
_NEWLINE, _RETURN, _QUOTE = 10, 13, 34
# For the rounding of the digits as they are summed.
_SLACK = 1e-6


@compiled
def keep_lines(
    data: Array, words: Array, size: int, delimiter: int, lon_at: int, lat_at: int, boxes: Array
) -> tuple[int, Array, int]:
    """Move the lines that stay to the front. `data` has a line end and padding after `size`; `words` views it."""
    numbers = np.empty(size // 64 + 16, np.int64)
    one, last_field = np.uint64(1), max(lon_at, lat_at)
    at = written = np.uint64(0)  # unsigned positions spare numba its check for negative indices
    kept = total = 0
    while at < size:
        start, lon, lat, quotes = at, np.nan, np.nan, 0
        for field in range(last_field + 1):
            is_quoted = data[at] == _QUOTE
            at += np.uint64(is_quoted)
            value = np.nan
            if field == lon_at or field == lat_at:  # noqa: SIM109
                sign = 1 - 2 * (data[at] == 45)
                at += np.uint64(sign < 0)
                whole, first = 0, at
                while 48 <= data[at] <= 57 and whole < 1000:
                    whole, at = 10 * whole + data[at] - 48, at + one
                value, scale = float(whole) if at > first else np.nan, 0.1
                if data[at] == 46 or (data[at] == 44 and delimiter != 44):
                    at += one
                    while 48 <= data[at] <= 57:
                        value, scale, at = value + scale * (data[at] - 48), scale * 0.1, at + one
                ends = data[at] == _QUOTE if is_quoted else data[at] in (delimiter, _NEWLINE, _RETURN)
                value = sign * value if ends else np.nan
                lon, lat = (value, lat) if field == lon_at else (lon, value)
            while is_quoted and data[at] != _QUOTE and data[at] != _NEWLINE:
                at += one
            quotes += is_quoted
            while data[at] != delimiter and data[at] > _QUOTE:
                at += one
            while data[at] != delimiter and data[at] != _NEWLINE:
                quotes += (data[at] == _QUOTE) + 1001 * (data[at] == _RETURN and data[at + one] != _NEWLINE)
                at += one
            if data[at] == _NEWLINE:
                break
            at += one
        # The rest of the line, eight bytes at a time, for its end, its quotes and bare carriage returns.
        while True:
            if not at & np.uint64(7):
                while not _has_special(words[at >> np.uint64(3)]):
                    at += np.uint64(8)
            if data[at] == _NEWLINE:
                break
            quotes += (data[at] == _QUOTE) + 1001 * (data[at] == _RETURN and data[at + one] != _NEWLINE)
            at += one
        at += one
        stays = not (abs(lon) <= 180 and abs(lat) <= 90) or quotes % 2 == 1 or quotes > 1000
        for box in range(len(boxes)):
            stays |= (
                boxes[box, 0] - _SLACK <= lon <= boxes[box, 2] + _SLACK
                and boxes[box, 1] - _SLACK <= lat <= boxes[box, 3] + _SLACK
            )
        if stays:
            for byte in range(at - start if written != start else 0):
                data[written + np.uint64(byte)] = data[start + np.uint64(byte)]
            if kept == len(numbers):
                numbers = np.concatenate((numbers, numbers))
            written, numbers[kept], kept = written + at - start, total, kept + 1
        total += 1
    return int(written), numbers[:kept], total


@compiled
def _has_special(word: np.uint64) -> bool:
    """Whether a byte is below 14, as line ends are, or a quote."""
    unquoted = word ^ (_ONES * np.uint64(_QUOTE))
    return bool((((word - _ONES * np.uint64(14)) & ~word) | ((unquoted - _ONES) & ~unquoted)) & _HIGHS)
