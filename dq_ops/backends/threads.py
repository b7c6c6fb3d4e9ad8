"""Work on the pieces of a table, side by side. Arrow's kernels and readers let go of Python's lock."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import TypeVar

import pyarrow as pa

MOST_THREADS = 8  # each holds a piece in memory, and beyond this they mostly wait for Python's lock

Item = TypeVar("Item")
Result = TypeVar("Result")


def in_order(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like `map`. It works only a little ahead of its reader, so that memory stays bounded."""
    rest = iter(items)
    first = list(islice(rest, 2))
    if len(first) < 2:
        yield from map(work, first)
        return

    threads = min(pa.cpu_count(), MOST_THREADS)
    pool = ThreadPoolExecutor(threads)
    running: deque[Future[Result]] = deque()
    try:
        for item in chain(first, rest):
            running.append(pool.submit(work, item))
            if len(running) > threads + 1:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def requested(request: Callable[[Item], Result], items: Iterable[Item], at_once: int) -> list[Result]:
    """For work that waits on a store. With 1 `at_once` it is done in this thread, for a client that none may share."""
    if at_once == 1:
        return list(map(request, items))
    with ThreadPoolExecutor(at_once) as pool:
        return list(pool.map(request, items))
