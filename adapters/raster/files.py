"""TEMPORARY: the error map's imports."""

from .output import new_raster, write_array  # noqa: F401
from .source import bands_of  # noqa: F401


def windows(run, grid, width, height):  # type: ignore[no-untyped-def]
    parts = grid.windows(width, height)
    for done, window in enumerate(parts):
        run.feedback.progress(done / len(parts))
        yield window.column, window.row, window.grid
