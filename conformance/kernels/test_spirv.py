"""Programs from SPIR-V. They are made with clang, llvm-spirv and spirv-as, or else skipped."""

import itertools
import shutil

import numpy as np
import pytest

from conformance.harness.device import limit, needs
from conformance.harness.rules import case, rule
from conformance.kernels import test_self_checking as checking
from tools.spirv import ASSEMBLER, COMPILERS, RefusedError, assemble, compile_c
from tools.spirv_text import text_of

VERSIONS = ("1.0", "1.1", "1.2", "1.3", "1.4", "1.5", "1.6")

pytestmark = pytest.mark.skipif(
    not all(map(shutil.which, [ASSEMBLER, *COMPILERS])), reason="a tool for SPIR-V is missing"
)


def claims(version):
    return f"SPIR-V_{version}" in limit("IL_VERSION").split()


def created(lab, module):
    version = f"{module[6]}.{module[5]}"
    if not claims(version):
        pytest.skip(f"the device doesn't claim SPIR-V {version}")
    return lab.call("CreateProgramWithIL", il=module, length=len(module))


def built(lab, module):
    program = created(lab, module)
    lab.call("BuildProgram", program=program)
    return program


def result_of(lab, program):
    out = np.zeros(1, np.int32)
    lab.run(program, out, np.int32(1), name="k")
    return out[0]


@rule("SPIR-V", "A module of each version that the device lists builds and runs.")
@pytest.mark.parametrize("version", VERSIONS)
def test_version(lab, version):
    assert result_of(lab, built(lab, assemble(text_of("OpStore %out %i5"), version))) == 5


@rule("SPIR-V", "A constant that is computed from a specialisation constant follows its value.")
def test_computed_constant(lab):
    text = text_of(
        "OpStore %out %product",
        notes="OpDecorate %n SpecId 1",
        declarations="%n = OpSpecConstant %int 2; %product = OpSpecConstantOp %int IMul %n %i3",
    )
    program = created(lab, assemble(text, "1.0"))
    lab.call(
        "SetProgramSpecializationConstant", program=program, spec_value=np.array([7], np.int32)
    )
    lab.call("BuildProgram", program=program)
    assert result_of(lab, program) == 21


@rule("SPIR-V", "One module can import a function that another exports.")
def test_linkage(lab):
    caller = "int twice(int); kernel void k(global int *out, int one) { *out = twice(one); }"
    sources = [caller, "int twice(int n) { return 2 * n; }"]
    programs = [created(lab, compile_c(each, "-O0", version="1.0")) for each in sources]
    for each in programs:
        lab.call("CompileProgram", program=each)
    assert result_of(lab, lab.call("LinkProgram", input_programs=programs)) == 2


def compiled_cases():
    """The cases on what kernels do. Those on what compilers accept would only test clang."""
    levels = itertools.cycle(["-O0", "-O2"])
    for each in checking.cases():
        (source,), (section, sentence) = each.values, each.marks[0].args
        if "REFUSED" not in source and not section.startswith(("6.2", "6.12", "6.14")):
            level = next(levels)
            yield case("SPIR-V", f"From clang {level}: {sentence}", source, level, id=each.id)


@pytest.mark.parametrize(("source", "level"), list(compiled_cases()))
def test_compiled_kernel(lab, source, level):
    options, text = checking.prepare(source)
    needs("SPIR-V")
    version = min(max(each for each in VERSIONS if claims(each)), "1.4")  # llvm-spirv's newest
    try:
        module = compile_c(text, level, "-cl-std=CL1.2", *options.split(), version=version)
    except RefusedError as error:
        pytest.skip(f"clang or llvm-spirv refuses it: {str(error)[:200]}")
    checking.run_checks(lab, built(lab, module), text)
