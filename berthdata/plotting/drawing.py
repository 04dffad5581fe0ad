"""`berthdata plot`: a source's figures, drawn from the user's data."""

from collections.abc import Callable, Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from matplotlib import pyplot
from matplotlib.figure import Figure

from berthdata.errors import InputError
from berthdata.plotting.base import NothingToDrawError, Subject
from berthdata.plotting.runs import PLOTS
from berthdata.store.atomic import atomic_file
from berthdata.store.folder import StrPath, info
from berthdata.store.outputs import file_target
from berthdata.task import task_of

_SUFFIXES = (".png", ".pdf", ".svg")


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
    known: dict[str, Callable[[Subject], Figure]] = (resolve_name(path) if path else {}) | PLOTS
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
    if target is None:
        return figures
    for kind, figure in figures.items():
        with atomic_file(file := target if is_file else target / f"{kind}.png") as temporary:
            figure.savefig(temporary, format=file.suffix[1:].lower(), dpi=120)
        pyplot.close(figure)
    return figures
