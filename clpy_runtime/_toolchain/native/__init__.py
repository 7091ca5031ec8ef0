"""Private. A small subset of Python that compiles to LLVM IR, for code that can't need the GIL.

`language` has the rules and the vocabulary, `translate` is the compiler, and `libc` and `cpython`
declare the C functions that such code may call.
"""
