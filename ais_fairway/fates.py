"""What becomes of each report in cleaning and in cutting voyages."""

import numpy as np

from berthdata.arrays import Array
from berthdata.store.manifest import Step

_BY_STEP = {
    "clean": ("duplicate", "reported speed too high", "implied speed too high", "second position at one time"),
    "clip to the fairway": ("outside the fairway",),
    "cut voyages": (
        "stopped",
        "remains of a fast craft",
        "starts or ends in a gap",
        "passes through",
        "moves between stops",
        "too few points",
        "too short",
    ),
}
KEPT = 0
#: Each reason's code.
FATE = {reason: code for code, reason in enumerate((r for reasons in _BY_STEP.values() for r in reasons), 1)}


def steps_of(fates: Array) -> list[Step]:
    counts, left, steps = np.bincount(fates, minlength=len(FATE) + 1), len(fates), []
    for name, reasons in _BY_STEP.items():
        dropped = {reason: counts[FATE[reason]] for reason in reasons}
        steps.append(Step.counted(name, left, left - sum(dropped.values()), dropped))
        left = steps[-1].kept
    return steps
