"""Radar points from the side and from above, the dock's paths, and how well it is told."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import pyplot
from matplotlib.figure import Figure

from berthdata.arrays import Array, as_matrix, as_numpy
from berthdata.plotting.base import NothingToDrawError, Subject
from berthdata.store.tables import load_table
from rbad_tools.metrics import precision_and_recall
from rbad_tools.published import FRAMES_PER_SECOND
from rbad_tools.review.scene import Scene, scene_rows

_TRAIL, _MARGIN_M = 30, 12
_KINDS = {1: (", dock", "C2"), 0: (", no dock", "0.35"), -1: ("", "0.35")}
_ACROSS, _ALONG = "Z, across the ship (m)", "Y, along the boresight (m)"


def plot_views(points: Array, title: str, groups: Sequence[str] | None = None, image: Array | None = None) -> Figure:
    """Points are coloured by their group's name or, with none, by SNR."""
    x, y, z, _, snr = points.T
    figure, axes = pyplot.subplots(
        1, 2 + (image is not None), figsize=(9 if image is None else 13, 4), layout="constrained"
    )
    side, top = axes[:2]
    side.set(title="Side view", xlabel=_ALONG, ylabel="X, up (m)")
    top.set(title="Top view", xlabel=_ACROSS, ylabel=_ALONG)
    if groups is None:
        side.scatter(y, x, c=snr, s=14)
        figure.colorbar(top.scatter(z, y, c=snr, s=14), label="SNR (dB)")
    for name in sorted(set(groups or ())):
        own = np.array(groups) == name
        side.scatter(y[own], x[own], s=6, alpha=0.7)
        top.scatter(z[own], y[own], s=6, alpha=0.7, label=name)
        top.legend(fontsize="small")
    for view in (side, top):
        view.set_aspect("equal", "datalim")
    if image is not None:
        axes[2].imshow(image)
        axes[2].set(title="Video", xticks=[], yticks=[])
    figure.suptitle(title, parse_math=False)
    return figure


def _radar(subject: Subject) -> Figure:
    rows = scene_rows(subject.store)
    best_first = sorted(rows, key=lambda name: (not rows[name]["video"], not rows[name]["labelled_clusters"]))
    scene = Scene.of(subject.store, rows[name := subject.chosen(best_first, "recording")])
    labels, seconds = scene.labels(), scene.sequence_frames * scene.period_ms / 1000
    if subject.at is not None:
        sequence = int(subject.at // seconds)
        if not scene.first <= sequence <= scene.last:
            raise NothingToDrawError(
                f"{name} runs from {scene.first * seconds:g} to {(scene.last + 1) * seconds:g} s. "
                "Give --at within that."
            )
    else:  # the busiest moment, with the dock in it if there is one
        sequence = int(np.bincount(scene.sequence, 1 + 2 * (labels == 1), scene.first + 1).argmax())
    points, radars = scene.points(sequence)
    image = scene.image(min((sequence + 1) * scene.sequence_frames - 1, scene.last_frame))
    title = f"{name} at {sequence * seconds:.0f} s{' (simulated)' * subject.store.manifest.simulated}"
    figure = plot_views(points, title, [scene.radars[code] for code in radars] if scene.radars else None, image)
    track, centroids = as_numpy(scene.clusters["track"]), as_matrix(scene.clusters, "xyz")
    for row in np.flatnonzero(scene.sequence == sequence):
        trail = centroids[(track == track[row]) & (scene.sequence <= sequence)][-_TRAIL:]
        kind, colour = _KINDS[labels[row]]
        for axes, view in zip(figure.axes, ([1, 0], [2, 1]), strict=False):
            axes.plot(*trail[:, view].T, color="k", linewidth=0.8)
            box: Any = {"facecolor": "white", "edgecolor": colour, "alpha": 0.85, "pad": 1.5}
            axes.annotate(
                f"{track[row]}{kind}",
                tuple(centroids[row, view]),
                (6, 8),
                textcoords="offset points",
                bbox=box,
                fontsize="small",
            )
    if len(now := centroids[scene.sequence == sequence]):  # stray echoes would set the scale
        low, high = now.min(axis=0) - _MARGIN_M, now.max(axis=0) + _MARGIN_M
        for axes, (across, up) in zip(figure.axes, ([1, 0], [2, 1]), strict=False):
            axes.set(xlim=(low[across], high[across]), ylim=(low[up], high[up]), adjustable="box")
    return figure


def _paths(subject: Subject) -> Figure:
    if "labelled" not in subject.store.manifest.tables:
        raise NothingToDrawError(
            f"{subject.store.root} has no labels. Mark the dock with `berthdata view`, and build again."
        )
    clusters = load_table(
        subject.store.root, "labelled", ["recording", "port", "frame", "track", "y", "z", "label"]
    ).to_pandas()
    docks, rows = clusters[clusters["label"] == 1], scene_rows(subject.store)
    if subject.of:
        name = subject.chosen(sorted({*docks["recording"], *docks["port"]}), "port or recording")
        docks = docks[(docks["recording"] == name) | (docks["port"] == name)]
    figure, (top, closing) = subject.figure("The dock's path in each recording", 1, 2, (11, 5))
    for number, (port, own) in enumerate(docks.groupby("port")):
        colour = pyplot.get_cmap("tab20")(2 * number % 20 + number // 10 % 2)
        for name, recording in own.groupby("recording"):
            period = (rows[name]["period_ms"] or 1000 / FRAMES_PER_SECOND) / 1000
            for _, track in recording.groupby("track"):
                (line,) = top.plot(track["z"], track["y"], color=colour, linewidth=0.9)
                closing.plot(
                    (track["frame"] - recording["frame"].max()) * period,
                    np.hypot(track["y"], track["z"]),
                    color=colour,
                    linewidth=0.9,
                )
        line.set_label(f" {port}".replace("$", r"\$"))
    top.set(xlabel=_ACROSS, ylabel=_ALONG)
    top.set_aspect("equal", "datalim")
    closing.set(xlabel="Time to its last cluster (s)", ylabel="Range (m)")
    if len(docks):
        figure.legend(loc="outside right center", fontsize="small")
    return figure


def _confusion(subject: Subject) -> Figure:
    answers, predicted = subject.scored
    counts = np.bincount(2 * answers.actual["label"] + predicted["label"].astype(int), minlength=4).reshape(2, 2)
    shares = counts / counts.sum(axis=1, keepdims=True).clip(min=1)
    figure, axes = subject.figure(f"Confusion matrix, {answers.subset}", size=(5.5, 4.5))
    figure.colorbar(axes.imshow(100 * shares, cmap="Blues", vmin=0, vmax=100), label="Share of the true class (%)")
    for (row, column), share in np.ndenumerate(shares):
        colour = "white" if share > 0.5 else "black"
        axes.text(column, row, f"{counts[row, column]:,} clusters\n{share:.1%}", ha="center", va="center", color=colour)
    names = ["no dock", "dock"]
    axes.set(xticks=[0, 1], xticklabels=names, yticks=[0, 1], yticklabels=names, xlabel="Predicted", ylabel="True")
    return figure


def _precision_recall(subject: Subject) -> Figure:
    answers, predicted = subject.scored
    if "score" not in predicted or not (labels := answers.actual["label"]).any():
        raise NothingToDrawError("A precision-recall curve needs a submission with the column score, and a dock.")
    figure, axes = subject.figure(f"Precision and recall of the dock, {answers.subset}", size=(6, 5))
    names, codes = answers.groups["port"]
    ports = {name: codes == code for code, name in enumerate(names) if len(names) > 1}
    for name, own in ({"all": codes >= 0} | ports).items():
        if labels[own].any():
            precision, recall = precision_and_recall(labels[own], predicted["score"][own])
            style: Any = {"color": "k", "linewidth": 2} if own.all() else {"linewidth": 1}
            axes.step(
                [0, *100 * recall],
                100 * np.append(precision[0], precision),
                label=f" {name}".replace("$", r"\$"),
                **style,
            )
    axes.set(xlabel="Recall (%)", ylabel="Precision (%)", xlim=(0, 101), ylim=(0, 101))
    axes.legend(loc="lower left")
    return figure


PLOTS = {"radar": _radar, "paths": _paths, "confusion": _confusion, "precision-recall": _precision_recall}
