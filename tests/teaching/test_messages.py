"""Messages that a beginner can use, and docs that say what the code does."""

import inspect
import re
import shlex
import warnings
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from clpy_runtime import api as cl
from clpy_runtime import lab
from clpy_runtime._cli import _glossary, main
from clpy_runtime.api._misuse import blame
from clpy_runtime.api._registry import ENTRY_POINTS
from clpy_runtime.debug.checking.reports import KINDS

ROOT = Path(__file__).parents[2]
DATA = np.arange(8, dtype=np.float32)


@pytest.fixture(scope="module")
def w():
    with ExitStack() as stack:
        own, w = stack.enter_context, SimpleNamespace()
        (w.device,) = cl.clGetDeviceIDs()
        w.context = own(cl.clCreateContext(None, [w.device]))
        w.queue = own(cl.clCreateCommandQueueWithProperties(w.context, w.device))
        w.buffer = own(cl.clCreateBuffer(w.context, cl.CL_MEM_READ_WRITE, 32))
        w.event = own(cl.clEnqueueMarkerWithWaitList(w.queue, event=True))
        w.program = own(cl.clCreateProgramWithSource(w.context, "kernel void k(float x, int n) {}"))
        cl.clBuildProgram(w.program)
        w.kernel = own(cl.clCreateKernel(w.program, "k"))
        cl.clSetKernelArg(w.kernel, 0, 1)
        cl.clSetKernelArg(w.kernel, 1, 1)
        yield w


MISTAKES = {
    "size must be an integer or None, and is an array; did you mean its .nbytes?": lambda w: (
        cl.clCreateBuffer(w.context, cl.CL_MEM_COPY_HOST_PTR, DATA)
    ),
    "flags must be an integer, and is an array": lambda w: cl.clCreateBuffer(w.context, DATA),
    "each is a Device, and is a single value; put it in a list": lambda w: cl.clCreateContext(
        None, w.device
    ),
    "device_list must be": lambda w: cl.clBuildProgram(w.program, w.device),
    "event_list must be": lambda w: cl.clWaitForEvents(w.event),
    "event_wait_list must be": lambda w: cl.clEnqueueMarkerWithWaitList(w.queue, w.event),
    "size must be": lambda w: cl.clEnqueueReadBuffer(w.queue, w.buffer, True, 0, DATA, DATA),
    "global_work_size must be": lambda w: cl.clEnqueueNDRangeKernel(
        w.queue, w.kernel, None, [(8,)]
    ),
    "local_work_size must be": lambda w: cl.clEnqueueNDRangeKernel(
        w.queue, w.kernel, None, 8, [[4]]
    ),
    "properties must be a list or None": lambda w: cl.clCreateCommandQueueWithProperties(
        w.context, w.device, cl.CL_QUEUE_PROFILING_ENABLE
    ),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_wrong_kind_of_argument_names_the_parameter(w, message):
    with pytest.raises(cl.CLError, match=re.escape(message)) as raised:
        MISTAKES[message](w)
    assert isinstance(raised.value, TypeError) and raised.value.function.startswith("cl")


def test_every_annotation_can_be_judged_and_a_missing_argument_stays_pythons_own():
    for entry in ENTRY_POINTS.values():
        for name in inspect.signature(entry.function).parameters:
            others = dict.fromkeys(inspect.signature(entry.function).parameters)
            error = blame(entry.function, (), others | {name: DATA})
            assert error is None or " must be " in error.reason
    with pytest.raises(TypeError, match="missing 1 required"):
        cl.clFinish()


def test_a_numpy_scalar_of_the_other_kind_gets_a_warning(w):
    with pytest.warns(RuntimeWarning, match="int32.*`float x`.*np.float32") as caught:
        cl.clSetKernelArg(w.kernel, 0, np.int32(2))
    assert caught[0].filename == __file__
    with pytest.warns(RuntimeWarning, match="float32.*`int n`"):
        cl.clSetKernelArg(w.kernel, 1, np.float32(2))
    with warnings.catch_warnings(action="error"):
        for index, value in (0, np.float32(2)), (0, 2), (0, np.zeros(4, "u1")), (1, np.uint32(2)):
            cl.clSetKernelArg(w.kernel, index, value)


@pytest.mark.parametrize("page", ["api.md", "lab.md"])
def test_the_docs_examples_run(run_python, page):
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)
    assert examples
    run_python("".join(examples))


def test_the_docs_signatures_are_the_real_ones():
    text = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
    shown = re.findall(r"`(cl[A-Z]\w+|launch)\((\w+, [^`.]*)\)`", text)
    assert {"clSetKernelArg", "launch"} <= {name for name, _ in shown}
    for name, parameters in shown:
        real = inspect.signature(getattr(lab if name == "launch" else cl, name))
        bare = [each.replace(annotation=each.empty) for each in real.parameters.values()]
        assert f"({parameters})".replace('"', "'") == str(inspect.Signature(bare))


def test_the_docs_launch_prints_what_they_show(capsys, monkeypatch):
    monkeypatch.chdir(ROOT)
    command, shown = re.search(r"\$ clpy (.*)\n(.*)", Path("docs/lab.md").read_text()).groups()
    assert main(shlex.split(command)) == 0
    assert capsys.readouterr().out.startswith(shown)


@pytest.mark.parametrize(
    ("word", "pieces"),
    [
        (
            "clCreateBuffer",
            ["clCreateBuffer(context, flags", "5.2.1", "CL_INVALID_BUFFER_SIZE (-61)"],
        ),
        ("barrier", ["void barrier(uint)", "CLK_LOCAL_MEM_FENCE"]),
        ("sqrt", ["float sqrt(float)", "6.15.2", "vectors of 2, 3, 4, 8, 16"]),
        ("work_group_reduce_add", ["needs -cl-std=CL3.0"]),
        ("printf", ["float4"]),
        ("race", ["Rule: ", "barrier", "--checks races"]),
        ("-1001", ["CL_PLATFORM_NOT_FOUND_KHR", "clpy run", "clpy install"]),
    ],
)
def test_explain_takes_a_word(capsys, word, pieces):
    assert main(["explain", word]) == 0
    printed = capsys.readouterr().out
    assert [piece for piece in pieces if piece not in printed] == []


def test_explain_knows_every_function_and_kind_and_guesses_the_rest(capsys):
    assert all(_glossary.look_up(word).startswith(word) for word in (*ENTRY_POINTS, *KINDS))
    assert main(["explain", "get_globl_id"]) == 2
    assert "did you mean get_global_id?" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("file", "advice"),
    [
        ("x.py", "`python x.py`"),
        ("./x.py", "`python ./x.py`"),
        ("x.cl", "`clpy launch x.cl "),
        ("./x.c", "compile"),
        ("x", "`./x`"),
    ],
)
def test_a_file_that_is_no_program_gets_advice(tmp_path, monkeypatch, capsys, file, advice):
    monkeypatch.chdir(tmp_path)
    Path(file).touch(0o755 if file == "x" else 0o644)
    assert main(["check", file]) in (126, 127)
    printed = capsys.readouterr().err
    assert advice in printed and "Permission denied" not in printed
