"""Microsoft's rules for a DLL that Wine doesn't enforce. mingw-w64's tools read ours."""

import re
import struct
import subprocess

import pytest

PAGE = 4096
# mingw-w64 has a stack probe of its own, and our services library lends kernels the other.
UNLISTED = {"__chkstk", "dprintf"}
KERNEL = r"""
__attribute__((noinline)) float pick(float *table, int n) { return sin(table[n]); }
kernel void k(global float *x, int n) {
    float table[3000];
    for (int i = 0; i < n; i++) table[i] = x[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    printf("%f", pick(table, get_global_id(0)));
}"""
SAVE_KERNEL = f"""
import pathlib, numpy as np
from clpy_runtime import engine
load = engine.Code
engine.Code = lambda library, *rest: (
    pathlib.Path("kernel.dll").write_bytes(library) and load(library, *rest)
)
from clpy_runtime.api import *
context = clCreateContextFromType()
program = clCreateProgramWithSource(context, [{KERNEL!r}])
clBuildProgram(program)
kernel, queue = clCreateKernel(program, "k"), clCreateCommandQueue(context, clGetDeviceIDs()[0])
clSetKernelArg(kernel, 0, clCreateBuffer(context, 0, 64))
clSetKernelArg(kernel, 1, np.int32(16))
clEnqueueNDRangeKernel(queue, kernel, None, 16)
clFinish(queue)
"""


def tool(name, *arguments):
    command = [f"x86_64-w64-mingw32-{name}", *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


@pytest.fixture(scope="module", params=["boot", "bridge", "engine", "services", "kernel"])
def library(request, windows):
    if request.param == "kernel":
        windows.script(SAVE_KERNEL)
        return windows.folder / "kernel.dll"
    (path,) = windows.site_packages.glob(f"clpy_runtime/_generated/{request.param}-*.dll")
    return path


def instructions(library):
    listing = tool("objdump", "--disassemble", "--no-show-raw-insn", library)
    return [(int(at, 16), text) for at, text in re.findall(r"^ +(\w+):\t(.*)", listing, re.M)]


def test_no_code_runs_under_the_loader_lock(library):
    headers = tool("objdump", "-p", library)
    assert re.search(r"AddressOfEntryPoint\s+0+\n", headers)
    assert re.search(r"Entry 9 0+ 0+ Thread Storage", headers)


def test_all_code_that_calls_or_moves_the_stack_has_unwind_data(library):
    headers = tool("objdump", "-p", library)
    fields = re.search(r"ImageBase\s+(\w+).*Entry 3 (\w+) (\w+)", headers, re.S).groups()
    base, table, size = (int(field, 16) for field in fields)
    rows = list(struct.iter_unpack("<3I", library.read_bytes()[table : table + size]))
    assert rows == sorted(rows)  # Windows searches by halves.
    functions = [range(base + start, base + end) for start, end, _ in rows]
    moves = [at for at, text in instructions(library) if re.match(r"call|push|.*,%rsp$", text)]
    assert moves
    assert not [hex(at) for at in moves if not any(at in each for each in functions)]


def test_no_frame_skips_the_stacks_guard_page(library):
    """A probed frame has its size in a register."""
    sizes = [re.match(r"sub +\$(\w+),%rsp", text) for _, text in instructions(library)]
    assert max(int(size[1], 16) for size in sizes if size) < PAGE


def test_windows_itself_exports_what_is_imported_from_it(library):
    imports = re.findall(r"DLL Name: (\w+)\.dll\n(.*?)\n\n", tool("objdump", "-p", library), re.S)
    assert imports
    for provider, table in imports:
        if not provider.startswith("python"):
            stubs = tool("gcc", f"-print-file-name=lib{provider}.a").strip()
            exported = set(re.findall(r" __imp_(\w+)", tool("nm", stubs)))
            assert set(re.findall(r"^\t\w+\t +\d+ +(\w+)$", table, re.M)) <= exported | UNLISTED
