"""Times as people and spreadsheets write them. A time with no zone is UTC."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, datetime, tzinfo
from typing import Literal, TypeAlias
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from berthdata.arrays import TIME, as_numpy
from berthdata.errors import InputError
from berthdata.tabular.numbers import parse_numbers

DateOrder: TypeAlias = Literal["day-first", "month-first"]

_YEAR_LAST = re.compile(r"\s*(\d{1,2})[./-](\d{1,2})[./-](\d{4}|\d{2})(?!\d),?(.*)")
_HAS_DATE = re.compile(r"\d{4}|\d[ -][A-Za-z]{3,9}[ -]\d\d")
_COMPACT = r"^(19|20)\d\d[01]\d[0-3]\d(\d{6})?$"
# Ranges in which a number is a time from 1973 to 2100: (low, high, microseconds in a unit, the unit's 1970).
_EPOCHS = [
    (1e8, 4.1e9, 1e6, 0),
    (1e11, 4.1e12, 1e3, 0),
    (1e14, 4.1e15, 1, 0),
    (1e17, 4.1e18, 1e-3, 0),
]
_SPREADSHEET_DAYS = (26_700, 73_000, 86_400e6, 25_569)
_PLAIN_SECONDS = (-1e8, 1e8, 1e6, 0)


def parse_times(cells: pa.Array, date_order: Callable[[], DateOrder], plain_seconds: bool = False) -> pa.Array:
    """Null where a cell is no time. `date_order` is called only if some date needs it.

    Small numbers are a spreadsheet's days since 1900 or, with `plain_seconds`, seconds since 1970.
    """
    if pa.types.is_temporal(cells.type):
        return cells.cast(TIME, safe=False)
    distinct = cells.cast(pa.string()).dictionary_encode()
    text = pc.utf8_trim_whitespace(distinct.dictionary)
    for iso in (pa.timestamp("us"), TIME):
        with suppress(pa.ArrowInvalid):
            text[:1].cast(iso)  # a cast that fails is slow, so try one cell first
            return text.cast(iso).cast(TIME).take(distinct.indices)
    numbers = parse_numbers(pc.if_else(pc.match_substring_regex(text, _COMPACT), None, text))
    times = _from_numbers(numbers, _PLAIN_SECONDS if plain_seconds and not _are_days(numbers) else _SPREADSHEET_DAYS)
    if numbers.null_count:
        times = pc.coalesce(times, _from_words(pc.if_else(numbers.is_null(), text, "").to_pylist(), date_order))
    return times.take(distinct.indices)


def with_dates(times: pa.Array, dates: pa.Array) -> pa.Array:
    """Put each date before its time, where that is only a time of day: 10:15:00 or 101500."""
    if pa.types.is_timestamp(times.type):
        return times
    clock = pc.utf8_trim_whitespace(times.cast(pa.string()))
    is_packed = pc.match_substring_regex(clock, r"^\d{1,6}$")
    clock = pc.if_else(
        is_packed, pc.replace_substring_regex(pc.utf8_lpad(clock, 6, "0"), r"^(..)(..)", r"\1:\2:"), clock
    )
    day = pc.replace_substring_regex(
        pc.utf8_trim_whitespace(dates.cast(pa.string())), r"[ T]0?0:00(:00(\.0+)?)?Z?$", ""
    )
    # A count of seconds is no packed time, and then the whole column must be left alone.
    is_clock = pc.match_substring_regex(clock, r"^[0-2]?\d:[0-5]\d(:[0-5]\d|\D*$)")
    if pc.any(pc.and_(is_packed, pc.invert(is_clock))).as_py() or not pc.any(is_clock).as_py():
        return times
    return pc.if_else(is_clock, pc.binary_join_element_wise(day, clock, " "), clock)


def settle_date_order(file: object, chunks: Iterable[pa.Array]) -> DateOrder:
    """The order of day and month that a file's own dates prove."""
    proofs: dict[DateOrder, str] = {}
    doubtful = None
    for cells in chunks:
        for text in cells.unique().drop_null().to_pylist():
            if match := _YEAR_LAST.match(text):
                first, second = int(match[1]), int(match[2])
                if second <= 12 < first:
                    proofs.setdefault("day-first", text)
                elif first <= 12 < second:
                    proofs.setdefault("month-first", text)
                elif first != second:
                    doubtful = doubtful or text
    if len(proofs) == 2:
        raise InputError(
            f"{file} has dates with the day first ({proofs['day-first']!r}) and with the month first "
            f"({proofs['month-first']!r}). Save them all as year-month-day."
        )
    if doubtful and not proofs:
        raise InputError(
            f"{file}: the date {doubtful!r} is ambiguous, and no other shows whether day or month comes "
            "first. Give --date-order day-first or --date-order month-first."
        )
    return next(iter(proofs), "day-first")


def zone_named(name: str) -> tzinfo:
    try:
        if offset := re.fullmatch(r"(?:UTC|GMT)?([+-])(\d\d?):?(\d\d)?", name.strip(), re.IGNORECASE):
            return datetime.strptime(f"{offset[1]}{offset[2]:0>2}{offset[3] or '00'}", "%z").tzinfo or UTC
        return UTC if name.upper() in ("UTC", "Z") else ZoneInfo(name)
    except (KeyError, ValueError, OSError) as error:
        raise InputError(f"There is no time zone {name!r}. Give one such as Europe/Athens or +03:00.") from error


def _are_days(numbers: pa.Array) -> bool:
    """Whether they step as a spreadsheet's days do: by under 13 minutes, or by a quarter, a half or a whole hour."""
    values = np.sort(as_numpy(numbers.drop_null()))
    if len(values) < 2 or not _SPREADSHEET_DAYS[0] <= values[0] <= values[-1] < _SPREADSHEET_DAYS[1]:
        return False
    step = np.median(np.diff(values))
    return bool(step < 0.009 or np.isclose(24 * step, [0.25, 0.5, 1], rtol=0.01).any())


def _from_numbers(numbers: pa.Array, small: tuple[float, float, float, float]) -> pa.Array:
    values = as_numpy(numbers)
    micros = np.full(len(values), np.nan)
    for low, high, unit, origin in [small, *_EPOCHS]:
        within = (low <= values) & (values < high)
        # Fractions of a day carry rounding noise, so they are read to the second.
        step = 1e6 if origin else 1
        micros[within] = np.round((values[within] - origin) * unit / step) * step
    return pa.array(micros, from_pandas=True).cast(pa.int64(), safe=False).cast(TIME)


def _from_words(texts: list[str], date_order: Callable[[], DateOrder]) -> pa.Array:
    import pandas as pd

    def year_first(text: str) -> str | None:
        if match := _YEAR_LAST.match(text):
            day, month = (match[1], match[2]) if date_order() == "day-first" else (match[2], match[1])
            year = match[3] if len(match[3]) == 4 else ("19" if match[3] >= "70" else "20") + match[3]
            return f"{year}-{month:0>2}-{day:0>2}{match[4]}" if int(month) <= 12 else None
        # pandas would put a bare clock time on today's date, and read "UTC+2" as two hours behind.
        return re.sub(r"(UTC|GMT)(?=[+-])", "", text) if _HAS_DATE.search(text) else None

    times = pd.to_datetime(list(map(year_first, texts)), format="mixed", utc=True, errors="coerce")
    return pa.array(times).cast(TIME, safe=False)
