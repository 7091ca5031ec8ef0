"""cl_intel_subgroups: shuffles of two sources, and blocks that a sub-group moves together.

In a buffer, component k of each item's data is in the k-th run of one element for each lane. In an
image it is in the k-th row, and the place is given in bytes.
"""

from functools import partial

from clpy_runtime.compiler.ir.builder import Builder
from clpy_runtime.compiler.ir.nodes import I32, I64, Const, Value
from clpy_runtime.compiler.language.builtins import sub_groups
from clpy_runtime.compiler.language.builtins.collectives import COMBINATIONS, meet
from clpy_runtime.compiler.language.builtins.form import (
    NUMBERS,
    Form,
    Instance,
    Table,
    componentwise,
)
from clpy_runtime.compiler.language.builtins.overload import LIBRARY_PREFIX, Parts
from clpy_runtime.compiler.language.builtins.sub_groups import lane_count, own_lane, shuffle
from clpy_runtime.compiler.language.ctype import UCHAR, UINT, ULONG, USHORT, Scalar


def _down(b: Builder, g: Instance, current: Value, following: Value, distance: Value) -> Value:
    return _from_either(b, g, b.op("add", own_lane(b), distance), current, following)


def _up(b: Builder, g: Instance, previous: Value, current: Value, distance: Value) -> Value:
    return _from_either(b, g, b.op("sub", own_lane(b), distance), current, previous)


def _from_either(b: Builder, g: Instance, lane: Value, inside: Value, outside: Value) -> Value:
    """A lane's number that is out of range wraps around, and reads the other source."""
    fetched = shuffle(b, g, inside, lane), shuffle(b, g, outside, lane)
    return b.select(b.op("ult", lane, lane_count(b)), *fetched)


def _addresses(b: Builder, g: Instance, block: Parts) -> Parts:
    meet(b)
    own = b.offset(block[0], b.work_item("sub_group_local_id"), g.element.size)
    run = b.work_item("max_sub_group_size")
    return [own, *[b.offset(own, run, k * g.element.size) for k in range(1, g.length)]]


def _read(b: Builder, g: Instance, block: Parts) -> Parts:
    return [b.load(each, g.element.ir_type, g.access(0))[0] for each in _addresses(b, g, block)]


def _write(b: Builder, g: Instance, block: Parts, data: Parts) -> Parts:
    for address, value in zip(_addresses(b, g, block), data, strict=True):
        b.store(address, [value], g.access(0))
    return ()


def _places(b: Builder, g: Instance, image: Parts, corner: Parts) -> list[Parts]:
    """For each component, the library's arguments `image, at, size`."""
    meet(b)
    size = Const(I32, g.element.size)
    x = b.op("add", corner[0], b.op("mul", own_lane(b), size))
    return [(*image, x, b.op("add", corner[1], k), size) for k in range(g.length)]


def _read_image(b: Builder, g: Instance, image: Parts, corner: Parts) -> Parts:
    name = f"{LIBRARY_PREFIX}image_read_bytes"
    words = [b.call(name, each, (I64,))[0] for each in _places(b, g, image, corner)]
    return [b.resize(each, g.element.ir_type) for each in words]


def _write_image(b: Builder, g: Instance, image: Parts, corner: Parts, data: Parts) -> Parts:
    for place, value in zip(_places(b, g, image, corner), data, strict=True):
        b.call(f"{LIBRARY_PREFIX}image_write_bytes", (*place, b.resize(value, I64)))
    return ()


def _blocks(suffix: str, element: Scalar, length: int) -> Table:
    reads = [Form(f"T({space} const S*)", _read) for space in ("global", "local")]
    writes = [Form(f"void({space} S*, T)", _write) for space in ("global", "local")]
    for access in ("read_only", "read_write"):
        reads.append(Form(f"T({access} image2d_t, int2)", _read_image))
    for access in ("write_only", "read_write"):
        writes.append(Form(f"void({access} image2d_t, int2, T)", _write_image))
    return {
        f"block_{verb}{suffix}{length if length > 1 else ''}": [
            each._replace(elements=(element,), lengths=(length,)) for each in forms
        ]
        for verb, forms in (("read", reads), ("write", writes))
    }


BLOCK_SUFFIXES = {UCHAR: "_uc", USHORT: "_us", UINT: "_ui", ULONG: "_ul"}
_WITHOUT_PREFIX: Table = {
    "shuffle": componentwise("T(T, uint)", shuffle, NUMBERS),
    "shuffle_xor": componentwise(
        "T(T, uint)", partial(sub_groups.relative_shuffle, "xor"), NUMBERS
    ),
    "shuffle_down": componentwise("T(T, T, uint)", _down, NUMBERS),
    "shuffle_up": componentwise("T(T, T, uint)", _up, NUMBERS),
    "broadcast": sub_groups.TABLE["sub_group_broadcast"],
    **{
        f"{kind}_{each}": sub_groups.TABLE[f"sub_group_{kind}_{each}"]
        for kind in COMBINATIONS
        for each in ("add", "min", "max")
    },
    **{
        name: forms
        for element, suffix in (*BLOCK_SUFFIXES.items(), (UINT, ""))
        for length in (1, 2, 4, 8, 16)
        for name, forms in _blocks(suffix, element, length).items()
    },
}
TABLE: Table = {f"intel_sub_group_{name}": forms for name, forms in _WITHOUT_PREFIX.items()}
