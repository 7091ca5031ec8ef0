"""Kernel objects, their arguments, and launches."""

import ctypes

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from conformance.harness.binding import Error, cl, view
from conformance.harness.calls import SOURCE
from conformance.harness.device import needs
from conformance.harness.lab import fails_with
from conformance.harness.queries import query
from conformance.harness.rules import rule


def first_number(lab):
    return lab.download(lab.buffer, np.int32)[0]


def set_amount(lab, kernel, amount):
    lab.call("SetKernelArg", kernel=kernel, arg_value=np.array([amount], np.int32))


@rule("5.9.2", "A launch keeps the arguments of its moment, and the kernel and program as well.")
def test_launch_owns_its_arguments(lab):
    program = lab.unbuilt()
    lab.call("BuildProgram", program=program)
    kernel = lab.kernel_of(program, lab.buffer, name="add")
    for amount in (1, 10):
        set_amount(lab, kernel, amount)
        lab.launch(kernel, [1], event_wait_list=[lab.gate])
    set_amount(lab, kernel, 100)
    lab.release(kernel)
    lab.release(program)
    cl.SetUserEventStatus(lab.gate, cl.COMPLETE)
    assert first_number(lab) == 11


@rule("5.9.3", "A clone starts with the kernel's arguments, and then goes its own way.")
def test_clone(lab):
    clone = lab.call("CloneKernel")
    set_amount(lab, lab.kernel, 10)
    for kernel in (clone, lab.kernel):
        lab.launch(kernel, [1])
    assert first_number(lab) == 11


@rule("5.9.2", "A buffer argument may be NULL, or point to NULL.")
@pytest.mark.parametrize("null", [None, [0]], ids=["NULL", "pointer to NULL"])
def test_null_buffer(lab, null):
    source = "kernel void test(global int *result, global int *p) { *result = p == 0; }"
    kernel = lab.kernel_of(source, lab.buffer)
    cl.SetKernelArg(kernel, 1, 8, null)
    lab.launch(kernel, [1])
    assert first_number(lab) == 1


@rule("5.9.2", "An argument of type queue_t takes a queue on the device.")
def test_queue_argument(lab):
    needs("device queues")
    with fails_with("INVALID_DEVICE_QUEUE"):
        lab.kernel_of("kernel void test(queue_t queue) {}", lab.queue, options="-cl-std=CL3.0")


@rule("5.9.2", "Scalars, vectors and structs arrive by value, with C's layout.")
def test_values(lab):
    source = """typedef struct { char a; long b; short c[3]; } Mixed;
    kernel void test(global long *r, char a, ulong b, float3 c, Mixed d, uchar2 e) {
        r[0] = a; r[1] = b; r[2] = c.z; r[3] = d.a + d.b + d.c[2]; r[4] = e.y;
    }"""
    mixed = np.dtype([("a", "i1"), ("b", "i8"), ("c", "i2", 3)], align=True)
    vectors = np.array([1, 2, 3, 0], np.float32), np.array([7, 200], np.uint8)
    float3, uchar2 = (np.void(vector.tobytes()) for vector in vectors)
    result, struct = np.zeros(5, np.int64), np.array((1, 1 << 40, (0, 0, 4)), mixed)
    lab.run(source, result, np.int8(-3), np.uint64(1 << 50), float3, struct, uchar2)
    assert result.tolist() == [-3, 1 << 50, 3, (1 << 40) + 5, 200]


@rule("5.9.2", "Local arguments are separate blocks, aligned for their types, and are counted.")
def test_local_arguments(lab):
    source = """kernel void test(global int *result, local char *a, local long16 *b) {
        local int own[25];
        size_t i = get_local_id(0);
        own[i] = 1; a[i] = 2; b[i] = 4;
        barrier(CLK_LOCAL_MEM_FENCE);
        result[i] = own[2 - i] + a[2 - i] + b[2 - i].sf + (size_t)b % 128;
    }"""
    kernel = lab.kernel_of(source, lab.buffer, ("local", 3), ("local", 384))
    assert query("KERNEL_LOCAL_MEM_SIZE", kernel, lab.device) >= 387
    lab.launch(kernel, [3], [3])
    assert_array_equal(lab.download(lab.buffer, np.int32)[:3], 7)


# declaration: type name, address space, access, type qualifiers
DECLARATIONS = {
    "global const float4 *restrict": ("float4*", "GLOBAL", "NONE", "CONST RESTRICT"),
    "local volatile unsigned int *": ("uint*", "LOCAL", "NONE", "VOLATILE"),
    "constant char *": ("char*", "CONSTANT", "NONE", "CONST"),
    "const unsigned short": ("ushort", "PRIVATE", "NONE", "NONE"),
    "global int *const": ("int*", "GLOBAL", "NONE", "NONE"),
    "Named": ("Named", "PRIVATE", "NONE", "NONE"),
    "global struct Pair *": ("struct Pair*", "GLOBAL", "NONE", "NONE"),
    "image2d_t": ("image2d_t", "GLOBAL", "READ_ONLY", "NONE"),
    "write_only image1d_t": ("image1d_t", "GLOBAL", "WRITE_ONLY", "NONE"),
    "sampler_t": ("sampler_t", "PRIVATE", "NONE", "NONE"),
}


@rule("5.9.4", "Argument info gives the name, the bare type, and the qualifiers of the pointee.")
@pytest.mark.parametrize("declaration", DECLARATIONS)
def test_argument_info(lab, declaration):
    needs("images")
    listed = ", ".join(f"{text} p{number}" for number, text in enumerate(DECLARATIONS))
    source = f"typedef struct Pair {{ int a, b; }} Named; kernel void test({listed}) {{}}"
    kernel, index = lab.kernel_of(lab.built(source)), list(DECLARATIONS).index(declaration)
    type, space, access, qualifiers = DECLARATIONS[declaration]
    names = ("NAME", "TYPE_NAME", "ADDRESS_QUALIFIER", "ACCESS_QUALIFIER", "TYPE_QUALIFIER")
    assert [query(f"KERNEL_ARG_{name}", kernel, index) for name in names] == [
        f"p{index}",
        type,
        getattr(cl, f"KERNEL_ARG_ADDRESS_{space}"),
        getattr(cl, f"KERNEL_ARG_ACCESS_{access}"),
        sum(getattr(cl, f"KERNEL_ARG_TYPE_{name}") for name in qualifiers.split()),
    ]


@rule("5.9.4", "Without -cl-kernel-arg-info, argument info is either right or said to be missing.")
def test_argument_info_is_optional(lab):
    kernel = lab.kernel_of(SOURCE, name="add")
    try:
        answer = query("KERNEL_ARG_NAME", kernel, 1)
    except Error as error:
        answer = error.name
    assert answer in ("amount", "KERNEL_ARG_INFO_NOT_AVAILABLE")


@rule("5.9.4", "A kernel reports its attributes and the group size that they require.")
def test_attributes(lab):
    source = "kernel __attribute__((reqd_work_group_size(4, 2, 1))) void test() {}"
    kernel = lab.kernel_of(source)
    assert "reqd_work_group_size(4,2,1)" in query("KERNEL_ATTRIBUTES", kernel).replace(" ", "")
    assert query("KERNEL_COMPILE_WORK_GROUP_SIZE", kernel, None) == [4, 2, 1]


IDS = """kernel void test(global uint *ids) {
    size_t at = 0;
    for (int d = 2; d >= 0; d--)
        at = at * get_global_size(d) + get_global_id(d) - get_global_offset(d);
    for (int d = 0; d < 3; d++) {
        global uint *mine = ids + 15 * at + 5 * d;
        mine[0] += get_global_id(d); mine[1] += get_local_id(d); mine[2] += get_group_id(d);
        mine[3] += get_num_groups(d); mine[4] += get_work_dim();
    }
}"""


@rule("5.10", "Each work-item of a range runs once, with the ids of its place.")
@pytest.mark.parametrize(
    ("size", "group", "offset"),
    [
        ((91,), (7,), (0,)),
        ((128,), (64,), (1000,)),
        ((6, 10), (3, 2), (5, 0)),
        ((4, 3, 10), (2, 3, 5), (1, 2, 3)),
        ((13, 5), (4, 2), (0, 1)),
    ],
    ids=str,
)
def test_ranges(lab, size, group, offset):
    uniform = not any(np.remainder(size, group))
    needs(*[] if uniform else ["non-uniform groups"])
    sizes, groups = np.array((*size, 1, 1)[:3]), np.array((*group, 1, 1)[:3])
    places = np.indices(sizes[::-1]).reshape(3, -1)[::-1].T
    ids = np.zeros((len(places), 3, 5), np.uint32)
    options = "" if uniform else "-cl-std=CL3.0"
    lab.run(IDS, ids, size=size, group=group, offset=offset, options=options)
    columns = places + (*offset, 0, 0)[:3], places % groups, places // groups, -(-sizes // groups)
    assert_array_equal(ids, np.stack(np.broadcast_arrays(*columns, len(size)), axis=-1))


@rule("5.10", "With no local size, the platform picks one that divides the range.")
@pytest.mark.parametrize("size", [1, 97, 360, 4099])
def test_chosen_group_size(lab, size):
    source = "kernel void test(global int *s) { s[get_global_id(0)] = get_local_size(0); }"
    sizes = np.zeros(size, np.int32)
    lab.run(source, sizes, size=[size])
    assert_array_equal(sizes, sizes[0])
    assert size % sizes[0] == 0


@rule("5.10", "A kernel runs in groups as large as it says that it can.")
def test_largest_group(lab):
    source = """kernel void test(global int *result, local int *all) {
        all[get_local_id(0)] = get_local_id(0);
        barrier(CLK_LOCAL_MEM_FENCE);
        result[get_local_id(0)] = all[get_local_size(0) - 1 - get_local_id(0)];
    }"""
    size = query("KERNEL_WORK_GROUP_SIZE", lab.kernel_of(source), lab.device)
    result = np.zeros(size, np.int32)
    lab.run(source, result, ("local", 4 * size), size=[size], group=[size])
    assert_array_equal(result, np.arange(size)[::-1])


@rule("5.10", "An empty range runs nothing, and its event completes.")
@pytest.mark.parametrize("size", [[0], None])
def test_empty_range(lab, size):
    cl.WaitForEvents(1, [lab.enqueue("EnqueueNDRangeKernel", global_work_size=size)])
    assert first_number(lab) == 0


@rule("5.10", "A task is one work-item.")
def test_task(lab):
    lab.call("EnqueueTask")
    assert lab.download(lab.buffer, np.int32)[:2].tolist() == [1, 0]


@rule("5.10", "A native kernel gets a copy of its arguments, with addresses in place of buffers.")
def test_native_kernel(lab):
    def store(copy):
        number, address = view(copy, 2, np.uint64).tolist()
        ctypes.c_int32.from_address(address).value = number

    block = np.array([42, lab.buffer], np.uint64)
    buffers = {"mem_list": [lab.buffer], "args_mem_loc": [block.ctypes.data + 8]}
    waits = {"event_wait_list": [lab.gate]}
    lab.call("EnqueueNativeKernel", user_func=store, args=block, cb_args=16, **buffers, **waits)
    block[0] = 0
    cl.SetUserEventStatus(lab.gate, cl.COMPLETE)
    assert first_number(lab) == 42
