import re

import numpy as np
import pytest
from osgeo import gdal

from support.commands import call
from support.layers import vertices
from tools.make_reference import reference
from tools.make_samples import new_frame
from tools.recipes import code_blocks, run_python
from tools.session import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.fixture(scope="module")
def tutorial(installed, tmp_path_factory):
    """The folder in which the tutorial has been followed."""
    folder = tmp_path_factory.mktemp("tutorial")
    call(
        "bash",
        "-ec",
        "".join(code_blocks("docs/tutorial.md", "sh")),
        cwd=folder,
        env=installed.environment,
    )
    return folder / "samples"


def test_the_tutorial_moves_the_parcels_to_their_true_places(qgis, tutorial):
    old = vertices(tutorial / "parcels.geojson")
    assert (
        np.abs(vertices(tutorial / "parcels_new.gpkg")[:, :2] - new_frame(old[:, :2])).max() < 0.02
    )
    assert vertices(tutorial / "parcels_raised.gpkg")[:, 2] - old[:, 2] == pytest.approx(
        0.26, abs=0.02
    )
    assert "a slip of 10 m" in (tutorial / "report.html").read_text("utf-8")


def test_the_tutorial_puts_the_scans_grid_lines_on_the_map_grid(tutorial):
    dataset = gdal.Open(str(tutorial / "map.tif"))
    west, size, *_ = dataset.GetGeoTransform()
    band = dataset.GetRasterBand(1)
    dark = ((band.ReadAsArray() < 130) & (band.GetMaskBand().ReadAsArray() > 0)).mean(axis=0) > 0.4
    eastings = west + size * (np.flatnonzero(dark) + 0.5)
    assert len(eastings) > 8 and np.abs((eastings + 250) % 500 - 250).max() < 8


def test_the_export_commands_and_every_algorithms_example_run(qgis, installed, tutorial):
    pages = ("exports", "whole-job", "algorithms")
    script = "".join(block for page in pages for block in code_blocks(f"docs/{page}.md", "sh"))
    printed = call("bash", "-ec", script, cwd=tutorial, env=installed.environment).stdout
    expected = vertices(tutorial / "parcels_new.gpkg")[:, :3]
    assert vertices(tutorial / "by_gdal.gpkg")[:, :3] == pytest.approx(expected, abs=1e-6)
    assert printed.count("Results") == script.count("qgis_process run") > 15


def test_the_python_examples_run(tmp_path):
    assert "Outside the hull" in run_python(
        "".join(code_blocks("docs/python.md", "python")), tmp_path
    )


def test_the_reference_is_up_to_date():
    assert (ROOT / "docs" / "algorithms.md").read_text("utf-8") == reference(), "run make docs"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\(([^)#:]+)[)#]", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
