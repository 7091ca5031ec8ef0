"""Run a kernel on NumPy arrays in one call, with no host code. docs/lab.md has examples.

run = launch("kernel void twice(global int *a) { a[get_global_id(0)] *= 2; }", {"a": [1, 2]}, 2)
assert run.outputs["a"].tolist() == [2, 4] and not run.reports
"""

from clpy_runtime.lab._launch import launch
from clpy_runtime.lab._run import Run

__all__ = ["Run", "launch"]
