"""Translate one function: each block becomes a node of a graph, which `structurise` nests.

An OpPhi gives a block a value that depends on the block that control came from. Each edge puts that
value in a slot, and the OpPhi takes it out.

`if (a || b)` may arrive as two branches to one block. If `b` is cheap and harmless, they become one
again, as they do in source: the vectoriser can then test the whole condition once for all lanes.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Sequence
from functools import partial, reduce
from typing import NamedTuple

from clpy_runtime.compiler.frontends.spirv import (
    arithmetic,
    composites,
    enqueue,
    extended,
    groups,
    images,
    layout,
    pipes,
    pointers,
)
from clpy_runtime.compiler.frontends.spirv.binary import Instruction, MalformedError, require
from clpy_runtime.compiler.frontends.spirv.constants import literal
from clpy_runtime.compiler.frontends.spirv.context import (
    BOOLEAN,
    INTEGER,
    Context,
    Signature,
    Table,
)
from clpy_runtime.compiler.frontends.spirv.overloads import call
from clpy_runtime.compiler.frontends.spirv.scopes import Carrier, repair_scopes
from clpy_runtime.compiler.frontends.spirv.tidy import tidy
from clpy_runtime.compiler.ir import nodes as ir
from clpy_runtime.compiler.ir.attributes import Mark
from clpy_runtime.compiler.ir.structurise import Node, structurise
from clpy_runtime.compiler.language import memory
from clpy_runtime.compiler.language.builtins.overload import Parts
from clpy_runtime.compiler.language.ctype import CType, Pointer

_TERMINATORS = ("Branch", "BranchConditional", "Switch", "Return", "ReturnValue", "Unreachable")
_LINES = ("Line", "NoLine")
_HINTS = {
    *(*_LINES, "Nop", "SelectionMerge", "LoopControlINTEL"),
    *("LifetimeStart", "LifetimeStop", "AssumeTrueKHR"),
}
# SYCL compilers leave these intrinsics of LLVM in a module, as functions that it imports.
_SATURATING = re.compile(r"llvm\.(?P<sign>[su])(?P<operation>add|sub)\.sat\.\w+")
_HARMLESS = {
    *(*_LINES, "IAdd", "ISub", "IMul", "UConvert", "SConvert", "IEqual", "INotEqual", "Select"),
    *(
        f"{sign}{order}Than{equal}"
        for sign in "SU"
        for order in ("Less", "Greater")
        for equal in ("", "Equal")
    ),
    *("LogicalAnd", "LogicalOr", "LogicalNot", "BitwiseAnd", "BitwiseOr", "ShiftLeftLogical"),
}
_LONGEST_CONDITION = 8  # instructions
_INLINE = 0x1  # DontInline is not obeyed, since clang asks for it on every function at -O0
_UNROLL = 0x1


class Source(NamedTuple):
    """A function's instructions. One that is imported has no blocks."""

    header: Instruction
    line: ir.Location | None
    params: list[Instruction]
    blocks: dict[int, list[Instruction]]  # by label; each starts with its OpLabel


def read_function(cx: Context, header: Instruction, rest: Iterator[Instruction]) -> Source:
    source = Source(header, cx.line, [], {})
    block: list[Instruction] | None = None
    for inst in rest:
        cx.visit(inst)
        if block is not None:
            require(inst.name not in ("Label", "FunctionEnd"), "the block before it has no end")
            block.append(inst)
            block = None if inst.name in _TERMINATORS else block
        elif inst.name == "Label":
            block = source.blocks[inst.result] = [inst]
        elif inst.name == "FunctionParameter" and not source.blocks:
            source.params.append(inst)
        elif inst.name == "FunctionEnd":
            return source
        else:
            is_note = inst.name == "ExtInst" and not extended.has_meaning(cx, inst)
            require(is_note or inst.name in _LINES, "it is outside any block")
    raise MalformedError("the module ends inside a function")


def flat_types(types: Sequence[CType]) -> list[ir.Type]:
    return [part for type in types for part in layout.part_types(type)]


def _call(cx: Context, inst: Instruction) -> Parts:
    require(inst.word(0) in cx.callees, f"%{inst.word(0)} is not a function")
    symbol, (result, params) = cx.callees[inst.word(0)]
    require(len(inst.operands) - 1 == len(params), f"the function takes {len(params)} arguments")
    args = [cx.value(each, like=type) for each, type in zip(inst.operands[1:], params, strict=True)]
    if found := _SATURATING.fullmatch(symbol):
        return call(cx, f"{found['operation']}_sat", *args, signs=found["sign"])
    return cx.b.call(symbol, [part for arg in args for part in arg.parts], flat_types([result]))


HANDLERS: Table = {
    **arithmetic.TABLE,
    **composites.TABLE,
    **enqueue.TABLE,
    **groups.TABLE,
    **images.TABLE,
    **pipes.TABLE,
    **pointers.TABLE,
    "ExtInst": extended.lower,
    "FunctionCall": _call,
}


def translate_function(cx: Context, source: Source, constant_ops: Container[ir.Op]) -> ir.Function:
    symbol, signature = cx.callees[source.header.result]
    function = _Translator(cx, source, symbol, signature).run()
    repair_scopes(function, constant_ops)
    for block in (source.params, *source.blocks.values()):  # no other function may use these
        for inst in block:
            cx.values.pop(inst.result, None)
    return function


def _sources(phi: Instruction) -> dict[int, int]:
    """The id of its value, for each block that control may come from."""
    return dict(zip(phi.operands[1::2], phi.operands[::2], strict=False))


class _Translator:
    def __init__(self, cx: Context, source: Source, symbol: str, signature: Signature) -> None:
        self.cx, self.b = cx, cx.b
        self.source = source
        self.signature = signature
        cx.line = source.line
        cx.visit(source.header)
        self.function = ir.Function(
            symbol,
            flat_types(signature.params),
            flat_types([signature.result]),
            frozenset(["always_inline"] if source.header.word(0) & _INLINE else []),
            cx.b.location,
        )
        self.whole = ir.Block((), cx.b.location)  # leaving it returns, with zeros if need be
        self.nodes = {label: Node() for label in source.blocks}
        self.phis = {
            label: [inst for inst in block if inst.name == "Phi"]
            for label, block in source.blocks.items()
        }
        self.carriers: dict[int, list[Carrier]] = {}  # by the id of each OpPhi
        self.label = 0  # of the block being translated
        self.joined: set[int] = set()  # the blocks that became part of another's condition
        self.entries: Counter[int] = Counter()  # how many branches lead to each block
        self.loop_headers: set[int] = set()

    def run(self) -> ir.Function:
        b, body = self.b, self.function.body
        with b.inside(body):
            self._receive_arguments()
            whole, region = self.whole, b.region
            b.append(whole)
            order = self._blocks_in_order()
            for self.label in order:
                if self.label not in self.joined:
                    self._translate_block()
            structurise([self.nodes[label] for label in order if label not in self.joined], whole)
            tidy(whole)
            b.region = region
            b.break_(body, layout.zeros(self.signature.result))
        return self.function

    def _receive_arguments(self) -> None:
        cx, params = self.cx, self.source.params
        types = [cx.type(param.type_id) for param in params]
        require(tuple(types) == self.signature.params, "its parameters do not match its type")
        incoming = iter(self.function.params)
        for param, type in zip(params, types, strict=True):
            parts = [next(incoming) for _ in layout.part_types(type)]
            is_copy = cx.decoration(param.result, "ByVal")
            if isinstance(type, Pointer) and is_copy and not cx.decoration(param.result, "NoWrite"):
                target = type.target
                given = memory.pointed_to(parts[0], target.space, target.align)
                parts = [pointers.private_copy(cx, param.result, given, target.type)]
            cx.define(param, parts)

    def _blocks_in_order(self) -> list[int]:
        """Those that can be reached, each after all that dominate it: in reverse postorder."""
        finished: dict[int, None] = {}  # an ordered set
        seen: set[int] = set()

        def visit(label: int) -> None:
            seen.add(label)
            for following in reversed(self._successors(self.source.blocks[label][-1])):
                self.entries[following] += 1
                if following not in seen:
                    visit(following)
                elif following not in finished:
                    self.loop_headers.add(following)
            finished[label] = None

        visit(next(iter(self.source.blocks)))
        return [*reversed(finished)]

    def _successors(self, inst: Instruction) -> list[int]:
        self.cx.current = inst
        labels: list[int] = []
        if inst.name == "Branch":
            labels = inst.words(1)
        elif inst.name == "BranchConditional":
            labels = inst.words(2, 1)
        elif inst.name == "Switch":
            labels = [*self._cases(inst), inst.word(1)]
        for label in labels:
            require(label in self.nodes, f"%{label} is not a block of this function")
            require(label != next(iter(self.nodes)), "nothing may branch to the first block")
        return labels

    def _cases(self, switch: Instruction) -> dict[int, list[int]]:
        """For each label, the values that lead to it."""
        selector = self.cx.definitions.get(switch.word(0), switch)
        bits = 8 * self.cx.type(selector.type_id).size
        step, cases = 3 if bits > 32 else 2, defaultdict(list)
        for index in range(2, len(switch.operands), step):
            cases[switch.word(index + step - 1)].append(literal(switch, index, bits))
        return cases

    def _translate_block(self) -> None:
        cx, node = self.cx, self.nodes[self.label]
        self.b.region = node.code
        for inst in self.source.blocks[self.label]:
            cx.visit(inst)
            if inst.name in HANDLERS:
                if inst.name != "ExtInst" or extended.has_meaning(cx, inst):
                    parts = HANDLERS[inst.name](cx, inst)
                    if inst.result:
                        cx.define(inst, parts)
            elif inst.name == "Phi":
                cx.define(inst, [carrier.get(self.b) for carrier in self._carriers(inst)])
            elif inst.name in _TERMINATORS:
                node.location = self.b.location
                self._terminate(inst)
            elif inst.name == "LoopMerge":
                node.attr = Mark.UNROLL if inst.word(2) & _UNROLL else None
            else:
                require(
                    inst.name in _HINTS or inst.name == "Label", "it can't be inside a function"
                )

    def _terminate(self, inst: Instruction) -> None:
        cx, b, result = self.cx, self.b, self.signature.result
        match inst.name:
            case "Branch":
                self._go_to(inst.word(0))
            case "BranchConditional":
                condition, if_true, if_false = self._whole_condition(inst)
                with b.when(condition):
                    self._go_to(if_true)
                self._go_to(if_false)
            case "Switch":
                selector = cx.scalar(inst.word(0), INTEGER)
                for label, numbers in self._cases(inst).items():
                    tests = [b.op("eq", selector, each) for each in numbers]
                    with b.when(reduce(partial(b.op, "or"), tests)):
                        self._go_to(label)
                self._go_to(inst.word(1))
            case "ReturnValue":
                b.break_(self.function.body, cx.value(inst.word(0), like=result).parts)
            case _:
                require(
                    inst.name != "Return" or not result.size, "the function must return a value"
                )
                b.break_(self.whole)

    def _whole_condition(self, branch: Instruction) -> tuple[ir.Value, int, int]:
        """The condition and targets of a branch, with those of the blocks that only add to it."""
        cx, b = self.cx, self.b
        condition, (if_true, if_false) = cx.scalar(branch.word(0), BOOLEAN), branch.words(2, 1)
        while True:
            if self._adds_to_condition(if_false, if_true):
                shared, label = if_true, if_false
            elif self._adds_to_condition(if_true, if_false):
                shared, label, condition = if_false, if_true, b.not_(condition)
            else:
                return condition, if_true, if_false
            self.joined.add(label)
            self.label = label
            _, *computing, branch = self.source.blocks[label]
            for inst in computing:
                cx.visit(inst)
                if inst.result:
                    cx.define(inst, HANDLERS[inst.name](cx, inst))
            cx.visit(branch)
            second, (if_true, if_false) = cx.scalar(branch.word(0), BOOLEAN), branch.words(2, 1)
            if if_true == shared:
                condition = b.op("or", condition, second)
            else:
                condition = b.op("and", b.not_(condition), second)

    def _adds_to_condition(self, label: int, shared: int) -> bool:
        """Whether the block only decides between `shared` and another. Loops keep their tests."""
        _, *computing, branch = self.source.blocks[label]
        return (
            self.entries[label] == 1
            and branch.name == "BranchConditional"
            and branch.words(2, 1).count(shared) == 1
            and self.loop_headers.isdisjoint([self.label, *branch.words(2, 1)])
            and all(inst.name in _HARMLESS for inst in computing)
            and sum(inst.name not in _LINES for inst in computing) <= _LONGEST_CONDITION
            and all(
                _sources(phi).get(label) == _sources(phi).get(self.label)
                for phi in self.phis[shared]
            )
        )

    def _go_to(self, label: int) -> None:
        cx, branch = self.cx, self.cx.current
        for phi in self.phis[label]:
            cx.current = phi
            sources = _sources(phi)
            require(self.label in sources, f"it has no value for the branch from %{self.label}")
            value = cx.value(sources[self.label], like=cx.type(phi.type_id))
            for carrier, part in zip(self._carriers(phi), value.parts, strict=True):
                carrier.put(self.b, part)
        cx.current = branch
        self.b.break_(self.nodes[label])

    def _carriers(self, phi: Instruction) -> list[Carrier]:
        if phi.result not in self.carriers:
            types = layout.part_types(self.cx.type(phi.type_id))
            self.carriers[phi.result] = [Carrier(type) for type in types]
        return self.carriers[phi.result]
