"""Maps of a fairway, its fleet, and predictions."""

from typing import Any

import numpy as np
import shapely
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from ais_fairway.models.library import rows_by_voyage
from berthdata import geo
from berthdata.arrays import Array, as_matrix, as_micros, as_numpy
from berthdata.plotting.base import Subject, against_truth, error_curve
from berthdata.store.folder import Store
from berthdata.store.tables import load_table

_MOST_VOYAGES, _MOST_POINTS = 2000, 50_000


def outlines(store: Store) -> list[Array]:
    """The fairway's rings, as rows of longitude and latitude."""
    parts = shapely.get_parts(shapely.geometry.shape(store.manifest.settings["fairway"]))
    return [shapely.get_coordinates(ring) for ring in shapely.get_rings(parts)]


def plot_sample(traffic: Array, inputs: Array, targets: Array | None, title: str) -> Figure:
    """A Dataset's sample between its ends, over the subset's traffic. Rows of both start as `TARGETS` do."""
    figure, axes = pyplot.subplots(figsize=(7, 6), layout="constrained")
    centre = _as_map(axes, *inputs[:2])
    if targets is not None:
        axes.plot(
            *_near(traffic[:: 1 + len(traffic) // _MOST_POINTS], centre).T,
            ".",
            color="0.8",
            markersize=2,
            label="traffic",
        )
        lon, lat = _near(targets, centre).T
        dots = axes.scatter(lon, lat, c=targets[:, 3], s=14 if len(targets) > 1 else 90, zorder=3, vmin=0)
        figure.colorbar(dots, label="Speed (kn)")
    for place, style, name in zip(_near(inputs[:4].reshape(2, 2), centre), "os", ("start", "end"), strict=True):
        axes.plot(*place, style, markersize=9, label=name)
    axes.set_title(title, parse_math=False)
    axes.legend()
    return figure


def _map(subject: Subject) -> Figure:
    voyages = load_table(subject.store.root, "voyages", ["voyage", "direction", "points"])
    places = as_matrix(load_table(subject.store.root, "positions", ["lon", "lat"]), ["lon", "lat"], float)
    names, shown = voyages["voyage"].to_pylist(), None
    if subject.submission is not None:
        answers, predicted = subject.scored
        names, rows = answers.groups["voyage"][0], rows_by_voyage(answers.table)
        shown = (
            [names.index(subject.chosen(names, "voyage"))]
            if subject.of
            else np.argsort([-len(own) for own in rows])[:3]
        )
    elif subject.of:
        shown = [names.index(subject.chosen(names, "voyage"))]
    figure, axes = subject.figure(f"The fairway and its {voyages.num_rows:,} voyages", size=(8, 7))
    lines = np.split(_near(places, centre := _as_map(axes, *places[0])), as_numpy(voyages["points"]).cumsum()[:-1])
    rings = [_near(ring, centre) for ring in outlines(subject.store)]
    axes.add_collection(LineCollection(rings, colors="0.2", linewidths=0.8, label="fairway"))
    for number, direction in enumerate(("inbound", "outbound")):
        own = np.flatnonzero(as_numpy(voyages["direction"]) == direction)[:: 1 + len(lines) // _MOST_VOYAGES]
        colour, label = (f"C{number}", direction) if shown is None else ("0.75", "" if number else "other voyages")
        axes.add_collection(
            LineCollection([lines[v] for v in own], colors=colour, linewidths=0.6, alpha=0.5, label=label)
        )
    for number, voyage in enumerate(shown := [] if shown is None else list(shown)):
        if subject.submission is None:
            axes.plot(*lines[voyage].T, ".-", label=names[voyage])
            continue
        both = [
            _near(np.column_stack([own["lon"], own["lat"]])[rows[voyage]], centre)
            for own in (answers.actual, predicted)
        ]
        axes.add_collection(
            LineCollection(list(np.stack(both, axis=1)[:: 1 + len(both[0]) // 12]), colors=f"C{number}", linewidths=0.5)
        )
        axes.plot(*both[0].T, color=f"C{number}", linewidth=2, label=names[voyage])
        axes.plot(*both[1].T, "--", color=f"C{number}", linewidth=1.5, label="predicted" * (number == len(shown) - 1))
    axes.autoscale()
    figure.legend(loc="outside lower center", ncols=3, fontsize="small")
    return figure


def _fleet(subject: Subject) -> Figure:
    voyages = load_table(subject.store.root, "voyages")
    ships = voyages.take(np.unique(as_numpy(voyages["mmsi"]), return_index=True)[1])
    panels: list[tuple[Any, str, str]] = [
        (as_numpy(ships["length"]), "Length (m)", "Ships"),
        (as_numpy(ships["width"]), "Width (m)", "Ships"),
        (as_numpy(voyages["draught"]), "Draught (m)", "Voyages"),
        (as_numpy(ships["ship_type"]), "AIS ship type", "Ships"),
        ((as_micros(voyages["end"]) - as_micros(voyages["start"])) / 60e6, "Duration (min)", "Voyages"),
        (as_numpy(load_table(subject.store.root, "positions", ["sog"])["sog"]), "Speed (kn)", "Positions"),
    ]
    figure, grid = subject.figure(f"The fleet: {ships.num_rows:,} ships", 2, 3, (11, 6))
    for axes, (values, name, counted) in zip(grid.flat, panels, strict=True):
        if not len(known := values[~np.isnan(values)]):
            axes.text(0.5, 0.5, "not reported", ha="center", transform=axes.transAxes)
        elif name == "AIS ship type":
            codes, totals = np.unique(known.astype(int), return_counts=True)
            axes.bar(codes[commonest := np.sort(np.argsort(-totals)[:10])].astype(str), totals[commonest])
        else:
            axes.hist(known, 20)
        axes.set(xlabel=name, ylabel=counted)
    return figure


def _scatter(subject: Subject) -> Figure:
    answers, predicted = subject.scored
    figure, grid = subject.figure(f"Predicted against true values, {answers.subset}", 2, 2, (9, 8))
    names = {"lon": "longitude (°)", "lat": "latitude (°)", "cog": "course (°)", "sog": "speed (kn)"}
    for axes, (column, name) in zip(grid.flat, names.items(), strict=True):
        against_truth(axes, answers.actual[column], predicted[column], name)
    return figure


def _horizon(subject: Subject) -> Figure:
    answers, predicted = subject.scored
    minutes = as_numpy(answers.table["elapsed"]) / 60
    # Bands with as many rows each, since few voyages last long.
    band = np.searchsorted(np.sort(minutes), minutes) * 12 // len(minutes)
    middles = np.bincount(band, minutes) / np.bincount(band).clip(min=1)
    errors = answers.task.metrics.terms(answers.actual, predicted)
    figure, row = subject.figure(f"Error by time into the voyage, {answers.subset}", columns=3, size=(12, 4))
    names = {
        "position_error_m": "Position error (m)",
        "course_error_deg": "Course error (°)",
        "speed_error_kn": "Speed error (kn)",
    }
    for axes, (term, name) in zip(row, names.items(), strict=True):
        error_curve(axes, middles[band], errors[term])
        axes.set(xlabel="Time since the start (min)", ylabel=name)
    row[0].legend()
    return figure


def _as_map(axes: Axes, lon: float, lat: float) -> float:
    axes.set(xlabel="Longitude (°)", ylabel="Latitude (°)")
    axes.set_aspect(1 / np.cos(np.radians(lat)), "datalim")
    axes.ticklabel_format(useOffset=False)
    axes.locator_params(nbins=5)
    return lon


def _near(places: Array, centre: float) -> Array:
    """In one piece across the antimeridian."""
    return np.column_stack([geo.wrapped(places[:, 0], centre), places[:, 1]])


PLOTS = {"map": _map, "fleet": _fleet, "scatter": _scatter, "horizon": _horizon}
