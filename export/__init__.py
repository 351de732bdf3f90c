"""Models in other programs' formats, each verified before it is written.

This package needs GDAL's Python bindings, for their PROJ, but not QGIS.
"""

from .exporter import export_model
from .job import Exported

__all__ = ["Exported", "export_model"]
