"""Berthings from above."""

import numpy as np
from matplotlib import pyplot
from matplotlib.figure import Figure

from berthdata.arrays import Array
from lidar_berth.states import POINTS


def plot_window(history: Array, future: Array, title: str, image: tuple[Array, float] | None = None) -> Figure:
    """Rows start with x and y of bow, midships and stern. `image` is a bird's-eye image and its width in metres."""
    figure, axes = pyplot.subplots(figsize=(9, 5.5), layout="constrained")
    if image:
        heights, half = np.ma.masked_equal(image[0], 0), image[1] / 2
        shown = axes.imshow(
            heights, extent=(-half, half, -half, half), cmap="copper_r", vmin=0, interpolation="nearest"
        )
        figure.colorbar(shown, label="Height above the water (m)", shrink=0.7)
    axes.axhline(0, color="0.3", label="berth line")
    for state, style, name in ((history[-1], "k-", "ship now"), (future[-1], "k:", "ship at the last step")):
        axes.plot(state[0:6:2], state[1:6:2], style, label=name)
    for number, point in enumerate(POINTS):
        axes.plot(
            *history[:, 2 * number : 2 * number + 2].T, "o", color=f"C{number}", markersize=4, label=f"{point}, history"
        )
        axes.plot(*future[:, 2 * number : 2 * number + 2].T, ".", color=f"C{number}", markersize=3, alpha=0.6)
    axes.set(xlabel="x, along the quay (m)", ylabel="y, towards the water (m)", aspect="equal")
    axes.set_ylim(bottom=min(-10, future[:, 1:6:2].min() - 10))
    axes.set_title(title, parse_math=False)
    figure.legend(loc="outside lower center", ncols=6, fontsize="small")
    return figure
