"""A program: where it came from, and for each of its devices, how far it has been built."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from clpy_runtime.compiler.contract.abi import BuildError, OptionError, Unit
from clpy_runtime.core.binary import TYPE_NAMES, Binary
from clpy_runtime.core.build import Executable, Product
from clpy_runtime.core.constants import (
    CL_BUILD_ERROR,
    CL_BUILD_IN_PROGRESS,
    CL_BUILD_NONE,
    CL_BUILD_SUCCESS,
    CL_PROGRAM_BINARY_TYPE_NONE,
)
from clpy_runtime.core.context import Context, ContextObject
from clpy_runtime.core.device import Device


class Build(NamedTuple):
    status: int = CL_BUILD_NONE
    options: str = ""
    log: str = ""
    binary: Binary | None = None
    product: Product | None = None

    @property
    def executable(self) -> Executable | None:
        return self.product if isinstance(self.product, Executable) else None

    @property
    def binary_type(self) -> int:
        return self.binary.type if self.binary else CL_PROGRAM_BINARY_TYPE_NONE


class Program(ContextObject):
    """It has a `source`, or was `loaded` from binaries, or else came from a link."""

    __slots__ = ("builds", "common", "constant_sizes", "loaded", "source")

    def __init__(
        self,
        context: Context,
        devices: Iterable[Device],
        source: Unit | None = None,
        loaded: dict[Device, Binary] | None = None,
    ) -> None:
        super().__init__(context)
        self.source = source
        self.constant_sizes: dict[int, int] = {}  # of SPIR-V's specialisation constants, by id
        self.loaded = loaded or {}
        self.common: dict[str, Any] = {}  # by the function, a `kernel.Common`
        self.builds = {device: Build(binary=self.loaded.get(device)) for device in devices}

    @property
    def has_kernels(self) -> bool:
        return self._holds > 0

    @property
    def executables(self) -> list[Executable]:
        return [build.executable for build in self.builds.values() if build.executable]

    def executable_for(self, device: Device) -> Executable | None:
        """A sub-device can also run what was built for the device that it was split from."""
        for each in device.lineage():
            if each in self.builds and (executable := self.builds[each].executable):
                return executable
        return None

    def build(self, devices: Sequence[Device], options: str, make: Callable[[], Product]) -> None:
        """Record what `make` gives, or why it fails. All devices are one CPU, and share it."""
        self._record(devices, Build(CL_BUILD_IN_PROGRESS, options))
        outcome = Build(CL_BUILD_ERROR, options)
        try:
            product = make()
            outcome = Build(CL_BUILD_SUCCESS, options, product.facts.log, product.binary, product)
        except OptionError as error:
            outcome = outcome._replace(log=f"error: {error}\n")
            raise
        except BuildError as error:
            outcome = outcome._replace(log=str(error))
            raise
        finally:
            self._record(devices, outcome)

    def _record(self, devices: Sequence[Device], build: Build) -> None:
        self.common = {}
        for device in devices:
            self.builds[device] = build._replace(binary=build.binary or self.loaded.get(device))

    def _destroy(self) -> None:
        super()._destroy()
        self.builds = dict.fromkeys(self.builds, Build())  # unloads the code
        self.common = {}

    def _describe(self) -> str:
        for executable in self.executables:
            return f"kernels [{', '.join(executable.kernels)}]"
        build = next(iter(self.builds.values()))
        if build.status == CL_BUILD_ERROR:
            return "failed to build"
        return TYPE_NAMES.get(build.binary_type, "not built")
