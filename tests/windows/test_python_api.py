"""The parts that Windows has of its own, through the Python API."""

import textwrap

import pytest

PRELUDE = """
import os, sys, numpy as np
from clpy_runtime.api import *
context = clCreateContextFromType()
queue = clCreateCommandQueue(context, clGetDeviceIDs()[0], CL_QUEUE_PROFILING_ENABLE)

def launch(body, n=0, items=1, x=None, head="", options=""):
    source = head + "kernel void k(global int *x, long n) { size_t i = get_global_id(0); %s }"
    program = clCreateProgramWithSource(context, [source.replace("%s", body)])
    clBuildProgram(program, options=options)
    x = np.zeros(16, np.int32) if x is None else x
    kernel = clCreateKernel(program, "k")
    buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, x.nbytes, x)
    clSetKernelArg(kernel, 0, buffer)
    clSetKernelArg(kernel, 1, np.int64(n))
    event = clEnqueueNDRangeKernel(queue, kernel, None, items, event=True)
    clEnqueueReadBuffer(queue, buffer, True, 0, x.nbytes, x)
    return x if clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS) == CL_COMPLETE else None
"""
RECURSE = """
define void @k() noinline uwtable {
  %frame = alloca [4096 x i8]
  store volatile i8 0, ptr %frame
  call void @k()
  ret void
}"""


@pytest.fixture
def api(windows):
    return lambda script, **options: windows.script(PRELUDE + textwrap.dedent(script), **options)


def test_crashes_fail_only_their_launch(api):
    api("""
        overrun = "int a[4]; for (long j = 0; j < n; j++) a[j] = j; x[0] = a[x[1]];"
        for _ in range(2):
            assert launch("*(global int *)n = 1;", 8) is None
            assert launch("x[i] = 1;", items=1 << 28) is None
            assert launch(overrun, 1 << 30) is None
            assert launch("local " + overrun, 1 << 30) is None
            assert launch("x[i] = n * i;", 7, 16)[3] == 21
    """)


def test_large_frames_are_probed_and_a_full_stack_is_survived_again_and_again(windows):
    windows.script(f"""
        from clpy_runtime import engine
        from clpy_runtime._toolchain.host import host_cpu
        from clpy_runtime._toolchain.llvm import compile_ir
        library = engine.link(compile_ir({RECURSE!r}, host_cpu(), pipeline=()))
        assert b"__chkstk" in library  # Wine's does nothing, so its effect can't be seen here.
        code, stream = engine.Code(library, "k"), engine.Stream(engine.team_of_one(), True)
        memory = engine.Memory(1 << 20)
        for _ in range(5):
            assert stream.launch((), code, code.handle, b"", 1, 0).wait() == engine.FAULTED
            assert not stream.fill((), memory, memory.address, b"x", memory.size).wait()
    """)


def test_a_kernel_has_unwind_data_while_it_is_loaded(api):
    api("""
        import ctypes
        from clpy_runtime import engine
        from clpy_runtime._toolchain.generated import library_path
        from clpy_runtime._toolchain.system.linker import MappedLibrary
        from clpy_runtime.compiler.contract.abi import ENTRY_POINT
        libraries, load = [], engine.Code
        engine.Code = lambda library, *rest: libraries.append(library) or load(library, *rest)
        launch('printf("%d", x[0]);')
        find = ctypes.WinDLL("kernel32").RtlLookupFunctionEntry
        find.restype, base = ctypes.c_void_p, ctypes.c_void_p()
        mapped = MappedLibrary(libraries[-1], library_path("services"))
        entry = ctypes.c_void_p(mapped.find(ENTRY_POINT))
        assert find(entry, ctypes.byref(base), None) and base.value == mapped.start
        del mapped
        assert not find(entry, ctypes.byref(base), None)
    """)


def test_a_core_has_a_node_and_caches(windows):
    windows.script("""
        from clpy_runtime._toolchain.system import machine, topology
        levels = topology.neighbourhoods(machine.allowed_cores()[0])
        assert {0, 1} <= levels.keys() <= {0, 1, 2, 3, 4}, levels
    """)


def test_printf(api):
    body = r'printf("%ld %lx %.2f %s %v2hlg\n", n, n, 0.375, "text", (float2)(1, 2.5f));'
    output = api(f"launch({body!r}, 1 << 40)").stdout
    assert output == "1099511627776 10000000000 0.38 text 1,2.5\n"


def test_halves_and_rounding_on_a_cpu_that_has_no_instructions_for_them(api):
    script = """
        halves = np.arange(1 << 16, dtype=np.int32)
        body = "x[i] = as_int(vload_half(2 * i, (global half *)x));"
        wide = launch(body, items=1 << 16, x=halves.copy())
        expected = halves.astype(np.uint16).view(np.float16).astype(np.float32)
        assert np.array_equal(wide.view(np.float32), expected, equal_nan=True)
        bits = np.arange(0, 1 << 32, 1 << 12, np.int64)
        floats = np.concatenate([bits, bits + 1, bits - 1]).astype(np.uint32)
        body = "float f = as_float(x[i]); x[i] = 0; vstore_half(f, 2 * i, (global half *)x);"
        narrow = launch(body, items=floats.size, x=floats.copy()).astype(np.uint16).view(np.float16)
        with np.errstate(all="ignore"):
            expected = floats.view(np.float32).astype(np.float16)
        assert np.array_equal(narrow, expected, equal_nan=True)
        calls = "floor(f) + ceil(f) + trunc(f) + rint(f) + round(f)"
        calls += "+ fma(f, f, f) + fmin(f, 1) + ldexp(f, 2)"
        for kind in ("float", "double"):
            assert launch(f"{kind} f = n / 2.0f; x[0] = 4 * ({calls});", 5)[0] == 127
    """
    api(script, env={"CLPY_CPU": "sse2"})


def test_includes_as_windows_spells_them(api, windows, tmp_path):
    (tmp_path / "new folder/util").mkdir(parents=True)
    (tmp_path / "new folder/util/upper.h").write_text(
        '#include "..\\table.h"\r\n#define B (a + 1)\r\n'
    )
    (tmp_path / "new folder/table.h").write_text("#pragma once\r\nconstant int a = 20;\r\n")
    head = '#include "util\\upper.h"\n#include <util\\upper.h>\n#include <TABLE.H>\n'
    options = f'-I "{windows.path(tmp_path / "new folder")}" -I C:\\nowhere\\ -DTEXT=\\"ab\\"'
    api(f"assert launch('x[0] = B + sizeof TEXT;', head={head!r}, options={options!r})[0] == 24")


def test_a_warm_start_reads_the_cache_in_the_users_folder(api, tmp_path, windows):
    script = f"""
        os.environ["LOCALAPPDATA"] = {windows.path(tmp_path)!r}
        assert launch("x[0] = 5;")[0] == 5
        print("llvmlite" in sys.modules)
    """
    assert [api(script).stdout for _ in range(2)] == ["True\n", "False\n"]
    assert any((tmp_path / "clpy").iterdir())


def test_ctrl_c_interrupts_a_wait_for_an_endless_kernel(api):
    api("""
        import signal, threading
        signal.signal(signal.SIGINT, signal.default_int_handler)
        endless = "while (((volatile global int *)x)[0] < n) {}"
        launch(endless)
        threading.Timer(1, signal.raise_signal, [signal.SIGINT]).start()
        try:
            launch(endless, 1)
        except KeyboardInterrupt:
            sys.exit(0)
        sys.exit(1)
    """)
