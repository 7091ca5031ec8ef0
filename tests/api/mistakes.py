"""Every way to get a call wrong: the entry point, the error, and what differs from a valid call.

The last is a dict of arguments, or a function that makes one from the World.
"""

import numpy as np

from clpy_runtime.api import *
from clpy_runtime.api._registry import ENTRY_POINTS
from clpy_runtime.core import limits
from tests.api.valid_calls import BY_PARAMETER, parameters
from tests.api.world import ADD, binary_of, set_args

MISTAKES = []

# The calls of features that the device lacks, and how even a valid one fails.
REFUSED = {
    **{name: CL_INVALID_OPERATION for name in ENTRY_POINTS if name.startswith("clEnqueueSVM")},
    "clSetKernelArgSVMPointer": CL_INVALID_OPERATION,
    "clSetKernelExecInfo": CL_INVALID_OPERATION,
    "clCreateProgramWithIL": CL_INVALID_OPERATION,
    "clSetProgramSpecializationConstant": CL_INVALID_OPERATION,
    "clGetKernelSubGroupInfo": CL_INVALID_OPERATION,
    "clCreatePipe": CL_INVALID_OPERATION,
    "clGetPipeInfo": CL_INVALID_MEM_OBJECT,
    "clSetDefaultDeviceCommandQueue": CL_INVALID_OPERATION,
    "clSetProgramReleaseCallback": CL_INVALID_OPERATION,
    "clCreateProgramWithBuiltInKernels": CL_INVALID_VALUE,
}
NEVER_FAIL = ("clSVMAlloc", "clSVMFree", "clGetExtensionFunctionAddressForPlatform")


def wrong(names, code, *changes):
    for name in names.split():
        MISTAKES.extend((name, code, change) for change in changes)


def taking(parameter, *, also_refused=False):
    """The entry points that have this parameter, and look at it."""
    return " ".join(
        name
        for name in ENTRY_POINTS
        if parameter in parameters(name)
        and name not in NEVER_FAIL
        and (name not in REFUSED or (also_refused and parameter == next(iter(parameters(name)))))
    )


def made(parameter, make):
    return lambda w: {parameter: make(w)}


def released(each):
    each.release()
    return each


def listed(make):
    return lambda w: [make(w)]


for name, code in REFUSED.items():
    wrong(name, code, {})

# Handles

STALE = {
    CL_INVALID_DEVICE: lambda w: released(
        clCreateSubDevices(w.device, [CL_DEVICE_PARTITION_BY_COUNTS, 1])[0]
    ),
    CL_INVALID_CONTEXT: lambda w: released(clCreateContextFromType()),
    CL_INVALID_COMMAND_QUEUE: lambda w: released(w.new_queue()),
    CL_INVALID_MEM_OBJECT: lambda w: released(w.buffer()),
    CL_INVALID_SAMPLER: lambda w: released(w.sampler()),
    CL_INVALID_PROGRAM: lambda w: released(w.source()),
    CL_INVALID_KERNEL: lambda w: released(w.kernel()),
    CL_INVALID_EVENT: lambda w: released(w.gate()),
    CL_INVALID_PLATFORM: lambda w: w.device,
}
HANDLES = {
    CL_INVALID_PLATFORM: "platform",
    CL_INVALID_DEVICE: "device in_device",
    CL_INVALID_CONTEXT: "context",
    CL_INVALID_COMMAND_QUEUE: "command_queue",
    CL_INVALID_MEM_OBJECT: "memobj buffer src_buffer dst_buffer image src_image dst_image",
    CL_INVALID_SAMPLER: "sampler",
    CL_INVALID_PROGRAM: "program",
    CL_INVALID_KERNEL: "kernel source_kernel",
}
for code, group in HANDLES.items():
    for handle in group.split():
        callers = taking(handle, also_refused=True)
        wrong(callers, code, made(handle, STALE[code]), {handle: 0xBAD})

EVENT_CALLS = " ".join(name for name in taking("event").split() if "Enqueue" not in name)
wrong(EVENT_CALLS, CL_INVALID_EVENT, made("event", STALE[CL_INVALID_EVENT]), {"event": None})

for code, handles in {
    CL_INVALID_DEVICE: "devices device_list",
    CL_INVALID_MEM_OBJECT: "mem_objects",
    CL_INVALID_PROGRAM: "input_programs",
    CL_INVALID_EVENT: "event_list",
}.items():
    for handle in handles.split():
        wrong(taking(handle), code, made(handle, listed(STALE[code])))

for handle in ("buffer", "src_buffer", "dst_buffer"):
    wrong(taking(handle), CL_INVALID_MEM_OBJECT, made(handle, lambda w: w.image()))
for handle in ("image", "src_image", "dst_image"):
    wrong(taking(handle), CL_INVALID_MEM_OBJECT, made(handle, lambda w: w.buffer()))

for handle in [*HANDLES[CL_INVALID_MEM_OBJECT].split(), "mem_objects", "kernel", "event_list"]:
    wrong(
        " ".join(name for name in taking(handle).split() if "Enqueue" in name),
        CL_INVALID_CONTEXT,
        made(handle, lambda w, handle=handle: BY_PARAMETER[handle](w.other)),
    )

wrong(
    "clCreateCommandQueue clCreateCommandQueueWithProperties clSetDefaultDeviceCommandQueue "
    "clGetProgramBuildInfo",
    CL_INVALID_DEVICE,
    made("device", lambda w: w.halves.device),
)
wrong(
    taking("device_list") + " clCreateProgramWithBuiltInKernels",
    CL_INVALID_DEVICE,
    made("device_list", lambda w: [w.halves.device]),
)
wrong(
    "clGetKernelWorkGroupInfo clGetKernelSubGroupInfo",
    CL_INVALID_DEVICE,
    lambda w: {"kernel": w.halves.kernel(), "device": None},
    lambda w: {"kernel": w.halves.kernel(), "device": w.device},
)

# What many calls share

WAITING = taking("event_wait_list")
wrong(
    WAITING,
    CL_INVALID_EVENT_WAIT_LIST,
    made("event_wait_list", listed(STALE[CL_INVALID_EVENT])),
    {"event_wait_list": [None]},
)
wrong(WAITING, CL_INVALID_CONTEXT, made("event_wait_list", lambda w: [w.other.gate()]))
wrong(
    " ".join(map(taking, ("blocking_read", "blocking_write", "blocking_map"))),
    CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
    made("event_wait_list", lambda w: [w.gate(-1)]),
)
wrong(taking("param_name") + " clSetKernelExecInfo", CL_INVALID_VALUE, {"param_name": 0x7777})
wrong(
    taking("pfn_notify"),
    CL_INVALID_VALUE,
    {"pfn_notify": None, "user_data": 1},
    {"pfn_notify": "not a function"},
)
wrong(taking("flags"), CL_INVALID_VALUE, {"flags": 1 << 40})
for parameter in ("devices", "event_list", "mem_objects", "input_programs", "strings", "binaries"):
    wrong(taking(parameter), CL_INVALID_VALUE, {parameter: []}, {parameter: None})

# Devices, contexts and queues

wrong(taking("device_type"), CL_INVALID_DEVICE_TYPE, {"device_type": 0}, {"device_type": 1 << 9})
wrong(taking("device_type"), CL_DEVICE_NOT_FOUND, {"device_type": CL_DEVICE_TYPE_GPU})


def properties(*lists):
    return [{"properties": each} for each in lists]


EQUALLY, BY_COUNTS = CL_DEVICE_PARTITION_EQUALLY, CL_DEVICE_PARTITION_BY_COUNTS
wrong(
    "clCreateSubDevices",
    CL_INVALID_VALUE,
    *properties(None, [0], [EQUALLY, 0, 0], [EQUALLY, 1, 1], [BY_COUNTS, 1, 0, EQUALLY, 1, 0]),
    *properties([CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN, CL_DEVICE_AFFINITY_DOMAIN_NUMA, 0]),
    made("in_device", lambda w: w.halves.device),
)
wrong("clCreateSubDevices", CL_DEVICE_PARTITION_FAILED, *properties([EQUALLY, 9999]))
wrong(
    "clCreateSubDevices",
    CL_INVALID_DEVICE_PARTITION_COUNT,
    *properties([BY_COUNTS, 0, 0], [BY_COUNTS, -1], [BY_COUNTS, 1, 9999]),
)

CONTEXTS = "clCreateContext clCreateContextFromType"
SYNC = CL_CONTEXT_INTEROP_USER_SYNC
wrong(CONTEXTS, CL_INVALID_PROPERTY, *properties([7, 1], [SYNC, 2], [SYNC, 1, SYNC, 1], [SYNC]))
wrong(
    CONTEXTS,
    CL_INVALID_PLATFORM,
    *properties([CL_CONTEXT_PLATFORM, None], [CL_CONTEXT_PLATFORM, 8]),
)

ON_DEVICE = CL_QUEUE_ON_DEVICE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE
for code, bits in [
    (CL_INVALID_VALUE, 1 << 20),
    (CL_INVALID_VALUE, CL_QUEUE_ON_DEVICE),
    (CL_INVALID_VALUE, CL_QUEUE_ON_DEVICE_DEFAULT),
    (CL_INVALID_QUEUE_PROPERTIES, ON_DEVICE),
]:
    wrong("clCreateCommandQueue clSetCommandQueueProperty", code, *properties(bits))
    wrong("clCreateCommandQueueWithProperties", code, *properties([CL_QUEUE_PROPERTIES, bits]))
wrong(
    "clCreateCommandQueueWithProperties",
    CL_INVALID_VALUE,
    *properties([7, 1], [CL_QUEUE_SIZE, 64], [CL_QUEUE_PROPERTIES, 0] * 2),
)
wrong("clGetCommandQueueInfo", CL_INVALID_COMMAND_QUEUE, {"param_name": CL_QUEUE_SIZE})

# Creating memory objects

BUFFERS = "clCreateBuffer clCreateBufferWithProperties"
IMAGES = "clCreateImage clCreateImageWithProperties"
OLD_IMAGES = "clCreateImage2D clCreateImage3D"
MEMORIES = f"{BUFFERS} {IMAGES} {OLD_IMAGES}"
HOST = np.zeros(1024, np.uint8)

wrong(
    MEMORIES + " clCreateSubBuffer clGetSupportedImageFormats",
    CL_INVALID_VALUE,
    {"flags": CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY},
    {"flags": CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS},
    {"flags": CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR},
)
wrong(
    MEMORIES,
    CL_INVALID_HOST_PTR,
    {"flags": CL_MEM_COPY_HOST_PTR},
    {"host_ptr": HOST},
    {"flags": CL_MEM_USE_HOST_PTR, "host_ptr": bytes(1024)},
    *(
        {"flags": CL_MEM_COPY_HOST_PTR, "host_ptr": unusable}
        for unusable in (HOST[:8], HOST[::2], 4096, np.array([None] * 99))
    ),
)
wrong(
    "clCreateBufferWithProperties clCreateImageWithProperties",
    CL_INVALID_PROPERTY,
    *properties([7, 1]),
)
wrong(BUFFERS, CL_INVALID_BUFFER_SIZE, {"size": 0}, {"size": -1}, {"size": 1 << 60}, {"size": None})


def sub_buffer(buffer, origin=0, size=128):
    return clCreateSubBuffer(buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, (origin, size))


def over(buffer, image_type=CL_MEM_OBJECT_IMAGE1D_BUFFER, **fields):
    return {"image_desc": ImageDesc(image_type, 4, 4, 4, mem_object=buffer)._replace(**fields)}


for has, asks in [
    (CL_MEM_READ_ONLY, CL_MEM_READ_WRITE),
    (CL_MEM_WRITE_ONLY, CL_MEM_READ_ONLY),
    (CL_MEM_HOST_NO_ACCESS, CL_MEM_HOST_READ_ONLY),
    (CL_MEM_HOST_READ_ONLY, CL_MEM_HOST_WRITE_ONLY),
    (0, CL_MEM_ALLOC_HOST_PTR),
]:
    wrong(
        "clCreateSubBuffer",
        CL_INVALID_VALUE,
        lambda w, has=has, asks=asks: {"buffer": w.buffer(flags=has), "flags": asks},
    )
    wrong(
        IMAGES,
        CL_INVALID_VALUE,
        lambda w, has=has, asks=asks: over(w.buffer(flags=has)) | {"flags": asks},
    )
wrong("clCreateSubBuffer", CL_INVALID_MEM_OBJECT, made("buffer", lambda w: sub_buffer(w.buffer())))
wrong(
    "clCreateSubBuffer",
    CL_INVALID_VALUE,
    {"buffer_create_type": 0},
    {"buffer_create_info": None},
    {"buffer_create_info": (128, 129)},
)
wrong("clCreateSubBuffer", CL_INVALID_BUFFER_SIZE, {"buffer_create_info": (0, 0)})
wrong("clCreateSubBuffer", CL_MISALIGNED_SUB_BUFFER_OFFSET, {"buffer_create_info": (64, 8)})

wrong(
    taking("image_format"),
    CL_INVALID_IMAGE_FORMAT_DESCRIPTOR,
    *({"image_format": bad} for bad in (None, (0, CL_FLOAT), (CL_RGBA, 0), (CL_BGRA, CL_FLOAT))),
)
wrong(
    taking("image_format"),
    CL_IMAGE_FORMAT_NOT_SUPPORTED,
    {"image_format": ImageFormat(CL_RGB, CL_UNORM_SHORT_565)},
)


def described(**fields):
    return {"image_desc": ImageDesc(CL_MEM_OBJECT_IMAGE3D, 4, 4, 4)._replace(**fields)}


COPIED = {"flags": CL_MEM_COPY_HOST_PTR, "host_ptr": HOST}
wrong(
    IMAGES,
    CL_INVALID_IMAGE_DESCRIPTOR,
    {"image_desc": None},
    described(image_type=CL_MEM_OBJECT_BUFFER),
    described(num_mip_levels=1),
    described(image_row_pitch=16),
    described(image_row_pitch=12) | COPIED,
    described(image_row_pitch=18) | COPIED,
    described(image_slice_pitch=48) | COPIED,
    over(None),
    lambda w: over(w.other.buffer()),
    lambda w: over(w.buffer(), CL_MEM_OBJECT_IMAGE3D),
)
wrong(
    IMAGES,
    CL_INVALID_IMAGE_SIZE,
    described(image_depth=0),
    described(image_width=limits.MAX_IMAGE_3D + 1),
    described(image_slice_pitch=1 << 60) | COPIED,
    lambda w: over(w.buffer(15)),
)
wrong(
    IMAGES,
    CL_INVALID_IMAGE_FORMAT_DESCRIPTOR,
    lambda w: over(w.buffer(), CL_MEM_OBJECT_IMAGE2D, image_row_pitch=17),
)
wrong(OLD_IMAGES, CL_INVALID_IMAGE_SIZE, {"image_height": 0}, {"image_row_pitch": 3} | COPIED)
wrong("clCreateImage3D", CL_INVALID_IMAGE_SIZE, {"image_depth": 1})
wrong("clGetSupportedImageFormats", CL_INVALID_VALUE, {"image_type": CL_MEM_OBJECT_BUFFER})

wrong(
    "clCreateSampler",
    CL_INVALID_VALUE,
    *({name: 7} for name in ("normalized_coords", "addressing_mode", "filter_mode")),
)
wrong(
    "clCreateSamplerWithProperties",
    CL_INVALID_VALUE,
    {"sampler_properties": [CL_SAMPLER_FILTER_MODE, CL_ADDRESS_NONE]},
    {"sampler_properties": [CL_SAMPLER_LOD_MIN, 0]},
    {"sampler_properties": [CL_SAMPLER_NORMALIZED_COORDS, 0] * 2},
)

# Commands on memory objects

for parameter in ("offset", "src_offset", "dst_offset"):
    wrong(taking(parameter), CL_INVALID_VALUE, {parameter: 260}, {parameter: -4})
for parameter in ("origin", "src_origin", "dst_origin", "buffer_origin"):
    wrong(taking(parameter), CL_INVALID_VALUE, {parameter: None}, {parameter: (0, 0, 999)})
for parameter in ("buffer", "host", "src", "dst"):
    wrong(taking(f"{parameter}_row_pitch"), CL_INVALID_VALUE, {f"{parameter}_row_pitch": 1})
    wrong(taking(f"{parameter}_slice_pitch"), CL_INVALID_VALUE, {f"{parameter}_slice_pitch": 5})
wrong(taking("row_pitch"), CL_INVALID_VALUE, {"row_pitch": 7}, {"slice_pitch": 64})
wrong(
    taking("slice_pitch"),
    CL_INVALID_VALUE,
    lambda w: {"image": w.image(image_type=CL_MEM_OBJECT_IMAGE3D), "slice_pitch": 8},
)
wrong(taking("host_origin"), CL_INVALID_VALUE, {"host_origin": (0, 1 << 63, 0), "ptr": Address(8)})
wrong(taking("region"), CL_INVALID_VALUE, {"region": (2, 0, 1)}, {"region": (999, 1, 1)})
wrong(taking("ptr"), CL_INVALID_VALUE, {"ptr": None}, {"ptr": bytearray(3)})
wrong(taking("blocking_read"), CL_INVALID_VALUE, {"ptr": bytes(256)})
wrong(taking("ptr"), CL_OUT_OF_RESOURCES, {"ptr": Address(8)})
wrong(
    "clEnqueueFillBuffer",
    CL_INVALID_VALUE,
    *({"pattern": bad} for bad in (None, b"", b"123", bytes(256))),
    {"offset": 2},
    {"size": 6},
)
wrong("clEnqueueFillImage", CL_INVALID_VALUE, {"fill_color": None}, {"fill_color": (1, 2)})
wrong("clEnqueueMapBuffer", CL_INVALID_VALUE, {"size": 0})
wrong(
    taking("map_flags"),
    CL_INVALID_VALUE,
    {"map_flags": 8},
    {"map_flags": CL_MAP_READ | CL_MAP_WRITE_INVALIDATE_REGION},
)
wrong(
    "clEnqueueUnmapMemObject",
    CL_INVALID_VALUE,
    {"mapped_ptr": None},
    {"mapped_ptr": HOST},
    made("memobj", lambda w: w.buffer()),
)

for kind in ("buffer", "image"):
    title = kind.title()
    rect = "Rect" if kind == "buffer" else ""

    def denying(flags, kind=kind, **more):
        return lambda w: {kind: getattr(w, kind)(flags=flags), **more}

    for verb, flag, map_flags in [
        ("Read", CL_MEM_HOST_WRITE_ONLY, CL_MAP_READ),
        ("Write", CL_MEM_HOST_READ_ONLY, CL_MAP_WRITE),
    ]:
        for flags in (flag, CL_MEM_HOST_NO_ACCESS):
            calls = {f"clEnqueue{verb}{title}", f"clEnqueue{verb}{title}{rect}"}
            wrong(" ".join(sorted(calls)), CL_INVALID_OPERATION, denying(flags))
            wrong(f"clEnqueueMap{title}", CL_INVALID_OPERATION, denying(flags, map_flags=map_flags))


def buffer_being_written(w):
    buffer = w.buffer()
    clEnqueueMapBuffer(w.queue, buffer, True, CL_MAP_WRITE, 255, 1)
    return {"buffer": buffer, "map_flags": CL_MAP_WRITE}


def image_being_written(w):
    image = w.image()
    clEnqueueMapImage(w.queue, image, True, CL_MAP_WRITE, (1, 1), (1, 1))
    return {"image": image, "map_flags": CL_MAP_WRITE}


def within(kind, **more):
    return lambda w: dict.fromkeys((f"src_{kind}", f"dst_{kind}"), getattr(w, kind)()) | more


def siblings(w):
    parent = w.buffer()
    return {"src_buffer": sub_buffer(parent), "dst_buffer": sub_buffer(parent)}


def image_and_its_buffer(image, buffer):
    def change(w):
        parent = w.buffer()
        shared = w.image(image_type=CL_MEM_OBJECT_IMAGE1D_BUFFER, mem_object=parent)
        return {image: shared, buffer: parent, "region": (1, 1, 1)}

    return change


wrong("clEnqueueMapBuffer", CL_INVALID_OPERATION, buffer_being_written)
wrong("clEnqueueMapImage", CL_INVALID_OPERATION, image_being_written)
wrong("clEnqueueCopyBuffer", CL_MEM_COPY_OVERLAP, within("buffer", dst_offset=15), siblings)
wrong("clEnqueueCopyBufferRect", CL_MEM_COPY_OVERLAP, within("buffer", dst_origin=(1, 1)), siblings)
wrong("clEnqueueCopyBufferRect", CL_INVALID_VALUE, within("buffer", dst_row_pitch=8))
wrong("clEnqueueCopyImage", CL_MEM_COPY_OVERLAP, within("image", dst_origin=(1, 1)))
wrong(
    "clEnqueueCopyImage",
    CL_IMAGE_FORMAT_MISMATCH,
    made("dst_image", lambda w: w.image(image_format=ImageFormat(CL_RGBA, CL_SIGNED_INT8))),
)
wrong(
    "clEnqueueCopyImageToBuffer",
    CL_INVALID_MEM_OBJECT,
    image_and_its_buffer("src_image", "dst_buffer"),
)
wrong(
    "clEnqueueCopyBufferToImage",
    CL_INVALID_MEM_OBJECT,
    image_and_its_buffer("dst_image", "src_buffer"),
)
wrong(
    "clEnqueueNativeKernel",
    CL_INVALID_VALUE,
    {"user_func": None},
    {"args": b""},
    lambda w: {"mem_list": [w.buffer()], "args_mem_loc": [0]},
    lambda w: {"args": bytes(8), "mem_list": [w.buffer()]},
    lambda w: {"args": bytes(8), "mem_list": [w.buffer()], "args_mem_loc": [1]},
)
for code, make in [
    (CL_INVALID_MEM_OBJECT, lambda w: w.image()),
    (CL_INVALID_CONTEXT, lambda w: w.other.buffer()),
]:
    wrong(
        "clEnqueueNativeKernel",
        code,
        lambda w, make=make: {"args": bytes(8), "mem_list": [make(w)], "args_mem_loc": [0]},
    )

# Events

wrong("clSetUserEventStatus", CL_INVALID_EVENT, made("event", lambda w: clEnqueueMarker(w.queue)))
wrong("clSetUserEventStatus", CL_INVALID_VALUE, {"execution_status": CL_RUNNING})
wrong("clSetUserEventStatus", CL_INVALID_OPERATION, made("event", lambda w: w.gate(CL_COMPLETE)))
wrong("clSetEventCallback", CL_INVALID_VALUE, {"command_exec_callback_type": CL_QUEUED})
wrong("clWaitForEvents", CL_INVALID_CONTEXT, lambda w: {"event_list": [w.gate(), w.other.gate()]})
wrong(
    "clWaitForEvents",
    CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
    made("event_list", lambda w: [w.gate(CL_COMPLETE), w.gate(-7)]),
)
wrong(
    "clGetEventProfilingInfo",
    CL_PROFILING_INFO_NOT_AVAILABLE,
    made("event", lambda w: w.gate(CL_COMPLETE)),
    made("event", lambda w: clEnqueueMarker(w.queue)),
    lambda w: {
        "event": clEnqueueMarkerWithWaitList(
            w.new_queue(CL_QUEUE_PROFILING_ENABLE), [w.gate()], True
        )
    },
)

# Programs

BROKEN = made("program", lambda w: w.source("kernel void k() { oops }"))
LINKED = made("program", lambda w: clLinkProgram(w.context, None, None, [w.compiled()]))
UNBUILT = made("program", lambda w: w.source())


def headers(make):
    return lambda w: {"input_headers": [make(w)], "header_include_names": ["a.h"]}


wrong("clCreateProgramWithSource", CL_INVALID_VALUE, {"strings": [ADD, None]})
wrong("clCreateProgramWithBinary", CL_INVALID_VALUE, {"binaries": [b""]}, {"device_list": []})
wrong(
    "clCreateProgramWithBinary",
    CL_INVALID_BINARY,
    {"binaries": [b"\x7fELF"]},
    made("binaries", lambda w: [binary_of(w.program())[:-1]]),
)
wrong("clBuildProgram", CL_BUILD_PROGRAM_FAILURE, BROKEN)
wrong("clCompileProgram", CL_COMPILE_PROGRAM_FAILURE, BROKEN)
wrong(
    "clBuildProgram",
    CL_INVALID_BUILD_OPTIONS,
    {"options": "-bogus"},
    lambda w: {"program": w.loaded(binary_of(w.program())), "options": "-bogus"},
)
wrong("clCompileProgram", CL_INVALID_COMPILER_OPTIONS, {"options": "-bogus"})
wrong("clLinkProgram", CL_INVALID_LINKER_OPTIONS, {"options": "-bogus"})
wrong(
    "clBuildProgram clCompileProgram",
    CL_INVALID_OPERATION,
    LINKED,
    made("program", lambda w: w.kernel().program),
)
wrong("clCompileProgram", CL_INVALID_VALUE, {"header_include_names": ["a.h"]})
wrong("clCompileProgram", CL_INVALID_PROGRAM, headers(lambda w: w.queue))
wrong("clCompileProgram", CL_INVALID_CONTEXT, headers(lambda w: w.other.source()))
wrong("clCompileProgram", CL_INVALID_OPERATION, headers(lambda w: LINKED(w)["program"]))
wrong("clLinkProgram", CL_INVALID_CONTEXT, made("input_programs", lambda w: [w.other.compiled()]))
wrong(
    "clLinkProgram",
    CL_INVALID_OPERATION,
    made("input_programs", lambda w: [w.program()]),
    made("input_programs", lambda w: [w.compiled(), w.source()]),
)
wrong(
    "clLinkProgram",
    CL_LINK_PROGRAM_FAILURE,
    made("input_programs", lambda w: [w.compiled("void f(void); kernel void k() { f(); }")]),
)
wrong(
    "clGetProgramInfo",
    CL_INVALID_PROGRAM_EXECUTABLE,
    lambda w: UNBUILT(w) | {"param_name": CL_PROGRAM_NUM_KERNELS},
)

# Kernels

EVERY_KIND = """kernel void k(global int *buffer, local int *scratch, read_only image2d_t image,
                              sampler_t sampler, uchar small, write_only image2d_t out) {}"""


def argument(index, make, size=None):
    return lambda w: {
        "kernel": w.kernel(EVERY_KIND),
        "arg_index": index,
        "arg_value": make(w) if callable(make) else make,
        "arg_size": size,
    }


def built_differently(w):
    program = w.halves.source("kernel void k(T value) {}")
    for device, options in zip(w.halves.devices, ("-DT=int", "-DT=long"), strict=True):
        clBuildProgram(program, [device], options)
    return {"program": program}


def built_elsewhere(w):
    program = w.halves.program(devices=w.halves.devices[1:])
    kernel = set_args(clCreateKernel(program, "k"), w.halves.buffer(), 1)
    return {"command_queue": w.halves.queue, "kernel": kernel}


def argument_released(w):
    with w.buffer() as buffer:
        return {"kernel": w.kernel(ADD, buffer, 1)}


def greedy(w):
    kernel = w.kernel("kernel void k(local int *scratch) {}")
    clSetKernelArg(kernel, 0, None, limits.LOCAL_MEMORY_SIZE + 1)
    return {"kernel": kernel}


def needing_groups_of(size, **more):
    source = f"__attribute__((reqd_work_group_size({size}, 1, 1))) kernel void k() {{}}"
    return lambda w: {"kernel": w.kernel(source), **more}


wrong(
    "clCreateKernel clCreateKernelsInProgram",
    CL_INVALID_PROGRAM_EXECUTABLE,
    UNBUILT,
    made("program", lambda w: w.compiled()),
)
wrong("clCreateKernel", CL_INVALID_VALUE, {"kernel_name": None})
wrong("clCreateKernel", CL_INVALID_KERNEL_NAME, {"kernel_name": "K"})
wrong("clCreateKernel", CL_INVALID_KERNEL_DEFINITION, built_differently)
wrong(taking("arg_index"), CL_INVALID_ARG_INDEX, {"arg_index": 2}, {"arg_index": -1})
wrong("clGetKernelArgInfo", CL_KERNEL_ARG_INFO_NOT_AVAILABLE, made("kernel", lambda w: w.kernel()))
wrong("clGetKernelWorkGroupInfo", CL_INVALID_VALUE, {"param_name": CL_KERNEL_GLOBAL_WORK_SIZE})
wrong(
    "clSetKernelArg",
    CL_INVALID_ARG_SIZE,
    argument(0, lambda w: w.buffer(), 4),
    argument(1, None),
    argument(3, lambda w: w.sampler(), 4),
    argument(4, np.int32(1)),
    argument(4, (1, 2)),
)
wrong(
    "clSetKernelArg",
    CL_INVALID_ARG_VALUE,
    argument(1, b"1234", 4),
    argument(2, lambda w: w.image(CL_MEM_WRITE_ONLY)),
    argument(5, lambda w: w.image(CL_MEM_READ_ONLY)),
    *(argument(4, bad) for bad in (None, 256, 1.5, "1")),
)
wrong(
    "clSetKernelArg",
    CL_INVALID_MEM_OBJECT,
    argument(0, HOST),
    argument(0, lambda w: w.image()),
    argument(2, None),
    argument(2, lambda w: w.image(image_type=CL_MEM_OBJECT_IMAGE3D)),
)
wrong("clSetKernelArg", CL_INVALID_SAMPLER, argument(3, None), argument(3, lambda w: w.buffer()))
wrong("clSetKernelArg", CL_INVALID_CONTEXT, argument(0, lambda w: w.other.buffer()))

LAUNCHES = "clEnqueueNDRangeKernel clEnqueueTask"
wrong(LAUNCHES, CL_INVALID_PROGRAM_EXECUTABLE, built_elsewhere)
wrong(LAUNCHES, CL_INVALID_KERNEL_ARGS, made("kernel", lambda w: w.kernel()), argument_released)
wrong(LAUNCHES, CL_OUT_OF_RESOURCES, greedy)
wrong(LAUNCHES, CL_INVALID_WORK_GROUP_SIZE, needing_groups_of(5))
for code, *changes in [
    (CL_INVALID_WORK_DIMENSION, {"global_work_size": ()}, {"global_work_size": (1,) * 4}),
    (CL_INVALID_WORK_DIMENSION, {"local_work_size": (1, 1)}),
    (CL_INVALID_GLOBAL_WORK_SIZE, {"global_work_size": -1}, {"global_work_size": (1 << 40,) * 2}),
    (CL_INVALID_GLOBAL_OFFSET, {"global_work_offset": (1 << 64) - 2}),
    (CL_INVALID_WORK_ITEM_SIZE, {"global_work_size": 8192, "local_work_size": 8192}),
    (CL_INVALID_WORK_GROUP_SIZE, {"local_work_size": 0}, {"local_work_size": 5}),
    (CL_INVALID_WORK_GROUP_SIZE, dict.fromkeys(("global_work_size", "local_work_size"), (99, 99))),
    (CL_INVALID_WORK_GROUP_SIZE, needing_groups_of(4, local_work_size=8)),
]:
    wrong("clEnqueueNDRangeKernel", code, *changes)
