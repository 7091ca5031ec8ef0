"""Give each function a table that says which work-item runs it, and where its variables are.

    statement [3]        →        store @table, ids, @x, @y;  ...  statement @table [3]

Storing a variable's address also keeps it in memory, where a debugger can change it.
"""

from collections.abc import Sequence

from clpy_runtime.compiler.ir.attributes import Statement
from clpy_runtime.compiler.ir.builder import Builder
from clpy_runtime.compiler.ir.nodes import PTR, Access, Const, Function, Op, Slot, Value, walk
from clpy_runtime.compiler.stepping.lowering import Stop
from clpy_runtime.compiler.stepping.watched import announce_item

# A table starts with three words for each of these.
IDS = ("global_id", "local_id", "group_id", "local_size")
FIRST_VARIABLE = 3 * len(IDS)


def add_table(function: Function, stops: Sequence[Stop]) -> None:
    ops = list(walk([function.body]))
    statements = [op for op in ops if op.opcode == "statement"]
    if not statements:
        return
    subprogram = stops[statements[0].attr.stops[0]].scope.subprogram
    slots = {arg for op in ops for arg in op.args if isinstance(arg, Slot)}
    # A constant table or the checker's padded copy may have taken a variable's place.
    stand_ins = {(slot.name, slot.location): slot for slot in slots if slot.space != "private"}

    b = Builder()
    words: list[Value] = [b.work_item(name, axis) for name in IDS for axis in range(3)]
    for own in (variable.slot for variable in subprogram.variables):
        words.append(
            own if own in slots else stand_ins.get((own.name, own.location), Const(PTR, 0))
        )
    table = Slot("table", len(words) * PTR.size, PTR.size)
    for index, word in enumerate(words):
        b.store(b.offset(table, index, PTR.size), [word], Access("private", PTR.size))
    if subprogram.source.is_kernel:
        announce_item(b)
    function.body.regions[0][:0] = b.region
    for statement in statements:
        statement.args = (table,)


def stack_statements(function: Function) -> None:
    """After inlining, give each statement the stops and tables of the calls that lead to it.

    Each inlined copy has its own table, and each call has a statement before it and after it.
    """
    stack: list[Op] = []
    for op in walk([function.body]):
        if op.opcode == "barrier" and stack:
            stack[-1].attr = stack[-1].attr._replace(has_barrier=True)
        elif op.opcode == "statement":
            tables = [each.args[-1] for each in stack]
            if op.args[0] in tables:
                del stack[tables.index(op.args[0]) :]
            if stack:
                op.args = (*stack[-1].args, *op.args)
                op.attr = Statement(stack[-1].attr.stops + op.attr.stops)
            stack.append(op)
