"""Faults of LLVM's that only AVX-512 shows. Compiling for it finds them on any machine."""

import re

import pytest

from clpy_runtime._toolchain import llvm
from clpy_runtime.compiler import driver
from clpy_runtime.compiler.contract.abi import Unit, Variant
from clpy_runtime.compiler.pipeline import KernelBuild

CPU = llvm.Cpu("x86_64", "skylake-avx512", "+avx2,+fma,+avx512bw")
SIZES = {"uchar": 1, "ushort": 2, "int": 4, "long": 8}
STORE_SIZES = {
    **dict.fromkeys(("movb", "vpextrb"), 1),
    **dict.fromkeys(("movw", "vpextrw"), 2),
    **dict.fromkeys(("movl", "vmovd", "vmovss", "vpextrd", "vextractps"), 4),
    **dict.fromkeys(("movq", "vmovq", "vmovsd", "vmovlps", "vpextrq"), 8),
}


@pytest.mark.parametrize("lanes", [2, 8, 16])
@pytest.mark.parametrize(
    ("narrow", "wide"), [("uchar", "int"), ("ushort", "int"), ("uchar", "long"), ("int", "long")]
)
def test_one_lane_of_a_narrowing_store_is_stored_at_its_new_width(narrow, wide, lanes):
    source = f"""kernel void k(global {narrow} *o, global const {wide} *a) {{
        if (get_local_id(0) == 0) o[get_global_id(0)] = a[get_global_id(0)];
    }}"""
    linked = driver.link([driver.compile_unit(Unit("opencl-c", source.encode(), "", {}, {}))])
    variant = Variant(group_size=(lanes, 1, 1), capacity=lanes, width=lanes)
    build = KernelBuild(linked.program, linked.kernels[0], variant, CPU)
    assembly = llvm.listings(build.text, CPU, build.schedule.llvm)[1]
    stores = re.findall(r"^\s+(\w+)\s.*, -?\d*\((?!%r[sb]p\))[^)]*\)$", assembly, re.MULTILINE)
    assert {STORE_SIZES[each] for each in stores} == {SIZES[narrow]}


BYTE_VECTORS = """
from clpy_runtime._toolchain import llvm
from clpy_runtime.compiler import driver
from clpy_runtime.compiler.contract.abi import Unit, Variant
from clpy_runtime.compiler.pipeline import KernelBuild
source = b'''kernel void k(global uchar *a, global uchar *b, global uchar *out) {
    int i = get_global_id(0);
    vstore4(vload4(i, a) - (uchar4)(i + 190) - vload4(i, b), i, out);
}'''
linked, cpu = driver.link([driver.compile_unit(Unit("opencl-c", source, "", {}, {}))]), llvm.LEVELS
build = KernelBuild(linked.program, linked.kernels[0], Variant(width=64), cpu["avx512"])
print("%zmm" in llvm.listings(build.text, cpu["avx512"], build.schedule.llvm)[1])
"""


def test_a_byte_that_is_spread_over_a_vector_compiles_in_finite_time(run_python):
    assert run_python(BYTE_VECTORS, timeout=60) == "True\n"
