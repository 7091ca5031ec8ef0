"""A folder outside the repository for the clients' packages, downloads and logs."""

import os
import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]


class Workshop:
    def __init__(self, folder, environment, venv="venv"):
        self.folder = folder
        self.python = folder / venv / "bin/python"
        # A Python client runs the platform in its own interpreter, which must be able to import it.
        self.environment = environment | {"PYTHONPATH": str(ROOT)}
        (folder / "logs").mkdir(parents=True, exist_ok=True)

    def pip(self, *arguments):
        if not self.python.exists():
            subprocess.run([sys.executable, "-m", "venv", self.python.parents[1]], check=True)
        subprocess.run([self.python, "-m", "pip", "--quiet", *arguments], check=True)

    def install(self, *packages):
        project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
        self.pip("install", *project["dependencies"], *packages)

    def conda_environment(self, name, *packages):
        """The folder of an environment with these packages from conda-forge."""
        prefix = self.folder / name
        if not prefix.exists():
            create = ["micromamba", "create", "--quiet", "--yes", "--channel", "conda-forge"]
            command = [*create, "--prefix", prefix, *packages]
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return prefix

    def log(self, name):
        return self.folder / f"logs/{name}.log"

    def run(self, name, *command, variables=None):
        """Run it on the platform and add to the log. Returns whether it passed, and the last line.

        A variable whose value is None is unset.
        """
        environment = self.environment | (variables or {})
        with self.log(name).open("a") as log:
            status = subprocess.run(
                list(map(os.fspath, command)),
                cwd=self.folder,
                env={name: value for name, value in environment.items() if value is not None},
                stdout=log,
                stderr=log,
            ).returncode
        lines = self.log(name).read_text(errors="replace").splitlines()
        return status == 0, lines[-1] if lines else f"exit status {status}"
