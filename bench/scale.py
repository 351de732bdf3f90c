"""The throughput of the two recipes for large data. Needs tools/with-postgis."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Callable

import dask.dataframe as dd
import numpy as np
import pandas as pd

from shiftfit.core import fit_transformation
from shiftfit.export import export_model
from tools.recipes import code_blocks, psql, run_python

from . import sites
from .measuring import process, race, table

PAGE = "docs/large-data.md"
IN_DATABASE, IN_PARQUET = 300_000, 20_000_000


def _in_postgis(folder: Path) -> Iterator[list[object]]:
    x, y = (sites.ORIGIN + 0.05 * sites.SIDE).tolist()
    point = f"ST_Point({x} + {0.9 * sites.SIDE} * random(), {y} + {0.9 * sites.SIDE} * random())"
    models = {
        "degree 3": sites.saved_model(folder / "model.json", 50),
        "Helmert": fit_transformation(*sites.control(50), kind="helmert").model,
    }
    for kind, shape in (("points", point), ("parcels", f"ST_Buffer({point}, 5, 2)")):
        psql(
            f"DROP TABLE IF EXISTS parcels; CREATE TABLE parcels AS SELECT id, {shape} AS geom "
            f"FROM generate_series(1, {IN_DATABASE}) id; ANALYZE;"
        )
        for name, model in models.items():
            export_model(model, folder / "function.sql", "postgis")
            psql((folder / "function.sql").read_text() + "DROP TABLE IF EXISTS parcels_new;")
            yield _row(f"PostGIS, {kind}, {name}", IN_DATABASE, psql, code_blocks(PAGE, "sql")[0])


def _row(name: str, count: int, work: Callable[..., object], *arguments: object) -> list[object]:
    (time,) = race(lambda: work(*arguments), rounds=1)
    return [name, count, time, int(round(count / time, -3))]


def _rows(folder: Path) -> Iterator[list[object]]:
    yield from _in_postgis(folder)
    layer = sites.write_layer(folder / "points.gpkg", "Point", IN_DATABASE)
    given = {"INPUT": layer, "MODEL": folder / "model.json", "OUTPUT": folder / "out.gpkg"}
    by_plugin = partial(process, "transformvector", **given)
    yield _row("transformvector, GeoPackage, points, degree 3", IN_DATABASE, by_plugin)
    points = sites.ORIGIN + sites.SIDE * np.random.default_rng(0).random((IN_PARQUET, 2))
    dd.from_pandas(pd.DataFrame(points, columns=["x", "y"]), 20).to_parquet(folder / "points")
    recipe = code_blocks(PAGE, "python")[0]
    yield _row("Dask, Parquet, points, degree 3", IN_PARQUET, run_python, recipe, folder)


def main(folder: Path) -> None:
    """Print the table."""
    table("Large data", ["Route", "Geometries", "s", "a second"], _rows(folder))
