"""The frame that every report shares: one file that needs no network and runs no script."""

from __future__ import annotations

import math
from datetime import date
from functools import cache
from pathlib import Path
from typing import Any

from ..wording import figure


def render(template: str, *, project: str = "", author: str = "", **parts: Any) -> str:
    """Fill a template that extends `page.html`, which heads it with project, author and date."""
    heading = {"Project": project, "Author": author, "Date": date.today().isoformat()}
    return _environment().get_template(template).render(heading=heading, **parts)


@cache
def _environment() -> Any:
    import jinja2  # Only a report needs it; the log shows the verdict without.

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["figure"] = _figure
    return environment


def _figure(value: float | None, unit: str = "") -> str:
    return figure(value, unit) if value is not None and math.isfinite(value) else "n/a"
