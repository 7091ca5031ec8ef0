"""Hosts in which a debugger, a sanitizer or another runtime also wants the process."""

import os
import signal
from pathlib import Path

import pytest

CLIENTS = Path(__file__).parent / "clients"
SOURCE = CLIENTS / "crowded.c"


@pytest.fixture(scope="module")
def host(c_program):
    return c_program(SOURCE)


@pytest.mark.parametrize("case", ["main exits", "block signals"])
def test_kernels_run_and_their_crashes_are_survived(run, host, case):
    assert run(host, case).stdout == "ok\n"


def test_a_one_shot_crash_handler_runs_once(run, host):
    assert run(host, "one-shot handler", status=-signal.SIGSEGV).stdout == "handled\n"


def test_under_gdb(need, run, host):
    need("gdb")
    output = run("gdb", "-nx", "-batch", "-ex", "run launch", "--readnever", host).stdout
    assert "ok\n" in output and "exited normally" in output


def test_address_sanitizer_has_no_complaint(run, c_program):
    options = {"ASAN_OPTIONS": "detect_leaks=0"}
    process = run(c_program(SOURCE, "-fsanitize=address"), "crash kernels", env=options)
    assert process.stdout == "ok\n" and "ASan" not in process.stderr


def test_openmp_pins_the_main_thread_and_the_device_keeps_its_cores(run, c_program):
    host = c_program(SOURCE, "-Wl,--no-as-needed", "-lgomp")
    bound = {"env": {"OMP_PROC_BIND": "true"}}
    assert run(host, "compute units", **bound).stdout == run(host, "compute units").stdout
    confine = {"preexec_fn": lambda: os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})}
    assert run(host, "compute units", **bound, **confine).stdout == "1\nok\n"


def test_the_jvm_still_gets_its_own_traps(need, run, c_program):
    need("java", "javac")
    library = c_program(SOURCE, "-shared", "-fPIC")
    assert run("java", CLIENTS / "Traps.java", library, cwd=library.parent).stdout == "6\n6\n"
