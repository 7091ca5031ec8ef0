"""The part of the API that few programs use. It is imported when one of its names is asked for."""

from clpy_runtime.api._command_buffer import (
    clCommandBarrierWithWaitListKHR as clCommandBarrierWithWaitListKHR,
)
from clpy_runtime.api._command_buffer import clCommandCopyBufferKHR as clCommandCopyBufferKHR
from clpy_runtime.api._command_buffer import (
    clCommandCopyBufferRectKHR as clCommandCopyBufferRectKHR,
)
from clpy_runtime.api._command_buffer import (
    clCommandCopyBufferToImageKHR as clCommandCopyBufferToImageKHR,
)
from clpy_runtime.api._command_buffer import clCommandCopyImageKHR as clCommandCopyImageKHR
from clpy_runtime.api._command_buffer import (
    clCommandCopyImageToBufferKHR as clCommandCopyImageToBufferKHR,
)
from clpy_runtime.api._command_buffer import clCommandFillBufferKHR as clCommandFillBufferKHR
from clpy_runtime.api._command_buffer import clCommandFillImageKHR as clCommandFillImageKHR
from clpy_runtime.api._command_buffer import clCommandNDRangeKernelKHR as clCommandNDRangeKernelKHR
from clpy_runtime.api._command_buffer import clCommandSVMMemcpyKHR as clCommandSVMMemcpyKHR
from clpy_runtime.api._command_buffer import clCommandSVMMemFillKHR as clCommandSVMMemFillKHR
from clpy_runtime.api._command_buffer import clCreateCommandBufferKHR as clCreateCommandBufferKHR
from clpy_runtime.api._command_buffer import clEnqueueCommandBufferKHR as clEnqueueCommandBufferKHR
from clpy_runtime.api._command_buffer import (
    clFinalizeCommandBufferKHR as clFinalizeCommandBufferKHR,
)
from clpy_runtime.api._command_buffer import clGetCommandBufferInfoKHR as clGetCommandBufferInfoKHR
from clpy_runtime.api._command_buffer import clReleaseCommandBufferKHR as clReleaseCommandBufferKHR
from clpy_runtime.api._command_buffer import clRetainCommandBufferKHR as clRetainCommandBufferKHR
from clpy_runtime.api._mutable_dispatch import MutableDispatchConfig as MutableDispatchConfig
from clpy_runtime.api._mutable_dispatch import (
    clGetMutableCommandInfoKHR as clGetMutableCommandInfoKHR,
)
from clpy_runtime.api._mutable_dispatch import (
    clUpdateMutableCommandsKHR as clUpdateMutableCommandsKHR,
)
from clpy_runtime.api._semaphore import (
    clCreateSemaphoreWithPropertiesKHR as clCreateSemaphoreWithPropertiesKHR,
)
from clpy_runtime.api._semaphore import clEnqueueSignalSemaphoresKHR as clEnqueueSignalSemaphoresKHR
from clpy_runtime.api._semaphore import clEnqueueWaitSemaphoresKHR as clEnqueueWaitSemaphoresKHR
from clpy_runtime.api._semaphore import clGetSemaphoreInfoKHR as clGetSemaphoreInfoKHR
from clpy_runtime.api._semaphore import clReleaseSemaphoreKHR as clReleaseSemaphoreKHR
from clpy_runtime.api._semaphore import clRetainSemaphoreKHR as clRetainSemaphoreKHR
from clpy_runtime.api._usm import clDeviceMemAllocINTEL as clDeviceMemAllocINTEL
from clpy_runtime.api._usm import clEnqueueMemAdviseINTEL as clEnqueueMemAdviseINTEL
from clpy_runtime.api._usm import clEnqueueMemcpyINTEL as clEnqueueMemcpyINTEL
from clpy_runtime.api._usm import clEnqueueMemFillINTEL as clEnqueueMemFillINTEL
from clpy_runtime.api._usm import clEnqueueMemsetINTEL as clEnqueueMemsetINTEL
from clpy_runtime.api._usm import clEnqueueMigrateMemINTEL as clEnqueueMigrateMemINTEL
from clpy_runtime.api._usm import clGetMemAllocInfoINTEL as clGetMemAllocInfoINTEL
from clpy_runtime.api._usm import clHostMemAllocINTEL as clHostMemAllocINTEL
from clpy_runtime.api._usm import clMemBlockingFreeINTEL as clMemBlockingFreeINTEL
from clpy_runtime.api._usm import clMemFreeINTEL as clMemFreeINTEL
from clpy_runtime.api._usm import clSetKernelArgMemPointerINTEL as clSetKernelArgMemPointerINTEL
from clpy_runtime.api._usm import clSharedMemAllocINTEL as clSharedMemAllocINTEL
