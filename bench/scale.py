"""The throughput of the two recipes for large data. Needs tools/with-postgis."""

from __future__ import annotations

from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd

from shiftfit.export import export_model
from tools.recipes import code_blocks, psql, run_python

from . import sites
from .measuring import process, race, table

PAGE = "docs/large-data.md"
IN_DATABASE, IN_PARQUET = 300_000, 20_000_000


def main(folder: Path) -> None:
    """Print the table."""
    export_model(sites.saved_model(folder / "model.json", 50), folder / "function.sql", "postgis")
    x, y = sites.ORIGIN.tolist()
    psql(
        (folder / "function.sql").read_text()
        + f"CREATE TABLE parcels AS SELECT id, ST_Point({x} + {sites.SIDE} * random(), "
        f"{y} + {sites.SIDE} * random()) AS geom FROM generate_series(1, {IN_DATABASE}) id; "
        "ANALYZE;"
    )
    points = sites.ORIGIN + sites.SIDE * np.random.default_rng(0).random((IN_PARQUET, 2))
    dd.from_pandas(pd.DataFrame(points, columns=["x", "y"]), 20).to_parquet(folder / "points")
    layer = sites.write_layer(folder / "points.gpkg", "Point", IN_DATABASE)
    times = race(
        lambda: process(
            "transformvector", INPUT=layer, MODEL=folder / "model.json", OUTPUT=folder / "out.gpkg"
        ),
        lambda: psql(code_blocks(PAGE, "sql")[0]),
        lambda: run_python(code_blocks(PAGE, "python")[0], folder),
        rounds=1,
    )
    routes = {
        "transformvector, GeoPackage": IN_DATABASE,
        "PostGIS": IN_DATABASE,
        "Dask, Parquet": IN_PARQUET,
    }
    rows = (
        [name, count, time, int(round(count / time, -3))]
        for (name, count), time in zip(routes.items(), times)
    )
    table("Large data, degree 3", ["Route", "Points", "s", "points a second"], rows)
