"""Code, the cache and the device's answers all follow the CPU that the compiler aims at."""

import re

import pytest

from clpy_runtime._toolchain import cpu, llvm
from clpy_runtime._toolchain.host import host_cpu
from clpy_runtime.core import cache

LAUNCH = """
import numpy as np, pyopencl as cl
context = cl.create_some_context(interactive=False)
queue, x = cl.CommandQueue(context), np.arange(256, dtype=np.float32)
buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=x)
source = '''kernel void k(global float *x) {
    int i = get_global_id(0);
    ushort bits;
    vstore_half(fma(x[i], 2.0f, 1.5f), 0, (half *)&bits);
    x[i] = floor(vload_half(0, (half *)&bits));
}'''
cl.Program(context, source).build().k(queue, x.shape, None, buffer)
cl.enqueue_copy(queue, x, buffer)
assert (x == 2 * np.arange(256) + 1).all()
print(context.devices[0].native_vector_width_float)
"""
WIDE_SUM = """
define void @sum(ptr %p) {
  %x = load <16 x float>, ptr %p
  %y = fadd <16 x float> %x, %x
  store <16 x float> %y, ptr %p
  ret void
}"""


@pytest.mark.parametrize("level", cpu.levels())
def test_kernels_run_at_each_level(run_python, level):
    lanes = {"sse2": 4, "avx2": 8, "avx512": 16}[level]
    assert int(run_python(LAUNCH, env={"CLPY_CPU": level})) == lanes


@pytest.mark.parametrize("level", cpu.levels())
def test_code_uses_the_registers_of_its_level(monkeypatch, level):
    monkeypatch.setenv("CLPY_CPU", level)
    _, assembly = llvm.listings(WIDE_SUM, host_cpu())
    expected = {"sse2": "xmm", "avx2": "ymm", "avx512": "zmm"}[level]
    assert set(re.findall("[xyz]mm", assembly)) == {expected}


def test_each_level_has_its_own_cache_entries(monkeypatch):
    keys = set()
    for level in ("", *cpu.levels()):
        monkeypatch.setenv("CLPY_CPU", level)
        keys.add(cache.make_key(b"kernel"))
    assert len(keys) == 1 + len(cpu.levels())


def test_a_level_that_the_cpu_lacks_is_refused(monkeypatch, capsys):
    monkeypatch.setattr(cpu, "levels", lambda: ("sse2",))
    monkeypatch.setenv("CLPY_CPU", "avx512")
    assert (cpu.chosen_level(), cpu.vector_bytes()) == ("", 16)
    assert capsys.readouterr().err == "clpy: ignoring CLPY_CPU=avx512: this CPU runs only sse2\n"


def test_hidden_features_are_not_used(run_python):
    """glibc's tunable hides them from its record of CPUID, as an emulator would."""
    if "avx2" not in cpu.levels():
        pytest.skip("this CPU has nothing to hide")
    assert int(run_python(LAUNCH, env={"GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX2,-AVX512F"})) == 4


def test_valgrind_gets_code_of_its_own(need, run, builder, monkeypatch, tmp_path):
    """It hides AVX-512 and more from CPUID, but not from /proc/cpuinfo."""
    need("valgrind")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert run(builder).stdout.split()[0] == "42"
    ordinary = len(cache.entries())
    result, lanes, _ = run("valgrind", "-q", "--tool=none", builder).stdout.split()
    assert (result, len(cache.entries())) == ("42", 2 * ordinary)
    assert int(lanes) <= 8
