"""A column of cells, worked on as a whole.

A million cells have only a few *shapes*: the text with each digit written as 9, so that
'-1250.50' is '-9999.99'. Whatever depends on the shape alone is worked out once for each.
"""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Callable

import numpy as np
from numpy.typing import NDArray

from ..arrays import Indices, Mask, blocks, expand

Bytes = NDArray[np.uint8]

_TO_SHAPE = bytes.maketrans(b"012345678\1", b"9999999990")
AT_ONCE = 8192
"""So many cells stay in the processor's cache while they are worked on."""


def gather(data: Bytes, starts: Indices, sizes: Indices) -> Bytes:
    """Pieces of `data`, one after another."""
    parts = blocks(len(starts), AT_ONCE)
    pieces = (data.take(expand(starts[part], sizes[part]), mode="clip") for part in parts)
    return np.concatenate([data[:0], *pieces])


@dataclass(frozen=True, eq=False)
class Column:
    """`joined` is the cells in UTF-8, each ended by a zero byte."""

    joined: bytes

    @classmethod
    def of(cls, texts: Sequence[str]) -> Column:
        """The column of some texts."""
        joined = "\0".join([*texts, ""])
        if joined.count("\0") > len(texts):
            return cls.of([text.replace("\0", " ") for text in texts])
        return cls(joined.encode("utf-8", "replace"))

    @classmethod
    def cut(cls, data: Bytes, starts: Indices, ends: Indices) -> Column:
        """The column whose cells lie between some offsets in a text."""
        sizes = ends - starts + 1
        joined = gather(data, starts, sizes)
        joined[np.cumsum(sizes) - 1] = 0
        return cls(joined.tobytes())

    @cached_property
    def texts(self) -> list[str]:
        """The cells, with doubled quotation marks made single."""
        return self.joined.decode().replace('""', '"').split("\0")[:-1]

    @cached_property
    def shapes(self) -> tuple[list[str], Indices]:
        """The distinct shapes, and which of them each cell has. A leading zero stays 0."""
        marked = b"\0" + self.joined
        for start in (b"\0", b"-", b"+"):
            marked = marked.replace(start + b"0", start + b"\1")
        marked = marked.translate(_TO_SHAPE)[1:]
        first, count = marked[: marked.find(b"\0") + 1], marked.count(b"\0")
        if count and marked == first * count:
            codes, which = {first[:-1]: 0}, np.zeros(count, np.intp)
        else:
            codes = defaultdict(itertools.count().__next__)
            which = np.fromiter(map(codes.__getitem__, marked.split(b"\0")[:-1]), np.intp, count)
        return [shape.decode().replace('""', '"') for shape in codes], which

    def where(self, test: Callable[[str], object]) -> Mask:
        """The cells that pass a test of their shape."""
        shapes, which = self.shapes
        return np.array([bool(test(shape)) for shape in shapes], dtype=bool)[which]

    def part(self, kept: Mask) -> Column:
        """Some of the cells, with the shapes that are known already."""
        if kept.all():
            return self
        data, (shapes, which) = np.frombuffer(self.joined, np.uint8), self.shapes
        sizes = np.diff(np.flatnonzero(data == 0), prepend=-1)
        part = Column(data[np.repeat(kept, sizes)].tobytes())
        is_used = np.bincount(which[kept], minlength=len(shapes)) > 0
        used = list(itertools.compress(shapes, is_used.tolist()))
        vars(part)["shapes"] = used, (np.cumsum(is_used) - 1)[which[kept]]
        return part

    @property
    def is_empty(self) -> bool:
        """Whether no cell holds anything."""
        return not self.joined.strip(b"\0")
