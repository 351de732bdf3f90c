"""python -m bench [PART ...]"""

import sys
import tempfile
import warnings
from importlib import import_module
from pathlib import Path

from tools.session import SHARED, start_qgis

PARTS = (
    "scans",
    "accuracy",
    "blunders",
    "correction",
    "fit",
    "vector",
    "raster",
    "interfaces",
    "scale",
)
_NEED_DATA = ("scans", "accuracy", "blunders", "correction")

if __name__ == "__main__":
    start_qgis()
    warnings.simplefilter("ignore")
    for part in sys.argv[1:] or PARTS[:-1]:
        if part in _NEED_DATA and not SHARED.is_dir():
            print(f"\nSkipping {part}: the national sets are not in {SHARED}.")
            continue
        with tempfile.TemporaryDirectory() as folder:
            import_module(f"bench.{part}").main(Path(folder))
