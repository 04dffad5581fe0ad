"""What a source's figures are given, and the panels that several share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from berthdata.arrays import Array
from berthdata.errors import InputError
from berthdata.evaluation.answers import Answers
from berthdata.evaluation.scoring import truth_and_predictions
from berthdata.store.folder import Store, StrPath
from berthdata.text import match_key, some

_MOST_POINTS = 20_000


class NothingToDrawError(InputError):
    """A figure needs something that was not given, or that the data lacks."""


@dataclass(frozen=True)
class Subject:
    """What the user asked to see."""

    store: Store
    of: str | None = None
    at: float | None = None
    submission: Any = None
    run: StrPath | None = None
    scheme: str | None = None
    #: Arguments that only one source's figures take.
    extras: Mapping[str, Any] = field(default_factory=dict)

    @cached_property
    def scored(self) -> tuple[Answers, dict[str, Array]]:
        if self.submission is None:
            raise NothingToDrawError("This figure shows predictions. Give --submission.")
        return truth_and_predictions(self.store, self.submission, self.scheme)

    def chosen(self, names: Sequence[str], kind: str) -> str:
        """The one that the user named, or else the first."""
        if not names:
            raise NothingToDrawError(f"{self.store.root} has no {kind} for this figure.")
        if self.of is None or self.of in names:
            return self.of or names[0]
        if len(found := [name for name in names if match_key(name) == match_key(self.of)]) != 1:
            raise NothingToDrawError(
                f"This figure has no {kind} {self.of!r}. Choose --of from {some(names, shown=12)}."
            )
        return found[0]

    def figure(
        self, title: str, rows: int = 1, columns: int = 1, size: tuple[float, float] = (7, 5)
    ) -> tuple[Figure, Any]:
        figure, axes = pyplot.subplots(rows, columns, figsize=size, layout="constrained")
        figure.suptitle(title + " (simulated)" * self.store.manifest.simulated, parse_math=False)
        return figure, axes


def against_truth(axes: Axes, actual: Array, predicted: Array, name: str) -> None:
    every = 1 + len(actual) // _MOST_POINTS
    axes.plot(actual[::every], predicted[::every], ".", markersize=3, alpha=0.4, rasterized=True)
    axes.axline((actual[0], actual[0]), slope=1, color="0.3", linewidth=1)
    axes.set(xlabel=f"True {name}", ylabel=f"Predicted {name}")
    axes.ticklabel_format(useOffset=False)
    axes.locator_params(nbins=5)


def error_curve(axes: Axes, horizon: Array, errors: Array, label: str = "mean") -> None:
    """The mean at each distinct horizon, within the band from the 10th to the 90th percentile."""
    order = np.argsort(horizon, kind="stable")
    times, firsts = np.unique(horizon[order], return_index=True)
    parts = np.split(errors[order], firsts[1:])
    (line,) = axes.plot(times, [part.mean() for part in parts], label=label)
    low, high = np.transpose([np.quantile(part, [0.1, 0.9]) for part in parts])
    axes.fill_between(times, low, high, color=line.get_color(), alpha=0.15, label="10% to 90%")
    axes.set_ylim(bottom=0)
