"""A bad module gets an error that says what is wrong, and where."""

import random
import struct

import pytest

from clpy_runtime.compiler import driver
from clpy_runtime.compiler.contract.abi import BuildError, Unit
from clpy_runtime.compiler.frontends.spirv.binary import MalformedError, parse
from tests.spirv.modules import checked, in_kernel, module, table
from tests.spirv.test_compiled import KERNELS
from tools.spirv import assemble, compile_c
from tools.spirv_text import text_of


def failure(data):
    with pytest.raises(BuildError) as caught:
        driver.link([driver.compile_unit(Unit("spir-v", data, "", {}, {}))])
    assert "internal compiler error" not in str(caught.value), caught.value
    return str(caught.value)


def with_word(data, index, word):
    return data[: 4 * index] + struct.pack("<I", word) + data[4 * index + 4 :]


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (lambda data: b"kernel void k() {}", "magic number"),
        (lambda data: data[:12], "cut short"),
        (lambda data: data[:-1], "cut short"),
        (lambda data: data[:20], "exactly one OpMemoryModel"),
        (lambda data: with_word(data, 1, 0x10700), "SPIR-V 1.7, and the device takes 1.0 to 1.6"),
        (lambda data: with_word(data, 3, 2), "every id is below 2"),
        (lambda data: with_word(data, 5, 17), r"instruction 1 \(OpCapability\) is cut short"),
        (lambda data: with_word(data, 5, 0xFFFF0011), "is cut short"),
        (lambda data: with_word(data, 5, 0x2FFFF), "unsupported opcode 65535"),
        (lambda data: with_word(data, 6, 60), "lacks the capability PipeStorage"),
    ],
)
def test_outline(damage, reason):
    with pytest.raises(MalformedError, match=reason):
        parse(damage(module()))


def test_32_bit_addresses_are_refused():
    assert "compile for spir64" in failure(assemble(text_of().replace("Physical64", "Physical32")))


@table("""
    lacks the extension 'SPV_X'  OpExtension "SPV_X" @ @
    lacks the instruction set  %glsl = OpExtInstImport "GLSL.std.450" @ @
    OpIAdd): %  %r = OpIAdd %int %one %nothing
    used too early  %r = OpIAdd %int %r %one
    must be integer, but has the type 'float'  %r = OpIAdd %int %f1 %f1
    where 'uint' is needed  %r = OpIAdd %int %one %l1
    do not give a result of the type 'ulong'  %r = OpIAdd %long %one %one
    must be a pointer  OpStore %one %one
    has no member 2  %z = OpUndef %pair; %r = OpCompositeExtract %int %z 2
    must be a constant  %p = OpTypePointer Function %pair @ %v = OpVariable %p Function
        | %r = OpAccessChain %private %v %one
    there is no sin(uint)  %r = OpExtInst %int %std sin %one
    constant string  %r = OpExtInst %int %std printf %out
    can't be read as  %r = OpBitcast %long %one
    is not a block of this function  OpBranch %one; %a = OpLabel
    nothing may branch to the first block  OpBranch %entry; %a = OpLabel
    the block before it has no end  %a = OpLabel
    it is outside any block  OpReturn
    has no value for the branch  OpBranch %a; %a = OpLabel; %r = OpPhi %int %one %a
    takes 2 arguments  %r = OpFunctionCall %void %k %out
    calls itself  %r = OpFunctionCall %void %k %out %one
    can't be inside a function  %t = OpTypeInt 16 0
    has no size  %t = OpTypeOpaque "t"; %z = OpUndef %t @
    must be inside a function  %r = OpIAdd %int %i1 %i1 @
    the width 24  %t = OpTypeInt 24 0 @
    has no size  %t = OpTypeArray %void %i1 @
    used too early  %t = OpTypeStruct %t @
    larger than any memory  %t = OpTypeArray %long %lm1 @
    too large to hold  %t = OpTypeArray %int %i1000000000; %z = OpConstantNull %t
        | @ %r = OpCompositeExtract %int %z 5
    the variables take over  %t = OpTypeArray %int %i1000000000
        | %p = OpTypePointer CrossWorkgroup %t; %v = OpVariable %p CrossWorkgroup @
    not a power of two  OpStore %out %one Aligned 3
    sub-group size 3 is not one of  OpExecutionMode %k SubgroupSize 3 @ @
    two kernels are called 'k'  OpEntryPoint Kernel %k "k" @ @
    is not a function that the module defines  OpEntryPoint Kernel %int "other" @ @
    is used, but defined nowhere  OpDecorate %v LinkageAttributes "v" Import
        | @ %v = OpVariable %global CrossWorkgroup @ OpStore %v %one
""")
def test_rule(expected, line):
    assert expected in failure(module(**in_kernel(line)))


def test_a_functions_type_cannot_come_from_inside_a_block():
    text = text_of("%late = OpTypeFunction %void").replace("None %signature", "None %late")
    assert "its type is not that of a function" in failure(assemble(text))


def test_types_that_double_at_each_level_do_not_hang():
    levels = [f"%t{n + 1} = OpTypeStruct %t{n} %t{n}" for n in range(300)]
    declarations = ";".join(["%t0 = OpTypeStruct", *levels])
    assert "nest more than" in failure(module(declarations=declarations))
    checked(module("%r = OpUndef %t200", declarations=declarations.partition(";%t201")[0]))


@pytest.mark.parametrize("name", ["structs", "control flow", "images"])
def test_a_changed_word_gives_valid_ir_or_an_error(name):
    data, chance = compile_c(KERNELS[name], "-O2"), random.Random(1)
    refused = 0
    for _ in range(150):
        try:
            checked(with_word(data, chance.randrange(5, len(data) // 4), chance.randrange(120)))
        except BuildError as error:
            assert "internal compiler error" not in str(error)
            refused += 1
    assert refused > 50
