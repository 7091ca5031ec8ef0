"""Find a compiler for each request: a helper process if one can be had, or else this process.

Helpers start when they are first needed, up to one for each core. A request runs on the thread that
makes it, which sleeps without the GIL until the answer comes. docs/builds.md has the design.
"""

import os
import sys
import threading
import time
import weakref
from _pickle import dumps, loads
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from clpy_runtime import engine
from clpy_runtime._toolchain import cpu
from clpy_runtime._toolchain.generated import PACKAGE
from clpy_runtime._toolchain.system import helpers, process
from clpy_runtime.compiler.contract.abi import BuildError, Variant
from clpy_runtime.compiler.contract.files import read_file
from clpy_runtime.compiler.contract.requests import (
    Code,
    Generate,
    Include,
    Letter,
    Request,
    Translate,
    Translated,
)
from clpy_runtime.compiler.deep_thread import run_job
from clpy_runtime.core import settings
from clpy_runtime.core.binary import TYPE_NAMES
from clpy_runtime.core.source import Source

if TYPE_CHECKING:
    from clpy_runtime.compiler.service import Service

# It imports the very package that the host has, and finds the dependencies as the host would.
_SCRIPT = """import gc, sys  # This is clpy-runtime's compiler.
gc.disable()
sys.path.insert(0, sys.argv[2])
import clpy_runtime
sys.path[:] = sys.path[1:] + sys.argv[3:-1]
from clpy_runtime.compiler.helper import main
main(is_spare=sys.argv[1] == "spare")"""
_MOST_HELPERS = 8
_MOST_PROGRAMS = 64  # Each compiler keeps the front end's results for so many.
_START_SECONDS = 0.1  # Starting a helper takes about as long.


class _HelperGone(Exception):
    pass


class _Compiler:
    """One thread at a time uses it."""

    def __init__(self) -> None:
        self.is_busy = True
        self._sources: dict[int, weakref.ref[Source]] = {}  # The least recently used comes first.

    def knows(self, *programs: int) -> bool:
        return any(number in self._sources for number in programs)

    def run(self, source: Source, request: Request) -> Any:
        """Before it generates code, a compiler that doesn't know the program translates it."""
        if not self._sources.pop(source.number, None) and isinstance(request, Generate):
            self._translate(source, _translation(source))
        if isinstance(request, Translate):
            return self._translate(source, request)
        self._sources[source.number] = weakref.ref(source)
        return self._ask(request, self._wanted())

    def _translate(self, source: Source, request: Translate) -> Any:
        began = time.monotonic()
        answer = self._ask(request, self._wanted())
        source.seconds = time.monotonic() - began
        self._sources[source.number] = weakref.ref(source)
        return answer

    def _wanted(self) -> frozenset[int]:
        living = [(number, source) for number, source in self._sources.items() if source()]
        self._sources = dict(living[-_MOST_PROGRAMS:])
        return frozenset(self._sources)

    def _ask(self, request: Request, keep: frozenset[int]) -> Any:
        raise NotImplementedError


class _InProcess(_Compiler):
    _service: "Service | None" = None

    def _ask(self, request: Request, keep: frozenset[int]) -> Any:
        def work() -> object:
            # Exit waits for a job, and LLVM must not be loading when that destroys it.
            from clpy_runtime.compiler.service import Service

            self._service = self._service or Service(read_file)
            return self._service.answer(request, keep)

        return run_job(work)


class _Helper(_Compiler):
    def __init__(self, role: str) -> None:
        """Raises OSError."""
        super().__init__()
        folders = [os.path.abspath(each) for each in sys.path if each and isinstance(each, str)]
        self.channel = helpers.start_helper(_SCRIPT, role, os.path.dirname(PACKAGE), *folders)
        self.process_id = 0  # It is known once the helper has loaded the compiler.
        self.has_served = False
        self.is_in_step = True  # No answer is on its way.

    def run(self, source: Source, request: Request) -> Any:
        try:
            self.process_id = self.process_id or loads(self.channel.receive())
            return super().run(source, request)
        except ConnectionError:
            raise _HelperGone from None

    def _ask(self, request: Request, keep: frozenset[int]) -> Any:
        variables = {name: os.environ[name] for name in os.environ if name.startswith("CLPY_")}
        variables["CLPY_CPU"] = cpu.chosen_level()
        self.is_in_step = False
        self.channel.send(dumps(Letter(request, keep, variables)))
        while isinstance(answer := loads(self.channel.receive()), Include):
            self.channel.send(dumps(read_file(answer.path)))
        self.is_in_step = True
        if isinstance(answer, Exception):
            raise answer
        return answer


class _Pool:
    def __init__(self) -> None:
        self.helpers: list[_Helper] = []
        self._in_process, self._in_process_lock = _InProcess(), threading.Lock()
        self._can_start = True
        self._changed = threading.Condition()
        self._waited = 0.0  # Requests have waited so long since the last helper was started.

    def run(self, source: Source, request: Request) -> Any:
        while helper := self._take(source, request):
            is_gone = False
            try:
                return helper.run(source, request)
            except _HelperGone:  # One that has served may have retired, so another gets a try.
                is_gone = True
                if not helper.process_id:
                    self._can_start = False
                elif not helper.has_served:
                    raise BuildError("error: the compiler crashed, or was killed\n") from None
            finally:
                self._give_back(helper, is_usable=helper.is_in_step and not is_gone)
        with self._in_process_lock:
            return self._in_process.run(source, request)

    def _take(self, source: Source, request: Request) -> _Helper | None:
        """Waiting for a busy helper is worth as much time as using another would cost."""
        programs = request.inputs if isinstance(request, Translate) else (source.number,)
        most = settings.most_compilers(min(engine.thread_count(), _MOST_HELPERS))
        deadline = time.monotonic() + source.seconds
        with self._changed:
            while most and (self.helpers or self._can_start):
                informed = [each for each in self.helpers if each.knows(*programs)]
                patience = deadline - time.monotonic() if informed else 0
                for helper in informed if patience > 0 else informed + self.helpers:
                    if not helper.is_busy:
                        helper.is_busy = True
                        return helper
                if patience > 0:
                    self._wait(patience)
                elif not self._can_start or len(self.helpers) >= most:
                    self._wait(None)
                elif self.helpers and self._waited < _START_SECONDS:
                    self._wait(_START_SECONDS - self._waited)
                elif started := self._start():
                    return started
        return None

    def _wait(self, seconds: float | None) -> None:
        began = time.monotonic()
        self._changed.wait(seconds)
        self._waited += time.monotonic() - began

    def _start(self) -> _Helper | None:
        try:
            self.helpers.append(_Helper("spare" if self.helpers else "first"))
        except OSError:
            self._can_start = False
            return None
        self._waited = 0.0
        return self.helpers[-1]

    def _give_back(self, helper: _Helper, *, is_usable: bool) -> None:
        with self._changed:
            helper.is_busy, helper.has_served = False, True
            if not is_usable:
                self.helpers.remove(helper)
                helper.channel.close()
            self._changed.notify_all()


def translate(source: Source, inputs: Sequence[Source], read_disk: bool) -> Translated:
    """Check a new program. Raises OptionError or BuildError."""
    numbers = tuple(each.number for each in inputs)
    request = _translation(source)._replace(read_disk=read_disk, inputs=numbers)
    answer: Translated = _pool.run(source, request)
    return answer


def generate(source: Source, kernel: str, variant: Variant, checks: frozenset[str] | None) -> Code:
    """Raises BuildError."""
    answer: Code = _pool.run(source, Generate(source.number, kernel, variant, checks))
    return answer


def _translation(source: Source) -> Translate:
    return Translate(source.number, TYPE_NAMES[source.binary.type], source.binary.units)


def process_ids() -> list[int]:
    """Those of the helpers, for measuring their time and memory."""
    return [helper.process_id for helper in _pool.helpers if helper.process_id]


def _leave_helpers_to_parent() -> None:
    global _pool
    for helper in _pool.helpers:
        helper.channel.close()
    _pool = _Pool()


_pool = _Pool()
process.on_fork(in_child=_leave_helpers_to_parent)
