"""One piece of machine code: what it is made from, and its entry in the cache."""

import _thread
import marshal
from typing import Any, NamedTuple

from clpy_runtime import engine
from clpy_runtime._toolchain.system import process
from clpy_runtime.compiler.contract.abi import ENTRY_POINT, Variant
from clpy_runtime.compiler.contract.facts import MARSHAL_VERSION
from clpy_runtime.compiler.contract.schedule import Forced
from clpy_runtime.core import cache
from clpy_runtime.core.source import Source

Checks = frozenset[str] | None  # What the sanitizer looks for. None is ordinary code.

_BEST_OVER_QUICK = 2


class LoadedKernel(NamedTuple):
    code: engine.Code
    scratch_size: int
    notes: Any = None  # Checked code has the sanitizer's `Notes`.
    awaited: tuple[engine.Command, ...] = ()  # The code is there when these have ended.


class Entry(NamedTuple):
    library: bytes
    scratch_size: int
    notes: Any  # They are plain values here.
    seconds: float  # Generating it took so long.
    draft: bytes = b""  # The best code can be made from this, without the program.
    schedule: Forced = ()
    rivals: tuple[Forced, ...] = ()  # These schedules may be faster, and have yet to be timed.
    is_fair: bool = False  # It is quick code that runs nearly as fast as the best.
    tried: tuple[Forced, ...] = ()
    hot_runs: int = 0  # So many processes have found this quick code hot.

    @property
    def best_seconds(self) -> float:
        """About how long it takes to build the best code, if this is quick code."""
        return self.seconds * _BEST_OVER_QUICK

    def load(self, recipe: "Recipe") -> LoadedKernel:
        """Raises OSError."""
        notes = None
        if self.notes:
            from clpy_runtime.compiler.sanitizer.records import notes_from_plain

            notes = notes_from_plain(self.notes)
        code = engine.Code(self.library, ENTRY_POINT, recipe.kernel, recipe.debug_folder)
        code.lane_dimension = int(("dimension", 1) in self.schedule)
        return LoadedKernel(code, self.scratch_size, notes)


class _Generation:
    def __init__(self) -> None:
        self.running = _thread.allocate_lock()
        self.entry: Entry | None = None


_generations: dict[str, _Generation] = {}  # Those that are under way, by their keys.
process.on_fork(in_child=_generations.clear)


class Recipe(NamedTuple):
    source: Source
    kernel: str
    variant: Variant
    checks: Checks = None
    is_tuned: bool = False  # It names the winner of the timed schedules, and can only be recalled.
    debug_folder: str = ""  # The code has debug information, which names sources in this folder.

    @property
    def quick(self) -> "Recipe":
        return self._replace(variant=self.variant._replace(quick=True))

    @property
    def tuned(self) -> "Recipe":
        return self._replace(is_tuned=True)

    def forcing(self, schedule: Forced) -> "Recipe":
        return self._replace(variant=self.variant._replace(forced=schedule))

    def recall(self) -> Entry | None:
        data = cache.load(self._key())
        return Entry(*marshal.loads(data)) if data else None

    def remember(self, entry: Entry) -> Entry:
        cache.store(self._key(), marshal.dumps(tuple(entry), MARSHAL_VERSION))
        return entry

    def generate(
        self, seconds: float | None = None, quick: Entry | None = None, *, hasty: bool = False
    ) -> Entry:
        """In the background, `seconds` is about how long it will take. Raises BuildError.

        `quick` is the same variant's quick code, whose draft may save work. If `hasty`, the result
        may be fair quick code.
        """
        key, own = self._key(), _Generation()
        with own.running:
            while _generations.setdefault(key, own) is not own:
                if (entry := self.await_generation()) and (
                    hasty or self.variant.quick or not entry.is_fair
                ):
                    return entry
            try:
                entry = self._generate(seconds, quick, hasty)
                own.entry = (self.quick if entry.is_fair else self).remember(entry)
            finally:
                _generations.pop(key, None)
        return own.entry

    def await_generation(self) -> Entry | None:
        """The result of another thread's `generate`, if one is under way and succeeds."""
        from clpy_runtime.core.waiting import waiting_for

        if not (other := _generations.get(self._key())):
            return None
        with waiting_for(f"kernel {self.kernel}"), other.running:
            return other.entry

    def _generate(self, seconds: float | None, quick: Entry | None, hasty: bool) -> Entry:
        from clpy_runtime.compiler.contract.requests import Generate, Optimise
        from clpy_runtime.core import compilers

        if not (quick and quick.draft):
            request = Generate(
                self.source.number, self.kernel, self.variant, self.checks, self.debug_folder, hasty
            )
            return Entry(*compilers.generate(self.source, self.kernel, request, seconds))
        rest = Optimise(quick.draft, quick.scratch_size)
        code = compilers.generate(self.source, self.kernel, rest, seconds)
        code = code._replace(
            seconds=quick.seconds + code.seconds, schedule=quick.schedule, rivals=quick.rivals
        )
        return Entry(*code)

    def obtain(self) -> Entry:
        return self.recall() or self.generate()

    def _key(self) -> str:
        checks = None if self.checks is None else sorted(self.checks)
        what = self.kernel, self.variant, checks, self.is_tuned, self.debug_folder
        return cache.make_key(b"kernel", self.source.digest, repr(what).encode())
