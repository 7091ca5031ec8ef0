"""The errors of single entry points. Each row changes a valid call so that it breaks one rule."""

import collections

import pytest

from conformance.harness.binding import ImageDesc, cl
from conformance.harness.calls import BUFFER_SIZE, CALLS, SIDE, SOURCE, the
from conformance.harness.lab import fails_with
from conformance.harness.rules import case

ROWS = []
_ROWS_OF = collections.Counter()


def refuse(functions, codes, sentence, /, **changes):
    """Each of `functions` gives one of `codes`: several where the call must break several rules."""
    for function in functions.split():
        _ROWS_OF[function] += 1
        name = f"{function}-{_ROWS_OF[function]}-{codes.split()[0]}"
        section = CALLS[function].section
        rule = f"{sentence[:-1]} (cl{function}: CL_{' or CL_'.join(codes.split())})."
        ROWS.append(case(section, rule, function, codes.split(), changes, id=name))


def buffer_with(flags):
    return the.call("CreateBuffer", flags=flags)


def image_with(flags):
    return the.call("CreateImage", flags=flags)


def flat(**sizes):
    return ImageDesc(cl.MEM_OBJECT_IMAGE2D, **{"width": SIDE, "height": SIDE} | sizes)


UNKNOWN = 0x7FFF
UNKNOWN_BIT = 1 << 20
VALUE = "INVALID_VALUE"
OPERATION = "INVALID_OPERATION"

# fmt: off
# Platforms and devices
refuse("GetPlatformIDs GetDeviceIDs", VALUE, "A list to fill needs room for an entry.",
       num_entries=0)
refuse("GetPlatformIDs", VALUE, "The call must ask for the list or its length.", platforms=None)
refuse("GetDeviceIDs", VALUE, "The call must ask for the list or its length.", devices=None)
BY_TYPE = "GetDeviceIDs CreateContextFromType"
refuse(BY_TYPE, "INVALID_DEVICE_TYPE", "A device type is made of known bits.",
       device_type=UNKNOWN_BIT)
refuse(BY_TYPE, "DEVICE_NOT_FOUND", "Finding no device of a type is an error.",
       device_type=cl.DEVICE_TYPE_CUSTOM)
refuse("GetHostTimer GetDeviceAndHostTimer", VALUE, "The time needs a place.", host_timestamp=None)
refuse("GetDeviceAndHostTimer", VALUE, "The time needs a place.", device_timestamp=None)
refuse("CreateSubDevices", VALUE, "The scheme must be a known one.", properties=[UNKNOWN, 1, 0])
refuse("CreateSubDevices", VALUE, "The list must have room for all the parts.",
       num_devices=1, out_devices=the.host)
refuse("CreateSubDevices", "INVALID_DEVICE_PARTITION_COUNT", "Parts can't exceed the whole.",
       properties=[cl.DEVICE_PARTITION_BY_COUNTS, the.limit("MAX_COMPUTE_UNITS"), 1, 0, 0])
refuse("CreateSubDevices", "DEVICE_PARTITION_FAILED INVALID_DEVICE_PARTITION_COUNT",
       "No part is larger than the whole.",
       properties=[cl.DEVICE_PARTITION_EQUALLY, the.limit("MAX_COMPUTE_UNITS") + 1, 0])

# Contexts and queues
CONTEXTS = "CreateContext CreateContextFromType"
PLATFORM = [cl.CONTEXT_PLATFORM, the.platform]
refuse(CONTEXTS, "INVALID_PROPERTY", "A property must be known.",
       properties=[*PLATFORM, UNKNOWN, 1, 0])
refuse(CONTEXTS, "INVALID_PROPERTY", "A property may appear once.", properties=[*PLATFORM * 2, 0])
refuse(CONTEXTS, "INVALID_PLATFORM", "The platform property must name a platform.",
       properties=[cl.CONTEXT_PLATFORM, the.device, 0])
refuse("CreateContext", VALUE, "A context needs a list of devices.", num_devices=1, devices=None)
refuse("CreateContext", VALUE, "A context needs at least one device.", num_devices=0)
refuse("CreateContext", "INVALID_DEVICE", "All of the list must be devices.",
       devices=[the.device, the.context])
refuse("SetContextDestructorCallback SetMemObjectDestructorCallback SetEventCallback", VALUE,
       "The callback can't be NULL.", pfn_notify=None)
refuse("CreateCommandQueue", VALUE, "Queue properties are known bits.", properties=UNKNOWN_BIT)
QUEUE = "CreateCommandQueueWithProperties"
refuse(QUEUE, VALUE, "A property must be known.", properties=[UNKNOWN, 1, 0])
refuse(QUEUE, f"{VALUE} INVALID_QUEUE_PROPERTIES", "A queue on the device must be out of order.",
       properties=[cl.QUEUE_PROPERTIES, cl.QUEUE_ON_DEVICE, 0])
refuse("GetCommandQueueInfo", "INVALID_COMMAND_QUEUE", "Only a queue on the device has a size.",
       param_name=cl.QUEUE_SIZE)

# Buffers
BUFFERS = "CreateBuffer CreateBufferWithProperties"
IMAGES = "CreateImage CreateImageWithProperties CreateImage2D CreateImage3D"
MEMORY = f"{BUFFERS} {IMAGES}"
refuse(MEMORY, VALUE, "Kernels get one kind of access.", flags=cl.MEM_READ_ONLY | cl.MEM_WRITE_ONLY)
refuse(MEMORY, VALUE, "The host gets one kind of access.",
       flags=cl.MEM_HOST_READ_ONLY | cl.MEM_HOST_NO_ACCESS)
refuse(MEMORY, VALUE, "Memory flags are known bits.", flags=1 << 40)
refuse(MEMORY, VALUE, "Host memory is either used or copied.",
       flags=cl.MEM_USE_HOST_PTR | cl.MEM_COPY_HOST_PTR, host_ptr=the.host)
refuse(MEMORY, VALUE, "Host memory is either used or allocated.",
       flags=cl.MEM_USE_HOST_PTR | cl.MEM_ALLOC_HOST_PTR, host_ptr=the.host)
refuse(MEMORY, "INVALID_HOST_PTR", "Copying needs a host pointer.", flags=cl.MEM_COPY_HOST_PTR)
refuse(MEMORY, "INVALID_HOST_PTR", "A host pointer needs a flag that uses it.", host_ptr=the.host)
refuse(BUFFERS, "INVALID_BUFFER_SIZE", "A buffer can't be empty.", size=0)
refuse(BUFFERS, "INVALID_BUFFER_SIZE", "A buffer can't pass the device's limit.",
       size=the.limit("MAX_MEM_ALLOC_SIZE") + 1)
refuse("CreateBufferWithProperties CreateImageWithProperties", "INVALID_PROPERTY",
       "A property must be known.", properties=[UNKNOWN, 1, 0])
SUB = "CreateSubBuffer"
refuse(SUB, "INVALID_MEM_OBJECT", "A sub-buffer can't be divided again.", buffer=the.call(SUB))
refuse(SUB, "INVALID_MEM_OBJECT", "An image has no sub-buffers.", buffer=the.image)
refuse(SUB, VALUE, "A sub-buffer can't give kernels more access than its parent.",
       buffer=buffer_with(cl.MEM_READ_ONLY), flags=cl.MEM_READ_WRITE)
refuse(SUB, VALUE, "A sub-buffer can't give the host more access than its parent.",
       buffer=buffer_with(cl.MEM_HOST_NO_ACCESS), flags=cl.MEM_HOST_READ_ONLY)
refuse(SUB, VALUE, "A sub-buffer has no storage of its own.", flags=cl.MEM_ALLOC_HOST_PTR)
refuse(SUB, VALUE, "A sub-buffer is a region.", buffer_create_type=UNKNOWN)
refuse(SUB, VALUE, "The region must be given.", buffer_create_info=None)
refuse(SUB, VALUE, "The region lies inside the parent.", buffer_create_info=(0, BUFFER_SIZE + 1))
refuse(SUB, "INVALID_BUFFER_SIZE", "The region can't be empty.", buffer_create_info=(0, 0))
refuse(SUB, "MISALIGNED_SUB_BUFFER_OFFSET", "The region starts at the device's alignment.",
       buffer_create_info=(1, 16))
RANGES = "EnqueueReadBuffer EnqueueWriteBuffer EnqueueFillBuffer EnqueueMapBuffer"
RECTS = "EnqueueReadBufferRect EnqueueWriteBufferRect"
refuse(RANGES, VALUE, "The range lies inside the buffer.", offset=BUFFER_SIZE - 60)
refuse(RANGES, VALUE, "An offset can't wrap around into the buffer.", offset=2**64 - 32)
refuse(f"{RANGES} {RECTS}", "INVALID_MEM_OBJECT", "An image is not a buffer.", buffer=the.image)
refuse(f"EnqueueReadBuffer EnqueueWriteBuffer {RECTS} EnqueueReadImage EnqueueWriteImage", VALUE,
       "The host pointer can't be NULL.", ptr=None)
refuse("EnqueueReadBuffer EnqueueReadBufferRect EnqueueMapBuffer", OPERATION,
       "The host can't read what it may only write.", buffer=buffer_with(cl.MEM_HOST_WRITE_ONLY))
refuse("EnqueueWriteBuffer EnqueueWriteBufferRect", OPERATION,
       "The host can't write what it may only read.", buffer=buffer_with(cl.MEM_HOST_READ_ONLY))
refuse("EnqueueMapBuffer", OPERATION, "The host can't write what it may only read.",
       buffer=buffer_with(cl.MEM_HOST_READ_ONLY), map_flags=cl.MAP_WRITE)
refuse(RECTS, VALUE, "The box lies inside the buffer.", buffer_origin=(BUFFER_SIZE - 4, 0, 0))
refuse(RECTS, VALUE, "The origin must be given.", buffer_origin=None)
for side, functions in {"buffer": RECTS, "host": RECTS, "src": "EnqueueCopyBufferRect",
                        "dst": "EnqueueCopyBufferRect"}.items():
    row, slice = f"{side}_row_pitch", f"{side}_slice_pitch"
    refuse(functions, VALUE, "A row pitch holds a whole row.", **{row: 3})
    refuse(functions, VALUE, "A slice pitch holds all the rows.", **{row: 8, slice: 8})
    refuse(functions, VALUE, "A slice pitch is a whole number of rows.", **{row: 8, slice: 20})
refuse("EnqueueCopyBuffer", VALUE, "The source range lies inside.", src_offset=BUFFER_SIZE - 1)
refuse("EnqueueCopyBuffer EnqueueCopyImageToBuffer", VALUE, "The target range lies inside.",
       dst_offset=BUFFER_SIZE - 4)
refuse("EnqueueCopyBufferRect", VALUE, "The target box lies inside.",
       dst_origin=(0, BUFFER_SIZE, 0))
refuse("EnqueueCopyBuffer EnqueueCopyBufferRect", "MEM_COPY_OVERLAP",
       "A copy's source and target can't overlap.", dst_buffer=the.buffer)
refuse("EnqueueCopyBuffer", "MEM_COPY_OVERLAP", "Overlap is judged within the parent buffer.",
       src_buffer=the.call(SUB), dst_buffer=the.call(SUB))
FILLS = "EnqueueFillBuffer EnqueueSVMMemFill"
refuse(FILLS, VALUE, "A fill needs a pattern.", pattern=None)
refuse(FILLS, VALUE, "A pattern can't be empty.", pattern_size=0)
refuse(FILLS, VALUE, "A pattern's size is a power of two.", pattern_size=3, size=63)
refuse(FILLS, VALUE, "A pattern has at most 128 bytes.", pattern_size=256, size=256)
refuse(FILLS, VALUE, "A fill is a whole number of patterns.", size=62)
refuse("EnqueueFillBuffer", VALUE, "A fill starts at a multiple of the pattern's size.", offset=2)
refuse("EnqueueMapBuffer EnqueueSVMMap", VALUE, "A mapping can't be empty.", size=0)
MAPS = "EnqueueMapBuffer EnqueueMapImage"
refuse(MAPS, VALUE, "Map flags are known bits.", map_flags=UNKNOWN_BIT)
refuse(MAPS, VALUE, "A region that is invalidated can't also be read.",
       map_flags=cl.MAP_READ | cl.MAP_WRITE_INVALIDATE_REGION)
refuse("EnqueueUnmapMemObject", VALUE, "Only a mapped pointer can be unmapped.",
       mapped_ptr=the.host)
MIGRATE = "EnqueueMigrateMemObjects"
refuse(MIGRATE, VALUE, "There must be something to migrate.", mem_objects=None)
refuse(f"{MIGRATE} EnqueueSVMMigrateMem", VALUE, "Migration flags are known bits.",
       flags=UNKNOWN_BIT)
refuse(MIGRATE, "INVALID_MEM_OBJECT", "Only memory migrates.", mem_objects=[the.queue])
refuse(MIGRATE, "INVALID_CONTEXT", "Memory stays in its context.", mem_objects=[the.foreign.buffer])

# Images, samplers and pipes
FORMAT = "INVALID_IMAGE_FORMAT_DESCRIPTOR"
refuse(IMAGES, FORMAT, "An image needs a format.", image_format=None)
refuse(IMAGES, FORMAT, "The channel order must be known.", image_format=(UNKNOWN, cl.FLOAT))
refuse(IMAGES, FORMAT, "A packed type fixes the channels.",
       image_format=(cl.RGBA, cl.UNORM_SHORT_565))
DESCRIPTOR = "INVALID_IMAGE_DESCRIPTOR"
refuse("CreateImage", DESCRIPTOR, "An image needs a description.", image_desc=None)
refuse("CreateImage", DESCRIPTOR, "The image type must be known.",
       image_desc=ImageDesc(UNKNOWN, 8, 8))
refuse("CreateImage", DESCRIPTOR, "A pitch needs host memory.", image_desc=flat(row_pitch=64))
refuse("CreateImage", DESCRIPTOR, "A row pitch holds a whole row.", image_desc=flat(row_pitch=8),
       flags=cl.MEM_COPY_HOST_PTR, host_ptr=the.host)
refuse("CreateImage", DESCRIPTOR, "Core images have one sample.", image_desc=flat(num_samples=2))
refuse("CreateImage", f"INVALID_IMAGE_SIZE {DESCRIPTOR}", "No side is 0.", image_desc=flat(width=0))
refuse("CreateImage2D", "INVALID_IMAGE_SIZE", "An image can't pass the device's limit.",
       image_width=the.limit("IMAGE2D_MAX_WIDTH") + 1)
refuse("CreateImage3D", "INVALID_IMAGE_SIZE", "This call needs two slices or more.", image_depth=1)
FORMATS = "GetSupportedImageFormats"
refuse(FORMATS, VALUE, "The image type must be known.", image_type=cl.MEM_OBJECT_BUFFER)
refuse(FORMATS, VALUE, "A list to fill needs room for an entry.",
       num_entries=0, image_formats=the.host)
PIXELS = "EnqueueReadImage EnqueueWriteImage EnqueueFillImage EnqueueMapImage"
COPIES = "EnqueueCopyImage EnqueueCopyImageToBuffer EnqueueCopyBufferToImage"
BOXES = f"{PIXELS} {COPIES} {RECTS} EnqueueCopyBufferRect"
refuse(BOXES, VALUE, "The region must be given.", region=None)
refuse(BOXES, VALUE, "No side of a region is 0.", region=(4, 0, 1))
refuse(f"{PIXELS} {COPIES}", VALUE, "The region lies inside the image.", region=(SIDE + 1, 1, 1))
refuse(f"{PIXELS} {COPIES}", VALUE, "A region of a 2D image has depth 1.", region=(1, 1, 2))
refuse(PIXELS, VALUE, "An origin in a 2D image has z = 0.", origin=(0, 0, 1))
refuse(f"{PIXELS} GetImageInfo", "INVALID_MEM_OBJECT", "A buffer is not an image.",
       image=the.buffer)
refuse("EnqueueReadImage EnqueueMapImage", OPERATION, "The host can't read what it may only write.",
       image=image_with(cl.MEM_HOST_WRITE_ONLY))
refuse("EnqueueWriteImage", OPERATION, "The host can't write what it may only read.",
       image=image_with(cl.MEM_HOST_READ_ONLY))
refuse("EnqueueReadImage", VALUE, "A 2D image has no slice pitch.", slice_pitch=256)
refuse("EnqueueFillImage", VALUE, "A fill needs a colour.", fill_color=None)
refuse("EnqueueMapImage", VALUE, "The row pitch needs a place.", image_row_pitch=None)
refuse("EnqueueMapImage", VALUE, "The slice pitch of a 3D image needs a place.",
       image=the.call("CreateImage3D"))
refuse("EnqueueCopyImage", "IMAGE_FORMAT_MISMATCH", "A copy doesn't convert pixels.",
       dst_image=the.call("CreateImage", image_format=(cl.RGBA, cl.SIGNED_INT8)))
refuse("EnqueueCopyImage", "MEM_COPY_OVERLAP", "A copy's source and target can't overlap.",
       dst_image=the.image, dst_origin=(1, 1, 0))
refuse("EnqueueCopyBufferToImage", VALUE, "The source range lies inside.",
       src_offset=BUFFER_SIZE - 4)
refuse("CreateSampler", VALUE, "The addressing mode must be known.", addressing_mode=UNKNOWN)
refuse("CreateSampler", VALUE, "The filter must be known.", filter_mode=UNKNOWN)
refuse("CreateSamplerWithProperties", VALUE, "A property must be known.",
       sampler_properties=[UNKNOWN, 1, 0])
refuse("CreateSamplerWithProperties", VALUE, "A property may appear once.",
       sampler_properties=[*[cl.SAMPLER_FILTER_MODE, cl.FILTER_LINEAR] * 2, 0])
refuse("CreatePipe", "INVALID_PIPE_SIZE", "A packet can't be empty.", pipe_packet_size=0)

# Shared virtual memory
refuse("EnqueueSVMMemFill EnqueueSVMMap EnqueueSVMUnmap", VALUE, "The pointer can't be NULL.",
       svm_ptr=None)
refuse("EnqueueSVMMemFill", VALUE, "A fill starts aligned to its pattern.", svm_ptr=the.svm + 1)
refuse("EnqueueSVMMemcpy", VALUE, "The source can't be NULL.", src_ptr=None)
refuse("EnqueueSVMMemcpy", "MEM_COPY_OVERLAP", "Source and target can't overlap.",
       src_ptr=the.svm + 8)
refuse("EnqueueSVMFree EnqueueSVMMigrateMem", VALUE, "A count needs its list.",
       num_svm_pointers=1, svm_pointers=None)
refuse("SetKernelArgSVMPointer", "INVALID_ARG_INDEX", "The argument must exist.", arg_index=2)
refuse("SetKernelExecInfo", VALUE, "The setting must be known.", param_name=UNKNOWN)

# Programs
refuse("CreateProgramWithSource", VALUE, "There must be some source.", count=0)
refuse("CreateProgramWithSource", VALUE, "No piece of source is NULL.", strings=[SOURCE, None])
refuse("CreateProgramWithIL", VALUE, "A module can't be empty.", length=0)
refuse("CreateProgramWithIL", VALUE, "A module must be well formed.", il=bytes(64), length=64)
BINARY = "CreateProgramWithBinary"
refuse(BINARY, VALUE, "A binary can't be empty.", lengths=[0])
refuse(BINARY, VALUE, "A binary can't be NULL.", binaries=[None])
refuse(BINARY, "INVALID_BINARY", "A binary must be the device's own.",
       binaries=[b"?" * 99], lengths=[99])
BUILDS = "BuildProgram CompileProgram"
refuse(f"{BINARY} {BUILDS} LinkProgram", VALUE, "A count of devices needs its list.",
       num_devices=1, device_list=None)
refuse(f"{BINARY} {BUILDS} LinkProgram", "INVALID_DEVICE", "The devices are the context's.",
       device_list=[the.context])
refuse("CreateProgramWithBuiltInKernels", VALUE, "The kernel must be on offer.",
       kernel_names="none")
refuse("SetProgramSpecializationConstant", "INVALID_SPEC_ID", "The constant must exist.", spec_id=9)
refuse("SetProgramSpecializationConstant", VALUE, "The value has the constant's size.", spec_size=2)
refuse("SetProgramSpecializationConstant", "INVALID_PROGRAM", "Source has no such constants.",
       program=the.program)
refuse("BuildProgram", "INVALID_BUILD_OPTIONS", "An option must be known.", options="-cl-nonsense")
refuse("CompileProgram", "INVALID_COMPILER_OPTIONS", "An option must be known.",
       options="-cl-nonsense")
refuse("LinkProgram", "INVALID_LINKER_OPTIONS", "An option must be known.", options="-cl-nonsense")
refuse("LinkProgram", "INVALID_LINKER_OPTIONS", "Only a library can leave link options open.",
       options="-enable-link-options")
BROKEN = the.unbuilt("kernel void test() { not_declared = 1; }")
refuse("BuildProgram", "BUILD_PROGRAM_FAILURE", "Invalid source fails to build.", program=BROKEN)
refuse("CompileProgram", "COMPILE_PROGRAM_FAILURE", "Invalid source fails to compile.",
       program=BROKEN)
refuse(BUILDS, OPERATION, "A program with live kernels can't be built again.",
       program=the.query("KERNEL_PROGRAM", the.kernel))
refuse("CompileProgram", OPERATION, "Compiling needs source or IL.", program=the.call(BINARY))
refuse("CompileProgram", VALUE, "A count of headers needs its lists.", num_input_headers=1)
refuse("LinkProgram", VALUE, "There must be something to link.", input_programs=None)
refuse("LinkProgram", "INVALID_PROGRAM", "Only programs link.", input_programs=[the.queue])
refuse("LinkProgram", OPERATION, "Inputs are all compiled, or none is.",
       input_programs=[the.compiled(), the.unbuilt()])
refuse("LinkProgram", "LINK_PROGRAM_FAILURE", "A function that is called needs a definition.",
       input_programs=[the.compiled("int f(void); kernel void test(global int *p) { *p = f(); }")])
refuse("LinkProgram", "LINK_PROGRAM_FAILURE", "A function has one definition.",
       input_programs=[the.compiled(), the.compiled()])
EXECUTABLE = "INVALID_PROGRAM_EXECUTABLE"
refuse("CreateKernel CreateKernelsInProgram", EXECUTABLE, "Kernels come from a built program.",
       program=the.unbuilt())
refuse("GetProgramInfo", EXECUTABLE, "Only a built program can name its kernels.",
       program=the.unbuilt(), param_name=cl.PROGRAM_KERNEL_NAMES)

# Kernels
refuse("CreateKernel", "INVALID_KERNEL_NAME", "The kernel must exist.", kernel_name="subtract")
refuse("CreateKernel", VALUE, "The name can't be NULL.", kernel_name=None)
refuse("CreateKernelsInProgram", VALUE, "The list must have room for every kernel.",
       num_kernels=0, kernels=the.host)
ARGUMENT = "SetKernelArg"
HANDLE = {"arg_index": 0, "arg_size": 8}
LOCAL = the.kernel_of("kernel void test(local int *p) { *p = 1; }")
SAMPLING = the.kernel_of("kernel void test(read_only image2d_t image, sampler_t sampler) {}")
refuse(ARGUMENT, "INVALID_ARG_INDEX", "The argument must exist.", arg_index=2)
refuse(ARGUMENT, "INVALID_ARG_SIZE", "A value has the size of its type.", arg_size=8)
refuse(ARGUMENT, "INVALID_ARG_SIZE", "A buffer has the size of a handle.",
       arg_index=0, arg_value=[the.buffer])
refuse(ARGUMENT, "INVALID_ARG_VALUE", "A value can't be NULL.", arg_value=None)
refuse(ARGUMENT, "INVALID_ARG_VALUE", "Local memory has a size but no value.",
       kernel=LOCAL, arg_index=0)
refuse(ARGUMENT, "INVALID_MEM_OBJECT", "A pointer takes a buffer.", **HANDLE, arg_value=[the.queue])
refuse(ARGUMENT, "INVALID_MEM_OBJECT INVALID_ARG_VALUE", "An image argument takes an image.",
       **HANDLE, arg_value=[the.buffer], kernel=SAMPLING)
refuse(ARGUMENT, "INVALID_ARG_VALUE", "A kernel can't read a write-only image.",
       **HANDLE, arg_value=[image_with(cl.MEM_WRITE_ONLY)], kernel=SAMPLING)
refuse(ARGUMENT, "INVALID_SAMPLER", "A sampler argument takes a sampler.",
       arg_size=8, arg_value=[the.image], kernel=SAMPLING)
refuse("GetKernelArgInfo", "INVALID_ARG_INDEX", "The argument must exist.", arg_indx=2)
refuse("GetKernelWorkGroupInfo", VALUE, "Only a built-in kernel has a largest range.",
       param_name=cl.KERNEL_GLOBAL_WORK_SIZE)
refuse("GetKernelSubGroupInfo", VALUE, "This query needs a local size.", input_value=None)
LAUNCH = "EnqueueNDRangeKernel"
FIXED = the.kernel_of("kernel __attribute__((reqd_work_group_size(4, 1, 1))) void test() {}")
MOST = the.limit("MAX_WORK_GROUP_SIZE")
refuse(f"{LAUNCH} EnqueueTask", "INVALID_KERNEL_ARGS", "Every argument must be set.",
       kernel=the.call("CreateKernel"))
refuse(LAUNCH, "INVALID_WORK_DIMENSION", "A range has at least one dimension.", work_dim=0)
refuse(LAUNCH, "INVALID_WORK_DIMENSION", "A range has no more dimensions than the device.",
       work_dim=the.limit("MAX_WORK_ITEM_DIMENSIONS") + 1, global_work_size=[1] * 8)
refuse(LAUNCH, "INVALID_GLOBAL_OFFSET", "Every id fits in size_t.", global_work_offset=[2**64 - 2])
refuse(LAUNCH, "INVALID_WORK_GROUP_SIZE", "In OpenCL C 1.2, groups divide the range.",
       local_work_size=[5])
refuse(LAUNCH, "INVALID_WORK_GROUP_SIZE", "A group can't pass the device's limit.",
       work_dim=2, global_work_size=[MOST, 2], local_work_size=[MOST, 2])
refuse(LAUNCH, "INVALID_WORK_ITEM_SIZE INVALID_WORK_GROUP_SIZE", "A group's sides have limits.",
       global_work_size=[1 << 24], local_work_size=[1 << 24])
refuse(LAUNCH, "INVALID_WORK_GROUP_SIZE", "A required group size is binding.",
       kernel=FIXED, local_work_size=[8])
refuse("EnqueueTask", "INVALID_WORK_GROUP_SIZE", "A task is a group of one.", kernel=FIXED)
refuse(LAUNCH, "OUT_OF_RESOURCES", "A launch can't use more local memory than the device has.",
       kernel=the.kernel_of("kernel void test(local int *p) { *p = 1; }",
                            ("local", the.limit("LOCAL_MEM_SIZE") + 4096)))
NATIVE = "EnqueueNativeKernel"
refuse(NATIVE, VALUE, "The function can't be NULL.", user_func=None)
refuse(NATIVE, VALUE, "A size needs its arguments.", cb_args=8)
refuse(NATIVE, VALUE, "Arguments need their size.", args=the.host)
refuse(NATIVE, VALUE, "Buffers need their places.", args=the.host, cb_args=8, mem_list=[the.buffer])

# Events
STATUS = "SetUserEventStatus"
refuse(STATUS, "INVALID_EVENT", "Only a user event's status can be set.", event=the.event)
refuse(STATUS, VALUE, "A user event can only complete or fail.", execution_status=cl.RUNNING)
refuse(STATUS, OPERATION, "A user event's status is set once.", event=the.ended(cl.COMPLETE))
WAITS = "WaitForEvents EnqueueWaitForEvents"
refuse(WAITS, VALUE, "There must be something to wait for.", num_events=0)
refuse(WAITS, "INVALID_EVENT", "Only events can be waited for.", event_list=[the.event, the.buffer])
refuse(WAITS, "INVALID_CONTEXT", "The events share a context.",
       event_list=[the.event, the.foreign.event])
refuse("WaitForEvents", "EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST",
       "Waiting for an event that failed is an error.", event_list=[the.ended(-5)])
refuse("SetEventCallback", VALUE, "No callback marks the moment of queuing.",
       command_exec_callback_type=cl.QUEUED)
refuse("EnqueueMarker", VALUE, "A marker is of no use without its event.", event=None)
PROFILE = ("GetEventProfilingInfo", "PROFILING_INFO_NOT_AVAILABLE")
refuse(*PROFILE, "Times are kept only if the queue asks.", event=the.completed(the.new_queue()))
refuse(*PROFILE, "A user event has no times.", event=the.ended(cl.COMPLETE))
refuse(*PROFILE, "Times are known once the command is complete.",
       event=the.enqueue("EnqueueMarkerWithWaitList", event_wait_list=[the.gate]))
# fmt: on


@pytest.mark.parametrize(("function", "codes", "changes"), ROWS)
def test_error(lab, function, codes, changes):
    with fails_with(*codes):
        lab.call(function, **changes)
