"""Private. The engine's native code, in the subset of Python that `_toolchain.native` compiles.

Read `records` first, then `graph` (when a command may start), `workers` (who runs it), `runners`
(how) and `streams` (how Python submits it). These modules are imported only to generate the
library.
"""
