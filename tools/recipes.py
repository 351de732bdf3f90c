"""Running what the docs show, for the tests and the benchmarks."""

from __future__ import annotations

import os
import re
import subprocess
import sys
from pathlib import Path

from .session import ROOT


def code_blocks(page: str, language: str) -> list[str]:
    """The fenced blocks of one language on a page of the docs."""
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text("utf-8"), re.S | re.M)


def psql(script: str) -> str:
    """Run SQL on the server that tools/with-postgis started."""
    if not os.environ.get("PGHOST", "").startswith("/"):
        raise RuntimeError("Run this under tools/with-postgis.")
    command = ["psql", "-X", "-q", "-At", "-v", "ON_ERROR_STOP=1"]
    done = subprocess.run(command, input=script, capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return done.stdout


def run_python(script: str, folder: Path) -> str:
    """Run a script in a folder, where it can import the checkout as `shiftfit`."""
    if not (folder / "shiftfit").exists():
        (folder / "shiftfit").symlink_to(ROOT)
    (folder / "script.py").write_text(script, "utf-8")
    done = subprocess.run(
        [sys.executable, "script.py"], cwd=folder, capture_output=True, text=True, check=False
    )
    if done.returncode:
        raise RuntimeError(done.stderr)
    return done.stdout
