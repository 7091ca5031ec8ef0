"""Programs: creating them from source or binaries, and asking about them."""

from collections.abc import Sequence
from typing import Any, NoReturn

from clpy_runtime.api._errors import CLError, require
from clpy_runtime.api._host import HostMemory, bytes_of
from clpy_runtime.api._info import answer
from clpy_runtime.api._registry import Query, entry_point
from clpy_runtime.api._validate import device_of, live, release
from clpy_runtime.compiler.contract.abi import Unit
from clpy_runtime.core import binary
from clpy_runtime.core.build import Executable
from clpy_runtime.core.constants import *
from clpy_runtime.core.context import Context
from clpy_runtime.core.device import Device
from clpy_runtime.core.program import Program


def executable(program: Program) -> Executable:
    executables = program.executables
    require(
        executables,
        CL_INVALID_PROGRAM_EXECUTABLE,
        "program has not been built, or linked, into an executable",
    )
    return executables[0]


def _binaries(program: Program) -> list[bytes]:
    return [binary.encode(b.binary) if b.binary else b"" for b in program.builds.values()]


def _source(program: Program, language: str) -> bytes:
    return program.source.source if program.source and program.source.language == language else b""


_QUERIES = {
    CL_PROGRAM_REFERENCE_COUNT: Query("cl_uint", lambda program: program.references),
    CL_PROGRAM_CONTEXT: Query("handle", lambda program: program.context),
    CL_PROGRAM_NUM_DEVICES: Query("cl_uint", lambda program: len(program.builds)),
    CL_PROGRAM_DEVICES: Query("handle[]", lambda program: tuple(program.builds)),
    CL_PROGRAM_SOURCE: Query("char[]", lambda p: binary.to_text(_source(p, "opencl-c"))),
    CL_PROGRAM_IL: Query("uchar[]", lambda program: _source(program, "spir-v")),
    CL_PROGRAM_BINARY_SIZES: Query("size_t[]", lambda p: tuple(map(len, _binaries(p)))),
    CL_PROGRAM_BINARIES: Query("uchar*[]", _binaries),
    CL_PROGRAM_NUM_KERNELS: Query("size_t", lambda program: len(executable(program).kernels)),
    CL_PROGRAM_KERNEL_NAMES: Query("char[]", lambda p: ";".join(executable(p).kernels)),
    CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT: Query("cl_bool", lambda p: executable(p) and False),
    CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT: Query("cl_bool", lambda p: executable(p) and False),
}

_BUILD_QUERIES = {
    CL_PROGRAM_BUILD_STATUS: Query("cl_int", lambda build: build.status),
    CL_PROGRAM_BUILD_OPTIONS: Query("char[]", lambda build: build.options),
    CL_PROGRAM_BUILD_LOG: Query("char[]", lambda build: build.log),
    CL_PROGRAM_BINARY_TYPE: Query("cl_uint", lambda build: build.binary_type),
    CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE: Query(
        "size_t",
        lambda build: len(build.executable.facts.variables.data) if build.executable else 0,
    ),
}


def _validate_devices(context: Context, device_list: Sequence[Device]) -> None:
    live(Context, context)
    require(device_list, CL_INVALID_VALUE, "device_list is empty")
    for device in device_list:
        device_of(context.devices, device, "context")


@entry_point(since="1.0", spec="5.8.1")
def clCreateProgramWithSource(
    context: Context, strings: str | bytes | Sequence[str | bytes]
) -> Program:
    """Create a program from OpenCL C: one string, or pieces that are joined as they are.

    Nothing is checked until the program is built.
    """
    live(Context, context)
    pieces = [strings] if isinstance(strings, str | bytes) else strings
    require(
        pieces and all(isinstance(piece, str | bytes) for piece in pieces),
        CL_INVALID_VALUE,
        "strings must hold at least one string, and no NULL",
    )
    encoded = (binary.to_bytes(piece) if isinstance(piece, str) else piece for piece in pieces)
    # A length that was taken with sizeof counts the NUL that ends a C string.
    source = b"".join(piece.rstrip(b"\0") for piece in encoded)
    return Program(context, context.devices, Unit("opencl-c", source, "", {}, {}))


@entry_point(since="1.0", spec="5.8.1")
def clCreateProgramWithBinary(
    context: Context, device_list: Sequence[Device], binaries: Sequence[HostMemory]
) -> Program:
    """Create a program from what CL_PROGRAM_BINARIES gave, here or on any other machine.

    It must still be built. If a binary is refused, the error's `result` has the status of each.
    """
    _validate_devices(context, device_list)
    require(
        binaries and len(binaries) == len(device_list),
        CL_INVALID_VALUE,
        "binaries must hold one binary for each entry of device_list",
    )
    loaded, statuses, errors = {}, [], []
    for index, (device, given) in enumerate(zip(device_list, binaries, strict=True)):
        try:
            loaded[device] = _decode(given, f"binaries[{index}]")
            statuses.append(CL_SUCCESS)
        except CLError as error:
            errors.append(error)
            statuses.append(error.code)
    for refusal in errors:
        refusal.result = statuses
        raise refusal
    return Program(context, loaded, loaded=loaded)


def _decode(given: HostMemory, argument: str) -> binary.Binary:
    data = bytes_of(given, CL_INVALID_VALUE, argument)
    require(data, CL_INVALID_VALUE, f"{argument} is empty")
    try:
        return binary.decode(data)
    except binary.BinaryError as error:
        raise CLError(CL_INVALID_BINARY, f"{argument} {error}") from None


@entry_point(since="1.2", spec="5.8.1")
def clCreateProgramWithBuiltInKernels(
    context: Context, device_list: Sequence[Device], kernel_names: str
) -> NoReturn:
    """Wrap kernels that are part of a device, such as a video decoder. A CPU has none."""
    _validate_devices(context, device_list)
    raise CLError(CL_INVALID_VALUE, "kernel_names must name built-in kernels, and there are none")


@entry_point(since="1.0", spec="5.8.2")
def clRetainProgram(program: Program) -> None:
    """Add a reference."""
    live(Program, program).retain()


@entry_point(since="1.0", spec="5.8.2")
def clReleaseProgram(program: Program) -> None:
    """Give up a reference. The program lasts as long as any of its kernels."""
    release(Program, program)


@entry_point(since="1.0", spec="5.8.9", queries=_QUERIES)
def clGetProgramInfo(program: Program, param_name: int) -> Any:
    """Answer a CL_PROGRAM_* query. There is one binary for each device, empty until it is built."""
    return answer(_QUERIES, param_name, live(Program, program))


@entry_point(since="1.0", spec="5.8.9", queries=_BUILD_QUERIES)
def clGetProgramBuildInfo(program: Program, device: Device, param_name: int) -> Any:
    """Tell how the latest build, compile or link went. CL_PROGRAM_BUILD_LOG has the diagnostics."""
    builds = live(Program, program).builds
    return answer(_BUILD_QUERIES, param_name, builds[device_of(builds, device, "program")])
