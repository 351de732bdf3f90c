"""The geometry of a chart. The template `plot.svg` draws it, so text is escaped like all else."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

import numpy as np

from ..arrays import Floats

WIDTH = 420
LEFT, RIGHT, TOP, BOTTOM = 62, 14, 12, 44
_LETTER, _LINE = 7.5, 12  # The size of a label's characters, in pixels.

# Markers, as relative SVG path data. A dot is a line of no length with round ends.
DOT = "h0"
CROSS = "m-4 -4l8 8m0 -8l-8 8"
TRIANGLE = "m0 -4l4 7h-8z"
SQUARE = "m-3 -3h6v6h-6z"
RING = "m-7 0a7 7 0 1 0 14 0a7 7 0 1 0 -14 0"


@dataclass(frozen=True)
class Axis:
    """A range of values with its label, and ticks as (value, text)."""

    label: str
    low: float
    high: float
    ticks: list[tuple[float, str]]
    log: bool = False

    @classmethod
    def linear(cls, label: str, low: float, high: float, count: int = 4) -> Axis:
        """Round ticks over a range, with a small margin."""
        margin = 0.06 * (high - low) or 0.1 * abs(high) or 1.0
        low, high = low - margin, high + margin
        power = 10.0 ** math.floor(math.log10((high - low) / count))
        step = next(power * f for f in (1, 2, 5, 10) if (high - low) / (power * f) <= count + 1)
        values = [i * step for i in range(math.ceil(low / step), math.floor(high / step) + 1)]
        return cls(label, low, high, [(value, f"{value:.10g}") for value in values])

    @classmethod
    def logarithmic(cls, label: str, values: list[float]) -> Axis:
        """Ticks at powers of ten, and between them where the range is short."""
        low, high = min(values, default=1) / 1.6, max(values, default=1) * 1.6
        powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
        factors = (1, 2, 5) if len(powers) < 5 else (1,)
        ticks = [f * 10.0**power for power in powers[:: 1 + len(powers) // 9] for f in factors]
        return cls(label, low, high, [(t, f"{t:g}") for t in ticks if low <= t <= high], log=True)

    def share(self, values: Floats | float) -> Floats:
        """Where values lie, from 0 at the low end to 1 at the high end."""
        if self.log:
            return np.log(np.maximum(values, self.low) / self.low) / math.log(self.high / self.low)
        return (np.asarray(values) - self.low) / (self.high - self.low)


@dataclass(frozen=True)
class Plot:
    """Paths as (style, SVG path data), labels as (style, x, y, text), and a legend."""

    caption: str
    x: Axis
    y: Axis
    height: int = 280
    paths: list[tuple[str, str]] = field(default_factory=list)
    labels: list[tuple[str, float, float, str]] = field(default_factory=list)
    legend: list[tuple[str, str]] = field(default_factory=list)

    width = WIDTH
    margins = (LEFT, RIGHT, TOP, BOTTOM)

    @classmethod
    def map(cls, caption: str, bounds: Floats, unit: str, aspect: float = 1.0) -> Plot:
        """A plot of a region, true to shape."""
        (width, height), middle = (bounds[:, 1] - bounds[:, 0]) * [aspect, 1], bounds.mean(axis=1)
        across = WIDTH - LEFT - RIGHT
        shape = min(max(height / width if width else 1.0, 0.5), 1.35)
        half = 0.54 * (max(width, height / shape) or 1.0) * np.array([1 / aspect, shape])
        x, y = (
            Axis.linear(f"{name} ({unit})", centre - reach, centre + reach, 3)
            for name, centre, reach in zip("xy", middle, half)
        )
        return cls(caption, x, y, round(across * shape) + TOP + BOTTOM)

    def place(self, x: Floats | float, y: Floats | float) -> Floats:
        """Values as pixels, (2, n)."""
        across = LEFT + self.x.share(x) * (WIDTH - LEFT - RIGHT)
        down = self.height - BOTTOM - self.y.share(y) * (self.height - TOP - BOTTOM)
        return np.array(np.broadcast_arrays(across, down)).reshape(2, -1)

    def has_room(self, x: float, y: float, text: str) -> bool:
        """Whether a label that starts at a pixel would overlap no other."""
        return not any(
            abs(y - top) < _LINE and -_LETTER * len(text) < x - left < _LETTER * len(other)
            for _, left, top, other in self.labels
        )

    def line(self, style: str, pixels: Floats, closed: bool = False) -> None:
        """Join pixels."""
        if pixels.size:
            steps = "L".join(f"{x:.1f} {y:.1f}" for x, y in pixels.T.tolist())
            self.paths.append((style, f"M{steps}Z" if closed else f"M{steps}"))

    def markers(self, style: str, pixels: Floats, shape: str = DOT) -> None:
        """Put a marker at each pixel."""
        if pixels.size:
            self.paths.append(
                (style, "".join(f"M{x:.1f} {y:.1f}{shape}" for x, y in pixels.T.tolist()))
            )

    def arrows(self, style: str, starts: Floats, vectors: Floats) -> None:
        """Draw arrows; both arguments are in pixels."""
        tips = vectors[0] + 1j * vectors[1]
        barbs = -tips * (np.minimum(5, np.abs(tips) / 2) / np.maximum(np.abs(tips), 1e-9))
        data = "".join(
            f"M{x:.1f} {y:.1f}l{tip.real:.1f} {tip.imag:.1f}l{a.real:.1f} {a.imag:.1f}"
            f"m{-a.real:.1f} {-a.imag:.1f}l{b.real:.1f} {b.imag:.1f}"
            for (x, y), tip, a, b in zip(
                starts.T.tolist(),
                tips.tolist(),
                (barbs * np.exp(0.4j)).tolist(),
                (barbs * np.exp(-0.4j)).tolist(),
            )
        )
        self.paths.append((style, data))
