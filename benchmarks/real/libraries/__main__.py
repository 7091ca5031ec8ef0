"""Time the calls that the arguments name, such as opencv/canny. Prints a line of JSON for each."""

import importlib
import json
import sys
import time
import warnings

from benchmarks import processes

TIMED_CALLS, ENOUGH_SECONDS = 5, 0.8


def timed(call):
    start = time.perf_counter()
    result = call()
    return time.perf_counter() - start, result


def measure(call):
    cpu_before = processes.cpu_seconds()
    cold, result = timed(call)
    cold_cpu = processes.cpu_seconds() - cpu_before
    was_right = call.is_right(result)
    processes.warm_up(call)
    times = []
    while len(times) < TIMED_CALLS and sum(times) < ENOUGH_SECONDS:
        seconds, result = timed(call)
        times.append(seconds)
    is_right = bool(was_right and call.is_right(result))  # The code may have changed meanwhile.
    return {"steady": min(times), "cold": cold, "cold_cpu": cold_cpu, "is_right": is_right}


warnings.simplefilter("ignore")
for name in sys.argv[1:]:
    library, function = name.split("/")
    try:
        figures = measure(getattr(importlib.import_module(f"{__package__}.{library}"), function)())
    except Exception as error:  # It is shown in the table, and the other calls still run.
        figures = {"error": " ".join(f"{type(error).__name__}: {error}".split())[:200]}
    print("\nfigures:", json.dumps([name, figures]), flush=True)
