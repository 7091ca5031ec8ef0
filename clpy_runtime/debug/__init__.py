"""Private. The debugging tools. Nothing here is imported until one of them is asked for.

    checking/   `clpy check`
    profiling/  `clpy profile`
    recording   checks and counts one launch for `clpy_runtime.lab`, and pictures/ draws it
    verifying   CLPY_VERIFY, with `differences` to compare its two runs
    tracing     `clpy trace`, with `timeline` for its `--timeline`
    catalogue   the errors that `clpy explain` lists

Each tool that watches a running program is an `Observer` (`core/observers.py`).
"""
