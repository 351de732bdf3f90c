"""The drivers of the other formats ignore their last flush; staging reads those files back."""

import resource

import numpy as np
import pytest

from shiftfit.adapters.storage.destination import Destination
from shiftfit.adapters.tables.shapes import points
from shiftfit.adapters.tables.table import write_table
from shiftfit.core import ShiftFitError
from support.layers import frames
from support.truth import inside


@pytest.mark.parametrize("suffix", [".gpkg", ".sqlite", ".geojson", ".csv"])
def test_the_writer_itself_notices_a_full_disk_wherever_it_strikes(suffix, tmp_path):
    places = inside(1500).T
    table = ({"id": list(map(str, places[0])), "y": places[1]}, points(places), frames().source)
    write_table(Destination.of_file(tmp_path / f"whole{suffix}"), *table)
    size = max(path.stat().st_size for path in tmp_path.iterdir())
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    for room in np.linspace(100, size - 20, 4).astype(int).tolist():
        destination = Destination.of_file(tmp_path / f"cut{room}{suffix}")
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
        try:
            with pytest.raises(ShiftFitError, match="Cannot write"):
                write_table(destination, *table)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
