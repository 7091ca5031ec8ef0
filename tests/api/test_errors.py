"""Every error of every entry point is provoked, reaches the context, and leaves nothing behind."""

import contextlib
import importlib
import sys
from pathlib import Path

import pytest

from clpy_runtime import api, engine
from clpy_runtime.api import *
from clpy_runtime.api._registry import ENTRY_POINTS
from clpy_runtime.core.names import name_of
from clpy_runtime.debug.catalogue import possible_errors
from tests.api.mistakes import MISTAKES, REFUSED
from tests.api.mistakes_with_memory import MEMORIES
from tests.api.valid_calls import valid_arguments

# Each adds to MISTAKES. Command-buffers come last, since they repeat the others' mistakes.
NAMES = sorted(path.stem for path in Path(__file__).parent.glob("mistakes_with_*.py"))
for module in sorted(NAMES, key=lambda name: name.endswith("command_buffers")):
    importlib.import_module(f"tests.api.{module}")


@pytest.mark.parametrize("name", sorted(ENTRY_POINTS.keys() - REFUSED))
def test_the_call_that_the_mistakes_start_from_is_valid(w, name):
    getattr(api, name)(**valid_arguments(name, w))
    assert not w.messages


@pytest.mark.parametrize(
    ("name", "code", "change"), MISTAKES, ids=[f"{n}-{name_of(code)}" for n, code, _ in MISTAKES]
)
def test_mistake(w, name, code, change):
    arguments = valid_arguments(name, w, **(change(w) if callable(change) else change))
    before = set(w.created())
    with pytest.raises(CLError) as caught:
        getattr(api, name)(**arguments)
    error = caught.value
    assert name_of(error.code) == name_of(code), error
    assert str(error) == f"{name}: {name_of(code)}: {error.reason}"
    assert error.code in {possible.code for possible in possible_errors(ENTRY_POINTS[name])}
    assert set(w.created()) - before <= {error.result if name == "clLinkProgram" else None}
    first = next(iter(arguments.values()))
    if getattr(first, "context", first) is w.context:
        assert str(error) in w.messages


def _refuse(*_):
    raise MemoryError


@pytest.mark.parametrize("name", MEMORIES.split())
def test_memory_that_the_system_refuses(w, monkeypatch, name):
    monkeypatch.setattr(engine, "Memory", _refuse)
    with pytest.raises(CLError, match="CL_MEM_OBJECT_ALLOCATION_FAILURE"):
        getattr(api, name)(**valid_arguments(name, w))


def test_no_error_is_left_unprovoked():
    provoked = {(name, code) for name, code, _ in MISTAKES}
    provoked |= {(name, CL_MEM_OBJECT_ALLOCATION_FAILURE) for name in MEMORIES.split()}
    # An update passes a kernel of its own to the code of clSetKernelArg, and that is always valid.
    provoked.add(("clUpdateMutableCommandsKHR", CL_INVALID_KERNEL))
    possible = {
        (name, error.code) for name in ENTRY_POINTS for error in possible_errors(ENTRY_POINTS[name])
    }
    assert [(name, name_of(code)) for name, code in sorted(possible - provoked)] == []


def test_every_reason_can_be_read_from_the_source():
    errors = [error for name in ENTRY_POINTS for error in possible_errors(ENTRY_POINTS[name])]
    assert [e for e in errors if not isinstance(e.code, int) or len(e.reason.split()) < 2] == []


def test_the_runtime_running_out_of_memory_is_an_error_code(w, monkeypatch):
    monkeypatch.setattr(ENTRY_POINTS["clFlush"], "call", _refuse)
    with pytest.raises(CLError, match="clFlush: CL_OUT_OF_HOST_MEMORY"):
        clFlush(w.queue)


@pytest.mark.parametrize(("setting", "logged"), [("errors", True), ("", False)])
def test_reasons_go_to_standard_error_when_asked(monkeypatch, capsys, setting, logged):
    monkeypatch.setenv("CLPY_LOG", setting)
    monkeypatch.setattr("clpy_runtime.core.log._repeats", {})
    with contextlib.suppress(CLError):
        clFinish(None)
    line = "clFinish: CL_INVALID_COMMAND_QUEUE: command_queue is not a valid command-queue"
    assert capsys.readouterr().err == (f"clpy: {line}: it is NULL\n" if logged else "")


def test_the_log_folds_repeats(run):
    script = """if 1:
        from contextlib import suppress
        from clpy_runtime.api import *
        for call in [clFinish, clFlush] * 500 + [clRetainEvent]:
            with suppress(CLError):
                call(None)
    """
    lines = run(sys.executable, "-c", script, env={"CLPY_LOG": "errors"}).stderr.splitlines()
    assert [line.removeprefix("clpy: ").partition(": CL_")[0] for line in lines] == [
        "clFinish",
        "clFlush",
        "clRetainEvent",
        "500 times in all: clFinish",
        "500 times in all: clFlush",
    ]


def test_a_callback_that_raises_does_not_hide_the_error(w, capsys):
    context = clCreateContext(None, w.devices, lambda *_: 1 / 0)
    with pytest.raises(CLError, match="CL_INVALID_BUFFER_SIZE"):
        clCreateBuffer(context, 0, 0)
    assert "ZeroDivisionError" in capsys.readouterr().err
