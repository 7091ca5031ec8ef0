"""The lowering: the typed tree in, the IR out.

It is as plain as a compiler at -O0. Every variable is a slot in memory, and the passes that follow
make values of them. Constant expressions use the same code, with a builder that only folds: see
`constants`.
"""

from collections.abc import Callable

from clpy_runtime.compiler.frontends.opencl_c import tree
from clpy_runtime.compiler.frontends.opencl_c.lowering.statements import FunctionLowering
from clpy_runtime.compiler.ir import nodes as ir


def lower(
    program: tree.Program,
    *,
    alone: bool = False,
    by: Callable[..., FunctionLowering] = FunctionLowering,
) -> ir.Module:
    """If the unit is linked `alone`, no other will call it, and only its kernels are kept."""
    module = ir.Module()
    for variable in program.variables:
        module.variables[variable.slot.name] = variable.slot
        if variable.internal:
            module.internal.add(variable.slot.name)
    called = {callee for function in program.functions for callee in function.calls}
    # A header may bring thousands of functions. Only those that may be in use are lowered.
    named = [f for f in program.functions if not (f.kernel and f.kernel.is_block)]
    needed = [f for f in named if f.is_kernel or not (alone or f.internal)]
    for function in needed:
        if function.body is None or function.symbol in module.functions:
            continue
        lowering = by(function, is_called=function in called)
        module.functions[function.symbol] = lowering.run(function.body)
        needed += [*function.calls, *function.enqueues]
        module.weak.update(each.symbol for each in function.enqueues)  # A unit may come twice.
        if function.internal:
            module.internal.add(function.symbol)
    lowered = (each for each in program.functions if each.symbol in module.functions)
    module.kernels = {each.name: each.kernel for each in lowered if each.kernel}
    return module
