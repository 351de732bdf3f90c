"""ShiftFit: validated coordinate transformations from control points."""


def classFactory(iface: object) -> object:
    """The entry point that QGIS calls."""
    from .plugin import ShiftFitPlugin

    return ShiftFitPlugin()
