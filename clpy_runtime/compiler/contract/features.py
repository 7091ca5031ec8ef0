"""What the compiler can do. The device's queries and the predefined macros both come from here."""

Version = tuple[int, int, int]

OPENCL_VERSION: Version = (3, 1, 0)
LANGUAGE_VERSIONS: tuple[Version, ...] = (
    (1, 0, 0),
    (1, 1, 0),
    (1, 2, 0),
    (2, 0, 0),
    (3, 0, 0),
    (3, 1, 0),
)

EXTENSIONS: dict[str, Version] = {
    "cl_ext_buffer_device_address": (1, 0, 2),
    "cl_ext_float_atomics": (1, 0, 0),
    "cl_ext_immutable_memory_objects": (1, 0, 0),
    "cl_intel_device_partition_by_names": (1, 0, 0),
    "cl_intel_required_subgroup_size": (1, 0, 0),
    "cl_intel_spirv_subgroups": (1, 0, 0),
    "cl_intel_subgroup_local_block_io": (1, 0, 0),
    "cl_intel_subgroups": (1, 0, 0),
    "cl_intel_subgroups_char": (1, 0, 0),
    "cl_intel_subgroups_long": (1, 0, 0),
    "cl_intel_subgroups_short": (1, 0, 0),
    "cl_intel_unified_shared_memory": (1, 1, 0),
    "cl_khr_3d_image_writes": (1, 0, 0),
    "cl_khr_async_work_group_copy_fence": (1, 0, 0),
    "cl_khr_byte_addressable_store": (1, 0, 0),
    "cl_khr_command_buffer": (0, 9, 8),
    "cl_khr_command_buffer_mutable_dispatch": (0, 9, 5),
    "cl_khr_create_command_queue": (1, 0, 0),
    "cl_khr_depth_images": (1, 0, 0),
    "cl_khr_device_enqueue_local_arg_types": (1, 0, 0),
    "cl_khr_device_uuid": (1, 0, 0),
    "cl_khr_expect_assume": (1, 0, 0),
    "cl_khr_extended_async_copies": (1, 0, 0),
    "cl_khr_extended_bit_ops": (1, 0, 0),
    "cl_khr_extended_versioning": (1, 0, 0),
    "cl_khr_fp16": (1, 0, 0),
    "cl_khr_fp64": (1, 0, 0),
    "cl_khr_global_int32_base_atomics": (1, 0, 0),
    "cl_khr_global_int32_extended_atomics": (1, 0, 0),
    "cl_khr_il_program": (1, 0, 0),
    "cl_khr_image2d_from_buffer": (1, 0, 0),
    "cl_khr_initialize_memory": (1, 0, 0),
    "cl_khr_int64_base_atomics": (1, 0, 0),
    "cl_khr_int64_extended_atomics": (1, 0, 0),
    "cl_khr_integer_dot_product": (2, 0, 0),
    "cl_khr_kernel_clock": (1, 0, 0),
    "cl_khr_local_int32_base_atomics": (1, 0, 0),
    "cl_khr_local_int32_extended_atomics": (1, 0, 0),
    "cl_khr_mipmap_image": (1, 0, 0),
    "cl_khr_mipmap_image_writes": (1, 0, 0),
    "cl_khr_priority_hints": (1, 0, 0),
    "cl_khr_semaphore": (1, 0, 0),
    "cl_khr_spirv_extended_debug_info": (1, 0, 0),
    "cl_khr_spirv_linkonce_odr": (1, 0, 0),
    "cl_khr_spirv_no_integer_wrap_decoration": (1, 0, 0),
    "cl_khr_spirv_queries": (1, 0, 0),
    "cl_khr_srgb_image_writes": (1, 0, 0),
    "cl_khr_subgroup_ballot": (1, 0, 0),
    "cl_khr_subgroup_clustered_reduce": (1, 0, 0),
    "cl_khr_subgroup_extended_types": (1, 0, 0),
    "cl_khr_subgroup_non_uniform_arithmetic": (1, 0, 0),
    "cl_khr_subgroup_non_uniform_vote": (1, 0, 0),
    "cl_khr_subgroup_rotate": (1, 0, 0),
    "cl_khr_subgroup_shuffle": (1, 0, 0),
    "cl_khr_subgroup_shuffle_relative": (1, 0, 0),
    "cl_khr_suggested_local_work_size": (1, 0, 0),
    "cl_khr_throttle_hints": (1, 0, 0),
    "cl_khr_work_group_uniform_arithmetic": (1, 0, 0),
}

LANGUAGE_FEATURES: tuple[str, ...] = (
    "__opencl_c_3d_image_writes",
    "__opencl_c_atomic_order_acq_rel",
    "__opencl_c_atomic_order_seq_cst",
    "__opencl_c_atomic_scope_all_devices",
    "__opencl_c_atomic_scope_device",
    "__opencl_c_device_enqueue",
    "__opencl_c_fp64",
    "__opencl_c_generic_address_space",
    "__opencl_c_images",
    "__opencl_c_int64",
    "__opencl_c_integer_dot_product_input_4x8bit",
    "__opencl_c_integer_dot_product_input_4x8bit_packed",
    "__opencl_c_kernel_clock_scope_device",
    "__opencl_c_kernel_clock_scope_sub_group",
    "__opencl_c_kernel_clock_scope_work_group",
    "__opencl_c_pipes",
    "__opencl_c_program_scope_global_variables",
    "__opencl_c_read_write_images",
    "__opencl_c_subgroups",
    "__opencl_c_work_group_collective_functions",
    *(
        f"__opencl_c_ext_fp{bits}_{space}_atomic_{operations}"
        for bits in (16, 32, 64)
        for space in ("global", "local")
        for operations in ("add", "min_max")
    ),
    "__opencl_c_ext_fp16_global_atomic_load_store",
    "__opencl_c_ext_fp16_local_atomic_load_store",
)

MAX_WORK_GROUP_SIZE = 4096
# A kernel that uses sub-groups runs as many lanes as they have items, on every CPU.
SUB_GROUP_SIZES = (4, 8, 16, 32, 64)
SUB_GROUP_SIZE = 8  # unless the kernel requires another
