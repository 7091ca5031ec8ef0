"""Building programs: in one step, or by compiling objects and linking them as C does.

Each call returns when the work is done, and calls `pfn_notify` just before, whatever the outcome.
"""

import functools
from collections.abc import Callable, Collection, Sequence
from typing import Any

from clpy_runtime.api._errors import CLError, require
from clpy_runtime.api._registry import entry_point
from clpy_runtime.api._validate import bind, device_of, live, member
from clpy_runtime.compiler.contract.abi import BuildError, OptionError
from clpy_runtime.core.binary import Binary
from clpy_runtime.core.build import UNIFORM_GROUPS, Product, build_binary, build_source
from clpy_runtime.core.constants import *
from clpy_runtime.core.context import Context
from clpy_runtime.core.device import Device
from clpy_runtime.core.objects import call_back
from clpy_runtime.core.program import Program

BuildNotify = Callable[[Program, Any], object]
Job = tuple[Sequence[Device], Callable[[], Product]]

_LINKABLE = (CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT, CL_PROGRAM_BINARY_TYPE_LIBRARY)


def _chosen(given: Sequence[Device] | None, devices: Collection[Device], of: str) -> list[Device]:
    """What is built for a device is also built for its sub-devices."""
    named = {device_of(devices, device, of) for device in given or devices}
    return [device for device in devices if not named.isdisjoint(device.lineage())]


def _require_idle(program: Program, devices: Sequence[Device]) -> None:
    require(
        all(
            program.builds[d].status != CL_BUILD_IN_PROGRESS for d in devices if d in program.builds
        ),
        CL_INVALID_OPERATION,
        "an earlier build of the program has not finished",
    )


def _require_rebuildable(program: Program, devices: Sequence[Device]) -> None:
    require(not program.has_kernels, CL_INVALID_OPERATION, "program still has kernel objects")
    _require_idle(program, devices)


def _run(
    program: Program,
    jobs: Sequence[Job],
    options: str,
    notify: Callable[[Program], object] | None,
    bad_options: int,
    failure: int,
) -> None:
    try:
        for devices, make in jobs:
            program.build(devices, options, make)
    except OptionError as error:
        raise CLError(bad_options, f"options is not valid: {error}") from None
    except BuildError as error:
        raise CLError(failure, f"the program has errors:\n{str(error).rstrip()}") from None
    finally:
        if notify:
            call_back(notify, program)


def _build_loaded(loaded: Binary, options: str) -> Product:
    """The binary carries the options that it was compiled with, so few of the new ones matter."""
    flags: Collection[str] = ()
    if options:
        from clpy_runtime.compiler.contract.options import parse_compile_options

        flags = parse_compile_options(options).flags
    product = build_binary(Binary(CL_PROGRAM_BINARY_TYPE_EXECUTABLE, loaded.units))
    if UNIFORM_GROUPS in flags:
        product.facts = product.facts._replace(uniform_groups=True)
    return product


@entry_point(since="1.0", spec="5.8.4")
def clBuildProgram(
    program: Program,
    device_list: Sequence[Device] | None = None,
    options: str | None = None,
    pfn_notify: BuildNotify | None = None,
    user_data: object = None,
) -> None:
    """Compile and link a program's source, or finish its binary, so that kernels can be created.

    If it fails, the error's reason holds the build log.
    """
    devices = _chosen(device_list, live(Program, program).builds, "program")
    notify = bind(pfn_notify, user_data)
    _require_rebuildable(program, devices)
    options = options or ""
    jobs: list[Job]
    if program.source:
        unit = program.source._replace(options=options)
        jobs = [(devices, lambda: build_source(unit, CL_PROGRAM_BINARY_TYPE_EXECUTABLE))]
    else:
        require(program.loaded, CL_INVALID_OPERATION, "program came from a link, and is final")
        jobs = [
            ([d], functools.partial(_build_loaded, program.loaded[d], options)) for d in devices
        ]
    _run(program, jobs, options, notify, CL_INVALID_BUILD_OPTIONS, CL_BUILD_PROGRAM_FAILURE)


@entry_point(since="1.2", spec="5.8.5")
def clCompileProgram(
    program: Program,
    device_list: Sequence[Device] | None = None,
    options: str | None = None,
    input_headers: Sequence[Program] | None = None,
    header_include_names: Sequence[str] | None = None,
    pfn_notify: BuildNotify | None = None,
    user_data: object = None,
) -> None:
    """Compile a program's source to an object, which may call functions that it doesn't define.

    `#include "name"` finds the source of the header program of that name before any file.
    """
    devices = _chosen(device_list, live(Program, program).builds, "program")
    notify = bind(pfn_notify, user_data)
    names, programs = header_include_names or (), input_headers or ()
    require(
        len(names) == len(programs) and None not in names,
        CL_INVALID_VALUE,
        "header_include_names must hold one name for each entry of input_headers",
    )
    headers: dict[str, bytes] = {}
    for name, given in zip(names, programs, strict=True):
        header = member(Program, given, program.context, "an entry of input_headers").source
        if not header:
            raise CLError(CL_INVALID_OPERATION, "an entry of input_headers has no source")
        headers.setdefault(name, header.source)  # of two with one name, the first counts
    if not program.source:
        raise CLError(CL_INVALID_OPERATION, "program has no source to compile")
    _require_rebuildable(program, devices)
    unit = program.source._replace(options=options or "", headers=headers)
    jobs = [(devices, lambda: build_source(unit, CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT))]
    _run(
        program, jobs, unit.options, notify, CL_INVALID_COMPILER_OPTIONS, CL_COMPILE_PROGRAM_FAILURE
    )


def _link_jobs(inputs: Sequence[Program], devices: Sequence[Device], binary_type: int) -> list[Job]:
    """A device for which no input was compiled is left out. Otherwise it needs them all."""
    jobs: list[Job] = []
    for device in devices:
        builds = [p.builds[device] for p in inputs if device in p.builds]
        linkable = [each.binary for each in builds if each.binary and each.binary_type in _LINKABLE]
        if len(linkable) == len(inputs):
            units = tuple(unit for binary in linkable for unit in binary.units)
            products = [each.product for each in builds if each.product]
            link = functools.partial(build_binary, Binary(binary_type, units), products)
            jobs.append(([device], link))
        elif linkable:
            return []
    return jobs


@entry_point(since="1.2", spec="5.8.5")
def clLinkProgram(
    context: Context,
    device_list: Sequence[Device] | None,
    options: str | None,
    input_programs: Sequence[Program],
    pfn_notify: BuildNotify | None = None,
    user_data: object = None,
) -> Program:
    """Link objects and libraries into a new executable, or with "-create-library" a library.

    A failed link creates a program too, to hold the log. It is the error's `result`, to release.
    """
    from clpy_runtime.compiler.contract.options import parse_link_options

    devices = _chosen(device_list, live(Context, context).devices, "context")
    notify = bind(pfn_notify, user_data)
    require(input_programs, CL_INVALID_VALUE, "input_programs is empty")
    for given in input_programs:
        _require_idle(member(Program, given, context, "an entry of input_programs"), devices)
    try:
        library = parse_link_options(options or "").create_library
    except OptionError as error:
        raise CLError(CL_INVALID_LINKER_OPTIONS, f"options is not valid: {error}") from None
    binary_type = CL_PROGRAM_BINARY_TYPE_LIBRARY if library else CL_PROGRAM_BINARY_TYPE_EXECUTABLE
    jobs = _link_jobs(input_programs, devices, binary_type)
    require(
        jobs,
        CL_INVALID_OPERATION,
        "input_programs must all be compiled objects or libraries, for the same devices",
    )
    program = Program(context, devices)
    try:
        _run(program, jobs, options or "", notify, CL_LINK_PROGRAM_FAILURE, CL_LINK_PROGRAM_FAILURE)
    except CLError as error:
        error.result = program
        raise
    return program
