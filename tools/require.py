"""Install the Python packages that are missing into a folder: require.py FOLDER NAME..."""

from __future__ import annotations

import shutil
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

_DISTRIBUTIONS = {
    "xdist": "pytest-xdist",
    "sklearn": "scikit-learn",
    "distributed": "dask[dataframe,distributed]",
}


def require(folder: str, names: list[str]) -> None:
    """Install with pip, holding numpy at the version that QGIS was built against."""
    missing = [_DISTRIBUTIONS.get(name, name) for name in names if not find_spec(name)]
    if not missing:
        return
    import numpy

    # QGIS's Python may lack pip. Any other pip can install for it.
    pip = (
        [sys.executable, "-m", "pip"] if find_spec("pip") else ["pip3", "--python", sys.executable]
    )
    with tempfile.TemporaryDirectory() as scratch:
        constraints = Path(scratch, "constraints.txt")
        constraints.write_text(f"numpy=={numpy.__version__}\n")
        options = ["--quiet", "--upgrade", "--target", folder, "--constraint", str(constraints)]
        subprocess.run([*pip, "install", *options, *missing], check=True)
    # pip brings a copy of numpy along, which would hide the one that QGIS's users have.
    for copy in Path(folder).glob("numpy*"):
        shutil.rmtree(copy)


if __name__ == "__main__":
    require(sys.argv[1], sys.argv[2:])
