"""The coefficients for a spreadsheet, and the control for the Georeferencer."""

from __future__ import annotations

import csv
import io

import numpy as np

from ..core.arrays import Floats
from ..core.control.control import Role
from ..core.errors import ShiftFitError
from ..core.geometry.polynomial import Basis, Polynomial, exponents
from ..core.geometry.projective import Projective
from ..core.lists.formulas import escape_formula
from ..core.lists.reader import read_pairs
from ..core.lists.splitting import read_sheet
from ..core.models.formula import value_names
from ..core.models.model import MAX_STORED_POINTS
from .job import NO_HULL, Exported, Job
from .run_proj import pipeline, run_steps
from .steps import between_planes, steps_of

Row = tuple[object, ...]

_DIVISOR = "divisor"


def export_coefficients(job: Job) -> Exported:
    """One table: the formula, the CRSs, the normalisation, and a row for each coefficient.

    The items of a site's surface start with 'heights'.
    """
    parts = {"": job, "heights ": job.heights} if job.model.heights and job.heights else {"": job}
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(("item", "axis", "i", "j", "value"))
    for prefix, part in parts.items():
        writer.writerows((f"{prefix}{item}", *cells) for item, *cells in _rows(part))
    job.write(text.getvalue())
    rows = list(csv.DictReader(io.StringIO(text.getvalue())))
    departure = max(
        part.accept(part.departure(_by_stated_formula(rows, prefix, part.probes)))
        for prefix, part in parts.items()
    )
    return Exported(departure, "The row 'formula' says how to use the table.", (NO_HULL,))


def _rows(job: Job) -> list[Row]:
    model = job.model
    source_plane, _, target_plane = between_planes(model.mapping)
    basis, degree, sums = _sums(job)
    axes = "xy"[: basis.axes]
    terms = "value * u^i * v^j" if len(axes) == 2 else "value * u^i"
    clauses = [f"each axis = the sum over its coefficient rows of {terms}"]
    if _DIVISOR in sums:
        clauses[0] += f", divided by that of the {_DIVISOR}"
    clauses += [f"{u} = ({x} - centre {x}) / scale {x}" for u, x in zip("uv", axes)]
    labels = {
        "model": model.name,
        "source CRS": model.frames.source.label,
        "target CRS": model.frames.target.label,
    }
    if source_plane:
        clauses.append("x and y are longitude and latitude after the PROJ pipeline 'source plane'")
        labels["source plane"] = pipeline(steps_of(source_plane)).removeprefix("+")
    if target_plane:
        clauses.append("the PROJ pipeline 'target plane' turns X and Y into longitude and latitude")
        labels["target plane"] = pipeline(steps_of(target_plane)).removeprefix("+")
    labels = {"formula": "; ".join(clauses), **labels}
    rows: list[Row] = [(item, "", "", "", escape_formula(text)) for item, text in labels.items()]
    for item, values in (("centre", basis.centre), ("scale", basis.scale)):
        rows += [(item, axis, "", "", value) for axis, value in zip(axes, values[:, 0].tolist())]
    for axis, coefficients in sums.items():
        powers = zip(exponents(len(axes), degree), coefficients.tolist())
        rows += [("coefficient", axis, power[0], sum(power[1:]), c) for power, c in powers]
    return rows


def _sums(job: Job) -> tuple[Basis, int, dict[str, Floats]]:
    """The formula between the planes as polynomials: their basis, degree and coefficients."""
    source_plane, formula, _ = between_planes(job.model.mapping)
    names = value_names(job.model)
    if isinstance(formula, Projective):
        *numerators, divisor = np.roll(formula.matrix, 1, axis=1)
        scaled = formula.target.scale * numerators + formula.target.centre * divisor
        return formula.source, 1, {**dict(zip(names, scaled)), _DIVISOR: divisor}
    if not isinstance(formula, Polynomial):  # It stands between scalings, which it can absorb.
        points = source_plane(job.probes) if source_plane else job.probes
        formula = Polynomial.approximating(points, formula(points), max(job.model.degree, 1))
    return formula.basis, formula.degree, dict(zip(names, formula.coefficients))


def _by_stated_formula(rows: list[dict[str, str]], prefix: str, points: Floats) -> Floats:
    """Evaluate the table as a spreadsheet would: from its text, term by term."""

    def items(name: str) -> list[dict[str, str]]:
        return [row for row in rows if row["item"] == prefix + name]

    def through(plane: str, places: Floats) -> Floats:
        for row in items(plane):
            places = run_steps(row["value"].split(" +step ")[1:], places)[:2]
        return places

    centre, scale = (np.array([[float(r["value"])] for r in items(i)]) for i in ("centre", "scale"))
    unit = (through("source plane", points) - centre) / scale
    sums: dict[str, Floats] = {}
    for row in items("coefficient"):
        term = float(row["value"]) * unit[0] ** int(row["i"]) * unit[-1] ** int(row["j"])
        sums[row["axis"]] = sums.get(row["axis"], 0) + term
    divisor = sums.pop(_DIVISOR, 1)
    return through("target plane", np.array(list(sums.values())) / divisor)


def export_points(job: Job) -> Exported:
    """The control, with every point that the fit did not use disabled."""
    model, control = job.model, job.model.control
    if not model.control_is_complete:
        raise ShiftFitError(
            f"The model keeps only {MAX_STORED_POINTS:,} of its points, so its control cannot be "
            "exported. Export a PROJ pipeline or tinshift JSON."
        )
    wkt = " ".join(model.frames.target.wkt.split())
    numbers = np.concatenate([control.target, control.source]).T.tolist()
    lines = [f"#CRS: {wkt}"] if wkt else []
    lines.append("mapX,mapY,sourceX,sourceY,enable")
    lines += [
        ",".join([*map(repr, row), str(int(role == Role.control))])
        for row, role in zip(numbers, control.roles)
    ]
    text = "\n".join(lines) + "\n"
    pairs = read_pairs([read_sheet("export.points", text.encode(), "utf_8")])
    error = max(
        np.abs(pairs.source - control.source).max(), np.abs(pairs.target - control.target).max()
    )
    caveat = (
        f"This holds the control, not the model ({model.name}): the Georeferencer fits its own, "
        "without weights, correction or hull."
    )
    job.write(text)
    return Exported(job.accept(error), "Load it in the Georeferencer as GCP points.", (caveat,))
