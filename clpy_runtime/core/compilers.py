"""Find a compiler for each request: a helper process if one can be had, or else this process.

Helpers start when they are first needed, up to one for each core. A request runs on the thread that
makes it, which sleeps without the GIL until the answer comes. docs/builds.md has the design.
"""

import contextlib
import threading
import time
from collections.abc import Sequence
from typing import Any

from clpy_runtime import engine
from clpy_runtime._toolchain import services
from clpy_runtime._toolchain.system import process
from clpy_runtime.compiler.contract.abi import BuildError
from clpy_runtime.compiler.contract.requests import (
    Code,
    Generate,
    Optimise,
    Request,
    Translate,
    Translated,
)
from clpy_runtime.core import head_start, settings
from clpy_runtime.core.connections import Helper, HelperGone, InProcess, translation
from clpy_runtime.core.source import Source
from clpy_runtime.core.waiting import waiting_for

_MOST_HELPERS = 8
_WAIT_BEFORE_GROWING = 0.05
_STACK_SIZE = 1 << 20


class _Pool:
    def __init__(self) -> None:
        self.helpers: list[Helper] = []
        self.can_start = True
        self._in_process, self._in_process_lock = InProcess(), threading.Lock()
        self._changed = threading.Condition()
        self._waiting = self._urgent = 0  # So many requests want a helper, and can't be put off.
        self._waited = 0.0  # Requests have waited so long for busy helpers since the last start.
        self._has_generated = False
        self.last_wanted = 0.0  # Somebody last waited for a helper at this time.

    def run(self, source: Source, request: Request | None, seconds: float | None = None) -> Any:
        """In the background, `seconds` is about how long it will take."""
        crashes = 0.0
        while helper := self._take(source, request, seconds):
            is_new, helper.is_new = helper.is_new, False
            try:
                return helper.run(source, request)
            except HelperGone as error:  # An old one may have retired, or been killed while idle.
                is_to_blame = is_new and not isinstance(error.__cause__, BrokenPipeError)
                crashes += 1 if is_to_blame else 1 / _MOST_HELPERS
                if crashes >= 2:
                    raise BuildError("error: the compiler crashed, or was killed\n") from None
            finally:
                if seconds is None:
                    self.last_wanted = time.monotonic()
                self._give_back(helper)
        with self._in_process_lock:
            return self._in_process.run(source, request)

    def _take(
        self, source: Source, request: Request | None, seconds: float | None
    ) -> Helper | None:
        """Waiting for a helper that knows the program is worth as much as translating it again."""
        programs = request.inputs if isinstance(request, Translate) else (source.number,)
        if isinstance(request, Optimise):
            programs = ()
        is_urgent = seconds is None
        # With tiers, the host goes on while code is generated, and may soon want another helper.
        wants_spare = not isinstance(request, Translate) and settings.tier() == "auto"
        if wants_spare and is_urgent and not self._has_generated:  # Many have just one kernel.
            wants_spare, self._has_generated = False, True
        most, deadline = most_helpers(), time.monotonic() + source.seconds
        with self._changed:
            self._waiting, self._urgent = self._waiting + 1, self._urgent + is_urgent
            try:
                while most and (self.helpers or self.can_start):
                    can_grow = self.can_start and len(self.helpers) < most
                    free = [each for each in self.helpers if not each.is_busy]
                    starting = sum(not each.process_id for each in self.helpers)
                    is_short = self._urgent > len(free) + starting
                    if can_grow and (wants_spare or is_short) and len(free) == 1:
                        self._fork(*free)
                        wants_spare = False
                        continue
                    # Work in the background leaves the first helper to those who wait.
                    spares_first = not is_urgent and (can_grow or len(self.helpers) > 1)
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
                        self._wait_or_grow(patience, can_grow=can_grow)
                return None
            finally:
                self._waiting, self._urgent = self._waiting - 1, self._urgent - is_urgent
                self._changed.notify_all()

    def _wait_or_grow(self, patience: float, *, can_grow: bool) -> None:
        starting = sum(not each.process_id for each in self.helpers)
        if not can_grow or starting >= min(self._waiting, len(self.helpers) or 1):
            self._changed.wait(patience if patience > 0 else None)
        elif self.helpers and self._waited < _WAIT_BEFORE_GROWING:
            began, rest = time.monotonic(), _WAIT_BEFORE_GROWING - self._waited
            self._changed.wait(min(rest, patience) if patience > 0 else rest)
            self._waited += time.monotonic() - began
        else:
            self._start()

    def _start(self) -> None:
        try:
            if early := head_start.take():
                self._welcome(Helper(early), is_proof=False)
            else:
                self._welcome(Helper(head_start.start_helper("spare" if self.helpers else "first")))
        except OSError:
            self.can_start = False

    def _fork(self, helper: Helper) -> None:
        """If it fails, a helper is started afresh when one is needed."""
        try:
            with contextlib.suppress(OSError):
                self._welcome(helper.fork(), is_proof=False)
        finally:
            self._give_back(helper)

    def _welcome(self, helper: Helper, *, is_proof: bool = True) -> None:
        """Whoever asked takes the first helper that is free, which may not be this one.

        `is_proof` means that if this one fails to start, so would any other.
        """

        def await_greeting() -> None:
            helper.await_greeting()
            self.can_start &= helper.is_usable or not is_proof
            self._give_back(helper)

        try:
            services.start_thread(await_greeting, _STACK_SIZE)
        except MemoryError:
            helper.channel.close()
            raise
        self.helpers.append(helper)
        self._waited = 0.0

    def _give_back(self, helper: Helper) -> None:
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


def quiet_seconds() -> float:
    """How long ago somebody last waited for a helper, or 0 if the first one is busy now."""
    is_busy = any(helper.is_busy and helper.process_id for helper in _pool.helpers[:1])
    return 0 if is_busy else time.monotonic() - _pool.last_wanted


def translate(source: Source, inputs: Sequence[Source], read_disk: bool) -> Translated:
    """Check a new program. Raises OptionError or BuildError."""
    numbers = tuple(each.number for each in inputs)
    request = translation(source)._replace(read_disk=read_disk, inputs=numbers)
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
