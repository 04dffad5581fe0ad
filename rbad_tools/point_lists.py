"""Cells such as `[[-1.9, 13.0, 2.2, 0.0, 17.3], [...]]` to arrays. Nothing in a cell is ever evaluated."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from berthdata.arrays import Array, as_array, as_numpy, compiled
from berthdata.tabular.numbers import is_missing, parse_numbers
from rbad_tools.published import POINT_FIELDS

WIDTH = len(POINT_FIELDS)
_OPEN, _CLOSE, _CALL, _SEPARATOR = 1, 2, 3, 4
_KINDS = np.zeros(256, np.uint8)
_KINDS[[ord("["), ord("]"), ord("(")]] = _OPEN, _CLOSE, _CALL
_KINDS[list(b",) \t\r\n")] = _SEPARATOR
_NUMPY_PREFIX = tuple(b"np.")


def parse_point_lists(cells: pa.Array | pa.ChunkedArray, bare: bool = False) -> tuple[Array, Array, Array]:
    """All points, how many each cell has, and which cells are well-formed lists of numbers.

    `nan`, `inf` and `None` become NaN. NumPy 2's spelling, `np.float64(1.5)`, is read as the number. With `bare`,
    a cell may lack the outer brackets, or be empty.
    """
    text = as_array(cells).cast(pa.large_string()).fill_null("")
    _, offsets, content = text.buffers()
    bounds = np.frombuffer(offsets, np.int64, len(text) + 1, 8 * text.offset)
    # Our loop finds the numbers; Arrow converts them, exactly as Python would.
    digits = np.empty(bounds[-1] - bounds[0], np.uint8)
    ends = np.empty(len(digits) // 2 + 2, np.int32)
    counts, valid = _split_numbers(np.frombuffer(content or b"", np.uint8), bounds, bare, digits, ends)
    tokens = pa.StringArray.from_buffers(counts.sum() * WIDTH, pa.py_buffer(ends), pa.py_buffer(digits))
    numbers = parse_numbers(tokens)
    if numbers.null_count:
        nulls = np.flatnonzero(as_numpy(numbers.is_null()))
        words = tokens.take(nulls)
        is_infinite = pc.match_substring_regex(words, r"^[+-]?(inf(inity)?|nan|\d\.?\d*e\+?\d+)$", ignore_case=True)
        garbled = nulls[~as_numpy(pc.or_(is_missing(words), is_infinite))]
        valid[np.searchsorted(counts.cumsum(), garbled // WIDTH, side="right")] = False
    return as_numpy(numbers).reshape(-1, WIDTH), counts, valid


@compiled
def _split_numbers(text: Array, bounds: Array, bare: bool, digits: Array, ends: Array) -> tuple[Array, Array]:
    """Copy each number's characters to `digits` and its end to `ends`. A malformed cell adds nothing."""
    counts = np.zeros(len(bounds) - 1, np.int64)
    valid = np.zeros(len(bounds) - 1, np.bool_)
    ends[0] = tokens = 0
    for cell in range(len(counts)):
        first_token = point_start = tokens
        # Unsigned positions spare numba its check for negative indices.
        at, stop, written = np.uint64(bounds[cell]), np.uint64(bounds[cell + 1]), np.uint64(ends[tokens])
        one, depth, closed, sound = np.uint64(1), 0, False, True
        is_bare = bare and not _has_outer_brackets(text[bounds[cell] : bounds[cell + 1]])
        depth += is_bare
        while at < stop and sound:
            kind = _KINDS[text[at]]
            if kind == 0:
                start = written
                while at < stop and _KINDS[text[at]] == 0:
                    digits[written] = text[at]
                    written, at = written + one, at + one
                if at < stop and _KINDS[text[at]] == _CALL:
                    sound = bool(written - start > len(_NUMPY_PREFIX))
                    for index in range(len(_NUMPY_PREFIX)):
                        sound = sound and digits[np.int64(start) + index] == _NUMPY_PREFIX[index]
                    written = start
                    at += one
                else:
                    tokens += 1
                    ends[tokens] = written
                    sound = depth == 2
                continue
            if kind == _OPEN:
                depth, point_start = depth + 1, tokens
                sound = depth <= 2 and not closed
            elif kind == _CLOSE:
                sound = (depth == 1 and not is_bare) or (depth == 2 and tokens - point_start == WIDTH)
                depth -= 1
                closed = depth == 0
            elif kind == _CALL:
                sound = False
            at += one
        if sound and (depth == 1 if is_bare else closed):
            counts[cell], valid[cell] = (tokens - first_token) // WIDTH, True
        else:
            tokens = first_token
    return counts, valid


@compiled
def _has_outer_brackets(cell: Array) -> bool:
    """Whether it starts as `[[` or `[]`."""
    is_open = False
    for character in cell:
        kind = _KINDS[character]
        if kind != _SEPARATOR:
            if is_open or kind != _OPEN:
                return is_open and kind in (_OPEN, _CLOSE)
            is_open = True
    return False
