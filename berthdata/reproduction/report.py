"""What `reproduce` found, as data and as text."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from typing import Any

from berthdata.evaluation.result import figure
from berthdata.text import aligned

_INPUTS_SHOWN = 10


@dataclass(kw_only=True)
class Entry:
    """One model on one split."""

    scheme: str
    model: str
    #: Why it could not be trained, if so.
    fault: str | None = None
    run: str | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    #: On test. The interval is the primary metric's.
    metrics: dict[str, float | None] = field(default_factory=dict)
    interval: str = ""
    published: dict[str, float | None] = field(default_factory=dict)
    search: list[dict[str, Any]] = field(default_factory=list)
    learning_curve: list[dict[str, Any]] = field(default_factory=list)
    importance: dict[str, float | None] = field(default_factory=dict)
    ablation: dict[str, float | None] = field(default_factory=dict)


@dataclass(kw_only=True)
class Reproduction:
    source: str
    simulated: bool
    is_papers_data: bool
    primary: str
    columns: list[str]
    entries: list[Entry]
    notes: list[str]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        blocks = [self._table(scheme) for scheme in dict.fromkeys(entry.scheme for entry in self.entries)]
        blocks += [block for entry in self.entries for block in self._analyses(entry)]
        faults = [f"{entry.model} was not trained: {entry.fault}" for entry in self.entries if entry.fault]
        return "\n\n".join([*blocks, "\n".join(dict.fromkeys([*faults, *self.notes]))])

    def _table(self, scheme: str) -> str:
        entries = [entry for entry in self.entries if entry.scheme == scheme]
        quoted = {name for entry in entries for name, value in entry.published.items() if value is not None}
        rows = [["model"], [""]]
        for name in self.columns:
            kinds = ["ours", *["95% interval"] * (name == self.primary), *["published"] * (name in quoted)]
            rows[0] += [name, *[""] * (len(kinds) - 1)]
            rows[1] += kinds
        for entry in entries:
            rows.append(row := [entry.model])
            for name in self.columns:
                row += [
                    "-" if entry.fault else figure(entry.metrics.get(name)),
                    *[entry.interval] * (name == self.primary),
                ]
                row += ["-" if (value := entry.published.get(name)) is None else f"{value:g}"] * (name in quoted)
        return f"{'Simulated ' * self.simulated}{self.source} data, {scheme} test\n{aligned(rows, '  ')}"

    def _analyses(self, entry: Entry) -> Iterator[str]:
        def block(title: str, rows: list[list[Any]]) -> str:
            return f"{entry.model} on {'simulated ' * self.simulated}{entry.scheme}: {title}\n{aligned(rows, '  ')}"

        if entry.search:
            rows = [[figure(trial["score"]), *trial["settings"].values()] for trial in entry.search]
            yield block("search, cross-validated on train", [[self.primary, *entry.search[0]["settings"]], *rows])
        if entry.learning_curve:
            rows = [[point["groups"], figure(point["train"]), figure(point["val"])] for point in entry.learning_curve]
            yield block(f"learning curve of {self.primary}", [["groups", "train", "val"], *rows])
        if entry.importance:
            rows = [[name, figure(loss)] for name, loss in list(entry.importance.items())[:_INPUTS_SHOWN]]
            yield block("feature importance on val", [["shuffled", f"{self.primary} worse by"], *rows])
        if entry.ablation:
            rows = [[name, figure(score)] for name, score in entry.ablation.items()]
            yield block("feature ablation on val", [["left out", self.primary], *rows])
