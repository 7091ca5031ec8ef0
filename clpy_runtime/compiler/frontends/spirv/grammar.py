"""The numbers of the instructions and decorations that a kernel can use."""

from typing import NamedTuple


def numbered(text: str) -> dict[int, str]:
    """Read a table such as "7 a b 20 c", in which names count up from the number before them."""
    names, number = {}, 0
    for word in text.split():
        if word.isdigit():
            number = int(word)
        else:
            names[number] = word
            number += 1
    return names


class Shape(NamedTuple):
    name: str  # without its "Op"
    has_type: bool
    has_result: bool


_STATEMENTS = """
    0 Nop  2 SourceContinued Source SourceExtension Name MemberName  8 Line  10 Extension
    14 MemoryModel EntryPoint ExecutionMode Capability  39 TypeForwardPointer  56 FunctionEnd
    62 Store CopyMemory CopyMemorySized  71 Decorate MemberDecorate
    74 GroupDecorate GroupMemberDecorate  99 ImageWrite  224 ControlBarrier MemoryBarrier
    228 AtomicStore  246 LoopMerge SelectionMerge  249 Branch BranchConditional Switch
    253 Return ReturnValue Unreachable LifetimeStart LifetimeStop  260 GroupWaitEvents  317 NoLine
    280 CommitReadPipe CommitWritePipe  287 GroupCommitReadPipe GroupCommitWritePipe
    297 RetainEvent ReleaseEvent  301 SetUserEventStatus CaptureEventProfilingInfo
    319 AtomicFlagClear  330 ModuleProcessed ExecutionModeId DecorateId  5630 AssumeTrueKHR
    5576 SubgroupBlockWriteINTEL  5578 SubgroupImageBlockWriteINTEL
    5632 DecorateString MemberDecorateString  5887 LoopControlINTEL
"""
_UNTYPED = """
    7 String  11 ExtInstImport  19 TypeVoid TypeBool TypeInt TypeFloat TypeVector
    25 TypeImage TypeSampler TypeSampledImage TypeArray
    30 TypeStruct TypeOpaque TypePointer TypeFunction TypeEvent
    35 TypeDeviceEvent TypeReserveId TypeQueue TypePipe  73 DecorationGroup  248 Label
    5911 AliasDomainDeclINTEL AliasScopeDeclINTEL AliasScopeListDeclINTEL
"""
_TYPED = """
    1 Undef  12 ExtInst
    41 ConstantTrue ConstantFalse Constant ConstantComposite ConstantSampler ConstantNull
    48 SpecConstantTrue SpecConstantFalse SpecConstant SpecConstantComposite SpecConstantOp
    54 Function FunctionParameter  57 FunctionCall  59 Variable  61 Load
    65 AccessChain InBoundsAccessChain PtrAccessChain
    69 GenericPtrMemSemantics InBoundsPtrAccessChain
    77 VectorExtractDynamic VectorInsertDynamic VectorShuffle
    80 CompositeConstruct CompositeExtract CompositeInsert CopyObject
    86 SampledImage  88 ImageSampleExplicitLod  98 ImageRead
    100 Image ImageQueryFormat ImageQueryOrder ImageQuerySizeLod ImageQuerySize
    106 ImageQueryLevels
    109 ConvertFToU ConvertFToS ConvertSToF ConvertUToF UConvert SConvert FConvert
    117 ConvertPtrToU SatConvertSToU SatConvertUToS ConvertUToPtr
    121 PtrCastToGeneric GenericCastToPtr GenericCastToPtrExplicit Bitcast
    126 SNegate FNegate IAdd FAdd ISub FSub IMul FMul UDiv SDiv FDiv UMod SRem SMod FRem FMod
    142 VectorTimesScalar  148 Dot IAddCarry ISubBorrow UMulExtended SMulExtended
    154 Any All IsNan IsInf IsFinite IsNormal SignBitSet LessOrGreater Ordered Unordered
    164 LogicalEqual LogicalNotEqual LogicalOr LogicalAnd LogicalNot Select IEqual INotEqual
    172 UGreaterThan SGreaterThan UGreaterThanEqual SGreaterThanEqual
    176 ULessThan SLessThan ULessThanEqual SLessThanEqual
    180 FOrdEqual FUnordEqual FOrdNotEqual FUnordNotEqual FOrdLessThan FUnordLessThan
    186 FOrdGreaterThan FUnordGreaterThan FOrdLessThanEqual FUnordLessThanEqual
    190 FOrdGreaterThanEqual FUnordGreaterThanEqual
    194 ShiftRightLogical ShiftRightArithmetic ShiftLeftLogical BitwiseOr BitwiseXor BitwiseAnd Not
    201 BitFieldInsert BitFieldSExtract BitFieldUExtract BitReverse BitCount
    227 AtomicLoad  229 AtomicExchange AtomicCompareExchange AtomicCompareExchangeWeak
    232 AtomicIIncrement AtomicIDecrement AtomicIAdd AtomicISub
    236 AtomicSMin AtomicUMin AtomicSMax AtomicUMax AtomicAnd AtomicOr AtomicXor
    245 Phi  259 GroupAsyncCopy  261 GroupAll GroupAny GroupBroadcast GroupIAdd GroupFAdd
    266 GroupFMin GroupUMin GroupSMin GroupFMax GroupUMax GroupSMax
    274 ReadPipe WritePipe ReservedReadPipe ReservedWritePipe
    278 ReserveReadPipePackets ReserveWritePipePackets
    282 IsValidReserveId GetNumPipePackets GetMaxPipePackets
    285 GroupReserveReadPipePackets GroupReserveWritePipePackets
    291 EnqueueMarker EnqueueKernel GetKernelNDrangeSubGroupCount GetKernelNDrangeMaxSubGroupSize
    295 GetKernelWorkGroupSize GetKernelPreferredWorkGroupSizeMultiple
    299 CreateUserEvent IsValidEvent  303 GetDefaultQueue BuildNDRange
    325 GetKernelLocalSizeForSubgroupCount GetKernelMaxNumSubgroups
    318 AtomicFlagTestAndSet  321 SizeOf  333 GroupNonUniformElect
    334 GroupNonUniformAll GroupNonUniformAny GroupNonUniformAllEqual
    337 GroupNonUniformBroadcast GroupNonUniformBroadcastFirst GroupNonUniformBallot
    340 GroupNonUniformInverseBallot GroupNonUniformBallotBitExtract GroupNonUniformBallotBitCount
    343 GroupNonUniformBallotFindLSB GroupNonUniformBallotFindMSB GroupNonUniformShuffle
    346 GroupNonUniformShuffleXor GroupNonUniformShuffleUp GroupNonUniformShuffleDown
    349 GroupNonUniformIAdd GroupNonUniformFAdd GroupNonUniformIMul GroupNonUniformFMul
    353 GroupNonUniformSMin GroupNonUniformUMin GroupNonUniformFMin
    356 GroupNonUniformSMax GroupNonUniformUMax GroupNonUniformFMax
    359 GroupNonUniformBitwiseAnd GroupNonUniformBitwiseOr GroupNonUniformBitwiseXor
    362 GroupNonUniformLogicalAnd GroupNonUniformLogicalOr GroupNonUniformLogicalXor
    400 CopyLogical PtrEqual PtrNotEqual PtrDiff  4431 GroupNonUniformRotateKHR
    4450 SDot UDot SUDot SDotAccSat UDotAccSat SUDotAccSat  5056 ReadClockKHR
    5571 SubgroupShuffleINTEL SubgroupShuffleDownINTEL SubgroupShuffleUpINTEL
    5574 SubgroupShuffleXorINTEL SubgroupBlockReadINTEL  5577 SubgroupImageBlockReadINTEL
    5614 AtomicFMinEXT AtomicFMaxEXT  5631 ExpectKHR  6035 AtomicFAddEXT
    6401 GroupIMulKHR GroupFMulKHR GroupBitwiseAndKHR GroupBitwiseOrKHR GroupBitwiseXorKHR
    6406 GroupLogicalAndKHR GroupLogicalOrKHR GroupLogicalXorKHR
"""
SHAPES = {
    opcode: Shape(name, has_type=table is _TYPED, has_result=table is not _STATEMENTS)
    for table in (_STATEMENTS, _UNTYPED, _TYPED)
    for opcode, name in numbered(table).items()
}

# The others are hints, and are ignored.
DECORATIONS = numbered("""
    1 SpecId  10 CPacked BuiltIn  19 Restrict  21 Volatile  28 SaturatedConversion
    38 FuncParamAttr FPRoundingMode  41 LinkageAttributes NoContraction  44 Alignment
    46 AlignmentId  4469 NoSignedWrap
""")
PARAMETER_ATTRIBUTES = numbered("0 Zext Sext ByVal Sret NoAlias NoCapture NoWrite NoReadWrite")
ROUNDING_MODES = numbered("0 _rte _rtz _rtp _rtn")  # as the suffixes of OpenCL C's functions
