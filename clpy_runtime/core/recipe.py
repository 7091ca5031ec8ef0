"""One piece of machine code: what it is made from, and its entry in the cache."""

import marshal
from typing import Any, NamedTuple

from clpy_runtime import engine
from clpy_runtime.compiler.contract.abi import ENTRY_POINT, Variant
from clpy_runtime.compiler.contract.facts import MARSHAL_VERSION
from clpy_runtime.compiler.contract.schedule import Forced
from clpy_runtime.core import cache
from clpy_runtime.core.source import Source

Checks = frozenset[str] | None  # What the sanitizer looks for. None is ordinary code.


class LoadedKernel(NamedTuple):
    code: engine.Code
    scratch_size: int
    notes: Any = None  # Checked code has the sanitizer's `Notes`.


class Entry(NamedTuple):
    library: bytes
    scratch_size: int
    notes: Any  # They are plain values here.
    seconds: float  # Generating it took so long.
    draft: bytes = b""  # The best code can be made from this, without the program.
    schedule: Forced = ()
    rivals: tuple[Forced, ...] = ()  # These schedules may be faster, and have yet to be timed.
    tried: tuple[Forced, ...] = ()
    was_hot: bool = False  # A process has found this quick code hot.

    def load(self, recipe: "Recipe") -> LoadedKernel:
        """Raises OSError."""
        notes = None
        if self.notes:
            from clpy_runtime.compiler.sanitizer.records import notes_from_plain

            notes = notes_from_plain(self.notes)
        code = engine.Code(self.library, ENTRY_POINT, recipe.kernel, recipe.debug_folder)
        return LoadedKernel(code, self.scratch_size, notes)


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

    def generate(self, seconds: float | None = None, quick: Entry | None = None) -> Entry:
        """In the background, `seconds` is about how long it will take. Raises BuildError.

        `quick` is the same variant's quick code, whose draft may save work.
        """
        from clpy_runtime.compiler.contract.requests import Generate, Optimise
        from clpy_runtime.core import compilers

        if not (quick and quick.draft):
            request = Generate(
                self.source.number, self.kernel, self.variant, self.checks, self.debug_folder
            )
            return self.remember(
                Entry(*compilers.generate(self.source, self.kernel, request, seconds))
            )
        rest = Optimise(quick.draft, quick.scratch_size)
        code = compilers.generate(self.source, self.kernel, rest, seconds)
        code = code._replace(
            seconds=quick.seconds + code.seconds, schedule=quick.schedule, rivals=quick.rivals
        )
        return self.remember(Entry(*code))

    def obtain(self) -> Entry:
        return self.recall() or self.generate()

    def _key(self) -> str:
        checks = None if self.checks is None else sorted(self.checks)
        what = self.kernel, self.variant, checks, self.is_tuned, self.debug_folder
        return cache.make_key(b"kernel", self.source.digest, repr(what).encode())
