"""Private. A small subset of Python that compiles to LLVM IR, for code that can't need the GIL.

`language` has the rules and the vocabulary, and `translate` is the compiler. `c` and `cpython`
declare the C functions that such code may call, and `system.native` has the rest of what it needs.
"""
