"""Vector loads and stores, the copies that a work-group makes together, and address spaces."""

from functools import partial

from clpy_runtime.compiler.ir.builder import Builder
from clpy_runtime.compiler.ir.nodes import F16, F32, I8, I32, I64, PTR, Const, Value
from clpy_runtime.compiler.ir.opcodes import FLAT_SPACES
from clpy_runtime.compiler.language import ctype
from clpy_runtime.compiler.language.builtins.constants import GLOBAL_FENCE, LOCAL_FENCE
from clpy_runtime.compiler.language.builtins.conversions import ROUNDINGS, round_float
from clpy_runtime.compiler.language.builtins.form import (
    ALL_LENGTHS,
    NUMBERS,
    Form,
    Instance,
    Table,
    WholeLowering,
)
from clpy_runtime.compiler.language.builtins.overload import LIBRARY_PREFIX, Parts
from clpy_runtime.compiler.language.builtins.work_item import group_item_count, local_linear_id
from clpy_runtime.compiler.language.ctype import DOUBLE, FLOAT, HALF, Scalar

# Every async copy starts with a call to this, which shows the checker the copy's arguments:
# (destination, source, count, stride, event).
ASYNC_COPY_EVENT = f"{LIBRARY_PREFIX}async_copy_event"


def _layout(element: Scalar, length: int, aligned: bool) -> tuple[int, int]:
    """The distance between vectors in memory, and their alignment."""
    if aligned:
        vector = ctype.vector(element, length)
        return vector.size, vector.align
    return element.size * length, element.align


def _load(aligned: bool, b: Builder, g: Instance, index: Parts, base: Parts) -> Parts:
    stride, align = _layout(g.element, g.length, aligned)
    address = b.offset(base[0], index[0], stride)
    return b.load(address, g.element.ir_type, g.access(1, align), g.length)


def _load_half(aligned: bool, b: Builder, g: Instance, index: Parts, base: Parts) -> Parts:
    return [b.cast("fconvert", each, F32) for each in _load(aligned, b, g, index, base)]


def _store(aligned: bool, b: Builder, g: Instance, data: Parts, index: Parts, base: Parts) -> Parts:
    stride, align = _layout(g.element, g.length, aligned)
    b.store(b.offset(base[0], index[0], stride), data, g.access(2, align))
    return ()


def _store_half(
    aligned: bool, rounding: str, b: Builder, g: Instance, data: Parts, *where: Parts
) -> Parts:
    halves = [round_float(b, each, F16, rounding) for each in data]
    return _store(aligned, b, g._replace(element=HALF), halves, *where)


def _async_copy(b: Builder, g: Instance, *args: Parts) -> Parts:
    """Each work-item copies its share at once; so waiting for the copy is a barrier."""
    destination, source, count, *strides, event = (arg[0] for arg in args)
    stride = strides[0] if strides else Const(I64, 1)
    result = b.call(ASYNC_COPY_EVENT, (destination, source, count, stride, event), (I64,))
    size = ctype.vector(g.element, g.length).size
    writing, reading = g.access(0), g.access(1)
    with b.count(0, count, group_item_count(b)) as first:
        index = b.op("add", first, local_linear_id(b))
        with b.when(b.op("ult", index, count)):
            indices = {"local": index, "global": b.op("mul", index, stride)}
            address = b.offset(source, indices[reading.space], size)
            values = b.load(address, g.element.ir_type, reading, size // g.element.size)
            b.store(b.offset(destination, indices[writing.space], size), values, writing)
    return result


def _async_copies(sizes: str) -> list[Form]:
    return [
        Form(f"event_t({pointers}, {sizes}, event_t)", _async_copy, NUMBERS, ALL_LENGTHS)
        for pointers in ("local T*, global const T*", "global T*, local const T*")
    ]


def _copy_line(b: Builder, g: Instance, destination: Value, source: Value, size: Value) -> None:
    """As many bytes as fit go in large pieces. Nothing is known about their alignment."""
    writing, reading = g.access(0, align=1), g.access(2, align=1)
    start: Value = Const(I64, 0)
    for type, count in ((I64, 4), (I32, 1), (I8, 1)):
        piece = type.size * count
        end = b.op("and", size, -piece)
        with b.count(start, end, piece) as at:
            values = b.load(b.offset(source, at), type, reading, count)
            b.store(b.offset(destination, at), values, writing)
        start = end


def _async_copy_3d(b: Builder, g: Instance, *args: Parts) -> Parts:
    """The group's first work-item copies line after line, which suits lines of any length."""
    destination, destination_start, source, source_start, size, *rest, event = (a[0] for a in args)
    width, lines, planes, source_line, source_plane, destination_line, destination_plane = rest
    destination = b.offset(destination, b.op("mul", destination_start, size))
    source = b.offset(source, b.op("mul", source_start, size))
    line_size, all_lines = b.op("mul", width, size), b.op("mul", lines, planes)
    shape = b.op("mul", line_size, all_lines), b.op("add", source_line, destination_line)
    result = b.call(ASYNC_COPY_EVENT, (destination, source, *shape, event), (I64,))
    with b.when(b.op("eq", local_linear_id(b), 0)), b.count(0, all_lines) as number:
        plane, line = b.op("udiv", number, lines), b.op("urem", number, lines)

        def line_in(base: Value, line_step: Value, plane_step: Value) -> Value:
            elements = b.op("add", b.op("mul", line, line_step), b.op("mul", plane, plane_step))
            return b.offset(base, b.op("mul", elements, size))

        target = line_in(destination, destination_line, destination_plane)
        _copy_line(b, g, target, line_in(source, source_line, source_plane), line_size)
    return result


def _async_copy_2d(b: Builder, g: Instance, *args: Parts) -> Parts:
    *leading, source_line, destination_line, event = args
    one_plane, unused = [Const(I64, 1)], [Const(I64, 0)]
    return _async_copy_3d(
        b, g, *leading, one_plane, source_line, unused, destination_line, unused, event
    )


def _extended_copies(lower: WholeLowering, sizes: int) -> list[Form]:
    rest = "size_t, " * sizes + "event_t"
    return [
        Form(f"event_t({target} void*, size_t, {source} const void*, size_t, {rest})", lower)
        for target, source in (("local", "global"), ("global", "local"))
    ]


def _wait(b: Builder, g: Instance, count: Parts, events: Parts) -> Parts:
    return b.effect("barrier", (Const(I32, LOCAL_FENCE | GLOBAL_FENCE),))


def _points_into(space: str, b: Builder, pointer: Parts) -> Value:
    found = b.pure("address_space", (*pointer, b.work_item("local_arguments_size")), I32)
    return b.op("eq", found, FLAT_SPACES.index(space))


def _to_space(space: str, b: Builder, g: Instance, pointer: Parts) -> Parts:
    return [b.select(_points_into(space, b, pointer), pointer[0], Const(PTR, 0))]


def _get_fence(b: Builder, g: Instance, pointer: Parts) -> Parts:
    return [b.select(_points_into("local", b, pointer), Const(I32, LOCAL_FENCE), GLOBAL_FENCE)]


_ANY_POINTER = "generic const volatile void*"

TABLE: Table = {
    **{
        f"vload{n}": [Form("T(size_t, readable const S*)", partial(_load, False), NUMBERS, (n,))]
        for n in ctype.VECTOR_LENGTHS
    },
    **{
        f"vstore{n}": [Form("void(T, size_t, writable S*)", partial(_store, False), NUMBERS, (n,))]
        for n in ctype.VECTOR_LENGTHS
    },
    **{
        f"vload{a}_half{n if n > 1 else ''}": [
            Form("floatN(size_t, readable const S*)", partial(_load_half, bool(a)), (HALF,), (n,))
        ]
        for a in ("", "a")
        for n in ALL_LENGTHS
    },
    **{
        f"vstore{a}_half{n if n > 1 else ''}{rounding}": [
            Form(
                "void(T, size_t, writable half*)",
                partial(_store_half, bool(a), rounding),
                (FLOAT, DOUBLE),
                (n,),
            )
        ]
        for a in ("", "a")
        for n in ALL_LENGTHS
        for rounding in ROUNDINGS
    },
    "async_work_group_copy": _async_copies("size_t"),
    "async_work_group_strided_copy": _async_copies("size_t, size_t"),
    "async_work_group_copy_2D2D": _extended_copies(_async_copy_2d, 5),
    "async_work_group_copy_3D3D": _extended_copies(_async_copy_3d, 8),
    # The next copy may be shared out among the work-items in another way, so they have to meet.
    "async_work_group_copy_fence": [
        Form("void(uint)", lambda b, g, flags: b.effect("barrier", tuple(flags)))
    ],
    "wait_group_events": [Form("void(int, writable event_t*)", _wait)],
    # Type checking gives the result the argument's own target type.
    **{
        f"to_{space}": [
            Form(f"{space} void*({_ANY_POINTER})", partial(_to_space, space), since=(2, 0))
        ]
        for space in FLAT_SPACES
    },
    "get_fence": [Form(f"uint({_ANY_POINTER})", _get_fence, since=(2, 0))],
    # A hint, and the CPU's own prefetcher needs none.
    "prefetch": [Form("void(global const T*, size_t)", lambda *_: (), NUMBERS, ALL_LENGTHS)],
}
