"""Nearest and bilinear sampling of 8-bit images, which is what scans are.

All bands of a pixel share one 64-bit word, with 16 bits to a band, so that one multiplication
weights them all. That takes about half the time of GDAL's warper, which serves every other case.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ..arrays import Indices, blocks
from .mesh import Mesh

MOST_BANDS = 4

_BITS = 8  # Positions are rounded to 1/256 pixel, so that a weighted band fills its 16 bits.
_ONE = 1 << _BITS
_LOW_BYTES = np.uint64(0x00FF_00FF_00FF_00FF)
_STRIP = 32  # Rows whose arrays stay in the processor's cache.


def sample(
    image: NDArray[np.uint8], start: Indices, mesh: Mesh, shape: tuple[int, ...], bilinear: bool
) -> NDArray[np.uint8]:
    """The (bands, rows, columns) image at the places that the mesh gives a window of `shape`.

    The image is the part of the input from the pixel `start` on. Within half a pixel past its
    edge, the edge continues. Further out, values are void.
    """
    bands, height, width = image.shape
    lanes = np.zeros((height + 2, width + 2, MOST_BANDS), "<u2" if bilinear else "u1")
    for band in range(bands):
        lanes[1:-1, 1:-1, band] = image[band]
    words = lanes.view("<u8" if bilinear else "<u4")[..., 0]
    words[:, [0, -1]] = words[:, [1, -2]]
    words[[0, -1]] = words[[1, -2]]
    result = np.empty((bands, *shape), np.uint8)
    # The border moves the image by one pixel, and bilinear weights count from pixel centres.
    strips = mesh.strips(
        shape, _STRIP, (0.5 + 0.5 / _ONE if bilinear else 1.0) - start.astype(float)
    )
    for rows, places in zip(blocks(shape[0], _STRIP), strips):
        found = _bilinear(words, places) if bilinear else _nearest(words, places)
        found_bytes = found.view(np.uint8).reshape(*found.shape, MOST_BANDS, -1)
        for band in range(bands):
            result[band, rows] = found_bytes[:, :, band, -1]
    return result


def _nearest(words: NDArray[np.uint32], places: NDArray[np.float32]) -> NDArray[np.uint32]:
    columns, rows = places.astype(np.int32)
    return words.take(rows * words.shape[1] + columns, mode="clip")


def _bilinear(words: NDArray[np.uint64], places: NDArray[np.float32]) -> NDArray[np.uint64]:
    """The result is in the high byte of each band."""
    fixed = (places * _ONE).astype(np.int32)
    (columns, rows), (right, down) = fixed >> _BITS, (fixed & (_ONE - 1)).astype(np.uint64)
    flat, width, left = words.ravel(), words.shape[1], _ONE - right
    first = (rows * width + columns).astype(np.intp)

    def along_row(start: int, weight: NDArray[np.uint64]) -> NDArray[np.uint64]:
        values = flat[start:].take(first, mode="clip") * left
        values += flat[start + 1 :].take(first, mode="clip") * right
        values >>= np.uint64(_BITS)
        values &= _LOW_BYTES
        values *= weight
        return values

    # The rows were rounded down, so their sum is rounded up.
    return along_row(0, _ONE - down) + along_row(width, down) + _LOW_BYTES
