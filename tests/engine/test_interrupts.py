"""Ctrl-C reaches Python's main thread even when that is running a kernel."""

import sys

import pytest

from clpy_runtime import engine
from clpy_runtime._toolchain.host import host_cpu
from clpy_runtime._toolchain.llvm import compile_ir

# The launch block is the address of four words. The kernel counts, in a vector register and in
# scratch memory, until the first is 0. It writes the counts through the second, which may be wild.
SPIN = """
declare i32 @dprintf(i32, ptr, ...)
declare i32 @rand()
@format = private constant [3 x i8] c"%d\\00"
define void @k(ptr %block, ptr %scratch) {
entry:
  %words = load ptr, ptr %block, align 1
  store volatile double 0.0, ptr %scratch
  br label %loop
loop:
  %before = phi double [0.0, %entry], [%count, %loop]
  %count = fadd double %before, 1.0
  %old = load volatile double, ptr %scratch
  %new = fadd double %old, 1.0
  store volatile double %new, ptr %scratch
  ; PRINT
  %flag = load volatile i64, ptr %words
  %more = icmp ne i64 %flag, 0
  br i1 %more, label %loop, label %done
done:
  %second = getelementptr i64, ptr %words, i64 1
  %out = load volatile ptr, ptr %second
  %next = getelementptr i64, ptr %out, i64 1
  store double %count, ptr %out
  store double %new, ptr %next
  ret void
}"""
PRINT = "call i32 (i32, ptr, ...) @dprintf(i32 99, ptr @format, i32 1)"
LOCK = "call i32 @rand()"  # It holds a lock of the C library's, so no pause may come inside it.

SCRIPT = """
import os, signal, sys, threading, time
from clpy_runtime import engine
signal.signal(signal.SIGINT, signal.default_int_handler)
os.dup2(os.open(os.devnull, os.O_WRONLY), 99)
code = engine.Code(open("library", "rb").read(), "k")
memory = engine.Memory(32)
words, block = engine.view(memory.address, 32).cast("q"), memory.address.to_bytes(8, "little")
stream = engine.Stream(engine.team(), True)
launch = lambda: stream.launch((), None, code.handle, block, 1, 8)

for target, status in [(memory.address + 16, 0), (8, -5), (memory.address + 16, 0)]:
    words[0], words[1] = 0, memory.address + 16
    for _ in range(5):
        time.sleep(0.002)  # The worker falls asleep, so this thread gets to the launch first.
        assert launch().wait() == 0
    words[0], words[1] = 1, target
    threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
    time.sleep(0.002)
    command = launch()
    try:
        command.wait()
    except KeyboardInterrupt:
        assert command.status == engine.RUNNING
        words[0] = 0
    assert command.wait() == status
    assert status or words[2] == words[3] > 0
caught = int(open("/proc/self/status").read().split("SigCgt:")[1].split()[0], 16)
assert not caught >> signal.SIGURG - 1 & 1
"""


@pytest.mark.parametrize("call", ["", PRINT, LOCK], ids=["spin", "print", "lock"])
def test_a_kernel_that_was_quick_before_goes_on_after_ctrl_c(run_python, tmp_path, call):
    text = SPIN.replace("; PRINT", call)
    (tmp_path / "library").write_bytes(engine.link(compile_ir(text, host_cpu())))
    run_python(SCRIPT, cwd=tmp_path, timeout=60)


def test_the_main_thread_leaves_a_kernel_that_prints_to_the_workers(run_python, tmp_path):
    text = SPIN.replace("; PRINT", PRINT)
    (tmp_path / "library").write_bytes(engine.link(compile_ir(text, host_cpu())))
    script = SCRIPT.partition("for target")[0] + WRITES_OF_THE_MAIN_THREAD
    assert run_python(script, cwd=tmp_path) == "0\n"


WRITES_OF_THE_MAIN_THREAD = """
writes = lambda: int(open("/proc/thread-self/io").read().split("syscw:")[1].split()[0])
words[1], before = memory.address + 16, writes()
for _ in range(30):
    time.sleep(0.002)
    launch().wait()
print(writes() - before)
"""

FIRST_RUN = """
import os, signal, threading, time
import numpy as np, pyopencl as cl
signal.signal(signal.SIGINT, signal.default_int_handler)
context = cl.Context(cl.get_platforms()[0].get_devices())
queue, flag = cl.CommandQueue(context), cl.Buffer(context, 0, 4)
kernel = cl.Program(context, "kernel void k(volatile global int *x) { while (*x); }").build().k
for value in (0, 0, 0, 1):
    cl.enqueue_copy(queue, flag, np.int32([value]))
    time.sleep(0.01)
    if value:
        threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
    try:
        kernel(queue, (1,), None, flag)
        queue.finish()
    except (KeyboardInterrupt, cl.Error):
        os._exit(0 if value else 1)
os._exit(2)
"""


def test_ctrl_c_in_code_that_was_built_after_its_first_enqueue(run, tmp_path):
    settings = {"CLPY_TIER": "auto", "XDG_CACHE_HOME": tmp_path}
    run(sys.executable, "-c", FIRST_RUN, env=settings, timeout=60)
