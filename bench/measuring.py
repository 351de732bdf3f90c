"""Timing, and printing tables."""

from __future__ import annotations

import subprocess
import time
from collections.abc import Iterable, Sequence
from typing import Any, Callable

import numpy as np


def race(*rivals: Callable[[], object], rounds: int = 3) -> list[float]:
    """Each rival's best time in seconds. They take turns, so that all meet the same load."""
    best = [np.inf] * len(rivals)
    for _ in range(rounds):
        for place, rival in enumerate(rivals):
            start = time.perf_counter()
            rival()
            elapsed = time.perf_counter() - start
            best[place] = min(best[place], elapsed)
            # A BLAS's threads spin for a while after their work, and would slow the next rival.
            time.sleep(min(elapsed, 0.25))
    return best


def shell(*command: object, text: str | None = None) -> str:
    """Run a program, and return what it prints."""
    words = list(map(str, command))
    return subprocess.run(words, input=text, check=True, capture_output=True, text=True).stdout


def process(algorithm: str, **parameters: Any) -> dict[str, Any]:
    """Run a Processing algorithm; ShiftFit's need no prefix."""
    import processing

    given = {k: str(v) if hasattr(v, "__fspath__") else v for k, v in parameters.items()}
    return processing.run(algorithm if ":" in algorithm else f"shiftfit:{algorithm}", given)


def geometric_mean(values: Iterable[Any]) -> Any:
    """Down the first axis."""
    return np.exp(np.log(np.array(list(values))).mean(axis=0))


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print each row as it is measured."""
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        cells = (
            f"{cell:,}"
            if isinstance(cell, int)
            else f"{float(f'{cell:.3g}'):g}"
            if isinstance(cell, float)
            else str(cell)
            for cell in row
        )
        print(f"| {' | '.join(cells)} |", flush=True)
