"""Private. From LLVM IR to a loadable library, for the compiler, the engine and the ICD."""

from collections.abc import Callable

AFTER_USING_LLVM: list[Callable[[], object]] = []
