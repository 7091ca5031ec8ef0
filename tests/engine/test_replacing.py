"""Provisional code reports its heat, duels with a rival, and is replaced in mid-launch."""

import struct
import threading

import numpy as np
import pytest

from clpy_runtime import engine
from clpy_runtime._toolchain.host import host_cpu
from clpy_runtime._toolchain.llvm import compile_ir
from tests.api.world import eventually

GROUPS = 1000
# Each group writes the mark through its scratch memory, and then waits until the gate is open.
MARKING = """
define void @k(ptr %launch, ptr %scratch, i64 %first, i64 %end) {{
entry:
  %gate = load ptr, ptr %launch
  %spare = getelementptr i8, ptr %scratch, i64 {scratch}
  br label %group
group:
  %number = phi i64 [%first, %entry], [%next, %passed]
  %next = add i64 %number, 1
  %place = getelementptr i8, ptr %gate, i64 %next
  store volatile i8 {mark}, ptr %spare
  store volatile i8 {mark}, ptr %place
  br label %wait
wait:
  %open = load volatile i8, ptr %gate
  %is_open = icmp ne i8 %open, 0
  br i1 %is_open, label %passed, label %wait
passed:
  %more = icmp ult i64 %next, %end
  br i1 %more, label %group, label %done
done:
  ret void
}}"""


def marking(mark, scratch=0, stores=1):
    text = MARKING.format(mark=mark, scratch=scratch)
    store = f"store volatile i8 {mark}, ptr %spare\n"
    text = text.replace(store, store * stores)
    return engine.Code(engine.link(compile_ir(text, host_cpu())), "k")


def launch(code, memory):
    stream = engine.Stream(engine.team_of_one(), True)
    return stream.launch((), None, code.handle, struct.pack("P", memory.ctypes.data), GROUPS, 1)


def test_a_running_launch_changes_over_and_gets_more_scratch_memory():
    quick, memory = marking(1), np.zeros(1 + GROUPS, np.uint8)
    quick.is_provisional = True
    quick.when_hot(1000, int)
    command = launch(quick, memory)
    try:
        eventually(lambda: memory[1])
        quick.replace(marking(2, scratch=100 << 20), 100 << 20)
    finally:
        memory[0] = 1
        command.wait()
    assert (command.status, quick.is_provisional) == (engine.COMPLETE, False)
    assert list(memory[1:]) == [1] + [2] * (GROUPS - 1)


def test_only_code_that_has_run_for_long_enough_is_hot():
    memory, calls, called = np.ones(1 + GROUPS, np.uint8), [], threading.Event()
    patient, impatient = marking(1), marking(2)
    patient.when_hot(1000, lambda: calls.append("patient"))
    impatient.when_hot(1e-9, lambda: (calls.append("impatient"), called.set()))
    for code in (patient, impatient, impatient):
        launch(code, memory).wait()
    assert called.wait(20)
    engine.report_hot_code()
    assert calls == ["impatient"]


@pytest.mark.parametrize(("own_stores", "rival_stores"), [(1, 2000), (2000, 1)])
def test_the_faster_code_wins_most_duels(own_stores, rival_stores):
    holder, rival = marking(1, stores=own_stores), marking(2, stores=rival_stores)
    is_over, marks = threading.Event(), set()
    holder.try_rival(rival, 0, 1000, is_over.set)
    while not is_over.is_set():
        memory = np.zeros(1 + GROUPS, np.uint8)
        memory[0] = 1
        launch(holder, memory).wait()
        marks |= set(memory[1:])
    wins, duels = holder.score()
    assert (marks, duels) == ({1, 2}, 60)
    assert (wins > duels / 2) == (rival_stores < own_stores)
    launch(holder, memory).wait()
    assert set(memory[1:]) == {1}  # The rival runs no more once the trial is over.
