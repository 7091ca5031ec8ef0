"""Every info query: how it must be answered, and what the answer must be."""

import re

import numpy as np
import pytest

from conformance.harness.binding import cl, out
from conformance.harness.calls import BUFFER_SIZE, CALLS, RGBA8, SIDE, SOURCE, resolve, the
from conformance.harness.device import has, limit, needs
from conformance.harness.lab import fails_with
from conformance.harness.queries import DTYPES, QUERIES, query
from conformance.harness.rules import case, rule

SUBJECTS = {
    "GetPlatformInfo": [the.platform],
    "GetDeviceInfo": [the.device],
    "GetContextInfo": [the.context],
    "GetCommandQueueInfo": [the.queue],
    "GetMemObjectInfo": [the.call("CreateBuffer", flags=cl.MEM_READ_ONLY)],
    "GetImageInfo": [the.image],
    "GetPipeInfo": [the.pipe],
    "GetSamplerInfo": [the.sampler],
    "GetProgramInfo": [the.program],
    "GetProgramBuildInfo": [the.program, the.device],
    "GetKernelInfo": [the.kernel],
    "GetKernelArgInfo": [the.kernel, 0],
    "GetKernelWorkGroupInfo": [the.kernel, the.device],
    "GetEventInfo": [the.event],
    "GetEventProfilingInfo": [the.event],
}
# These need an input, or a subject that few devices can make. They have tests of their own.
SPECIAL = {"QUEUE_SIZE", "KERNEL_GLOBAL_WORK_SIZE", "PROGRAM_BINARIES"}
SPECIAL |= {name for name, (function, _) in QUERIES.items() if function not in SUBJECTS}


def row(name, sentence, *values):
    return case(CALLS[QUERIES[name][0]].section, sentence, name, *values, id=name)


def subject(lab, name):
    return resolve(SUBJECTS[QUERIES[name][0]], lab)


@pytest.mark.parametrize(
    "name",
    [
        row(name, f"CL_{name} is a {type}, and can be asked for its size, its value or both.")
        for name, (_, type) in QUERIES.items()
        if name not in SPECIAL
    ],
)
def test_size_and_value(lab, name):
    function, type = QUERIES[name]
    arguments, size, size_again = [*subject(lab, name), getattr(cl, name)], out(), out()

    def ask(*rest):
        getattr(cl, function)(*arguments, *rest)

    ask(0, None, size)
    size = int(size[0])
    unit = DTYPES[type.removesuffix("[]")].itemsize
    assert size % unit == 0 if type.endswith("[]") else size == unit
    roomy = np.full(size + 16, 0xAA, np.uint8)
    ask(roomy.size, roomy, size_again)
    assert size_again[0] == size
    ask(size, roomy[:size] if size else None, None)
    if type == "char[]":
        assert roomy[:size].tobytes().index(0) == size - 1
    if type == "cl_bool":
        assert roomy[:size].view(np.uint32)[0] in (0, 1)
    if size:
        with fails_with("INVALID_VALUE"):
            ask(size - 1, roomy, None)


# Of the subjects above: the answer, and the answer in words.
ANSWERS = {
    "DEVICE_PLATFORM": (the.platform, "the platform that listed the device"),
    "DEVICE_PARENT_DEVICE": (0, "NULL for a root device"),
    "DEVICE_REFERENCE_COUNT": (1, "always 1 for a root device"),
    "CONTEXT_NUM_DEVICES": (1, "the number of the context's devices"),
    "CONTEXT_DEVICES": ([the.device], "the context's devices"),
    "CONTEXT_PROPERTIES": ([], "empty if no list was given"),
    "QUEUE_CONTEXT": (the.context, "the queue's context"),
    "QUEUE_DEVICE": (the.device, "the queue's device"),
    "QUEUE_PROPERTIES": (cl.QUEUE_PROFILING_ENABLE, "the bits that the queue was made with"),
    "QUEUE_PROPERTIES_ARRAY": ([], "empty if no list was given"),
    "MEM_TYPE": (cl.MEM_OBJECT_BUFFER, "the kind of memory object"),
    "MEM_FLAGS": (cl.MEM_READ_ONLY, "the flags that the object was made with"),
    "MEM_SIZE": (BUFFER_SIZE, "the size in bytes"),
    "MEM_HOST_PTR": (0, "NULL unless the object uses host memory"),
    "MEM_MAP_COUNT": (0, "0 before any mapping"),
    "MEM_CONTEXT": (the.context, "the object's context"),
    "MEM_ASSOCIATED_MEMOBJECT": (0, "NULL for an object with no parent"),
    "MEM_OFFSET": (0, "0 for all but sub-buffers"),
    "MEM_USES_SVM_POINTER": (False, "false for an ordinary buffer"),
    "MEM_PROPERTIES": ([], "empty if no list was given"),
    "IMAGE_FORMAT": (RGBA8, "the format that the image was made with"),
    "IMAGE_ELEMENT_SIZE": (4, "the bytes of one pixel"),
    "IMAGE_SLICE_PITCH": (0, "0 for a 2D image"),
    "IMAGE_WIDTH": (SIDE, "the width in pixels"),
    "IMAGE_HEIGHT": (SIDE, "the height in pixels"),
    "IMAGE_DEPTH": (0, "0 for all but 3D images"),
    "IMAGE_ARRAY_SIZE": (0, "0 for all but arrays"),
    "IMAGE_BUFFER": (0, "NULL for an image with storage of its own"),
    "IMAGE_NUM_MIP_LEVELS": (0, "0 without mipmaps"),
    "IMAGE_NUM_SAMPLES": (0, "0 without multisampling"),
    "PIPE_PACKET_SIZE": (4, "the bytes of one packet"),
    "PIPE_MAX_PACKETS": (16, "how many packets fit"),
    "SAMPLER_CONTEXT": (the.context, "the sampler's context"),
    "SAMPLER_NORMALIZED_COORDS": (False, "what the sampler was made with"),
    "SAMPLER_ADDRESSING_MODE": (cl.ADDRESS_CLAMP, "what the sampler was made with"),
    "SAMPLER_FILTER_MODE": (cl.FILTER_NEAREST, "what the sampler was made with"),
    "SAMPLER_PROPERTIES": ([], "empty if no list was given"),
    "PROGRAM_CONTEXT": (the.context, "the program's context"),
    "PROGRAM_NUM_DEVICES": (1, "the number of the program's devices"),
    "PROGRAM_DEVICES": ([the.device], "the program's devices"),
    "PROGRAM_SOURCE": (SOURCE, "the source as it was given"),
    "PROGRAM_IL": ([], "empty for a program made from source"),
    "PROGRAM_NUM_KERNELS": (1, "the number of kernels"),
    "PROGRAM_KERNEL_NAMES": ("add", "the names of the kernels"),
    "PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT": (False, "false for OpenCL C"),
    "PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT": (False, "false for OpenCL C"),
    "PROGRAM_BUILD_STATUS": (cl.BUILD_SUCCESS, "the outcome of the last build"),
    "PROGRAM_BUILD_OPTIONS": ("-cl-kernel-arg-info", "the options of the last build"),
    "PROGRAM_BINARY_TYPE": (cl.PROGRAM_BINARY_TYPE_EXECUTABLE, "executable after a build"),
    "KERNEL_FUNCTION_NAME": ("add", "the kernel's name"),
    "KERNEL_NUM_ARGS": (2, "the number of parameters"),
    "KERNEL_CONTEXT": (the.context, "the kernel's context"),
    "KERNEL_PROGRAM": (the.program, "the kernel's program"),
    "KERNEL_ATTRIBUTES": ("", "empty for a kernel with no attributes"),
    "KERNEL_COMPILE_WORK_GROUP_SIZE": ([0, 0, 0], "zeros unless the source requires a size"),
    "EVENT_CONTEXT": (the.context, "the event's context"),
    "EVENT_COMMAND_EXECUTION_STATUS": (cl.COMPLETE, "complete after a wait"),
}


@pytest.mark.parametrize(
    ("name", "answer"),
    [row(name, f"CL_{name} is {words}.", answer) for name, (answer, words) in ANSWERS.items()],
)
def test_answer(lab, name, answer):
    assert query(name, *subject(lab, name)) == resolve(answer, lab)


# For the full profile. None stands for features that every device has.
MINIMUMS = {
    None: {
        "MAX_COMPUTE_UNITS": 1,
        "MAX_WORK_ITEM_DIMENSIONS": 3,
        "MAX_WORK_GROUP_SIZE": 1,
        "MAX_MEM_ALLOC_SIZE": 32 << 20,
        "MAX_PARAMETER_SIZE": 1024,
        "MEM_BASE_ADDR_ALIGN": 1024,
        "MAX_CONSTANT_BUFFER_SIZE": 64 << 10,
        "MAX_CONSTANT_ARGS": 8,
        "LOCAL_MEM_SIZE": 32 << 10,
        "PRINTF_BUFFER_SIZE": 1 << 20,
        "PREFERRED_WORK_GROUP_SIZE_MULTIPLE": 1,
    },
    "images": {
        "MAX_READ_IMAGE_ARGS": 128,
        "MAX_WRITE_IMAGE_ARGS": 8,
        "IMAGE2D_MAX_WIDTH": 8192,
        "IMAGE2D_MAX_HEIGHT": 8192,
        **dict.fromkeys(("IMAGE3D_MAX_WIDTH", "IMAGE3D_MAX_HEIGHT", "IMAGE3D_MAX_DEPTH"), 2048),
        "IMAGE_MAX_BUFFER_SIZE": 65536,
        "IMAGE_MAX_ARRAY_SIZE": 2048,
        "MAX_SAMPLERS": 16,
    },
    "pipes": {"MAX_PIPE_ARGS": 16, "PIPE_MAX_ACTIVE_RESERVATIONS": 1, "PIPE_MAX_PACKET_SIZE": 1024},
    "device queues": {"MAX_ON_DEVICE_QUEUES": 1, "MAX_ON_DEVICE_EVENTS": 1024},
    "__opencl_c_program_scope_global_variables": {"MAX_GLOBAL_VARIABLE_SIZE": 64 << 10},
    "__opencl_c_read_write_images": {"MAX_READ_WRITE_IMAGE_ARGS": 64},
    "cl_khr_fp64": {"PREFERRED_VECTOR_WIDTH_DOUBLE": 1, "NATIVE_VECTOR_WIDTH_DOUBLE": 1},
    "cl_khr_fp16": {"PREFERRED_VECTOR_WIDTH_HALF": 1, "NATIVE_VECTOR_WIDTH_HALF": 1},
}


@pytest.mark.parametrize(
    ("name", "least", "feature"),
    [
        row(
            f"DEVICE_{name}",
            f"CL_DEVICE_{name} is at least {least}"
            + f" with {feature}, else 0" * bool(feature)
            + ".",
            *(least, feature),
        )
        for feature, minimums in MINIMUMS.items()
        for name, least in minimums.items()
    ],
)
def test_minimum(lab, name, least, feature):
    answer = query(name, lab.device)
    assert answer >= least if feature is None or has(feature) else answer == 0


REQUIRED_BITS = {
    "SINGLE_FP_CONFIG": "FP_ROUND_TO_NEAREST FP_INF_NAN",
    "EXECUTION_CAPABILITIES": "EXEC_KERNEL",
    "QUEUE_ON_HOST_PROPERTIES": "QUEUE_PROFILING_ENABLE",
    "ATOMIC_MEMORY_CAPABILITIES": "DEVICE_ATOMIC_ORDER_RELAXED DEVICE_ATOMIC_SCOPE_WORK_GROUP",
    "ATOMIC_FENCE_CAPABILITIES": "DEVICE_ATOMIC_ORDER_ACQ_REL DEVICE_ATOMIC_SCOPE_WORK_GROUP",
}


@pytest.mark.parametrize(
    ("name", "bits"),
    [
        row(f"DEVICE_{name}", f"CL_DEVICE_{name} has {bits.replace(' ', ' and ')}.", bits.split())
        for name, bits in REQUIRED_BITS.items()
    ],
)
def test_required_bits(lab, name, bits):
    assert [bit for bit in bits if not query(name, lab.device) & getattr(cl, bit)] == []


FEATURE_QUERIES = {
    "__opencl_c_images": "IMAGE_SUPPORT",
    "__opencl_c_fp64": "DOUBLE_FP_CONFIG",
    "__opencl_c_pipes": "PIPE_SUPPORT",
    "__opencl_c_device_enqueue": "DEVICE_ENQUEUE_CAPABILITIES",
    "__opencl_c_subgroups": "MAX_NUM_SUB_GROUPS",
    "__opencl_c_generic_address_space": "GENERIC_ADDRESS_SPACE_SUPPORT",
    "__opencl_c_work_group_collective_functions": "WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT",
}


@pytest.mark.parametrize(
    ("name", "feature"),
    [
        row(f"DEVICE_{name}", f"CL_DEVICE_{name} agrees with the feature {feature}.", feature)
        for feature, name in FEATURE_QUERIES.items()
    ],
)
def test_feature_lists_agree_with_queries(lab, name, feature):
    assert bool(query(name, lab.device)) == has(feature)


@pytest.mark.parametrize(
    "name",
    [
        row(f"{owner}_VERSION", "A version reads 'OpenCL M.N text' and matches its numeric form.")
        for owner in ("PLATFORM", "DEVICE")
    ],
)
def test_version_text(lab, name):
    major, minor = re.match(r"OpenCL (\d+)\.(\d+) ", query(name, *subject(lab, name))).groups()
    numeric = query(name.replace("_", "_NUMERIC_"), *subject(lab, name))
    assert (numeric >> 22, numeric >> 12 & 0x3FF) == (int(major), int(minor))


@pytest.mark.parametrize(
    "name",
    [
        row(f"{owner}_EXTENSIONS", "Both lists of extensions have the same names, once each.")
        for owner in ("PLATFORM", "DEVICE")
    ],
)
def test_extension_lists_agree(lab, name):
    plain = query(name, *subject(lab, name)).split()
    versioned = [extension for extension, _ in query(f"{name}_WITH_VERSION", *subject(lab, name))]
    assert sorted(plain) == sorted(versioned) == sorted(set(plain))


@rule("4.2", "An OpenCL 3 device accepts OpenCL C 1.0, 1.1, 1.2 and 3.0.")
def test_language_versions(lab):
    versions = {(v >> 22, v >> 12 & 0x3FF) for _, v in limit("OPENCL_C_ALL_VERSIONS")}
    assert versions >= {(1, 0), (1, 1), (1, 2), (3, 0)}
    assert re.match(r"OpenCL C \d\.\d ", limit("OPENCL_C_VERSION"))


@rule("4.2", "The limits on work-items, allocations and memory are consistent.")
def test_limits_fit_together(lab):
    sides = limit("MAX_WORK_ITEM_SIZES")
    assert len(sides) == limit("MAX_WORK_ITEM_DIMENSIONS")
    assert 1 <= min(sides) <= max(sides) <= limit("MAX_WORK_GROUP_SIZE")
    total = limit("GLOBAL_MEM_SIZE")
    assert min(total // 4, 1 << 30) <= limit("MAX_MEM_ALLOC_SIZE") <= total


@rule("5.1", "A queue on the device has a size, where the device can make one at all.")
def test_device_queue(lab):
    if has("device queues"):
        assert query("QUEUE_SIZE", lab.device_queue) == limit("QUEUE_ON_DEVICE_PREFERRED_SIZE")
    else:
        with fails_with("INVALID_QUEUE_PROPERTIES"):
            _ = lab.device_queue
        assert query("QUEUE_DEVICE_DEFAULT", lab.queue) == 0


@rule("5.9.4", "The sub-group queries describe one consistent way to divide a work-group.")
def test_sub_group_queries(lab):
    needs("sub-groups")

    def ask(name, *given):
        answer = out()
        cl.GetKernelSubGroupInfo(
            lab.kernel, lab.device, name, 8 * len(given), given or None, 8, answer, None
        )
        return int(answer[0])

    size = ask(cl.KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, 64)
    count = ask(cl.KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE, 64)
    assert count == -(-64 // size) <= ask(cl.KERNEL_MAX_NUM_SUB_GROUPS)
    assert ask(cl.KERNEL_COMPILE_NUM_SUB_GROUPS) == 0
    for_one = ask(cl.KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT, 1)
    assert ask(cl.KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE, for_one) == 1


@rule("5.9.4", "A kernel can require each size of sub-group that is listed, and reports it.")
def test_required_sub_group_sizes(lab):
    needs("cl_intel_required_subgroup_size")
    device_sizes, compiled_size = 0x4108, 0x410A  # The core headers lack these.
    length, answer = out(), out()
    cl.GetDeviceInfo(lab.device, device_sizes, 0, None, length)
    sizes = np.zeros(int(length[0]) // length.itemsize, np.uintp)
    cl.GetDeviceInfo(lab.device, device_sizes, sizes.nbytes, sizes, None)
    assert sizes.any()
    for size in [0, *sizes[sizes > 0][:5]]:
        attribute = f"__attribute__((intel_reqd_sub_group_size({size})))" if size else ""
        source = f"{attribute} kernel void k(global uint *p) {{ *p = get_max_sub_group_size(); }}"
        kernel = lab.call("CreateKernel", program=lab.built(source), kernel_name="k")
        cl.GetKernelSubGroupInfo(kernel, lab.device, compiled_size, 0, None, 8, answer, None)
        assert answer[0] == size
        name = cl.KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE
        cl.GetKernelSubGroupInfo(kernel, lab.device, name, 8, (128,), 8, answer, None)
        assert answer[0] == size or not size
