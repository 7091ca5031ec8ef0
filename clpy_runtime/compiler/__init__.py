"""Private. The compiler: source and options in; diagnostics, metadata and object code out.

    preprocess → parse → check types → IR → simplify → regions → shapes → emit(W) → LLVM

`driver` runs the stages, and is slow to import. `abi`, `features`, `files` and `launch` are all
that the runtime needs in order to run code that it has cached, and they import none of the stages.
"""
