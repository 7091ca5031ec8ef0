"""Lower a program once more, with remarks on what its source meant and plain IR no longer says.

The checks need to know that an address is that of a row or a member, that an addition was the
source's and signed, and which type an image is read as. Ordinary builds never see any of this.
"""

from functools import partial
from typing import NamedTuple
from weakref import WeakKeyDictionary

from clpy_runtime.compiler.driver import Linked
from clpy_runtime.compiler.frontends.opencl_c import lowering, tree
from clpy_runtime.compiler.frontends.opencl_c.lowering.statements import FunctionLowering
from clpy_runtime.compiler.ir.attributes import Probe
from clpy_runtime.compiler.ir.nodes import I64, PTR, Const, Function, Module, Op, Slot, Value
from clpy_runtime.compiler.language import ctype, memory, values
from clpy_runtime.compiler.language.builtins.overload import Parts
from clpy_runtime.compiler.language.ctype import Array, CType, Record, Scalar, Vector
from clpy_runtime.compiler.language.memory import Address
from clpy_runtime.compiler.link.program import Program
from clpy_runtime.compiler.ready_library import library_function

# The subjects of the probes. Those of integer arithmetic are the names of the opcodes.
TO_SIGNED, TO_UNSIGNED = "to signed", "to unsigned"  # floats; `access_size` is the integers' size
MAY_MAKE_NAN = "nan"  # the results, of which there are `access_size`, and then the operands
IMAGE_READ, IMAGE_WRITE = "read_image", "write_image"  # with a suffix; the image
LAYER = "layer"  # an array of images, and the layer that is written

_OVERFLOWING = {"+": "add", "-": "sub", "*": "mul"}
_ONLY_MOVE_FLOATS = ("sub_group_", "intel_sub_group_", "work_group_", "atomic_", "bitselect")


class Remarked(NamedTuple):
    program: Program
    parts: dict[Value, int]  # the pointers that may only reach so many bytes from there on


_made: WeakKeyDictionary[Program, Remarked] = WeakKeyDictionary()


def remarked(linked: Linked) -> Remarked:
    """SPIR-V stays as it is."""
    if linked.program not in _made:
        parts: dict[Value, int] = {}
        modules, lower_function = [], partial(RemarkingLowering, parts)
        for unit in linked.units:
            if isinstance(content := unit.content, Module):
                modules.append(content)
            else:
                alone = len(linked.units) == 1
                modules.append(lowering.lower(content.program, alone=alone, by=lower_function))
                modules[-1].sources = content.sources
        program = Program(modules, library_function)
        program.kernels()  # This places the variables, just as it did before.
        _made[linked.program] = Remarked(program, parts)
    return _made[linked.program]


class RemarkingLowering(FunctionLowering):
    def __init__(
        self, parts: dict[Value, int], function: tree.Function, *, is_called: bool
    ) -> None:
        super().__init__(function, is_called=is_called)
        self._parts = parts
        self._body: tree.Statement | None = None
        self._values: dict[tree.Expression, Parts] = {}
        self._only_pointed_to: set[tree.Expression] = set()
        self._accessed: set[tree.Expression] = set()  # addresses that go straight to an atomic
        self._indexed: set[tree.Expression] = set()

    def run(self, body: tree.Statement) -> Function:
        self._body = body
        return super().run(body)

    def statement(self, node: tree.Statement) -> None:
        """A function that ends without `return` gives the value of a variable that nobody set."""
        super().statement(node)
        b, type = self.b, self._source.result
        if node is self._body and type.parts and not b.terminated:
            slot = Slot("return value", type.size, type.align, location=self._source.at.location)
            b.declare(slot)
            b.break_(self._function.body, memory.load(b, memory.address_of(slot), type))

    # A member array bounds every pointer into it. A row bounds only `rows[y][x]` itself, because
    # programs take `&rows[0][0]` or `rows[0]` for a pointer to all the elements.

    def address(self, node: tree.Expression) -> Address:
        is_accessed = node not in self._only_pointed_to
        if isinstance(node, tree.Element | tree.Field) and not is_accessed:
            self._only_pointed_to.add(node.base)
        elif isinstance(node, tree.Element):
            self._indexed.add(node.base)
        address = super().address(node)
        if self._is_part(node) and not isinstance(address.pointer, Const):
            pointer = self.b.pure("offset", (address.pointer, Const(I64, 0)), PTR, 1)
            self._parts[pointer] = node.type.size
            return address._replace(pointer=pointer)
        return address

    def _is_part(self, node: tree.Expression) -> bool:
        if isinstance(node, tree.Field) and isinstance(node.type, Array):
            return _is_bounded_member(node, node.type)
        is_sequence = isinstance(node.type, Vector | Array) and (node.type.length or 0) > 1
        return is_sequence and node in self._indexed and not isinstance(node, tree.Name)

    def value(self, node: tree.Expression) -> Parts:
        if isinstance(node, tree.BuiltinCall) and node.name.startswith("atom") and node.args:
            target = node.args[0]
            self._accessed.add(target.operand if isinstance(target, tree.Convert) else target)
        elif isinstance(node, tree.AddressOf) and node not in self._accessed:
            self._only_pointed_to.add(node.place)
        self._values[node] = results = super().value(node)
        match node:
            case tree.Binary():
                self._arithmetic(node, results)
            case tree.Negate() if _can_overflow(node.type):
                self._pairs(node, "sub", values.zeros(node.type), self._values[node.operand])
            case tree.Convert():
                self._conversion(node, node.operand)
            case tree.BuiltinCall():
                self._built_in(node, results)
        return results

    def _arithmetic(self, node: tree.Binary, results: Parts) -> None:
        if results[0].type.is_float:
            operands = [*self._operands(node.left), *self._operands(node.right)]
            self._remark(node, Probe(MAY_MAKE_NAN, len(results)), [*results, *operands])
            return
        left, right = self._values[node.left], self._values[node.right]
        if node.operator in ("/", "%"):
            self._pairs(node, "sdiv" if _can_overflow(node.type) else "udiv", left, right)
        elif node.operator in _OVERFLOWING and _can_overflow(node.type):
            self._pairs(node, _OVERFLOWING[node.operator], left, right)

    def _operands(self, node: tree.Expression) -> Parts:
        """A product that is fused with a sum has no value of its own."""
        if node not in self._values and isinstance(node, tree.Binary):
            return [*self._values[node.left], *self._values[node.right]]
        return self._values[node]

    def _conversion(self, node: tree.Expression, operand: tree.Expression) -> None:
        source, target = _element(operand.type), _element(node.type)
        if source and source.is_float and target in ctype.INTEGERS:
            probe = Probe(TO_SIGNED if target.signed else TO_UNSIGNED, target.size)
            self._remark(node, probe, self._values[operand])

    def _built_in(self, node: tree.BuiltinCall, results: Parts) -> None:
        name, args = node.name, [self._values[each] for each in node.args]
        if name.startswith((IMAGE_READ, IMAGE_WRITE)):
            self._remark(node, Probe(name), args[0])
            if name.startswith(IMAGE_WRITE) and "array" in str(image := node.args[0].type):
                self._remark(
                    node, Probe(LAYER), [*args[0], args[1][1 if "1d" in str(image) else 2]]
                )
        elif name.startswith("convert_"):
            if "_sat" not in name:
                self._conversion(node, node.args[0])
        elif results and results[0].type.is_float and not name.startswith(_ONLY_MOVE_FLOATS):
            floats = [part for arg in args for part in arg if part.type.is_float]
            if floats:
                self._remark(node, Probe(MAY_MAKE_NAN, len(results)), [*results, *floats])

    def _pairs(self, node: tree.Expression, opcode: str, left: Parts, right: Parts) -> None:
        self._remark(node, Probe(opcode), [*left, *right])

    def _remark(self, node: tree.Expression, probe: Probe, operands: Parts) -> None:
        self.b.append(Op("probe", tuple(operands), (), probe, node.at.location))


def _is_bounded_member(node: tree.Field, array: Array) -> bool:
    """A union's members overlap on purpose, and a last `data[1]` stands for any length."""
    record = node.base.type
    assert isinstance(record, Record) and record.members
    is_open_ended = node.offset == record.members[-1].offset and (array.length or 0) <= 1
    return record.keyword == "struct" and bool(array.size) and not is_open_ended


def _element(type: CType) -> Scalar | None:
    return ctype.element_of(type) if isinstance(type, Scalar | Vector) else None


def _can_overflow(type: CType) -> bool:
    return _element(type) in (ctype.INT, ctype.LONG)
