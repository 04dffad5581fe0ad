"""The small tables that `berthdata info` prints, and the same figures as data."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from berthdata.store.manifest import Manifest
from berthdata.text import byte_size, clock_text, count
from rbad_tools.findings import Finding
from rbad_tools.published import STAGES

_KINDS_SHOWN = 12


def add_volume(manifest: Manifest, recordings: Sequence[Mapping[str, Any]]) -> None:
    """The paper's table 2. A recording with several stages counts in each, with its share of the bytes."""
    totals: dict[str, Counter[str]] = {stage: Counter() for stage in (*STAGES, "no stage", "total")}
    for row in recordings:
        for stage, frames in [*row["frames_by_stage"].items(), ("total", row["frames"])]:
            share = {"seconds": frames * row["period_ms"] / 1000, "bytes": row["bytes"] * frames // row["frames"]}
            totals[stage or "no stage"].update({"recordings": 1, "frames": frames, **share})
    manifest.details["stages"] = found = {stage: dict(total) for stage, total in totals.items() if total}
    manifest.summaries["Recordings by stage"] = [
        ["stage", "recordings", "total duration", "mean duration", "rows", "volume", "mean volume"],
        *(
            [stage, f"{t['recordings']:,}", clock_text(t["seconds"]), clock_text(t["seconds"] / t["recordings"]),
             f"{t['frames']:,}", byte_size(t["bytes"]), byte_size(t["bytes"] / t["recordings"])]
            for stage, t in found.items()
        ),
    ]  # fmt: skip


def add_radar_shares(manifest: Manifest, recordings: Sequence[Mapping[str, Any]]) -> None:
    points: Counter[str] = Counter()
    for row in recordings:
        points.update(row["points_by_radar"])
    shares = {radar: total / max(points.total(), 1) for radar, total in sorted(points.items())}
    manifest.details["radars"] = {radar: {"points": points[radar], "share": share} for radar, share in shares.items()}
    rows = [[radar, f"{points[radar]:,}", f"{share:.1%}"] for radar, share in shares.items()]
    manifest.summaries["Detections by radar"] = [["radar", "points", "share"], *rows]


def add_tracking_quality(manifest: Manifest, reports: Sequence[tuple[str, Mapping[str, Any]]]) -> None:
    """Section 5.3's two figures by port, for the labelled files' own tracks and for those computed here."""
    counts: defaultdict[str, defaultdict[str, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
    for port, report in reports:
        for kind in ("labelled", "computed"):
            if (quality := report.get(f"{kind}_quality")) and quality["sequences"]:
                for group in (port, "all ports"):
                    counts[kind][group].update(quality)
    figures = {
        kind: {
            port: {
                "sequences": total["sequences"],
                "dock_clustering": total["clustered"] / total["sequences"],
                "tracking_stability": 1 - total["id_changes"] / total["sequences"],
            }
            for port, total in ports.items()
        }
        for kind, ports in counts.items()
    }
    manifest.details["tracking"] = figures
    if figures:
        manifest.summaries["Clustering and tracking of the dock"] = [
            ["clusters", "sequences with the dock in view", "dock clustered", "tracking stability"],
            *(
                [kind, f"{f['sequences']:,}", f"{f['dock_clustering']:.1%}", f"{f['tracking_stability']:.1%}"]
                for kind, f in ((kind, ports["all ports"]) for kind, ports in figures.items())
            ),
        ]


def add_inspection(manifest: Manifest, findings: Mapping[str, Sequence[Finding]]) -> None:
    """Each recording's findings, and how many recordings have each kind."""
    manifest.details["inspection"] = {name: list(map(str, found)) for name, found in findings.items() if found}
    kinds: defaultdict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for name, found in findings.items():
        for finding in found:
            if finding.part != "recording" or finding.action != "excluded":
                kinds[finding.action, f"video: {finding.reason}" if finding.part == "video" else finding.reason][
                    name
                ] = None
    order = ("excluded", "trimmed", "noted")
    rows = [
        [action, reason, next(iter(names)) if len(names) == 1 else count(len(names), "recording")]
        for (action, reason), names in sorted(kinds.items(), key=lambda kind: (order.index(kind[0][0]), -len(kind[1])))
    ]
    if hidden := rows[_KINDS_SHOWN:]:
        rows[_KINDS_SHOWN:] = [["", f"and {len(hidden):,} more", ""]]
    if rows:
        title = "Inspection (`berthdata inspect DIR` gives it by recording)"
        manifest.summaries[title] = [["action", "reason", "in"], *rows]
