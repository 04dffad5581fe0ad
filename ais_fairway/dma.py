"""What is particular to the files of the Danish Maritime Authority (DMA)."""

import re

# The authority's terms require this wording.
ATTRIBUTION = (
    "Contains data from the Danish Maritime Authority that is used in accordance with the conditions for "
    "the use of Danish public data."
)

_HEADER = (
    "Timestamp,Type of mobile,MMSI,Latitude,Longitude,Navigational status,ROT,SOG,COG,Heading,IMO,Callsign,Name,"
    "Ship type,Cargo type,Width,Length,Type of position fixing device,Draught,Destination,ETA,Data source type,A,B,C,D"
)
_WIDTHS = (22, 26)


def header_for(first_row: list[str]) -> list[str] | None:
    """The names of the columns, if this is the first row of an old file, which has no header."""
    if len(first_row) in _WIDTHS and re.fullmatch(r"\d\d/\d\d/\d{4} \d\d:\d\d:\d\d", first_row[0]):
        return _HEADER.split(",")[: len(first_row)]
    return None
