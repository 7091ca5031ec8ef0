"""The mistakes of pipes, of queues on the device, and of hints for queues."""

from clpy_runtime.api import *
from tests.api.mistakes import made, properties, released, wrong
from tests.api.mistakes_with_command_buffers import UPDATE, updating

ON_DEVICE = CL_QUEUE_ON_DEVICE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE
CREATE = "clCreateCommandQueueWithProperties"
TAKER = "kernel void k(read_only pipe int line, queue_t queue) {}"
PARENT = "kernel void k() { enqueue_kernel(get_default_queue(), 0, ndrange_1D(1), ^{}); }"


def argument(index, make):
    def change(w):
        kernel = w.kernel(TAKER, options="-cl-std=CL2.0")
        return {"kernel": kernel, "arg_index": index, "arg_value": make(w)}

    return change


wrong(
    "clCreatePipe",
    CL_INVALID_VALUE,
    *({"flags": each} for each in (CL_MEM_READ_ONLY, CL_MEM_HOST_READ_ONLY, CL_MEM_USE_HOST_PTR)),
    {"properties": [0]},
)
wrong(
    "clCreatePipe",
    CL_INVALID_PIPE_SIZE,
    *({name: size} for name in ("pipe_packet_size", "pipe_max_packets") for size in (0, 1 << 32)),
)
wrong(
    "clCreatePipe",
    CL_MEM_OBJECT_ALLOCATION_FAILURE,
    {"pipe_packet_size": 1 << 20, "pipe_max_packets": 1 << 31},
)
wrong("clGetPipeInfo", CL_INVALID_MEM_OBJECT, made("pipe", lambda w: w.buffer()), {"pipe": None})
wrong(
    "clEnqueueReadBuffer",
    CL_INVALID_MEM_OBJECT,
    made("buffer", lambda w: clCreatePipe(w.context, 0, 4, 4)),
)
wrong(
    "clSetKernelArg",
    CL_INVALID_MEM_OBJECT,
    argument(0, lambda w: w.buffer()),
    argument(0, lambda w: None),
)

wrong(
    "clCreateCommandQueue clSetCommandQueueProperty",
    CL_INVALID_QUEUE_PROPERTIES,
    *properties(ON_DEVICE),
)
wrong(
    CREATE,
    CL_INVALID_VALUE,
    *properties([CL_QUEUE_PROPERTIES, ON_DEVICE, CL_QUEUE_SIZE, 1 << 30]),
    *properties([CL_QUEUE_PRIORITY_KHR, 0], [CL_QUEUE_THROTTLE_KHR, 3]),
)
wrong(
    CREATE,
    CL_INVALID_QUEUE_PROPERTIES,
    *properties([CL_QUEUE_PROPERTIES, ON_DEVICE, CL_QUEUE_PRIORITY_KHR, CL_QUEUE_PRIORITY_LOW_KHR]),
    *properties([CL_QUEUE_PROPERTIES, ON_DEVICE, CL_QUEUE_THROTTLE_KHR, CL_QUEUE_THROTTLE_LOW_KHR]),
)
wrong(
    "clSetDefaultDeviceCommandQueue",
    CL_INVALID_COMMAND_QUEUE,
    made("command_queue", lambda w: w.queue),
    made("command_queue", lambda w: w.other.device_queue()),
)
wrong(
    "clFinish clFlush clEnqueueMarker clEnqueueNDRangeKernel",
    CL_INVALID_COMMAND_QUEUE,
    made("command_queue", lambda w: w.device_queue()),
)
wrong(
    "clRetainCommandQueue clReleaseCommandQueue clGetCommandQueueInfo",
    CL_INVALID_COMMAND_QUEUE,
    made("command_queue", lambda w: released(w.device_queue())),
)
wrong(
    "clSetKernelArg",
    CL_INVALID_DEVICE_QUEUE,
    argument(1, lambda w: w.queue),
    argument(1, lambda w: None),
    argument(1, lambda w: w.other.device_queue()),
)
wrong(
    UPDATE,
    CL_INVALID_DEVICE_QUEUE,
    updating(TAKER, "-cl-std=CL2.0", arg_list=[(1, None)]),
)
wrong(
    "clCommandNDRangeKernelKHR",
    CL_INVALID_OPERATION,
    made("kernel", lambda w: w.kernel(PARENT, options="-cl-std=CL2.0")),
)
