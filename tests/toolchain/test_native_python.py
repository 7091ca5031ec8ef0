"""The translator and the linker: compiled functions must agree with the interpreter."""

import ctypes
import importlib.util
import itertools

import grimp
import pytest

from clpy_runtime._toolchain import generated
from clpy_runtime._toolchain.host import host_cpu
from clpy_runtime._toolchain.llvm import compile_ir
from clpy_runtime._toolchain.native import c
from clpy_runtime._toolchain.native.language import Array, Struct, Table, i32, inline, sizeof
from clpy_runtime._toolchain.native.translate import Target, translate
from clpy_runtime._toolchain.system import machine
from clpy_runtime._toolchain.system.linker import shared_library

WORDS = Table(b"one", b"three")


class Record(Struct):
    small: i32
    large: int
    items: Array[int] = inline(2)
    last: i32


def logic(a: int, b: int) -> int:
    return (a and b) * 100 + (a or b or 7) * 10 + (not a) + (min(a, b) if a > b else -max(a, b))


def loops(a: int, b: int) -> int:
    total = 0
    for i in range(a + 5):
        if i == b:
            continue
        while (total := total + 3) & 4:
            if total > 20:
                break
    return total << 2 >> 1 | 1


def records(a: int, b: int) -> int:
    record = Record()
    record.small = record.items[1] = a
    record.last -= 1
    return record.small + record.items[1] + record.large + record.last + c.strlen(WORDS[b])


def uses_a_list(a: int) -> int:
    return [a][0]


def compiled(function, tmp_path):
    path = tmp_path / f"{function.__name__}.so"
    path.write_bytes(
        shared_library(
            compile_ir(translate({"f": function}, Target(machine.architecture())), host_cpu())
        )
    )
    prototype = ctypes.CFUNCTYPE(*[ctypes.c_int64] * 3)
    return prototype(("f", ctypes.CDLL(path)))


@pytest.mark.parametrize("function", [logic, loops])
def test_agrees_with_the_interpreter(function, tmp_path):
    native = compiled(function, tmp_path)
    for a, b in itertools.product(range(-6, 7), repeat=2):
        assert native(a, b) == function(a, b)


def test_structs_tables_and_imports(tmp_path):
    assert sizeof(Record) == 40
    assert compiled(records, tmp_path)(2**32 - 2, 1) == -2 + (2**32 - 2) - 1 + len("three")


@pytest.mark.parametrize("name", generated.SOURCES)
def test_a_library_is_named_by_every_module_that_goes_into_it(name):
    graph = grimp.build_graph("clpy_runtime", cache_dir=None)
    root = f"clpy_runtime.{generated.SOURCES[name][0].removesuffix('.py').replace('/', '.')}"
    used = graph.find_upstream_modules(root) | graph.find_upstream_modules(generated.__name__)
    paths = {importlib.util.find_spec(module).origin for module in used if "windows" not in module}
    hashed = generated.source_files(generated.SOURCES[name] + generated._TOOLS)
    assert {path for path in paths - set(hashed) if not path.endswith("__init__.py")} == set()


def test_what_is_not_native_is_refused_with_its_line():
    with pytest.raises(SyntaxError, match=r"test_native_python.py:\d+: not native Python: \[a\]"):
        translate({"f": uses_a_list}, Target(machine.architecture()))


@pytest.mark.parametrize("architecture", machine.ARCHITECTURES)
@pytest.mark.parametrize("name", generated.SOURCES)
def test_libraries_are_well_formed_on_both_architectures(need, run, tmp_path, name, architecture):
    need("readelf")
    (tmp_path / "library").write_bytes(generated.generate(name, architecture))
    process = run("readelf", "--use-dynamic", "--relocs", "--dyn-syms", tmp_path / "library")
    assert f"R_{architecture.upper()}_RELATIV" in process.stdout or name == "boot"
    assert "dlsym" in process.stdout or "PyModule_Create2" in process.stdout
    assert not process.stderr
