"""The columns that a caller wants, and which of a file's headers they are."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

from berthdata.errors import InputError
from berthdata.text import match_key

# Only the units that we expect: "SOG (km/h)" must not pass for knots.
_UNIT = re.compile(r"[(\[]\s*(m|deg|degrees|°|kn|kt|kts|knots|utc)\s*[)\]]\s*$", re.IGNORECASE)


@dataclass(frozen=True)
class Column:
    name: str
    #: A clock is a time, or else plain seconds, which count from 1970.
    kind: Literal["text", "number", "integer", "time", "clock"]
    #: The headers that it may have, best first. By default, its name.
    headers: tuple[str, ...] = ()
    required: bool = True

    def headed(self, headers: Mapping[str, str]) -> Self:
        """With the header that the user named for it, if any, before its usual ones."""
        return (
            replace(self, headers=(headers[self.name], *(self.headers or [self.name])))
            if self.name in headers
            else self
        )


def check_headers(headers: Mapping[str, str] | None, columns: Sequence[Column]) -> dict[str, str]:
    """The user's `--column` pairs, by the columns' own names."""
    names = {match_key(column.name): column.name for column in columns}
    if unknown := [name for name in headers or {} if match_key(name) not in names]:
        raise InputError(f"--column cannot name {unknown[0]!r}. Choose from {', '.join(names.values())}.")
    return {names[match_key(name)]: header for name, header in (headers or {}).items()}


class MissingColumnsError(InputError):
    """A table lacks required columns. `found` names the wanted ones that it has."""

    def __init__(self, message: str, found: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.found = list(found)


def match_columns(header: Sequence[str], columns: Sequence[Column]) -> dict[str, list[int]]:
    """For each column that the header has, the positions with its best name."""
    positions: dict[str, list[int]] = {}
    for position, cell in enumerate(header):
        for key in {match_key(cell), match_key(_UNIT.sub("", cell))}:
            positions.setdefault(key, []).append(position)
    matches = {}
    for column in columns:
        for key in map(match_key, column.headers or [column.name]):
            if key in positions:
                matches[column.name] = positions[key]
                break
    return matches


def locate_columns(file: object, header: Sequence[str], columns: Sequence[Column]) -> dict[str, int]:
    """Each wanted column's position, or an error if a required one is missing or one is there twice."""
    seen = ", ".join(header)[:300]
    if "\0" in seen:
        raise MissingColumnsError(f"{file} is not UTF-8 text. Save it as CSV UTF-8.")
    matches = match_columns(header, columns)
    missing = [column for column in columns if column.required and column.name not in matches]
    if missing:
        names = ", ".join((column.headers or [column.name])[0] for column in missing)
        advice = f"Its header reads {seen!r}. Add or rename the columns." if seen else "The file is empty."
        raise MissingColumnsError(f"{file} has no column {names}. {advice}", list(matches))
    for name, positions in matches.items():
        if len(positions) > 1:
            places = " and ".join(str(position + 1) for position in positions)
            raise InputError(f"{file}: columns {places} could each be {name}. Remove or rename one.")
    return {name: positions[0] for name, positions in matches.items()}
