"""The debugging tools wrap the API's calls. Until one is asked for, it isn't even imported."""

import os


def start_those_asked_for() -> None:
    if os.environ.get("CLPY_CHECK"):
        from clpy_runtime.debug.checking import checker

        checker.start_from_environment()
    if os.environ.get("CLPY_TRACE", "0") not in ("", "0", "off"):
        from clpy_runtime.debug import tracing

        tracing.start_from_environment()
