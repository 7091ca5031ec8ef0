"""The device under test, and the optional features that it claims."""

import functools
import json
import os

import numpy as np
import pytest

from .binding import cl, out
from .platforms import NAME_VARIABLE
from .queries import query


@functools.cache
def platform():
    wanted, handles, count = os.environ[NAME_VARIABLE], out(count=32), out(np.uint32)
    cl.GetPlatformIDs(len(handles), handles, count)
    names = {handle: query("PLATFORM_NAME", handle) for handle in handles[: count[0]].tolist()}
    matches = [handle for handle, name in names.items() if wanted.lower() in name.lower()]
    assert matches, f"no platform's name has {wanted!r} in it: {list(names.values())}"
    return matches[0]


@functools.cache
def device():
    handle = out()
    cl.GetDeviceIDs(platform(), cl.DEVICE_TYPE_ALL, 1, handle, None)
    return int(handle[0])


@functools.cache
def limit(name):
    """The device's answer to the query `CL_DEVICE_name`."""
    return query("DEVICE_" + name, device())


_CLAIMS = {
    "OpenCL 3.1": lambda: limit("NUMERIC_VERSION") >= 3 << 22 | 1 << 12,
    "images": lambda: limit("IMAGE_SUPPORT"),
    "SVM": lambda: limit("SVM_CAPABILITIES"),
    "fine-grained SVM": lambda: limit("SVM_CAPABILITIES") & cl.DEVICE_SVM_FINE_GRAIN_BUFFER,
    "system SVM": lambda: limit("SVM_CAPABILITIES") & cl.DEVICE_SVM_FINE_GRAIN_SYSTEM,
    "SPIR-V": lambda: "SPIR-V" in limit("IL_VERSION"),
    "pipes": lambda: limit("PIPE_SUPPORT"),
    "device queues": lambda: limit("DEVICE_ENQUEUE_CAPABILITIES"),
    "sub-groups": lambda: limit("MAX_NUM_SUB_GROUPS"),
    "non-uniform groups": lambda: limit("NON_UNIFORM_WORK_GROUP_SUPPORT"),
    "native kernels": lambda: limit("EXECUTION_CAPABILITIES") & cl.EXEC_NATIVE_KERNEL,
    "built-in kernels": lambda: limit("BUILT_IN_KERNELS"),
    "timers": lambda: query("PLATFORM_HOST_TIMER_RESOLUTION", platform()),
    "partitions": lambda: limit("PARTITION_MAX_SUB_DEVICES") > 1,
    "out-of-order queues": lambda: (
        limit("QUEUE_ON_HOST_PROPERTIES") & cl.QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE
    ),
}


def has(feature):
    """`feature` is one of the names above, an extension, or an OpenCL C feature macro."""
    if feature.startswith("cl_"):
        return feature in limit("EXTENSIONS").split()
    if feature.startswith("__opencl_c"):
        return feature in dict(limit("OPENCL_C_FEATURES"))
    return bool(_CLAIMS[feature]())


def needs(*features):
    for feature in features:
        if not has(feature):
            pytest.skip(f"the device lacks {feature}")


if __name__ == "__main__":
    about = {key: query(f"PLATFORM_{key.upper()}", platform()) for key in ("name", "version")}
    print(json.dumps(about))
