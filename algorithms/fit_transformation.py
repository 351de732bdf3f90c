"""shiftfit:fit"""

from __future__ import annotations

from collections.abc import Iterator

from .framework import control_parameters as shared
from .framework import fit_parameters as settings
from .framework import parameters as p
from .framework.base import Definition
from .framework.fit_base import FitAlgorithm


class FitTransformation(FitAlgorithm):
    """Fits a transformation to points that are known in two frames.

    It screens for blunders, tries shift, rigid, Helmert, conformal, polynomial and projective
    models, and chooses on points that the fit has not seen. The model holds inside the hull of the
    control. Heights are left alone; 'Fit site' fits them too.

    The control can be points with target or shift fields, lines from source to target, or a plain
    table. The output of 'Import control' and 'Match control' needs no settings.
    """

    ID = "fit"
    TITLE = "Fit transformation"
    TAGS = (
        "georeference,gcp,control points,helmert,affine,polynomial,conformal,projective,datum,"
        "rubber sheet,residuals"
    )
    EXAMPLE = (
        "INPUT=control.csv SOURCE_CRS=EPSG:2393 TARGET_CRS=EPSG:3067 REPORT=report.html "
        "MODEL=model.json"
    )
    KIND = "transformation"

    def inputs(self) -> Iterator[Definition]:
        yield p.layer("INPUT", "Control", "Points, link lines or a table: a row for each pair.")
        yield from shared.target_fields()
        yield p.crs("target")
        yield p.text("UNIT", "Unit of the target", "Such as m or ft, for a target without a CRS.")
        yield settings.kind()
        yield settings.correction()
        yield from p.advanced(*shared.source_and_shift_fields(), p.crs("source"))
