"""The description that a source hands to the core, and the registry of sources."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from typing import TYPE_CHECKING

from berthdata.errors import InputError
from berthdata.text import match_key, some

if TYPE_CHECKING:
    import pyarrow as pa

    from berthdata.arrays import Array
    from berthdata.models.base import Recipe
    from berthdata.publishing.hiding import Aliases
    from berthdata.reproduction.paper import Paper
    from berthdata.splits.schemes import Scheme
    from berthdata.store.atomic import Transaction
    from berthdata.store.folder import Store

ENTRY_POINT_GROUP = "berthdata.sources"


@dataclass(frozen=True)
class Target:
    """A column of a submission and its valid range. Only required columns are in the split files."""

    name: str
    low: float = -math.inf
    high: float = math.inf
    whole: bool = False
    required: bool = True


@dataclass(frozen=True, kw_only=True)
class Metrics:
    """Metrics as functions of sums over rows, so that any group or resample is scored in one step."""

    primary: str
    higher_is_better: bool = False
    #: (truth, predictions) to named terms, one value a row.
    terms: Callable[[Mapping[str, Array], Mapping[str, Array]], dict[str, Array]]
    #: Sums of the terms, and of 1 as "rows", to named scores; NaN where a score is undefined.
    scores: Callable[[Mapping[str, Array]], dict[str, Array]]
    #: (truth, predictions) to figures of the whole subset that are no function of sums.
    extras: Callable[[Mapping[str, Array], Mapping[str, Array]], dict[str, float]] = lambda *_: {}
    #: Terms whose plain sums are reported, such as the cells of a confusion matrix.
    counts: tuple[str, ...] = ()
    #: Raised when a definition changes, so that old and new scores are never compared.
    version: int = 1


@dataclass(frozen=True, kw_only=True)
class Task:
    """All that the store, splitter, evaluator and training know of a source."""

    source: str
    #: A few sentences on the data and the task, for data cards.
    description: str = ""
    #: Makes one row per sample, in a fixed order, given a function that loads a table by name.
    samples: Callable[[Callable[[str], pa.Table]], pa.Table]
    #: Likewise, given the tables' names too, for all that can be predicted, with answers or without. By default
    #: these are the samples.
    questions: Callable[[Callable[[str], pa.Table], Collection[str]], pa.Table] | None = None
    #: True if the tables' parts correspond, and each holds whole units and all copies of its samples. Samples
    #: are then made and split a part at a time, so that their number does not set the memory that a build needs.
    by_parts: bool = False
    #: For a source whose recordings may be unlabelled: the table without which there are no samples, and the
    #: table that lists every recording. Splits place the groups of both.
    labelled_table: str | None = None
    recordings_table: str | None = None
    #: Columns of `samples` that only schemes use, and split files leave out.
    private: tuple[str, ...] = ()
    targets: tuple[Target, ...]
    #: For forecasts: the list column that says which steps are real. Targets are then lists as long as it, a
    #: submission has a row for each `id` and `step`, and models and metrics see arrays of samples by steps.
    step_mask: str | None = None
    #: Further columns of the truth that the metrics need.
    scored_with: tuple[str, ...] = ()
    #: The column whose values the bootstrap resamples.
    unit: str
    #: Columns that get a score for each of their values.
    report_by: tuple[str, ...]
    #: Samples that agree in all these columns are copies of one measurement.
    identity: tuple[str, ...]
    schemes: Mapping[str, Scheme]
    #: The default split follows the first of these that places every sample.
    default_schemes: tuple[str, ...]
    #: Maps other spellings of a group's name to the stored one.
    group_aliases: Mapping[str, str] = field(default_factory=dict)
    metrics: Metrics
    models: Mapping[str, Recipe]
    recommended_model: str
    #: Where aliases for ids and units are not enough to hide the answers: makes a kit's test rows, with their answers
    #: and `hiding.SCORED`, from the test subset and a function that reads columns of train.
    kit_rows: Callable[[pa.Table, Callable[[Sequence[str]], pa.Table], Aliases], pa.Table] | None = None
    #: Stages further files of a kit, given the split's name, and returns the rows of each table among them.
    kit_files: Callable[[Store, str, Aliases, Transaction], dict[str, int]] | None = None
    #: What entrants must know of these, for the kit's card.
    kit_note: str = ""
    #: As "module:NAME": the figures that `plot` draws, by name, and the class that serves `view`.
    plots: str | None = None
    reviewer: str | None = None
    #: What `reproduce` compares with.
    paper: Paper | None = None
    #: Simulates a small input under the first folder and builds it into the second.
    build_demo: Callable[[Path, Path], object]

    @property
    def answers(self) -> list[str]:
        """The columns that a model must not see. The mask is one, since it tells when a series ends."""
        return [*(target.name for target in self.targets if target.required), *filter(None, [self.step_mask])]

    def blind(self, samples: pa.Table) -> pa.Table:
        """The samples without their answers."""
        return samples.drop_columns([name for name in self.answers if samples.schema.get_field_index(name) >= 0])

    def model_name(self, typed: str | None) -> str:
        """As the source spells it; by default the recommended model's."""
        for name in self.models:
            if match_key(name) == match_key(typed or self.recommended_model):
                return name
        raise InputError(f"{self.source} has no model {typed!r}. Choose from {some(self.models, shown=30)}.")


def source_names() -> list[str]:
    return sorted(set(entry_points(group=ENTRY_POINT_GROUP).names))


@cache
def task_of(source: str) -> Task:
    for entry in entry_points(group=ENTRY_POINT_GROUP, name=source):
        task: Task = entry.load()
        return task
    raise InputError(f"No installed package provides the source {source!r}. Installed: {', '.join(source_names())}.")
