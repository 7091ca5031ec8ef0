"""Use `linear` to find the accesses that need no gather, and the branches that need no mask.

    if (id < n)               if all the lanes are on one side of n:
        x[id] = 0;       →        if (first < n) store_lanes &x[first], steps 0, 4, 8, ...
                              else:
                                  if (id < n) the same store, under that mask

A branch on the ids, such as a bounds check, goes the same way for all the lanes of nearly every
vector, so it gets a second, unmasked copy. Whatever is not proven is guarded by a test at run time.
Under `if (id == n)` one lane is on, and its accesses are scalar ones.
"""

from collections.abc import Sequence

from clpy_runtime.compiler.analysis.context import PassContext
from clpy_runtime.compiler.ir.attributes import LaneLayout, Mark
from clpy_runtime.compiler.ir.match import (
    access_size,
    elements,
    is_plain_access,
    made_by,
    split_address,
    types_of,
)
from clpy_runtime.compiler.ir.nodes import (
    I8,
    I32,
    I64,
    INT_TYPES,
    NO_FALLBACK,
    TRUE,
    Const,
    Construct,
    Function,
    If,
    Jump,
    Loop,
    Op,
    Type,
    Value,
    walk,
)
from clpy_runtime.compiler.passes.lanes.hopes import HopedForms
from clpy_runtime.compiler.passes.lanes.linear import Linear, LinearForms
from clpy_runtime.compiler.rewriting.prune import prune
from clpy_runtime.compiler.rewriting.rewrite import Rewriter

_COPY_BUDGET = 80  # in more code than this, the masks hardly show
_LOOP_COPY_BUDGET = 500


def plan_lanes(function: Function, context: PassContext) -> Function | None:
    return prune(_Planner(context).rewrite(function)) if context.schedule.lanes > 1 else None


class _Planner(Rewriter):
    def __init__(self, context: PassContext) -> None:
        super().__init__()
        self.uniformity = context.lane_uniformity
        self.forms = LinearForms(self, context)
        self.hopes = HopedForms(self, context)
        self.masked = context.setting.masked
        self.loops = context.loops
        self.only_lane: Value | None = None  # under `if (id == n)`, the one that is on

    # Memory

    def copy_effect(self, op: Op) -> None:
        if op.opcode == "prefetch":
            if form := self.forms.of_address(op.args[0], masked=False):  # It is only a hint.
                self.effect("prefetch", (form.first,))
            return
        if op.opcode not in ("load", "store") or op.args[0] not in self.uniformity.varying:
            super().copy_effect(op)
            return
        types = types_of(elements(op))
        bits = types[0].bits
        # A uchar4 moves as one word: shifting bytes apart is much cheaper than shuffling them.
        count = min(len(types), I32.bits // bits) if types[0].is_int and not op.attr.woven else 1
        count = count if count != 3 else 1
        word = INT_TYPES[bits * count] if count > 1 and len(types) % count == 0 else types[0]
        count = word.bits // bits
        if op.opcode == "load":
            words = self._access(op, [], [word] * (len(types) // count))
            self.bind(op.results, [self._part(w, k, types[0]) for w in words for k in range(count)])
        else:
            parts = self.all(op.args[1:])
            groups = [parts[at : at + count] for at in range(0, len(parts), count)]
            self._access(op, [self._word(group, word) for group in groups], [])

    def _part(self, word: Value, index: int, type: Type) -> Value:
        if word.type is type:
            return word
        return self.cast("trunc", self.op("lshr", word, index * type.bits), type)

    def _word(self, parts: list[Value], type: Type) -> Value:
        word = self.cast("zext", parts[0], type)
        for index, part in enumerate(parts[1:], 1):
            word = self.op(
                "or", word, self.op("shl", self.resize(part, type), index * part.type.bits)
            )
        return word

    def _access(self, op: Op, values: list[Value], types: list[Type]) -> list[Value]:
        form = self.forms.of_address(op.args[0], masked=self.masked)
        is_plain = is_plain_access(op) and not op.attr.woven
        if form is None and types == [I8] * 3 and is_plain and op.attr.space == "global":
            return self._three_bytes(op)
        if form is None:
            return self._scattered(op, values, types)
        return self._patterned(op, form, values, types)

    def _scattered(self, op: Op, values: list[Value], types: list[Type]) -> list[Value]:
        args = [self.value(op.args[0]), *values]
        form = None if op.attr.woven else self.hopes.of_access(op, masked=self.masked)
        if form is None:
            return self.effect(op.opcode, args, types, op.attr)
        choice = self.if_(form.guard, types)
        with self.inside(choice, 0):
            self.break_(choice, self._patterned(op, form._replace(guard=TRUE), values, types))
        with self.inside(choice, 1):
            self.break_(choice, self.effect(op.opcode, args, types, op.attr))
        return choice.results

    def _patterned(
        self, op: Op, form: Linear, values: list[Value], types: list[Type]
    ) -> list[Value]:
        address = self.value(op.args[0])
        if self.only_lane and not op.attr.woven and (stride := self._exact_stride(form)):
            own = self.offset(form.first, self.only_lane, stride)
            return self.effect(op.opcode, [own, *values], types, op.attr)
        key = ("load_lanes", self.memory_version(op.attr), op.attr.woven, address, *types)
        reusable = bool(types) and not op.attr.volatile
        if reusable and key in self.in_scope:
            return list(self.in_scope[key])
        if form.guard == TRUE and not self.masked:
            address = NO_FALLBACK  # so the vector of addresses need not be computed
        swizzle = form.swizzle or Const(I32, 0)
        args = [address, form.guard, form.first, swizzle, *form.terms.values(), *values]
        layout = LaneLayout(op.attr, form.steps, tuple(form.terms))
        opcode = "store_lanes" if values else "load_lanes"
        if self._may_have_unit_stride(op, form):
            (factor,), size = form.terms.values(), access_size(op)
            dense = LaneLayout(op.attr, tuple(size * lane for lane in self.forms.lanes), ())
            choice = self.if_(self.op("eq", factor, size), types)
            with self.inside(choice, 0):
                self.break_(choice, self.effect(opcode, [*args[:4], *values], types, dense))
            with self.inside(choice, 1):
                self.break_(choice, self.effect(opcode, args, types, layout))
            results = choice.results
        else:
            results = self.effect(opcode, args, types, layout)
        if reusable:
            self.in_scope[key] = results
        return results

    def _three_bytes(self, load: Op) -> list[Value]:
        """Gather a word for each lane. Its spare byte shares an aligned word with a wanted one."""
        pointer, constant = split_address(self.value(load.args[0]))
        base = pointer
        index: Value = Const(I64, 0)
        if (offset := made_by(pointer, "offset")) and offset.attr == 1:
            base, index = offset.args
        base = self.offset(base, constant)
        low = self.op(
            "add", self.resize(self.cast("bitcast", base, I64), I32), self.resize(index, I32)
        )
        back = self.op("umin", self.op("and", low, 3), 1)
        extension = made_by(index, "sext")
        if extension and extension.args[0].type is I32 and not self.forms.huge:
            index = self.cast("sext", self.op("sub", extension.args[0], back), I64)
        else:
            index = self.op("sub", index, self.resize(back, I64))
        (word,) = self.load(self.offset(base, index), I32, load.attr._replace(align=1))
        word = self.op("lshr", word, self.op("shl", back, 3))
        return [self._part(word, position, I8) for position in range(3)]

    def _may_have_unit_stride(self, access: Op, form: Linear) -> bool:
        """Libraries write `x[i * inc]`, and most calls give 1.

        In `a[i * n + j]` the factor is a row's length, as the loop along the row shows.
        """
        if access.attr.space != "global" or any(form.steps) or [*form.terms] != [self.forms.lanes]:
            return False
        around = (info for info in self.loops if info.structure.contains(info.loop, access))
        steps = (info.step(access.args[0]) for info in around)
        return not any(isinstance(step, int) and step for step in steps)

    # Branches

    def copy_region(self, ops: Sequence[Op]) -> None:
        for index, op in enumerate(ops):
            if isinstance(op, If) and op.args[0] in self.uniformity.varying and not self.masked:
                # After `if (i >= n) return;` it is the rest of the region that would be masked.
                rest = ops[index + 1 :] if op in self.uniformity.leaky else ()
                form = self.forms.of(op.args[0]) if _worth_copying([op, *rest]) else None
                if form and form.is_uniform and not isinstance(form.guard, Const):
                    self._copy_twice(op, rest, form)
                else:
                    self._copy_under_mask(op)
            elif isinstance(op, Construct):
                self._copy_under_mask(op)
            else:
                self.copy(op)
            if self.terminated:
                break

    def copy_arm(self, old: If, index: int) -> None:
        outer = self.only_lane
        if self.masked and (test := made_by(old.args[0], "ne" if index else "eq")):
            self.only_lane = outer or self._lane_where_equal(*test.args)
        super().copy_arm(old, index)
        self.only_lane = outer

    def _lane_where_equal(self, *operands: Value) -> Value | None:
        wanted, index = sorted(operands, key=self.uniformity.varying.__contains__)
        if wanted in self.uniformity.varying or index.type not in (I32, I64):
            return None
        form = self.forms.of(index)
        if form is None or self._exact_stride(form) != 1:
            return None
        return self.resize(self.op("sub", self.value(wanted), form.first), I64)

    def _exact_stride(self, form: Linear) -> int:
        """0 unless the lanes are certain to be evenly spaced, upwards."""
        stride = form.steps[1]
        is_even = form.steps == tuple(stride * lane for lane in self.forms.lanes)
        is_certain = form.guard == TRUE and not form.terms and not form.swizzle
        return max(stride, 0) if is_even and is_certain else 0

    def _copy_under_mask(self, op: Construct) -> None:
        before, leaky = self.masked, op in self.uniformity.leaky
        self.masked |= self.uniformity.needs_mask(op)
        self.copy(op)
        self.masked = before or leaky

    def _copy_twice(self, old: If, rest: Sequence[Op], form: Linear) -> None:
        choice = self.if_(form.guard, [] if rest else types_of(old.results))
        choice.attr = Mark.LIKELY
        for index, condition in enumerate((form.first, self.value(old.args[0]))):
            self.masked = bool(index)
            with self.inside(choice, index):
                self.copy_if(old, condition)
                if not self.terminated:
                    self.copy_region(rest)
                    self.break_(choice, self.all(old.results))
        self.masked = bool(rest)
        if rest:  # never reached: both copies end in a jump
            self.copy(rest[-1])
        else:
            self.bind(old.results, choice.results)


def _worth_copying(ops: Sequence[Op]) -> bool:
    inner = set()
    for op in walk(ops):
        inner.add(op)
        if len(inner) > _LOOP_COPY_BUDGET:
            return False
        # A second jump would make the values that this one passes vary.
        if isinstance(op, Jump) and op.target not in inner and (op.args or op.opcode != "break"):
            return False
    if not any(op.opcode in ("load", "store") for op in inner):
        return False
    return len(inner) <= _COPY_BUDGET or any(isinstance(op, Loop) for op in inner)
