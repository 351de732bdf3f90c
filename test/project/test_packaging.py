import configparser
import re
import shutil
import sys
import zipfile

import pytest

from support.commands import call
from tools.make_zip import CONTENTS, make_zip
from tools.session import ROOT

REQUIRED = (
    "name qgisMinimumVersion description about version author email repository tracker homepage"
)


def test_the_zip_follows_the_plugin_repositorys_rules(tmp_path):
    make_zip(tmp_path / "plugin.zip")
    archive, metadata = zipfile.ZipFile(tmp_path / "plugin.zip"), configparser.ConfigParser()
    names = archive.namelist()
    metadata.read_string(archive.read("shiftfit/metadata.txt").decode())
    general = metadata["general"]
    assert (tmp_path / "plugin.zip").stat().st_size < 25e6
    assert {name.split("/")[0] for name in names} == {"shiftfit"}
    assert not [name for name in names if re.search(r"/test|/\.|\.pyc$", name)]
    assert {"shiftfit/LICENSE", "shiftfit/__init__.py", f"shiftfit/{general['icon']}"} <= set(names)
    assert (
        all(general[key] for key in REQUIRED.split()) and general["hasProcessingProvider"] == "yes"
    )
    assert f'version = "{general["version"]}"' in (ROOT / "pyproject.toml").read_text()


@pytest.mark.parametrize("route", ["wheel", "git URL"])
def test_an_install_outside_the_checkout_runs_the_main_job(route, tmp_path, monkeypatch):
    source = tmp_path / "a-clone"
    source.mkdir()
    for name in [*CONTENTS.split(), "pyproject.toml"]:
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, source / name)
    pip = [sys.executable, "-m", "pip", "--quiet"]
    if route == "wheel":
        call(*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, source)
        (package,) = tmp_path.glob("*.whl")
    else:
        git = ["git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        for command in (["init"], ["add", "."], ["commit", "-m", "All"]):
            call(*git, *command)
        package = f"git+{source.as_uri()}"
    call(*pip, "install", "--no-deps", "--target", tmp_path / "site", package)
    shutil.rmtree(source)

    monkeypatch.setenv("QGIS_CUSTOM_CONFIG_PATH", str(tmp_path / "profile"))
    monkeypatch.setenv("QGIS_PLUGINPATH", str(tmp_path / "site"))
    call("qgis_process", "plugins", "enable", "shiftfit")
    job = ["INPUT=shiftfit/samples/control.csv", "REPORT=report.html", "HULL=hull.gpkg"]
    assert (
        "polynomial 2"
        in call("qgis_process", "run", "shiftfit:fit", "--", *job, cwd=tmp_path / "site").stdout
    )
    script = (
        "import sys; sys.modules['qgis'] = sys.modules['osgeo'] = None\n"
        "from shiftfit.core import fit_curve; print(fit_curve(range(5), range(5)).best_degree)"
    )
    assert call(sys.executable, "-c", script, cwd=tmp_path / "site").stdout.strip() == "1"
