"""Everything that a device says about itself."""

from clpy_runtime import __version__
from clpy_runtime._toolchain import cpu
from clpy_runtime.api import _platform
from clpy_runtime.api._info import CL_MAKE_VERSION, NameVersion, fixed, with_versions
from clpy_runtime.api._registry import Query
from clpy_runtime.compiler.contract import abi, features, outbox
from clpy_runtime.compiler.frontends.spirv import environment
from clpy_runtime.core import cache, device_queue, limits, pipe, settings
from clpy_runtime.core.constants import *
from clpy_runtime.core.device import PLATFORM, Device

QUEUE_PROPERTIES = CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE

_IEEE = CL_FP_DENORM | CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST | CL_FP_FMA
_ALL_ROUNDINGS = CL_FP_ROUND_TO_ZERO | CL_FP_ROUND_TO_INF
_LANGUAGE_VERSIONS = tuple(
    NameVersion(CL_MAKE_VERSION(*version), "OpenCL C") for version in features.LANGUAGE_VERSIONS
)


def _has(feature: str) -> bool:
    return f"__opencl_c_{feature}" in features.LANGUAGE_FEATURES


def _bits(**bit_by_feature: int) -> int:
    return sum(bit for feature, bit in bit_by_feature.items() if _has(feature))


def _uuid(*facts: object) -> bytes:
    return cache.digest(repr((PLATFORM.name, facts)).encode())[:CL_UUID_SIZE]


def _partition_schemes(device: Device) -> tuple[int, ...]:
    if device.compute_units == 1:
        return (0,)
    by_domain = [CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN] if device.cores_by_domain() else []
    by_units = CL_DEVICE_PARTITION_EQUALLY, CL_DEVICE_PARTITION_BY_COUNTS
    return *by_units, *by_domain, CL_DEVICE_PARTITION_BY_NAMES_INTEL


def _affinity_domains(device: Device) -> int:
    dividing = sum(device.cores_by_domain())
    return dividing and dividing | CL_DEVICE_AFFINITY_DOMAIN_NEXT_PARTITIONABLE


def _lanes(size: int) -> Query:
    return Query("cl_uint", lambda _: min(cpu.vector_bytes() // size, 16))


MUTABLE_FIELDS = (
    CL_MUTABLE_DISPATCH_GLOBAL_OFFSET_KHR
    | CL_MUTABLE_DISPATCH_GLOBAL_SIZE_KHR
    | CL_MUTABLE_DISPATCH_LOCAL_SIZE_KHR
    | CL_MUTABLE_DISPATCH_ARGUMENTS_KHR
    | CL_MUTABLE_DISPATCH_EXEC_INFO_KHR
)
_ATOMICS = (
    CL_DEVICE_ATOMIC_ORDER_RELAXED
    | CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP
    | _bits(
        atomic_order_acq_rel=CL_DEVICE_ATOMIC_ORDER_ACQ_REL,
        atomic_order_seq_cst=CL_DEVICE_ATOMIC_ORDER_SEQ_CST,
        atomic_scope_device=CL_DEVICE_ATOMIC_SCOPE_DEVICE,
        atomic_scope_all_devices=CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES,
    )
)

_SVM = (
    CL_DEVICE_SVM_COARSE_GRAIN_BUFFER
    | CL_DEVICE_SVM_FINE_GRAIN_BUFFER
    | CL_DEVICE_SVM_FINE_GRAIN_SYSTEM
    | _bits(atomic_scope_all_devices=CL_DEVICE_SVM_ATOMICS)
)
_USM = fixed(
    "cl_ulong",
    CL_UNIFIED_SHARED_MEMORY_ACCESS_INTEL
    | CL_UNIFIED_SHARED_MEMORY_ATOMIC_ACCESS_INTEL
    | CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ACCESS_INTEL
    | CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ATOMIC_ACCESS_INTEL,
)
_GLOBAL_VARIABLES = fixed(
    "size_t", _bits(program_scope_global_variables=limits.MAX_GLOBAL_VARIABLE_SIZE)
)
_DOT_PRODUCTS = _bits(
    integer_dot_product_input_4x8bit=CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT,
    integer_dot_product_input_4x8bit_packed=CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_PACKED,
)
_FLOAT_ATOMICS = fixed(
    "cl_ulong",
    CL_DEVICE_GLOBAL_FP_ATOMIC_LOAD_STORE_EXT
    | CL_DEVICE_GLOBAL_FP_ATOMIC_ADD_EXT
    | CL_DEVICE_GLOBAL_FP_ATOMIC_MIN_MAX_EXT
    | CL_DEVICE_LOCAL_FP_ATOMIC_LOAD_STORE_EXT
    | CL_DEVICE_LOCAL_FP_ATOMIC_ADD_EXT
    | CL_DEVICE_LOCAL_FP_ATOMIC_MIN_MAX_EXT,
)
_NOT_ACCELERATED = fixed("cl_uint[]", (CL_FALSE,) * 6)

_IDENTITY = {
    CL_DEVICE_TYPE: Query("cl_ulong", lambda device: device.type),
    CL_DEVICE_NAME: Query("char[]", lambda device: device.name),
    CL_DEVICE_VENDOR: _platform.VENDOR,
    CL_DEVICE_VENDOR_ID: Query("cl_uint", lambda _: limits.vendor_id()),
    CL_DEVICE_PLATFORM: fixed("handle", PLATFORM),
    CL_DEVICE_PROFILE: _platform.PROFILE,
    CL_DEVICE_VERSION: _platform.VERSION,
    CL_DEVICE_NUMERIC_VERSION: _platform.NUMERIC_VERSION,
    CL_DRIVER_VERSION: fixed("char[]", __version__),
    CL_DEVICE_EXTENSIONS: fixed("char[]", " ".join(features.EXTENSIONS)),
    CL_DEVICE_EXTENSIONS_WITH_VERSION: with_versions(features.EXTENSIONS),
    # Khronos has certified no version. This is the required format, with no date in it.
    CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED: fixed("char[]", "v0000-01-01-00"),
    CL_DEVICE_UUID: Query(
        "uchar[]", lambda device: _uuid(device.name, device.partition and device.cores)
    ),
    CL_DRIVER_UUID: Query("uchar[]", lambda _: _uuid(__version__)),
    CL_DEVICE_LUID_VALID: fixed("cl_bool", False),  # only Windows has them
    CL_DEVICE_LUID: fixed("uchar[]", bytes(CL_LUID_SIZE)),
    CL_DEVICE_NODE_MASK: fixed("cl_uint", 0),
    CL_DEVICE_AVAILABLE: fixed("cl_bool", True),
    CL_DEVICE_REFERENCE_COUNT: Query("cl_uint", lambda device: device.references),
}

_EXECUTION = {
    CL_DEVICE_MAX_COMPUTE_UNITS: Query("cl_uint", lambda device: device.compute_units),
    CL_DEVICE_MAX_CLOCK_FREQUENCY: Query("cl_uint", lambda _: limits.clock_megahertz()),
    CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS: fixed("cl_uint", 3),
    CL_DEVICE_MAX_WORK_ITEM_SIZES: fixed("size_t[]", (features.MAX_WORK_GROUP_SIZE,) * 3),
    CL_DEVICE_MAX_WORK_GROUP_SIZE: fixed("size_t", features.MAX_WORK_GROUP_SIZE),
    CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE: Query(
        "size_t", lambda _: settings.lockstep() or limits.float_lanes()
    ),
    CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT: fixed("cl_bool", True),
    CL_DEVICE_MAX_NUM_SUB_GROUPS: fixed("cl_uint", _bits(subgroups=limits.MAX_SUB_GROUPS)),
    CL_DEVICE_SUB_GROUP_SIZES_INTEL: fixed("size_t[]", features.SUB_GROUP_SIZES),
    # A thread runs the sub-groups of a work-group one after another.
    CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS: fixed("cl_bool", False),
    CL_DEVICE_EXECUTION_CAPABILITIES: fixed("cl_ulong", CL_EXEC_KERNEL | CL_EXEC_NATIVE_KERNEL),
    CL_DEVICE_QUEUE_ON_HOST_PROPERTIES: fixed("cl_ulong", QUEUE_PROPERTIES),
    CL_DEVICE_PROFILING_TIMER_RESOLUTION: fixed("size_t", 1),
    CL_DEVICE_MAX_PARAMETER_SIZE: fixed("size_t", limits.MAX_PARAMETER_SIZE),
    CL_DEVICE_PRINTF_BUFFER_SIZE: fixed("size_t", 16 << 20),  # output is written at once
    CL_DEVICE_PREFERRED_INTEROP_USER_SYNC: fixed("cl_bool", True),
    CL_DEVICE_SEMAPHORE_TYPES_KHR: _platform.SEMAPHORE_TYPES,
    CL_DEVICE_BUILT_IN_KERNELS: fixed("char[]", ""),
    CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION: with_versions({}),
}

_PARTITIONING = {
    CL_DEVICE_PARENT_DEVICE: Query("handle", lambda device: device.parent),
    CL_DEVICE_PARTITION_MAX_SUB_DEVICES: Query(
        "cl_uint", lambda device: device.compute_units if device.compute_units > 1 else 0
    ),
    CL_DEVICE_PARTITION_PROPERTIES: Query("properties[]", _partition_schemes),
    CL_DEVICE_PARTITION_AFFINITY_DOMAIN: Query("cl_ulong", _affinity_domains),
    CL_DEVICE_PARTITION_TYPE: Query("properties[]", lambda device: device.partition),
}

_MEMORY = {
    CL_DEVICE_ADDRESS_BITS: fixed("cl_uint", 64),
    CL_DEVICE_ENDIAN_LITTLE: fixed("cl_bool", True),
    CL_DEVICE_HOST_UNIFIED_MEMORY: fixed("cl_bool", True),
    CL_DEVICE_ERROR_CORRECTION_SUPPORT: fixed("cl_bool", False),
    CL_DEVICE_GLOBAL_MEM_SIZE: Query("cl_ulong", lambda _: limits.global_memory_size()),
    CL_DEVICE_MAX_MEM_ALLOC_SIZE: Query("cl_ulong", lambda _: limits.max_allocation()),
    CL_DEVICE_GLOBAL_MEM_CACHE_TYPE: fixed("cl_uint", CL_READ_WRITE_CACHE),
    CL_DEVICE_GLOBAL_MEM_CACHE_SIZE: Query("cl_ulong", lambda _: limits.last_cache().size),
    CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE: Query("cl_uint", lambda _: limits.last_cache().line),
    CL_DEVICE_MEM_BASE_ADDR_ALIGN: fixed("cl_uint", 8 * abi.ALIGNMENT),
    CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE: fixed("cl_uint", abi.ALIGNMENT),
    CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE: fixed("cl_ulong", limits.MAX_CONSTANT_BUFFER_SIZE),
    CL_DEVICE_MAX_CONSTANT_ARGS: fixed("cl_uint", 32),
    CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE: _GLOBAL_VARIABLES,
    CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE: _GLOBAL_VARIABLES,
    CL_DEVICE_SVM_CAPABILITIES: fixed("cl_ulong", _SVM),
    CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL: _USM,
    CL_DEVICE_DEVICE_MEM_CAPABILITIES_INTEL: _USM,
    CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL: _USM,
    CL_DEVICE_CROSS_DEVICE_SHARED_MEM_CAPABILITIES_INTEL: _USM,
    CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL: _USM,
    CL_DEVICE_LOCAL_MEM_TYPE: fixed("cl_uint", CL_GLOBAL),
    CL_DEVICE_LOCAL_MEM_SIZE: fixed("cl_ulong", limits.LOCAL_MEMORY_SIZE),
}

_IMAGES = {
    CL_DEVICE_IMAGE_SUPPORT: fixed("cl_bool", True),
    CL_DEVICE_MAX_READ_IMAGE_ARGS: fixed("cl_uint", 128),
    CL_DEVICE_MAX_WRITE_IMAGE_ARGS: fixed("cl_uint", 128),
    CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS: fixed("cl_uint", _bits(read_write_images=128)),
    CL_DEVICE_MAX_SAMPLERS: fixed("cl_uint", 16),
    CL_DEVICE_IMAGE2D_MAX_WIDTH: fixed("size_t", limits.MAX_IMAGE_2D),
    CL_DEVICE_IMAGE2D_MAX_HEIGHT: fixed("size_t", limits.MAX_IMAGE_2D),
    CL_DEVICE_IMAGE3D_MAX_WIDTH: fixed("size_t", limits.MAX_IMAGE_3D),
    CL_DEVICE_IMAGE3D_MAX_HEIGHT: fixed("size_t", limits.MAX_IMAGE_3D),
    CL_DEVICE_IMAGE3D_MAX_DEPTH: fixed("size_t", limits.MAX_IMAGE_3D),
    CL_DEVICE_IMAGE_MAX_BUFFER_SIZE: fixed("size_t", limits.MAX_IMAGE_BUFFER),
    CL_DEVICE_IMAGE_MAX_ARRAY_SIZE: fixed("size_t", limits.MAX_IMAGE_LAYERS),
    CL_DEVICE_IMAGE_PITCH_ALIGNMENT: fixed("cl_uint", 1),
    CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT: fixed("cl_uint", 1),
}

# Work-items fill the SIMD lanes, so scalar code is preferred to vectors of any type.
# Programs that crack hashes size their integer vectors by the native width, so that says 1 too.
_ARITHMETIC = {
    CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR: fixed("cl_uint", 1),
    CL_DEVICE_PREFERRED_VECTOR_WIDTH_SHORT: fixed("cl_uint", 1),
    CL_DEVICE_PREFERRED_VECTOR_WIDTH_INT: fixed("cl_uint", 1),
    CL_DEVICE_PREFERRED_VECTOR_WIDTH_LONG: fixed("cl_uint", 1),
    CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF: fixed("cl_uint", 1),
    CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT: fixed("cl_uint", 1),
    CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE: fixed("cl_uint", 1),
    CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR: _lanes(1),
    CL_DEVICE_NATIVE_VECTOR_WIDTH_SHORT: _lanes(2),
    CL_DEVICE_NATIVE_VECTOR_WIDTH_INT: fixed("cl_uint", 1),
    CL_DEVICE_NATIVE_VECTOR_WIDTH_LONG: fixed("cl_uint", 1),
    CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF: _lanes(4),
    CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT: _lanes(4),
    CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE: _lanes(8),
    CL_DEVICE_INTEGER_DOT_PRODUCT_CAPABILITIES: fixed("cl_ulong", _DOT_PRODUCTS),
    CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_8BIT: _NOT_ACCELERATED,
    CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_4x8BIT_PACKED: _NOT_ACCELERATED,
    CL_DEVICE_HALF_FP_ATOMIC_CAPABILITIES_EXT: _FLOAT_ATOMICS,
    CL_DEVICE_SINGLE_FP_ATOMIC_CAPABILITIES_EXT: _FLOAT_ATOMICS,
    CL_DEVICE_DOUBLE_FP_ATOMIC_CAPABILITIES_EXT: _FLOAT_ATOMICS,
    CL_DEVICE_HALF_FP_CONFIG: fixed("cl_ulong", _IEEE),
    CL_DEVICE_SINGLE_FP_CONFIG: fixed(
        "cl_ulong", _IEEE | _ALL_ROUNDINGS | CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT
    ),
    CL_DEVICE_DOUBLE_FP_CONFIG: fixed("cl_ulong", _IEEE | _ALL_ROUNDINGS),
}

_LANGUAGE = {
    CL_DEVICE_COMPILER_AVAILABLE: fixed("cl_bool", True),
    CL_DEVICE_LINKER_AVAILABLE: fixed("cl_bool", True),
    # The newest version that has no optional features. The next query lists them all.
    CL_DEVICE_OPENCL_C_VERSION: fixed("char[]", "OpenCL C 1.2 clpy"),
    CL_DEVICE_OPENCL_C_NUMERIC_VERSION_KHR: fixed("cl_uint", CL_MAKE_VERSION(1, 2, 0)),
    CL_DEVICE_OPENCL_C_ALL_VERSIONS: fixed("cl_name_version[]", _LANGUAGE_VERSIONS),
    CL_DEVICE_OPENCL_C_FEATURES: with_versions(
        dict.fromkeys(features.LANGUAGE_FEATURES, (3, 0, 0))
    ),
    CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES: fixed("cl_ulong", _ATOMICS),
    CL_DEVICE_ATOMIC_FENCE_CAPABILITIES: fixed(
        "cl_ulong", _ATOMICS | CL_DEVICE_ATOMIC_ORDER_ACQ_REL | CL_DEVICE_ATOMIC_SCOPE_WORK_ITEM
    ),
    CL_DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT: fixed("cl_uint", 0),
    CL_DEVICE_PREFERRED_GLOBAL_ATOMIC_ALIGNMENT: fixed("cl_uint", 0),
    CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT: fixed("cl_uint", 0),
    CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT: fixed("cl_bool", _has("generic_address_space")),
    CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT: fixed(
        "cl_bool", _has("work_group_collective_functions")
    ),
}

_ILS = tuple(NameVersion(CL_MAKE_VERSION(*each, 0), "SPIR-V") for each in environment.VERSIONS)
_SPIR_V = {
    CL_DEVICE_IL_VERSION: fixed(
        "char[]", " ".join(f"SPIR-V_{major}.{minor}" for major, minor in environment.VERSIONS)
    ),
    CL_DEVICE_ILS_WITH_VERSION: fixed("cl_name_version[]", _ILS),
    CL_DEVICE_KERNEL_CLOCK_CAPABILITIES_KHR: fixed(
        "cl_ulong",
        CL_DEVICE_KERNEL_CLOCK_SCOPE_DEVICE_KHR
        | CL_DEVICE_KERNEL_CLOCK_SCOPE_WORK_GROUP_KHR
        | CL_DEVICE_KERNEL_CLOCK_SCOPE_SUB_GROUP_KHR,
    ),
    CL_DEVICE_SPIRV_EXTENDED_INSTRUCTION_SETS: fixed("char*[]", environment.INSTRUCTION_SETS),
    CL_DEVICE_SPIRV_EXTENSIONS: fixed("char*[]", environment.EXTENSIONS),
    CL_DEVICE_SPIRV_CAPABILITIES: fixed("cl_uint[]", tuple(environment.CAPABILITIES)),
}

_COMMAND_BUFFERS = {
    CL_DEVICE_COMMAND_BUFFER_CAPABILITIES_KHR: fixed(
        "cl_ulong",
        CL_COMMAND_BUFFER_CAPABILITY_KERNEL_PRINTF_KHR
        | CL_COMMAND_BUFFER_CAPABILITY_SIMULTANEOUS_USE_KHR,
    ),
    CL_DEVICE_COMMAND_BUFFER_SUPPORTED_QUEUE_PROPERTIES_KHR: fixed("cl_ulong", QUEUE_PROPERTIES),
    CL_DEVICE_COMMAND_BUFFER_REQUIRED_QUEUE_PROPERTIES_KHR: fixed("cl_ulong", 0),
    CL_DEVICE_MUTABLE_DISPATCH_CAPABILITIES_KHR: fixed("cl_ulong", MUTABLE_FIELDS),
}

_DEVICE_ENQUEUE = {
    CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES: fixed(
        "cl_ulong", CL_DEVICE_QUEUE_SUPPORTED | CL_DEVICE_QUEUE_REPLACEABLE_DEFAULT
    ),
    CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES: fixed("cl_ulong", QUEUE_PROPERTIES),
    CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE: fixed("cl_uint", device_queue.PREFERRED_SIZE),
    CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE: fixed("cl_uint", device_queue.MAX_SIZE),
    CL_DEVICE_MAX_ON_DEVICE_QUEUES: fixed("cl_uint", device_queue.MOST_QUEUES),
    CL_DEVICE_MAX_ON_DEVICE_EVENTS: fixed("cl_uint", outbox.MOST_EVENTS),
}

_PIPES = {
    CL_DEVICE_PIPE_SUPPORT: fixed("cl_bool", True),
    CL_DEVICE_MAX_PIPE_ARGS: fixed("cl_uint", pipe.MAX_ARGUMENTS),
    CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS: fixed("cl_uint", pipe.MAX_ACTIVE_RESERVATIONS),
    CL_DEVICE_PIPE_MAX_PACKET_SIZE: fixed("cl_uint", pipe.MAX_PACKET_SIZE),
}

DEVICE_QUERIES = (
    _IDENTITY
    | _EXECUTION
    | _PARTITIONING
    | _MEMORY
    | _IMAGES
    | _ARITHMETIC
    | _LANGUAGE
    | _SPIR_V
    | _COMMAND_BUFFERS
    | _DEVICE_ENQUEUE
    | _PIPES
)
