"""From source to loaded machine code, by way of the disk cache.

A build only checks the program and finds its kernels. Code is generated when a kernel is first
launched, for the variant that the launch needs. Both steps are cached, and when both hit, the
compiler is never imported.
"""

import marshal
import struct
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from clpy_runtime import engine
from clpy_runtime.compiler.contract.abi import (
    ENTRY_POINT,
    ArgInfo,
    KernelInfo,
    Unit,
    VariableBlock,
    Variant,
)
from clpy_runtime.compiler.contract.files import read_file
from clpy_runtime.core import cache, settings
from clpy_runtime.core.binary import Binary, encode_units
from clpy_runtime.core.constants import *
from clpy_runtime.core.device import Device

if TYPE_CHECKING:
    from clpy_runtime.compiler.driver import Compiled, Linked

UNIFORM_GROUPS = "-cl-uniform-work-group-size"

_MARSHAL_VERSION = 4  # every Python that may share the cache reads it
_WORD = struct.Struct("=Q")


class LoadedKernel(NamedTuple):
    code: engine.Code
    scratch_size: int


class Facts(NamedTuple):
    """All that the runtime learns from a build, and so all that the cache has to keep of one."""

    log: str
    kernels: tuple[KernelInfo, ...] = ()
    variables: VariableBlock = VariableBlock()
    uniform_groups: bool = True  # the work-group size has to divide the range


class Product:
    """What a successful compile, link or build leaves: an object, a library or an executable."""

    def __init__(self, binary: Binary, facts: Facts) -> None:
        self.binary = binary
        self.facts = facts
        self.compiled: Sequence[Compiled] = ()  # spares a later link the front end's work


class Executable(Product):
    """A program whose kernels can be launched, and the code that has been loaded for them."""

    def __init__(self, binary: Binary, facts: Facts, linked: "Linked | None" = None) -> None:
        super().__init__(binary, facts)
        self.kernels = {kernel.name: kernel for kernel in facts.kernels}
        self.width = settings.simd_width()
        self.variants: dict[str, dict[Variant, LoadedKernel]] = {name: {} for name in self.kernels}
        self.digest = cache.digest(encode_units(binary.units))
        self._linked = linked
        self._variables: dict[Device, engine.Memory] = {}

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

    def load(self, name: str, variant: Variant) -> LoadedKernel:
        """Raises BuildError if code can't be generated, and OSError if it can't be loaded."""
        loaded = self.variants[name]
        if variant not in loaded:
            key = cache.make_key(b"kernel", self.digest, repr((name, variant)).encode())
            entry = cache.load(key)
            if entry is None:
                entry = self._generate(name, variant)
                cache.store(key, entry)
            code = engine.Code(entry[_WORD.size :], ENTRY_POINT)
            loaded.setdefault(variant, LoadedKernel(code, *_WORD.unpack_from(entry)))
        return loaded[variant]

    def linked(self) -> "Linked":
        """If the build came from the cache, this runs the compiler after all."""
        if not self._linked:
            again = _run_compiler(self.binary, read_disk=False)
            assert isinstance(again, Executable)
            self._linked = again.linked()
        return self._linked

    def _generate(self, name: str, variant: Variant) -> bytes:
        """A cache entry: the size of the scratch memory, and then the library."""
        code = self.linked().generate(name, variant)
        return _WORD.pack(code.scratch_size) + engine.link(code.object_code)


def build_source(unit: Unit, binary_type: int) -> Product:
    """Compile new source, which may include files from the disk. Raises OptionError, BuildError."""
    return _build(Binary(binary_type, (unit,)), read_disk=True)


def build_binary(binary: Binary, inputs: Sequence[Product] = ()) -> Product:
    """Build units that carry all that they include. Raises OptionError or BuildError.

    `inputs` are the objects and libraries that the units came from, where those are at hand.
    """
    return _build(binary, inputs, read_disk=False)


def _build(binary: Binary, inputs: Sequence[Product] = (), *, read_disk: bool) -> Product:
    key = cache.make_key(repr((binary.type, read_disk)).encode(), encode_units(binary.units))
    entry = cache.load(key)
    product = entry and _recall(binary, entry)
    if not product:
        product = _run_compiler(binary, inputs, read_disk=read_disk)
        cache.store(
            key, _memorise(product.facts, product.binary.units[0].files if read_disk else {})
        )
    return product


def _run_compiler(binary: Binary, inputs: Sequence[Product] = (), *, read_disk: bool) -> Product:
    from clpy_runtime.compiler import driver

    ready = {id(each.unit): each for product in inputs for each in product.compiled}
    compiled = [
        ready.get(id(unit)) or driver.compile_unit(unit, read_disk=read_disk)
        for unit in binary.units
    ]
    binary = Binary(binary.type, tuple(each.unit for each in compiled))
    log = "".join(each.log for each in compiled) if read_disk else ""  # warn only the first time
    if binary.type == CL_PROGRAM_BINARY_TYPE_EXECUTABLE:
        linked = driver.link(compiled)
        uniform = any(map(_needs_uniform_groups, binary.units))
        return Executable(binary, Facts(log, linked.kernels, linked.variables, uniform), linked)
    if binary.type == CL_PROGRAM_BINARY_TYPE_LIBRARY:
        driver.link(compiled, library=True)
    product = Product(binary, Facts(log))
    product.compiled = compiled
    return product


def _needs_uniform_groups(unit: Unit) -> bool:
    from clpy_runtime.compiler.contract.options import parse_compile_options

    options = parse_compile_options(unit.options)
    too_old = unit.language == "opencl-c" and options.version < (2, 0)
    return too_old or UNIFORM_GROUPS in options.flags


def _memorise(facts: Facts, files: Mapping[str, bytes | None]) -> bytes:
    """A cache entry. Unlike a pickle it holds only plain values, and reading it runs nothing."""
    return marshal.dumps((_digests(files), *_plain(facts)), _MARSHAL_VERSION)


def _recall(binary: Binary, entry: bytes) -> Product | None:
    """The cached result, unless an included file has changed, or one now exists that didn't."""
    digests, log, rows, variables, uniform = marshal.loads(entry)
    files = {path: read_file(path) for path in digests}
    if _digests(files) != digests:
        return None
    if files:
        binary = binary._replace(units=(binary.units[0]._replace(files=files),))
    kernels = (KernelInfo(*row) for row in rows)
    typed = tuple(k._replace(args=tuple(ArgInfo(*row) for row in k.args)) for k in kernels)
    kind = Executable if binary.type == CL_PROGRAM_BINARY_TYPE_EXECUTABLE else Product
    return kind(binary, Facts(log, typed, VariableBlock(*variables), uniform))


def _plain(value: Any) -> Any:
    return tuple(map(_plain, value)) if isinstance(value, tuple) else value


def _digests(files: Mapping[str, bytes | None]) -> dict[str, bytes | None]:
    return {
        path: None if content is None else cache.digest(content) for path, content in files.items()
    }
