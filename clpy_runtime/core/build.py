"""From source to loaded machine code, by way of the disk cache.

A build only checks the program and finds its kernels. Code is generated when a kernel is first
launched, for the variant that the launch needs. Both steps are cached, and when both hit, no
compiler is started or imported.
"""

import functools
import marshal
import struct
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from clpy_runtime import engine
from clpy_runtime.compiler.contract.abi import (
    ArgInfo,
    KernelInfo,
    Unit,
    VariableBlock,
    Variant,
)
from clpy_runtime.compiler.contract.facts import MARSHAL_VERSION, Facts, plain
from clpy_runtime.compiler.contract.files import read_file
from clpy_runtime.core import arrears, cache, habits, settings, tiers
from clpy_runtime.core.binary import Binary, encode_units
from clpy_runtime.core.constants import *
from clpy_runtime.core.device import Device
from clpy_runtime.core.recipe import Checks, LoadedKernel, Recipe
from clpy_runtime.core.source import Source

UNIFORM_GROUPS = "-cl-uniform-work-group-size"

_WORD = struct.Struct("=Q")


class _Translation(NamedTuple):
    facts: Facts
    files: Mapping[str, bytes | None]  # those that were included
    seconds: float


class Product:
    """What a successful compile, link or build leaves: an object, a library or an executable."""

    def __init__(self, source: Source, facts: Facts) -> None:
        self.source = source
        self.binary = source.binary
        self.facts = facts


class Executable(Product):
    """A program whose kernels can be launched, and the code that has been loaded for them."""

    def __init__(self, source: Source, facts: Facts) -> None:
        super().__init__(source, facts)
        lockstep = settings.lockstep()
        kernels = [kernel.in_lockstep(lockstep) for kernel in facts.kernels]
        self.kernels = {each.name: each for each in kernels if not each.is_block}
        self.blocks = {each.name: each for each in kernels if each.is_block}
        self.width = settings.simd_width()
        self.forced = settings.forced_schedule()
        self.digest = source.digest
        self.debug_folder = _debug_folder(source)
        self._is_new = source.seconds > 0
        self._loaded: dict[tuple[str, Checks], dict[Variant, LoadedKernel]] = {}
        self._builds: dict[tuple[str, Variant, bool], engine.Command] = {}
        self._variables: dict[Device, engine.Memory] = {}
        self._has_tiers = settings.tier() == "auto" and not (self.forced or self.debug_folder)
        self._loaded_ahead: dict[str, dict[Variant, LoadedKernel]] = {}
        if self._has_tiers and not self._is_new:
            arrears.make_up(source)
        if len(self.kernels) == 1:
            self.expect(*self.kernels)

    def zero_memory(self) -> None:
        """Have the local and private memory of its kernels start at 0."""
        for table in (self.kernels, self.blocks):
            table.update({name: each._replace(zeroed=True) for name, each in table.items()})

    def variables_on(self, device: Device) -> engine.Memory | None:
        """The program's `global` variables. Each device has its own, from its first launch on."""
        data, pointers = self.facts.variables
        if data and device not in self._variables:
            memory = engine.Memory(len(data))
            block = engine.view(memory.address, len(data))
            block[:] = data
            for place, target in pointers:
                _WORD.pack_into(block, place, (memory.address + target) % 2**64)
            self._variables.setdefault(device, memory)
        return self._variables.get(device)

    def variants(self, name: str, checks: Checks = None) -> dict[Variant, LoadedKernel]:
        """Those that have been loaded so far."""
        return self._loaded.setdefault((name, checks), {})

    def expect(self, name: str) -> None:
        """The kernel will probably be launched. After a cache hit, its code is likely there too."""
        if self._has_tiers and self._is_new:
            from clpy_runtime.core import prefetch

            prefetch.expect(self.source, self.kernels[name], self.width)
        elif self._has_tiers and name not in self._loaded_ahead:
            self._loaded_ahead[name] = habits.load_ahead(self.source, name)

    def load(
        self,
        name: str,
        variant: Variant,
        checks: Checks = None,
        *,
        may_be_quick: bool = False,
        may_defer: bool = False,
    ) -> LoadedKernel:
        """With `may_defer`, the code may be unbuilt, and a launch must follow its `awaited`.

        Raises BuildError if code can't be generated, and OSError if it can't be loaded.
        """
        variants, recipe = self.variants(name, checks), Recipe(self.source, name, variant, checks)
        if variant not in variants:
            # The tools' own builds are only stepped through on request, since they are slow anyway.
            if not variant.reference and (checks is None or settings.is_under_debugger()):
                recipe = recipe._replace(debug_folder=self.debug_folder)
            if self._is_new:
                from clpy_runtime.core import prefetch

                prefetch.cancel(self.source, name)
            variants.setdefault(variant, self._first_load(recipe))
        loaded = variants[variant]
        if tiers.suits(loaded.code, may_be_quick=may_be_quick):
            return loaded
        improve = functools.partial(tiers.improve, recipe, loaded, may_be_quick=may_be_quick)
        key = name, variant, may_be_quick
        if may_defer and key not in self._builds:
            if improve(may_build=False):
                return loaded
            from clpy_runtime.core import background, compilers

            if compilers.works_in_background():
                self._builds[key] = background.build_for_launch(name, improve)
        # After a failure, the launch builds for itself, and so can report the error.
        if may_defer and (build := self._builds.get(key)) and build.status >= engine.COMPLETE:
            return loaded._replace(awaited=(build,))
        improve()
        return loaded

    def _first_load(self, recipe: Recipe) -> LoadedKernel:
        if self._has_tiers and recipe.checks is None and not recipe.variant.reference:
            if ready := self._loaded_ahead.get(recipe.kernel, {}).pop(recipe.variant, None):
                return ready
            habits.note(recipe)
        return tiers.load(recipe)


def _debug_folder(source: Source) -> str:
    if settings.is_under_debugger() or any("-g" in each.options for each in source.binary.units):
        from clpy_runtime.core.debuggable import debug_folder

        return debug_folder(source)
    return ""


def build_source(unit: Unit, binary_type: int) -> Product:
    """Compile new source, which may include files from the disk. Raises OptionError, BuildError."""
    return _build(Binary(binary_type, (unit,)), read_disk=True)


def build_binary(binary: Binary, inputs: Sequence[Product] = ()) -> Product:
    """Build units that carry all that they include. Raises OptionError or BuildError.

    `inputs` are the objects and libraries that the units came from, where those are at hand.
    """
    return _build(binary, inputs, read_disk=False)


def _build(binary: Binary, inputs: Sequence[Product] = (), *, read_disk: bool) -> Product:
    source, key = Source(binary), _key(binary, read_disk=read_disk)
    if known := _recall(key, read_file) or (not read_disk and _recall_source(binary)):
        facts, files, source.earlier_seconds = known
    else:
        from clpy_runtime.core import compilers

        facts, files = compilers.translate(source, [each.source for each in inputs], read_disk)
        cache.store(key, _memorise(_Translation(facts, files, source.seconds)))
    if files:
        source.binary = binary._replace(units=(binary.units[0]._replace(files=files),))
    kind = Executable if binary.type == CL_PROGRAM_BINARY_TYPE_EXECUTABLE else Product
    return kind(source, facts)


def _key(binary: Binary, *, read_disk: bool) -> str:
    return cache.make_key(repr((binary.type, read_disk)).encode(), encode_units(binary.units))


def _memorise(translation: _Translation) -> bytes:
    """A cache entry. Unlike a pickle it holds only plain values, and reading it runs nothing."""
    facts, files, seconds = translation
    return marshal.dumps((_digests(files), seconds, *plain(facts)), MARSHAL_VERSION)


def _recall_source(binary: Binary) -> _Translation | None:
    """Many programs store a binary in their first run, and load it in their second."""
    if [unit.language for unit in binary.units] != ["opencl-c"]:
        return None
    (unit,) = binary.units
    key = _key(binary._replace(units=(unit._replace(files={}),)), read_disk=True)
    known = _recall(key, unit.files.get)
    return known and known._replace(facts=known.facts._replace(log=""), files={})


def _recall(key: str, read: Callable[[str], bytes | None]) -> _Translation | None:
    """The cached result, unless an included file has changed, or one now exists that didn't."""
    if not (entry := cache.load(key)):
        return None
    digests, seconds, log, rows, variables, uniform = marshal.loads(entry)
    files = {path: read(path) for path in digests}
    if _digests(files) != digests:
        return None
    kernels = (KernelInfo(*row) for row in rows)
    typed = tuple(k._replace(args=tuple(ArgInfo(*row) for row in k.args)) for k in kernels)
    return _Translation(Facts(log, typed, VariableBlock(*variables), uniform), files, seconds)


def _digests(files: Mapping[str, bytes | None]) -> dict[str, bytes | None]:
    return {
        path: None if content is None else cache.digest(content) for path, content in files.items()
    }
