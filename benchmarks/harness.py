"""Timing that compares alternatives side by side."""

import os
import platform
import statistics
import subprocess
import sys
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


def run_command(*arguments: object) -> tuple[float, float]:
    """Seconds and peak megabytes of one `berthdata` command, start-up included."""
    # A child starts with its parent's peak memory, so a small process in between does the measuring.
    script = (
        "import resource, subprocess, sys, time; start = time.perf_counter();"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)"
    )
    command = [sys.executable, "-c", script, sys.executable, "-m", "berthdata_cli", *map(str, arguments)]
    seconds, megabytes = map(float, subprocess.check_output(command).split())
    return seconds, megabytes
