"""Whatever a PyOpenCL program does, its process lives, and can run kernels afterwards.

Each case runs in a process of its own, with 4 GiB of address space and a minute of time.
"""

import os
import signal
import sys
import textwrap

import pytest

PRELUDE = """
import os, resource, signal, sys, threading, time, warnings
resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
import numpy as np, pyopencl as cl
warnings.simplefilter("ignore")
context = cl.Context(cl.get_platforms()[0].get_devices())
queue = cl.CommandQueue(context)

def kernel(body, helpers=""):
    source = helpers + "kernel void k(global int *x, long n) { size_t i = get_global_id(0); %s }"
    return cl.Kernel(cl.Program(context, source % body).build(), "k")

def buffer(count=16):
    return cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=np.zeros(count, np.int32))

def read(x):
    result = np.empty(x.size // 4, np.int32)
    cl.enqueue_copy(queue, result, x)
    return result

def launch(k, items=1, n=0, x=None):
    return k(queue, (items,), None, x or buffer(), np.int64(n))

def fails(action):
    try:
        action()
    except cl.Error as error:
        return cl.status_code.to_string(error.code)
    raise AssertionError("it did not fail")

def kernels_work():
    x = buffer(4096)
    launch(kernel("x[i] = i + n;"), 4096, 7, x)
    assert (read(x) == np.arange(4096) + 7).all()

SPIN = "for (long j = 0; j < n; j++) ((volatile global int *)x)[0]++;"
"""


@pytest.fixture
def host(run):
    def host(script, *, then="kernels_work()", env=None, **options):
        text = f"{PRELUDE}\n{textwrap.dedent(script)}\n{then}"
        variables = {"CLPY_LOG": "errors", "OPENBLAS_NUM_THREADS": 1, **(env or {})}
        return run(sys.executable, "-c", text, env=variables, timeout=60, **options)

    return host


def test_a_crash_fails_the_event_and_names_the_kernel(host):
    process = host("""
        heap, neighbour = np.zeros(1 << 22, np.int32), buffer()
        for body, items, n in [
            ("*(global int *)n = 1;", 1, 0xDEAD0000BEEF),
            ("x[0] = *(global int *)n;", 64, 0),
            ("for (long j = 0; j < n; j++) x[j] = 1;", 1, 1 << 30),
            ("for (long j = 0; j < n; j++) x[-j] = 1;", 1, 1 << 30),
            ("x[i] = 1;", 1 << 28, 0),
            ("local int a[4]; for (long j = 0; j < n; j++) a[j] = j; x[0] = a[x[1]];", 1, 1 << 30),
            ("int a[4]; for (long j = 0; j < n; j++) a[j] = j; x[0] = a[x[1]];", 1, 1 << 30),
        ]:
            event = launch(kernel(body), items, n)
            assert fails(event.wait) == "EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST", body
            assert event.command_execution_status < 0
        assert not heap.any() and not read(neighbour).any()
    """)
    assert process.stderr.count("kernel k accessed invalid memory") == 7
    assert "clpy check" in process.stderr


def test_a_crash_is_printed_unasked_and_once_for_each_kernel(host):
    script = """
        one, other = kernel("x[0] = *(global int *)n;"), kernel("*(global int *)n = 1;")
        for n in range(3):
            launch(one, 1, 8 * n)
            launch(other, 1, 8 * n)
        queue.finish()
    """
    lines = host(script, env={"CLPY_LOG": None}).stderr.splitlines()
    assert [line.partition(" at ")[0] for line in lines] == [
        "clpy: kernel k accessed invalid memory"
    ] * 2


def test_a_large_private_array_runs_and_an_impossible_one_is_an_error(host):
    host("""
        body = "int a[%d]; for (long j = 0; j < n; j++) a[j] = j; x[i] = a[n - 1 - x[i]];"
        x = buffer()
        launch(kernel(body % (4 << 20)), 4, 4 << 20, x)
        assert (read(x)[:4] == (4 << 20) - 1).all()
        assert fails(lambda: launch(kernel(body % (1 << 31)), 1, 5).wait())
    """)


def test_memory_that_runs_out_is_an_error_and_comes_back(host):
    host("""
        size = min(queue.device.max_mem_alloc_size, 256 << 20)
        for _ in range(2):
            hoard = []
            error = fails(lambda: [hoard.append(cl.Buffer(context, 0, size)) for _ in range(99)])
            assert error == "MEM_OBJECT_ALLOCATION_FAILURE" and len(hoard) > 4
            hoard.clear()
    """)


def test_faulthandler_may_come_and_go_and_still_sees_the_hosts_crash(host):
    process = host(
        """
        import ctypes, faulthandler
        wild = kernel("*(global int *)n = 1;")
        for switch in [faulthandler.disable, faulthandler.enable] * 12:
            switch()
            fails(launch(wild, n=8).wait)
        print("survived", flush=True)
        ctypes.string_at(8)
        """,
        status=-signal.SIGSEGV,
    )
    assert process.stdout == "survived\n" and process.stderr.count("Fatal Python error") == 1


def test_a_forked_child_can_build_and_run_kernels(host):
    host("""
        kernels_work()
        gate = cl.UserEvent(context)
        x = buffer()
        cl.enqueue_marker(queue, [gate])
        launch(kernel("x[0] = n;"), n=3, x=x)
        child = os.fork()
        gate.set_status(0)
        assert read(x)[0] == 3
        if not child:
            called = threading.Event()
            launch(kernel(f"x[0] = {os.getpid()};"), x=x).set_callback(0, lambda _: called.set())
            os._exit(read(x)[0] != os.getpid() or not called.wait(30))
        assert os.waitpid(child, 0)[1] == 0
    """)


def test_a_kernel_that_is_running_at_a_fork_fails_in_the_child(host):
    host(
        """
        event = launch(kernel(SPIN), n=1 << 60)
        while event.command_execution_status != cl.command_execution_status.RUNNING:
            time.sleep(0.01)
        if not (child := os.fork()):
            fails(event.wait)
            kernels_work()
            os._exit(0)
        assert os.waitpid(child, 0)[1] == 0
        """,
        then="",
    )


@pytest.mark.parametrize(
    "script",
    [
        "launch(kernel(SPIN), n=1 << 60)",
        "k = kernel(SPIN); events = [launch(k, 64, 100_000) for _ in range(1000)]",
        "e = cl.enqueue_copy(queue, np.zeros(16, 'i'), buffer(), is_blocking=False,"
        " wait_for=[cl.UserEvent(context)])",
        "import atexit; atexit.register(kernels_work)",
        "cycle = [buffer(), kernel(''), queue, context]; cycle.append(cycle); sys.late = cycle",
        """
        def build():
            for n in range(9999):
                launch(kernel(f"x[i] = sin({n}.{os.getpid()}f * x[i]);")).wait()
        kernels_work()
        threading.Thread(target=build, daemon=True).start()
        time.sleep(0.5)
        """,
    ],
    ids=["endless kernel", "long queue", "blocked read", "exit hook", "late release", "build"],
)
def test_exit_is_clean(host, script):
    assert host(script, then="", env={"CLPY_LOG": None}).stderr == ""


def test_calls_after_the_interpreter_has_finalised(host, need):
    need("clinfo")  # which brings the system's loader
    host(
        """
        import ctypes
        loader, libc = ctypes.CDLL("libOpenCL.so.1"), ctypes.CDLL(None)
        for function in (loader.clReleaseContext, loader.clRetainContext):
            libc.__cxa_atexit(function, ctypes.c_void_p(context.int_ptr), None)
        libc.__cxa_atexit(loader.clFinish, ctypes.c_void_p(queue.int_ptr), None)
        """
    )


def test_objects_that_clean_up_with_commands_may_live_until_exit(host):
    process = host("""
        mapped, _ = cl.enqueue_map_buffer(queue, buffer(), cl.map_flags.WRITE, 0, 1, "u1")
        shared = cl.SVMAllocation(context, 64, 64, cl.svm_mem_flags.READ_WRITE, queue)
    """)
    assert "clean-up" not in process.stderr


def test_handles_and_mapped_memory_outlast_the_interpreter(host, need):
    need("clinfo")
    host(
        """
        import ctypes
        loader, libc = ctypes.CDLL("libOpenCL.so.1"), ctypes.CDLL(None)
        def keep_until_exit(each, retain, release):
            retain(ctypes.c_void_p(each.int_ptr))
            libc.__cxa_atexit(release, ctypes.c_void_p(each.int_ptr), None)
        for _ in range(20_000):  # more than the allocator keeps spare memory for
            keep_until_exit(cl.UserEvent(context), loader.clRetainEvent, loader.clReleaseEvent)
        large = cl.Buffer(context, cl.mem_flags.READ_WRITE, 300 << 20)
        keep_until_exit(large, loader.clRetainMemObject, loader.clReleaseMemObject)
        mapped, _ = cl.enqueue_map_buffer(queue, large, cl.map_flags.WRITE, 0, 1, "u1")
        mapped[0] = 0
        libc.__cxa_atexit(libc.strlen, ctypes.c_void_p(mapped.ctypes.data), None)
        """
    )


def test_ctrl_c_interrupts_a_wait_for_a_kernel_that_used_to_be_quick(host):
    host("""
        k, x = kernel(SPIN), buffer()
        for _ in range(100):
            launch(k, x=x).wait()
        threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
        try:
            fails(launch(k, n=1 << 60, x=x).wait)
            time.sleep(30)
        except KeyboardInterrupt:
            queue = cl.CommandQueue(context)
        else:
            raise AssertionError("the interrupt was lost")
    """, env={"CLPY_THREADS": 2})  # fmt: skip


def test_ctrl_c_is_a_plain_keyboard_interrupt_in_the_python_api(host):
    host("""
        from clpy_runtime.api import *
        gate = clCreateUserEvent(clCreateContextFromType())
        threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT]).start()
        try:
            clWaitForEvents([gate])
        except KeyboardInterrupt:
            clSetUserEventStatus(gate, CL_COMPLETE)
        clWaitForEvents([gate])
    """)


def test_a_release_during_an_exception_leaves_the_exception_alone(host):
    host("""
        try:
            [buffer(), kernel(""), 1 / 0]
        except ZeroDivisionError:
            pass
    """)


def test_commands_run_while_the_host_holds_the_gil(host):
    host("""
        flag = np.zeros(16, np.int32)
        x, k = cl.Buffer(context, cl.mem_flags.USE_HOST_PTR, hostbuf=flag), kernel(SPIN)
        for _ in range(20):
            launch(k, n=1_000_000, x=x)
        sys.setswitchinterval(1000)
        while flag[0] < 20_000_000:
            pass
    """)


def test_the_interpreters_settings_are_left_alone(host):
    host("""
        import gc, locale
        def settings():
            actions = [signal.getsignal(number) for number in range(1, 32)]
            limits = sys.getrecursionlimit(), sys.getswitchinterval(), threading.stack_size()
            return actions, limits, locale.setlocale(locale.LC_ALL), gc.isenabled(), np.geterr()
        before = settings()
        launch(kernel(f"x[0] = {os.getpid()};")).wait()
        assert settings() == before
    """)


def test_an_idle_context_never_wakes(host):
    host("""
        import glob, re
        def switches():
            others = set(glob.glob("/proc/self/task/*")) - {f"/proc/self/task/{os.getpid()}"}
            return {t: re.findall("switches.*", open(f"{t}/status").read()) for t in others}
        kernels_work()
        for _ in range(20):
            before = switches()
            time.sleep(0.3)
            if switches() == before:
                break
        else:
            raise AssertionError("a thread keeps waking")
    """)


@pytest.mark.parametrize(("variable", "expected"), [(None, 1), ("3", 3), ("many", 1), ("0", 1)])
def test_thread_count_follows_affinity_and_the_variable(host, variable, expected):
    core = min(os.sched_getaffinity(0))
    host(
        f"""
        kernels_work()
        assert queue.device.max_compute_units == {expected}
        tasks = os.listdir("/proc/self/task")
        workers = [t for t in tasks if "clpy worker" in open(f"/proc/self/task/{{t}}/comm").read()]
        assert 0 < len(workers) <= {expected}
        assert all(os.sched_getaffinity(int(worker)) == {{{core}}} for worker in workers)
        """,
        env={"CLPY_THREADS": variable},
        preexec_fn=lambda: os.sched_setaffinity(0, {core}),
    )


def test_sixteen_threads_lose_no_command(host):
    host("""
        x = buffer()
        def enqueue(k):
            for n in range(300):
                launch(k, 8, x=x)
                if n % 50 == 0:
                    queue.finish()
        kernels = [kernel("x[i]++;") for _ in range(16)]
        threads = [threading.Thread(target=enqueue, args=[k]) for k in kernels]
        sys.setswitchinterval(1e-5)
        [thread.start() for thread in threads], [thread.join() for thread in threads]
        assert (read(x)[:8] == 16 * 300).all()
    """)
