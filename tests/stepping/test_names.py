"""Kernels have their own names in gdb and perf, with no option given."""

import re
import shutil

import numpy as np
import pytest

from tests import running

SLOW = """
__attribute__((noinline)) int stir(int x) { return x * 31 + (x >> 3); }
kernel void churn(global int *out) {
    int x = out[get_global_id(0)];
    for (int i = 0; i < 1000000; i++) x = stir(x) * stir(x + i) / 3;
    out[get_global_id(0)] = x;
}
"""


def test_gdb_breaks_at_a_kernel_and_its_function_by_name(need, run, host):
    need("gdb")
    commands = ["set breakpoint pending on", "tbreak churn", "run", "break stir", "continue"]
    words = [word for command in commands for word in ("-ex", command)]
    output = run("gdb", "-nx", "-batch", "--readnever", *words, "--args", *host(SLOW)).stdout
    assert re.findall(r"[Bb]reakpoint \d, \w+ in (\w+) \(", output) == ["churn", "stir"]


def test_a_kernel_may_have_the_name_of_a_function_that_it_needs_from_c():
    source = "kernel void memset(global int *p) { for (int i = 0; i < p[999]; i++) p[i] = 0; }"
    values = np.full(1000, 900, np.int32)
    running.run(source, (1,), values, name="memset")
    assert values.tolist() == [0] * 900 + [900] * 100


def test_perf_names_a_kernel_after_the_program_has_ended(run, host, tmp_path):
    record = ["perf", "record", "-N", "-e", "cpu-clock:u", "-o", tmp_path / "data", "--"]
    if not shutil.which("perf") or run(*record, "true", status=None).returncode:
        pytest.skip("perf can't record here")
    run(*record, *host(SLOW, launches=2))
    report = run("perf", "report", "--stdio", "--sort", "symbol", "-i", tmp_path / "data").stdout
    assert "[.] churn" in report and "[.] stir" in report and "clpy_kernel" not in report
