"""What the API adds for Python: values, arrays, views, `with` and readable objects."""

import gc
import weakref
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from clpy_runtime.api import *
from clpy_runtime.api._registry import ENTRY_POINTS
from tests.api.valid_calls import valid_arguments
from tests.api.world import ADD, eventually, status_of

PYTHON_TYPES = {
    "char[]": str,
    "uchar[]": bytes,
    "cl_bool": bool,
    "handle": object,
    "cl_image_format": ImageFormat,
}


@pytest.mark.parametrize("name", [name for name, entry in ENTRY_POINTS.items() if entry.queries])
def test_every_query_answers_with_a_value_of_its_type(w, name):
    arguments = valid_arguments(name, w)
    if name == "clGetKernelSubGroupInfo":
        arguments["input_value"] = [4]
    if name == "clGetMemObjectInfo":
        properties = [CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT, CL_TRUE]
        arguments["memobj"] = clCreateBufferWithProperties(w.context, properties, 0, 16)
    for param_name, query in ENTRY_POINTS[name].queries.items():
        if param_name not in (CL_QUEUE_SIZE, CL_KERNEL_GLOBAL_WORK_SIZE):
            value = ENTRY_POINTS[name].function(**arguments | {"param_name": param_name})
            default = tuple | list if query.ctype.endswith("[]") else int
            assert isinstance(value, PYTHON_TYPES.get(query.ctype, default)), hex(param_name)


def test_numbers_are_converted_to_the_parameters_types(w):
    source = """kernel void k(global double *out, char c, ulong u, float f, double d, short3 v) {
        out[0] = c; out[1] = u; out[2] = f; out[3] = d; out[4] = v.x + 10 * v.z;
    }"""
    out = w.buffer(40)
    w.launch(w.kernel(source, out, -3, 2**40, 2, np.float64(0.1), (1, 2, 3)), 1)
    assert w.read(out, np.float64).tolist() == [-3, 2**40, 2, 0.1, 31]


@pytest.mark.parametrize("size", [8, np.int64(8), (8,), [8], np.array([8]), (np.uint32(8), 1)])
def test_a_range_may_be_any_sequence_or_a_number(w, size):
    data = w.buffer(40)
    kernel = w.kernel(ADD, data, 1)
    w.launch(kernel, size)
    w.launch(kernel, size)
    assert w.read(data).tolist() == [2] * 8 + [0] * 2


def test_numpy_integers_serve_as_sizes_and_offsets(w):
    data, out = w.buffer(np.arange(8, dtype=np.int32)), np.zeros(2, np.int32)
    clEnqueueCopyBuffer(w.queue, data, data, np.int32(0), np.int32(16), np.int32(8))
    clEnqueueFillBuffer(w.queue, data, np.int32(9), np.int32(24), np.int32(4))
    clEnqueueReadBuffer(w.queue, data, True, np.int32(20), np.int32(8), out)
    assert out.tolist() == [1, 9]


def test_an_array_lives_as_long_as_the_command_that_reads_it(w):
    array, gate, data = np.full(64, 7, np.int32), w.gate(), w.buffer()
    watch = weakref.ref(array)
    clEnqueueWriteBuffer(w.queue, data, False, 0, None, array, [gate])
    del array
    assert watch() is not None
    clSetUserEventStatus(gate, CL_COMPLETE)
    assert_array_equal(w.read(data), 7)
    clFinish(w.queue)
    assert watch() is None


def test_a_mapped_buffer_is_a_view_that_with_unmaps(w):
    data = w.buffer(np.arange(8, dtype=np.int32))
    with clEnqueueMapBuffer(w.queue, data, True, CL_MAP_WRITE, 8, 16) as mapping:
        mapping.view(np.int32)[:] *= -1
        assert clGetMemObjectInfo(data, CL_MEM_MAP_COUNT) == 1
    assert clGetMemObjectInfo(data, CL_MEM_MAP_COUNT) == 0
    assert w.read(data).tolist() == [0, 1, -2, -3, -4, -5, 6, 7]


def test_a_view_for_reading_is_read_only_and_outlives_its_buffer(w):
    with w.buffer(np.full(1 << 20, 5, np.uint8)) as data:
        view = clEnqueueMapBuffer(w.queue, data, True, CL_MAP_READ).view()
        clEnqueueUnmapMemObject(w.queue, data, view)
    clFinish(w.queue)
    gc.collect()
    w.buffer(np.full(1 << 20, 6, np.uint8))
    assert not view.flags.writeable
    assert_array_equal(view, 5)


@pytest.mark.parametrize(
    ("image_type", "shape"),
    [
        (CL_MEM_OBJECT_IMAGE1D, (5,)),
        (CL_MEM_OBJECT_IMAGE1D_ARRAY, (3, 5)),
        (CL_MEM_OBJECT_IMAGE2D, (4, 5)),
        (CL_MEM_OBJECT_IMAGE2D_ARRAY, (3, 4, 5)),
        (CL_MEM_OBJECT_IMAGE3D, (6, 4, 5)),
    ],
)
def test_a_mapped_image_has_its_shape_and_type(w, image_type, shape):
    pixels = np.arange(np.prod(shape) * 2, dtype=np.float16).reshape(*shape, 2)
    desc = ImageDesc(image_type, 5, image_height=4, image_depth=6, image_array_size=3)
    form = ImageFormat(CL_RG, CL_HALF_FLOAT)
    image = clCreateImage(w.context, CL_MEM_COPY_HOST_PTR, form, desc, pixels)
    origin, region = [1] * len(shape), [size - 2 for size in reversed(shape)]
    with clEnqueueMapImage(w.queue, image, True, CL_MAP_READ, origin, region) as mapping:
        assert_array_equal(mapping.view(), pixels[(slice(1, -1),) * len(shape)], strict=True)


def test_with_releases_one_reference(w):
    with w.buffer() as data:
        clRetainMemObject(data)
    assert clGetMemObjectInfo(data, CL_MEM_REFERENCE_COUNT) == 1
    with data:
        pass
    assert repr(data).endswith(": 256 bytes, released>")


def test_objects_say_what_they_are(w):
    kernel = w.kernel(ADD, w.buffer(), 1)
    event = w.launch(kernel, 1, after=[w.gate(-1)])
    clFinish(w.queue)
    assert status_of(event) < 0
    for thing, text in [
        (w.context, "1 device, 1 reference"),
        (w.new_queue(CL_QUEUE_PROFILING_ENABLE), "in order, profiling"),
        (w.image(), "4x4 image2d_t, ImageFormat(CL_RGBA, CL_UNSIGNED_INT8)"),
        (w.sampler(), "ADDRESS_CLAMP | FILTER_NEAREST"),
        (w.source(), "not built"),
        (kernel.program, "kernels [k], 0 references"),
        (kernel, "k(int* data, int n)"),
        (event, "CL_COMMAND_NDRANGE_KERNEL, failed with CL_EXEC_STATUS_ERROR"),
    ]:
        assert text in repr(thing)


def test_a_build_error_carries_the_log(w):
    program = w.source("kernel void k() {\n  nothing = 1;\n}")
    with pytest.raises(CLError, match=r"(?s)CL_BUILD_PROGRAM_FAILURE.*:2:3: error: ") as caught:
        clBuildProgram(program)
    log = clGetProgramBuildInfo(program, w.device, CL_PROGRAM_BUILD_LOG)
    assert caught.value.reason.endswith(log.rstrip())


def test_a_native_kernel_sees_buffers_and_fails_by_raising(w, capsys):
    data = w.buffer(8)

    def fill(args):
        Address(int.from_bytes(args[8:], "little")).view(2, np.int32)[:] = args[0]

    clEnqueueNativeKernel(w.queue, fill, bytes([42]) + bytes(15), [data], [8])
    failing = clEnqueueNativeKernel(w.queue, lambda _: 1 / 0, event=True)
    assert w.read(data).tolist() == [42, 42]
    assert status_of(failing) < 0
    assert "ZeroDivisionError" in capsys.readouterr().err


def test_kernels_work_in_arrays_and_in_shared_allocations(w):
    kernel, array = w.kernel(ADD, None, 5), np.arange(4, dtype=np.int32)
    shared = clSVMAlloc(w.context, CL_MEM_SVM_FINE_GRAIN_BUFFER, 32, 4096)
    clEnqueueSVMMemFill(w.queue, shared, np.int32(1), 32)
    for pointer in (array, shared + 16):
        clSetKernelArgSVMPointer(kernel, 0, pointer)
        w.launch(kernel, 4)
    clFinish(w.queue)
    assert shared % 4096 == 0
    assert array.tolist() == [5, 6, 7, 8]
    assert shared.view(8, np.int32).tolist() == [1] * 4 + [6] * 4


def test_the_example_in_the_manual_runs_and_releases_everything(w):
    manual = (Path(__file__).parents[2] / "docs/api.md").read_text()
    before = w.created()
    exec(manual.split("```python")[1].split("```")[0], {})
    eventually(lambda: w.created() == before)


@pytest.mark.parametrize(
    ("name", "function"),
    [
        ("clIcdGetPlatformIDsKHR", clGetPlatformIDs),
        ("clCreateCommandQueueWithPropertiesKHR", clCreateCommandQueueWithProperties),
        ("clCreateFromGLBuffer", None),
    ],
)
def test_the_functions_of_our_extensions_can_be_looked_up(name, function):
    assert clGetExtensionFunctionAddressForPlatform(clGetPlatformIDs()[0], name) is function


def test_all_device_types_may_come_with_their_sign_extended(w):
    assert clGetDeviceIDs(None, 2**64 - 1) == w.devices
    clReleaseContext(clCreateContextFromType(None, 2**64 - 1))


def test_fences_offer_the_scope_of_a_work_item(w):
    scope = CL_DEVICE_ATOMIC_SCOPE_WORK_ITEM
    assert clGetDeviceInfo(w.device, CL_DEVICE_ATOMIC_FENCE_CAPABILITIES) & scope
    assert not clGetDeviceInfo(w.device, CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES) & scope
    source = """kernel void k(global int *x) {
        atomic_work_item_fence(CLK_IMAGE_MEM_FENCE, memory_order_acq_rel, memory_scope_work_item);
        x[0] = 7;
    }"""
    buffer = w.buffer(4)
    w.launch(w.kernel(source, buffer, options="-cl-std=CL3.0"), 1)
    assert w.read(buffer)[0] == 7
