"""Flush denormals to zero while a kernel runs. Many CPUs take far longer over them."""

from collections.abc import Iterator
from contextlib import contextmanager

from clpy_runtime.compiler.codegen.text import Code
from clpy_runtime.compiler.ir.nodes import I32

_FLUSH_RESULTS, _FLUSH_OPERANDS = 1 << 15, 1 << 6  # of x86's MXCSR


@contextmanager
def flushing_denormals(code: Code) -> Iterator[None]:
    """If the kernel crashes in between, the engine restores the mode."""
    saved, changed = code.alloca("i32", I32.size), code.alloca("i32", I32.size)
    code.do(f"call void @llvm.x86.sse.stmxcsr({saved})")
    mode = code.binary("or", code.load(I32, 0, saved, I32.size), _FLUSH_RESULTS | _FLUSH_OPERANDS)
    code.store(mode, changed, I32.size)
    code.do(f"call void @llvm.x86.sse.ldmxcsr({changed})")
    yield
    code.do(f"call void @llvm.x86.sse.ldmxcsr({saved})")
