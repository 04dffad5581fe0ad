"""`berthdata build ais`: position reports to voyages and the default split."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from ais_fairway import dma
from ais_fairway.clipped import refuse_larger_area
from ais_fairway.fairway import Fairway
from ais_fairway.partitions import plan_partitions
from ais_fairway.reading import SUFFIXES, find_reports
from ais_fairway.records import Runs
from ais_fairway.report_tables import COLUMNS
from ais_fairway.scanning import Scan
from ais_fairway.settings import AISSettings
from ais_fairway.stops import Layer
from ais_fairway.tables import VoyageJob
from ais_fairway.task import TASK
from berthdata.building import Build, build_data_set
from berthdata.errors import InputError
from berthdata.inputs import InputFile, Inputs, find_files, input_paths
from berthdata.parallel import core_count
from berthdata.simulation import SIMULATED_LICENCE
from berthdata.store.fingerprints import digest
from berthdata.store.folder import Store, StrPath, locate
from berthdata.store.manifest import Manifest, Step, sum_steps
from berthdata.tabular.columns import check_headers
from berthdata.tabular.times import DateOrder
from berthdata.text import count, some

_MOST_JOBS = 4
CITATION = (
    "Ma, Guo and Shi (2024). AIS Data Driven Ship Behavior Modeling in Fairways: A Random Forest Based "
    "Approach. Applied Sciences 14(18), 8484. https://doi.org/10.3390/app14188484"
)
_HOW_TO_GET = "Name the files of AIS reports, or run `berthdata download ais` with the same --out."
_ADVICE = {
    "no time": "Check the time column, or name it with --column time=HEADER. NMEA needs time stamps.",
    "no position": "Positions must be in decimal degrees; name their columns with --column.",
    "no MMSI": "If vessels have names or other ids and no MMSI, give --no-mmsi-check.",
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
    berths: StrPath | None = None,
    anchorages: StrPath | None = None,
    columns: Mapping[str, str] | None = None,
    date_order: DateOrder | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    **thresholds: Any,
) -> Store:
    """Build a data set from tables of AIS reports and NMEA logs: files, folders or zips, by default `out/raw`.

    Args:
        fairway: A GeoJSON file of polygons, or a box as west, south, east, north.
        vessels: A table of `mmsi` with any of length, width, draught and ship type, and perhaps a time.
        berths: GeoJSON points, lines or polygons, which tell each voyage's kind of stop.
        anchorages: Likewise.
        columns: The header of any column with an unusual one, as in `{"lat": "Breite"}`.
        date_order: For dates such as 01/06/2018, where the file does not settle it.
        jobs: By default the cores, but at most four, which keeps memory under 2 GB.
        scheduler: The address of a Dask scheduler, whose workers then scan and clean.
        thresholds: Any field of `AISSettings`.
    """
    root, settings, area = locate(out), AISSettings(**thresholds), Fairway.read(fairway)
    paths, headers = input_paths(inputs, root, _HOW_TO_GET), check_headers(columns, COLUMNS)
    layer_files = [Path(path).expanduser() if path else None for path in (berths, anchorages)]
    berth_layer, anchorage_layer = (Layer.read(path, settings.stop_margin_m) if path else None for path in layer_files)
    vessel_files = find_files([Path(vessels).expanduser()], SUFFIXES) if vessels else []
    files, skipped = find_reports(paths, headers, leaving=[file.path for file in vessel_files])
    if not files:
        raise InputError(f"There is no table of reports and no NMEA log in {some(paths)}. {_HOW_TO_GET}")
    scan = Scan(area.widened(settings.margin_km * 1000), settings.mmsi_check, headers, date_order)
    refuse_larger_area(files, area, scan.area)
    reading = {"columns": headers, "date_order": date_order, "fairway": area.shape.__geo_interface__}

    def write_tables(build: Build) -> None:
        def key(file: InputFile) -> list[Any]:
            return [build.inputs[file.path], file.member, reading, settings.margin_km, settings.mmsi_check]

        manifest, threaded = build.manifest, replace(scan, threads=build.threads_for_each(len(files)))
        scanned = build.pieces(threaded.write_reports, files, key, "Reading AIS")
        listed = build.pieces(scan.write_vessels, vessel_files, key, "Reading vessels")
        _describe_inputs(manifest, [piece.report for piece in scanned])
        for file, piece in zip([*vessel_files, *files], [*listed, *scanned], strict=True):
            manifest.add_problems(file.location.name, piece.report["problems"])
        manifest.notes += [f"Skipped, since they hold no AIS reports: {some(skipped)}."] * bool(skipped)

        runs = [Runs(piece.folder, piece.report["runs"]) for piece in [*scanned, *listed]]
        names = {number: name for piece in scanned for number, name in piece.report["names"]}
        layers = [path and build.inputs[path] for path in layer_files]
        shared = digest([sorted(digest(piece.files) for piece in [*scanned, *listed]), manifest.settings, layers])
        job = VoyageJob(runs, area, settings, berth_layer, anchorage_layer, names)
        pieces = build.pieces(job, plan_partitions(runs), lambda part: [shared, asdict(part)], "Cutting voyages")
        for piece in pieces:
            build.add_piece("voyages", piece)
            build.add_piece("positions", piece)
        _describe_voyages(manifest, [piece.report for piece in pieces], settings)
        if "voyages" not in manifest.tables:
            raise _no_voyages(manifest, sum(piece.report["rows_inside_if_swapped"] for piece in scanned))

    named = {"vessels": [file.location.name for file in vessel_files]}
    return build_data_set(
        TASK,
        root,
        write_tables,
        inputs=[*(file.path for file in [*files, *vessel_files]), *filter(None, layer_files)],
        settings=asdict(settings)
        | reading
        | named
        | dict(zip(("berths", "anchorages"), (p and p.name for p in layer_files), strict=True)),
        context=skipped,
        jobs=min(core_count(), _MOST_JOBS) if jobs is None else jobs,
        scheduler=scheduler,
    )


def _describe_inputs(manifest: Manifest, reports: list[dict[str, Any]]) -> None:
    manifest.steps = sum_steps(Step(**step) for report in reports for step in report["steps"])
    manifest.simulated = any(report["simulated"] for report in reports)
    manifest.citation = CITATION
    if all(report["simulated"] for report in reports):
        manifest.licence = SIMULATED_LICENCE
    else:
        is_danish = any(report["dma"] for report in reports)
        manifest.licence = "That of the input files." + f" {dma.ATTRIBUTION}" * is_danish


def _describe_voyages(manifest: Manifest, reports: list[dict[str, Any]], settings: AISSettings) -> None:
    manifest.steps += sum_steps(Step(**step) for report in reports for step in report["steps"])
    counts = sum((Counter(report["counts"]) for report in reports), Counter[str]())
    fast_craft = sorted({vessel for report in reports for vessel in report["fast_craft"]})
    derived = {name: counts[name] for name in ("sog", "cog")}
    manifest.details = {
        "inbound": counts["inbound"],
        "outbound": counts["outbound"],
        "derived": derived,
        "fast_craft": fast_craft,
    }
    if fast_craft:
        manifest.notes.append(
            f"Fast craft, mostly above {settings.max_speed_kn:g} kn, have no voyages: "
            f"MMSI {some(fast_craft)}. --max-speed-kn raises the limit."
        )
    if any(derived.values()):
        manifest.notes.append(
            f"Derived from positions, since the reports lack them: {count(derived['sog'], 'speed')} and "
            f"{count(derived['cog'], 'course')}."
        )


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
