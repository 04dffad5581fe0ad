"""A leaderboard as data, text, Markdown and HTML."""

import html
import json
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from typing import Any, ClassVar, NamedTuple

from berthdata.evaluation.bootstrap import CONFIDENCE
from berthdata.evaluation.result import figure
from berthdata.text import aligned, count, markdown_table, markdown_text

_STYLE = """
:root { color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif }
body { max-width: 70rem; margin: 2rem auto; padding: 0 1rem }
p { opacity: .8; overflow-wrap: anywhere } div { overflow-x: auto; margin-bottom: 1.5rem }
table { border-collapse: collapse; min-width: 100%; font-variant-numeric: tabular-nums }
th, td { padding: .35rem .8rem; text-align: left; border-bottom: 1px solid #8884; unicode-bidi: isolate }
th { border-bottom-color: #888 } tr.top td { background: #2a7ae222 } summary { cursor: pointer }
"""


@dataclass(frozen=True, kw_only=True)
class Standing:
    rank: int
    entry: str
    score: float | None
    interval: list[float | None]
    #: Whether the interval of its difference from the leader, on the same resamples, holds 0. None with one group.
    tied_with_leader: bool | None
    worst_group: str | None
    groups: dict[str, float | None]
    metrics: dict[str, float | None]
    fingerprint: str
    metric_version: int


@dataclass(frozen=True, kw_only=True)
class Board:
    """Entries that were scored on the same answers."""

    SHARED: ClassVar = ("source", "scheme", "split", "kit", "simulated", "warning", "primary", "unit", "units")

    source: str
    scheme: str
    split: str
    kit: bool
    simulated: bool
    warning: str | None
    primary: str
    higher_is_better: bool
    unit: str
    units: int
    #: What the entries' `groups` are.
    group: str
    entries: list[Standing]


@dataclass(frozen=True)
class Invalid:
    entry: str
    reason: str


class _Section(NamedTuple):
    title: str
    notes: list[str]
    rows: list[list[str]]
    #: The rows to highlight. A section without them is a detail.
    top: set[int] | None = None


@dataclass(frozen=True)
class Leaderboard:
    tables: list[Board]
    invalid: list[Invalid]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=1, allow_nan=False) + "\n"

    def to_markdown(self) -> str:
        blocks = ["# Leaderboard"]
        for section in self._sections():
            blocks += [f"## {markdown_text(section.title)}", *map(markdown_text, section.notes)]
            blocks.append(markdown_table(section.rows))
        return "\n\n".join(blocks) + "\n"

    def to_html(self) -> str:
        parts = [
            '<!doctype html><html lang="en"><meta charset="utf-8"><title>Leaderboard</title>',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            """<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">""",
            f"<style>{_STYLE}</style><h1>Leaderboard</h1>",
        ]
        for title, notes, (header, *rows), top in self._sections():
            parts.append(_tag("h3" if top is None else "h2", title))
            parts += [*(_tag("p", note) for note in notes), "<div><table><tr>", *(_tag("th", cell) for cell in header)]
            for number, row in enumerate(rows):
                parts.append(
                    ('<tr class="top">' if number in (top or ()) else "<tr>") + "".join(_tag("td", c) for c in row)
                )
            parts.append("</table></div>")
        return "\n".join(parts) + "</html>\n"

    def __str__(self) -> str:
        shown = (section for section in self._sections() if section.top is not None)
        return "\n\n".join("\n".join([title, aligned(rows, "  "), *notes]) for title, notes, rows, _ in shown)

    def _sections(self) -> Iterator[_Section]:
        for board in self.tables:
            leader, data = board.entries[0], f"{'Simulated ' * board.simulated}{board.source} data"
            verdicts = {True: "cannot be told apart", False: "behind", None: "unknown"}
            rows = [
                [
                    "rank",
                    "entry",
                    board.primary,
                    f"{CONFIDENCE:.0%} interval",
                    "against the leader",
                    f"worst {board.group}",
                ]
            ]
            for own in board.entries:
                interval = "" if own.interval[0] is None else " to ".join(map(figure, own.interval))
                worst = "" if own.worst_group is None else f"{own.worst_group}: {figure(own.groups[own.worst_group])}"
                verdict = "leader" if own.rank == 1 else verdicts[own.tied_with_leader]
                rows.append([str(own.rank), own.entry, figure(own.score), interval, verdict, worst])
            notes = [
                f"{'Higher' if board.higher_is_better else 'Lower'} is better. Intervals and the paired comparison "
                f"with the leader resample {count(board.units, board.unit)}.",
                f"Split fingerprint {leader.fingerprint}, metric version {leader.metric_version}.",
                *[f"Warning: {board.warning}"] * bool(board.warning),
            ]
            top = {number for number, own in enumerate(board.entries) if own.rank == 1 or own.tied_with_leader}
            yield _Section(f"{data}, {board.scheme} {board.split}{' (kit)' * board.kit}", notes, rows, top)
            by_group = [
                ["entry", *leader.groups],
                *([own.entry, *map(figure, own.groups.values())] for own in board.entries),
            ]
            if len(by_group[0]) > len(by_group):
                by_group = [
                    [board.group, *(own.entry for own in board.entries)],
                    *map(list, [*zip(*by_group, strict=True)][1:]),
                ]
            yield _Section(f"{board.primary} by {board.group}", [], by_group)
        if self.invalid:
            yield _Section(
                "Invalid entries", [], [["entry", "reason"], *([e.entry, e.reason] for e in self.invalid)], set()
            )


FORMATS: dict[str, Callable[[Leaderboard], str]] = {
    ".html": Leaderboard.to_html,
    ".md": Leaderboard.to_markdown,
    ".json": Leaderboard.to_json,
}


def _tag(name: str, text: str) -> str:
    return f"<{name}>{html.escape(text)}</{name}>"
