"""`berthdata build ais`: position reports to voyages and the default split."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ais_fairway import dma
from ais_fairway.cleaning import clean
from ais_fairway.clipped import refuse_larger_area
from ais_fairway.fairway import Fairway
from ais_fairway.reading import STATICS, SUFFIXES, AISReader
from ais_fairway.scanning import Scan
from ais_fairway.settings import AISSettings
from ais_fairway.tables import voyage_tables
from ais_fairway.task import TASK
from ais_fairway.voyages import cut_voyages
from berthdata.building import Build, build_data_set
from berthdata.errors import InputError
from berthdata.inputs import InputFile, Inputs, find_files, input_paths
from berthdata.simulation import SIMULATED_LICENCE
from berthdata.store.folder import Store, StrPath, locate
from berthdata.store.manifest import Manifest, Step, sum_steps
from berthdata.store.tables import read_parts
from berthdata.tabular.times import DateOrder
from berthdata.text import count, some

CITATION = (
    "Ma, Guo and Shi (2024). AIS Data Driven Ship Behavior Modeling in Fairways: A Random Forest Based "
    "Approach. Applied Sciences 14(18), 8484. https://doi.org/10.3390/app14188484"
)
_HOW_TO_GET = "Name the files of AIS reports, or run `berthdata download ais` with the same --out."
_ADVICE = {
    "no time": "Check the time column, or name it with --column time=HEADER.",
    "no position": "Positions must be in decimal degrees; name their columns with --column.",
    "no MMSI": "The vessel column must hold whole numbers.",
    "not a ship": "If the vessel numbers are not MMSIs, give --no-mmsi-check.",
    "far from the fairway": "Check that the fairway covers the traffic.",
    "outside the fairway": "Check that the fairway covers the traffic.",
    "reported speed too high": "Speeds must be in knots; for fast craft, raise --max-speed-kn.",
    "implied speed too high": "For fast craft, raise --max-speed-kn.",
    "starts or ends in a gap": "For sparse reports, raise --gap-minutes or --edge-m.",
    "passes through": "A voyage starts or ends at a stop, so the fairway must include the berths.",
    "moves between stops": "A voyage crosses the fairway's edge, so the fairway must end before the data does.",
    "too few points": "For sparse reports, lower --min-points.",
    "too short": "For a small fairway, lower --min-distance-m.",
}


def build(
    inputs: Inputs = None,
    out: StrPath = "ais",
    *,
    fairway: StrPath | Sequence[float],
    vessels: StrPath | None = None,
    columns: Mapping[str, str] | None = None,
    date_order: DateOrder | None = None,
    jobs: int | None = None,
    **thresholds: Any,
) -> Store:
    """Build a data set from tables of AIS reports: files, folders or zips, by default `out/raw`.

    Args:
        fairway: A GeoJSON file of polygons, or a box as west, south, east, north.
        vessels: A table of `mmsi` with any of length, width, draught and ship type, and perhaps a time.
        columns: The header of any column with an unusual one, as in `{"lat": "Breite"}`.
        date_order: For dates such as 01/06/2018, where the file does not settle it.
        thresholds: Any field of `AISSettings`.
    """
    root, settings, area = locate(out), AISSettings(**thresholds), Fairway.read(fairway)
    paths = input_paths(inputs, root, _HOW_TO_GET)
    vessel_files = find_files([Path(vessels).expanduser()], SUFFIXES) if vessels else []
    # A vessel list that lies in an input folder is not a file of reports.
    listed = {file.path.resolve() for file in vessel_files} - {path.resolve() for path in paths}
    files = [file for file in find_files(paths, SUFFIXES) if file.path.resolve() not in listed]
    if not files:
        raise InputError(f"There is no CSV or Parquet file in {some(paths)}. {_HOW_TO_GET}")
    scan = Scan(area.widened(settings.margin_km * 1000), settings.mmsi_check, dict(columns or {}), date_order)
    refuse_larger_area(files, area, scan.area)
    reading = {"columns": scan.headers, "date_order": date_order, "fairway": area.shape.__geo_interface__}

    def write_tables(build: Build) -> None:
        vessel_list = _read_vessels(vessel_files, scan, build.manifest)
        pieces = build.pieces(
            scan.write,
            files,
            lambda file: [build.inputs[file.path], file.member, reading, settings.margin_km, settings.mmsi_check],
            "Reading AIS",
        )
        manifest = build.manifest
        _describe_inputs(manifest, files, [piece.report for piece in pieces])
        tracks = clean(read_parts([piece.table("reports") for piece in pieces]).drop_columns("heading"), settings)
        cuts = cut_voyages(tracks, area, settings)
        manifest.steps += [tracks.step, *cuts.steps]
        if cuts.fast_craft:
            manifest.notes.append(
                f"Fast craft, mostly above {settings.max_speed_kn:g} kn, have no voyages: "
                f"MMSI {some(cuts.fast_craft)}. --max-speed-kn raises the limit."
            )
        if not len(cuts.first):
            raise _no_voyages(manifest, sum(piece.report["rows_inside_if_swapped"] for piece in pieces))
        voyages, positions = voyage_tables(tracks, cuts, vessel_list, settings.max_draught_m)
        build.add_table("voyages", voyages)
        build.add_table("positions", positions)
        derived = {name: pc.sum(positions[f"{name}_derived"]).as_py() for name in ("sog", "cog")}
        inbound = int(cuts.inbound.sum())
        manifest.details = {
            "inbound": inbound,
            "outbound": voyages.num_rows - inbound,
            "derived": derived,
            "fast_craft": cuts.fast_craft,
        }
        if any(derived.values()):
            manifest.notes.append(
                f"Derived from positions, since the reports lack them: {count(derived['sog'], 'speed')} and "
                f"{count(derived['cog'], 'course')}."
            )

    return build_data_set(
        TASK,
        root,
        write_tables,
        inputs=[file.path for file in [*files, *vessel_files]],
        settings=asdict(settings) | reading | {"vessels": [file.location.name for file in vessel_files]},
        jobs=jobs,
    )


def _read_vessels(files: list[InputFile], scan: Scan, manifest: Manifest) -> list[pa.Table]:
    tables = []
    for file in files:
        statics_headers = {name: header for name, header in scan.headers.items() if name in ("mmsi", *STATICS)}
        reader = AISReader(file, statics_headers, scan.date_order, required=["mmsi"])
        if not reader.table.found.keys() & set(STATICS):
            raise InputError(f"{file} has none of the columns {', '.join(STATICS)}. Check --vessels.")
        table = pa.concat_tables(reader.chunks())
        tables.append(table.filter(table["mmsi"].is_valid()))
        manifest.add_problems(file.location.name, reader.table.problems())
        if nameless := table["mmsi"].null_count:
            manifest.add_problems(file.location.name, [f"{count(nameless, 'row')} with no MMSI not used"])
    return tables


def _describe_inputs(manifest: Manifest, files: list[InputFile], reports: list[dict[str, Any]]) -> None:
    manifest.steps = sum_steps(Step(**step) for report in reports for step in report["steps"])
    manifest.simulated = any(report["simulated"] for report in reports)
    manifest.citation = CITATION
    if all(report["simulated"] for report in reports):
        manifest.licence = SIMULATED_LICENCE
    else:
        is_danish = any(report["dma"] for report in reports)
        manifest.licence = "That of the input files." + f" {dma.ATTRIBUTION}" * is_danish
    for file, report in zip(files, reports, strict=True):
        manifest.add_problems(file.location.name, report["problems"])


def _no_voyages(manifest: Manifest, rows_inside_if_swapped: int) -> InputError:
    dropped = {reason: rows for step in manifest.steps for reason, rows in step.dropped.items()}
    worst = sorted(dropped, key=dropped.__getitem__, reverse=True)
    lines = [f"No voyages were found in {count(manifest.steps[0].rows_in, 'row')}, so nothing was written."]
    lines += [f"  {dropped[reason]:,} {reason}. {_ADVICE.get(reason, '')}".rstrip() for reason in worst]
    if rows_inside_if_swapped > manifest.steps[-1].rows_in:
        lines.append(
            f"With longitude and latitude swapped, {count(rows_inside_if_swapped, 'row')} would lie at the "
            "fairway. GeoJSON and boxes give longitude first."
        )
    return InputError("\n".join(lines + manifest.notes[:10]))
