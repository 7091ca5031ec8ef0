"""The built-in functions of OpenCL C: their signatures, and the IR that each call becomes.

Each family is a module with a `TABLE` from names to forms (see `form`). The IR is scalar, so a
built-in on a vector is mostly the scalar one on each component. Work-items later run in SIMD lanes,
where a branch costs both of its sides: so the lowerings select rather than branch. What is too long
for a few lines of IR calls a function of the `library` package.
"""

import functools
from collections.abc import Collection, Sequence

from clpy_runtime.compiler.language.builtins import (
    atomics,
    clang,
    collectives,
    common,
    conversions,
    enqueue,
    geometric,
    images,
    integer,
    intel_sub_groups,
    math,
    memory,
    pipes,
    relational,
    sub_groups,
    work_item,
)
from clpy_runtime.compiler.language.builtins.constants import ENUMERATORS, INLINE_ASSEMBLY, MACROS
from clpy_runtime.compiler.language.builtins.form import Table, Version
from clpy_runtime.compiler.language.builtins.overload import Overload
from clpy_runtime.compiler.language.builtins.printf import check_printf, lower_printf
from clpy_runtime.compiler.language.ctype import CType

__all__ = [
    "ENUMERATORS",
    "INLINE_ASSEMBLY",
    "MACROS",
    "check_printf",
    "lower_printf",
    "names",
    "overloads",
]

_TABLES: tuple[Table, ...] = (
    work_item.TABLE,
    math.TABLE,
    integer.TABLE,
    common.TABLE,
    geometric.TABLE,
    relational.TABLE,
    conversions.TABLE,
    memory.TABLE,
    atomics.TABLE,
    images.TABLE,
    collectives.TABLE,
    sub_groups.TABLE,
    intel_sub_groups.TABLE,
    pipes.TABLE,
    enqueue.TABLE,
    clang.TABLE,
)


@functools.cache
def names() -> Collection[str]:
    """Every name that is a built-in function in some version of the language."""
    return frozenset().union(*_TABLES)


def overloads(name: str, version: Version) -> Sequence[Overload]:
    """The signatures of `name` in that version of OpenCL C; none if it isn't a built-in."""
    return _expand(name, version) if name in names() else ()


@functools.cache
def _expand(name: str, version: Version) -> Sequence[Overload]:
    by_params: dict[tuple[CType, ...], Overload] = {}  # "T(T, S)" repeats "T(T, T)" for scalars
    for table in _TABLES:
        for form in table.get(name, ()):
            for overload in form.overloads(version):
                by_params.setdefault(overload.params, overload)
    return tuple(by_params.values())
