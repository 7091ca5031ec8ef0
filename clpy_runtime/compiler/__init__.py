"""Private. The compiler: source and options in; diagnostics, metadata and object code out.

    front end → link → inline → scalar passes → schedule → loop, group and lane passes → LLVM

`driver` runs the stages, and is slow to import. `contract` is all that the runtime needs in order
to run code that it has cached. docs/compiler.md describes the rest.
"""
