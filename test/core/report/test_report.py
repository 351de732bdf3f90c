import re
import sys
from dataclasses import replace
from datetime import date
from html.parser import HTMLParser

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shiftfit.core import check_model, fit_curve, fit_site, fit_surface, fit_transformation
from shiftfit.core.options import CRITERIA
from shiftfit.core.report.html import check_report, fit_report
from shiftfit.core.report.maps import residual_charts
from shiftfit.core.report.point_table import control_table
from shiftfit.core.report.score_charts import score_charts
from shiftfit.core.report.verdict import check_verdict, verdict
from shiftfit.core.wording import Finding, figure
from support.commands import call
from support.truth import bend, control, exact_model, height, inside, noise, rippled, scattered
from tools.session import ROOT


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html.split("</style>")[1])

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)

    def handle_data(self, data):
        self.text += data


FITS = {
    "polynomial": lambda: fit_transformation(*control()),
    "corrected": lambda: fit_transformation(*rippled(), correction="exact"),
    "conformal": lambda: fit_transformation(*control(), kind="conformal"),
    "projective": lambda: fit_transformation(*control(9), kind="projective"),
    "exact shift": lambda: fit_transformation(scattered(9), scattered(9) + 1),
    "two points": lambda: fit_transformation([(0, 0), (9, 0)], [(1, 1), (1, 30)]),
    "one point": lambda: fit_transformation([(0, 0)], [(1, 1)], kind="shift"),
    "line": lambda: fit_transformation(np.c_[range(9), range(9)], np.c_[range(9), noise(9)]),
    "surface": lambda: fit_surface(scattered(30), height(scattered(30)) + noise(30)),
    "zeros": lambda: fit_surface(scattered(30), np.zeros(30)),
    "curve": lambda: fit_curve(range(12), np.arange(12) ** 2 + noise(12)),
}


@pytest.mark.parametrize("name", FITS)
def test_every_kind_of_fit_gets_a_whole_offline_report(name):
    fit = FITS[name]()
    html = fit_report(fit)
    page = Page(html)
    assert page.tags.count("svg") >= 3
    assert not re.search(r"<script|src=|href=|url\(|\bnan\b|\binf\b|\bNone\b", html)
    assert page.text.index("ShiftFit chose") < page.text.index("Scores")
    for text in (*CRITERIA, *(s.model for s in fit.scores), *(f.message for f in fit.findings)):
        assert text in page.text


@pytest.mark.parametrize("name", ["polynomial", "surface", "curve"])
def test_the_printed_formula_reproduces_the_model(name):
    fit = FITS[name]()
    formula = re.search(r"<pre>(.*?)</pre>", fit_report(fit), re.S)[1]
    values = dict(zip("xy", fit.control.source))
    exec(
        re.sub(r"\n +", " ", formula.replace("In plain powers of x:\n", "")).replace("^", "**"),
        values,
    )
    names = {"polynomial": "XY", "surface": ["value"], "curve": "y"}[name]
    expected = fit.model.formula(fit.control.source)
    assert np.array([values[n] for n in names]) == pytest.approx(expected, abs=1e-8)


def test_users_text_stays_text():
    source, target = control()
    target[:3] += [(9, 0), (0, 7), (-5, 5)]
    ids = ["<b>", "$x$", "</svg><i", *range(47)]
    fit = fit_transformation(source, target, ids=ids)
    html = fit_report(fit, {"Input": "<u>=1+1"}, project="</title><s>", author="<em>")
    page = Page(html)
    assert not {"b", "u", "s", "em"} & set(page.tags) and html.count("</title>") == 1
    assert all(text in page.text for text in (*ids[:3], "<u>=1+1"))


def test_no_redundancy_is_not_reported_as_zero_error():
    assert "No accuracy can be stated" in fit_report(FITS["two points"]())


def test_a_report_of_100000_points_stays_small_and_lists_the_worst():
    source, target = control(100_000)
    target[77_776] += 5
    html = fit_report(fit_transformation(source, target))
    assert len(html.encode()) < 1e6 and ">77777<" in html


def test_a_check_gets_its_own_report():
    check = check_model(exact_model(), inside(30), bend(inside(30)) + 0.1, tolerance=0.1)
    text = Page(check_report(check)).text
    assert all(word in text for word in ("FAILED", "NSSDA: tested", "ASPRS 2023", "Bias x"))


def test_a_fit_whose_marks_cannot_be_left_out_is_reported_without_a_map():
    source, target = control(4, degree=1)
    options = {"criterion": "holdout", "kind": "polynomial", "sigma": [100, 1e-3, 1e-3, 1e-3]}
    assert "polynomial of degree 1" in fit_report(fit_transformation(source, target, **options))


def test_page_one_is_for_the_person_who_signs():
    fit = fit_transformation(*control(6, degree=1), tolerance=1)
    text = Page(fit_report(fit, project="Mill Lane", author="A. Surveyor")).text
    worst = f"{figure(fit.worst_residual.size)} target units, at point {fit.worst_residual.id}"
    order = ["Mill Lane", "A. Surveyor", date.today().isoformat(), "ShiftFit chose", worst]
    order += ["PASSED:", "Residuals and hull", "Signature", "Points\n", "Audit trail", "AICc"]
    assert sorted(order, key=text.index) == order
    assert fit.model.checksum in text


def test_findings_that_would_push_the_signature_off_page_one_follow_it():
    findings = tuple(Finding("long", f"Finding {n}." + " word" * 80) for n in range(8))
    text = Page(fit_report(replace(FITS["polynomial"](), diagnose=lambda fit: findings))).text
    order = ["Finding 0.", "further findings below", "Signature", "Finding 7.", "Points\n"]
    assert sorted(order, key=text.index) == order
    assert all(text.count(finding.message) == 1 for finding in findings)


def test_points_past_the_limit_are_marked_and_a_high_w_test_is_named():
    source, target = control()
    target[20, 0] += 0.07
    fit = fit_transformation(source, target, tolerance=1, max_residual=0.04)
    notes = {row.id: row.note for row in control_table(fit).rows if row.note}
    assert notes == {"21": "over limit, w-test"}
    lines = verdict(fit)
    assert f"21 ({fit.points.w_test[20]:.1f})" in lines["w-test"]
    assert lines["Tolerance"].startswith("FAILED") and "21" in lines["Tolerance"]
    (plot,) = residual_charts(fit, "")
    assert dict(plot.paths)["past"].count("M") == 1


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.integers(0, 4), st.sampled_from([1e-3, 0.02, 3.0]), st.integers(0, 99))
def test_columns_have_fixed_decimals_and_show_the_coordinates_as_written(decimals, sd, seed):
    source, target = (side.round(decimals) for side in control(12, 1, sd, seed))
    fit = fit_transformation(source, target)
    cells = np.array([row.cells for row in control_table(fit).rows])
    for column in cells.T:
        assert len({len(cell.partition(".")[2]) for cell in column if cell}) <= 1
    assert (cells[:, :4].astype(float) == np.c_[source, target]).all()
    usual = np.median(np.hypot(*fit.points.loo.T))
    assert cells[:, 4:6].astype(float) == pytest.approx(fit.points.residuals, abs=usual / 10)


def test_an_exact_corrections_map_shows_the_left_out_errors():
    fit = FITS["corrected"]()
    (plot,) = residual_charts(fit, "")
    key = float(plot.labels[0][3].split()[0])
    assert plot.caption.startswith("Left-out errors")
    assert key == pytest.approx(np.quantile(np.hypot(*fit.points.loo.T), 0.9), rel=0.35)


def test_the_verdict_gives_the_bound_and_what_a_correction_would_gain():
    fit = fit_transformation(*rippled(), tolerance=1)
    lines = verdict(fit)
    expected, corrected = (
        figure(e, "target units") for e in (fit.expected_rmse, fit.corrected_rmse)
    )
    assert lines["Correction"] == f"With CORRECTION=auto, about {corrected} instead of {expected}."
    assert figure(fit.expected_bound) in lines["Expected error"]
    assert figure(fit.expected_bound) in lines["Tolerance"]
    assert "Correction" not in verdict(FITS["polynomial"]())


def test_without_a_tolerance_the_verdict_says_why_nothing_passed():
    judgement = verdict(FITS["polynomial"]())["Tolerance"]
    assert judgement.startswith("Not judged") and "tolerance" in judgement.lower()


def test_a_pass_says_what_it_did_not_judge():
    source = np.c_[scattered(12), np.zeros(12)]
    target = source + 50 + noise(source.shape)
    target[5, 0] += 3
    fit = fit_site(source, target, tolerance=0.1, max_residual=0.1)
    judgement = verdict(fit)["Tolerance"]
    assert judgement.startswith("PASSED") and "the excluded blunders aside" in judgement
    assert "The RMSE (height) was not judged" in judgement
    places = np.c_[inside(5), np.zeros(5)]
    check = check_model(fit.model, places, places + 50, tolerance=0.1)
    assert "The RMSE (height) was not judged" in check_verdict(check)["Tolerance"]
    both = fit_site(source, target, tolerance=0.1, vertical_tolerance=0.1)
    assert "not judged" not in verdict(both)["Tolerance"]


def test_each_family_has_its_own_line_in_the_chart():
    fit = FITS["polynomial"]()
    paths = dict(score_charts(fit)[0].paths)
    for style, families in (
        ("first dashed", "shift polynomial"),
        ("second dashed", "shift rigid helmert conformal"),
    ):
        scored = [s for s in fit.scores if s.family in families.split() and s.train_rmse]
        assert paths[style].count("L") == len(scored) - 1


def test_the_verdict_needs_no_jinja2():
    script = (
        "import sys; sys.modules['jinja2'] = None\n"
        "from tools.session import register_package; register_package()\n"
        "from shiftfit.core import fit_curve; from shiftfit.core.report.verdict import verdict\n"
        "print(verdict(fit_curve(range(9), range(9)))['Model'])"
    )
    assert "degree 1" in call(sys.executable, "-c", script, cwd=ROOT).stdout
