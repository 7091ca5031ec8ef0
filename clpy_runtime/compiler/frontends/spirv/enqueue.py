"""Device-side enqueue.

A block has become two things by now: a function, and the bytes that it captured. The function takes
a generic pointer to those bytes, and then any local pointers. Each one that is enqueued gets a
kernel, which the host can't see.
"""

from functools import partial

from clpy_runtime.compiler.contract import features, outbox
from clpy_runtime.compiler.frontends.spirv import layout, pointers
from clpy_runtime.compiler.frontends.spirv.binary import Instruction, require
from clpy_runtime.compiler.frontends.spirv.context import Context, Signature, Table
from clpy_runtime.compiler.frontends.spirv.overloads import call
from clpy_runtime.compiler.ir import nodes as ir
from clpy_runtime.compiler.ir.nodes import I32, I64, PTR, Const, Value
from clpy_runtime.compiler.language import ctype, memory
from clpy_runtime.compiler.language.builtins import enqueue
from clpy_runtime.compiler.language.builtins.overload import Parts
from clpy_runtime.compiler.language.builtins.own_memory import Object
from clpy_runtime.compiler.language.ctype import DEVICE_EVENT, QUEUE, UINT, Array, CType, Pointer

_RANGE_PARTS = (I32, *[I64] * 9)
_MOST_ITEMS = Const(I32, features.MAX_WORK_GROUP_SIZE)


def is_block(signature: Signature) -> bool:
    spaces = [each.target.space if isinstance(each, Pointer) else "" for each in signature.params]
    takes_captures = spaces[:1] == ["generic"] and set(spaces[1:]) <= {"local"}
    return takes_captures and signature.result is ctype.VOID


def _block_kernel(cx: Context, id: int, captured: Object, locals: int) -> str:
    """The name of the kernel that runs the function `id` on a copy of what it captured."""
    require(id in cx.callees and is_block(cx.callees[id][1]), f"%{id} is not a block's function")
    symbol, signature = cx.callees[id]
    require(len(signature.params) == 1 + locals, "it needs a size for each local pointer")
    b, size, align = cx.b, captured.size, captured.access.align
    name = f"{cx.name(id)}.{id}.{size}.{align}.{cx.fingerprint}"  # unlike that of any other module
    if name in cx.module.kernels:
        return name
    function = ir.Function(name, [PTR] * (bool(size) + locals), (), location=b.location)
    with b.inside(function.body):
        home = layout.new_variable(b, "captured", Array(ctype.UCHAR, size or 1), align)
        if size:
            given = memory.pointed_to(function.params[0], "constant", 1)
            pointers.copy_bytes(cx, home, given, size, align)
        b.call(symbol, [home.pointer, *function.params[bool(size) :]])
    cx.module.functions[name] = function
    cx.module.kernels[name] = outbox.describe_block(name, size, [f"arg{n}" for n in range(locals)])
    cx.module.weak.add(name)
    return name


def _dereferenced(cx: Context, id: int) -> tuple[CType, Parts]:
    """llvm-spirv passes ranges and local sizes by address, though the spec has them by value."""
    type, parts = cx.value(id)
    if not isinstance(type, Pointer):
        return type, parts
    target = type.target
    address = memory.pointed_to(parts[0], target.space, target.align)
    return target.type, layout.load(cx.b, address, target.type)


def _range(cx: Context, id: int) -> Parts:
    type, parts = _dereferenced(cx, id)
    require(layout.part_types(type) == _RANGE_PARTS, f"%{id} must be an ndrange_t")
    return [cx.b.resize(each, I64) for each in parts]


def _sizes(cx: Context, id: int, most: int) -> Parts:
    _, parts = _dereferenced(cx, id)
    are_sizes = 1 <= len(parts) <= most and all(each.type in (I32, I64) for each in parts)
    require(are_sizes, f"%{id} must be {'a size' if most == 1 else 'up to three sizes'}")
    return [cx.b.resize(each, I64) for each in parts]


def _build_range(cx: Context, inst: Instruction) -> Parts:
    size, local_size, offset = (_sizes(cx, each, 3) for each in inst.words(3))
    dimensions, *rest = enqueue.build_range(offset, size, local_size)
    return [cx.b.resize(dimensions, I32), *rest]


def _events(cx: Context, count: int, wait_list: int, returned: int) -> enqueue.Events:
    (waits,) = cx.integer(count, UINT).parts
    return enqueue.Events(waits, cx.pointer(wait_list)[0], cx.pointer(returned)[0])


def _enqueue_kernel(cx: Context, inst: Instruction) -> Parts:
    queue, range = cx.handle(inst.word(0), QUEUE), _range(cx, inst.word(2))
    captured = pointers.sized_object(cx, *inst.words(3, 7))
    local_sizes = [_sizes(cx, each, 1)[0] for each in inst.operands[10:]]
    kernel = _block_kernel(cx, inst.word(6), captured, len(local_sizes))
    block = enqueue.Block(kernel, captured, range, local_sizes)
    return [enqueue.enqueue(cx.b, queue, _events(cx, *inst.words(3, 3)), block)]


def _enqueue_marker(cx: Context, inst: Instruction) -> Parts:
    queue = cx.handle(inst.word(0), QUEUE)
    return [enqueue.enqueue(cx.b, queue, _events(cx, *inst.words(3, 1)), None)]


def _on_event(name: str, cx: Context, inst: Instruction) -> Parts:
    return call(cx, name, *map(cx.value, inst.operands))


def _capture_times(cx: Context, inst: Instruction) -> Parts:
    event, (which,) = cx.handle(inst.word(0), DEVICE_EVENT), cx.integer(inst.word(1), UINT).parts
    enqueue.capture_times(cx.b, event, which, cx.pointer(inst.word(2))[0])
    return ()


def _most_sub_groups(cx: Context) -> Value:
    return cx.b.op("udiv", _MOST_ITEMS, enqueue.sub_group_size(cx.b))


def _items_for_sub_groups(cx: Context, inst: Instruction) -> Parts:
    """It is 0 if no work-group has that many."""
    b, (count,) = cx.b, cx.integer(inst.word(0), UINT).parts
    items = b.op("mul", count, enqueue.sub_group_size(b))
    return [b.select(b.op("ule", count, _most_sub_groups(cx)), items, 0)]


TABLE: Table = {
    "EnqueueKernel": _enqueue_kernel,
    "EnqueueMarker": _enqueue_marker,
    "BuildNDRange": _build_range,
    "CaptureEventProfilingInfo": _capture_times,
    "GetDefaultQueue": lambda cx, inst: [enqueue.default_queue(cx.b)],
    "CreateUserEvent": partial(_on_event, "create_user_event"),
    "IsValidEvent": partial(_on_event, "is_valid_event"),
    "RetainEvent": partial(_on_event, "retain_event"),
    "ReleaseEvent": partial(_on_event, "release_event"),
    "SetUserEventStatus": partial(_on_event, "set_user_event_status"),
    # The answers to these are the same for every block.
    "GetKernelWorkGroupSize": lambda cx, inst: [_MOST_ITEMS],
    "GetKernelPreferredWorkGroupSizeMultiple": lambda cx, inst: [enqueue.preferred_multiple(cx.b)],
    "GetKernelNDrangeMaxSubGroupSize": lambda cx, inst: [enqueue.sub_group_size(cx.b)],
    "GetKernelNDrangeSubGroupCount": lambda cx, inst: [
        enqueue.sub_group_count(cx.b, _range(cx, inst.word(0)))
    ],
    "GetKernelMaxNumSubgroups": lambda cx, inst: [_most_sub_groups(cx)],
    "GetKernelLocalSizeForSubgroupCount": _items_for_sub_groups,
}
