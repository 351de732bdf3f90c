"""The settings of the fits, and of their reports."""

from __future__ import annotations

from collections.abc import Iterator

from qgis.core import QgsProcessingParameterDefinition as Parameter

from ...core import options
from ...core.options import Options
from . import parameters as p


def kind() -> Parameter:
    """The kind of transformation."""
    return p.choice(
        "KIND",
        "Kind of model",
        "auto lets all kinds compete. helmert keeps shapes; conformal keeps angles, as map "
        "projections do; projective suits an oblique photograph.",
        options.KINDS,
    )


def correction() -> Parameter:
    """Whether collocation is added to the formula."""
    return p.choice(
        "CORRECTION",
        "Correction of local distortion",
        "Adds collocation to the formula. auto keeps it where it lowers the expected error by over "
        "5%; smooth always adds it; exact also passes through the control. Not for curves.",
        options.CORRECTIONS,
    )


def value_fields() -> Iterator[Parameter]:
    """The fields of a surface's value: two heights, or else their difference."""
    yield p.field("FROM_FIELD", "Old height", "The height that the data has, for a surface.")
    yield p.field("TO_FIELD", "New height", "The height that it should get.")
    yield p.field("VALUE_FIELD", "Value", "In place of those two: the shift, new minus old.")


def height_fields() -> Iterator[Parameter]:
    """The fields of a site's heights."""
    for side, usual in (("source", "src_z"), ("target", "dst_z")):
        yield p.field(
            f"{side.upper()}_Z",
            f"{side.title()} height",
            f"A site's height in the {side} frame. Without it: a field named {usual}.",
        )


def base_grid() -> Parameter:
    """A geoid to fit on top of."""
    return p.raster(
        "BASE_GRID",
        "Geoid grid",
        "A raster of ellipsoidal minus levelled height, for heights that go from ellipsoidal to "
        "levelled. Only what it leaves is fitted, and the model file keeps the part that it needs.",
        optional=True,
    )


def vertical_tolerance() -> Parameter:
    """The accuracy that the job demands of a site's heights."""
    return p.number(
        "VERTICAL_TOLERANCE",
        "Tolerance of heights",
        "The RMSE that the job allows in a site's heights. If it is given, PASSED needs it too.",
    )


def point_settings() -> Iterator[Parameter]:
    """The limit for one point, and the switches of single points."""
    yield p.number(
        "MAX_RESIDUAL",
        "Tolerance of one point",
        "The largest residual that the job allows, in a site's heights too. Points past it are "
        "marked, and the fit does not pass.",
    )
    yield p.text(
        "OFF_IDS", "Points to switch off", "Ids, separated by commas. They only get a residual."
    )
    yield p.text(
        "CHECK_IDS",
        "Check points",
        "Ids, separated by commas. They are kept out of the fit, and test it.",
    )


def report_heading() -> Iterator[Parameter]:
    """What heads the report's first page."""
    yield p.text("PROJECT", "Project", "The job's name, for the report's first page.")
    yield p.text("AUTHOR", "Author", "Who did the job, for the report's first page.")


def survey_settings() -> Iterator[Parameter]:
    """The weights, the roles, and what becomes of blunders."""
    yield p.field(
        "SIGMA_FIELD",
        "Standard deviation",
        "Of one coordinate or value, in the unit of the errors. It weights the fit, the validation "
        "and the tests. Without it: a field named sigma, else equal weights.",
    )
    yield p.field(
        "ROLE_FIELD",
        "Role",
        "control, check (kept apart, to test the model) or off (only gets a residual). Without it: "
        "a field named role, else all is control.",
    )
    yield p.choice(
        "BLUNDERS",
        "Gross blunders",
        "exclude leaves them out, at most a fifth of the points; flag only names them.",
        options.BLUNDERS,
    )


def choice_settings() -> Iterator[Parameter]:
    """How the model is chosen."""
    default, most = Options(), options.MAX_DEGREE
    yield p.choice(
        "CRITERION",
        "Criterion",
        "How the degree is chosen. auto takes the least error expected inside the hull.",
        options.CRITERIA,
    )
    forced = "Equal lowest and highest degrees force a degree."
    yield p.number("MIN_DEGREE", "Lowest degree", forced, default.min_degree, 0, most)
    yield p.number("MAX_DEGREE", "Highest degree", forced, default.max_degree, 0, most)
    yield p.number(
        "VAL_FRACTION", "Share held out", "For the criterion holdout.", default.val_fraction, 0, 1
    )
    yield p.number("FOLDS", "Folds", "For the criterion kfold.", default.folds, 2, 1000)
    yield p.number("SEED", "Seed", "Of the random split for holdout and kfold.", default.seed)
    yield p.number(
        "MIN_GAIN",
        "Least gain",
        "For the criterion variance: the share by which a higher degree must lower it.",
        default.min_gain,
    )
    yield p.number(
        "MAX_CONDITION",
        "Greatest condition number",
        "A candidate whose centred and scaled design matrix exceeds this is vetoed.",
        default.max_condition,
        1,
    )
