"""Berthings from above, and their forecasts."""

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from berthdata.arrays import Array, as_numpy, as_rows
from berthdata.geo import wrapped
from berthdata.plotting.base import NothingToDrawError, Subject, against_truth, error_curve
from berthdata.store.tables import load_table
from lidar_berth.ais_track import matching_track
from lidar_berth.hulls import Berthing, berthing_rows
from lidar_berth.states import POINTS, SPEEDS

_NAMES = {"bow": "bow", "mid": "midships", "stern": "stern"}


def plot_window(history: Array, future: Array, title: str, image: tuple[Array, float] | None = None) -> Figure:
    """Rows start with x and y of bow, midships and stern. `image` is a bird's-eye image and its width in metres."""
    figure, axes = pyplot.subplots(figsize=(9, 5.5), layout="constrained")
    if image:
        figure.colorbar(_draw_heights(axes, *image), label="Height above the water (m)", shrink=0.7)
    _as_berth(axes)
    for state, style, name in ((history[-1], "k-", "ship now"), (future[-1], "k:", "ship at the last step")):
        axes.plot(state[0:6:2], state[1:6:2], style, label=name)
    for number, point in enumerate(POINTS):
        own = slice(2 * number, 2 * number + 2)
        axes.plot(*history[:, own].T, "o", color=f"C{number}", markersize=4, label=f"{point}, history")
        axes.plot(*future[:, own].T, ".", color=f"C{number}", markersize=3, alpha=0.6)
    axes.set_ylim(bottom=min(-10, future[:, 1:6:2].min() - 10))
    axes.set_title(title, parse_math=False)
    figure.legend(loc="outside lower center", ncols=6, fontsize="small")
    return figure


def _paths(subject: Subject) -> Figure:
    states = load_table(subject.store.root, "states", ["berthing", "mid_x", "mid_y"]).to_pandas()
    rows = berthing_rows(subject.store)
    berthing = Berthing.of(subject.store, rows[name := subject.chosen(list(rows), "berthing")])
    figure, axes = subject.figure(f"{name}, among {len(rows):,} berthings", size=(9, 5.5))
    for _, own in states.groupby("berthing"):
        axes.plot(own["mid_x"], own["mid_y"], color="0.82", linewidth=0.7)
    for outline in (outlines := berthing.outlines)[np.linspace(0, len(outlines) - 1, 6).astype(int)]:
        axes.fill(*outline.T, fill=False, edgecolor="0.35", linewidth=0.7, zorder=2)
    for point, path in zip(POINTS, berthing.points.transpose(1, 2, 0), strict=True):
        axes.plot(*path, label=_NAMES[point])
    _as_berth(axes)
    figure.legend(loc="outside lower center", ncols=4)
    return figure


def _birds_eye(subject: Subject) -> Figure:
    rows = {name: row for name, row in berthing_rows(subject.store).items() if row["images"]}
    berthing = Berthing.of(subject.store, rows[name := subject.chosen(list(rows), "berthing from point clouds")])
    seconds, outlines = berthing.seconds, berthing.outlines
    times = np.array([0.05, 0.3, 0.6, 1]) * seconds[-1] if subject.at is None else [subject.at]
    side = 2 if subject.at is None else 1
    figure, grid = subject.figure(f"{name}: bird's-eye images and the fitted hull", side, side, (11, 6.4))
    images = {state: berthing.image(state) for state in (int(np.abs(seconds - time).argmin()) for time in times)}
    for axes, (state, (heights, metres)) in zip(np.ravel(grid), images.items(), strict=False):
        shown = _draw_heights(axes, heights, metres)
        shown.set_clim(0, max(1, *(float(own.max()) for own, _ in images.values())))
        axes.fill(*outlines[state].T, fill=False, edgecolor="C3")
        _as_berth(axes)
        axes.set(title=f"{seconds[state]:.0f} s", ylim=(-0.04 * metres, metres / 2))
    figure.colorbar(shown, ax=grid, label="Height above the water (m)", shrink=0.7)
    return figure


def _forecast(subject: Subject) -> Figure:
    answers, predicted = subject.scored
    table, (names, codes) = answers.table, answers.groups["berthing"]
    own = np.flatnonzero(codes == names.index(name := subject.chosen(names, "berthing")))
    row = own[np.abs(as_numpy(table["elapsed"])[own] - (subject.at or 0)).argmin()]
    real = answers.actual["mask"][row]
    ahead = (np.flatnonzero(real) + 1) * table["step_seconds"][row].as_py()
    figure, (top, speeds) = subject.figure(f"{name}: forecast from {table['elapsed'][row]} s", 1, 2, (12, 4.8))
    ends = []
    for number, point in enumerate(POINTS):
        colour, past = f"C{number}", [as_rows(table[f"history_{point}_{axis}"])[row] for axis in "xy"]
        ends.append([values[-1] for values in past])
        top.plot(*past, "o", color=colour, markersize=3)
        for values, style, kind in ((answers.actual, "-", "true"), (predicted, "--", "predicted")):
            label = f"{_NAMES[point]}, {kind}"
            top.plot(values[f"{point}_x"][row, real], values[f"{point}_y"][row, real], style, color=colour, label=label)
            speeds.plot(ahead, values[f"{point}_speed"][row, real], style, color=colour)
    top.plot(*np.transpose(ends), color="0.5", linewidth=1, label="ship now")
    _as_berth(top)
    speeds.set(xlabel="Time ahead (s)", ylabel="Speed (m/s)")
    figure.legend(loc="outside lower center", ncols=4, fontsize="small")
    return figure


def _ais(subject: Subject) -> Figure:
    if (reports := subject.extras.get("ais")) is None:
        raise NothingToDrawError("This figure compares with AIS. Give --ais.")
    rows, berth = berthing_rows(subject.store), subject.extras.get("berth")
    berthing = Berthing.of(subject.store, rows[name := subject.chosen(list(rows), "berthing")])
    mmsi, seconds, places, speed = matching_track(berthing, reports, berth)
    figure, (top, speeds) = subject.figure(f"{name}: LiDAR against AIS", 1, 2, (12, 4.8))
    top.plot(*berthing.points[:, 1].T, label="LiDAR, midships")
    top.plot(
        places.real,
        places.imag,
        "o:",
        markersize=4,
        label=f"AIS {mmsi}{'' if berth else ', turned and shifted to fit'}",
    )
    _as_berth(top)
    top.legend(fontsize="small")
    speeds.plot(berthing.seconds, as_numpy(berthing.states["mid_speed"]))
    speeds.plot(seconds, speed, "o:", markersize=4)
    speeds.set(xlabel="Time (s)", ylabel="Speed (m/s)")
    return figure


def _scatter(subject: Subject) -> Figure:
    answers, predicted = subject.scored
    figure, grid = subject.figure(f"Predicted against true values, {answers.subset}", 2, 2, (9, 8))
    names = {"mid_x": "midships x (m)", "mid_y": "midships y (m)", "angle": "angle (°)", "mid_speed": "speed (m/s)"}
    for axes, (column, name) in zip(grid.flat, names.items(), strict=True):
        actual, guess = (values[column][answers.actual["mask"]] for values in (answers.actual, predicted))
        actual = wrapped(actual, 90) if column == "angle" else actual
        against_truth(axes, actual, wrapped(guess, actual) if column == "angle" else guess, name)
    return figure


def _horizon(subject: Subject) -> Figure:
    answers, predicted = subject.scored
    real = answers.actual["mask"]
    ahead = (np.nonzero(real)[1] + 1) * answers.table["step_seconds"][0].as_py()
    error = {name: predicted[name][real] - values[real] for name, values in answers.actual.items() if name in predicted}
    panels = {
        "Position error (m)": np.mean([np.hypot(error[f"{p}_x"], error[f"{p}_y"]) for p in POINTS], axis=0),
        "Angle error (°)": np.abs(wrapped(error["angle"])),
        "Speed error (m/s)": np.mean([np.abs(error[name]) for name in SPEEDS], axis=0),
    }
    figure, row = subject.figure(f"Error by horizon, {answers.subset}", columns=3, size=(12, 4))
    for axes, (name, errors) in zip(row, panels.items(), strict=True):
        error_curve(axes, ahead, errors)
        axes.set(xlabel="Time ahead (s)", ylabel=name)
    row[0].legend()
    return figure


def _as_berth(axes: Axes) -> None:
    axes.axhline(0, color="0.3", label="berth line")
    axes.set(xlabel="x, along the quay (m)", ylabel="y, towards the water (m)")
    axes.set_aspect("equal", "box" if axes.images else "datalim")


def _draw_heights(axes: Axes, heights: Array, metres: float) -> AxesImage:
    extent = (-metres / 2, metres / 2, -metres / 2, metres / 2)
    return axes.imshow(np.ma.masked_equal(heights, 0), extent=extent, cmap="viridis", vmin=0, interpolation="nearest")


PLOTS = {
    "paths": _paths,
    "birds-eye": _birds_eye,
    "forecast": _forecast,
    "ais": _ais,
    "scatter": _scatter,
    "horizon": _horizon,
}
