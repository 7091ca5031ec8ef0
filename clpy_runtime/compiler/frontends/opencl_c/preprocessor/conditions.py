"""Evaluate the expression of an `#if`, in which every number is a long or a ulong."""

from typing import NamedTuple

from clpy_runtime.compiler.frontends.opencl_c import literals
from clpy_runtime.compiler.frontends.opencl_c.diagnostics import SourceError
from clpy_runtime.compiler.frontends.opencl_c.operators import PRECEDENCE, integer_opcode
from clpy_runtime.compiler.frontends.opencl_c.tokens import CHARACTER, NUMBER, Token
from clpy_runtime.compiler.ir.evaluate import evaluate
from clpy_runtime.compiler.ir.nodes import I64, Const
from clpy_runtime.compiler.ir.opcodes import COMPARISONS
from clpy_runtime.compiler.language import limits


class _Number(NamedTuple):
    bits: int
    signed: bool = True


def holds(directive: Token, tokens: list[Token]) -> bool:
    """`tokens` has been expanded, and has no `defined` left in it."""
    end = (tokens or [directive])[-1].replaced("EOF", "the end of the line")
    reader = _Reader([end, *reversed(tokens)])
    value = reader.conditional(live=True)
    reader.expect("EOF", "an operator")
    return bool(value.bits)


class _Reader:
    """`live` is false in an operand that a short circuit skips, where 1 / 0 is no error."""

    def __init__(self, pending: list[Token]) -> None:
        self._pending = pending
        self._depth = 0

    def expect(self, type: str, what: str) -> None:
        token = self._pending.pop()
        if token.type != type:
            raise SourceError(token, f"expected {what} in preprocessor expression")

    def conditional(self, live: bool) -> _Number:
        condition = self._binary(0, live)
        if self._pending[-1].type != "CONDOP":
            return condition
        self._descend(self._pending.pop())
        first = self.conditional(live and bool(condition.bits))
        self.expect("COLON", "':'")
        second = self.conditional(live and not condition.bits)
        self._depth -= 1
        return _Number((first if condition.bits else second).bits, first.signed and second.signed)

    def _binary(self, lowest: int, live: bool) -> _Number:
        left = self._unary(live)
        while PRECEDENCE.get(self._pending[-1].value, -1) >= lowest:
            operator = self._pending.pop()
            decided = operator.value == ("||" if left.bits else "&&")
            right = self._binary(PRECEDENCE[operator.value] + 1, live and not decided)
            if operator.value in ("&&", "||"):
                left = _Number(bool((left if decided else right).bits))
            elif operator.value in ("/", "%") and live and not right.bits:
                raise SourceError(operator, "division by zero in preprocessor expression")
            else:
                left = _apply(operator.value, left, right)
        return left

    def _unary(self, live: bool) -> _Number:
        token = self._pending.pop()
        if token.type == NUMBER:
            type, value = literals.number(token)
            if type.is_float:
                raise SourceError(token, "floating point literal in preprocessor expression")
            return _Number(value.bits, "u" not in token.value.lower() and value.bits < 1 << 63)
        if token.type == CHARACTER:
            return _Number(Const(I64, literals.character(token).signed).bits)
        if token.is_name:
            if self._pending[-1].type == "LPAREN":
                raise SourceError(token, f"function-like macro '{token.value}' is not defined")
            return _Number(token.value == "true")
        if token.value not in ("(", "+", "-", "~", "!"):
            raise SourceError(token, "expected a value in preprocessor expression")
        self._descend(token)
        operand = self.conditional(live) if token.value == "(" else self._unary(live)
        self._depth -= 1
        if token.value == "(":
            self.expect("RPAREN", "')'")
        elif token.value != "+":
            operator, left = {"-": ("-", 0), "~": ("^", -1), "!": ("==", 0)}[token.value]
            return _apply(operator, _Number(left), operand)
        return operand

    def _descend(self, at: Token) -> None:
        self._depth += 1
        if self._depth > limits.NESTING:
            raise SourceError(at, f"nesting exceeds the limit of {limits.NESTING:,} levels")


def _apply(operator: str, left: _Number, right: _Number) -> _Number:
    signed = left.signed and (right.signed or operator in ("<<", ">>"))
    if operator in (">", ">="):
        left, right = right, left
    opcode = integer_opcode(operator, signed=signed)
    result = evaluate(opcode, (Const(I64, left.bits), Const(I64, right.bits)), I64)
    assert result is not None
    return _Number(result.bits, signed or opcode in COMPARISONS)
