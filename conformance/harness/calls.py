"""One valid call of every entry point. Most tests take one and change an argument or two.

Arguments go by their names in `cl.h`. One that is named nowhere is 0 or NULL, except that a count
is the length of the list after it. `the.x` stands for `lab.x` of the test that makes the call.
"""

from typing import NamedTuple

from .binding import ImageDesc, cl


class Deferred:
    def __init__(self, resolve):
        self._resolve = resolve

    def __getattr__(self, name):
        if name.startswith(("_", "pytest")):
            raise AttributeError(name)
        return Deferred(lambda lab: getattr(self._resolve(lab), name))

    def __call__(self, *arguments, **named):
        return Deferred(
            lambda lab: self._resolve(lab)(*resolve(arguments, lab), **resolve(named, lab))
        )

    def __add__(self, number):
        return Deferred(lambda lab: self._resolve(lab) + number)


def resolve(value, lab):
    if isinstance(value, list | tuple):
        return [resolve(item, lab) for item in value]
    if isinstance(value, dict):
        return {name: resolve(item, lab) for name, item in value.items()}
    return value._resolve(lab) if isinstance(value, Deferred) else value


the = Deferred(lambda lab: lab)


def ignore(*_):
    """A callback that does nothing."""


SOURCE = "kernel void add(global int *numbers, int amount) { numbers[get_global_id(0)] += amount; }"
BUFFER_SIZE = 4096
RGBA8 = (cl.RGBA, cl.UNSIGNED_INT8)
SIDE = 8  # of the usual image
ORIGIN = (0, 0, 0)

USUAL_ARGUMENTS = {
    **{name: getattr(the, name) for name in ("platform", "device", "context", "buffer", "image")},
    **{name: getattr(the, name) for name in ("sampler", "program", "kernel", "pipe")},
    "command_queue": the.queue,
    "memobj": the.buffer,
    "src_buffer": the.buffer,
    "dst_buffer": the.other_buffer,
    "src_image": the.image,
    "dst_image": the.other_image,
    "svm_ptr": the.svm,
    "ptr": the.host,
    "size": 64,
    "region": (4, 2, 1),
    **dict.fromkeys(("origin", "src_origin", "dst_origin", "buffer_origin", "host_origin"), ORIGIN),
    **dict.fromkeys(("blocking_read", "blocking_write", "blocking_map", "blocking_copy"), True),
    "pattern": bytes(256),
    "pattern_size": 4,
    "map_flags": cl.MAP_READ,
    "image_format": RGBA8,
    "param_value": the.host,
    "param_value_size": BUFFER_SIZE,
}


class Call(NamedTuple):
    section: str
    arguments: dict
    feature: str | None  # the optional feature that the entry point belongs to


def _call(section, feature=None, /, **arguments):
    return Call(section, arguments, feature)


def _counted(kind, section, parameter, subject, feature=None):
    return {
        f"Retain{kind}": Call(section, {parameter: subject}, feature),
        f"Release{kind}": Call(section, {parameter: the.retained(kind, subject)}, feature),
    }


_HALVES = (cl.DEVICE_PARTITION_EQUALLY, 1, 0)
_FLAT = ImageDesc(cl.MEM_OBJECT_IMAGE2D, SIDE, SIDE)
_SIZES = {"image_width": SIDE, "image_height": SIDE}
_EXTENSION = "clIcdGetPlatformIDsKHR"

CALLS = {
    "GetPlatformIDs": _call("4.1", num_entries=1, platforms=the.host),
    "GetPlatformInfo": _call("4.1", param_name=cl.PLATFORM_NAME),
    "GetExtensionFunctionAddress": _call("4.1", func_name=_EXTENSION),
    "GetExtensionFunctionAddressForPlatform": _call("4.1", func_name=_EXTENSION),
    "GetDeviceIDs": _call("4.2", device_type=cl.DEVICE_TYPE_ALL, num_entries=1, devices=the.host),
    "GetDeviceInfo": _call("4.2", param_name=cl.DEVICE_NAME),
    "GetDeviceAndHostTimer": _call("4.2", "timers", device_timestamp=[0], host_timestamp=[0]),
    "GetHostTimer": _call("4.2", "timers", host_timestamp=[0]),
    "CreateSubDevices": _call(
        "4.3", "partitions", in_device=the.device, properties=_HALVES, num_devices_ret=[0]
    ),
    **_counted("Device", "4.3", "device", the.device),
    "CreateContext": _call("4.4", devices=[the.device]),
    "CreateContextFromType": _call(
        "4.4", properties=[cl.CONTEXT_PLATFORM, the.platform, 0], device_type=cl.DEVICE_TYPE_ALL
    ),
    **_counted("Context", "4.4", "context", the.context),
    "GetContextInfo": _call("4.4", param_name=cl.CONTEXT_DEVICES),
    "SetContextDestructorCallback": _call("4.4", pfn_notify=ignore),
    "CreateCommandQueue": _call("5.1"),
    "CreateCommandQueueWithProperties": _call("5.1"),
    "SetDefaultDeviceCommandQueue": _call("5.1", "device queues", command_queue=the.device_queue),
    "SetCommandQueueProperty": _call("5.1", properties=cl.QUEUE_PROFILING_ENABLE, enable=True),
    **_counted("CommandQueue", "5.1", "command_queue", the.queue),
    "GetCommandQueueInfo": _call("5.1", param_name=cl.QUEUE_CONTEXT),
    "CreateBuffer": _call("5.2", size=BUFFER_SIZE),
    "CreateBufferWithProperties": _call("5.2", size=BUFFER_SIZE),
    "CreateSubBuffer": _call(
        "5.2", buffer_create_type=cl.BUFFER_CREATE_TYPE_REGION, buffer_create_info=(0, 64)
    ),
    **{
        f"Enqueue{action}": _call("5.2")
        for verb in ("Read", "Write", "Copy")
        for action in (f"{verb}Buffer", f"{verb}BufferRect")
    },
    "EnqueueFillBuffer": _call("5.2"),
    "EnqueueMapBuffer": _call("5.2"),
    "CreateImage": _call("5.3", "images", image_desc=_FLAT),
    "CreateImageWithProperties": _call("5.3", "images", image_desc=_FLAT),
    "CreateImage2D": _call("5.3", "images", **_SIZES),
    "CreateImage3D": _call("5.3", "images", **_SIZES, image_depth=2),
    "GetSupportedImageFormats": _call(
        "5.3", flags=cl.MEM_READ_ONLY, image_type=cl.MEM_OBJECT_IMAGE2D, num_image_formats=[0]
    ),
    **{f"Enqueue{verb}Image": _call("5.3", "images") for verb in ("Read", "Write", "Copy")},
    "EnqueueCopyImageToBuffer": _call("5.3", "images"),
    "EnqueueCopyBufferToImage": _call("5.3", "images"),
    "EnqueueFillImage": _call("5.3", "images", fill_color=bytes(16)),
    "EnqueueMapImage": _call("5.3", "images", image_row_pitch=[0]),
    "GetImageInfo": _call("5.3", "images", param_name=cl.IMAGE_WIDTH),
    "CreatePipe": _call("5.4", "pipes", pipe_packet_size=4, pipe_max_packets=16),
    "GetPipeInfo": _call("5.4", "pipes", param_name=cl.PIPE_PACKET_SIZE),
    **_counted("MemObject", "5.5", "memobj", the.buffer),
    "SetMemObjectDestructorCallback": _call("5.5", pfn_notify=ignore),
    "EnqueueUnmapMemObject": _call("5.5", mapped_ptr=the.call("EnqueueMapBuffer")),
    "EnqueueMigrateMemObjects": _call("5.5", mem_objects=[the.buffer]),
    "GetMemObjectInfo": _call("5.5", param_name=cl.MEM_SIZE),
    "SVMAlloc": _call("5.6", "SVM", flags=cl.MEM_READ_WRITE, size=BUFFER_SIZE),
    "SVMFree": _call("5.6", "SVM", svm_pointer=the.svm),
    "EnqueueSVMFree": _call("5.6", "SVM", svm_pointers=[the.svm]),
    "EnqueueSVMMemcpy": _call("5.6", "SVM", dst_ptr=the.svm, src_ptr=the.host),
    "EnqueueSVMMemFill": _call("5.6", "SVM"),
    "EnqueueSVMMap": _call("5.6", "SVM", flags=cl.MAP_READ),
    "EnqueueSVMUnmap": _call("5.6", "SVM", svm_ptr=the.mapped_svm),
    "EnqueueSVMMigrateMem": _call("5.6", "SVM", svm_pointers=[the.svm]),
    "CreateSampler": _call(
        "5.7", "images", addressing_mode=cl.ADDRESS_CLAMP, filter_mode=cl.FILTER_NEAREST
    ),
    "CreateSamplerWithProperties": _call("5.7", "images"),
    **_counted("Sampler", "5.7", "sampler", the.sampler, "images"),
    "GetSamplerInfo": _call("5.7", "images", param_name=cl.SAMPLER_CONTEXT),
    "CreateProgramWithSource": _call("5.8", strings=[SOURCE]),
    "CreateProgramWithIL": _call("5.8", "SPIR-V", il=the.il, length=the.size_of(the.il)),
    "CreateProgramWithBinary": _call(
        "5.8", device_list=[the.device], lengths=[the.size_of(the.binary)], binaries=[the.binary]
    ),
    "CreateProgramWithBuiltInKernels": _call(
        "5.8", "built-in kernels", device_list=[the.device], kernel_names=the.built_in_kernel
    ),
    **_counted("Program", "5.8", "program", the.program),
    "SetProgramReleaseCallback": _call("5.8", pfn_notify=ignore),
    "SetProgramSpecializationConstant": _call(
        "5.8", "SPIR-V", program=the.il_program, spec_id=1, spec_size=4, spec_value=bytes(4)
    ),
    "BuildProgram": _call("5.8", program=the.unbuilt()),
    "CompileProgram": _call("5.8", program=the.unbuilt()),
    "LinkProgram": _call("5.8", input_programs=[the.compiled()]),
    "UnloadCompiler": _call("5.8"),
    "UnloadPlatformCompiler": _call("5.8"),
    "GetProgramInfo": _call("5.8", param_name=cl.PROGRAM_CONTEXT),
    "GetProgramBuildInfo": _call("5.8", param_name=cl.PROGRAM_BUILD_STATUS),
    "CreateKernel": _call("5.9", kernel_name="add"),
    "CreateKernelsInProgram": _call("5.9", num_kernels_ret=[0]),
    "CloneKernel": _call("5.9", source_kernel=the.kernel),
    **_counted("Kernel", "5.9", "kernel", the.kernel),
    "SetKernelArg": _call("5.9", arg_index=1, arg_size=4, arg_value=bytes(8)),
    "SetKernelArgSVMPointer": _call("5.9", "SVM", arg_value=the.svm),
    "SetKernelExecInfo": _call(
        "5.9",
        "SVM",
        param_name=cl.KERNEL_EXEC_INFO_SVM_PTRS,
        param_value_size=8,
        param_value=[the.svm],
    ),
    "GetKernelInfo": _call("5.9", param_name=cl.KERNEL_NUM_ARGS),
    "GetKernelArgInfo": _call("5.9", param_name=cl.KERNEL_ARG_NAME),
    "GetKernelWorkGroupInfo": _call("5.9", param_name=cl.KERNEL_WORK_GROUP_SIZE),
    "GetKernelSubGroupInfo": _call(
        "5.9",
        "sub-groups",
        param_name=cl.KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE,
        input_value_size=8,
        input_value=[32],
    ),
    "EnqueueNDRangeKernel": _call("5.10", work_dim=1, global_work_size=[16]),
    "EnqueueTask": _call("5.10"),
    "EnqueueNativeKernel": _call("5.10", "native kernels", user_func=ignore),
    "CreateUserEvent": _call("5.11"),
    "SetUserEventStatus": _call("5.11", event=the.gate, execution_status=cl.COMPLETE),
    "WaitForEvents": _call("5.11", event_list=[the.event]),
    "GetEventInfo": _call("5.11", event=the.event, param_name=cl.EVENT_CONTEXT),
    "SetEventCallback": _call("5.11", event=the.event, pfn_notify=ignore),
    **_counted("Event", "5.11", "event", the.event),
    "EnqueueMarker": _call("5.12", event=the.host),
    "EnqueueBarrier": _call("5.12"),
    "EnqueueWaitForEvents": _call("5.12", event_list=[the.event]),
    "EnqueueMarkerWithWaitList": _call("5.12"),
    "EnqueueBarrierWithWaitList": _call("5.12"),
    "GetEventProfilingInfo": _call("5.15", event=the.event, param_name=cl.PROFILING_COMMAND_END),
    "Flush": _call("5.16"),
    "Finish": _call("5.16"),
}
