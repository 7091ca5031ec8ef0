"""Private. The ICD's native code, in the subset of Python that `_toolchain.native` compiles."""
