"""Private. The engine's native code, in the subset of Python that `_toolchain.native` compiles.

Read `records` first, then `graph` (when a command may start), `workers` (who runs it), `guard` (how
a crash is survived) and `streams` (how Python submits it). These modules are imported only to
generate the library.
"""
