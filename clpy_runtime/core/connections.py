"""One compiler as the host sees it: a helper process, or the compiler in this process."""

import contextlib
import os
import time
import weakref
from _pickle import dumps, loads
from typing import TYPE_CHECKING, Any

from clpy_runtime._toolchain import cpu
from clpy_runtime._toolchain.system import helpers
from clpy_runtime.compiler.contract.files import read_file
from clpy_runtime.compiler.contract.requests import (
    Fork,
    Include,
    Letter,
    Optimise,
    Request,
    Translate,
)
from clpy_runtime.compiler.deep_thread import run_job
from clpy_runtime.core.binary import TYPE_NAMES
from clpy_runtime.core.source import Source

if TYPE_CHECKING:
    from clpy_runtime.compiler.service import Service

_MOST_PROGRAMS = 64  # Each compiler keeps the front end's results for so many.


def translation(source: Source) -> Translate:
    return Translate(source.number, TYPE_NAMES[source.binary.type], source.binary.units)


class HelperGone(Exception):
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
            self._translate(source, translation(source))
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


class InProcess(_Compiler):
    _service: "Service | None" = None

    def _ask(self, request: Request, keep: frozenset[int]) -> Any:
        def work() -> object:
            # Exit waits for a job, and LLVM must not be loading when that destroys it.
            from clpy_runtime.compiler.service import Service

            self._service = self._service or Service(read_file)
            return self._service.answer(request, keep)

        return run_job(work)


class Helper(_Compiler):
    def __init__(self, channel: helpers.Channel) -> None:
        super().__init__()
        self.channel = channel
        self.is_new = True  # It has had no request yet.
        self.process_id = 0  # It is known once the helper has loaded the compiler.
        self.is_usable = False  # It is alive, and no answer is on its way.

    def fork(self) -> "Helper":
        """This takes a few milliseconds, and the new one knows our programs. Raises OSError."""
        self.is_usable = False
        self.channel.send(dumps(Fork()))
        twin = Helper(self.channel.branch())
        self.is_usable = True
        twin._sources = self._sources.copy()
        return twin

    def await_greeting(self) -> None:
        with contextlib.suppress(OSError):
            self.process_id = loads(self.channel.receive())
            self.is_usable = True

    def _ask(self, request: Request, keep: frozenset[int]) -> Any:
        variables = {name: os.getenv(name, "") for name in os.environ if name.startswith("CLPY_")}
        variables["CLPY_CPU"] = cpu.chosen_level()
        self.is_usable = False
        try:
            self.channel.send(dumps(Letter(request, keep, variables)))
            while isinstance(answer := loads(self.channel.receive()), Include):
                self.channel.send(dumps(read_file(answer.path)))
        except ConnectionError as error:
            raise HelperGone from error
        self.is_usable = True
        if isinstance(answer, Exception):
            raise answer
        return answer
