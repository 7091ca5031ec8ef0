"""The instructions of extensions that clang 15 can't make, and what SYCL compilers add."""

import numpy as np
import pyopencl as cl
import pytest

from tests.spirv.modules import checked, in_kernel, module, table
from tests.spirv.test_instructions import result
from tools.spirv import assemble
from tools.spirv_text import text_of

PLACE = {
    "notes": "OpDecorate %id BuiltIn LocalInvocationIndex",
    "declarations": "%input = OpTypePointer Input %long; %id = OpVariable %input Input",
}


@table("""
    1 2 6 24  %r = OpGroupIMulKHR %int %i2 InclusiveScan %n
    24 24 24 24  %f = OpConvertSToF %float %n; %p = OpGroupFMulKHR %float %i2 Reduce %f
        | %r = OpConvertFToS %int %p
    -1 1 0 0  %r = OpGroupBitwiseAndKHR %int %i2 ExclusiveScan %n
    1 3 3 7  %r = OpGroupBitwiseOrKHR %int %i2 InclusiveScan %n
    1 3 0 4  %r = OpGroupBitwiseXorKHR %int %i3 InclusiveScan %n
    1 1 1 0  %holds = OpGroupLogicalAndKHR %bool %i2 ExclusiveScan %low
    1 1 1 1  %holds = OpGroupLogicalOrKHR %bool %i2 Reduce %low
    1 0 0 0  %holds = OpGroupLogicalXorKHR %bool %i2 InclusiveScan %low
    127 100 -56 -56  %m = OpGroupSMin %char %i2 ExclusiveScan %c; %r = OpSConvert %int %m
    100 44 88 232  %m = OpGroupIAdd %char %i2 InclusiveScan %c; %r = OpUConvert %int %m
    200 200 200 200  %m = OpGroupBroadcast %char %i2 %c %l1; %r = OpUConvert %int %m
""")
def test_work_group_arithmetic(rt, expected, line):
    """%n counts the work-items from 1, %low says that it is below 3, and %c is 100 times it."""
    body = f"""%at = OpLoad %long %id; %place = OpUConvert %int %at; %n = OpIAdd %int %place %one
        %low = OpSLessThan %bool %n %i3; %h = OpIMul %int %n %i100; %c = OpUConvert %char %h
        {line}; {"" if "%r = " in line else "%r = OpSelect %int %holds %i1 %i0"}
        %own = OpPtrAccessChain %global %out %at; OpStore %own %r"""
    out = np.zeros(4, np.int32)
    rt.run(checked(module(body, **PLACE)), (4,), out, np.int32(1), group=(4,))
    assert out.tolist() == [*map(int, expected.split())]


@table("""
    1  %a = OpReadClockKHR %long %i1; %h = OpReadClockKHR %int2 %i3; %b = OpBitcast %long %h
        | %holds = OpULessThanEqual %bool %a %b
    6  @ %d = OpAliasDomainDeclINTEL; %s = OpAliasScopeDeclINTEL %d
        | %list = OpAliasScopeListDeclINTEL %s @ %v = OpVariable %private Function %i6
        | OpCopyMemory %out %v Aligned|AliasScopeINTELMask 4 %list Aligned 4
        | %r = OpLoad %int %out NoAliasINTELMask %list
""")
def test_instructions(rt, expected, line):
    assert result(rt, line) == int(expected)


@pytest.mark.parametrize(("name", "expected"), [("usub", 0), ("ssub", 2), ("uadd", -1)])
def test_the_saturating_intrinsics_of_llvm_need_no_definition(rt, name, expected):
    parts = in_kernel(
        f'OpDecorate %f LinkageAttributes "llvm.{name}.sat.i32" Import'
        "@ %binary = OpTypeFunction %int %int %int"
        "@ %r = OpFunctionCall %int %f %one %im1; OpStore %out %r"
    )
    declared = """%f = OpFunction %int None %binary
        %x = OpFunctionParameter %int; %y = OpFunctionParameter %int; OpFunctionEnd"""
    out = np.full(1, 7, np.int32)
    rt.run(checked(module(**parts, functions=declared)), (1,), out, np.int32(1))
    assert out[0] == expected


def test_a_read_and_a_size_may_name_a_level_without_a_sampler(rt):
    text = text_of(
        """%size = OpImageQuerySizeLod %int2 %image %one; %width = OpCompositeExtract %int %size 0
        %texel = OpImageRead %int4 %image %corner Lod %one; %red = OpCompositeExtract %int %texel 0
        %r = OpIAdd %int %red %width; OpStore %out %r""",
        declarations="""%picture = OpTypeImage %void 2D 0 0 0 0 Unknown ReadOnly
        %corner = OpConstantComposite %int2 %i2 %i1""",
    )
    text = text.replace("%global %int\n", "%global %int %picture\n")
    text = text.replace("%entry =", "%image = OpFunctionParameter %picture\n%entry =")
    description = cl.ImageDescriptor()
    description.image_type, description.shape = cl.mem_object_type.IMAGE2D, (7, 4)
    description.num_mip_levels = 2
    format = cl.ImageFormat(cl.channel_order.R, cl.channel_type.UNSIGNED_INT32)
    image = cl.Image(rt.context, 0, format, desc=description, _through_create_image=True)
    level = 100 * np.arange(6, dtype=np.uint32)
    cl.enqueue_copy(rt.queue, image, level, origin=(0, 0, 1), region=(3, 2))
    out = np.zeros(1, np.int32)
    rt.run(checked(assemble(text)), (1,), out, np.int32(1), image)
    assert out[0] == 500 + 3
