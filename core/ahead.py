"""Working on the next items in other threads while the caller handles this one."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Callable, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


@contextmanager
def worked_ahead(
    work: Callable[[Item], Result], items: Iterable[Item], threads: int
) -> Iterator[Iterator[tuple[Item, Result]]]:
    """Each item with its result, in order. Unlike `Executor.map`, it holds only a few at once."""
    pending: deque[tuple[Item, Future[Result]]] = deque()

    def oldest() -> tuple[Item, Result]:
        item, future = pending.popleft()
        return item, future.result()

    def results() -> Iterator[tuple[Item, Result]]:
        for item in items:
            pending.append((item, pool.submit(work, item)))
            if len(pending) > threads:
                yield oldest()
        while pending:
            yield oldest()

    with ThreadPoolExecutor(threads) as pool:
        yield results()
