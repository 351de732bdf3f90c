"""The HTML reports: each one file that needs no network and runs no script."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from ..accuracy.check import Check
from ..accuracy.residuals import W_CRITICAL
from ..arrays import Floats, Indices, lengths
from ..control.control import Control, Role, Roles
from ..fitting.result import Fit
from ..models.formula import formula
from ..models.model import Model
from ..progress import Progress, unwatched
from ..wording import figure
from .charts import error_chart, residual_charts, score_charts
from .verdict import check_verdict, describe, parameter_lines, verdict

MOST_LISTED = 200
_MOST_BLUNDERS = 5000
_LONGEST_ID = 80


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["figure"] = lambda value, unit="": (
        figure(value, unit) if value is not None and np.isfinite(value) else "n/a"
    )
    return environment


def fit_report(
    fit: Fit, provenance: Mapping[str, str] | None = None, progress: Progress = unwatched
) -> str:
    """The report of a fit. `provenance` adds rows to the audit trail, such as the input's name."""
    model, points = fit.model, fit.points
    maps = residual_charts(model, fit.control, points.roles, points.residuals)
    if fit.error_field:
        maps.append(error_chart(fit.error_field))
    rows = _listed(np.flatnonzero(points.roles != Role.check), points.loo, points.residuals)
    extras = np.array([lengths(points.loo.T), points.redundancy, points.w_test, points.mdb]).T
    unit = model.frames.error_unit
    return _render(
        "fit.html",
        model,
        provenance,
        fit=fit,
        check=fit.check,
        check_points=fit.check and _check_points(fit.check),
        verdict=verdict(fit),
        findings=fit.findings,
        blunders=fit.blunders[:_MOST_BLUNDERS],
        score_charts=score_charts(fit),
        maps=maps,
        alternatives=fit.alternatives(progress),
        parameters=fit.parameters and parameter_lines(fit.parameters, unit),
        points=_table(fit.control, points.roles, rows, points.residuals[rows], extras[rows]),
        unlisted=int((points.roles != Role.check).sum()) - len(rows),
        settings=asdict(fit.options),
        w_critical=W_CRITICAL,
    )


def check_report(check: Check, provenance: Mapping[str, str] | None = None) -> str:
    """The report of an independent check."""
    model = check.model
    summary = {"Model": f"The model is {describe(model)}.", **check_verdict(check)}
    return _render(
        "check.html",
        model,
        provenance,
        check=check,
        check_points=_check_points(check),
        verdict=summary,
        findings=check.findings,
        maps=residual_charts(model, check.control, check.points.roles, check.points.residuals),
    )


def _render(template: str, model: Model, provenance: Mapping[str, str] | None, **parts: Any) -> str:
    return (
        _templates()
        .get_template(template)
        .render(
            model=model,
            unit=model.frames.error_unit,
            formula=formula(model),
            trail={**_frames(model), **(provenance or {})},
            **parts,
        )
    )


def _frames(model: Model) -> dict[str, str]:
    """The CRSs and their units. One without a code is given in full."""
    frames = model.frames
    sides = {"Source": frames.source, "Target": frames.target}
    count = {"transformation": 2, "surface": 1, "curve": 0}[model.kind]
    return {
        f"{side} CRS": f"{frame.label}; unit: {frame.unit or 'not stated'}"
        + f"; {frame.wkt}" * bool(frame.wkt and not frame.code)
        for side, frame in list(sides.items())[:count]
    }


def _listed(rows: Indices, *errors: Floats) -> Indices:
    """All the rows in their order or, if they are many, the worst, worst first."""
    if len(rows) <= MOST_LISTED:
        return rows
    sizes = np.fmax.reduce([lengths(error[rows].T) for error in errors])
    return rows[np.argsort(-np.nan_to_num(sizes))[:MOST_LISTED]]


def _check_points(check: Check) -> list[dict[str, Any]]:
    rows = _listed(check.rows, check.points.residuals)
    empty = np.empty((len(rows), 0))
    return _table(check.control, check.points.roles, rows, check.points.residuals[rows], empty)


def _table(
    control: Control, roles: Roles, rows: Indices, residuals: Floats, extras: Floats
) -> list[dict[str, Any]]:
    coordinates = np.concatenate([control.source[:, rows], control.target[:, rows]]).T
    return [
        {
            "id": control.id(row)[:_LONGEST_ID],
            "role": Role(roles[row]).name,
            "coordinates": ["" if np.isnan(value) else f"{value:.12g}" for value in place],
            "figures": [*errors, *more],
        }
        for row, place, errors, more in zip(
            rows.tolist(), coordinates.tolist(), residuals.tolist(), extras.tolist()
        )
    ]
