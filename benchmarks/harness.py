"""Timing that compares alternatives side by side."""

import os
import platform
import statistics
import time
from collections.abc import Callable
from pathlib import Path


def use_one_core() -> None:
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})


def machine() -> str:
    names = [line for line in Path("/proc/cpuinfo").read_text().splitlines() if line.startswith("model name")]
    processor = names[0].partition(":")[2].strip() if names else platform.machine()
    return f"{processor}, {len(os.sched_getaffinity(0))} core(s) in use, Python {platform.python_version()}"


def median_seconds(
    alternatives: dict[str, Callable[[], object]], rounds: int = 5, tidy: Callable[[], object] = lambda: None
) -> dict[str, float]:
    """Alternatives take turns, so that a busy spell slows them alike. A first round warms them up."""
    times: dict[str, list[float]] = {name: [] for name in alternatives}
    for _ in range(rounds + 1):
        for name, run in alternatives.items():
            start = time.perf_counter()
            run()
            times[name].append(time.perf_counter() - start)
            tidy()
    return {name: statistics.median(seconds[1:]) for name, seconds in times.items()}
