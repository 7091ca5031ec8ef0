"""More of `mistakes`: unified shared memory."""

from clpy_runtime.api import *
from tests.api.mistakes import made, properties, wrong
from tests.api.mistakes_with_memory import HOST, shared

FOR_DEVICES = "clDeviceMemAllocINTEL clSharedMemAllocINTEL"
ALLOCATORS = f"clHostMemAllocINTEL {FOR_DEVICES}"
FLAGS, ON_HOST = CL_MEM_ALLOC_FLAGS_INTEL, CL_MEM_ALLOC_INITIAL_PLACEMENT_HOST_INTEL
ON_BOTH = ON_HOST | CL_MEM_ALLOC_INITIAL_PLACEMENT_DEVICE_INTEL


def unified(parameter, offset=0):
    return made(parameter, lambda w: clHostMemAllocINTEL(w.context, None, 8) + offset)


wrong(FOR_DEVICES, CL_INVALID_DEVICE, made("device", lambda w: w.halves.device))
wrong(ALLOCATORS, CL_INVALID_VALUE, {"alignment": 48}, {"alignment": -1})
wrong(ALLOCATORS, CL_INVALID_BUFFER_SIZE, {"size": 0}, {"size": 1 << 60})
wrong(ALLOCATORS, CL_INVALID_PROPERTY, *properties([7, 1], [FLAGS, 8], [FLAGS, ON_BOTH]))
wrong(
    "clHostMemAllocINTEL clDeviceMemAllocINTEL", CL_INVALID_PROPERTY, *properties([FLAGS, ON_HOST])
)
wrong(
    "clMemFreeINTEL clMemBlockingFreeINTEL",
    CL_INVALID_VALUE,
    unified("ptr", 4),
    shared("ptr"),
    {"ptr": HOST},
    made("ptr", lambda w: clHostMemAllocINTEL(w.other.context, None, 8)),
)
wrong("clSVMFree", CL_INVALID_VALUE, unified("svm_pointer"))
wrong("clSetKernelArgMemPointerINTEL", CL_INVALID_ARG_VALUE, {"arg_index": 1})
wrong(
    "clEnqueueMemFillINTEL clEnqueueMemsetINTEL clEnqueueMemcpyINTEL",
    CL_INVALID_VALUE,
    unified("dst_ptr"),
)
wrong("clEnqueueMemcpyINTEL", CL_MEM_COPY_OVERLAP, {"dst_ptr": HOST, "src_ptr": HOST[15:]})
wrong("clEnqueueMemcpyINTEL", CL_OUT_OF_RESOURCES, {"src_ptr": Address(8)})
wrong(
    "clEnqueueMemcpyINTEL",
    CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
    made("event_wait_list", lambda w: [w.gate(-1)]),
)
wrong("clEnqueueMigrateMemINTEL clEnqueueMemAdviseINTEL", CL_INVALID_VALUE, unified("ptr"))
