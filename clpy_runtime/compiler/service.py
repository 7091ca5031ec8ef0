"""Answer the runtime's requests, in a helper process or in the host itself."""

import time
from collections.abc import Callable, Container, Iterator, Mapping

from clpy_runtime._toolchain.system.linker import shared_library
from clpy_runtime.compiler import drafts, driver
from clpy_runtime.compiler.contract.abi import Unit
from clpy_runtime.compiler.contract.facts import Facts, plain
from clpy_runtime.compiler.contract.options import parse_compile_options
from clpy_runtime.compiler.contract.requests import (
    Code,
    Generate,
    Optimise,
    Request,
    Translate,
    Translated,
)

Reader = Callable[[str], bytes | None]


class Service:
    """It keeps the front end's results, which later requests start from."""

    def __init__(self, read_file: Reader) -> None:
        self._disk = _Disk(read_file)
        self._objects: dict[int, list[driver.Compiled]] = {}
        self._executables: dict[int, driver.Linked] = {}

    def answer(self, request: Request, keep: Container[int]) -> Translated | Code:
        """Forget every program but those to `keep`. Raises OptionError or BuildError."""
        self._objects = {n: kept for n, kept in self._objects.items() if n in keep}
        self._executables = {n: kept for n, kept in self._executables.items() if n in keep}
        if isinstance(request, Translate):
            return self._translate(request)
        if isinstance(request, Optimise):
            return drafts.optimise(request)
        return self._generate(request)

    def _translate(self, request: Translate) -> Translated:
        ready = [each for number in request.inputs for each in self._objects.get(number, ())]
        compiled = [
            next((each for each in ready if each.unit == unit), None)
            or self._compile(unit, request.read_disk)
            for unit in request.units
        ]
        # Only new source gets warnings, so that none is given twice.
        facts = Facts("".join(each.log for each in compiled) if request.read_disk else "")
        if request.kind == "executable":
            linked = self._executables[request.program] = driver.link(compiled)
            uniform = any(map(_needs_uniform_groups, request.units))
            facts = Facts(facts.log, linked.kernels, linked.variables, uniform)
        else:
            if request.kind == "library":
                driver.link(compiled, library=True)
            self._objects[request.program] = compiled
        return Translated(facts, compiled[0].unit.files if request.read_disk else {})

    def _compile(self, unit: Unit, read_disk: bool) -> driver.Compiled:
        if read_disk and unit.language == "opencl-c":
            unit = unit._replace(files=self._disk)
        return driver.compile_unit(unit, read_disk=False)

    def _generate(self, request: Generate) -> Code:
        linked, notes, began = self._executables[request.program], None, time.thread_time()
        if request.debug_folder:
            from clpy_runtime.compiler.stepping import build

            code, notes = build.generate(linked, request)
        elif request.checks is not None:
            from clpy_runtime.compiler.sanitizer.build import generate

            code, notes = generate(linked, request.kernel, request.variant, request.checks)
        else:
            code = linked.generate(request.kernel, request.variant, hasty=request.hasty)
        library = shared_library(code.object_code)
        draft = drafts.pack(code.draft) if code.draft else b""
        seconds = time.thread_time() - began
        return Code(
            library,
            code.scratch_size,
            plain(notes),
            seconds,
            draft,
            code.schedule,
            code.rivals,
            code.is_fair,
        )


class _Disk(Mapping[str, bytes | None]):
    """Stands in for a unit's `files`, and reads each when #include asks for it."""

    def __init__(self, read_file: Reader) -> None:
        self._read_file = read_file

    def __getitem__(self, path: str) -> bytes | None:
        return self._read_file(path)

    def __iter__(self) -> Iterator[str]:
        raise TypeError("the files on a disk can be looked up, but not listed")

    def __len__(self) -> int:
        return 0


def _needs_uniform_groups(unit: Unit) -> bool:
    options = parse_compile_options(unit.options)
    too_old = unit.language == "opencl-c" and options.version < (2, 0)
    return too_old or "-cl-uniform-work-group-size" in options.flags
