"""The coefficients for a spreadsheet, and the control for the Georeferencer."""

from __future__ import annotations

import csv
import io

import numpy as np

from ..core.arrays import Floats
from ..core.control.control import Role
from ..core.errors import ShiftFitError
from ..core.geometry.polynomial import exponents
from ..core.lists.formulas import escape_formula
from ..core.lists.reader import read_pairs
from ..core.lists.sheet import read_sheet
from ..core.models.formula import value_names
from ..core.models.model import MAX_STORED_POINTS
from ..core.progress import unwatched
from .job import NO_HULL, Draft, Job


def draft_coefficients(job: Job) -> Draft:
    """One table: the formula, the CRSs, the normalisation, and a row for each coefficient."""
    model, trend = job.model, job.model.trend
    axes = "xy"[: trend.basis.axes]
    units = "; ".join(f"{u} = ({x} - centre {x}) / scale {x}" for u, x in zip("uv", axes))
    terms = "value * u^i" + " * v^j" * (len(axes) == 2)
    rows: list[tuple[object, ...]] = [
        ("item", "axis", "i", "j", "value"),
        (
            "formula",
            "",
            "",
            "",
            f"each axis = the sum over its coefficient rows of {terms}; {units}",
        ),
        ("model", "", "", "", escape_formula(model.name)),
        ("source CRS", "", "", "", escape_formula(model.frames.source.label)),
        ("target CRS", "", "", "", escape_formula(model.frames.target.label)),
    ]
    for item, values in (("centre", trend.basis.centre), ("scale", trend.basis.scale)):
        rows += [(item, axis, "", "", value) for axis, value in zip(axes, values[:, 0].tolist())]
    for axis, coefficients in zip(value_names(model), trend.coefficients.tolist()):
        powers = exponents(len(axes), trend.degree)
        rows += [("coefficient", axis, p[0], sum(p[1:]), c) for p, c in zip(powers, coefficients)]
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    error = job.departure(_by_stated_formula(text.getvalue(), job.probes))
    return Draft(text.getvalue(), error, "The row 'formula' says how to use the table.", (NO_HULL,))


def _by_stated_formula(text: str, points: Floats) -> Floats:
    """Evaluate the table as a spreadsheet would: from its text, term by term."""
    rows = list(csv.DictReader(io.StringIO(text)))
    centre, scale = (
        np.array([[float(r["value"])] for r in rows if r["item"] == item])
        for item in ("centre", "scale")
    )
    unit = (points - centre) / scale
    sums: dict[str, Floats] = {}
    for row in rows:
        if row["item"] == "coefficient":
            term = float(row["value"]) * unit[0] ** int(row["i"]) * unit[-1] ** int(row["j"])
            sums[row["axis"]] = sums.get(row["axis"], 0) + term
    return np.array(list(sums.values()))


def draft_points(job: Job) -> Draft:
    """The control, with every point that the fit did not use disabled."""
    model, control = job.model, job.model.control
    if not model.control_is_complete:
        raise ShiftFitError(
            f"The model keeps only {MAX_STORED_POINTS:,} of its points, so its control cannot be "
            "exported. Export a PROJ pipeline or tinshift JSON."
        )
    wkt = " ".join(model.frames.target.wkt.split())
    numbers = np.concatenate([control.target, control.source]).T.tolist()
    lines = [f"#CRS: {wkt}"] * bool(wkt) + ["mapX,mapY,sourceX,sourceY,enable"]
    lines += [
        ",".join([*map(repr, row), str(int(role == Role.control))])
        for row, role in zip(numbers, control.roles)
    ]
    text = "\n".join(lines) + "\n"
    pairs = read_pairs([read_sheet("export.points", text.encode(), "utf_8", unwatched)])
    error = max(
        np.abs(pairs.source - control.source).max(), np.abs(pairs.target - control.target).max()
    )
    caveat = (
        f"This holds the control, not the model ({model.name}): the Georeferencer fits its own, "
        "without weights, correction or hull."
    )
    return Draft(text, float(error), "Load it in the Georeferencer as GCP points.", (caveat,))
