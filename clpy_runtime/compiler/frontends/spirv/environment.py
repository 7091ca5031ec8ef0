"""What a module may declare. The device's queries and the reader's checks both come from here."""

VERSIONS = ((1, 0), (1, 1), (1, 2), (1, 3), (1, 4), (1, 5), (1, 6))

OPENCL_STD = "OpenCL.std"
INSTRUCTION_SETS = (OPENCL_STD, "OpenCL.DebugInfo.100")

EXTENSIONS = (
    "SPV_EXT_shader_atomic_float16_add",
    "SPV_EXT_shader_atomic_float_add",
    "SPV_EXT_shader_atomic_float_min_max",
    "SPV_INTEL_subgroups",
    "SPV_KHR_bit_instructions",
    "SPV_KHR_expect_assume",
    "SPV_KHR_integer_dot_product",
    "SPV_KHR_linkonce_odr",
    "SPV_KHR_no_integer_wrap_decoration",
    "SPV_KHR_non_semantic_info",
    "SPV_KHR_subgroup_rotate",
)

CAPABILITIES = {
    4: "Addresses",
    5: "Linkage",
    6: "Kernel",
    7: "Vector16",
    8: "Float16Buffer",
    9: "Float16",
    10: "Float64",
    11: "Int64",
    12: "Int64Atomics",
    13: "ImageBasic",
    14: "ImageReadWrite",
    18: "Groups",
    20: "LiteralSampler",
    22: "Int16",
    38: "GenericPointer",
    39: "Int8",
    43: "Sampled1D",
    44: "Image1D",
    46: "SampledBuffer",
    47: "ImageBuffer",
    58: "SubgroupDispatch",
    61: "GroupNonUniform",
    62: "GroupNonUniformVote",
    63: "GroupNonUniformArithmetic",
    64: "GroupNonUniformBallot",
    65: "GroupNonUniformShuffle",
    66: "GroupNonUniformShuffleRelative",
    67: "GroupNonUniformClustered",
    71: "UniformDecoration",
    5568: "SubgroupShuffleINTEL",
    5569: "SubgroupBufferBlockIOINTEL",
    5570: "SubgroupImageBlockIOINTEL",
    5612: "AtomicFloat32MinMaxEXT",
    5613: "AtomicFloat64MinMaxEXT",
    5616: "AtomicFloat16MinMaxEXT",
    5629: "ExpectAssumeKHR",
    6017: "DotProductInput4x8Bit",
    6018: "DotProductInput4x8BitPacked",
    6019: "DotProduct",
    6025: "BitInstructions",
    6026: "GroupNonUniformRotateKHR",
    6033: "AtomicFloat32AddEXT",
    6034: "AtomicFloat64AddEXT",
    6095: "AtomicFloat16AddEXT",
}

# Those that a module is likely to ask for in vain, so that the error can name them.
MISSING_CAPABILITIES = {
    0: "Matrix",
    1: "Shader",
    15: "ImageMipmap",
    17: "Pipes",
    19: "DeviceEnqueue",
    59: "NamedBarrier",
    60: "PipeStorage",
}
