"""The HTML reports of a fit and of a check."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict
from itertools import accumulate
from typing import Any

from ..accuracy.check import Check
from ..accuracy.residuals import W_CRITICAL
from ..fitting.result import Fit
from ..models.formula import formula
from ..models.model import Model
from ..progress import Progress, unwatched
from .maps import error_map, residual_charts
from .page import render
from .parameters import parameter_lines
from .point_table import check_table, control_table
from .score_charts import score_charts
from .shown import Result, parts_of
from .verdict import check_verdict, finding_lines, verdict

_MOST_BLUNDERS = 5000
_MOST_MAPPED = 20_000  # Among more points, the expected error has finer detail than a chart shows.
_PAGE_ONE_CHARACTERS = 1900  # So much verdict and findings leaves room on A4 for the signature.


def fit_report(
    fit: Fit,
    provenance: Mapping[str, str] | None = None,
    progress: Progress = unwatched,
    *,
    project: str = "",
    author: str = "",
) -> str:
    """The report of a fit, as one page of HTML.

    `provenance` adds rows to the audit trail, such as the input's name. `progress` is called with
    the share done. `project` and `author` head the first page; without them, their lines are left
    empty, to be filled in by hand.
    """
    parts = parts_of(fit)
    sections = [
        {
            "suffix": suffix,
            "fit": part,
            "points": control_table(part),
            "check_points": part.check and check_table(part.check, part),
            "score_charts": score_charts(part),
            "alternatives": part.alternatives(progress),
        }
        for suffix, part in parts.items()
    ]
    is_too_dense = fit.model.kind != "curve" and fit.model.accuracy.points > _MOST_MAPPED
    settings = asdict(fit.options)
    if fit.heights:
        settings["vertical_tolerance"] = fit.heights.options.tolerance
    return _render(
        "fit.html",
        fit,
        provenance,
        project=project,
        author=author,
        verdict=verdict(fit),
        sections=sections,
        is_too_dense=is_too_dense,
        error_maps=[
            error_map(part.error_field, suffix)
            for suffix, part in parts.items()
            if part.error_field and not is_too_dense
        ],
        parameters=parameter_lines(fit),
        settings=settings,
        most_blunders=_MOST_BLUNDERS,
        w_critical=W_CRITICAL,
    )


def check_report(
    check: Check,
    provenance: Mapping[str, str] | None = None,
    *,
    project: str = "",
    author: str = "",
) -> str:
    """The report of an independent check. The other arguments are those of `fit_report`."""
    return _render(
        "check.html",
        check,
        provenance,
        project=project,
        author=author,
        verdict=check_verdict(check),
        sections=[
            {"suffix": suffix, "check": part, "check_points": check_table(part)}
            for suffix, part in parts_of(check).items()
        ],
    )


def _render(
    template: str, result: Result, provenance: Mapping[str, str] | None, **more: Any
) -> str:
    model, parts, findings = result.model, parts_of(result).items(), finding_lines(result)
    room = _PAGE_ONE_CHARACTERS - sum(map(len, more["verdict"].values()))
    on_page_one = sum(total <= room for total in accumulate(map(len, findings)))
    return render(
        template,
        model=model,
        kind="site" if model.heights else model.kind,
        formulas={suffix: formula(part.model) for suffix, part in parts},
        trail={"Model checksum": model.checksum, **_frames(model), **(provenance or {})},
        findings=findings[:on_page_one],
        further_findings=findings[on_page_one:],
        maps=[plot for suffix, part in parts for plot in residual_charts(part, suffix)],
        **more,
    )


def _frames(model: Model) -> dict[str, str]:
    """The CRSs and their units. One without a code is given in full."""
    sides = [("Source", model.frames.source), ("Target", model.frames.target)]
    lines = {}
    for side, frame in sides[: {"transformation": 2, "surface": 1, "curve": 0}[model.kind]]:
        facts = [frame.label, f"unit: {frame.unit or 'not stated'}"]
        if frame.wkt and not frame.code:
            facts.append(frame.wkt)
        lines[f"{side} CRS"] = "; ".join(facts)
    return lines
