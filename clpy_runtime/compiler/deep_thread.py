"""Run the compiler's stages on a thread that can recurse as deeply as programs nest.

The thread has a large stack and a recursion allowance of its own, so no setting of the process
changes. One job runs at a time. A fault of ours comes out as a `BuildError`.
"""

import _thread
from collections.abc import Callable
from typing import TypeVar

from clpy_runtime._toolchain import services
from clpy_runtime._toolchain.system import process
from clpy_runtime.compiler.contract.abi import BuildError, OptionError

T = TypeVar("T")

_STACK_SIZE = 256 << 20  # This is address space, and only what is used takes memory.
_FRAMES = 200_000
_LARGE_FRAME_WORDS = 1 << 17

_busy = _thread.allocate_lock()
_job_thread: int | None = None
_exiting_thread: int | None = None


def _unless_in_job(action: Callable[[], object]) -> Callable[[], object]:
    return lambda: _thread.get_ident() == _job_thread or action()


# A fork waits for the job, unless it is the job that forks.
process.on_fork(
    before=_unless_in_job(_busy.acquire),
    in_parent=_unless_in_job(_busy.release),
    in_child=_unless_in_job(_busy.release),
)


def run_job(work: Callable[[], T]) -> T:
    """Any thread may call this, and so may a job."""
    caller = _thread.get_ident()
    if caller == _job_thread:
        return _explaining_faults(work)
    results: list[T] = []
    failures: list[BaseException] = []

    def job() -> None:
        global _job_thread
        try:
            _job_thread = _thread.get_ident()
            services.allow_frames(_FRAMES)
            results.append(_in_a_large_frame(work))
        except BaseException as error:
            failures.append(error)
        finally:
            _job_thread = None
            _busy.release()
            done.release()

    done = _thread.allocate_lock()
    done.acquire()
    _busy.acquire()  # The job releases it, so there is only ever one such stack.
    if _exiting_thread not in (None, caller):
        _busy.release()
        done.acquire()  # This waits for the end of the process.
    try:
        services.start_thread(job, _STACK_SIZE)
    except MemoryError:
        _busy.release()
        raise MemoryError("can't start the compiler's thread") from None
    done.acquire()
    if failures:
        raise failures.pop()
    return results.pop()


def stop_for_exit() -> None:
    """Wait for the job that is running, and start no more for other threads than this one.

    Exit destroys LLVM's tables, which crashes a thread that is still using them.
    """
    global _exiting_thread
    _exiting_thread = _thread.get_ident()
    with _busy:
        pass


def _in_a_large_frame(work: Callable[[], T]) -> T:
    """CPython keeps frames in chunks, and maps and unmaps one for each call that crosses an end.

    That can slow a recursive stage several times over. This frame claims to be huge, and so gets a
    chunk that has room for all the others.
    """
    return _explaining_faults(work)


_in_a_large_frame.__code__ = _in_a_large_frame.__code__.replace(co_stacksize=_LARGE_FRAME_WORDS)


def _explaining_faults(work: Callable[[], T]) -> T:
    try:
        return work()
    except (BuildError, OptionError, MemoryError):
        raise
    except RecursionError:
        message = "error: the program is nested too deeply\n"
    except Exception as error:
        import traceback

        trace = "".join(traceback.format_exception(error, limit=-12))
        message = f"error: internal compiler error; the fault is clpy's, not yours\n{trace}"
    raise BuildError(message)
