"""The real programs."""

import json
import os
import subprocess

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
