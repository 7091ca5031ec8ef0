"""What to write in OpenCL C, for words that people bring from CUDA and from C."""

import re

from clpy_runtime.compiler.language import builtins

_FROM_CUDA = {
    "__global__": "'kernel'",
    "__shared__": "'local'",
    "__constant__": "'constant'",
    "__device__": "nothing: a kernel can call any function",
    "__host__": "nothing: host code goes in another file",
    "__forceinline__": "'inline'",
    "__launch_bounds__": "__attribute__((reqd_work_group_size(x, y, z)))",
    "threadIdx": "get_local_id(0) for threadIdx.x",
    "blockIdx": "get_group_id(0) for blockIdx.x; get_global_id(0) is the index in the whole grid",
    "blockDim": "get_local_size(0) for blockDim.x",
    "gridDim": "get_num_groups(0) for gridDim.x",
    "warpSize": "get_max_sub_group_size()",
    "__syncthreads": "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)",
    "__syncwarp": "sub_group_barrier(CLK_LOCAL_MEM_FENCE)",
    "__threadfence": "mem_fence(CLK_GLOBAL_MEM_FENCE)",
    "__threadfence_block": "mem_fence(CLK_LOCAL_MEM_FENCE)",
    "__shfl_sync": "sub_group_shuffle()",
    **{f"__shfl_{each}_sync": f"sub_group_shuffle_{each}()" for each in ("up", "down", "xor")},
    **{f"__{each}_sync": f"sub_group_{each}()" for each in ("ballot", "all", "any")},
    **{
        f"atomic{each}": f"atomic_{each.lower()}()"
        for each in ("Add", "Sub", "Min", "Max", "And", "Or", "Xor")
    },
    "atomicExch": "atomic_xchg()",
    "atomicCAS": "atomic_cmpxchg()",
    "__popc": "popcount()",
    "__clz": "clz()",
    "__float_as_int": "as_int()",
    "__int_as_float": "as_float()",
    "__ldg": "a plain read",
}
_ALLOCATORS = ("malloc", "calloc", "free", "cudaMalloc")
_HOST_HEADER = re.compile(r"(cuda\w*|device_\w+|std\w+|math|string|assert|limits|float)\.h|CL/.*")


def is_from_cuda(name: str) -> bool:
    return name in _FROM_CUDA


def translation(name: str) -> str:
    """The end of a message about an unknown name, or nothing."""
    if name in _FROM_CUDA:
        return f"; that is CUDA, and in OpenCL C you write {_FROM_CUDA[name]}"
    if vector := re.fullmatch(r"make_([a-z]+[234])", name):
        return f"; that is CUDA, and in OpenCL C you write ({vector[1]})(...)"
    if name in _ALLOCATORS:
        return "; a kernel can't allocate memory, so pass it a buffer"
    if name.endswith("f") and (plain := name[:-1].lstrip("_")) in builtins.names():
        return f"; did you mean '{plain}'? It takes floats too"
    return ""


def for_missing_header(name: str) -> str:
    if _HOST_HEADER.fullmatch(name):
        return "; a kernel needs no header, since printf and the math functions are built in"
    return "; -I adds a folder"


def for_float_atomic(name: str) -> str:
    """What to use for `name`, one of the atomic functions that take only integers."""
    operation = name.partition("_")[2]
    if operation == "cmpxchg":
        return "use atomic_compare_exchange_strong() on an atomic_float, with -cl-std=CL3.0"
    operation = {"inc": "add", "dec": "sub"}.get(operation, operation)
    return (
        f"use atomic_fetch_{operation}() on an atomic_float, with -cl-std=CL3.0, "
        "or a loop around atomic_cmpxchg() on the float's bits"
    )
