"""Every `clGet*Info` query with the C type of its answer, and `query`, which asks and decodes."""

import numpy as np

from .binding import cl, out

DTYPES = {
    "cl_int": np.dtype(np.int32),
    "cl_uint": np.dtype(np.uint32),
    "cl_bool": np.dtype(np.uint32),
    "cl_ulong": np.dtype(np.uint64),
    "size_t": np.dtype(np.uintp),
    "pointer": np.dtype(np.uintp),
    "char": np.dtype(np.uint8),
    "uchar": np.dtype(np.uint8),
    "cl_name_version": np.dtype([("version", np.uint32), ("name", "S64")]),
}
_WIDTHS = " ".join(
    f"{kind}_VECTOR_WIDTH_{type}"
    for kind in ("PREFERRED", "NATIVE")
    for type in ("CHAR", "SHORT", "INT", "LONG", "HALF", "FLOAT", "DOUBLE")
)

# function: (prefix, {type: names}). A name that starts with CL_ doesn't take the prefix.
_TABLE = {
    "GetPlatformInfo": ("PLATFORM_", {
        "char[]": "PROFILE VERSION NAME VENDOR EXTENSIONS",
        "cl_uint": "NUMERIC_VERSION",
        "cl_ulong": "HOST_TIMER_RESOLUTION",
        "cl_name_version[]": "EXTENSIONS_WITH_VERSION",
    }),
    "GetDeviceInfo": ("DEVICE_", {
        "cl_uint": f"""VENDOR_ID MAX_COMPUTE_UNITS MAX_WORK_ITEM_DIMENSIONS {_WIDTHS}
            MAX_CLOCK_FREQUENCY ADDRESS_BITS MAX_READ_IMAGE_ARGS MAX_WRITE_IMAGE_ARGS
            MAX_READ_WRITE_IMAGE_ARGS MAX_SAMPLERS MEM_BASE_ADDR_ALIGN MIN_DATA_TYPE_ALIGN_SIZE
            GLOBAL_MEM_CACHE_TYPE GLOBAL_MEM_CACHELINE_SIZE MAX_CONSTANT_ARGS LOCAL_MEM_TYPE
            PARTITION_MAX_SUB_DEVICES REFERENCE_COUNT IMAGE_PITCH_ALIGNMENT
            IMAGE_BASE_ADDRESS_ALIGNMENT QUEUE_ON_DEVICE_PREFERRED_SIZE QUEUE_ON_DEVICE_MAX_SIZE
            MAX_ON_DEVICE_QUEUES MAX_ON_DEVICE_EVENTS MAX_PIPE_ARGS PIPE_MAX_ACTIVE_RESERVATIONS
            PIPE_MAX_PACKET_SIZE PREFERRED_PLATFORM_ATOMIC_ALIGNMENT
            PREFERRED_GLOBAL_ATOMIC_ALIGNMENT PREFERRED_LOCAL_ATOMIC_ALIGNMENT MAX_NUM_SUB_GROUPS
            NUMERIC_VERSION""",
        "cl_bool": """IMAGE_SUPPORT ERROR_CORRECTION_SUPPORT ENDIAN_LITTLE AVAILABLE
            COMPILER_AVAILABLE LINKER_AVAILABLE HOST_UNIFIED_MEMORY PREFERRED_INTEROP_USER_SYNC
            SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS NON_UNIFORM_WORK_GROUP_SUPPORT PIPE_SUPPORT
            WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT GENERIC_ADDRESS_SPACE_SUPPORT""",
        "cl_ulong": """TYPE MAX_MEM_ALLOC_SIZE SINGLE_FP_CONFIG DOUBLE_FP_CONFIG
            GLOBAL_MEM_CACHE_SIZE GLOBAL_MEM_SIZE MAX_CONSTANT_BUFFER_SIZE LOCAL_MEM_SIZE
            EXECUTION_CAPABILITIES QUEUE_PROPERTIES QUEUE_ON_HOST_PROPERTIES
            QUEUE_ON_DEVICE_PROPERTIES PARTITION_AFFINITY_DOMAIN SVM_CAPABILITIES
            ATOMIC_MEMORY_CAPABILITIES ATOMIC_FENCE_CAPABILITIES DEVICE_ENQUEUE_CAPABILITIES""",
        "size_t": """MAX_WORK_GROUP_SIZE IMAGE2D_MAX_WIDTH IMAGE2D_MAX_HEIGHT IMAGE3D_MAX_WIDTH
            IMAGE3D_MAX_HEIGHT IMAGE3D_MAX_DEPTH IMAGE_MAX_BUFFER_SIZE IMAGE_MAX_ARRAY_SIZE
            MAX_PARAMETER_SIZE PROFILING_TIMER_RESOLUTION PRINTF_BUFFER_SIZE
            MAX_GLOBAL_VARIABLE_SIZE GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE
            PREFERRED_WORK_GROUP_SIZE_MULTIPLE""",
        "size_t[]": "MAX_WORK_ITEM_SIZES PARTITION_PROPERTIES PARTITION_TYPE",
        "pointer": "PLATFORM PARENT_DEVICE",
        "char[]": """NAME VENDOR CL_DRIVER_VERSION PROFILE VERSION OPENCL_C_VERSION EXTENSIONS
            BUILT_IN_KERNELS IL_VERSION LATEST_CONFORMANCE_VERSION_PASSED""",
        "cl_name_version[]": """EXTENSIONS_WITH_VERSION ILS_WITH_VERSION OPENCL_C_ALL_VERSIONS
            BUILT_IN_KERNELS_WITH_VERSION OPENCL_C_FEATURES""",
    }),
    "GetContextInfo": ("CONTEXT_", {
        "cl_uint": "REFERENCE_COUNT NUM_DEVICES", "pointer[]": "DEVICES", "size_t[]": "PROPERTIES",
    }),
    "GetCommandQueueInfo": ("QUEUE_", {
        "pointer": "CONTEXT DEVICE DEVICE_DEFAULT", "cl_uint": "REFERENCE_COUNT SIZE",
        "cl_ulong": "PROPERTIES", "cl_ulong[]": "PROPERTIES_ARRAY",
    }),
    "GetMemObjectInfo": ("MEM_", {
        "cl_uint": "TYPE MAP_COUNT REFERENCE_COUNT", "cl_ulong": "FLAGS", "size_t": "SIZE OFFSET",
        "pointer": "HOST_PTR CONTEXT ASSOCIATED_MEMOBJECT", "cl_bool": "USES_SVM_POINTER",
        "cl_ulong[]": "PROPERTIES",
    }),
    "GetImageInfo": ("IMAGE_", {
        "size_t": "ELEMENT_SIZE ROW_PITCH SLICE_PITCH WIDTH HEIGHT DEPTH ARRAY_SIZE",
        "cl_uint[]": "FORMAT", "pointer": "BUFFER", "cl_uint": "NUM_MIP_LEVELS NUM_SAMPLES",
    }),
    "GetPipeInfo": ("PIPE_", {"cl_uint": "PACKET_SIZE MAX_PACKETS", "size_t[]": "PROPERTIES"}),
    "GetSamplerInfo": ("SAMPLER_", {
        "cl_uint": "REFERENCE_COUNT ADDRESSING_MODE FILTER_MODE", "pointer": "CONTEXT",
        "cl_bool": "NORMALIZED_COORDS", "cl_ulong[]": "PROPERTIES",
    }),
    "GetProgramInfo": ("PROGRAM_", {
        "cl_uint": "REFERENCE_COUNT NUM_DEVICES", "pointer": "CONTEXT", "size_t": "NUM_KERNELS",
        "pointer[]": "DEVICES BINARIES", "char[]": "SOURCE KERNEL_NAMES", "uchar[]": "IL",
        "size_t[]": "BINARY_SIZES",
        "cl_bool": "SCOPE_GLOBAL_CTORS_PRESENT SCOPE_GLOBAL_DTORS_PRESENT",
    }),
    "GetProgramBuildInfo": ("PROGRAM_", {
        "cl_int": "BUILD_STATUS", "char[]": "BUILD_OPTIONS BUILD_LOG", "cl_uint": "BINARY_TYPE",
        "size_t": "BUILD_GLOBAL_VARIABLE_TOTAL_SIZE",
    }),
    "GetKernelInfo": ("KERNEL_", {
        "char[]": "FUNCTION_NAME ATTRIBUTES", "cl_uint": "NUM_ARGS REFERENCE_COUNT",
        "pointer": "CONTEXT PROGRAM",
    }),
    "GetKernelArgInfo": ("KERNEL_ARG_", {
        "cl_uint": "ADDRESS_QUALIFIER ACCESS_QUALIFIER", "char[]": "TYPE_NAME NAME",
        "cl_ulong": "TYPE_QUALIFIER",
    }),
    "GetKernelWorkGroupInfo": ("KERNEL_", {
        "size_t": "WORK_GROUP_SIZE PREFERRED_WORK_GROUP_SIZE_MULTIPLE",
        "size_t[]": "COMPILE_WORK_GROUP_SIZE GLOBAL_WORK_SIZE",
        "cl_ulong": "LOCAL_MEM_SIZE PRIVATE_MEM_SIZE",
    }),
    "GetKernelSubGroupInfo": ("KERNEL_", {
        "size_t": """MAX_SUB_GROUP_SIZE_FOR_NDRANGE SUB_GROUP_COUNT_FOR_NDRANGE MAX_NUM_SUB_GROUPS
            COMPILE_NUM_SUB_GROUPS LOCAL_SIZE_FOR_SUB_GROUP_COUNT""",
    }),
    "GetEventInfo": ("EVENT_", {
        "pointer": "COMMAND_QUEUE CONTEXT", "cl_uint": "COMMAND_TYPE REFERENCE_COUNT",
        "cl_int": "COMMAND_EXECUTION_STATUS",
    }),
    "GetEventProfilingInfo": ("PROFILING_COMMAND_", {
        "cl_ulong": "QUEUED SUBMIT START END COMPLETE",
    }),
}  # fmt: skip

QUERIES = {
    (name[3:] if name.startswith("CL_") else prefix + name): (function, type)
    for function, (prefix, types) in _TABLE.items()
    for type, names in types.items()
    for name in names.split()
}


def query(name, *subject):
    """`subject` is what comes before the query's name in the call, usually one handle."""
    function, type = QUERIES[name]
    call, size = getattr(cl, function), out()
    call(*subject, getattr(cl, name), 0, None, size)
    # An answer that is too short fails the query's own test, and need not fail all that use it.
    least = 0 if type.endswith("[]") else np.dtype(DTYPES[type]).itemsize
    answer = np.zeros(max(size[0], least), np.uint8)
    if size[0]:
        call(*subject, getattr(cl, name), int(size[0]), answer, None)
    return decode(answer, type)


def decode(answer, type):
    if type == "char[]":
        return answer.tobytes().removesuffix(b"\0").decode(errors="replace")
    values = answer.view(DTYPES[type.removesuffix("[]")]).tolist()
    if type == "cl_name_version[]":
        return [(name.partition(b"\0")[0].decode(), version) for version, name in values]
    return values if type.endswith("[]") else values[0]
