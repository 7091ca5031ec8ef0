"""`clpy check`, CLPY_CHECK and the pytest plug-in, as their users meet them."""

import json
import sys
from pathlib import Path

import pytest

CLPY = sys.executable, "-m", "clpy_runtime._cli"
RACY_PROGRAM = Path(__file__).parents[2] / "tests/programs/races.py"


@pytest.fixture(scope="module")
def client(c_program):
    return c_program(Path(__file__).with_name("client.c"))


def test_a_c_program_runs_to_its_end_and_fails(run, client):
    done = run(*CLPY, "check", "--", client, status=1)
    assert done.stdout == "the end\n"
    assert done.stderr.startswith(
        "<source>:2:5: error: out-of-bounds write of 4 bytes in 'out' [out-of-bounds]\n"
        "    out[get_global_id(0) + 1] = 1;\n"
        "    ^\n"
        "  In kernel 'shift', by work-item (7), which is (7) in work-group (0).\n"
        "  It is at index 8 (byte 32) of the global argument 'out', which has 8 elements"
    )
    assert done.stderr.count("[out-of-bounds]") == 1
    assert "clGetDeviceInfo failed with CL_INVALID_VALUE" in done.stderr
    assert "an object from clCreateBuffer was never released" in done.stderr
    assert "clpy check: 1 error, 2 warnings\n  3 times in all at line 2" in done.stderr


def test_json_holds_the_facts_and_the_totals(run, client, tmp_path):
    run(
        *CLPY,
        "check",
        "--json",
        tmp_path / "r.json",
        "--",
        "sh",
        "-c",
        f"{client}; {client}",
        status=1,
    )
    document = json.loads((tmp_path / "r.json").read_text())
    assert (document["errors"], document["warnings"]) == (1, 2)
    expected = {"kind": "out-of-bounds", "line": 2, "column": 5, "kernel": "shift", "count": 6}
    expected |= {"work_item": [7], "object": "out", "index": 8, "object_size": 32}
    assert document["reports"][0].items() >= expected.items()


def test_warnings_alone_dont_fail_and_json_may_go_to_standard_output(run, client):
    done = run(*CLPY, "check", "--checks", "leaks,races", "--json", "--", client)
    document = json.loads(done.stdout.removeprefix("the end\n"))
    assert [report["kind"] for report in document["reports"]] == ["leak"]


@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("out-of-bounds:shift", 0),
        ("memory:sh*:2", 0),
        ("*:<source>:2", 0),
        ("race:shift", 1),
        ("*:shift:3", 1),
    ],
)
def test_suppressions(run, client, tmp_path, line, status):
    (tmp_path / "known").write_text(f"# reviewed\n\n{line}  # harmless\r\ncalls:clGet*\n")
    done = run(*CLPY, "check", "--suppressions", "known", "--", client, status=status, cwd=tmp_path)
    assert "failed-call" not in done.stderr


def test_the_default_suppressions_can_be_switched_off(run):
    script = """if 1:
        from clpy_runtime.api import *
        try:
            clGetDeviceInfo(clGetDeviceIDs()[0], 0x4000)
        except CLError:
            pass
    """
    program = "--", sys.executable, "-c", script
    assert "0 warnings" in run(*CLPY, "check", *program).stderr
    assert "1 warning" in run(*CLPY, "check", "--no-default-suppressions", *program).stderr


def test_mistakes_in_the_options_are_named(run, tmp_path):
    assert (
        "'speed' is not a check"
        in run(*CLPY, "check", "--checks", "speed", "true", status=2).stderr
    )
    (tmp_path / "known").write_text("\nrase:k\n")
    done = run(*CLPY, "check", "--suppressions", tmp_path / "known", "true", status=2)
    assert "known:2: expected KIND:PATTERN" in done.stderr


def test_a_programs_own_failure_is_passed_on(run):
    run(*CLPY, "check", "--", "sh", "-c", "exit 7", status=7)


def test_the_variable_alone_sets_the_status_too(run, client):
    done = run(client, env={"CLPY_CHECK": "all"}, status=1)
    assert done.stdout == "the end\n"
    assert "clpy check: 1 error, 2 warnings" in done.stderr
    done = run(sys.executable, RACY_PROGRAM, env={"CLPY_CHECK": "races"}, status=1)
    assert done.stdout.endswith("sound: 4096\n")


def test_with_checks_off_nothing_of_them_is_imported(run_python):
    script = f"""
        import runpy, sys
        sys.path.insert(0, {str(RACY_PROGRAM.parent)!r})
        runpy.run_path({str(RACY_PROGRAM)!r})
        tools = ("clpy_runtime.debug", "clpy_runtime.compiler.sanitizer")
        print([name for name in sys.modules if name.startswith(tools)])
    """
    assert run_python(script).endswith("[]\n")


USERS_TESTS = """
import pyopencl as cl

def launch(items):
    context = cl.Context(cl.get_platforms()[0].get_devices())
    program = cl.Program(context, "kernel void k(global int *a) { a[get_global_id(0)] = 1; }")
    buffer = cl.Buffer(context, cl.mem_flags.READ_WRITE, 32)
    program.build().k(cl.CommandQueue(context), (items,), None, buffer)

def test_overrun(): launch(9)
def test_fits(): launch(8)
def test_same_overrun(): launch(9)
"""


def test_the_plug_in_fails_just_the_tests_at_fault(run, tmp_path):
    (tmp_path / "test_user.py").write_text(USERS_TESTS)
    command = sys.executable, "-m", "pytest", "-q", "-p", "clpy_runtime._pytest_plugin"
    options = {"cwd": tmp_path, "env": {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": 1}}
    assert "3 passed" in run(*command, **options).stdout
    output = run(*command, "--clpy-check", status=1, **options).stdout
    assert "2 failed, 1 passed" in output
    assert "FAILED test_user.py::test_fits" not in output
    assert "out-of-bounds write of 4 bytes in 'a'" in output


def test_a_long_queue_holds_the_history_of_few_launches_at_a_time(run_python):
    script = """
        import numpy, resource
        from common import cl, session

        def peak(): return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss << 10

        with session() as s:
            buffer = s.buffer(numpy.ones(1 << 21, "i4"))
            kernel = s.kernel("kernel void k(global int *a) { a[get_global_id(0)] = 1; }", buffer)
            for launches in (1, 12):
                before = peak()
                for _ in range(launches):
                    cl.clEnqueueNDRangeKernel(s.queue, kernel, None, (1 << 21,), (64,))
                cl.clFinish(s.queue)
        print((peak() - before) / (8 << 20))
    """
    assert float(run_python(script, cwd=RACY_PROGRAM.parent, env={"CLPY_CHECK": "all"})) < 10
