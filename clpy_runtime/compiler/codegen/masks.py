"""Vectors of truth values, in the form that the CPU computes and uses them in.

Without mask registers, a comparison gives lanes of 32 bits. LLVM packs a vector of i1 into bytes
whenever it crosses a branch, and unpacks it at each use. So on such CPUs our masks are vectors of
i32, made behind a fence that costs nothing and that the optimiser can't see through.
"""

from clpy_runtime.compiler.codegen.text import Code, Operand, integer
from clpy_runtime.compiler.contract.target import Target
from clpy_runtime.compiler.ir.nodes import F32, I1, I32, I64


class Masks:
    def __init__(self, code: Code, target: Target, width: int) -> None:
        self.code = code
        self.width = width
        self.element = I1 if target.has_mask_registers else I32
        self.full = integer(self.element, -1, width)
        self._register = target.register_size // I32.size

    def of(self, flags: Operand) -> Operand:
        """The mask for a vector of i1."""
        if flags.element is self.element:
            return flags
        wide = self.code.cast("bitcast", self.code.cast("sext", flags, I32), F32)
        return self.code.cast("bitcast", self.code.intrinsic("arithmetic.fence", wide, wide), I32)

    def flags(self, mask: Operand) -> Operand:
        if mask.element is I1:
            return mask
        return self.code.let(I1, mask.lanes, f"icmp slt {mask}, zeroinitializer")

    def invert(self, mask: Operand) -> Operand:
        return self.code.binary("xor", mask, self.full)

    def blend(self, mask: Operand, on: Operand, off: Operand) -> Operand:
        return self.code.select(self.flags(mask), on, off)

    def any(self, mask: Operand) -> Operand:
        return self._test(mask, "or", "ne", 0)

    def all(self, mask: Operand) -> Operand:
        return self._test(mask, "and", "eq", -1)

    def bits(self, mask: Operand) -> Operand:
        packed = self._packed(mask)
        if self.width == I64.bits:
            return Operand(I64, 0, packed)
        return self.code.let(I64, 0, f"zext i{self.width} {packed} to i64")

    def _test(self, mask: Operand, fold: str, predicate: str, against: int) -> Operand:
        code = self.code
        while mask.element is not I1 and mask.lanes > self._register:
            mask = code.binary(fold, *code.halves(mask))
        return code.let(I1, 0, f"icmp {predicate} i{mask.lanes} {self._packed(mask)}, {against}")

    def _packed(self, mask: Operand) -> str:
        name = self.code.fresh()
        self.code.do(f"{name} = bitcast {self.flags(mask)} to i{mask.lanes}")
        return name
