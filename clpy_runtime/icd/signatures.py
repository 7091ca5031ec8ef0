"""The dispatch table: each C function, in the order of its slot, and the kinds of its parameters.

A kind covers one C parameter or a few that belong together, and `kinds` says how it is converted.
After a colon comes the parameter's name, where an error message needs it. `-` is a parameter of an
extension that we lack.
"""

from typing import NamedTuple

_TABLE = """
clGetPlatformIDs ids:platforms
clGetPlatformInfo object info
clGetDeviceIDs object ulong ids:devices
clGetDeviceInfo object info
clCreateContext context_properties objects:devices context_callback created
clCreateContextFromType context_properties ulong context_callback created
clRetainContext object
clReleaseContext object
clGetContextInfo object info
clCreateCommandQueue object object ulong created
clRetainCommandQueue object
clReleaseCommandQueue object
clGetCommandQueueInfo object info
clSetCommandQueueProperty object ulong uint old_value
clCreateBuffer object ulong size address created
clCreateImage2D object ulong format size size size address created
clCreateImage3D object ulong format size size size size size address created
clRetainMemObject object
clReleaseMemObject object
clGetSupportedImageFormats object ulong uint formats
clGetMemObjectInfo object info
clGetImageInfo object info
clCreateSampler object uint uint uint created
clRetainSampler object
clReleaseSampler object
clGetSamplerInfo object info
clCreateProgramWithSource object sources created
clCreateProgramWithBinary object binaries created
clRetainProgram object
clReleaseProgram object
clBuildProgram object objects:device_list string callback
clUnloadCompiler
clGetProgramInfo object info
clGetProgramBuildInfo object object info
clCreateKernel object string created
clCreateKernelsInProgram object new_objects:kernels
clRetainKernel object
clReleaseKernel object
clSetKernelArg object uint kernel_argument
clGetKernelInfo object info
clGetKernelWorkGroupInfo object object info
clWaitForEvents objects:event_list
clGetEventInfo object info
clRetainEvent object
clReleaseEvent object
clGetEventProfilingInfo object info
clFlush object
clFinish object
clEnqueueReadBuffer object object uint size size address wait event
clEnqueueWriteBuffer object object uint size size address wait event
clEnqueueCopyBuffer object object object size size size wait event
clEnqueueReadImage object object uint origin:a1 size3 size size address wait event
clEnqueueWriteImage object object uint origin:a1 size3 size size address wait event
clEnqueueCopyImage object object object origin:a1 origin:a2 size3 wait event
clEnqueueCopyImageToBuffer object object object origin:a1 size3 size wait event
clEnqueueCopyBufferToImage object object object size origin:a2 size3 wait event
clEnqueueMapBuffer object object uint ulong size size wait mapped
clEnqueueMapImage object object uint ulong origin:a1 size3 pitches wait mapped
clEnqueueUnmapMemObject object object address wait event
clEnqueueNDRangeKernel object object range local_size wait event
clEnqueueTask object object wait event
clEnqueueNativeKernel object native_call wait event
clEnqueueMarker object required_event
clEnqueueWaitForEvents object objects:event_list
clEnqueueBarrier object
clGetExtensionFunctionAddress function_name
clCreateFromGLBuffer - - - created
clCreateFromGLTexture2D - - - - - created
clCreateFromGLTexture3D - - - - - created
clCreateFromGLRenderbuffer - - - created
clGetGLObjectInfo
clGetGLTextureInfo
clEnqueueAcquireGLObjects
clEnqueueReleaseGLObjects
clGetGLContextInfoKHR
clGetDeviceIDsFromD3D10KHR
clCreateFromD3D10BufferKHR - - - created
clCreateFromD3D10Texture2DKHR - - - - created
clCreateFromD3D10Texture3DKHR - - - - created
clEnqueueAcquireD3D10ObjectsKHR
clEnqueueReleaseD3D10ObjectsKHR
clSetEventCallback object int event_callback
clCreateSubBuffer object ulong uint region created
clSetMemObjectDestructorCallback object callback
clCreateUserEvent object created
clSetUserEventStatus object int
clEnqueueReadBufferRect object object uint size3 size3 size3 size size size size address wait event
clEnqueueWriteBufferRect object object uint size3 size3 size3 size size size size address wait event
clEnqueueCopyBufferRect object object object size3 size3 size3 size size size size wait event
clCreateSubDevicesEXT
clRetainDeviceEXT
clReleaseDeviceEXT
clCreateEventFromGLsyncKHR - - created
clCreateSubDevices object partition new_objects:out_devices
clRetainDevice object
clReleaseDevice object
clCreateImage object ulong format description address created
clCreateProgramWithBuiltInKernels object objects:device_list string created
clCompileProgram object objects:device_list string headers callback
clLinkProgram object objects:device_list string objects:input_programs callback created
clUnloadPlatformCompiler object
clGetKernelArgInfo object uint info
clEnqueueFillBuffer object object pattern size size wait event
clEnqueueFillImage object image_and_color origin:a1 size3 wait event
clEnqueueMigrateMemObjects object objects:mem_objects ulong wait event
clEnqueueMarkerWithWaitList object wait event
clEnqueueBarrierWithWaitList object wait event
clGetExtensionFunctionAddressForPlatform object function_name
clCreateFromGLTexture - - - - - created
clGetDeviceIDsFromD3D11KHR
clCreateFromD3D11BufferKHR - - - created
clCreateFromD3D11Texture2DKHR - - - - created
clCreateFromD3D11Texture3DKHR - - - - created
clCreateFromDX9MediaSurfaceKHR - - - - - created
clEnqueueAcquireD3D11ObjectsKHR
clEnqueueReleaseD3D11ObjectsKHR
clGetDeviceIDsFromDX9MediaAdapterKHR
clEnqueueAcquireDX9MediaSurfacesKHR
clEnqueueReleaseDX9MediaSurfacesKHR
clCreateFromEGLImageKHR - - - - - created
clEnqueueAcquireEGLObjectsKHR
clEnqueueReleaseEGLObjectsKHR
clCreateEventFromEGLSyncKHR - - - created
clCreateCommandQueueWithProperties object object properties created
clCreatePipe object ulong uint uint properties created
clGetPipeInfo object info
clSVMAlloc object ulong size uint allocation
clSVMFree object address
clEnqueueSVMFree object addresses:svm_pointers free_callback wait event
clEnqueueSVMMemcpy object uint address address size wait event
clEnqueueSVMMemFill object address pattern size wait event
clEnqueueSVMMap object uint ulong address size wait event
clEnqueueSVMUnmap object address wait event
clCreateSamplerWithProperties object properties created
clSetKernelArgSVMPointer object uint address
clSetKernelExecInfo object uint value
clGetKernelSubGroupInfoKHR object object sub_group_info
clCloneKernel object created
clCreateProgramWithIL object blob created
clEnqueueSVMMigrateMem object svm_ranges ulong wait event
clGetDeviceAndHostTimer object timestamps
clGetHostTimer object timestamp
clGetKernelSubGroupInfo object object sub_group_info
clSetDefaultDeviceCommandQueue object object object
clSetProgramReleaseCallback object callback
clSetProgramSpecializationConstant object uint value
clCreateBufferWithProperties object properties ulong size address created
clCreateImageWithProperties object properties ulong format description address created
clSetContextDestructorCallback object callback
clGetKernelSuggestedLocalWorkSize object object range suggestion
clCreateCommandBufferKHR objects:queues properties created
clFinalizeCommandBufferKHR object
clRetainCommandBufferKHR object
clReleaseCommandBufferKHR object
clGetCommandBufferInfoKHR object info
clEnqueueCommandBufferKHR objects:queues object wait event
clCommandBarrierWithWaitListKHR recording recorded
clCommandCopyBufferKHR recording object object size size size recorded
clCommandCopyBufferRectKHR recording object object size3 size3 size3 size size size size recorded
clCommandCopyBufferToImageKHR recording object object size origin:a4 size3 recorded
clCommandCopyImageKHR recording object object origin:a3 origin:a4 size3 recorded
clCommandCopyImageToBufferKHR recording object object origin:a3 size3 size recorded
clCommandFillBufferKHR recording object pattern size size recorded
clCommandFillImageKHR recording image_and_color origin:a3 size3 recorded
clCommandNDRangeKernelKHR recording object range local_size recorded
clCommandSVMMemcpyKHR recording address address size recorded
clCommandSVMMemFillKHR recording address pattern size recorded
clUpdateMutableCommandsKHR object updates
clGetMutableCommandInfoKHR object info
clHostMemAllocINTEL object properties size uint allocated
clDeviceMemAllocINTEL object object properties size uint allocated
clSharedMemAllocINTEL object object properties size uint allocated
clMemFreeINTEL object address
clMemBlockingFreeINTEL object address
clGetMemAllocInfoINTEL object address info
clSetKernelArgMemPointerINTEL object uint address
clEnqueueMemFillINTEL object address pattern size wait event
clEnqueueMemsetINTEL object address int size wait event
clEnqueueMemcpyINTEL object uint address address size wait event
clEnqueueMigrateMemINTEL object address size ulong wait event
clEnqueueMemAdviseINTEL object address size uint wait event
clCreateSemaphoreWithPropertiesKHR object semaphore_properties created
clEnqueueWaitSemaphoresKHR object semaphores wait event
clEnqueueSignalSemaphoresKHR object semaphores wait event
clGetSemaphoreInfoKHR object info
clReleaseSemaphoreKHR object
clRetainSemaphoreKHR object
clGetSemaphoreHandleForTypeKHR
clSetKernelArgDevicePointerEXT object uint address
clIcdGetFunctionAddressForPlatformKHR object function_name
clIcdSetPlatformDispatchDataKHR object address
"""

ALIASES = {"clGetKernelSubGroupInfoKHR": "clGetKernelSubGroupInfo"}


class Signature(NamedTuple):
    name: str
    parameters: tuple[str, ...]


SIGNATURES = [
    Signature(name, tuple(parameters))
    for name, *parameters in map(str.split, _TABLE.strip().splitlines())
]
