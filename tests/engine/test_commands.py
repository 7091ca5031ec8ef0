"""The engine alone, with kernels written in LLVM IR."""

import functools
import itertools
import queue
import threading
import time
import weakref

import numpy as np
import pytest

from clpy_runtime import engine
from clpy_runtime._toolchain.host import host_cpu
from clpy_runtime._toolchain.llvm import compile_ir
from clpy_runtime._toolchain.system import libraries

# Adds one to an int for each group. The launch block is the array's address.
COUNT = """
define void @k(ptr %block, ptr %scratch, i64 %first, i64 %end) {
entry:
  %array = load ptr, ptr %block, align 1
  br label %loop
loop:
  %i = phi i64 [%first, %entry], [%next, %loop]
  %p = getelementptr i32, ptr %array, i64 %i
  %old = load i32, ptr %p
  %new = add i32 %old, 1
  store i32 %new, ptr %p
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %end
  br i1 %more, label %loop, label %done
done:
  ret void
}"""
MEASURE = """
@text = private constant [6 x i8] c"seven\\00"
@pointer = private constant ptr @text
declare i64 @strlen(ptr)
define void @k(ptr %block) {
  %result = load ptr, ptr %block, align 1
  %text = load volatile ptr, ptr @pointer
  %size = call i64 @strlen(ptr %text)
  store i64 %size, ptr %result
  ret void
}"""
TRAP = "define void @k() { call void @llvm.trap() ret void }"
RECURSE = """
define void @k() noinline {
  %frame = alloca [4096 x i8]
  store volatile i8 0, ptr %frame
  call void @k()
  store volatile i8 0, ptr %frame
  ret void
}"""


@functools.cache
def library(text):
    return engine.link(compile_ir(text, host_cpu()))


@functools.cache
def kernel(text):
    return engine.Code(library(text), "k")


def count(stream, address, groups, after=(), text=COUNT, scratch=0):
    block = address.to_bytes(8, "little")
    return stream.launch(after, None, kernel(text).handle, block, groups, scratch)


@pytest.fixture
def stream():
    return engine.Stream(engine.team(), True)


@pytest.fixture
def unordered():
    return engine.Stream(engine.team(), False)


@pytest.mark.parametrize("groups", [1, 2, 7, 1000, 1_000_003])
def test_each_group_runs_once(stream, groups):
    counts = np.zeros(groups + 1, np.int32)
    for _ in range(20):
        count(stream, counts.ctypes.data, groups)
    stream.finish()
    assert (counts[:-1] == 20).all() and counts[-1] == 0


def test_times_are_ordered_and_on_the_monotonic_clock(stream):
    counts = np.zeros(8, np.int32)
    before = time.perf_counter_ns()
    command = count(stream, counts.ctypes.data, 8)
    assert command.wait() == engine.COMPLETE
    times = [before, command.queued, command.submitted, command.started, command.ended]
    assert times == sorted(times) and command.ended <= time.perf_counter_ns()


def test_out_of_order_commands_pass_a_blocked_one_but_not_a_barrier(unordered):
    counts = np.zeros(1, np.int32)
    gate = engine.user_command()
    blocked = unordered.nothing((gate,), None)
    assert count(unordered, counts.ctypes.data, 1).wait() == engine.COMPLETE
    marker = unordered.marker((), None)
    unordered.barrier((), None)
    last = count(unordered, counts.ctypes.data, 1)
    assert [blocked.status, marker.status, last.status] == [engine.QUEUED] * 3
    assert gate.complete(engine.COMPLETE) and not gate.complete(engine.COMPLETE)
    unordered.finish()
    assert counts[0] == 2


def test_a_marker_follows_commands_that_a_barrier_with_a_list_did_not(unordered):
    gate, done = engine.user_command(), engine.user_command()
    unordered.nothing((gate,), None)
    unordered.barrier((done,), None)
    marker = unordered.marker((), None)
    done.complete(engine.COMPLETE)
    assert marker.status == engine.QUEUED
    gate.complete(engine.COMPLETE)
    assert marker.status == engine.COMPLETE


def test_a_marker_follows_what_the_markers_before_it_followed(unordered):
    gates = [engine.user_command() for _ in range(3)]
    markers = []
    for gate in gates:
        unordered.nothing((gate,), None)
        markers.append(unordered.marker((), None))
    gates[2].complete(-1)
    gates[1].complete(engine.COMPLETE)
    assert [marker.status for marker in markers] == [engine.QUEUED] * 3
    gates[0].complete(engine.COMPLETE)
    assert [marker.status for marker in markers] == [engine.COMPLETE] * 3


def test_failure_passes_along_wait_lists_only(stream):
    gate = engine.user_command()
    command = gate
    for _ in range(100_000):
        command = stream.nothing((command,), None)
    bystander = stream.nothing((), None)
    gate.complete(-1)
    assert (gate.status, command.wait(), bystander.wait()) == (-1, engine.ABANDONED, 0)


@pytest.mark.parametrize(
    ("text", "scratch", "report"),
    [
        (COUNT, 0, "accessed invalid memory"),
        (RECURSE, 0, "accessed invalid memory"),
        (TRAP, 0, "reached"),
        (COUNT, 1 << 60, "needed more private or local memory"),
    ],
    ids=["wild write", "stack overflow", "trap", "scratch"],
)
def test_a_crash_fails_only_its_command(run_python, tmp_path, text, scratch, report):
    (tmp_path / "library").write_bytes(library(text))
    output = run_python(f"""
        from clpy_runtime import engine
        engine.on_fault(print)
        code = engine.Code(open("{tmp_path}/library", "rb").read(), "k")
        stream = engine.Stream(engine.team(), True)
        for _ in range(20):
            assert stream.launch((), "mine", code.handle, bytes(8), 64, {scratch}).wait() == -5
        memory = engine.Memory(1 << 20)
        assert stream.fill((), memory, memory.address, b"x", memory.size).wait() == 0
    """)
    assert output.count(f"mine {report}") == 20


def test_keep_is_held_until_the_command_ends_even_if_nobody_waits(stream):
    counts, gate, dropped = np.zeros(1, np.int32), engine.user_command(), threading.Event()
    keep = np.zeros(1)
    weakref.finalize(keep, dropped.set)
    stream.copy((gate,), keep, counts.ctypes.data, keep.ctypes.data, 4)
    del keep
    assert not dropped.is_set()
    gate.complete(engine.COMPLETE)
    assert dropped.wait(30)


def test_watches_fire_in_order_of_status(stream):
    seen, gate = queue.Queue(), engine.user_command()
    command = stream.call((gate,), None, lambda: None)
    for status in (engine.SUBMITTED, engine.RUNNING, engine.COMPLETE):
        engine.watch(command, status, seen.put)
    gate.complete(engine.COMPLETE)
    assert [seen.get(timeout=30) for _ in range(3)] == [2, 1, 0]


@pytest.mark.parametrize("shape", [(2, 3, 12), (3, 700, 1200), (1, 1, 3_000_000)])
def test_rectangles(stream, shape):
    slices, rows, width = shape
    source = np.random.default_rng(0).integers(0, 256, (slices, rows + 1, width + 5), np.uint8)
    target = np.zeros((slices + 1, rows + 2, width + 3), np.uint8)
    expected = target.copy()
    extent = (width, rows, slices, *target.strides[1::-1])
    stream.copy_rect(
        (), None, target.ctypes.data, source.ctypes.data, *extent, *source.strides[1::-1]
    ).wait()
    expected[:slices, :rows, :width] = source[:, :rows, :width]
    assert (target == expected).all()
    stream.fill_rect((), None, target.ctypes.data, b"abc", *extent).wait()
    expected[:slices, :rows, :width] = np.tile(list(b"abc"), width // 3)
    assert (target == expected).all()


def test_more_libraries_than_the_loader_or_file_descriptors_stay_distinct(stream):
    codes = [engine.Code(library(text), "k") for text in [TRAP, COUNT] * 600]
    counts = np.zeros(1, np.int32)
    for code in codes[1::2]:
        stream.launch((), code, code.handle, counts.ctypes.data.to_bytes(8, "little"), 1, 0)
    stream.finish()
    assert counts[0] == 600


def test_code_that_we_map_ourselves_finds_its_constants_and_the_c_library(stream, monkeypatch):
    monkeypatch.setattr(libraries, "MOST_LISTED", 0)
    code, result = engine.Code(library(MEASURE), "k"), np.zeros(1, np.int64)
    stream.launch((), code, code.handle, result.ctypes.data.to_bytes(8, "little"), 1, 0).wait()
    assert result[0] == len("seven")
    with pytest.raises(OSError, match="missing"):
        engine.Code(library(COUNT), "missing")


def test_bad_arguments_raise(stream):
    for call in (
        lambda: stream.nothing((1,), None),
        lambda: stream.copy((), None, "target", 0, 0),
        lambda: stream.marker(),
        lambda: engine.Stream(None, True),
    ):
        with pytest.raises(TypeError):
            call()
    with pytest.raises(OSError, match="missing"):
        engine.Code(library(COUNT), "missing")
    with pytest.raises(MemoryError):
        engine.Memory(1 << 63)


def test_more_buffers_than_linux_allows_mappings_are_aligned_and_disjoint():
    blocks = sorted((engine.Memory(1 + n % 700) for n in range(70_000)), key=lambda m: m.address)
    assert all(block.address % 128 == 0 for block in blocks)
    assert all(a.address + a.size <= b.address for a, b in itertools.pairwise(blocks))
