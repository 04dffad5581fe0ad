"""NMEA lines to whole messages: checksums, times and messages in several parts."""

import numpy as np

from berthdata.arrays import Array, compiled

#: What became of a line.
FATES = (
    "last part",
    "earlier part of a message",
    "time stamp",
    "empty row",
    "other sentence",
    "bad line",
    "part of a lost message",
)
_LAST, _EARLIER, _STAMP, _EMPTY, _OTHER, _BAD, _LOST = range(len(FATES))
#: The longest message that is read, type 5, has 71 characters.
PAYLOAD, _STAMP_BYTES = 72, 40
#: A message so far. `stamp` is its time as written, and `micros` that of the `$PGHP` line before it; -1 for none.
MESSAGE = np.dtype(
    [
        *((name, np.int64) for name in ("key", "parts", "length", "micros", "stamp_size", "line")),
        ("payload", np.uint8, PAYLOAD),
        ("stamp", np.uint8, _STAMP_BYTES),
    ]
)
#: Messages that may wait for their next part at once.
WAITING = 64
_COMMA, _STAR, _BACKSLASH = 44, 42, 92


@compiled
def read_lines(data: Array, waiting: Array, clock: Array, fates: Array, bad_lines: Array) -> Array:
    """The messages that these lines complete. The other arguments carry on from call to call.

    `clock` is the last `$PGHP` time and the number of lines so far, and `bad_lines` gets the first few.
    """
    messages, total, end = np.zeros(len(data) // 20 + 1, MESSAGE), 0, -1
    commas = np.empty(16, np.int64)
    while end + 1 < len(data):
        start = end = end + 1
        while end < len(data) and data[end] != 10 and data[end] != 13:
            end += 1
        if start == end and start > 0 and data[start - 1] == 13 and data[start] == 10:
            continue
        clock[1] += 1
        fate, at, star = _find_sentence(data, start, end, commas)
        if fate == _STAMP or _is_word(data, at + 1, end, (80, 71, 72, 80)):
            clock[0] = _gatehouse_micros(data, commas) if fate == _STAMP else -1
        if fate == _LAST:
            parts, part = data[commas[0] + 1] - 48, data[commas[1] + 1] - 48
            message = messages[total] if parts == 1 else _slot(data, at, commas, waiting, fates, part)
            if parts > 1 and message.parts != part - 1:
                fate = _LOST
            else:
                _add_part(data, start, at, star, end, commas, message, clock)
                fate = _LAST if part == parts else -1
                if part == parts:
                    fates[_EARLIER] += parts - 1
                    messages[total] = message
                    total += 1
                    message.parts = 0
        if fate >= 0:
            if fate == _BAD and fates[_BAD] < len(bad_lines):
                bad_lines[fates[_BAD]] = clock[1]
            fates[fate] += 1
    return messages[:total]


@compiled
def _find_sentence(data: Array, start: int, end: int, commas: Array) -> tuple[int, int, int]:
    """Its kind, where it starts and where its checksum is; `commas` gets its commas."""
    at, is_blank = start, True
    while at < end and data[at] != 33 and data[at] != 36:
        is_blank, at = is_blank and data[at] <= 32, at + 1
    star, checksum, fields = at + 1, 0, 0
    while star < end and data[star] != _STAR:
        checksum ^= data[star]
        if data[star] == _COMMA and fields < len(commas):
            commas[fields], fields = star, fields + 1
        star += 1
    if at == end:
        return _EMPTY if is_blank else _BAD, at, star
    if star + 2 >= end or 16 * _hex(data[star + 1]) + _hex(data[star + 2]) != checksum:
        return _BAD, at, star
    if _is_word(data, at + 1, end, (80, 71, 72, 80)):  # PGHP
        commas[min(fields, len(commas) - 1)] = star
        return _STAMP if fields >= 8 and commas[1] - commas[0] == 2 and data[commas[0] + 1] == 49 else _OTHER, end, star
    if not (
        _is_word(data, at + 3, end, (86, 68, 77, _COMMA)) or _is_word(data, at + 3, end, (86, 68, 79, _COMMA))
    ):  # VDM, VDO
        return _OTHER, at, star
    if fields != 6 or commas[2] - commas[0] != 4 or not 49 <= data[commas[1] + 1] <= data[commas[0] + 1] <= 57:
        return _BAD, at, star
    for place in range(commas[4] + 1, commas[5]):
        if not (48 <= data[place] <= 87 or 96 <= data[place] <= 119):
            return _BAD, at, star
    return _LAST, at, star


@compiled
def _slot(data: Array, at: int, commas: Array, waiting: Array, fates: Array, part: int) -> np.record:
    """Where this sentence's message waits. Any part but the next loses what waited under the same id."""
    key = 0
    for place in range(at + 1, commas[4]):  # talker, number of parts, sequence id and channel
        key = key * 31 + (data[place] if place != commas[1] + 1 else 0)
    chosen = 0
    for slot in range(len(waiting)):
        if waiting[slot].parts and waiting[slot].key == key:
            chosen = slot
            break
        if (waiting[slot].parts > 0, waiting[slot].line) < (waiting[chosen].parts > 0, waiting[chosen].line):
            chosen = slot
    message = waiting[chosen]
    if part == 1 or (message.key == key and message.parts != part - 1):
        fates[_LOST] += message.parts
        message.key, message.parts, message.length, message.stamp_size = key, 0, 0, 0
    elif message.key != key:
        return np.zeros(1, MESSAGE)[0]
    return message


@compiled
def _add_part(
    data: Array, start: int, at: int, star: int, end: int, commas: Array, message: np.record, clock: Array
) -> None:
    for place in range(commas[4] + 1, min(commas[5], commas[4] + 1 + PAYLOAD - message.length)):
        message.payload[message.length] = data[place] - (48 if data[place] < 96 else 56)
        message.length += 1
    if not message.parts:
        message.micros, message.line = clock[0], clock[1]
    message.parts += 1
    if not message.stamp_size:
        first, last = _stamp(data, start, at)
        first, last = _stamp(data, star + 3, end) if first == last else (first, last)
        message.stamp_size = min(last - first, _STAMP_BYTES)
        for place in range(message.stamp_size):
            message.stamp[place] = data[first + place] & 127


@compiled
def _stamp(data: Array, start: int, end: int) -> tuple[int, int]:
    """Where a time stands in the text beside a sentence: a tag block's `c:`, a count since 1970, or a date."""
    at, is_tagged, date = start, False, (start, start)
    while at < end:
        first = at
        while at < end and 48 <= data[at] <= 57:
            at += 1
        is_date = at - first in (1, 2, 4, 8) and at < end and data[at] in (45, 46, 47, 84) and date[0] == date[1]
        before = data[first - 1] if first > start else 32
        if at - first >= 9 and (not is_tagged or (before == 58 and data[first - 2] == 99)):
            is_whole = at - first in (10, 13, 16) and data[first] in (49, 50, 51)
            while at < end and (data[at] == 46 or 48 <= data[at] <= 57):
                at += 1
            if is_whole or is_tagged:
                return first, at
        elif is_date and not is_tagged:
            last = at
            while last < end and (43 <= data[last] <= 58 or data[last] in (32, 84, 90)) and data[last] != _COMMA:
                last += 1
            date = (first, last) if last - first >= 12 else date
        if at == first:
            is_tagged ^= data[at] == _BACKSLASH
            at += 1
    return date


@compiled
def _gatehouse_micros(data: Array, commas: Array) -> int:
    """From `$PGHP,1,year,month,day,hour,minute,second,millisecond`."""
    values = np.zeros(7, np.int64)
    for field in range(7):
        for place in range(commas[field + 1] + 1, commas[field + 2]):
            values[field] = min(10 * values[field] + data[place] - 48, 99_999) if 48 <= data[place] <= 57 else 99_999
    year, month, day, hour, minute, second, milli = values
    if not (1990 <= year < 2200 and 1 <= month <= 12 and 1 <= day <= 31 and hour < 24 and minute < 60 and second <= 60):
        return -1
    year, month = year - (month < 3), (month + 9) % 12  # the year starts in March, so that leap days come last
    days = 365 * year + year // 4 - year // 100 + year // 400 + (153 * month + 2) // 5 + day - 719_469
    return int((((days * 24 + hour) * 60 + minute) * 60 + second) * 10**6 + milli % 1000 * 1000)


@compiled
def _is_word(data: Array, at: int, end: int, word: tuple[int, int, int, int]) -> bool:
    return at + 4 <= end and (data[at], data[at + 1], data[at + 2], data[at + 3]) == word


@compiled
def _hex(character: int) -> int:
    return character - 48 if 48 <= character <= 57 else (character & 95) - 55 if 65 <= character & 95 <= 70 else 999
