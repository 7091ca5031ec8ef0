"""Show the typed tree as indented text."""

from collections.abc import Iterator
from dataclasses import fields

from clpy_runtime.compiler.frontends.opencl_c import tree
from clpy_runtime.compiler.ir.nodes import Const
from clpy_runtime.compiler.language.ctype import Scalar, Vector, element_of

_HIDDEN = ("at", "type", "qualified", "entered", "overload", "current", "cases", "right_first")


def format_program(program: tree.Program) -> str:
    lines = [f"Variable {each.name}: {each.qualified}" for each in program.variables]
    for function in program.functions:
        params = ", ".join(f"{each.name}: {each.qualified}" for each in function.params)
        kind = "Kernel" if function.is_kernel else "Function"
        if function.body:
            lines.append(f"{kind} {function.name}({params}): {function.result}")
            lines += _lines(function.body, "  ")
    return "\n".join(lines) + "\n"


def _lines(node: tree.Expression | tree.Statement, indent: str) -> Iterator[str]:
    words = [type(node).__name__]
    children: list[tree.Expression | tree.Statement] = []
    for field in fields(node):
        value = None if field.name in _HIDDEN else getattr(node, field.name)
        match value:
            case None | False:
                pass
            case True:
                words.append(field.name)
            case tree.Variable() | tree.Function() | tree.Label():
                words.append(value.name)
            case tree.Expression() | tree.Statement():
                children.append(value)
            case tree.Initialiser():
                children += value.values.values()
            case _ if isinstance(node, tree.Constant):
                words.append(_constant(node))
            case list():
                children += value
            case _:
                words.append(str(value))
    line = " ".join(filter(None, words))
    if isinstance(node, tree.Declare):
        line += f": {node.variable.qualified}"
    elif isinstance(node, tree.Expression):
        line += f": {node.qualified if isinstance(node, tree.Place) else node.type}"
    yield indent + line
    for child in children:
        yield from _lines(child, indent + "  ")


def _constant(node: tree.Constant) -> str:
    signed = isinstance(node.type, Scalar | Vector) and element_of(node.type).signed
    return ", ".join(
        str(part.real if part.type.is_float else part.signed if signed else part.bits)
        for part in node.parts
        if isinstance(part, Const)
    )
