"""What LLVM's optimiser makes of indices and conditions becomes again what source would be."""

import random

import numpy as np
import pytest

from clpy_runtime.compiler import driver
from clpy_runtime.compiler.contract.abi import Unit
from clpy_runtime.compiler.frontends.spirv.idioms import index_operation, possible_ones
from clpy_runtime.compiler.ir.builder import Builder
from clpy_runtime.compiler.ir.evaluate import evaluate
from clpy_runtime.compiler.ir.nodes import I32, I64, Const, Value, walk
from tests.spirv.modules import checked, module

OPCODES = ("and", "and", "or", "xor", "add", "sub", "mul", "shl", "shl", "lshr", "urem", "resize")


def value_of(value, known):
    if value.op is None:
        return known.get(value, value)
    return evaluate(value.op.opcode, [value_of(arg, known) for arg in value.op.args], value.type)


def random_constant(rng, type):
    bits = rng.choice([1, 3, 7, -1, -8, 0xFFFF_FFFF, rng.getrandbits(64), rng.getrandbits(4)])
    return Const(type, bits << rng.choice([0, 0, 0, 2, 3, 31, 32]))


def random_index(rng, b, inputs, type, depth):
    if not depth:
        return inputs[type] if rng.random() < 0.7 else random_constant(rng, type)
    opcode = rng.choice(OPCODES)
    if opcode == "resize":
        other = random_index(rng, b, inputs, I32 if type is I64 else I64, depth - 1)
        return b.resize(other, type, signed=rng.random() < 0.5)
    x = random_index(rng, b, inputs, type, depth - 1)
    if opcode in ("shl", "lshr", "urem"):
        return b.op(opcode, x, rng.choice([1, 3, 12, 31, 32, 32, 33]))
    return b.op(opcode, x, random_index(rng, b, inputs, type, rng.randrange(depth)))


@pytest.mark.parametrize("opcode", ["or", "xor", "and", "ashr"])
def test_a_rewritten_index_has_the_same_bits(opcode):
    rng, b, rewritten = random.Random(1), Builder(), 0
    inputs = {type: Value(type, None) for type in (I32, I64)}
    for _ in range(1500):
        type = I64 if opcode == "ashr" else rng.choice([I32, I64])
        x = random_index(rng, b, inputs, type, rng.randint(1, 3))
        y = rng.choice([random_constant(rng, type), random_index(rng, b, inputs, type, 2)])
        y = Const(I64, 32) if opcode == "ashr" else y
        plain, result = b.op(opcode, x, y), index_operation(b, opcode, x, y)
        rewritten += not result.op or (result.op.opcode, *result.op.args) != (opcode, x, y)
        for bits in (-1, rng.getrandbits(64), rng.getrandbits(64)):
            known = {value: Const(type, bits) for type, value in inputs.items()}
            assert value_of(result, known) == value_of(plain, known)
            assert not value_of(x, known).bits & ~possible_ones(x)
    assert rewritten > 30


def opcodes(data):
    functions = driver.compile_unit(Unit("spir-v", data, "", {}, {})).module().functions.values()
    return [op.opcode for op in walk([each.body for each in functions])]


def test_only_an_index_becomes_a_sum():
    value = "%x = OpShiftLeftLogical %int %one %i1; %y = OpBitwiseOr %int %x %i1"
    assert "or" in opcodes(module(f"{value}; OpStore %out %y"))
    indexed = opcodes(module(f"{value}; %p = OpPtrAccessChain %global %out %y; OpStore %p %one"))
    assert "add" in indexed
    assert "or" not in indexed


@pytest.mark.parametrize("first", ["%shared %more", "%more %shared"])
@pytest.mark.parametrize("second", ["%shared %other", "%other %shared"])
@pytest.mark.parametrize(("from_second", "branches"), [("%i1", 1), ("%i3", 2)])
def test_two_branches_become_one_if_they_bring_the_same(rt, first, second, from_second, branches):
    data = module(
        f"""%a = OpSLessThan %bool %one %i0; OpBranchConditional %a {first}
        %more = OpLabel; %low = OpBitwiseAnd %int %one %i1; %b = OpIEqual %bool %low %i1
        OpBranchConditional %b {second}
        %other = OpLabel; OpStore %out %i2; OpReturn
        %shared = OpLabel; %r = OpPhi %int %i1 %entry {from_second} %more; OpStore %out %r"""
    )
    assert opcodes(checked(data)).count("if") == branches
    kernel, out = rt.kernel(data), rt.buffer(np.zeros(1, np.int32))
    for n in (-2, -1, 0, 1):
        kernel(rt.queue, (1,), None, out, np.int32(n))
        leaves_first = (n < 0) == first.startswith("%shared")
        leaves_second = bool(n & 1) == second.startswith("%shared")
        expected = 1 if leaves_first else int(from_second[2]) if leaves_second else 2
        assert rt.read(out, np.int32)[0] == expected
