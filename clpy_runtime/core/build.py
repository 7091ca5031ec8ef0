"""From source to loaded machine code, by way of the disk cache.

A build only checks the program and finds its kernels. Code is generated when a kernel is first
launched, for the variant that the launch needs. Both steps are cached, and when both hit, the
compiler is never imported.
"""

import hashlib
import json
import struct
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from clpy_runtime import engine
from clpy_runtime.compiler.abi import ENTRY_POINT, ArgInfo, KernelInfo, Unit, Variant
from clpy_runtime.core import cache, settings
from clpy_runtime.core.binary import Binary, encode
from clpy_runtime.core.constants import *

if TYPE_CHECKING:
    from clpy_runtime.compiler.driver import Linked

_SCRATCH_SIZE = struct.Struct("<Q")  # in a cache entry, before the library


class LoadedKernel(NamedTuple):
    code: engine.Code
    scratch_size: int


class Module:
    """What a successful compile, link or build leaves: an object, a library or an executable."""

    def __init__(
        self, binary: Binary, log: str, kernels: Sequence[KernelInfo], linked: "Linked | None"
    ) -> None:
        self.binary = binary
        self.log = log
        self.kernels = {kernel.name: kernel for kernel in kernels}
        self.width = settings.simd_width()
        self.variants: dict[str, dict[Variant, LoadedKernel]] = {name: {} for name in self.kernels}
        self._digest = hashlib.sha256(encode(binary)).digest()
        self._linked = linked

    def load(self, name: str, variant: Variant) -> LoadedKernel:
        """Raises BuildError if code can't be generated, and OSError if it can't be loaded."""
        loaded = self.variants[name]
        if variant not in loaded:
            key = cache.make_key(b"kernel", self._digest, repr((name, variant)).encode())
            entry = cache.load(key)
            if entry is None:
                entry = self._generate(name, variant)
                cache.store(key, entry)
            code = engine.Code(entry[_SCRATCH_SIZE.size :], ENTRY_POINT)
            loaded.setdefault(variant, LoadedKernel(code, *_SCRATCH_SIZE.unpack_from(entry)))
        return loaded[variant]

    def _generate(self, name: str, variant: Variant) -> bytes:
        self._linked = self._linked or _run_compiler(self.binary, read_disk=False)._linked
        assert self._linked, "only an executable has kernels"
        code = self._linked.generate(name, variant)
        return _SCRATCH_SIZE.pack(code.scratch_size) + engine.link(code.object_code)


def build_source(unit: Unit, binary_type: int) -> Module:
    """Compile new source, which may include files from the disk. Raises OptionError, BuildError."""
    return _build(Binary(binary_type, (unit,)), read_disk=True)


def build_binary(binary: Binary) -> Module:
    """Build units that carry all that they include. Raises OptionError or BuildError."""
    return _build(binary, read_disk=False)


def _build(binary: Binary, *, read_disk: bool) -> Module:
    key = cache.make_key(b"source" if read_disk else b"binary", encode(binary))
    entry = cache.load(key)
    module = entry and _recall(binary, json.loads(entry))
    if not module:
        module = _run_compiler(binary, read_disk=read_disk)
        files = module.binary.units[0].files if read_disk else {}
        record = {
            "files": _digests(files),
            "log": module.log,
            "kernels": [*module.kernels.values()],
        }
        cache.store(key, json.dumps(record).encode())
    return module


def _run_compiler(binary: Binary, *, read_disk: bool) -> Module:
    from clpy_runtime.compiler import driver

    compiled = [driver.compile_unit(unit, read_disk=read_disk) for unit in binary.units]
    binary = Binary(binary.type, tuple(each.unit for each in compiled))
    log = "".join(each.log for each in compiled) if read_disk else ""  # warn only the first time
    if binary.type == CL_PROGRAM_BINARY_TYPE_EXECUTABLE:
        linked = driver.link(compiled)
        return Module(binary, log, linked.kernels, linked)
    if binary.type == CL_PROGRAM_BINARY_TYPE_LIBRARY:
        driver.link(compiled, library=True)
    return Module(binary, log, (), None)


def _recall(binary: Binary, record: dict[str, Any]) -> Module | None:
    """The cached result, unless an included file has changed, or one now exists that didn't."""
    files = {path: _read(path) for path in record["files"]}
    if _digests(files) != record["files"]:
        return None
    if files:
        binary = binary._replace(units=(binary.units[0]._replace(files=files),))
    kernels = [KernelInfo(*fields) for fields in _tuples(record["kernels"])]
    kernels = [k._replace(args=tuple(ArgInfo(*fields) for fields in k.args)) for k in kernels]
    return Module(binary, record["log"], kernels, None)


def _tuples(value: Any) -> Any:
    """JSON gives lists back for tuples."""
    return tuple(map(_tuples, value)) if isinstance(value, list) else value


def _digests(files: Mapping[str, bytes | None]) -> dict[str, str | None]:
    return {
        path: None if content is None else hashlib.sha256(content).hexdigest()
        for path, content in files.items()
    }


def _read(path: str) -> bytes | None:
    try:
        with open(path, "rb") as file:
            return file.read()
    except (OSError, ValueError):
        return None
