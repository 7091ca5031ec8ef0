"""Rules that hold alike for many entry points, tried on each of them."""

import contextlib
import re

import pytest

from conformance.harness.binding import Error, cl
from conformance.harness.calls import CALLS, the
from conformance.harness.device import has
from conformance.harness.header import PROTOTYPES
from conformance.harness.lab import fails_with, status
from conformance.harness.queries import query
from conformance.harness.rules import case

INVALID_HANDLE = {
    "cl_platform_id": "INVALID_PLATFORM",
    "cl_device_id": "INVALID_DEVICE",
    "cl_context": "INVALID_CONTEXT",
    "cl_command_queue": "INVALID_COMMAND_QUEUE",
    "cl_mem": "INVALID_MEM_OBJECT",
    "cl_sampler": "INVALID_SAMPLER",
    "cl_program": "INVALID_PROGRAM",
    "cl_kernel": "INVALID_KERNEL",
    "cl_event": "INVALID_EVENT",
}
# A platform may refuse these outright: they were withdrawn, or no longer have a use.
WITHDRAWN = ("SetCommandQueueProperty", "SetProgramReleaseCallback")
RETURN_NO_CODE = ("SVMAlloc", "SVMFree", "GetExtensionFunctionAddressForPlatform")
NULL_IS_ALLOWED = ("GetKernelWorkGroupInfo-device", "GetKernelSubGroupInfo-device")
COMMAND_TYPES = {
    "NDRangeKernel": ["NDRANGE_KERNEL"],
    "Task": ["TASK", "NDRANGE_KERNEL"],
    "SVMMemFill": ["SVM_MEMFILL"],
    "MarkerWithWaitList": ["MARKER"],
    "BarrierWithWaitList": ["BARRIER"],
}


def parameters(function):
    return dict(PROTOTYPES[function].parameters)


def each(functions, sentence):
    rows = [case(CALLS[name].section, sentence.format(name), name, id=name) for name in functions]
    return pytest.mark.parametrize("function", rows)


def blocking_flag(function):
    return [name for name in parameters(function) if name.startswith("blocking_")]


ENQUEUES = [name for name in CALLS if "event_wait_list" in parameters(name)]


@each(CALLS, "cl{} succeeds when its arguments are valid.")
def test_a_valid_call_succeeds(lab, function):
    try:
        result = lab.call(function)
    except Error as error:
        assert function in WITHDRAWN and error.name == "INVALID_OPERATION", error
    else:
        returns_object = PROTOTYPES[function].result not in ("cl_int", "void")
        assert bool(result) == returns_object or "ExtensionFunction" in function


@pytest.mark.parametrize(
    ("function", "parameter", "code"),
    [
        case(
            call.section,
            f"cl{function} gives CL_{code} if {parameter} is NULL or another kind of object.",
            *(function, parameter, code),
            id=f"{function}-{parameter}",
        )
        for function, call in CALLS.items()
        for parameter, type in parameters(function).items()
        if (code := INVALID_HANDLE.get(type)) and function not in WITHDRAWN + RETURN_NO_CODE
    ],
)
def test_a_bad_handle_is_refused(lab, function, parameter, code):
    if code != "INVALID_PLATFORM" and f"{function}-{parameter}" not in NULL_IS_ALLOWED:
        with fails_with(code):
            lab.call(function, **{parameter: None})
    with fails_with(code):
        lab.call(function, **{parameter: the.queue if code == "INVALID_CONTEXT" else the.context})


@pytest.mark.parametrize(
    ("function", "parameter"),
    [
        case(
            CALLS[function].section,
            f"cl{function} gives CL_INVALID_CONTEXT if {parameter} isn't of the queue's context.",
            *(function, parameter),
            id=f"{function}-{parameter}",
        )
        for function in ENQUEUES
        for parameter, type in parameters(function).items()
        if type in ("cl_mem", "cl_kernel")
    ],
)
def test_an_object_of_another_context_is_refused(lab, function, parameter):
    kind = parameter.rpartition("_")[2].replace("memobj", "buffer")
    changes = {"mapped_ptr": the.foreign.call("EnqueueMapBuffer")} if "Unmap" in function else {}
    with fails_with("INVALID_CONTEXT"):
        lab.call(function, **{parameter: getattr(the.foreign, kind)}, **changes)


@each(ENQUEUES, "The wait list of cl{} must match its count and hold only events.")
def test_a_malformed_wait_list_is_refused(lab, function):
    for count, events in [(1, None), (0, [the.event]), (1, [None]), (1, [the.buffer])]:
        with fails_with("INVALID_EVENT_WAIT_LIST"):
            lab.call(function, num_events_in_wait_list=count, event_wait_list=events)


@each(ENQUEUES, "cl{} can wait only for events of the queue's own context.")
def test_an_event_of_another_context_is_refused(lab, function):
    with fails_with("INVALID_CONTEXT"):
        lab.call(function, event_wait_list=[the.foreign.event])


@each(ENQUEUES, "The command of cl{} waits for its list, and its event says what it is.")
def test_a_command_waits_for_its_list(lab, function):
    not_blocking = dict.fromkeys(blocking_flag(function), False)
    event = lab.enqueue(function, event_wait_list=[the.gate], **not_blocking)
    cl.Flush(lab.queue)
    assert status(event) in (cl.QUEUED, cl.SUBMITTED)
    cl.SetUserEventStatus(lab.gate, cl.COMPLETE)
    cl.WaitForEvents(1, [event])
    assert status(event) == cl.COMPLETE
    assert query("EVENT_COMMAND_QUEUE", event) == lab.queue
    action = function.removeprefix("Enqueue")
    names = COMMAND_TYPES.get(action, [re.sub(r"(?<=.)(?=[A-Z][a-z])", "_", action).upper()])
    assert query("EVENT_COMMAND_TYPE", event) in [getattr(cl, f"COMMAND_{n}") for n in names]


@each(filter(blocking_flag, ENQUEUES), "A blocking cl{} reports an event that failed in its list.")
def test_a_blocking_call_reports_a_failed_event(lab, function):
    with fails_with("EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST"):
        lab.call(function, event_wait_list=[the.ended(-1)])


@each(
    [name for name in CALLS if name.startswith("Get") and "param_name" in parameters(name)],
    "cl{} gives CL_INVALID_VALUE for a query that it doesn't know.",
)
def test_an_unknown_query_is_refused(lab, function):
    with fails_with("INVALID_VALUE"):
        lab.call(function, param_name=0x7FFF)


@each(
    [name for name in CALLS if {"pfn_notify", "user_data"} <= parameters(name).keys()],
    "cl{} gives CL_INVALID_VALUE for user_data without a callback.",
)
def test_user_data_needs_a_callback(lab, function):
    excused = ["INVALID_OPERATION"] * (function in WITHDRAWN)
    with fails_with("INVALID_VALUE", *excused):
        lab.call(function, pfn_notify=None, user_data=the.host)


# What a device without the feature is given, in place of objects that it can't make.
_STAND_INS = {
    **dict.fromkeys(("svm_ptr", "dst_ptr", "arg_value"), the.host),
    "svm_pointers": [the.host],
    "command_queue": the.queue,
    "pipe": the.buffer,
    "program": the.program,
}


@each(
    [
        name
        for name, call in CALLS.items()
        if call.feature not in (None, "images", "partitions", "built-in kernels")
        and name not in RETURN_NO_CODE
    ],
    "cl{} gives CL_INVALID_OPERATION exactly when the device lacks its optional feature.",
)
def test_an_optional_call_agrees_with_the_devices_claim(lab, function):
    if has(CALLS[function].feature):
        expectation, changes = contextlib.nullcontext(), {}
    else:
        # No object can be a pipe or an IL program there, so those errors apply as well.
        others = {"GetPipeInfo": "INVALID_MEM_OBJECT"}
        others["SetProgramSpecializationConstant"] = "INVALID_PROGRAM"
        expectation = fails_with("INVALID_OPERATION", others.get(function, "INVALID_OPERATION"))
        changes = {name: _STAND_INS[name] for name in parameters(function) if name in _STAND_INS}
        if function == "SetKernelExecInfo":
            changes["param_value"] = [the.host.ctypes.data]
    with expectation:
        lab.call_anyway(function, **changes)


@each(
    [name for name in CALLS if name.startswith("Retain") and name != "RetainDevice"],
    "cl{} adds one to the reference count, and the matching release takes it away.",
)
def test_retain_and_release_move_the_count(lab, function):
    kind = function.removeprefix("Retain")
    prefix = {"CommandQueue": "QUEUE", "MemObject": "MEM"}.get(kind, kind.upper())
    maker = {
        "MEM": "CreateBuffer",
        "PROGRAM": "CreateProgramWithSource",
        "EVENT": "CreateUserEvent",
    }
    handle = lab.call(maker.get(prefix, f"Create{kind}"))
    counts = [query(f"{prefix}_REFERENCE_COUNT", handle)]
    for step in (function, f"Release{kind}"):
        getattr(cl, step)(handle)
        counts.append(query(f"{prefix}_REFERENCE_COUNT", handle))
    assert counts == [1, 2, 1]
