"""Delimited text to columns of strings, a chunk at a time, with Arrow's CSV parser."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.csv as arrow_csv

from berthdata.arrays import Array, as_array
from berthdata.errors import InputError
from berthdata.inputs import InputFile
from berthdata.parallel import map_ahead
from berthdata.tabular.columns import Column, match_columns
from berthdata.tabular.sieve import Sieve

CHUNK_BYTES, LONGEST_LINE = 8 << 20, 16 << 20
_HEAD_BYTES = 1 << 16
_HEAD_LINES = 200
_DELIMITERS = ",;\t|"
# A letter that is no exponent. Lines without one are data, and not worth trying as the header.
_WORD = re.compile(r"[^\W\d_eE]")


@dataclass(frozen=True)
class Layout:
    header: list[str]
    delimiter: str
    #: The header's row, counted from 1, and the byte at which the data starts.
    header_row: int
    data_start: int


@dataclass(frozen=True)
class Cells:
    """Part of a table, before conversion."""

    columns: dict[str, pa.Array]
    #: Row numbers as a spreadsheet shows them.
    rows: Array
    #: Rows with too few or too many cells, by number. Empty text is a blank line.
    irregular: dict[int, str]
    #: Rows that a sieve took out.
    sieved: int = 0


def find_layout(file: InputFile, columns: Sequence[Column]) -> Layout:
    """Take as header the line, and as delimiter the character, that give most of the wanted columns."""
    with file.open() as stream:
        head = stream.read(_HEAD_BYTES)
    required = {column.name for column in columns if column.required}
    best, best_score, end = Layout([], ",", 0, 0), (0, False), 0
    complete = False
    for row, line in enumerate(head.splitlines(keepends=True)[:_HEAD_LINES], 1):
        end += len(line)
        text = line.decode("utf-8-sig", errors="replace").strip("\r\n")
        if best_score[1] and not _WORD.search(text):
            continue
        for delimiter in _DELIMITERS:
            header = next(csv.reader([text], delimiter=delimiter, skipinitialspace=True), [])
            found = match_columns(header, columns)
            if (score := (len(found), bool(text.strip()))) > best_score:
                best, best_score = Layout(header, delimiter, row, end), score
                complete = required <= set(found)
        if best_score[0] > 1 and complete:
            break
    return best


def headerless_layout(file: InputFile, header_for: Callable[[list[str]], list[str] | None]) -> Layout | None:
    """For a format that has no header: `header_for` gives its names if it recognises the first row's cells."""
    with file.open() as stream:
        first_line = stream.read(_HEAD_BYTES).decode("utf-8-sig", errors="replace").splitlines()[:1]
    for delimiter in _DELIMITERS:
        if header := header_for(next(csv.reader(first_line, delimiter=delimiter), [])):
            return Layout(header, delimiter, 0, 0)
    return None


def read_cells(
    file: InputFile, layout: Layout, positions: Mapping[str, int], sieve: Sieve | None = None, threads: int = 1
) -> Iterator[Cells]:
    def cells_of(lines: tuple[bytearray, Array | None, int]) -> Cells:
        """With rows counted from 0 within the chunk."""
        chunk, numbers, total = lines
        table, irregular = _parse(chunk, layout, positions)
        if irregular or table.num_rows != _line_count(chunk):
            table, irregular = _parse(_mend(bytes(chunk), layout), layout, positions)
        parsed = table.num_rows + len(irregular)
        sieved = 0 if numbers is None else total - len(numbers)
        # Where lines were joined or split, rows keep only their order.
        numbers = numbers if numbers is not None and len(numbers) == parsed else np.arange(parsed)
        columns = {name: as_array(table[str(position)]) for name, position in positions.items()}
        rows = np.delete(numbers, [row - 1 for row in irregular])
        return Cells(columns, rows, {int(numbers[row - 1]): text for row, text in irregular.items()}, sieved)

    first_row = layout.header_row + 1
    chunks: Iterator[tuple[bytearray, Array | None, int]]
    if sieve:
        # Small chunks are sieved while they are still in the processor's cache.
        sift = partial(sieve.lines, delimiter=layout.delimiter, positions=positions)
        chunks = _regrouped(map_ahead(sift, line_chunks(file, layout.data_start, CHUNK_BYTES // 4), threads))
    else:
        chunks = ((chunk, None, 0) for chunk in line_chunks(file, layout.data_start))
    for cells in map_ahead(cells_of, chunks, threads):
        irregular = {row + first_row: text for row, text in cells.irregular.items()}
        yield Cells(cells.columns, cells.rows + first_row, irregular, cells.sieved)
        first_row += len(cells.rows) + len(irregular) + cells.sieved


def _regrouped(sieved: Iterable[tuple[bytearray, Array, int]]) -> Iterator[tuple[bytearray, Array | None, int]]:
    """What is left of many chunks as one, since each chunk has a fixed cost to convert."""
    text, numbers, total = bytearray(), [], 0
    for lines, own_numbers, own_total in sieved:
        text += lines
        numbers.append(own_numbers + total)
        total += own_total
        if len(text) >= CHUNK_BYTES // 2:
            yield text, np.concatenate(numbers), total
            text, numbers, total = bytearray(), [], 0
    if total:
        yield text, np.concatenate(numbers), total


def line_chunks(file: InputFile, start: int = 0, size: int | None = None) -> Iterator[bytearray]:
    """Pieces that end where a row ends."""
    rest, wanted = bytearray(), size or CHUNK_BYTES
    with file.open() as stream:
        stream.read(start)
        while True:
            block = bytearray(len(rest) + wanted)
            block[: len(rest)] = rest
            size = len(rest) + stream.readinto(memoryview(block)[len(rest) :])  # type: ignore[attr-defined]
            if size == len(rest):
                break
            del block[size:]
            end = _last_row_end(block) if size >= wanted else 0
            if not end and size > LONGEST_LINE:
                raise InputError(f"{file} has a line longer than {LONGEST_LINE >> 20} MiB. It is not a table.")
            rest = block[end:]
            del block[end:]
            if block:
                yield block
    if rest:
        yield rest


def _last_row_end(block: bytearray) -> int:
    newline = b"\n" if b"\n" in block else b"\r"
    end = block.rfind(newline) + 1
    # Do not cut inside a quoted cell that spans lines.
    if b'"' in block and np.count_nonzero(np.frombuffer(block, np.uint8, end) == ord('"')) % 2:
        return block.rfind(newline, 0, block.rfind(b'"', 0, end)) + 1 or end
    return end


def _line_count(chunk: bytes | bytearray) -> int:
    newlines = int(np.count_nonzero(np.frombuffer(chunk, np.uint8) == ord("\n")))
    return newlines + (bool(chunk) and not chunk.endswith(b"\n"))


def _parse(chunk: bytes | bytearray, layout: Layout, positions: Mapping[str, int]) -> tuple[pa.Table, dict[int, str]]:
    irregular = {}

    def set_aside(row: arrow_csv.InvalidRow) -> str:
        irregular[row.number] = row.text.strip(layout.delimiter + " \t\x1a")
        return "skip"

    wanted = [str(position) for position in set(positions.values())]
    if not chunk:
        return pa.table({name: pa.array([], pa.string()) for name in wanted}), irregular
    # Arrow cannot hand us an irregular row that is not UTF-8, such as one with a Latin-1 ship name.
    text = chunk if chunk.isascii() else chunk.decode(errors="replace").encode()
    table = arrow_csv.read_csv(
        pa.py_buffer(text),
        arrow_csv.ReadOptions(
            column_names=[str(position) for position in range(len(layout.header))],
            use_threads=False,
            block_size=len(text) + 1,
        ),
        arrow_csv.ParseOptions(delimiter=layout.delimiter, ignore_empty_lines=False, invalid_row_handler=set_aside),
        arrow_csv.ConvertOptions(
            include_columns=wanted,
            column_types=dict.fromkeys(wanted, pa.string()),
            null_values=[""],
            strings_can_be_null=True,
            check_utf8=False,
        ),
    )
    return table, irregular


def _mend(chunk: bytes, layout: Layout) -> bytes:
    """Undo what keeps Arrow from seeing one row a line: line breaks in cells, stray quotes, spare separators."""
    delimiter, width = layout.delimiter.encode(), len(layout.header)
    mark = re.escape(delimiter)

    def on_one_line(cell: re.Match[bytes]) -> bytes:
        # A "cell" that holds a whole row's separators is two stray quotes with rows between them.
        return b" ".join(cell[0].splitlines()) if cell[0].count(delimiter) < width - 1 else cell[0]

    def mend_line(line: bytes) -> bytes:
        if line.count(b'"') % 2:
            line = line.replace(b'"', b"'")
        spare = (re.sub(b'"[^"]*"', b"", line) if b'"' in line else line).count(delimiter) + 1 - width
        if spare > 0:
            return line.rstrip(b" ").removesuffix(delimiter * spare)
        return line + delimiter * -spare if spare and not any(layout.header[spare:]) else line

    if b'"' in chunk:
        chunk = re.sub(mark + b' +"', delimiter + b'"', chunk)
        chunk = re.sub(rb'(?<![^%b\r\n])"[^"]*(?:""[^"]*)*"(?![^%b\r\n])' % (mark, mark), on_one_line, chunk)
    return b"\n".join(map(mend_line, chunk.splitlines())) + b"\n"
