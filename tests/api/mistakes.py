"""Every way to get a call wrong: the entry point, the error, and what differs from a valid call.

The last is a dict of arguments, or a function that makes one from the World.
"""

from clpy_runtime.api import *
from clpy_runtime.api._registry import ENTRY_POINTS
from tests.api.valid_calls import BY_PARAMETER, parameters

MISTAKES = []

# The calls of features that the device lacks, and how even a valid one fails.
REFUSED = {
    "clSetProgramReleaseCallback": CL_INVALID_OPERATION,
    "clCreateProgramWithBuiltInKernels": CL_INVALID_VALUE,
}
NEVER_FAIL = ("clGetExtensionFunctionAddressForPlatform",)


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
        and not (parameter == "command_queue" and name.startswith("clCommand"))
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
        " ".join(name for name in taking(handle).split() if "command_queue" in parameters(name)),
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
    " ".join(map(taking, ("blocking_read", "blocking_write", "blocking_map", "blocking_copy"))),
    CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
    made("event_wait_list", lambda w: [w.gate(-1)]),
)
wrong(taking("param_name"), CL_INVALID_VALUE, {"param_name": 0x7777})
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


BY_NAMES = CL_DEVICE_PARTITION_BY_NAMES_INTEL
EQUALLY, BY_COUNTS = CL_DEVICE_PARTITION_EQUALLY, CL_DEVICE_PARTITION_BY_COUNTS
wrong(
    "clCreateSubDevices",
    CL_INVALID_VALUE,
    *properties(None, [0], [EQUALLY, 0, 0], [EQUALLY, 1, 1], [BY_COUNTS, 1, 0, EQUALLY, 1, 0]),
    *properties([CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN, 1 << 9, 0]),
    *properties([BY_NAMES, 0], [BY_NAMES, 0, -1, EQUALLY, 1]),
    made("in_device", lambda w: w.halves.device),
)
wrong(
    "clCreateSubDevices",
    CL_DEVICE_PARTITION_FAILED,
    lambda w: {"properties": [EQUALLY, w.device.compute_units]},
    *properties([BY_NAMES, -1], [BY_NAMES, 0, 0, -1], [BY_NAMES, 9999, -1], [BY_NAMES, -2, -1]),
)
wrong(
    "clCreateSubDevices",
    CL_INVALID_DEVICE_PARTITION_COUNT,
    *properties([BY_COUNTS, 0, 0], [BY_COUNTS, -1], [BY_COUNTS, 1, 9999], [EQUALLY, 9999]),
)

CONTEXTS = "clCreateContext clCreateContextFromType"
SYNC = CL_CONTEXT_INTEROP_USER_SYNC
wrong(CONTEXTS, CL_INVALID_PROPERTY, *properties([CL_CONTEXT_MEMORY_INITIALIZE_KHR, 4]))
wrong(CONTEXTS, CL_INVALID_PROPERTY, *properties([7, 1], [SYNC, 2], [SYNC, 1, SYNC, 1], [SYNC]))
wrong(
    CONTEXTS,
    CL_INVALID_PLATFORM,
    *properties([CL_CONTEXT_PLATFORM, None], [CL_CONTEXT_PLATFORM, 8]),
)

for code, bits in [
    (CL_INVALID_VALUE, 1 << 20),
    (CL_INVALID_VALUE, CL_QUEUE_ON_DEVICE),
    (CL_INVALID_VALUE, CL_QUEUE_ON_DEVICE_DEFAULT),
]:
    wrong("clCreateCommandQueue clSetCommandQueueProperty", code, *properties(bits))
    wrong("clCreateCommandQueueWithProperties", code, *properties([CL_QUEUE_PROPERTIES, bits]))
wrong(
    "clCreateCommandQueueWithProperties",
    CL_INVALID_VALUE,
    *properties([7, 1], [CL_QUEUE_SIZE, 64], [CL_QUEUE_PROPERTIES, 0] * 2),
)
wrong("clGetCommandQueueInfo", CL_INVALID_COMMAND_QUEUE, {"param_name": CL_QUEUE_SIZE})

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
