"""Run a program on a chosen runtime, and count the processes that its compiler starts.

Our compiler's helpers are orphans, so `time` and `getrusage` know nothing of them.
"""

import contextlib
import ctypes
import os
import signal
import subprocess
import tempfile
import threading
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

PR_SET_CHILD_SUBREAPER = 36
SAMPLE_SECONDS = 0.1
QUIET_SECONDS, MOST_WARM_UP_SECONDS = 0.6, 15

_seconds_by_helper = {}  # Those that have left still count.


def variables(vendors, cache):
    """What selects the runtime of the one .icd file in `vendors`, and gives it its own cache."""
    (icd,) = Path(vendors).resolve().glob("*.icd")
    return {
        "OCL_ICD_VENDORS": str(icd),
        "XDG_CACHE_HOME": str(cache),
        "POCL_CACHE_DIR": str(cache),
        "OPENBLAS_NUM_THREADS": "1",  # Its idle threads spin, and would steal a core.
    }


def environment(label, vendors, cache):
    chosen = os.environ | variables(vendors, cache)
    if label == "intel":  # It needs its own newer libstdc++.
        chosen["LD_PRELOAD"] = str(Path(vendors).resolve().parents[1] / "intel/lib/libstdc++.so.6")
    return chosen


def announce_settings():
    if changed := [f"{name}={value}" for name, value in os.environ.items() if "CLPY_" in name]:
        print("These are not the defaults:", *changed)


@dataclass
class Outcome:
    status: int
    output: str
    seconds: float
    cpu_seconds: float
    peak_megabytes: float


def run(command, environment, folder=None, timeout=300):
    """The CPU time and the memory include the helpers. This process may have no other children."""
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)  # Orphans become our children.
    ended, peak = threading.Event(), 0

    def watch():
        nonlocal peak
        while not ended.wait(SAMPLE_SECONDS):
            peak = max(peak, sum(map(_peak_megabytes, psutil.Process().children())))
            if time.perf_counter() > start + timeout:
                os.kill(program.pid, signal.SIGKILL)

    with tempfile.TemporaryFile("w+", errors="replace") as log:
        streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
        start = time.perf_counter()
        program = subprocess.Popen(command, env=environment, cwd=folder, **streams)
        threading.Thread(target=watch, daemon=True).start()
        os.waitid(os.P_PID, program.pid, os.WEXITED | os.WNOWAIT)
        seconds = time.perf_counter() - start
        ended.set()
        cpu_seconds = 0
        with contextlib.suppress(ChildProcessError):
            while True:
                child, status, usage = os.wait4(-1, 0)
                cpu_seconds += usage.ru_utime + usage.ru_stime
                if child == program.pid:
                    program.returncode = os.waitstatus_to_exitcode(status)
        log.seek(0)
        return Outcome(program.returncode, log.read(), seconds, cpu_seconds, peak)


def cpu_seconds():
    """Of this process and its helpers."""
    return time.process_time() + _helpers_cpu_seconds()


def peak_megabytes():
    """The sum of the peaks of this process and its living helpers."""
    return sum(map(_peak_megabytes, [psutil.Process(), *_helpers()]))


def warm_up(work):
    """Repeat `work` until nothing has been compiled in the background for a while."""
    give_up = time.perf_counter() + MOST_WARM_UP_SECONDS
    before, after = None, _helpers_cpu_seconds()
    while before != after and time.perf_counter() < give_up:
        until = time.perf_counter() + QUIET_SECONDS
        while time.perf_counter() < until:
            work()
        before, after = after, _helpers_cpu_seconds()


def _helpers():
    """They are known by the cache that they inherit, so each runtime must have its own."""
    for process in psutil.process_iter(["environ"]):
        cache = (process.info["environ"] or {}).get("XDG_CACHE_HOME")
        if cache == os.environ["XDG_CACHE_HOME"] and process.pid != os.getpid():
            yield process


def _helpers_cpu_seconds():
    for helper in _helpers():
        with contextlib.suppress(psutil.NoSuchProcess):
            times = helper.cpu_times()
            _seconds_by_helper[helper.pid] = times.user + times.system
    return sum(_seconds_by_helper.values())


def _peak_megabytes(process):
    """`ru_maxrss` is no use, since it starts at the size of the parent."""
    with contextlib.suppress(OSError):
        for line in Path(f"/proc/{process.pid}/status").read_text().splitlines():
            if line.startswith("VmHWM:"):
                return int(line.split()[1]) / 1024
    return 0
