import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shiftfit.core import ShiftFitError
from shiftfit.core.apply.wkb import Geometries

VERTEX = st.tuples(*[st.floats(-1e6, 1e6)] * 4)
RUN = st.lists(VERTEX, max_size=4)
POINT, LINE = st.tuples(st.just(1), VERTEX), st.tuples(st.sampled_from([2, 8]), RUN)
POLYGON = st.tuples(st.sampled_from([3, 17]), st.lists(RUN, max_size=3))
SHAPE = st.recursive(
    POINT | LINE | POLYGON | st.tuples(st.just(4), st.lists(POINT, max_size=4)),
    lambda parts: st.tuples(st.sampled_from([5, 6, 7, 9, 10, 12, 16]), st.lists(parts, max_size=3)),
    max_leaves=6,
)
DIMENSIONS = {0: 2, 1000: 3, 2000: 3, 3000: 4, 0x80000000: 3}
ENCODED = st.tuples(st.none() | SHAPE, st.sampled_from("<>"), st.sampled_from(list(DIMENSIONS)))


def encode(shape, order, flag, move=lambda x, y: (x, y)):
    """WKB, written vertex by vertex."""
    if shape is None:
        return b""
    kind, content = shape

    def vertex(v):
        return struct.pack(f"{order}{DIMENSIONS[flag]}d", *move(*v[:2]), *v[2 : DIMENSIONS[flag]])

    def counted(items, write):
        return struct.pack(f"{order}I", len(items)) + b"".join(map(write, items))

    header = struct.pack(f"{order}BI", order == "<", kind + flag)
    if kind in (1, 2, 8):
        return header + (vertex(content) if kind == 1 else counted(content, vertex))
    if kind in (3, 17):
        return header + counted(content, lambda ring: counted(ring, vertex))
    return header + counted(content, lambda part: encode(part, order, flag, move))


@given(st.lists(ENCODED, max_size=12))
def test_every_x_and_y_is_moved_and_no_other_byte(shapes):
    geometries = Geometries.join([encode(*shape) for shape in shapes])
    x, y = geometries.xy()
    moved = geometries.with_values(np.array([y + 1, x * 2])).split()
    assert moved == [encode(*shape, move=lambda x, y: (y + 1, x * 2)) for shape in shapes]


@pytest.mark.parametrize("order", "<>")
def test_midpoints_are_added_with_their_z_and_m(order):
    a, b, c = (0, 0, 0, 0), (2, 4, 6, 8), (4, 4, 4, 4)
    before = [(3, [[a, b, c, a]]), None, (2, [b, c])]
    after = [(3, [[a, (1, 2, 3, 4), b, c, a]]), None, (2, [b, (3, 4, 5, 6), c])]
    geometries = Geometries.join([encode(shape, order, 3000) for shape in before])
    first = [np.flatnonzero(geometries.places == at)[0] for at in (13, geometries.offsets[2] + 9)]
    assert geometries.with_midpoints(np.array(first)).split() == [
        encode(s, order, 3000) for s in after
    ]


def test_cut_wkb_is_refused():
    whole = encode((2, [(1, 2, 3, 4)] * 3), "<", 0)
    for length in range(1, len(whole)):
        with pytest.raises(ShiftFitError, match="not valid WKB"):
            Geometries.join([whole[:length]]).xy()


@given(st.lists(ENCODED, max_size=12))
def test_single_geometries_are_wrapped_whole_in_their_multi_type(shapes):
    kinds = {1: 4, 2: 5, 3: 6, 8: 11, 9: 11, 10: 12}
    before = [encode(*shape) for shape in shapes]
    for (shape, _, flag), old, new in zip(
        shapes, before, Geometries.join(before).as_multi().split()
    ):
        wraps = shape is not None and shape[0] in kinds
        header = (
            struct.pack("<BII", 1, kinds[shape[0]] + (1000 if flag > 3000 else flag), 1)
            if wraps
            else b""
        )
        assert new == header + old


def test_outer_rings_are_told_from_holes():
    ring = [(0, 0, 0, 0)] * 4
    runs = Geometries.join([encode((7, [(3, [ring] * 3), (2, ring), (3, [ring])]), "<", 0)]).runs
    assert runs.ring.tolist() == [1, -1, -1, 0, 1]
