"""Events: in a queue that is out of order, only they say what follows what."""

import numpy as np
from common import session

from clpy_runtime import api as cl


def is_complete(event: cl.Event) -> bool:
    return cl.clGetEventInfo(event, cl.CL_EVENT_COMMAND_EXECUTION_STATUS) == cl.CL_COMPLETE


with session(cl.CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) as s:
    value = s.buffer(np.array([1], np.int32))
    double = s.kernel("kernel void twice(global int *x) { *x *= 2; }", value)
    add = s.kernel("kernel void add(global int *x) { *x += 10; }", value)

    gate = s.own(cl.clCreateUserEvent(s.context))
    doubled = s.own(cl.clEnqueueTask(s.queue, double, [gate], event=True))
    added = s.own(cl.clEnqueueTask(s.queue, add, event=True))

    cl.clWaitForEvents([added])
    print("added:", is_complete(added), "doubled:", is_complete(doubled))
    cl.clSetUserEventStatus(gate, cl.CL_COMPLETE)
    cl.clWaitForEvents([doubled])
    print("(1 + 10) * 2 =", *s.integers(value, 1))
