"""What a source gives the review page. All of it is JSON but the images."""

from pathlib import Path
from typing import Any

import numpy as np

from berthdata.arrays import Array
from berthdata.errors import InputError
from berthdata.evaluation.answers import Answers
from berthdata.evaluation.result import figure
from berthdata.evaluation.scoring import truth_and_predictions
from berthdata.store.folder import Store


class Reviewer:
    """The server makes one call at a time, and only with names that `groups` lists."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.scored: tuple[Answers, dict[str, Array]] | None = None

    def groups(self) -> dict[str, str]:
        """The recordings, berthings or voyages, each with a few words."""
        raise NotImplementedError

    def overview(self) -> dict[str, Any]:
        """What all of them are shown against."""
        return {}

    def open(self, name: str) -> dict[str, Any]:
        """Has `first` and `last`, the indices that it can be stepped through, and `seconds` for each."""
        raise NotImplementedError

    def step(self, name: str, index: int) -> dict[str, Any]:
        return {}

    def image(self, name: str, index: int) -> Array | None:
        """As uint8 RGB or RGBA."""
        return None

    def change(self, name: str, change: dict[str, Any]) -> dict[str, Any]:
        """Saves it, and returns what has changed of `open`'s result."""
        raise InputError(f"There is nothing to mark in {self.store.manifest.source} data.")

    def load_submission(self, path: Path) -> list[dict[str, Any]]:
        """Its mistakes, as a `name`, an `index` and a `note` each. Here they are the units, the worst first."""
        answers, predicted = scored = truth_and_predictions(self.store, path)
        if answers.is_kit:
            raise InputError(f"{path.name} was made for a kit, whose names are aliases. Give one for the data set.")
        self.scored, metrics, (names, codes) = scored, answers.task.metrics, answers.groups[answers.task.unit]
        errors = np.bincount(codes, metrics.terms(answers.actual, predicted)[metrics.primary]) / np.bincount(codes)
        return [
            {"name": names[at], "index": 0, "note": f"{metrics.primary} {figure(errors[at])}"}
            for at in np.argsort(-errors)
        ]

    def predicted_rows(self, name: str) -> Array:
        """This unit's rows of `scored`."""
        names, codes = self.scored[0].groups[self.scored[0].task.unit] if self.scored else ([], np.empty(0))
        return np.flatnonzero(codes == (names.index(name) if name in names else -1))


def rounded(values: Any, decimals: int = 2) -> Any:
    """As lists, with None for NaN."""
    array = np.round(np.asarray(values, float), decimals)
    return array.tolist() if np.isfinite(array).all() else np.where(np.isfinite(array), array, None).tolist()  # type: ignore[call-overload]
