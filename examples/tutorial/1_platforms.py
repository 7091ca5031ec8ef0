"""Platforms, devices and contexts."""

from clpy_runtime import api as cl

(platform,) = cl.clGetPlatformIDs()
(device,) = cl.clGetDeviceIDs(platform, cl.CL_DEVICE_TYPE_ALL)
print("platform:", cl.clGetPlatformInfo(platform, cl.CL_PLATFORM_NAME))
print("largest work-group:", cl.clGetDeviceInfo(device, cl.CL_DEVICE_MAX_WORK_GROUP_SIZE))

with cl.clCreateContext(None, [device, device]) as context:
    print("devices in the context:", cl.clGetContextInfo(context, cl.CL_CONTEXT_NUM_DEVICES))

try:
    cl.clCreateContext(None, [])
except cl.CLError as error:
    print(error)
