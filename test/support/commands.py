"""The real programs."""

import json
import os
import shlex
import subprocess
from html import unescape

from tools.session import ROOT


def call(*command, check=True, **options):
    done = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, timeout=300, **options
    )
    assert not (check and done.returncode), done.stdout[-2000:] + done.stderr[-2000:]
    return done


class Installation:
    """qgis_process, with the plugin installed from its ZIP in a scratch profile."""

    def __init__(self, profile):
        self.environment = {**os.environ, "QGIS_CUSTOM_CONFIG_PATH": str(profile)}
        call(ROOT / "tools" / "install-plugin", env=self.environment)

    def attempt(self, algorithm, check=False, **parameters):
        arguments = [f"{name}={value}" for name, value in parameters.items()]
        command = ["qgis_process", "--json", "run", algorithm, "--", *arguments]
        return call(*command, check=check, env=self.environment)

    def run(self, algorithm, **parameters):
        return json.loads(self.attempt(algorithm, check=True, **parameters).stdout)["results"]


def redo(installed, report, label="Command", **changes):
    """Run a command from a report's audit trail."""
    command = shlex.split(unescape(report.split(f"<dt>{label}</dt><dd>")[1].split("<")[0]))
    arguments = dict(word.split("=", 1) for word in command[4:])
    return installed.run(command[2], **{**arguments, **changes})
