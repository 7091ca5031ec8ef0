"""A valid call of every entry point, made from the names of its parameters."""

import inspect

import numpy as np

from clpy_runtime.api import *
from clpy_runtime.api._registry import ENTRY_POINTS
from conformance.harness.spirv import add_kernel
from tests.api.world import ADD, RGBA8, binary_of

BINARY = [CL_SEMAPHORE_TYPE_KHR, CL_SEMAPHORE_TYPE_BINARY_KHR]


def new_semaphore(w):
    device = [CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR, w.device]
    return clCreateSemaphoreWithPropertiesKHR(w.context, BINARY + device)


def _fixed(value):
    return lambda w: value


def _names(names, make):
    return dict.fromkeys(names.split(), make)


def _ignore(*_):
    pass


BY_PARAMETER = {
    "platform": lambda w: clGetPlatformIDs()[0],
    **_names("device in_device", lambda w: w.device),
    **_names("devices device_list", lambda w: [w.device]),
    "context": lambda w: w.context,
    "command_queue": lambda w: w.queue,
    **_names("buffer src_buffer dst_buffer memobj", lambda w: w.buffer()),
    "pipe": lambda w: clCreatePipe(w.context, 0, 4, 16),
    **_names("image src_image dst_image", lambda w: w.image()),
    "svm_pointers": lambda w: [clSVMAlloc(w.context, 0, 8)],
    "mem_objects": lambda w: [w.buffer()],
    "queues": lambda w: [w.queue],
    "command_buffer": lambda w: w.command_buffer(),
    "command": lambda w: w.dispatch(),
    **_names("config_types configs", _fixed(None)),
    "sema_props": _fixed(BINARY),
    "sema_object": lambda w: new_semaphore(w),
    "sema_objects": lambda w: [new_semaphore(w)],
    "sampler": lambda w: w.sampler(),
    "program": lambda w: w.program(),
    "input_programs": lambda w: [w.compiled()],
    **_names("kernel source_kernel", lambda w: w.kernel(ADD, w.buffer(), 1)),
    "event": lambda w: w.gate(),
    "event_list": lambda w: [w.gate(CL_COMPLETE)],
    "binaries": lambda w: [binary_of(w.program())],
    **_names("ptr dst_ptr src_ptr svm_ptr", lambda w: np.zeros(256, np.uint8)),
    **_names("pfn_notify user_func", _fixed(_ignore)),
    **_names(
        "blocking blocking_read blocking_write blocking_map blocking_copy enable", _fixed(True)
    ),
    **_names("origin src_origin dst_origin buffer_origin host_origin", _fixed((0, 0, 0))),
    **_names("properties options global_work_offset svm_pointer param_value", _fixed(None)),
    **_names("size global_work_size pipe_packet_size pipe_max_packets", _fixed(16)),
    **_names("image_width image_height image_depth", _fixed(4)),
    **_names("func_name kernel_name kernel_names", _fixed("k")),
    "region": _fixed((2, 2, 1)),
    "pattern": _fixed(b"1234"),
    "fill_color": _fixed((1, 2, 3, 4)),
    "map_flags": _fixed(CL_MAP_READ),
    "image_format": _fixed(RGBA8),
    "image_type": _fixed(CL_MEM_OBJECT_IMAGE2D),
    "image_desc": _fixed(ImageDesc(CL_MEM_OBJECT_IMAGE2D, 4, 4)),
    "buffer_create_type": _fixed(CL_BUFFER_CREATE_TYPE_REGION),
    "buffer_create_info": _fixed((128, 16)),
    "addressing_mode": _fixed(CL_ADDRESS_CLAMP),
    "filter_mode": _fixed(CL_FILTER_LINEAR),
    "il": _fixed(add_kernel()),
    "spec_value": _fixed(np.int32(1)),
    "strings": _fixed(ADD),
    "arg_index": _fixed(1),
    "arg_value": _fixed(7),
}


def _mapped(w):
    buffer = w.buffer()
    return {"memobj": buffer, "mapped_ptr": clEnqueueMapBuffer(w.queue, buffer, True, CL_MAP_READ)}


def _profiled(w):
    event = clEnqueueMarker(w.new_queue(CL_QUEUE_PROFILING_ENABLE))
    clWaitForEvents([event])
    return {"event": event}


BY_FUNCTION = {
    **_names("clCreateBuffer clCreateBufferWithProperties", _fixed({"size": 16})),
    **_names("clCreateCommandQueue clSetCommandQueueProperty", _fixed({"properties": 0})),
    "clCreateSubDevices": _fixed({"properties": [CL_DEVICE_PARTITION_EQUALLY, 1]}),
    **{name: _fixed({"command_queue": None}) for name in ENTRY_POINTS if "clCommand" in name},
    **_names(
        "clEnqueueCommandBufferKHR clUpdateMutableCommandsKHR",
        lambda w: {"command_buffer": w.dispatch().buffer},
    ),
    "clSetDefaultDeviceCommandQueue": lambda w: {"command_queue": w.device_queue()},
    "clEnqueueUnmapMemObject": _mapped,
    "clGetEventProfilingInfo": _profiled,
    "clGetKernelArgInfo": lambda w: {"kernel": w.kernel()},
    "clSetProgramSpecializationConstant": lambda w: {
        "program": clCreateProgramWithIL(w.context, add_kernel()),
        "spec_id": 1,
    },
    **_names(
        "clSetKernelArgSVMPointer clSetKernelArgMemPointerINTEL clSetKernelArgDevicePointerEXT",
        _fixed({"arg_index": 0, "arg_value": None}),
    ),
    **_names(
        "clMemFreeINTEL clMemBlockingFreeINTEL",
        lambda w: {"ptr": clHostMemAllocINTEL(w.context, None, 8)},
    ),
    "clSetKernelExecInfo": _fixed({"param_name": CL_KERNEL_EXEC_INFO_SVM_PTRS}),
}


def parameters(name):
    return inspect.signature(ENTRY_POINTS[name].function).parameters


def valid_arguments(name, w, **given):
    """Optional parameters are left out, and a number that has no entry above is 0."""
    arguments = BY_FUNCTION.get(name, _fixed({}))(w) | given
    if queries := ENTRY_POINTS[name].queries:
        arguments.setdefault("param_name", next(iter(queries)))
    for parameter in parameters(name).values():
        if parameter.name not in arguments and parameter.default is parameter.empty:
            arguments[parameter.name] = BY_PARAMETER.get(parameter.name, _fixed(0))(w)
    return arguments
