"""Programs in an intermediate language, which another compiler has made from source: SPIR-V."""

from clpy_runtime.api._errors import CLError, require
from clpy_runtime.api._host import HostMemory, bytes_of
from clpy_runtime.api._registry import entry_point
from clpy_runtime.api._validate import live
from clpy_runtime.compiler.contract.abi import Unit
from clpy_runtime.core.constants import CL_INVALID_PROGRAM, CL_INVALID_SPEC_ID, CL_INVALID_VALUE
from clpy_runtime.core.context import Context
from clpy_runtime.core.program import Program


@entry_point(since="2.1", spec="5.8.1")
def clCreateProgramWithIL(context: Context, il: HostMemory) -> Program:
    """Create a program from a SPIR-V module. It must still be built.

    This call checks the module's outline and what it asks of the device; the build checks the rest.
    """
    from clpy_runtime.compiler.frontends.spirv.binary import MalformedError, parse

    live(Context, context)
    data = bytes_of(il, CL_INVALID_VALUE, "il")
    try:
        constant_sizes = parse(data).constant_sizes
    except MalformedError as error:
        raise CLError(CL_INVALID_VALUE, f"il is not SPIR-V for this device: {error}") from None
    program = Program(context, context.devices, Unit("spir-v", data, "", {}, {}))
    program.constant_sizes = constant_sizes
    return program


@entry_point(since="2.2", spec="5.8.3")
def clSetProgramSpecializationConstant(
    program: Program, spec_id: int, spec_value: HostMemory
) -> None:
    """Give a value, for later builds, to a constant that a SPIR-V module leaves open.

    The value is the constant's exact bytes, such as a NumPy scalar. A boolean takes one byte.
    """
    unit = live(Program, program).source
    if not unit or unit.language != "spir-v":
        raise CLError(CL_INVALID_PROGRAM, "program was not created from SPIR-V")
    size = program.constant_sizes.get(spec_id)
    require(size is not None, CL_INVALID_SPEC_ID, f"no constant has the SpecId {spec_id}")
    data = bytes_of(spec_value, CL_INVALID_VALUE, "spec_value")
    require(
        len(data) == size,
        CL_INVALID_VALUE,
        f"spec_size is {len(data)}, and the constant has {size} bytes",
    )
    program.source = unit._replace(constants={**unit.constants, spec_id: data})
