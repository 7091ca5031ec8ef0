"""C's binary operators: how tightly each binds, and which operation of the IR it is."""

_LEVELS = ("||", "&&", "|", "^", "&", "== !=", "< > <= >=", "<< >>", "+ -", "* / %")
PRECEDENCE = {operator: level for level, row in enumerate(_LEVELS) for operator in row.split()}
COMPARISONS = frozenset({"==", "!=", "<", ">", "<=", ">="})

# For unsigned, signed and floating operands. ">" and ">=" take theirs the other way round.
_OPCODES = {
    "+": ("add", "add", "fadd"),
    "-": ("sub", "sub", "fsub"),
    "*": ("mul", "mul", "fmul"),
    "/": ("udiv", "sdiv", "fdiv"),
    "%": ("urem", "srem"),
    "&": ("and", "and"),
    "|": ("or", "or"),
    "^": ("xor", "xor"),
    "<<": ("shl", "shl"),
    ">>": ("lshr", "ashr"),
    "==": ("eq", "eq", "feq"),
    "!=": ("ne", "ne", "fne"),
    **dict.fromkeys(("<", ">"), ("ult", "slt", "flt")),
    **dict.fromkeys(("<=", ">="), ("ule", "sle", "fle")),
}


def integer_opcode(operator: str, *, signed: bool) -> str:
    return _OPCODES[operator][signed]


def float_opcode(operator: str) -> str:
    return _OPCODES[operator][2]
