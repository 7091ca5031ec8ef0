"""The IR as text, for people and for diffs."""

from collections.abc import Iterable, Iterator

from clpy_runtime.compiler.ir.nodes import (
    Access,
    Const,
    Construct,
    Function,
    Jump,
    Loop,
    Op,
    Slot,
    Value,
)


def format_function(function: Function) -> str:
    return "\n".join(_Printer().function(function))


class _Printer:
    def __init__(self) -> None:
        self.numbers: dict[Value, int] = {}
        self.labels: dict[Construct, str] = {}

    def function(self, function: Function) -> Iterator[str]:
        self.labels[function.body] = "function"
        yield f"function {function.name}({self.definitions(function.params)}):"
        for op in function.body.regions[0]:
            yield from self.op(op, "  ")

    def op(self, op: Op, indent: str) -> Iterator[str]:
        words = [f"{self.definitions(op.results)} ="] if op.results else []
        if isinstance(op, Construct):
            words.append(self.labels.setdefault(op, f"{op.opcode}.{len(self.labels)}"))
        else:
            words.append(op.opcode)
        if isinstance(op, Jump):
            words.append(self.labels.get(op.target, "?"))
        if isinstance(op, Loop) and op.params:
            words.append(f"({self.definitions(op.params)}) from")
        words.append(", ".join(map(self.value, op.args)))
        if isinstance(op.attr, Access):
            words.append(f"[{op.attr.space} {op.attr.operation}".rstrip() + "]")
        elif op.attr:
            words.append(f"[{op.attr}]")
        yield indent + " ".join(filter(None, words))
        if isinstance(op, Construct):
            for index, region in enumerate(op.regions):
                if index:
                    yield f"{indent}else"
                for inner in region:
                    yield from self.op(inner, indent + "  ")

    def definitions(self, values: Iterable[Value]) -> str:
        return ", ".join(f"{self.value(value)}:{value.type}" for value in values)

    def value(self, value: Value) -> str:
        if isinstance(value, Const):
            return repr(value.real if value.type.is_float else value.signed)
        number = self.numbers.setdefault(value, len(self.numbers))
        return f"&{value.name}.{number}" if isinstance(value, Slot) else f"%{number}"
