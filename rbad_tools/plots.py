"""Radar points from the side and from above."""

from collections.abc import Sequence

import numpy as np
from matplotlib import pyplot
from matplotlib.figure import Figure

from berthdata.arrays import Array


def plot_views(points: Array, title: str, groups: Sequence[str] | None = None, image: Array | None = None) -> Figure:
    """Points are coloured by their group's name or, with none, by SNR."""
    x, y, z, _, snr = points.T
    figure, axes = pyplot.subplots(
        1, 2 + (image is not None), figsize=(9 if image is None else 13, 4), layout="constrained"
    )
    side, top = axes[:2]
    side.set(title="Side view", xlabel="Y, along the boresight (m)", ylabel="X, up (m)")
    top.set(title="Top view", xlabel="Z, across the ship (m)", ylabel="Y, along the boresight (m)")
    if groups is None:
        side.scatter(y, x, c=snr, s=14)
        figure.colorbar(top.scatter(z, y, c=snr, s=14), label="SNR (dB)")
    for name in sorted(set(groups or ())):
        own = np.array(groups) == name
        side.scatter(y[own], x[own], s=10)
        top.scatter(z[own], y[own], s=10, label=name)
        top.legend(fontsize="small")
    for view in (side, top):
        view.set_aspect("equal", "datalim")
    if image is not None:
        axes[2].imshow(image)
        axes[2].set(title="Video", xticks=[], yticks=[])
    figure.suptitle(title, parse_math=False)
    return figure
