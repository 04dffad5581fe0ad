"""Days that were clipped as they arrived. Each file carries the area that it kept, wherever it is moved."""

import json
from collections.abc import Iterable
from pathlib import Path

import pyarrow as pa
import shapely

from ais_fairway.fairway import Fairway
from ais_fairway.reading import SUFFIXES
from ais_fairway.scanning import REPORT_KEY, Scan
from berthdata.errors import InputError
from berthdata.inputs import InputFile, find_files
from berthdata.parallel import core_count
from berthdata.store.atomic import atomic_file
from berthdata.store.tables import write_parquet
from berthdata.tabular import TableReader

_AREA_KEY = b"berthdata.area"
# A margin's rounded corners are drawn as polygons, so two margins agree only this closely.
_MARGIN_TOLERANCE_M = 50


def clip_day(source: Path, area: Fairway, path: Path) -> None:
    """Write the reports of one downloaded file that lie in `area`."""
    files = find_files([source], SUFFIXES)
    # A zip may hold a note beside its table.
    tables = [file for file in files if file.suffix == ".csv"] or files
    if len(tables) != 1:
        raise InputError(f"it holds {len(tables)} tables, not one.")
    kept: list[pa.Table] = []
    report = Scan(area, mmsi_check=False, headers={}, date_order=None, threads=core_count())(tables[0], kept.append)
    metadata = {_AREA_KEY: shapely.to_geojson(area.shape), REPORT_KEY: json.dumps(report)}
    with atomic_file(path) as temporary:
        write_parquet(pa.concat_tables(kept).replace_schema_metadata(metadata), temporary)


def kept_area(file: InputFile) -> Fairway | None:
    """None if the file was not clipped."""
    area = TableReader(file, []).metadata.get(_AREA_KEY) if file.suffix == ".parquet" else None
    return Fairway(shapely.from_geojson(area)) if area else None


def refuse_larger_area(files: Iterable[InputFile], fairway: Fairway, with_margin: Fairway) -> None:
    """Beyond the kept area ships would seem to vanish, and voyages would be lost or cut short in silence."""
    for file in files:
        kept = kept_area(file)
        if kept and not (kept.covers(fairway) and kept.covers(with_margin, _MARGIN_TOLERANCE_M)):
            west, south, east, north = kept.shape.bounds
            raise InputError(
                f"{file} was clipped when it was downloaded, to an area within {west:.3f},{south:.3f},{east:.3f},"
                f"{north:.3f}, and this fairway with its margin is larger. Run `berthdata download ais` again "
                "with this --fairway, or build with a smaller fairway or --margin-km."
            )
