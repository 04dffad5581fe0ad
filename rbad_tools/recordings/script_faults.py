"""Signs of two faults in the scripts that R-BAD's tables were made with. They are reported, never corrected."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from berthdata.text import some
from rbad_tools.curation.frames import RadarPart
from rbad_tools.findings import Finding

# Each chip's column, and the other chip's Doppler step.
_SWAPPED_STEPS = {"AWR1843": 0.11, "IWR6843": 0.13}
_EMPTY_RUN = 2


def signs_of_script_faults(parts: Sequence[RadarPart]) -> list[Finding]:
    findings = [finding for part in parts if part.name == "AWR1443" for finding in _skipped_frames(part)]
    steps = {part.name: _doppler_step(part) for part in parts if part.name in _SWAPPED_STEPS}
    known = {name: step for name, step in steps.items() if step}
    if known and all(abs(step - _SWAPPED_STEPS[name]) < 0.008 for name, step in known.items()):
        where = " and ".join(f"Doppler steps of {step:.2f} m/s under {name}" for name, step in known.items())
        findings.append(Finding("frames", "noted", "the columns AWR1843 and IWR6843 may be swapped", None, where))
    return findings


def _skipped_frames(part: RadarPart) -> list[Finding]:
    """A 1443 packet of 4, 12, 20... points has no padding, and the scripts skip the packets after it."""
    order = np.argsort(part.frame)
    if len(order) <= _EMPTY_RUN:
        return []
    counts = part.counts[order[:-_EMPTY_RUN]]
    before_run: Any = ~np.lib.stride_tricks.sliding_window_view(part.counts[order[1:]], _EMPTY_RUN).any(axis=1)
    unpadded, others = counts % 8 == 4, (counts % 8 != 4) & (counts > 0)
    suspects = np.flatnonzero(unpadded & before_run)
    usual = before_run[others].mean() if others.any() else 0
    if len(suspects) < (3 if usual else 1) or before_run[unpadded].mean() <= 3 * usual:
        return []
    reason = "cells of 4, 12, 20... points are followed by empty ones, as if frames were skipped"
    where = f"frame {some(part.frame[order[suspects]], len(suspects))}"
    return [Finding(part.name, "noted", reason, len(suspects), where)]


def _doppler_step(part: RadarPart) -> float | None:
    speeds = np.unique(np.round(np.abs(part.points[:, 3]), 3))
    speeds = speeds[(speeds > 0) & (speeds < 100)]
    return float(np.diff(speeds, prepend=0).min()) if len(speeds) else None
