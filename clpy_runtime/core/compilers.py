"""Find a compiler for each request: a helper process if one can be had, or else this process.

Helpers start when they are first needed, up to one for each core. A request runs on the thread that
makes it, which sleeps without the GIL until the answer comes. docs/builds.md has the design.
"""

import contextlib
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
from clpy_runtime._toolchain.system import helpers, process, services
from clpy_runtime.compiler.contract.abi import BuildError
from clpy_runtime.compiler.contract.files import read_file
from clpy_runtime.compiler.contract.requests import (
    Code,
    Generate,
    Include,
    Letter,
    Optimise,
    Request,
    Translate,
    Translated,
)
from clpy_runtime.compiler.deep_thread import run_job
from clpy_runtime.core import settings
from clpy_runtime.core.binary import TYPE_NAMES
from clpy_runtime.core.source import Source
from clpy_runtime.core.waiting import waiting_for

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
_SHORT_SECONDS = 0.15  # Starting a helper takes about as long.
_WAIT_BEFORE_GROWING = 0.05
_STACK_SIZE = 1 << 20


class _HelperGone(Exception):
    pass


class _Compiler:
    """One thread at a time uses it."""

    def __init__(self) -> None:
        self.is_busy = True
        self._sources: dict[int, weakref.ref[Source]] = {}  # The least recently used comes first.

    def knows(self, *programs: int) -> bool:
        return any(number in self._sources for number in programs)

    def run(self, source: Source, request: Request | None) -> Any:
        """Before it generates code, a compiler that doesn't know the program translates it."""
        if isinstance(request, Optimise):
            return self._ask(request, self._wanted())
        if not self._sources.pop(source.number, None) and not isinstance(request, Translate):
            self._translate(source, _translation(source))
        if isinstance(request, Translate):
            return self._translate(source, request)
        self._sources[source.number] = weakref.ref(source)
        return request and self._ask(request, self._wanted())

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
        self.is_usable = False  # It is alive, and no answer is on its way.

    def await_greeting(self) -> None:
        with contextlib.suppress(OSError):
            self.process_id = loads(self.channel.receive())
            self.is_usable = True

    def _ask(self, request: Request, keep: frozenset[int]) -> Any:
        variables = {name: os.environ[name] for name in os.environ if name.startswith("CLPY_")}
        variables["CLPY_CPU"] = cpu.chosen_level()
        self.is_usable = False
        try:
            self.channel.send(dumps(Letter(request, keep, variables)))
            while isinstance(answer := loads(self.channel.receive()), Include):
                self.channel.send(dumps(read_file(answer.path)))
        except ConnectionError as error:
            raise _HelperGone from error
        self.is_usable = True
        if isinstance(answer, Exception):
            raise answer
        return answer


class _Pool:
    def __init__(self) -> None:
        self.helpers: list[_Helper] = []
        self.can_start = True
        self._in_process, self._in_process_lock = _InProcess(), threading.Lock()
        self._changed = threading.Condition()
        self._waiting = self._urgent = 0  # So many requests want a helper, and can't be put off.
        self._waited = 0.0  # Requests have waited so long for busy helpers since the last start.

    def run(self, source: Source, request: Request | None, seconds: float | None = None) -> Any:
        """In the background, `seconds` is about how long it will take."""
        crashes = 0.0
        while helper := self._take(source, request, seconds):
            try:
                return helper.run(source, request)
            except _HelperGone as error:  # One that had gone before we asked may have retired.
                crashes += 1 / _MOST_HELPERS if isinstance(error.__cause__, BrokenPipeError) else 1
                if crashes >= 2:
                    raise BuildError("error: the compiler crashed, or was killed\n") from None
            finally:
                self._give_back(helper)
        with self._in_process_lock:
            return self._in_process.run(source, request)

    def _take(
        self, source: Source, request: Request | None, seconds: float | None
    ) -> _Helper | None:
        """Waiting for a helper that knows the program is worth as much as translating it again."""
        programs = request.inputs if isinstance(request, Translate) else (source.number,)
        if isinstance(request, Optimise):
            programs = ()
        is_urgent = seconds is None
        is_long = (seconds or 0) > _SHORT_SECONDS and bool(self.helpers)
        most, deadline = most_helpers(), time.monotonic() + source.seconds
        with self._changed:
            self._waiting, self._urgent = self._waiting + 1, self._urgent + is_urgent
            try:
                while most and (self.helpers or self.can_start):
                    can_grow = self.can_start and len(self.helpers) < most
                    # Long work in the background leaves the first helper to those who wait.
                    spares_first = is_long and (can_grow or len(self.helpers) > 1)
                    allowed = self.helpers[spares_first:]
                    informed = [each for each in allowed if each.knows(*programs)]
                    patience = deadline - time.monotonic() if informed else 0
                    choices = informed if patience > 0 else informed + allowed
                    idle = next((each for each in choices if not each.is_busy), None)
                    if self._urgent and not is_urgent:
                        self._changed.wait()
                    elif idle:
                        idle.is_busy = True
                        return idle
                    else:
                        self._wait_or_grow(allowed, patience, can_grow=can_grow)
                return None
            finally:
                self._waiting, self._urgent = self._waiting - 1, self._urgent - is_urgent
                self._changed.notify_all()

    def _wait_or_grow(self, allowed: list[_Helper], patience: float, *, can_grow: bool) -> None:
        starting = sum(not each.process_id for each in allowed)
        if not can_grow or starting >= min(self._waiting, len(allowed) or 1):
            self._changed.wait(patience if patience > 0 else None)
        elif allowed and self._waited < _WAIT_BEFORE_GROWING:
            began, rest = time.monotonic(), _WAIT_BEFORE_GROWING - self._waited
            self._changed.wait(min(rest, patience) if patience > 0 else rest)
            self._waited += time.monotonic() - began
        else:
            self._start()

    def _start(self) -> None:
        """Whoever asked takes the first helper that is free, which may not be this one."""

        def welcome() -> None:
            helper.await_greeting()
            self.can_start &= helper.is_usable
            self._give_back(helper)

        try:
            helper = _Helper("spare" if self.helpers else "first")
        except OSError:
            self.can_start = False
            return
        try:
            services.start_thread(welcome, _STACK_SIZE)
        except MemoryError:
            helper.channel.close()
            raise
        self.helpers.append(helper)
        self._waited = 0.0

    def _give_back(self, helper: _Helper) -> None:
        with self._changed:
            helper.is_busy = False
            if not helper.is_usable:
                self.helpers.remove(helper)
                helper.channel.close()
            self._changed.notify_all()


def most_helpers() -> int:
    """Even one core gets two, so that work in the background never holds up a launch for long."""
    return settings.most_compilers(min(max(engine.thread_count(), 2), _MOST_HELPERS))


def works_in_background() -> bool:
    return most_helpers() > 1 and _pool.can_start


def translate(source: Source, inputs: Sequence[Source], read_disk: bool) -> Translated:
    """Check a new program. Raises OptionError or BuildError."""
    numbers = tuple(each.number for each in inputs)
    request = _translation(source)._replace(read_disk=read_disk, inputs=numbers)
    with waiting_for("a program"):
        answer: Translated = _pool.run(source, request)
    return answer


def prepare(source: Source, seconds: float) -> None:
    """In the background, have a helper learn the program, for a job of about so many seconds."""
    _pool.run(source, None, seconds)


def generate(
    source: Source, kernel: str, request: Generate | Optimise, seconds: float | None
) -> Code:
    """In the background, `seconds` is about how long it will take. Raises BuildError."""
    with waiting_for(f"kernel {kernel}") if seconds is None else contextlib.nullcontext():
        answer: Code = _pool.run(source, request, seconds)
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
