"""Check `enqueue_kernel` and the queries on blocks. An enqueued block gets a kernel of its own."""

from collections.abc import Callable, Sequence

from clpy_runtime.compiler.contract.features import MAX_WORK_GROUP_SIZE
from clpy_runtime.compiler.contract.outbox import describe_block
from clpy_runtime.compiler.frontends.opencl_c import tree
from clpy_runtime.compiler.frontends.opencl_c.diagnostics import SourceError
from clpy_runtime.compiler.frontends.opencl_c.tokens import Token
from clpy_runtime.compiler.frontends.opencl_c.tree import Expression
from clpy_runtime.compiler.frontends.opencl_c.typecheck import builtin_calls, conversions, places
from clpy_runtime.compiler.frontends.opencl_c.typecheck.context import Context
from clpy_runtime.compiler.frontends.opencl_c.typecheck.types import Closure
from clpy_runtime.compiler.ir.builder import Builder
from clpy_runtime.compiler.ir.nodes import I32, Access, Const, Value
from clpy_runtime.compiler.language import ctype
from clpy_runtime.compiler.language.builtins import enqueue
from clpy_runtime.compiler.language.builtins.overload import Overload, Parts
from clpy_runtime.compiler.language.builtins.own_memory import Object
from clpy_runtime.compiler.language.ctype import INT, NDRANGE, UINT, VOID, CType, Pointer, Qualified

_LEADING: tuple[CType, ...] = (ctype.QUEUE, INT, NDRANGE)
_EVENTS: tuple[CType, ...] = (
    UINT,
    Pointer(Qualified(ctype.DEVICE_EVENT, "generic", const=True)),
    Pointer(Qualified(ctype.DEVICE_EVENT, "generic")),
)
# Each takes a block after these parameters. No answer depends on which block that is.
_QUERIES: dict[str, tuple[tuple[CType, ...], Callable[..., Value]]] = {
    "get_kernel_work_group_size": ((), lambda b: Const(I32, MAX_WORK_GROUP_SIZE)),
    "get_kernel_preferred_work_group_size_multiple": ((), enqueue.preferred_multiple),
    "get_kernel_sub_group_count_for_ndrange": ((NDRANGE,), enqueue.sub_group_count),
    "get_kernel_max_sub_group_size_for_ndrange": (
        (NDRANGE,),
        lambda b, _: enqueue.sub_group_size(b),
    ),
}


def is_function(name: str) -> bool:
    return name == "enqueue_kernel" or name in _QUERIES


def check(cx: Context, at: Token, args: list[Expression]) -> Expression:
    if at.value == "enqueue_kernel":
        return _enqueue_kernel(cx, at, args)
    params, answer = _QUERIES[at.value]
    if len(args) != len(params) + 1:
        raise SourceError(at, f"'{at.value}' takes {len(params) + 1} argument(s), not {len(args)}")
    _enqueueable(at, args[-1])
    overload = Overload(params, UINT, lambda b, given: [answer(b, *given)])
    return _after(args[-1], builtin_calls.call_overload(cx, at, at.value, overload, args[:-1]))


def _after(block: Expression, value: Expression) -> Expression:
    """The block's value is not needed, but its expression may have effects."""
    return tree.Sequenced(value.at, value.type, tree.Evaluate(block.at, block), value)


def _enqueueable(at: Token, block: Expression) -> Closure:
    closure = block.type
    if not isinstance(closure, Closure):
        raise SourceError(block.at, f"'{at.value}' needs a block here, not '{closure}'")
    for param in closure.signature.params:
        type = param.qualified.type
        if not (isinstance(type, Pointer) and type.target.space == "local"):
            message = f"a block for '{at.value}' can only take pointers to __local memory"
            raise SourceError(block.at, f"{message}, not '{type}'")
    return closure


def _enqueue_kernel(cx: Context, at: Token, args: list[Expression]) -> Expression:
    has_events = len(args) > len(_LEADING) and conversions.is_integer(args[len(_LEADING)].type)
    before = _LEADING + _EVENTS * has_events
    if len(args) <= len(before):
        message = "'enqueue_kernel' takes a queue, flags, a range, perhaps events, and then a block"
        raise SourceError(at, message)
    block, *sizes = args[len(before) :]
    closure = _enqueueable(at, block)
    if len(sizes) != len(closure.signature.params):
        count = len(closure.signature.params)
        raise SourceError(at, f"the block needs {count} local size(s), and is given {len(sizes)}")
    for size in (each for each in sizes if not conversions.is_integer(each.type)):
        raise SourceError(size.at, f"a local size must be an integer, not '{size.type}'")
    _warn_of_short_lived_pointers(cx, block.at, closure)
    kernel = closure.kernel = closure.kernel or _new_kernel(cx, closure)
    if cx.body:
        cx.body.function.enqueues.append(kernel)

    def lower(b: Builder, given: Sequence[Parts]) -> Parts:
        (queue,), _, range, *rest = given
        values = [each[0] for each in rest]
        events = enqueue.Events(*values[: len(_EVENTS)]) if has_events else None
        pointer, *local_sizes = values[len(_EVENTS) * has_events :]
        captured = Object(pointer, Access("private", closure.align), closure.size)
        return [
            enqueue.enqueue(
                b, queue, events, enqueue.Block(kernel.name, captured, range, local_sizes)
            )
        ]

    place = Qualified(closure)
    address: Expression = tree.AddressOf(
        at, Pointer(place), tree.Temporary(at, closure, place, block)
    )
    if not closure.members:  # It has no memory.
        address = _after(block, conversions.zero(at, address.type))
    overload = Overload((*before, address.type, *[ctype.SIZE_T] * len(sizes)), INT, lower)
    return builtin_calls.call_overload(
        cx, at, at.value, overload, [*args[: len(before)], address, *sizes]
    )


def _warn_of_short_lived_pointers(cx: Context, at: Token, closure: Closure) -> None:
    for name, (type, *_), _ in closure.members or ():
        if isinstance(type, Pointer) and type.target.space in ("private", "local"):
            message = f"the enqueued block captures '{name}', whose __{type.target.space} memory"
            cx.log.warn(at, f"{message} will be gone when the block runs")


def _new_kernel(cx: Context, closure: Closure) -> tree.Function:
    body, at = closure.function, closure.function.at
    kernel = tree.Function(body.name, at, body.name, VOID, body.param_types, False, is_kernel=True)
    kernel.params = [
        places.new_variable(each.name, each.at, each.qualified) for each in body.params
    ]
    args = [places.read(each.named_at(at)) for each in kernel.params]
    kernel.body = tree.Compound(at, [tree.Evaluate(at, tree.Call(at, body.result, body, args))])
    kernel.calls[body] = [tree.CallSite(at, None)]
    local_names = [each.name or "" for each in closure.signature.params]
    kernel.kernel = describe_block(kernel.name, closure.size, local_names)
    cx.program.functions.append(kernel)
    return kernel
