"""Run a row on each runtime in turn. A row has each runtime's figures in seconds, or its error."""

import json
import re
import shutil
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from benchmarks import processes

ROOT = Path(__file__).parents[2]


@dataclass
class Run:
    outcome: processes.Outcome
    kernels: dict[str, float]  # The seconds of all the launches of each.


@dataclass
class Lab:
    runtimes: dict[str, str]
    layer: Path
    suites: Path | None
    timeout: float

    def measure_library(self, library, names):
        rows = {name: {} for name in names}
        command = [sys.executable, "-m", "benchmarks.real.libraries", *names]
        for label in self.runtimes:
            with tempfile.TemporaryDirectory() as home:
                environment = self._environment(label, Path(home))
                outcome = processes.run(command, environment, ROOT, self.timeout)
            found = dict(map(json.loads, re.findall("(?m)^figures: (.*)", outcome.output)))
            for name, row in rows.items():
                row[label] = found.get(name) or _failure(outcome)
        return rows

    def measure_program(self, program):
        runs = {label: [] for label in self.runtimes}
        with tempfile.TemporaryDirectory() as scratch:
            self._set_up(program, Path(scratch, "original"))
            homes = {label: Path(scratch, "homes", label) for label in self.runtimes}
            for home in homes.values():
                shutil.copytree(Path(scratch, "original"), home, symlinks=True)
            for number in range(program.runs):
                for place, (label, home) in enumerate(homes.items()):
                    # A peer counts even if it is wrong, so it is spared a slow check.
                    checks = program.checks_on_request and (number, place) == (1, 0)
                    if not any(map(_has_failed, runs[label])):
                        runs[label].append(self._run(program, label, home, checks))
        return {program.name: {label: _figures(program, runs[label]) for label in runs}}

    def _set_up(self, program, home):
        folder = home / program.built
        if program.built:
            unused = shutil.ignore_patterns(".git", "data")
            shutil.copytree(self.suites / program.built, folder, ignore=unused)
        for name, make in program.files.items():
            path = (folder / name).resolve()
            path.parent.mkdir(parents=True, exist_ok=True)
            make(path)

    def _run(self, program, label, home, checks):
        times = home / "times"
        times.write_text("")
        environment = self._environment(label, home) | program.variables
        environment |= {"OPENCL_LAYERS": str(self.layer), "TIMER_LAYER_OUTPUT": str(times)}
        environment |= {"CHECK": "1"} if checks else {}
        built = self.suites and self.suites / program.built
        command = [word.format(built=built) for word in program.command.split()]
        outcome = processes.run(command, environment, home / program.built, self.timeout)
        lines = map(str.split, times.read_text().splitlines())
        return Run(outcome, {kernel: float(seconds) for kernel, seconds in lines})

    def _environment(self, label, home):
        (cache := home / "cache").mkdir(exist_ok=True)
        return processes.environment(label, self.runtimes[label], cache) | {
            "TMPDIR": str(cache),
            "OMP_NUM_THREADS": "1",
            "OPENCV_OPENCL_DEVICE": ":CPU:0",
        }


def _has_failed(run):
    """Some of the programs end with a status of their own when all is well."""
    return run.outcome.status < 0 or not run.kernels


def _failure(outcome):
    return {"error": f"status {outcome.status}: {' '.join(outcome.output.split())[-200:]}"}


def _figures(program, runs):
    cold, last = runs[0].outcome, runs[-1].outcome
    if _has_failed(runs[-1]):
        return _failure(last)
    kernels = {
        name: min(run.kernels[name] for run in runs if name in run.kernels)
        for name in runs[-1].kernels
    }
    steady = sum(kernels.values())
    if program.hashes:
        speeds = re.findall(r"(?m)^\d+:\d+:\S+:([\d.]+)$", cold.output + last.output)
        if not (speed := max(map(float, speeds), default=0)):
            return _failure(last)
        steady = program.hashes / speed
    return {
        "steady": steady,
        "cold": cold.seconds,
        "warm": last.seconds,
        "cold_cpu": cold.cpu_seconds,
        "cold_peak_mb": cold.peak_megabytes,
        "warm_peak_mb": last.peak_megabytes,
        "is_right": _is_right(program, runs),
        "kernels": kernels,
    }


def _is_right(program, runs):
    """None if the program doesn't say."""
    if program.wrong and any(re.search(program.wrong, run.outcome.output) for run in runs):
        return False
    if not program.right:
        return None
    said = [bool(re.search(program.right, run.outcome.output)) for run in runs]
    return (any(said) or None) if program.checks_on_request else all(said)
