"""`berthdata plot`: a source's figures, drawn from the user's data."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from berthdata.arrays import Array
from berthdata.errors import InputError
from berthdata.evaluation.answers import Answers
from berthdata.evaluation.scoring import truth_and_predictions
from berthdata.store.atomic import atomic_file
from berthdata.store.folder import Store, StrPath, info
from berthdata.store.outputs import file_target
from berthdata.task import task_of
from berthdata.text import match_key, some

_SUFFIXES = (".png", ".pdf", ".svg")
_INPUTS_SHOWN, _MOST_POINTS = 20, 20_000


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


def plot(
    root: StrPath,
    kinds: str | Sequence[str] = (),
    *,
    out: StrPath | None = None,
    of: str | None = None,
    at: float | None = None,
    submission: Any = None,
    run: StrPath | None = None,
    scheme: str | None = None,
    **extras: Any,
) -> dict[str, Figure]:
    """Figures by kind; by default all that the arguments allow.

    Args:
        out: A .png, .pdf or .svg file for one figure, or a folder for a PNG of each.
        of: The recording, berthing or voyage to show.
        at: The moment to show, in seconds from its start.
        submission: Predictions for any subset, as `evaluate` takes them.
        run: A trained run, for its history and its inputs' importance.
        extras: For a berthing's `ais` figure: `ais`, a table from `read_ais`, and perhaps `berth`.
    """
    (store := info(root)).refuse_kit()
    path = task_of(store.manifest.source).plots
    known: dict[str, Callable[[Subject], Figure]] = (resolve_name(path) if path else {}) | {
        "importance": _importance,
        "history": _history,
    }
    named = [kind.lower() for kind in ([kinds] if isinstance(kinds, str) else kinds)]
    if unknown := [kind for kind in named if kind not in known]:
        raise InputError(f"{store.manifest.source} has no figure {unknown[0]!r}. Choose from {', '.join(known)}.")
    target = None if out is None else Path(out).expanduser()
    is_file = target is not None and bool(target.suffix) and not target.is_dir()
    if target and is_file:
        file_target(target, _SUFFIXES, store)
        if len(named) > 1:
            raise InputError(f"{target} holds one figure. Name one kind, or give a folder as --out.")
    subject, figures, reasons = Subject(store, of, at, submission, run, scheme, extras), {}, []
    for kind in named or known:
        try:
            figures[kind] = known[kind](subject)
        except NothingToDrawError as error:
            if named:
                raise
            reasons.append(error)
        if is_file and figures:
            break
    if not figures:
        raise reasons[0]
    for kind, figure in figures.items() if target else ():
        assert target
        with atomic_file(file := target if is_file else target / f"{kind}.png") as temporary:
            figure.savefig(temporary, format=file.suffix[1:].lower(), dpi=120)
        pyplot.close(figure)
    return figures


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


def _trained(subject: Subject) -> Any:
    from berthdata.models.runs import load_model

    if subject.run is None:
        raise NothingToDrawError("This figure shows a trained model. Give --run.")
    return load_model(subject.run)


def _importance(subject: Subject) -> Figure:
    from berthdata.models.prediction import samples_for
    from berthdata.reproduction.analyses import importances

    trained, task = _trained(subject), task_of(subject.store.manifest.source)
    val, model = samples_for(trained, subject.store, subject.scheme, "val"), trained.record.model
    if not task.models[model].inputs or not set(task.answers) <= set(val.column_names):
        raise NothingToDrawError(
            f"Importance needs validation answers, and a model on named inputs, which {model} may not be."
        )
    losses = list(importances(task, model, trained.model, val).items())[:_INPUTS_SHOWN]
    figure, axes = subject.figure(f"Feature importance of {model}, on validation", size=(7, 1.5 + 0.25 * len(losses)))
    axes.barh(*zip(*losses[::-1], strict=True))
    axes.set_xlabel(f"How much worse {task.metrics.primary} is with the input shuffled")
    return figure


def _history(subject: Subject) -> Figure:
    if not (history := (trained := _trained(subject)).history):
        raise NothingToDrawError(f"{trained.record.model} has no epochs.")
    figure, both = subject.figure(f"Training of {trained.record.model}", columns=2, size=(9, 4))
    for axes, name in zip(both, list(history[0])[1:], strict=True):
        axes.plot([row["epoch"] for row in history], [row[name] for row in history], ".-")
        axes.set(xlabel="Epoch", ylabel=name)
    return figure
