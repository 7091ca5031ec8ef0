"""The usual `add` kernel as a SPIR-V module, assembled here so that no tool is needed.

It adds `amount` and the specialisation constant 1, which is 0 unless set, to each number.
"""

import struct


def _instruction(opcode, *operands):
    body = b"".join(
        operand.encode().ljust(len(operand) // 4 * 4 + 4, b"\0")
        if isinstance(operand, str)
        else struct.pack("<I", operand)
        for operand in operands
    )
    return struct.pack("<HH", opcode, len(body) // 4 + 1) + body


def add_kernel():
    void, int32, int64, ids, ids_pointer, pointer, signature, extra, global_id = range(1, 10)
    add, numbers, amount, entry, xyz, x, address, old, partial, new, bound = range(10, 21)
    program = [
        (17, 4),  # OpCapability Addresses
        (17, 6),  # OpCapability Kernel
        (17, 11),  # OpCapability Int64
        (14, 2, 2),  # OpMemoryModel Physical64 OpenCL
        (15, 6, add, "add", global_id),  # OpEntryPoint Kernel
        (71, global_id, 11, 28),  # OpDecorate BuiltIn GlobalInvocationId
        (71, global_id, 22),  # OpDecorate Constant
        (71, extra, 1, 1),  # OpDecorate SpecId 1
        (19, void),  # OpTypeVoid
        (21, int32, 32, 0),  # OpTypeInt
        (21, int64, 64, 0),
        (23, ids, int64, 3),  # OpTypeVector
        (32, ids_pointer, 1, ids),  # OpTypePointer Input
        (32, pointer, 5, int32),  # OpTypePointer CrossWorkgroup
        (33, signature, void, pointer, int32),  # OpTypeFunction
        (50, int32, extra, 0),  # OpSpecConstant
        (59, ids_pointer, global_id, 1),  # OpVariable Input
        (54, void, add, 0, signature),  # OpFunction
        (55, pointer, numbers),  # OpFunctionParameter
        (55, int32, amount),
        (248, entry),  # OpLabel
        (61, ids, xyz, global_id),  # OpLoad
        (81, int64, x, xyz, 0),  # OpCompositeExtract
        (70, pointer, address, numbers, x),  # OpInBoundsPtrAccessChain
        (61, int32, old, address),
        (128, int32, partial, old, amount),  # OpIAdd
        (128, int32, new, partial, extra),
        (62, address, new),  # OpStore
        (253,),  # OpReturn
        (56,),  # OpFunctionEnd
    ]
    header = struct.pack("<5I", 0x07230203, 0x10000, 0, bound, 0)
    return header + b"".join(_instruction(*words) for words in program)
