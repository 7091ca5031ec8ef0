"""Type checking: pycparser's syntax tree in, our typed tree out.

It resolves names, works out the type of every expression, makes each implicit conversion explicit,
and refuses whatever OpenCL C forbids. An error raises `SourceError`, which abandons the statement
or declaration that it is in; checking goes on with the next.
"""

from collections.abc import Callable
from functools import cache

from clpy_runtime.compiler.frontends.opencl_c import tree
from clpy_runtime.compiler.frontends.opencl_c.diagnostics import Log
from clpy_runtime.compiler.frontends.opencl_c.dialect import Dialect
from clpy_runtime.compiler.frontends.opencl_c.parser import Parser
from clpy_runtime.compiler.frontends.opencl_c.tokens import KEYWORDS
from clpy_runtime.compiler.frontends.opencl_c.typecheck import (
    attributes,
    declarations,
    declarators,
    dispatch,
    expressions,
    functions,
    intrinsics,
    statements,
)
from clpy_runtime.compiler.frontends.opencl_c.typecheck.context import Context, Rules

_RULES = Rules(expressions.RULES, statements.RULES, declarators.resolve)
_C_FEATURES = ("c_alignas", "c_alignof", "c_generic_selections", "c_static_assert")

# What the preprocessor's `__has_*` operators answer.
QUERIES: dict[str, Callable[[str], bool]] = {
    "__has_attribute": lambda name: name.strip("_") in attributes.KNOWN,
    "__has_builtin": intrinsics.exists,
    "__has_c_attribute": lambda _: False,
    "__has_declspec_attribute": lambda _: False,
    "__has_warning": lambda _: False,
    "__is_identifier": lambda name: name.isidentifier() and name not in KEYWORDS,
    "__has_extension": _C_FEATURES.__contains__,
    "__has_feature": _C_FEATURES.__contains__,
}


def check(parser: Parser, dialect: Dialect, flags: frozenset[str], log: Log) -> tree.Program:
    cx = Context(_RULES, dialect, flags, log, parser.skipped_names, cache(parser.fingerprint))
    for node in parser.declarations():
        dispatch.statement(cx, node)
    declarations.finish(cx)
    functions.refuse_recursion(cx)
    return cx.program
