"""A recording call can go wrong in every way that its clEnqueue* counterpart can, and more."""

from clpy_runtime.api import *
from tests.api import mistakes_with_memory, mistakes_with_programs  # noqa: F401 (they add theirs)
from tests.api.mistakes import MISTAKES, made, properties, released, taking, wrong
from tests.api.valid_calls import parameters
from tests.api.world import ADD

RECORDING = taking("sync_point_wait_list")
UPDATE = "clUpdateMutableCommandsKHR"
LAUNCH = "clCommandNDRangeKernelKHR"
OF_QUEUES = (
    CL_INVALID_COMMAND_QUEUE,
    CL_INVALID_EVENT_WAIT_LIST,
    CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
    CL_INVALID_CONTEXT,
    CL_INVALID_MEM_OBJECT,
)


def recorded(change):
    """The same mistake, for a command-buffer of the queue that it names."""

    def make(w):
        given = dict(change(w) if callable(change) else change)
        if queue := given.pop("command_queue", None):
            given["command_buffer"] = w.command_buffer(queue)
        return given

    return make


for name in RECORDING.split():
    counterpart = name.replace("clCommand", "clEnqueue").removesuffix("KHR")
    for other, code, change in list(MISTAKES):
        is_found_later = (code, name) == (CL_OUT_OF_RESOURCES, "clCommandSVMMemcpyKHR")
        if other == counterpart and code not in OF_QUEUES and not is_found_later:
            wrong(name, code, recorded(change))
    for handle in parameters(name).keys() & {"buffer", "src_buffer", "image", "src_image"}:
        is_buffer = "buffer" in handle
        other = (lambda w: w.other.buffer()) if is_buffer else (lambda w: w.other.image())
        wrong(name, CL_INVALID_CONTEXT, made(handle, other))

wrong(LAUNCH, CL_INVALID_CONTEXT, made("kernel", lambda w: w.other.kernel()))
wrong(
    taking("command_buffer"),
    CL_INVALID_COMMAND_BUFFER_KHR,
    made("command_buffer", lambda w: released(w.command_buffer())),
    made("command_buffer", lambda w: w.queue),
)
wrong(
    f"{RECORDING} clFinalizeCommandBufferKHR",
    CL_INVALID_OPERATION,
    made("command_buffer", lambda w: w.dispatch().buffer),
)
wrong(RECORDING, CL_INVALID_COMMAND_QUEUE, made("command_queue", lambda w: w.queue))
wrong(RECORDING, CL_INVALID_SYNC_POINT_WAIT_LIST_KHR, {"sync_point_wait_list": [1]})
wrong(f"{RECORDING} clCreateCommandBufferKHR", CL_INVALID_VALUE, *properties([0x7777, 0]))
wrong(RECORDING.replace(LAUNCH, ""), CL_INVALID_VALUE, {"mutable_handle": True})
wrong(
    LAUNCH,
    CL_INVALID_VALUE,
    *properties(
        [CL_MUTABLE_DISPATCH_UPDATABLE_FIELDS_KHR, 32], [CL_MUTABLE_DISPATCH_ASSERTS_KHR, 1]
    ),
)
wrong("clCreateCommandBufferKHR", CL_INVALID_VALUE, *properties([CL_COMMAND_BUFFER_FLAGS_KHR, 4]))

wrong(taking("queues"), CL_INVALID_VALUE, made("queues", lambda w: [w.queue, w.queue]))
wrong(taking("queues"), CL_INVALID_COMMAND_QUEUE, {"queues": [None]})
wrong("clEnqueueCommandBufferKHR", CL_INVALID_CONTEXT, made("queues", lambda w: [w.other.queue]))
wrong(
    "clEnqueueCommandBufferKHR",
    CL_INVALID_DEVICE,
    lambda w: {
        "command_buffer": w.halves.command_buffer(),
        "queues": [w.halves.new_queue(device=w.halves.devices[1])],
    },
)
wrong(
    f"clEnqueueCommandBufferKHR {UPDATE}",
    CL_INVALID_OPERATION,
    made("command_buffer", lambda w: w.command_buffer()),
)
wrong(
    "clEnqueueCommandBufferKHR",
    CL_INVALID_OPERATION,
    made("command_buffer", lambda w: w.dispatch(w.kernel()).buffer),
)
wrong("clGetMutableCommandInfoKHR", CL_INVALID_MUTABLE_COMMAND_KHR, {"command": None})


def without_code(w):
    def refuse(*_, **__):
        raise OSError("no more libraries can be loaded")

    command = w.dispatch()
    command.kernel.program.executables[0].load = refuse
    return command.buffer


wrong("clEnqueueCommandBufferKHR", CL_OUT_OF_RESOURCES, made("command_buffer", without_code))


def updating(kernel=None, options=None, recording=(), **changes):
    """Values that are functions are made from the World."""

    def make(w):
        command = w.dispatch(kernel and w.kernel(kernel, options=options), *recording)
        made = {name: each(w) if callable(each) else each for name, each in changes.items()}
        config = MutableDispatchConfig(command)._replace(**made)
        return {"command_buffer": command.buffer, "configs": [config]}

    return make


def immutable(w):
    buffer = clCreateCommandBufferKHR([w.queue])
    clFinalizeCommandBufferKHR(buffer)
    return buffer


def with_a_released_argument(w):
    buffer = w.buffer()
    command = w.dispatch(w.kernel(ADD, buffer, 1))
    clReleaseMemObject(buffer)
    return {"command_buffer": command.buffer, "configs": [MutableDispatchConfig(command)]}


ONLY_ARGUMENTS = [CL_MUTABLE_DISPATCH_UPDATABLE_FIELDS_KHR, CL_MUTABLE_DISPATCH_ARGUMENTS_KHR]
for code, *changes in [
    (CL_INVALID_VALUE, {"config_types": [5]}, {"configs": [None]}),
    (CL_INVALID_VALUE, updating(exec_info_list=[(0, True)])),
    (CL_INVALID_MUTABLE_COMMAND_KHR, updating(command=None)),
    (CL_INVALID_MUTABLE_COMMAND_KHR, updating(command=lambda w: w.dispatch())),
    (CL_INVALID_OPERATION, made("command_buffer", immutable), updating(work_dim=2)),
    (CL_INVALID_OPERATION, updating(recording=[ONLY_ARGUMENTS], global_work_offset=0)),
    (CL_INVALID_OPERATION, updating(ADD, "-cl-std=CL2.0", local_work_size=5)),
    (CL_INVALID_ARG_INDEX, updating(arg_list=[(2, 0)])),
    (CL_INVALID_ARG_SIZE, updating(arg_list=[(1, b"12")])),
    (CL_INVALID_ARG_VALUE, updating(arg_svm_list=[(1, None)])),
    (CL_INVALID_MEM_OBJECT, updating(arg_list=[(0, 0xBAD)])),
    (CL_INVALID_CONTEXT, updating(arg_list=lambda w: [(0, w.other.buffer())])),
    (CL_INVALID_SAMPLER, updating("kernel void k(sampler_t s) {}", arg_list=[(0, None)])),
    (CL_INVALID_KERNEL_ARGS, with_a_released_argument),
    (CL_INVALID_WORK_DIMENSION, updating(global_work_size=(4, 4))),
    (CL_INVALID_GLOBAL_WORK_SIZE, updating(global_work_size=1 << 64)),
    (CL_INVALID_GLOBAL_OFFSET, updating(global_work_offset=2**64 - 1)),
    (CL_INVALID_WORK_ITEM_SIZE, updating(local_work_size=1 << 20)),
    (CL_INVALID_WORK_GROUP_SIZE, updating(local_work_size=5)),
    (
        CL_OUT_OF_RESOURCES,
        updating("kernel void k(local int *p) {}", arg_list=[(0, None, 1 << 30)]),
    ),
]:
    wrong(UPDATE, code, *changes)
