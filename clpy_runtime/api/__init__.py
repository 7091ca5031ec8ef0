"""The OpenCL API, for Python: `from clpy_runtime.api import *`.

Each function has the name and the parameters that it has in C, less the counts and the pointers to
results. It takes Python values and NumPy arrays, returns its result, and raises `CLError` when it
fails. C programs reach these same functions through the ICD, so every rule of the spec is here,
once: a function validates its arguments, calls `core`, and returns.
docs/api.md has the conventions.
"""

import typing as _typing

from clpy_runtime.api import _registry, _tools

# "as" tells type checkers that a name is exported.
from clpy_runtime.api._absent import (
    clSetProgramReleaseCallback as clSetProgramReleaseCallback,
)
from clpy_runtime.api._buffer import (
    clCreateBuffer as clCreateBuffer,
    clCreateBufferWithProperties as clCreateBufferWithProperties,
    clCreateSubBuffer as clCreateSubBuffer,
    clEnqueueCopyBuffer as clEnqueueCopyBuffer,
    clEnqueueCopyBufferRect as clEnqueueCopyBufferRect,
    clEnqueueFillBuffer as clEnqueueFillBuffer,
    clEnqueueReadBuffer as clEnqueueReadBuffer,
    clEnqueueReadBufferRect as clEnqueueReadBufferRect,
    clEnqueueWriteBuffer as clEnqueueWriteBuffer,
    clEnqueueWriteBufferRect as clEnqueueWriteBufferRect,
)
from clpy_runtime.api._build import (
    clBuildProgram as clBuildProgram,
    clCompileProgram as clCompileProgram,
    clLinkProgram as clLinkProgram,
)
from clpy_runtime.api._context import (
    clCreateContext as clCreateContext,
    clCreateContextFromType as clCreateContextFromType,
    clGetContextInfo as clGetContextInfo,
    clReleaseContext as clReleaseContext,
    clRetainContext as clRetainContext,
    clSetContextDestructorCallback as clSetContextDestructorCallback,
)
from clpy_runtime.api._device import (
    clCreateSubDevices as clCreateSubDevices,
    clGetDeviceAndHostTimer as clGetDeviceAndHostTimer,
    clGetDeviceIDs as clGetDeviceIDs,
    clGetDeviceInfo as clGetDeviceInfo,
    clGetHostTimer as clGetHostTimer,
    clReleaseDevice as clReleaseDevice,
    clRetainDevice as clRetainDevice,
)
from clpy_runtime.api._errors import CLError as CLError
from clpy_runtime.api._event import (
    clCreateUserEvent as clCreateUserEvent,
    clGetEventInfo as clGetEventInfo,
    clGetEventProfilingInfo as clGetEventProfilingInfo,
    clReleaseEvent as clReleaseEvent,
    clRetainEvent as clRetainEvent,
    clSetEventCallback as clSetEventCallback,
    clSetUserEventStatus as clSetUserEventStatus,
    clWaitForEvents as clWaitForEvents,
)
from clpy_runtime.api._extensions import (
    clGetExtensionFunctionAddress as clGetExtensionFunctionAddress,
    clGetExtensionFunctionAddressForPlatform as clGetExtensionFunctionAddressForPlatform,
)
from clpy_runtime.api._il import (
    clCreateProgramWithIL as clCreateProgramWithIL,
    clSetProgramSpecializationConstant as clSetProgramSpecializationConstant,
)
from clpy_runtime.api._image import (
    ImageDesc as ImageDesc,
    clCreateImage as clCreateImage,
    clCreateImage2D as clCreateImage2D,
    clCreateImage3D as clCreateImage3D,
    clCreateImageWithProperties as clCreateImageWithProperties,
    clGetImageInfo as clGetImageInfo,
    clGetSupportedImageFormats as clGetSupportedImageFormats,
)
from clpy_runtime.api._image_commands import (
    clEnqueueCopyBufferToImage as clEnqueueCopyBufferToImage,
    clEnqueueCopyImage as clEnqueueCopyImage,
    clEnqueueCopyImageToBuffer as clEnqueueCopyImageToBuffer,
    clEnqueueFillImage as clEnqueueFillImage,
    clEnqueueReadImage as clEnqueueReadImage,
    clEnqueueWriteImage as clEnqueueWriteImage,
)
from clpy_runtime.api._info import (
    CL_MAKE_VERSION as CL_MAKE_VERSION,
    CL_VERSION_MAJOR as CL_VERSION_MAJOR,
    CL_VERSION_MINOR as CL_VERSION_MINOR,
    CL_VERSION_PATCH as CL_VERSION_PATCH,
    NameVersion as NameVersion,
)
from clpy_runtime.api._kernel import (
    clCloneKernel as clCloneKernel,
    clCreateKernel as clCreateKernel,
    clCreateKernelsInProgram as clCreateKernelsInProgram,
    clGetKernelArgInfo as clGetKernelArgInfo,
    clGetKernelInfo as clGetKernelInfo,
    clGetKernelSubGroupInfo as clGetKernelSubGroupInfo,
    clGetKernelWorkGroupInfo as clGetKernelWorkGroupInfo,
    clReleaseKernel as clReleaseKernel,
    clRetainKernel as clRetainKernel,
    clSetKernelArg as clSetKernelArg,
)
from clpy_runtime.api._launch import (
    clEnqueueNDRangeKernel as clEnqueueNDRangeKernel,
    clEnqueueNativeKernel as clEnqueueNativeKernel,
    clEnqueueTask as clEnqueueTask,
    clGetKernelSuggestedLocalWorkSize as clGetKernelSuggestedLocalWorkSize,
)
from clpy_runtime.api._mapping import (
    Mapping as Mapping,
    clEnqueueMapBuffer as clEnqueueMapBuffer,
    clEnqueueMapImage as clEnqueueMapImage,
    clEnqueueUnmapMemObject as clEnqueueUnmapMemObject,
)
from clpy_runtime.api._memory import (
    clEnqueueMigrateMemObjects as clEnqueueMigrateMemObjects,
    clGetMemObjectInfo as clGetMemObjectInfo,
    clReleaseMemObject as clReleaseMemObject,
    clRetainMemObject as clRetainMemObject,
    clSetMemObjectDestructorCallback as clSetMemObjectDestructorCallback,
)
from clpy_runtime.api._pipe import clCreatePipe as clCreatePipe, clGetPipeInfo as clGetPipeInfo
from clpy_runtime.api._platform import (
    clGetPlatformIDs as clGetPlatformIDs,
    clGetPlatformInfo as clGetPlatformInfo,
    clUnloadCompiler as clUnloadCompiler,
    clUnloadPlatformCompiler as clUnloadPlatformCompiler,
)
from clpy_runtime.api._program import (
    clCreateProgramWithBinary as clCreateProgramWithBinary,
    clCreateProgramWithBuiltInKernels as clCreateProgramWithBuiltInKernels,
    clCreateProgramWithSource as clCreateProgramWithSource,
    clGetProgramBuildInfo as clGetProgramBuildInfo,
    clGetProgramInfo as clGetProgramInfo,
    clReleaseProgram as clReleaseProgram,
    clRetainProgram as clRetainProgram,
)
from clpy_runtime.api._queue import (
    clCreateCommandQueue as clCreateCommandQueue,
    clCreateCommandQueueWithProperties as clCreateCommandQueueWithProperties,
    clEnqueueBarrier as clEnqueueBarrier,
    clEnqueueBarrierWithWaitList as clEnqueueBarrierWithWaitList,
    clEnqueueMarker as clEnqueueMarker,
    clEnqueueMarkerWithWaitList as clEnqueueMarkerWithWaitList,
    clEnqueueWaitForEvents as clEnqueueWaitForEvents,
    clFinish as clFinish,
    clFlush as clFlush,
    clGetCommandQueueInfo as clGetCommandQueueInfo,
    clReleaseCommandQueue as clReleaseCommandQueue,
    clRetainCommandQueue as clRetainCommandQueue,
    clSetCommandQueueProperty as clSetCommandQueueProperty,
    clSetDefaultDeviceCommandQueue as clSetDefaultDeviceCommandQueue,
)
from clpy_runtime.api._sampler import (
    clCreateSampler as clCreateSampler,
    clCreateSamplerWithProperties as clCreateSamplerWithProperties,
    clGetSamplerInfo as clGetSamplerInfo,
    clReleaseSampler as clReleaseSampler,
    clRetainSampler as clRetainSampler,
)
from clpy_runtime.api._svm import (
    clEnqueueSVMFree as clEnqueueSVMFree,
    clEnqueueSVMMap as clEnqueueSVMMap,
    clEnqueueSVMMemFill as clEnqueueSVMMemFill,
    clEnqueueSVMMemcpy as clEnqueueSVMMemcpy,
    clEnqueueSVMMigrateMem as clEnqueueSVMMigrateMem,
    clEnqueueSVMUnmap as clEnqueueSVMUnmap,
    clSVMAlloc as clSVMAlloc,
    clSVMFree as clSVMFree,
    clSetKernelArgDevicePointerEXT as clSetKernelArgDevicePointerEXT,
    clSetKernelArgSVMPointer as clSetKernelArgSVMPointer,
    clSetKernelExecInfo as clSetKernelExecInfo,
)
from clpy_runtime.core.address import Address as Address
from clpy_runtime.core.command_buffer import (
    CommandBuffer as CommandBuffer,
    MutableCommand as MutableCommand,
)
from clpy_runtime.core.constants import *
from clpy_runtime.core.context import Context as Context
from clpy_runtime.core.device import Device as Device, Platform as Platform
from clpy_runtime.core.event import Event as Event
from clpy_runtime.core.image import Image as Image
from clpy_runtime.core.image_formats import ImageFormat as ImageFormat
from clpy_runtime.core.kernel import Kernel as Kernel
from clpy_runtime.core.memory import Buffer as Buffer, MemObject as MemObject
from clpy_runtime.core.program import Program as Program
from clpy_runtime.core.queue import CommandQueue as CommandQueue
from clpy_runtime.core.pipe import Pipe as Pipe
from clpy_runtime.core.device_queue import DeviceQueue as DeviceQueue
from clpy_runtime.core.sampler import Sampler as Sampler
from clpy_runtime.core.semaphore import Semaphore as Semaphore

if _typing.TYPE_CHECKING:
    from clpy_runtime.api._on_demand import *
else:

    def __getattr__(name):
        """`import *` comes here too, when it looks for `__all__`."""
        if name == "__all__" or not name.startswith("_"):
            __dir__()
        if name not in globals():
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return globals()[name]

    def __dir__():
        names = vars(_registry.load_extensions())
        globals().update({name: names[name] for name in names if not name.startswith("_")})
        return list(globals())


_tools.start_those_asked_for()
