"""The program of a helper process: it answers one request after another until the host goes.

The process is ours, so here the collector runs only between requests, when nobody is waiting.
"""

import functools
import gc
import importlib
import os
import sys
from _pickle import dumps, loads
from collections.abc import Callable

from clpy_runtime._toolchain.system.helpers import Channel, connect_to_host
from clpy_runtime.compiler import warm_up
from clpy_runtime.compiler.contract.requests import Fork, Include, Letter, Optimise
from clpy_runtime.compiler.deep_thread import run_job

TYPE_CHECKING = False
if TYPE_CHECKING:
    from clpy_runtime.compiler.service import Service

_FRONT_END = "clpy_runtime.compiler.frontends.opencl_c"
_LIBRARY = "clpy_runtime.compiler.ready_library"
_SPARE_IDLE_SECONDS = 10
_PAUSE_SECONDS = 0.05
_FEWEST_BLOCKS_TO_COLLECT = 200_000


def main(*, role: str) -> None:
    """The "first" helper stays. A "spare" leaves when it is idle, to give its memory back.

    An "early" one was started on a guess, and is a spare until its first request. So is an
    "optimiser", which expects only drafts, and loads the rest of the compiler if it has to.
    """
    channel = connect_to_host()
    warm_up.start()
    _exit_after(lambda: run_job(lambda: _exit_after(lambda: _serve(channel, role))))


def _exit_after(work: Callable[[], object]) -> None:
    """A fork has only the thread that serves, so that one too must end the process."""
    try:
        work()
    finally:
        os._exit(0)


def _serve(channel: Channel, role: str) -> None:
    def read_file(path: str) -> bytes | None:
        channel.send(dumps(Include(path)))
        content: bytes | None = loads(channel.receive())
        return content

    @functools.cache
    def service() -> "Service":
        importlib.import_module(_FRONT_END)  # It comes first, since it does not wait for LLVM.
        from clpy_runtime.compiler.service import Service

        return Service(read_file)

    def carry_out(letter: Letter) -> object:
        if isinstance(letter.request, Optimise):
            return drafts.optimise(letter.request)
        return service().answer(letter.request, letter.keep)

    def answer(letter: Letter) -> object:
        _adopt_variables(letter)
        try:
            return run_job(lambda: carry_out(letter))
        except Exception as error:
            return error

    if role != "optimiser":
        service()
    warm_up.finish()
    from clpy_runtime.compiler import drafts

    channel.send(dumps(os.getpid()))  # This tells the host that the compiler works here.
    gc.freeze()
    blocks_in_use, has_paused = sys.getallocatedblocks(), False
    while role == "first" or not channel.is_silent_for(_SPARE_IDLE_SECONDS):
        role = "spare" if role == "spare" else "first"
        if not isinstance(letter := loads(channel.receive()), Fork):
            channel.send(dumps(answer(letter)))
        elif (own := channel.fork()) is not channel:
            channel, role = own, "spare"
            channel.send(dumps(os.getpid()))
        library = None if has_paused else sys.modules.get(_LIBRARY)
        if library and (has_paused := channel.is_silent_for(_PAUSE_SECONDS)):
            library.load_if_ready()
        if sys.getallocatedblocks() > blocks_in_use * 1.5 + _FEWEST_BLOCKS_TO_COLLECT:
            gc.collect()
            blocks_in_use = sys.getallocatedblocks()


def _adopt_variables(letter: Letter) -> None:
    for name in [name for name in os.environ if name.startswith("CLPY_")]:
        del os.environ[name]
    os.environ.update(letter.variables)
