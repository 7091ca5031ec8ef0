"""More of `mistakes`: semaphores."""

from clpy_runtime.api import *
from tests.api.mistakes import made, released, taking, wrong
from tests.api.valid_calls import BINARY, new_semaphore

CREATE, COMMANDS = "clCreateSemaphoreWithPropertiesKHR", taking("sema_objects")
DEVICES = CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR

wrong(CREATE, CL_INVALID_VALUE, {"sema_props": None}, {"sema_props": [0]})
wrong(
    CREATE,
    CL_INVALID_PROPERTY,
    *({"sema_props": each} for each in ([7, 1], BINARY * 2, BINARY[:1], [BINARY[0], 2])),
    made("context", lambda w: w.halves.context),
)
wrong(
    CREATE,
    CL_INVALID_DEVICE,
    {"sema_props": [*BINARY, DEVICES, 0]},
    made("sema_props", lambda w: [*BINARY, DEVICES, w.device, w.device]),
    made("sema_props", lambda w: [*BINARY, DEVICES, w.halves.device]),
)
wrong(
    taking("sema_object"),
    CL_INVALID_SEMAPHORE_KHR,
    made("sema_object", lambda w: released(new_semaphore(w))),
)
wrong(COMMANDS, CL_INVALID_VALUE, {"sema_objects": []})
wrong(COMMANDS, CL_INVALID_SEMAPHORE_KHR, {"sema_objects": [None]})
wrong(COMMANDS, CL_INVALID_CONTEXT, made("sema_objects", lambda w: [new_semaphore(w.other)]))
wrong(COMMANDS, CL_INVALID_COMMAND_QUEUE, made("sema_objects", lambda w: [new_semaphore(w.halves)]))
wrong(
    COMMANDS,
    CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
    made("event_wait_list", lambda w: [w.gate(-1)]),
)
