"""Work spread over cores, with progress on a terminal."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import nullcontext
from typing import Any, TypeVar

from berthdata.errors import InputError

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def progress_bar(label: str | None, total: int | None, **style: Any) -> Any:
    """A bar on stderr that shows only on a terminal, and only with a label."""
    from tqdm import tqdm

    return tqdm(desc=label, total=total, disable=None if label else True, leave=False, delay=0.3, **style)


def map_jobs(
    function: Callable[[_Item], _Result],
    items: Sequence[_Item],
    jobs: int | None = None,
    label: str | None = None,
    executor: Executor | None = None,
) -> list[_Result]:
    """Results in the order of `items`. Here, threads suffice: Arrow and the compiled loops release the GIL."""
    if jobs is not None and jobs < 1:
        raise InputError(f"jobs must be 1 or more, not {jobs}.")
    if len(items) == 1 and executor is None:
        return [function(items[0])]
    results = []
    with (
        nullcontext(executor) if executor else ThreadPoolExecutor(jobs or core_count()) as pool,
        progress_bar(label, len(items)) as bar,
    ):
        for result in pool.map(function, items):
            results.append(result)
            bar.update()
    return results


def map_ahead(function: Callable[[_Item], _Result], items: Iterable[_Item], threads: int) -> Iterator[_Result]:
    """For a stream too large for memory: results in order, with only a few items in hand at once."""
    if threads < 2:
        yield from map(function, items)
        return
    with ThreadPoolExecutor(threads) as pool:
        waiting: deque[Future[_Result]] = deque()
        for item in items:
            waiting.append(pool.submit(function, item))
            if len(waiting) > 2 * threads:
                yield waiting.popleft().result()
        yield from (future.result() for future in waiting)
