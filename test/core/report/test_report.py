import re
from html.parser import HTMLParser

import numpy as np
import pytest

from shiftfit.core import check_model, fit_curve, fit_surface, fit_transformation
from shiftfit.core.options import CRITERIA
from shiftfit.core.report.html import check_report, fit_report
from support.truth import bend, control, exact_model, height, inside, noise, rippled, scattered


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
    page = Page(fit_report(fit_transformation(source, target, ids=ids), {"Input": "<u>=1+1"}))
    assert not {"b", "u"} & set(page.tags)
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
