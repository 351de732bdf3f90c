"""Long jobs: their progress, and working on the next items while the caller handles this one."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Callable, TypeVar

from .arrays import blocks

Item = TypeVar("Item")
Result = TypeVar("Result")


Progress = Callable[[float], None]
"""Is told the fraction done, and cancels the work by raising."""


def unwatched(fraction: float) -> None:
    """The `Progress` of a caller who does not watch."""


def stage(progress: Progress, start: float, end: float) -> Progress:
    """The `Progress` of a step that fills the range from `start` to `end` of a larger job."""
    return lambda fraction: progress(start + (end - start) * fraction)


def watched(items: Sequence[Item], progress: Progress) -> Iterator[Item]:
    """The items of a long list, with progress."""
    for block in blocks(len(items), 20_000):
        progress(block.start / len(items))
        yield from items[block]


@contextmanager
def prefetched(
    work: Callable[[Item], Result], items: Iterable[Item], threads: int, ahead: int = 0
) -> Iterator[Iterator[tuple[Item, Result]]]:
    """Each item with its result, in order. Unlike `Executor.map`, it holds only a few at once.

    Those are one for each thread, or `ahead` if that is more.
    """
    pending: deque[tuple[Item, Future[Result]]] = deque()

    def oldest() -> tuple[Item, Result]:
        item, future = pending.popleft()
        return item, future.result()

    def results() -> Iterator[tuple[Item, Result]]:
        for item in items:
            pending.append((item, pool.submit(work, item)))
            if len(pending) > max(threads, ahead):
                yield oldest()
        while pending:
            yield oldest()

    with ThreadPoolExecutor(threads) as pool:
        yield results()
