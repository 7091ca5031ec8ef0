"""Start the debugging tools that the environment asks for. The others aren't even imported."""

import os


def start_those_asked_for() -> None:
    """The checker starts after the verifier, so that it is the one to get the launches."""
    if _is_on("CLPY_VERIFY"):
        from clpy_runtime.debug.verifying import Verifier

        Verifier().start()
    if _is_on("CLPY_CHECK"):
        from clpy_runtime.debug.checking import checker

        checker.start_from_environment()
    if _is_on("_CLPY_PROFILE"):
        from clpy_runtime.debug.profiling import profiler

        profiler.start_from_environment()
    if _is_on("CLPY_TRACE"):
        from clpy_runtime.debug import tracing

        tracing.start_from_environment()


def _is_on(variable: str) -> bool:
    return os.environ.get(variable, "") not in ("", "0", "off")
