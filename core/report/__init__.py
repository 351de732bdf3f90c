"""The verdict, the HTML reports and their charts."""

from .html import check_report, fit_report

__all__ = ["check_report", "fit_report"]
