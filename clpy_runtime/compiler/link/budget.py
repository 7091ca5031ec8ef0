"""Choose which calls to inline. A function with a barrier or local memory has to be."""

from collections import Counter

from clpy_runtime.compiler.analysis.call_graph import Node, callers_first, error

MOST_INLINED_OPS = 2_000_000
_TINY = 24  # no bigger than the call would be
_PER_VALUE = 2  # A vector counts once for each component, in a call as in the callee.
_SMALL_KERNEL = 3000  # inlined whole
_GROWTH = 1200  # what the further copies of one function may add
_GROWTH_FOR_VARIABLES = 4000  # Behind a pointer, each lane's variables have to be gathered.
_GROWTH_ON_REQUEST = 200_000


def choose_inlined(kernel: Node) -> set[Node]:
    copies = Counter({kernel: 1})
    inlined = set()
    total = 0
    for node in callers_first(kernel):
        if node is kernel or node.shares_with_group or _worth_inlining(node, copies[node], kernel):
            inlined.add(node)
        else:
            copies[node] = 1
        total += copies[node] * node.own_size
        for callee, calls in node.callees.items():
            copies[callee] += calls * copies[node]
    if total > MOST_INLINED_OPS:
        message = f"kernel '{kernel.source.name}' has over {MOST_INLINED_OPS:,} operations once "
        raise error(kernel.source.location, message + "its calls with barriers are inlined")
    return inlined


def _worth_inlining(node: Node, copies: int, kernel: Node) -> bool:
    if not node.may_be_inlined:
        return False
    passed = len(node.source.params) + len(node.source.body.results)
    if node.inlined_size <= _TINY + _PER_VALUE * passed or kernel.inlined_size <= _SMALL_KERNEL:
        return True
    is_requested = "always_inline" in node.source.hints
    growth = (copies - 1) * node.inlined_size
    allowed = _GROWTH_FOR_VARIABLES if node.uses_callers_variables else _GROWTH
    return growth <= (_GROWTH_ON_REQUEST if is_requested else allowed)
