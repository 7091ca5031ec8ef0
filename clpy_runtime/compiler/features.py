"""What the compiler can do. The device's queries and the predefined macros both come from here."""

Version = tuple[int, int, int]

OPENCL_VERSION: Version = (3, 0, 0)
LANGUAGE_VERSIONS: tuple[Version, ...] = ((1, 0, 0), (1, 1, 0), (1, 2, 0), (3, 0, 0))

EXTENSIONS: dict[str, Version] = {
    "cl_khr_3d_image_writes": (1, 0, 0),
    "cl_khr_byte_addressable_store": (1, 0, 0),
    "cl_khr_create_command_queue": (1, 0, 0),
    "cl_khr_device_uuid": (1, 0, 0),
    "cl_khr_extended_versioning": (1, 0, 0),
    "cl_khr_extended_bit_ops": (1, 0, 0),
    "cl_khr_fp16": (1, 0, 0),
    "cl_khr_fp64": (1, 0, 0),
    "cl_khr_global_int32_base_atomics": (1, 0, 0),
    "cl_khr_global_int32_extended_atomics": (1, 0, 0),
    "cl_khr_image2d_from_buffer": (1, 0, 0),
    "cl_khr_int64_base_atomics": (1, 0, 0),
    "cl_khr_int64_extended_atomics": (1, 0, 0),
    "cl_khr_local_int32_base_atomics": (1, 0, 0),
    "cl_khr_local_int32_extended_atomics": (1, 0, 0),
    "cl_khr_suggested_local_work_size": (1, 0, 0),
}

LANGUAGE_FEATURES: tuple[str, ...] = (
    "__opencl_c_3d_image_writes",
    "__opencl_c_fp64",
    "__opencl_c_images",
    "__opencl_c_int64",
)

MAX_WORK_GROUP_SIZE = 4096
SUB_GROUP_SIZE = 8  # a kernel that uses sub-groups runs at this width, on every CPU
