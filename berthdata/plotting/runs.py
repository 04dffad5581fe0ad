"""Figures of a trained run, for any source."""

from typing import Any

from matplotlib.figure import Figure

from berthdata.plotting.base import NothingToDrawError, Subject
from berthdata.task import task_of

_INPUTS_SHOWN = 20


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


PLOTS = {"importance": _importance, "history": _history}
