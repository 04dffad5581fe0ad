"""A submission's scores, as data and as text."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, fields
from typing import Any

from berthdata.evaluation.bootstrap import CONFIDENCE
from berthdata.text import aligned, count

_GROUPS_SHOWN = 10


@dataclass(frozen=True, kw_only=True)
class Evaluation(Mapping[str, Any]):
    """Read it by attribute or by key. A score is None where it is undefined."""

    primary: str
    metrics: dict[str, float | None]
    intervals: dict[str, list[float | None]]
    #: By column, then by group: "rows" and every metric.
    groups: dict[str, dict[str, dict[str, float | None]]]
    counts: dict[str, int]
    entry: str
    source: str
    scheme: str
    split: str
    #: Whether it was scored on a kit's form of the subset.
    kit: bool
    rows: int
    #: What the intervals resample, and how many there are.
    unit: str
    units: int
    simulated: bool
    #: Why these scores flatter the model, if the split leaks.
    warning: str | None
    fingerprint: str
    metric_version: int

    @property
    def score(self) -> float | None:
        return self.metrics[self.primary]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __getitem__(self, key: str) -> Any:
        return vars(self)[key]

    def __iter__(self) -> Iterator[str]:
        return (field.name for field in fields(self))

    def __len__(self) -> int:
        return len(fields(self))

    def interval_text(self, metric: str) -> str:
        low, high = self.intervals.get(metric, [None, None])
        return "" if low is None else f"{figure(low)} to {figure(high)}"

    def __str__(self) -> str:
        scores = [["metric", "score", f"{CONFIDENCE:.0%} interval over {self.unit}s"]] + [
            [f"{name} (primary)" if name == self.primary else name, figure(value), self.interval_text(name)]
            for name, value in self.metrics.items()
        ]
        column, groups = next(iter(self.groups.items()))
        per_group = [[column, "samples", self.primary]] + [
            [name, f"{group['rows']:,}", figure(group[self.primary])]
            for name, group in list(groups.items())[:_GROUPS_SHOWN]
        ]
        hidden = len(groups) - _GROUPS_SHOWN
        blocks = [
            f"{self.entry} on {'simulated ' * self.simulated}{self.source} data, {self.scheme} {self.split}"
            f"{' (kit)' * self.kit}: "
            f"{count(self.rows, 'sample')} in {count(self.units, self.unit)}",
            aligned(scores),
            f"There are no intervals: they need at least two {self.unit}s." if self.units < 2 else "",
            aligned([[name, f"{rows:,}"] for name, rows in self.counts.items()]),
            aligned(per_group) + (f"\n... and {hidden:,} more; --json gives all" if hidden > 0 else ""),
            f"Warning: {self.warning}" if self.warning else "",
        ]
        return "\n\n".join(filter(None, blocks))


def figure(value: float | None) -> str:
    if value is None:
        return "undefined"
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:#.4g}"
