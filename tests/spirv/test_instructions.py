"""Instructions and forms that clang seldom makes. Each row leaves its answer in %r."""

import numpy as np

from tests.spirv.modules import checked, in_kernel, module, table


def result(rt, line):
    parts = in_kernel(line)
    if "%r = " not in line:
        parts["body"] += "; %r = OpSelect %int %holds %i1 %i0"
    parts["body"] += "; OpStore %out %r"
    out = np.zeros(4, np.int32)
    rt.run(checked(module(**parts)), (1,), out, np.int32(1))
    return out[0]


@table("""
    2  %r = OpSMod %int %im7 %i3
    -2  %r = OpSMod %int %i7 %im3
    0  %r = OpSMod %int %i6 %im3
    -1  %r = OpSRem %int %im7 %i3
    8  %r = OpShiftLeftLogical %int %one %c3
    1  %s = OpIAddCarry %pair %im1 %one; %r = OpCompositeExtract %int %s 1
    0  %s = OpIAddCarry %pair %im2 %one; %r = OpCompositeExtract %int %s 1
    1  %s = OpISubBorrow %pair %i0 %one; %r = OpCompositeExtract %int %s 1
    2  %s = OpUMulExtended %pair %im1 %i3; %r = OpCompositeExtract %int %s 1
    -1  %s = OpSMulExtended %pair %im1 %i3; %r = OpCompositeExtract %int %s 1
    64  %r = OpBitCount %int %lm1
    -2147483648  %r = OpBitReverse %int %one
    112  %r = OpBitFieldInsert %int %i0 %im1 %c4 %l3
    -2  %r = OpBitFieldSExtract %int %i96 %i4 %i3
    6  %r = OpBitFieldUExtract %int %i96 %i4 %i3
    -4  %r = OpSDot %int %im1 %i16843009 PackedVectorFormat4x8Bit
    1020  %r = OpUDot %int %im1 %i16843009 PackedVectorFormat4x8Bit
    -1020  %v = OpBitcast %char4 %im1; %r = OpSUDot %int %v %v
    2147483647  %r = OpSDotAccSat %int %i3 %i3 %i2147483640 PackedVectorFormat4x8Bit
    0  %r = OpSatConvertSToU %int %lm5
    2147483647  %r = OpSatConvertUToS %int %lm5
""")
def test_integers(rt, expected, line):
    assert result(rt, line) == int(expected)


@table("""
    2  %x = OpFMod %float %fm7 %f3; %r = OpConvertFToS %int %x
    -1  %x = OpFRem %float %fm7 %f3; %r = OpConvertFToS %int %x
    -2147483648  %x = OpFMod %float %f6 %fm3; %r = OpBitcast %int %x
    0  %holds = OpFOrdNotEqual %bool %fnan %f1
    1  %holds = OpFUnordEqual %bool %fnan %f1
    0  %holds = OpFUnordEqual %bool %f2 %f1
    1  %holds = OpFUnordLessThan %bool %fnan %f1
    0  %holds = OpFUnordLessThan %bool %f1 %f1
    1  %holds = OpFUnordLessThanEqual %bool %f1 %f1
    0  %holds = OpFUnordGreaterThanEqual %bool %f1 %f2
    1  %holds = OpFUnordGreaterThan %bool %f2 %f1
    1  %holds = OpLogicalEqual %bool %false %false
    32  %v = OpCompositeConstruct %float8 %f2 %f2 %f2 %f2 %f2 %f2 %f2 %f2
        | %x = OpDot %float %v %v; %r = OpConvertFToS %int %x
    4  OpDecorate %r FPRoundingMode RTP @ @ %x = OpFDiv %float %f7 %f2; %r = OpConvertFToS %int %x
""")
def test_floats(rt, expected, line):
    assert result(rt, line) == int(expected)


# 4097² - 16785408 is 1, but the product alone rounds to 16785408.
_NEAR_ZERO = "%p = OpFMul %float %f4097 %x; %s = OpFSub %float %p %f16785408"


@table("""
    0  OpExecutionMode %k ContractionOff
    0  OpDecorate %p NoContraction
    0  OpDecorate %s NoContraction
""")
def test_contraction_can_be_forbidden(rt, expected, line):
    body = f"%n = OpIMul %int %one %i4097; %x = OpConvertSToF %float %n; {_NEAR_ZERO}"
    assert result(rt, f"{line} @ @ {body}; %r = OpConvertFToS %int %s") == int(expected)


@table("""
    5  %t = OpTypeArray %pair %i3; %z = OpConstantNull %t @ %a = OpCompositeInsert %t %i5 %z 2 1
        | %p = OpCompositeExtract %pair %a 2; %r = OpCompositeExtract %int %p 1
    7  %t = OpTypeStruct %char %bool2 %long; %p = OpTypePointer Function %t; %z = OpUndef %t
        | @ %v = OpVariable %p Function; %a = OpCompositeInsert %t %true %z 1 1; OpStore %v %a
        | %b = OpLoad %t %v; %c = OpCompositeExtract %bool %b 1 1; %r = OpSelect %int %c %i7 %i0
    9  %v = OpCompositeConstruct %int2 %i3 %i4; %w = OpVectorInsertDynamic %int2 %v %i9 %one
        | %r = OpVectorExtractDynamic %int %w %l1
    9  OpDecorate %t CPacked @ %t = OpTypeStruct %char %long; %p = OpTypePointer Generic %t
        | %n = OpConstantNull %p @ %r = OpSizeOf %int %n
    3  %p = OpPtrAccessChain %global %out %i3; %r = OpPtrDiff %int %p %out
    -1  %p = OpPtrAccessChain %global %out %cm1; %r = OpPtrDiff %int %p %out
    6  %v = OpVariable %private Function %i6; %n = OpIMul %int %one %i4
        | OpCopyMemorySized %out %v %n; %r = OpLoad %int %out
    8  %v = OpVariable %private Function %i6; %old = OpAtomicIAdd %int %v %i1 %i0 %i2
        | %r = OpAtomicLoad %int %v %i1 %i0
    0  %t = OpTypeArray %int %i100000; %p = OpTypePointer Function %t; %z = OpConstantNull %t
        | @ %v = OpVariable %p Function %z; %e = OpAccessChain %private %v %one; %r = OpLoad %int %e
    4  OpTypeForwardPointer %link CrossWorkgroup; %node = OpTypeStruct %link %int
        | %link = OpTypePointer CrossWorkgroup %node; %null = OpConstantNull %link
        | %last = OpConstantComposite %node %null %i4; %b = OpVariable %link CrossWorkgroup %last
        | %first = OpConstantComposite %node %b %i3; %a = OpVariable %link CrossWorkgroup %first
        | @ %x = OpLoad %node %a; %next = OpCompositeExtract %link %x 0
        | %field = OpAccessChain %global %next %i1; %r = OpLoad %int %field
    6  %t = OpTypeArray %int %i2; %p = OpTypePointer CrossWorkgroup %t
        | %data = OpConstantComposite %t %i5 %i6; %v = OpVariable %p CrossWorkgroup %data
        | %second = OpSpecConstantOp %global AccessChain %v %i1 @ %r = OpLoad %int %second
    1  OpDecorate %v BuiltIn GlobalSize @ %t = OpTypeVector %long 3; %p = OpTypePointer Input %t
        | %q = OpTypePointer Input %long; %v = OpVariable %p Input
        | @ %e = OpAccessChain %q %v %one; %n = OpLoad %long %e; %r = OpUConvert %int %n
    1  %holds = OpGroupNonUniformElect %bool %i3
    1  %holds = OpGroupNonUniformRotateKHR %bool %i3 %true %i8
    3  %floats = OpTypePointer CrossWorkgroup %float @ %f = OpBitcast %int %f1; OpStore %out %f
        | %q = OpBitcast %floats %out; %old = OpAtomicFAddEXT %float %q %i1 %i0 %f2
        | %new = OpLoad %float %q; %r = OpConvertFToS %int %new
""")
def test_composites_and_memory(rt, expected, line):
    assert result(rt, line) == int(expected)


@table("""
    2  OpBranch %loop; %loop = OpLabel; %r = OpPhi %int %i1 %entry %y %loop
        | %y = OpPhi %int %i2 %entry %r %loop; %n = OpPhi %int %i0 %entry %m %loop
        | %m = OpIAdd %int %n %one; %c = OpSLessThan %bool %m %i4
        | OpBranchConditional %c %loop %end; %end = OpLabel
    11  %c = OpIEqual %bool %one %i1; OpBranchConditional %c %b %a
        | %a = OpLabel; %x = OpPhi %int %i0 %entry %r %b; %x2 = OpIMul %int %x %i2; OpBranch %b
        | %b = OpLabel; %y = OpPhi %int %i1 %entry %x2 %a; %r = OpIAdd %int %y %one
        | %d = OpSLessThan %bool %r %i10; OpBranchConditional %d %a %end; %end = OpLabel
    5  %w = OpUConvert %long %one; OpSwitch %w %end 4294967297 %a 7 %b 1 %b
        | %a = OpLabel; OpBranch %end; %b = OpLabel; OpBranch %end
        | %end = OpLabel; %r = OpPhi %int %i3 %entry %i4 %a %i5 %b
    2  OpBranch %a; %dead = OpLabel; %d = OpIAdd %int %one %i8; OpBranch %end
        | %b = OpLabel; %y = OpIAdd %int %x %x; OpBranch %end
        | %a = OpLabel; %x = OpCopyObject %int %one; OpBranch %b
        | %end = OpLabel; %r = OpPhi %int %d %dead %y %b
""")
def test_control_flow(rt, expected, line):
    assert result(rt, line) == int(expected)
