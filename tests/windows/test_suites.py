"""The conformance suite, the random kernels and the benchmark's kernels, on Windows."""

import json
import os
import pickle
import subprocess
from pathlib import Path

from conformance.harness.platforms import NAME_VARIABLE, OURS
from tests.random_kernels.compare import Bench
from tests.random_kernels.isolation import WorkerLost
from tests.random_kernels.seeds import generate, setting_for

ROOT = Path(__file__).parents[2]
SEEDS = range(140)
SERVE = """
import pickle, sys
sys.path.append(sys.argv[1])
while sys.stdin.buffer.peek(1):
    function, arguments = pickle.load(sys.stdin.buffer)
    pickle.dump(function(*arguments), sys.stdout.buffer)
    sys.stdout.flush()
"""


class WindowsWorker:
    """It stands in for the process that runs kernels. Their twins still run on Linux."""

    def __init__(self, windows):
        variables = os.environ | windows.variables | {NAME_VARIABLE: OURS, "CLPY_CACHE": "off"}
        self._process = subprocess.Popen(
            [*windows.python_command, "-c", SERVE, windows.path(ROOT)],
            env={name: str(value) for name, value in variables.items() if value is not None},
            cwd=windows.folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )

    def call(self, function, *arguments):
        try:
            pickle.dump((function, arguments), self._process.stdin)
            self._process.stdin.flush()
            return pickle.load(self._process.stdout)
        except (EOFError, OSError, ValueError, pickle.PickleError) as error:
            raise WorkerLost(repr(error)) from None

    def stop(self):
        self._process.kill()
        self._process.wait()


def test_random_kernels_agree_with_gcc(windows):
    with Bench(dict(os.environ), kernel_worker=WindowsWorker(windows)) as bench:
        cases = list(map(generate, SEEDS))
        runs = zip(cases, map(setting_for, SEEDS), bench.expect(cases), strict=True)
        outcomes = {seed: bench.check(*run) for seed, run in zip(SEEDS, runs, strict=True)}
    assert {seed: each.fault for seed, each in outcomes.items() if each.fault} == {}


def test_the_benchmarks_kernels_are_right(windows):
    process = windows.python(ROOT / "benchmarks/wine.py", "--here", "--launches=1")
    assert len(json.loads(process.stdout)) == 20


def test_conformance(windows):
    process = windows.python(
        *("-m", "pytest", "-q", "-p", "no:cacheprovider", windows.path(ROOT / "conformance")),
        env={"OPENCL_HEADERS": windows.path("/usr/include"), "CLPY_CACHE": "off"},
        timeout=3500,
    )
    print(process.stdout.splitlines()[-1])
