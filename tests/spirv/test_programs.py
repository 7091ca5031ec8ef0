"""Modules as programs: specialisation, linking, binaries, and what the host is told."""

import struct

import numpy as np
import pyopencl as cl
import pytest

from clpy_runtime import api
from clpy_runtime.compiler import driver
from clpy_runtime.compiler.contract.abi import Unit
from clpy_runtime.compiler.ir.nodes import walk
from tests.spirv.modules import module
from tools.spirv import assemble, compile_c
from tools.spirv_text import text_of

SPECIALISED = {
    "notes": "OpDecorate %n SpecId 7; OpDecorate %on SpecId 8; OpDecorate %big SpecId 9",
    "declarations": """
        %n = OpSpecConstant %int 2; %on = OpSpecConstantFalse %bool; %big = OpSpecConstant %long 0
        %twice = OpSpecConstantOp %int IMul %n %i2; %row = OpTypeArray %char %twice
        %rows = OpTypePointer Generic %row; %null = OpConstantNull %rows""",
    "body": """
        %size = OpSizeOf %int %null; %high = OpShiftRightLogical %long %big %i32
        %extra = OpUConvert %int %high; %r = OpSelect %int %on %extra %size; OpStore %out %r""",
}


def result(rt, program):
    out = rt.buffer(np.zeros(1, np.int32))
    cl.Kernel(program, "k")(rt.queue, (1,), None, out, np.int32(1))
    return rt.read(out, np.int32)[0]


def linked(rt, *units):
    return cl.link_program(rt.context, [cl.Program(rt.context, each).compile() for each in units])


def translated(data):
    return driver.compile_unit(Unit("spir-v", data, "", {}, {})).module()


@pytest.mark.parametrize("version", ["1.0", "1.1", "1.2", "1.3", "1.4", "1.5", "1.6"])
def test_each_version_in_either_byte_order(rt, version):
    assert f"SPIR-V_{version}" in rt.device.il_version.split()
    data = assemble(text_of("OpStore %out %i5"), version)
    swapped = np.frombuffer(data, np.uint32).byteswap().tobytes()
    for each in (data, swapped):
        program = cl._cl._create_program_with_il(rt.context, each)
        program._build(b"")
        assert result(rt, program) == 5


def test_each_build_uses_the_constants_set_so_far_and_a_binary_keeps_them(rt):
    program = cl._cl._create_program_with_il(rt.context, module(**SPECIALISED))
    changes = [(7, np.int32(2), 4), (7, np.int32(21), 42), (8, np.uint8(2), 0)]
    for spec_id, value, expected in [*changes, (9, np.int64(6 << 32), 6)]:
        program.set_specialization_constant(spec_id, value)
        program._build(b"")
        assert result(rt, program) == expected
    binaries = program.get_info(cl.program_info.BINARIES)
    assert result(rt, cl.Program(rt.context, [rt.device], binaries).build()) == 6


SHARED = "typedef struct { char c; float3 v; } S; "
CALLER = f"""{SHARED} S grow(S s, bool twice); extern constant int base;
    static int own(int n) {{ return n + 1; }}
    kernel void k(global int *out, int one) {{
        S s = {{one, (float3)(1, 2, 3)}}; S t = grow(s, true);
        *out = own(base) + t.c * 100 + t.v.z * 10 + s.c;
    }}"""
CALLEE = f"""{SHARED} constant int base = 1000; static int own(int n) {{ return n * 2; }}
    S grow(S s, bool twice) {{ if (twice) {{ s.c = own(s.c); s.v *= 2; }} return s; }}"""


@pytest.mark.filterwarnings("ignore:Pre-build attribute access")
@pytest.mark.parametrize(("caller", "callee"), [("-O0", ""), ("", "-O2"), ("-O2", "-O0")])
def test_modules_link_with_each_other_and_with_source(rt, caller, callee):
    units = [
        compile_c(text, level) if level else text
        for text, level in [(CALLER, caller), (CALLEE, callee)]
    ]
    assert result(rt, linked(rt, *units)) == 1262


def exporting(kind, number, kernel):
    return module(
        "%r = OpFunctionCall %int %f; OpStore %out %r",
        notes=f'OpDecorate %f LinkageAttributes "f" {kind}',
        declarations="%type = OpTypeFunction %int",
        functions=f"""%f = OpFunction %int None %type
            %a = OpLabel; OpReturnValue %i{number}; OpFunctionEnd""",
        kernel=kernel,
    )


def test_a_definition_that_links_once_gives_way(rt):
    weak = exporting("LinkOnceODR", 1, "k")
    assert result(rt, linked(rt, weak, exporting("LinkOnceODR", 1, "other"))) == 1
    assert result(rt, linked(rt, weak, exporting("Export", 2, "other"))) == 2
    with pytest.raises(cl.Error, match="LINK_PROGRAM_FAILURE"):
        linked(rt, exporting("Export", 1, "k"), exporting("Export", 2, "other"))


def test_a_struct_may_be_a_kernels_parameter_without_a_pointer(rt):
    text = text_of("%r = OpCompositeExtract %int %one 1; OpStore %out %r")
    text = text.replace("%global %int\n", "%global %pair\n").replace(
        "Parameter %int", "Parameter %pair"
    )
    out = np.zeros(1, np.int32)
    rt.run(assemble(text), (1,), out, struct.pack("2i", 4, 5))
    assert out[0] == 5


def test_what_the_host_is_told_about_a_kernel():
    source = """__attribute__((reqd_work_group_size(4, 2, 1), vec_type_hint(float4)))
        kernel void k(constant float4 *table, local int *restrict work, uchar small, float3 v) {}"""
    info = translated(compile_c(source, "-O0", "-fno-discard-value-names")).kernels["k"]
    assert info.required_group_size == (4, 2, 1)
    assert set(info.attributes.split()) == {"reqd_work_group_size(4,2,1)", "vec_type_hint(float4)"}
    assert [(a.name, a.type_name, a.address_space, a.qualifiers, a.size) for a in info.args] == [
        ("table", "float4*", "constant", ("const",), 8),
        ("work", "int*", "local", ("restrict",), 8),
        ("small", "uchar", "private", (), 1),
        ("v", "float3", "private", (), 16),
    ]


def test_a_required_number_of_sub_groups_is_reported_chosen_and_enforced(rt):
    data = module(
        "%n = OpLoad %int %count; OpStore %out %n",
        notes="OpExecutionMode %k SubgroupsPerWorkgroup 3; OpDecorate %count BuiltIn NumSubgroups",
        declarations="%input = OpTypePointer Input %int; %count = OpVariable %input Input",
    )
    query = cl.kernel_sub_group_info.COMPILE_NUM_SUB_GROUPS
    assert rt.kernel(data).get_sub_group_info(rt.device, query) == 3
    out = np.zeros(1, np.int32)
    rt.run(data, (48,), out, np.int32(1))
    assert out[0] == 3
    with pytest.raises(cl.Error, match="INVALID_WORK_GROUP_SIZE"):
        rt.run(data, (48,), out, np.int32(1), group=(16,))


@pytest.mark.parametrize("storage", ["Input", "UniformConstant"])
def test_a_built_in_variable_may_have_the_class_that_early_translators_gave_it(rt, storage):
    data = module(
        """%all = OpLoad %long3 %ids; %x = OpCompositeExtract %long %all 0
        %axis = OpISub %int %one %i1; %at = OpAccessChain %part %ids %axis; %id = OpLoad %long %at
        %n = OpUConvert %int %id; %to = OpPtrAccessChain %global %out %x; OpStore %to %n""",
        notes="OpDecorate %ids BuiltIn GlobalInvocationId",
        declarations=f"""%long3 = OpTypeVector %long 3; %whole = OpTypePointer {storage} %long3
            %part = OpTypePointer {storage} %long; %ids = OpVariable %whole {storage}""",
    )
    out = np.zeros(64, np.int32)
    rt.run(data, (64,), out, np.int32(1), group=(64,))
    assert out.tolist() == list(range(64))


def test_parameters_without_names_are_called_by_their_positions():
    assert [arg.name for arg in translated(module()).kernels["k"].args] == ["arg0", "arg1"]


def test_operations_keep_their_lines(rt):
    data = compile_c("kernel void k(global int *out, int one) {\n\n*out = one + 1; }", "-O0", "-g")
    ops = walk([function.body for function in translated(data).functions.values()])
    assert [op.location.line for op in ops if op.opcode == "add"] == [3]
    assert result(rt, cl.Program(rt.context, data).build()) == 2


def test_products_are_contracted_and_signed_sums_do_not_wrap():
    body = """%x = OpConvertSToF %float %one; %p = OpFMul %float %x %x; %s = OpFAdd %float %p %x
        %n = OpIAdd %int %one %one; %m = OpIAdd %int %n %one"""
    functions = translated(module(body, notes="OpDecorate %n NoSignedWrap")).functions
    ops = list(walk([function.body for function in functions.values()]))
    assert [op.attr for op in ops if op.opcode == "add"] == ["nsw", None]
    assert "fmuladd" in [op.opcode for op in ops]


def test_a_module_may_declare_all_that_the_device_lists():
    (device,) = api.clGetDeviceIDs(api.clGetPlatformIDs()[0], api.CL_DEVICE_TYPE_ALL)
    forms = {
        api.CL_DEVICE_SPIRV_CAPABILITIES: "OpCapability !{1}",
        api.CL_DEVICE_SPIRV_EXTENSIONS: 'OpExtension "{1}"',
        api.CL_DEVICE_SPIRV_EXTENDED_INSTRUCTION_SETS: '%set{0} = OpExtInstImport "{1}"',
    }
    notes = [
        form.format(*each)
        for query, form in forms.items()
        for each in enumerate(api.clGetDeviceInfo(device, query))
    ]
    assert "OpCapability !6" in notes
    assert list(translated(module(notes=";".join(notes))).kernels) == ["k"]


def test_creating_a_program_does_not_import_the_compiler(run_python, tmp_path):
    (tmp_path / "k.spv").write_bytes(module())
    script = f"""
        import sys
        from clpy_runtime.api import *
        context = clCreateContextFromType(None, CL_DEVICE_TYPE_ALL)
        clCreateProgramWithIL(context, open("{tmp_path}/k.spv", "rb").read())
        print({{"clpy_runtime.compiler.ir", "pycparser"}} & sys.modules.keys())"""
    assert run_python(script) == "set()\n"


@pytest.mark.parametrize(("flag", "expected"), [(0, 22), (1, 11), (2, 11)])
def test_a_bool_parameter_is_one_byte(rt, flag, expected):
    text = text_of("%picked = OpSelect %int %one %i11 %i22; OpStore %out %picked")
    text = text.replace("%void %global %int", "%void %global %bool")
    text = text.replace("OpFunctionParameter %int", "OpFunctionParameter %bool")
    out = np.zeros(1, np.int32)
    rt.run(assemble(text), (1,), out, np.uint8(flag))
    assert out[0] == expected
