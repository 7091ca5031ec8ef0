"""The arithmetic check: signed overflow, division by zero, floats that fit no integer, new NaNs.

It looks at the probes of `remarks`, and so only at what the source wrote, never inside a built-in.
"""

from collections.abc import Iterable, Sequence

from clpy_runtime.compiler.ir.nodes import F64, FALSE, I64, Const, Op, Value
from clpy_runtime.compiler.sanitizer import remarks
from clpy_runtime.compiler.sanitizer.instrument import Check
from clpy_runtime.compiler.sanitizer.records import SiteKind

_SYMBOLS = {"add": "+", "sub": "-", "mul": "*", "sdiv": "/"}


class Arithmetic(Check):
    def on_remark(self, probe: Op) -> None:
        subject, size = probe.attr
        operands = self.b.all(probe.args)
        if subject == remarks.MAY_MAKE_NAN:
            self._new_nan(operands[:size], operands[size:])
        elif subject in (remarks.TO_SIGNED, remarks.TO_UNSIGNED):
            self._conversion(operands, 8 * size, signed=subject == remarks.TO_SIGNED)
        elif subject in (*_SYMBOLS, "udiv"):
            count = len(operands) // 2
            self._integers(subject, list(zip(operands[:count], operands[count:], strict=True)))

    def _integers(self, opcode: str, pairs: Sequence[tuple[Value, Value]]) -> None:
        b = self.b
        if opcode in ("sdiv", "udiv"):
            self._report_first("division", "", ((b.op("eq", y, 0),) for _, y in pairs))
        if opcode != "udiv":
            cases = (
                (self._overflows(opcode, x, y), *(b.resize(v, I64, signed=True) for v in (x, y)))
                for x, y in pairs
            )
            type = "int" if pairs[0][0].type.bits == 32 else "long"
            self._report_first("overflow", f"{type} {_SYMBOLS[opcode]}", cases)

    def _overflows(self, opcode: str, x: Value, y: Value) -> Value:
        b, top = self.b, x.type.bits - 1
        if opcode == "sdiv":
            return b.op("and", b.op("eq", x, 1 << top), b.op("eq", y, -1))
        wrapped = b.op(opcode, x, y)
        if opcode == "mul":
            return b.op("ne", b.op("smulhi", x, y), b.op("ashr", wrapped, top))
        return b.op("ne", b.op(f"s{opcode}_sat", x, y), wrapped)

    def _conversion(self, floats: Sequence[Value], bits: int, *, signed: bool) -> None:
        b, lowest = self.b, -(1 << bits - 1) * signed
        cases = []
        for each in floats:
            exact = b.cast("fconvert", each, F64)
            whole = b.op("ftrunc", exact)
            fits = b.op("and", b.op("fle", lowest, whole), b.op("flt", whole, lowest + (1 << bits)))
            cases.append((b.not_(fits), b.cast("bitcast", exact, I64)))
        name = {8: "char", 16: "short", 32: "int", 64: "long"}[bits]
        self._report_first("conversion", name if signed else f"u{name}", cases)

    def _new_nan(self, results: Sequence[Value], operands: Sequence[Value]) -> None:
        b = self.b
        made, given = (b.any(b.op("fne", x, x) for x in each) for each in (results, operands))
        self._report_first("nan", "", [(b.op("and", made, b.not_(given)),)])

    def _report_first(self, kind: SiteKind, action: str, cases: Iterable[Sequence[Value]]) -> None:
        """Each case is a component's condition, and up to two numbers to report if that holds."""
        b = self.b
        failed: Value = FALSE
        numbers: list[Value] = [Const(I64, 0)] * 2
        for condition, *own in reversed(list(cases)):
            failed = b.op("or", failed, condition)
            numbers[: len(own)] = [
                b.select(condition, *pair) for pair in zip(own, numbers, strict=False)
            ]
        b.provided(failed, lambda: b.report(b.site(kind, action=action), 0, *numbers))
