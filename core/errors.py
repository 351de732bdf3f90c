"""The exceptions that ShiftFit raises on purpose."""


class ShiftFitError(Exception):
    """Bad input or an unsafe request. The message names the thing, the cause and the remedy."""


class OutsideError(ShiftFitError):
    """Points lie outside the area in which the model holds."""
