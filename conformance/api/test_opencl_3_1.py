"""What OpenCL 3.1 takes over from extensions.

Today's system headers and loaders stop at 3.0, so these go by the extensions' names and numbers.
"""

import ctypes

import numpy as np
import pytest

from conformance.harness.binding import cl, out
from conformance.harness.device import has, limit, needs
from conformance.harness.lab import fails_with
from conformance.harness.rules import case, rule

PROMOTED = """device_uuid extended_bit_ops integer_dot_product spirv_queries subgroup_rotate
    subgroup_extended_types subgroup_shuffle subgroup_shuffle_relative suggested_local_work_size"""
# name: the extension, the number, and the bytes of the answer or of each of its elements
QUERIES = {
    "DEVICE_UUID": ("device_uuid", 0x106A, 16),
    "DRIVER_UUID": ("device_uuid", 0x106B, 16),
    "DEVICE_LUID_VALID": ("device_uuid", 0x106C, 4),
    "DEVICE_LUID": ("device_uuid", 0x106D, 8),
    "DEVICE_NODE_MASK": ("device_uuid", 0x106E, 4),
    "DEVICE_INTEGER_DOT_PRODUCT_CAPABILITIES": ("integer_dot_product", 0x1073, 8),
    "DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_8BIT": ("integer_dot_product", 0x1074, 24),
    "DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_4x8BIT_PACKED": (
        "integer_dot_product", 0x1075, 24,
    ),
    "DEVICE_SPIRV_EXTENDED_INSTRUCTION_SETS": ("spirv_queries", 0x12B9, 8),
    "DEVICE_SPIRV_EXTENSIONS": ("spirv_queries", 0x12BA, 8),
    "DEVICE_SPIRV_CAPABILITIES": ("spirv_queries", 0x12BB, 4),
}  # fmt: skip


def answer(lab, name):
    extension, number, _ = QUERIES[name]
    needs(f"cl_khr_{extension}")
    room, size = out(np.uint8, 4096), out()
    cl.GetDeviceInfo(lab.device, number, room.size, room, size)
    return room[: size[0]]


@rule("4.2", "An OpenCL 3.1 device has sub-groups, SPIR-V up to 1.4, and the promoted extensions.")
def test_what_is_required(lab):
    needs("OpenCL 3.1")
    required = ["sub-groups", *(f"cl_khr_{name}" for name in PROMOTED.split())]
    assert [feature for feature in required if not has(feature)] == []
    assert set(limit("IL_VERSION").split()) >= {f"SPIR-V_1.{minor}" for minor in range(5)}
    lab.built("constant char version[__OPENCL_C_VERSION__ == 310 ? 1 : -1] = {0};", "-cl-std=CL3.1")


@pytest.mark.parametrize(
    "name",
    [
        case("4.2", f"CL_{name} has the size of its type, and doesn't change.", name, id=name)
        for name in QUERIES
    ],
)
def test_query(lab, name):
    first, unit = answer(lab, name), QUERIES[name][2]
    assert first.size % unit == 0 if "SPIRV" in name else first.size == unit
    assert name == "DEVICE_LUID" or first.tolist() == answer(lab, name).tolist()


@rule("4.2", "A device that takes SPIR-V has the Kernel capability and OpenCL.std.")
def test_spirv_queries(lab):
    sets = answer(lab, "DEVICE_SPIRV_EXTENDED_INSTRUCTION_SETS").view(np.uintp).tolist()
    assert b"OpenCL.std" in map(ctypes.string_at, sets)
    kernel_capability = 6
    assert kernel_capability in answer(lab, "DEVICE_SPIRV_CAPABILITIES").view(np.uint32)


@rule("5.9.4", "The suggested local size is the one that a launch without one gets.")
def test_suggested_local_size(lab):
    needs("cl_khr_suggested_local_work_size")
    source = "kernel void test(global ulong *s) { s[0] = get_local_size(0); }"
    kernel, size, suggested = lab.kernel_of(source, lab.buffer), np.array([960], np.uintp), out()
    name = "clGetKernelSuggestedLocalWorkSizeKHR"
    address = cl.GetExtensionFunctionAddressForPlatform(lab.platform, name)
    suggest = ctypes.CFUNCTYPE(ctypes.c_int, *[ctypes.c_size_t] * 6)(address)
    assert suggest(lab.queue, kernel, 1, 0, size.ctypes.data, 0) == cl.INVALID_VALUE
    assert suggest(lab.queue, kernel, 1, 0, size.ctypes.data, suggested.ctypes.data) == cl.SUCCESS
    lab.launch(kernel, size.tolist())
    assert lab.download(lab.buffer, np.uint64)[0] == suggested[0]


@rule("5.9.2", "A local argument may be empty from OpenCL 3.1 on, and not before.")
def test_empty_local_argument(lab):
    source, result = "kernel void test(global int *r, local int *p) { *r = 1; }", out(np.int32)
    if has("OpenCL 3.1"):
        lab.run(source, result, ("local", 0))
        assert result[0] == 1
    else:
        with fails_with("INVALID_ARG_SIZE"):
            lab.run(source, result, ("local", 0))
