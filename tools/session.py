"""The checkout as the package `shiftfit`, and a headless QGIS with its provider."""

from __future__ import annotations

import atexit
import importlib.util
import os
import shutil
import sys
import tempfile
from functools import cache
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
SHARED = Path(os.environ.get("SHIFTFIT_DATA", ROOT.parent / "shared" / "data"))
"""Public control that is not part of the project; see docs/benchmarks.md."""


def register_package() -> None:
    """Make the checkout importable as `shiftfit`, whatever its folder is called."""
    if "shiftfit" not in sys.modules:
        spec = importlib.util.spec_from_file_location("shiftfit", ROOT / "__init__.py")
        sys.modules["shiftfit"] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules["shiftfit"])


@cache
def start_qgis() -> Any:
    """Start QGIS in a scratch profile. The cache keeps all that must stay alive."""
    profile = os.environ["QGIS_CUSTOM_CONFIG_PATH"] = tempfile.mkdtemp(prefix="shiftfit-profile-")
    atexit.register(shutil.rmtree, profile, ignore_errors=True)
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    from qgis.core import QgsApplication

    application = QgsApplication([], True)
    application.initQgis()
    sys.path.append(str(Path(QgsApplication.pkgDataPath(), "python", "plugins")))
    from processing.core.Processing import Processing

    Processing.initialize()
    register_package()
    plugin = sys.modules["shiftfit"].classFactory(None)
    plugin.initGui()
    return application, plugin
