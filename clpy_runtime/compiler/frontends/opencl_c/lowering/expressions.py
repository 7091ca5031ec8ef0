"""Lower expressions. A scalar or vector gives its parts; a place or an aggregate, its address."""

import itertools
from collections.abc import Callable
from typing import Any

from clpy_runtime.compiler.frontends.opencl_c import tree
from clpy_runtime.compiler.frontends.opencl_c.operators import float_opcode, integer_opcode
from clpy_runtime.compiler.ir.attributes import Mark
from clpy_runtime.compiler.ir.builder import Builder
from clpy_runtime.compiler.ir.nodes import FALSE, I1, TRUE, Access, Const, Slot, Value
from clpy_runtime.compiler.language import builtins, memory, values
from clpy_runtime.compiler.language.builtins.overload import Parts
from clpy_runtime.compiler.language.ctype import (
    INT,
    LONG,
    ULONG,
    Array,
    CType,
    Record,
    Scalar,
    Vector,
)
from clpy_runtime.compiler.language.memory import Address

# A chain of more arms than this is lowered side by side, and not each inside the one before. Later
# stages, LLVM's above all, take more than linear time in the depth of nesting.
MOST_NESTED_ARMS = 16


def is_aggregate(type: CType) -> bool:
    return isinstance(type, Record | Array)


class ExpressionLowering:
    def __init__(self, b: Builder) -> None:
        self.b = b
        self.elsewhere: dict[tree.Variable, Address] = {}  # those that don't live in their slot
        self._updating: dict[tree.Current, Callable[[], Parts]] = {}

    def statement(self, node: tree.Statement) -> None:
        raise NotImplementedError

    def value(self, node: tree.Expression) -> Parts:
        return _VALUES[type(node)](self, node)

    def discard(self, node: tree.Expression) -> None:
        if is_aggregate(node.type):
            self.address(node)
        else:
            self.value(node)

    def write(self, target: Address, node: tree.Expression) -> None:
        """Evaluate `node` into memory."""
        if is_aggregate(node.type):
            memory.copy(self.b, target, self.address(node), node.type)
        else:
            memory.store(self.b, target, node.type, self.value(node))

    def temporary(self, node: tree.Expression) -> Address:
        slot = Slot("temporary", node.type.size, node.type.align, "private", node.at.location)
        return memory.address_of(self.b.declare(slot))

    def _here(self, node: tree.Expression) -> Builder:
        self.b.location = node.at.location
        return self.b

    # Addresses

    def address(self, node: tree.Expression) -> Address:
        match node:
            case tree.Name(variable=variable):
                return self.elsewhere.get(variable) or memory.address_of(
                    variable.slot, volatile=variable.qualified.volatile
                )
            case tree.Dereference(qualified=target):
                (pointer,) = self.value(node.pointer)
                return Address(pointer, Access(target.space, target.align, target.volatile))
            case tree.Field():
                field = self.address(node.base).moved(self.b, node.offset)
                access = field.access._replace(volatile=node.qualified.volatile)
                return Address(field.pointer, access)
            case tree.Element():
                base, (index,) = self.address(node.base), self.value(node.index)
                known = index.signed if isinstance(index, Const) else index
                return base.moved(self._here(node), known, node.type.size)
            case tree.Components():
                return self.address(node.base)._replace(components=node.indices)
            case tree.CompoundLiteral():
                self.statement(node.declaration)
                return self.address(node.declaration.variable.named_at(node.at))
            case tree.Temporary(value=value) if is_aggregate(value.type):
                return self.address(value)
            case tree.Temporary():
                copy = self.temporary(node)
                self.write(copy, node.value)
                return copy
        return self._aggregate(node)

    def _aggregate(self, node: tree.Expression) -> Address:
        match node:
            case tree.Load():
                return self.address(node.place)
            case tree.Assign():
                source, target = self.address(node.value), self.address(node.place)
                memory.copy(self._here(node), target, source, node.type)
                return target
            case tree.Sequenced():
                self.statement(node.before)
                return self.address(node.value)
        result = self.temporary(node)
        if isinstance(node, tree.Call):
            self._call(node, result.pointer)
        else:
            assert isinstance(node, tree.Conditional)
            branch = self.b.if_(self.value(node.condition)[0])
            for index, arm in enumerate((node.if_true, node.if_false)):
                with self.b.inside(branch, index):
                    self.write(result, arm)
        return result

    # Values

    def _constant(self, node: tree.Constant) -> Parts:
        return node.parts

    def _load(self, node: tree.Load) -> Parts:
        place = node.place
        if isinstance(place, tree.Name) and place.variable.known:
            return place.variable.known
        address = self.address(place)
        return memory.load(self._here(node), address, node.type)

    def _address_of(self, node: tree.AddressOf) -> Parts:
        return (self.address(node.place).pointer,)

    def _convert(self, node: tree.Convert) -> Parts:
        if is_aggregate(node.operand.type):  # only to void
            self.discard(node.operand)
            return ()
        return values.convert(self.b, self.value(node.operand), node.operand.type, node.type)

    def _reinterpret(self, node: tree.Reinterpret) -> Parts:
        return values.reinterpret(self.b, self.value(node.operand), node.type)

    def _shuffle(self, node: tree.Shuffle) -> Parts:
        parts = self.value(node.operand)
        padded = [*parts, Const(parts[0].type, 0)]  # `.hi` of a 3-vector reaches past its end
        return [padded[index] for index in node.indices]

    def _concatenate(self, node: tree.Concatenate) -> Parts:
        return [part for operand in node.operands for part in self.value(operand)]

    def _negate(self, node: tree.Negate) -> Parts:
        parts, b = self.value(node.operand), self._here(node)
        if parts[0].type.is_float:
            return [b.op("fneg", each) for each in parts]
        return [b.op("sub", 0, each) for each in parts]

    def _binary(self, node: tree.Binary) -> Parts:
        fused = _fused_product(node) if node.contract else None
        operands: list[list[Parts]] = []
        for operand in (node.right, node.left) if node.right_first else (node.left, node.right):
            if operand is fused:
                operands.append([self.value(fused.left), self.value(fused.right)])
            else:
                operands.append([self.value(operand)])
        left, right = reversed(operands) if node.right_first else operands
        b = self._here(node)
        if fused:
            return _multiply_add(b, node.operator, left, right)
        opcode = _opcode(node.operator, node.type, left[0])
        wraps = node.operator not in ("+", "-", "*") or node.type not in (INT, LONG)
        attr = None if wraps else Mark.NO_SIGNED_WRAP
        return [
            b.pure(opcode, pair, pair[0].type, attr) for pair in zip(left[0], right[0], strict=True)
        ]

    def _compare(self, node: tree.Compare) -> Parts:
        left, right = self.value(node.left), self.value(node.right)
        if node.operator in (">", ">="):
            left, right = right, left
        opcode, b = _opcode(node.operator, node.left.type, left), self._here(node)
        results = [b.pure(opcode, pair, I1) for pair in zip(left, right, strict=True)]
        return [b.cast("sext", each, node.type.parts[0]) for each in results]

    def _offset(self, node: tree.Offset) -> Parts:
        (index,), (pointer,) = self.value(node.index), self.value(node.pointer)
        return (self._here(node).offset(pointer, index, node.scale),)

    def _conditional(self, node: tree.Conditional) -> Parts:
        if len(chain := _chain(node)) > MOST_NESTED_ARMS:
            return self._flat_conditionals(chain)
        (condition,) = self.value(node.condition)
        if isinstance(condition, Const):
            return self.value(node.if_true if condition.bits else node.if_false)
        branch = self._here(node).if_(condition, node.type.parts)
        for index, arm in enumerate((node.if_true, node.if_false)):
            with self.b.inside(branch, index):
                self.b.break_(branch, tuple(self.value(arm)))
        return branch.results

    def _flat_conditionals(self, chain: list[tree.Conditional]) -> Parts:
        b, last = self.b, chain[-1].if_false
        tested = ((link, self.value(link.condition)[0]) for link in chain)
        # Constant conditions are settled first, since a constant expression can have no construct.
        possible = (pair for pair in tested if pair[1] != FALSE)
        first, condition = next(possible, (None, FALSE))
        if first is None or condition == TRUE:
            return self.value(first.if_true if first else last)
        with self._here(first).block(last.type.parts) as whole:
            for link, holds in itertools.chain([(first, condition)], possible):
                with self._here(link).when(holds):
                    b.break_(whole, tuple(self.value(link.if_true)))
            b.break_(whole, tuple(self.value(last)))
        return whole.results

    def _select(self, node: tree.Select) -> Parts:
        operands = [self.value(each) for each in (node.condition, node.if_true, node.if_false)]
        b = self._here(node)
        return [b.select(b.op("slt", mask, 0), x, y) for mask, x, y in zip(*operands, strict=True)]

    def _assign(self, node: tree.Assign) -> Parts:
        parts, address = self.value(node.value), self.address(node.place)
        memory.store(self._here(node.place), address, node.type, parts)
        return parts

    def _update(self, node: tree.Update) -> Parts:
        address = self.address(node.place)
        old: list[Value] = []

        def read() -> Parts:
            old.extend(memory.load(self._here(node.place), address, node.type))
            return old

        self._updating[node.current] = read
        new = self.value(node.value)
        del self._updating[node.current]
        memory.store(self._here(node.place), address, node.type, new)
        return old if node.gives_old else new

    def _current(self, node: tree.Current) -> Parts:
        return self._updating[node]()

    def _sequenced(self, node: tree.Sequenced) -> Parts:
        self.statement(node.before)
        return self.value(node.value)

    def _call(self, node: tree.Call, *result: Value) -> Parts:
        function = node.function
        args = [self._argument(each) for each in node.args]
        if function.builtin and function.body is None:
            return function.builtin.lower(self._here(node), args)
        flat = [*result, *(part for arg in args for part in arg)]
        return self._here(node).call(function.symbol, flat, node.type.parts)

    def _argument(self, node: tree.Expression) -> Parts:
        if not is_aggregate(node.type):
            return self.value(node)
        address = self.address(node)
        if address.access.space != "private" or address.access.align < node.type.align:
            address, source = self.temporary(node), address
            memory.copy(self._here(node), address, source, node.type)
        return (address.pointer,)

    def _builtin_call(self, node: tree.BuiltinCall) -> Parts:
        args = [self.value(each) for each in node.args]
        return node.overload.lower(self._here(node), args)

    def _printf(self, node: tree.Printf) -> Parts:
        args = [(each.type, self.value(each)) for each in node.args]
        return (builtins.lower_printf(self._here(node), node.format, args),)


def _chain(node: tree.Conditional) -> list[tree.Conditional]:
    """The links of `a ? x : b ? y : z`."""
    chain = [node]
    while isinstance(following := chain[-1].if_false, tree.Conditional):
        chain.append(following)
    return chain


def _opcode(operator: str, type: CType, operand: Parts) -> str:
    if operand[0].type.is_float:
        return float_opcode(operator)
    element = (
        type.element if isinstance(type, Vector) else type if isinstance(type, Scalar) else ULONG
    )
    return integer_opcode(operator, signed=element.signed)


def _fused_product(node: tree.Binary) -> tree.Binary | None:
    for operand in (node.left, node.right):
        if isinstance(operand, tree.Binary) and operand.operator == "*":
            return operand
    return None


def _multiply_add(b: Builder, operator: str, left: list[Parts], right: list[Parts]) -> Parts:
    """One of `left` and `right` is the two factors of a product; the other is a single value."""
    product_first = len(left) == 2
    results = []
    for x, y, z in zip(*(left + right if product_first else right + left), strict=True):
        if isinstance(x, Const) and isinstance(y, Const):  # as in a constant expression
            product = b.op("fmul", x, y)
            pair = (product, z) if product_first else (z, product)
            results.append(b.op(float_opcode(operator), *pair))
            continue
        if operator == "-":
            x, z = (x, b.op("fneg", z)) if product_first else (b.op("fneg", x), z)
        results.append(b.op("fmuladd", x, y, z))
    return results


_VALUES: dict[type, Callable[[ExpressionLowering, Any], Parts]] = {
    tree.AddressOf: ExpressionLowering._address_of,
    tree.Assign: ExpressionLowering._assign,
    tree.Binary: ExpressionLowering._binary,
    tree.BuiltinCall: ExpressionLowering._builtin_call,
    tree.Call: ExpressionLowering._call,
    tree.Compare: ExpressionLowering._compare,
    tree.Concatenate: ExpressionLowering._concatenate,
    tree.Conditional: ExpressionLowering._conditional,
    tree.Constant: ExpressionLowering._constant,
    tree.Convert: ExpressionLowering._convert,
    tree.Current: ExpressionLowering._current,
    tree.Load: ExpressionLowering._load,
    tree.Negate: ExpressionLowering._negate,
    tree.Offset: ExpressionLowering._offset,
    tree.Printf: ExpressionLowering._printf,
    tree.Reinterpret: ExpressionLowering._reinterpret,
    tree.Select: ExpressionLowering._select,
    tree.Sequenced: ExpressionLowering._sequenced,
    tree.Shuffle: ExpressionLowering._shuffle,
    tree.Update: ExpressionLowering._update,
}
