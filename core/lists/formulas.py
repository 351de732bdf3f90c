"""Text for CSV files, which a spreadsheet would otherwise run as a formula."""

from __future__ import annotations

from .numerals import is_number


def escape_formula(text: str) -> str:
    """Put an apostrophe before text that starts like a formula and is not a number."""
    risky = text.startswith(("=", "+", "-", "@", "\t", "\r")) and not is_number(text)
    return f"'{text}" if risky else text
