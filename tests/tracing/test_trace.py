import json
import sys
from pathlib import Path

TRACE = sys.executable, "-m", "clpy_runtime._cli", "trace"
ROOT = Path(__file__).parents[2]


def test_calls_from_c_are_decoded(run, c_program):
    done = run(*TRACE, "--", c_program(ROOT / "tests/checking/client.c"))
    lines = done.stderr.splitlines()

    def the(call):
        (line,) = {each for each in lines if each.startswith(f"{call}(")}
        return line

    assert done.stdout == "the end\n"
    assert "device_type=CL_DEVICE_TYPE_ALL" in the("clGetDeviceIDs")
    assert "flags=CL_MEM_WRITE_ONLY|CL_MEM_HOST_READ_ONLY, size=32" in the("clCreateBuffer")
    assert the("clCreateBuffer").endswith("32 bytes, 1 reference>")
    assert "global_work_size=[8], local_work_size=NULL" in the("clEnqueueNDRangeKernel")
    assert the("clReleaseKernel").endswith("references 1 -> 0, gone]")
    assert the("clReleaseContext").endswith("references 1 -> 0, still in use]")
    assert any(line.startswith("clGetDeviceInfo(...) = CL_INVALID_VALUE: ") for line in lines)


def test_a_failed_call_is_printed_once_with_its_reason(run, tmp_path):
    program = ROOT / "tests/programs/work_groups.py"
    assert run(*TRACE, "--output", tmp_path / "calls", "--", sys.executable, program).stderr == ""
    (line,) = (each for each in (tmp_path / "calls").read_text().splitlines() if "INVALID" in each)
    assert "local_work_size=[5]) = CL_INVALID_WORK_GROUP_SIZE: local_work_size" in line


def test_the_timeline_has_commands_waits_and_their_order(run, tmp_path):
    program = ROOT / "tests/programs/events.py"
    done = run(*TRACE, "--timeline", tmp_path / "t.json", "--", sys.executable, program)
    assert done.stdout.endswith("= 22\n")
    events = json.loads((tmp_path / "t.json").read_text())["traceEvents"]
    commands = {each["name"]: each for each in events if each.get("cat") == "command"}
    assert list(commands) == ["add", "twice", "CL_COMMAND_READ_BUFFER"]
    assert commands["add"]["ts"] + commands["add"]["dur"] <= commands["twice"]["ts"]
    waits = [each["name"] for each in events if each.get("cat") == "wait"]
    assert waits == ["clWaitForEvents", "clWaitForEvents", "clEnqueueReadBuffer"]
    names = {each["tid"]: each["args"]["name"] for each in events if each["ph"] == "M"}
    assert names[commands["add"]["tid"]].startswith("CommandQueue#")


def test_recording_a_timeline_changes_nothing_for_pyopencl(run, tmp_path):
    demo = ROOT / "examples/demo.py"
    done = run(*TRACE, "--timeline", tmp_path / "t.json", "--", sys.executable, demo)
    assert "the result is right" in done.stdout
    assert "arg_value=(int)(" in done.stderr
    assert "CL_INVALID_EVENT" not in done.stderr
