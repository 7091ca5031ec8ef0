"""What many commands, buffers and kernels cost in memory and in mappings."""

import pytest

from clpy_runtime import engine
from clpy_runtime._toolchain.host import host_cpu
from clpy_runtime._toolchain.llvm import compile_ir

PRELUDE = """
import os
from clpy_runtime import engine
def megabytes():
    return int(open("/proc/self/statm").read().split()[1]) * os.sysconf("SC_PAGE_SIZE") >> 20
def mappings():
    return len(open("/proc/self/maps").readlines())
"""


@pytest.fixture
def measure(run_python):
    def measure(*lines, **options):
        return [int(word) for word in run_python("\n".join([PRELUDE, *lines]), **options).split()]

    return measure


@pytest.mark.parametrize("kind", ["barrier", "marker"])
def test_barriers_in_an_out_of_order_stream_take_a_fixed_amount_each(measure, kind):
    (grown,) = measure(
        "stream, gate = engine.Stream(engine.team(), False), engine.user_command()",
        "before = megabytes()",
        f"for _ in range(10_000): stream.nothing((gate,), None), stream.{kind}((), None)",
        "print(megabytes() - before)",
        "gate.complete(0), stream.finish()",
    )
    assert grown < 20


@pytest.mark.parametrize(("size", "count"), [(64 << 10, 5000), (1000, 200_000)])
def test_released_small_buffers_are_given_back(measure, size, count):
    alive, thinned, released = measure(
        "before = megabytes()",
        f"buffers = [engine.Memory({size}) for _ in range({count})]",
        "for each in buffers: engine.view(each.address, each.size)[:] = bytes(each.size)",
        "print(megabytes() - before)",
        "del each; buffers = buffers[::50]; print(megabytes() - before)",
        "del buffers; print(megabytes() - before)",
    )
    assert alive > 190 and released < 40
    assert thinned < 60 or size < 4096  # Blocks that share pages go only with their whole slab.


def test_reused_blocks_keep_their_neighbours_bytes():
    crowd = [engine.Memory(5000) for _ in range(3000)]
    for each in crowd:
        engine.view(each.address, each.size)[:] = b"x" * each.size
    del crowd[::2]
    for each in [engine.Memory(5000) for _ in range(1500)]:
        engine.view(each.address, each.size)[:] = b"y" * each.size
    assert all(engine.view(each.address, each.size) == b"x" * each.size for each in crowd)


def test_live_kernels_use_up_neither_descriptors_nor_mappings(measure, tmp_path):
    library = engine.link(compile_ir("define void @k() { ret void }", host_cpu()))
    (tmp_path / "library").write_bytes(library)
    descriptors, alive, released = measure(
        "library, stream = open('library', 'rb').read(), engine.Stream(engine.team(), True)",
        "before = mappings()",
        "codes = [engine.Code(library, 'k') for _ in range(10_000)]",
        "assert not any(stream.launch((), 0, c.handle, b'', 1, 0).wait() for c in codes[::100])",
        "print(len(os.listdir('/proc/self/fd')), mappings() - before)",
        "del codes; print(mappings() - before)",
        cwd=tmp_path,
    )
    assert descriptors < 20 and alive < 2000 and released < 200


def test_kernels_load_in_a_python_that_lacks_memfd_create(measure):
    library = engine.link(compile_ir("define void @k() { ret void }", host_cpu()))
    assert measure(
        "vars(os).pop('memfd_create', None)",
        f"code, stream = engine.Code({library!r}, 'k'), engine.Stream(engine.team(), True)",
        "print(stream.launch((), None, code.handle, b'', 1, 0).wait())",
    ) == [engine.COMPLETE]
