"""Helper processes are invisible to the host, end with it, and can be done without."""

import os
import signal
from pathlib import Path

import numpy as np
import pytest

from clpy_runtime.api import *
from clpy_runtime.core import compilers, connections
from tests.api.world import World, eventually


def has_ended(process_id):
    try:
        return Path(f"/proc/{process_id}/stat").read_text().rpartition(") ")[2][0] == "Z"
    except OSError:
        return True


@pytest.fixture
def world(monkeypatch):
    monkeypatch.setenv("CLPY_CACHE", "off")
    world = World()
    yield world
    world.close()


def test_the_host_sees_no_child_and_loads_no_compiler(host):
    script = """
        signals = []
        signal.signal(signal.SIGCHLD, lambda *_: signals.append(1))
        reader, writer = os.pipe2(os.O_NONBLOCK)  # The helper inherits these.
        assert evaluate(7) == 7
        os.close(writer)
        assert os.read(reader, 1) == b""
        (first,) = compilers.process_ids()
        os.kill(first, signal.SIGKILL)
        assert evaluate(8) == 8 and compilers.process_ids() != [first]
        try:
            os.waitpid(-1, os.WNOHANG)
        except ChildProcessError:
            print(signals, {"llvmlite", "pycparser"} & sys.modules.keys())
    """
    assert host(script) == "[] set()\n"


@pytest.mark.parametrize(
    "ending",
    [
        "os._exit(0)",
        "os.execv('/bin/true', ['true'])",
        # This child keeps every descriptor, because Python's hooks don't run in it.
        "import ctypes; ctypes.CDLL(None).fork() or (os.closerange(1, 3), wait_for_helper())",
    ],
    ids=["exit", "exec", "a child lives on"],
)
def test_a_busy_helper_ends_with_its_host(host, ending):
    script = f"""
        evaluate(1)
        (helper,) = compilers.process_ids()
        print(helper, flush=True)
        def wait_for_helper():
            while os.path.exists(f"/proc/{{helper}}/cwd"):
                time.sleep(0.01)
        threading.Thread(target=evaluate, args=[1, "int f(void);" * 200_000], daemon=True).start()
        time.sleep(0.1)
        {ending}
        os._exit(0)
    """
    helper = int(host(script))
    eventually(lambda: has_ended(helper))


def test_a_forked_child_gets_a_helper_of_its_own(host):
    script = """
        evaluate(1)
        parents = compilers.process_ids()
        if not (child := os.fork()):
            os._exit(evaluate(2) if compilers.process_ids() == [] else 1)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        print(status, evaluate(3), compilers.process_ids() == parents)
    """
    assert host(script) == "2 3 True\n"


def test_a_daemon_may_close_our_descriptors_and_reuse_their_numbers(host, tmp_path):
    script = f"""
        evaluate(1)
        os.closerange(3, 100)
        logs = [open("{tmp_path}/log", "ab", buffering=0) for _ in range(10)]
        print(evaluate(2), sum(log.write(b"x") for log in logs))
    """
    assert host(script) == "2 10\n"
    assert (tmp_path / "log").read_text() == "x" * 10


@pytest.mark.parametrize(
    "obstacle",
    [
        "sys.base_exec_prefix = '/nowhere'",
        "head_start._SCRIPT = 'import missing'",
        "import ctypes; ctypes.CDLL(None).prctl(36, 1, 0, 0, 0)",
    ],
    ids=["no interpreter", "a broken one", "a subreaper"],
)
def test_builds_work_where_no_helper_can_be_had(host, obstacle):
    assert host(f"{obstacle}\nprint(evaluate(7), compilers.process_ids())") == "7 []\n"


def test_ctrl_c_abandons_a_build(host):
    script = """
        evaluate(1)
        def interrupt():
            while compilers._pool.helpers[0].is_usable:
                time.sleep(0.01)
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Thread(target=interrupt).start()
        try:
            evaluate(2, "int f(void);" * 200_000)
        except KeyboardInterrupt:
            print(compilers.process_ids(), evaluate(3))
    """
    assert host(script) == "[] 3\n"


def test_a_compiler_that_crashes_fails_only_the_build(host):
    script = """
        head_start._SCRIPT = head_start._SCRIPT.replace(
            "main(", "from clpy_runtime.compiler import driver; import os\\n"
            "driver.link = lambda *_: os._exit(1); main("
        )
        try:
            evaluate(1)
        except CLError as error:
            print(error)
    """
    assert "the compiler crashed" in host(script)


def test_a_program_outlives_the_helper_that_translated_it(world):
    out = world.buffer(np.int32([1]))
    kernel = world.kernel("kernel void k(global int *x) { *x += 2; }", out)
    for helper in compilers.process_ids():
        os.kill(helper, signal.SIGKILL)
    world.launch(kernel, 1)
    assert world.read(out)[0] == 3


def test_a_helper_forgets_old_programs_and_learns_them_again(world, monkeypatch):
    monkeypatch.setattr(connections, "_MOST_PROGRAMS", 2)
    out = world.buffer(np.int32([0]))
    source = "kernel void k(global int *x) {{ *x = *x * 10 + {}; }}"
    for kernel in [world.kernel(source.format(digit), out) for digit in range(1, 6)]:
        world.launch(kernel, 1)
    assert world.read(out)[0] == 12345


def test_a_long_build_holds_up_no_other_threads_work(host):
    script = """
        evaluate(1)
        slow = threading.Thread(target=evaluate, args=[1, "int f(void);" * 900_000], daemon=True)
        slow.start()
        while not compilers._pool.helpers[0].is_busy:
            time.sleep(0.001)
        print(evaluate(2), slow.is_alive(), len(compilers.process_ids()))
    """
    assert host(script, CLPY_COMPILERS=2) == "2 True 2\n"


def test_a_spare_helper_leaves_when_it_is_idle(host):
    script = """
        evaluate(1)
        head_start._SCRIPT = head_start._SCRIPT.replace(
            "main(", "sys.modules[main.__module__]._SPARE_IDLE_SECONDS = 0.2; main("
        )
        compilers._pool.helpers[0].is_busy = True
        evaluate(2)
        first, spare = compilers.process_ids()
        while os.path.exists(f"/proc/{spare}/cwd"):
            time.sleep(0.01)
        print(evaluate(3), os.path.exists(f"/proc/{first}/cwd"))
    """
    assert host(script, CLPY_COMPILERS=2) == "3 True\n"


@pytest.mark.parametrize("on_a_terminal", [True, False])
def test_a_long_wait_is_announced_once_and_only_on_a_terminal(host, on_a_terminal):
    script = f"""
        from clpy_runtime.core import waiting
        reader, writer = os.openpty() if {on_a_terminal} else os.pipe()
        os.dup2(writer, 2)
        ask = compilers._pool.run
        def slowly(source, request, *rest):
            if isinstance(request, compilers.Generate):
                time.sleep(0.5)
            waiting._SECONDS = 0.01
            return ask(source, request, *rest)
        waiting._SECONDS, compilers._pool.run = 1000, slowly
        evaluate(1)
        os.write(2, b".")
        text = b""
        while not text.endswith(b"."):
            text += os.read(reader, 100)
        print(*text.decode().split())
    """
    assert host(script) == ("clpy: still compiling kernel k .\n" if on_a_terminal else ".\n")
