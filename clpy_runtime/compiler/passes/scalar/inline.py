"""Inline the calls that `budget` chose, and bind a kernel to its launch block.

    kernel void k(global int *p) { f(p); }    →    k(launch) { p = load launch + offset; ...f... }

A function that stays a call can't see the work-item loop, so the ids and sizes that it asks for
become extra parameters. It is compiled once for each combination of image formats that it is given,
since code for an unknown format is many times as long.

This is where the pipeline gets its functions from, and so is no pass.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from clpy_runtime.compiler.analysis.call_graph import Node
from clpy_runtime.compiler.contract.abi import HEADER, IMAGE_FORMAT_OFFSETS, KernelInfo, Variant
from clpy_runtime.compiler.ir.attributes import Mark, Query
from clpy_runtime.compiler.ir.match import split_address, types_of
from clpy_runtime.compiler.ir.nodes import (
    I32,
    I64,
    LAUNCH_ACCESS,
    LOCAL_ARGUMENTS,
    PTR,
    Const,
    Function,
    Op,
    Slot,
    Type,
    Value,
    walk,
)
from clpy_runtime.compiler.ir.opcodes import GROUP_QUERIES
from clpy_runtime.compiler.language.library import PREFIX
from clpy_runtime.compiler.link.program import Program
from clpy_runtime.compiler.passes.scalar.promote import promote
from clpy_runtime.compiler.passes.scalar.relax import relax
from clpy_runtime.compiler.passes.scalar.zeroing import zero_local, zero_private
from clpy_runtime.compiler.rewriting.rewrite import Rewriter


class Callee(NamedTuple):
    """A function that stays a call, and the known words that its parameters point to."""

    node: Node
    words: tuple[tuple[int, int, int], ...]  # (the parameter's position, offset, 32-bit value)


class Inliner(Rewriter):
    """Makes one function, with `kernel` or `subroutine`."""

    def __init__(
        self, program: Program, inlined: set[Node], variant: Variant, sub_group_size: int
    ) -> None:
        super().__init__()
        self.graph = program.graph
        self.offsets = program.offsets
        self.values.update(program.definitions.items())
        self.inlined = inlined
        self.variant = variant
        self.words: dict[tuple[Value, int], int] = {}  # by base and offset
        self.callees: dict[str, Callee] = {}  # by the `attr` of the calls that are left
        self.answers: dict[Query, Value] = {
            Query("max_sub_group_size", 0): Const(I64, sub_group_size)
        }
        for dimension, size in enumerate(variant.merged_size or variant.group_size):
            if size:
                self.answers[Query("local_size", dimension)] = Const(I64, size)
            if size == 1:
                self.answers[Query("local_id", dimension)] = Const(I64, 0)

    def kernel(self, info: KernelInfo) -> Function:
        """What one work-item does, given the launch block."""
        node = self.graph.node(info.name)
        function = Function(info.name, [PTR], [], node.source.hints, node.source.location)
        (launch,) = function.params
        self.words = {(launch, offset): word for offset, word in self.variant.known_words}
        with self.inside(function.body):
            if self.variant.zeroed and info.cooperates:
                zero_local(self, node.slots)
            if info.cooperates and not self.variant.merged_size:
                self._answer_ids_that_the_group_shares()
            self._inline(node, self._arguments(info, node.source.params, launch))
        return function

    def subroutine(self, callee: Callee) -> Function:
        node, old = callee.node, callee.node.source
        queries = self._queries(node)
        params = types_of(old.params) + [I64] * len(queries)
        function = Function(old.name, params, types_of(old.body.results), old.hints, old.location)
        own = len(old.params)
        self.words = {(function.params[at], offset): word for at, offset, word in callee.words}
        self.answers = dict(zip(queries, function.params[own:], strict=True)) | self.answers
        with self.inside(function.body):
            self.break_(function.body, self._inline(node, function.params[:own]))
        return function

    def _arguments(self, info: KernelInfo, params: Sequence[Value], launch: Value) -> list[Value]:
        values: list[Value] = []
        for position, arg in enumerate(info.args):
            place = self.offset(launch, HEADER.size + arg.offset)
            type = params[len(values)].type
            if arg.kind == "local":
                (start,) = self.load(place, I64, LAUNCH_ACCESS)
                values.append(self.offset(LOCAL_ARGUMENTS, start))
            elif arg.kind == "image" or (arg.kind == "value" and not arg.element):
                values.append(place)
            elif arg.kind == "buffer":
                overlapping = self.variant.overlapping
                is_alone = overlapping is not None and position not in overlapping
                restricted = is_alone or "restrict" in arg.qualifiers
                access = LAUNCH_ACCESS._replace(argument="restrict" if restricted else "buffer")
                values += self.load(place, PTR, access)
            else:
                for index in range(arg.components):
                    values += self.load(self.offset(place, index * type.size), type, LAUNCH_ACCESS)
        return values

    def _inline(self, node: Node, args: Sequence[Value]) -> list[Value]:
        callee = node.promoted = node.promoted or relax(promote(node.source))
        slots = (arg for op in walk([callee.body]) for arg in op.args if isinstance(arg, Slot))
        for slot in dict.fromkeys(slots):
            if slot.space == "private":  # each copy has private memory of its own
                clone = Slot(slot.name, slot.size, slot.align, "private", slot.location)
                self.values[slot] = clone
                if self.variant.zeroed:
                    zero_private(self, clone)
        self.bind(callee.params, args)
        self.copy(callee.body)
        return self.all(callee.body.results)

    def _queries(self, node: Node) -> list[Query]:
        uses_block = not node.slots.isdisjoint(self.offsets)
        return sorted(node.queries) + [Query("variables", 0)] * uses_block

    def value(self, old: Value) -> Value:
        if isinstance(old, Slot) and old in self.offsets:
            block = self.cast("bitcast", self.work_item("variables"), PTR)
            return self.offset(block, self.offsets[old])
        return super().value(old)

    def copy_effect(self, op: Op) -> None:
        if op.opcode == "call_libc" and self.variant.reference:  # The launch has printed already.
            self.bind(op.results, [Const(result.type, 0) for result in op.results])
            return
        if op.opcode == "declare" and self.variant.zeroed:  # It would undo the zeros.
            return
        if op.opcode != "call":
            super().copy_effect(op)
            if self.variant.lockstep and op.opcode == "store" and op.attr.space != "private":
                self.effect("group_fence", ())  # The other lanes may look at once.
            return
        if op.attr == f"{PREFIX}may_be_huge":
            self.bind(op.results, [Const(I32, self.variant.huge)])
            return
        node = self.graph.node(op.attr)
        args = self.all(op.args)
        if node in self.inlined:
            self.bind(op.results, self._inline(node, args))
        else:
            words = tuple(self._image_formats(args))
            name = f"{op.attr} {words}" if words else op.attr
            self.callees[name] = Callee(node, words)
            args += [self.work_item(*query) for query in self._queries(node)]
            self.bind(op.results, self.call(name, args, types_of(op.results)))

    def _image_formats(self, args: Sequence[Value]) -> Iterator[tuple[int, int, int]]:
        for position, (base, start) in enumerate(map(split_address, args)):
            for offset in IMAGE_FORMAT_OFFSETS:
                if (base, start + offset) in self.words:
                    yield position, offset, self.words[base, start + offset]

    def pure(self, opcode: str, args: Sequence[Value], type: Type, attr: Any = None) -> Value:
        if opcode == "work_item" and attr in self.answers:
            return self.answers[attr]
        if opcode == "work_item" and attr.name in GROUP_QUERIES and self.variant.merged_size:
            query, dimension = attr
            return self._in_merged_group(query, dimension, self.variant.merged_size[dimension])
        return super().pure(opcode, args, type, attr)

    def _answer_ids_that_the_group_shares(self) -> None:
        """Then a barrier under a test of the row is plainly one that the whole group reaches."""
        for dimension in (each for each, size in enumerate(self.variant.group_size) if size == 1):
            parts = [self.work_item(each, dimension) for each in ("global_offset", "group_id")]
            shared = self.op("add", *parts)
            if not self.variant.huge:
                shared = self.pure("zext", (self.resize(shared, I32),), I64, Mark.NEVER_WRAPS)
            self.answers[Query("global_id", dimension)] = shared

    def _in_merged_group(self, query: str, dimension: int, size: int) -> Value:
        """The loops don't know the kernel's own groups, but those follow from the global id."""
        if query == "enqueued_local_size":
            return Const(I64, size)
        if query == "num_groups":
            return self.op("udiv", self.work_item("global_size", dimension), size)
        ends = [self.work_item(each, dimension) for each in ("global_id", "global_offset")]
        position = self.op(
            "sub", *[self.resize(x, I64 if self.variant.huge else I32) for x in ends]
        )
        part = self.op("udiv" if query == "group_id" else "urem", position, size)
        return part if self.variant.huge else self.pure("zext", (part,), I64, Mark.NEVER_WRAPS)

    def known(self, base: Value, start: int, type: Type) -> Value | None:
        if type is I32 and (base, start) in self.words:
            return Const(I32, self.words[base, start])
        return super().known(base, start, type)
