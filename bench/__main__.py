"""python -m bench [PART ...]"""

import sys
import tempfile
import warnings
from importlib import import_module
from pathlib import Path

from tools.session import SHARED, start_qgis

_ON_REAL_DATA = ("accuracy", "blunders", "correction", "scans")
_ON_MADE_UP_DATA = ("fit", "inverse", "vector", "lists", "report", "raster", "jobs", "interfaces")

if __name__ == "__main__":
    start_qgis()
    warnings.simplefilter("ignore")
    for part in sys.argv[1:] or _ON_REAL_DATA + _ON_MADE_UP_DATA:
        if part in _ON_REAL_DATA and not SHARED.is_dir():
            print(f"\nSkipping {part}: the public control is not in {SHARED}.")
            continue
        with tempfile.TemporaryDirectory() as folder:
            import_module(f"bench.{part}").main(Path(folder))
