"""Write a small module in SPIR-V's assembly language, given only what is particular to it."""

import re

PRELUDE = """
    %void = OpTypeVoid; %bool = OpTypeBool; %float = OpTypeFloat 32
    %char = OpTypeInt 8 0; %int = OpTypeInt 32 0; %long = OpTypeInt 64 0
    %bool2 = OpTypeVector %bool 2; %int2 = OpTypeVector %int 2; %int4 = OpTypeVector %int 4
    %char4 = OpTypeVector %char 4; %float2 = OpTypeVector %float 2; %float8 = OpTypeVector %float 8
    %pair = OpTypeStruct %int %int
    %global = OpTypePointer CrossWorkgroup %int; %private = OpTypePointer Function %int
    %true = OpConstantTrue %bool; %false = OpConstantFalse %bool
    %fnan = OpConstant %float 0x1.8p+128
"""
_NUMBER = re.compile(r"%([cilf])(m?)(\d+)\b")
_TYPES = {"c": "char", "i": "int", "l": "long", "f": "float"}


def text_of(body="", *, declarations="", notes="", functions="", kernel="k"):
    """A module whose kernel takes `%out`, a pointer to ints, and `%one`, an int.

    ";" separates instructions. %i7, %im7, %l7, %c7 and %f7 are 7 and -7 as int, long, char, float.
    """
    numbers = dict.fromkeys(_NUMBER.findall(" ".join([body, declarations, notes, functions])))
    constants = [
        f"%{kind}{minus}{digits} = OpConstant %{_TYPES[kind]} "
        + (f"{'-' * len(minus)}{digits}" if kind == "f" or not minus else _negative(kind, digits))
        for kind, minus, digits in numbers
    ]
    return f"""
        OpCapability Addresses; OpCapability Kernel; OpCapability Linkage; OpCapability Int64
        %std = OpExtInstImport "OpenCL.std"; OpMemoryModel Physical64 OpenCL
        OpEntryPoint Kernel %k "{kernel}"
        {notes}; {PRELUDE}; {";".join(constants)}; {declarations}
        %signature = OpTypeFunction %void %global %int
        {functions}
        %k = OpFunction %void None %signature
        %out = OpFunctionParameter %global; %one = OpFunctionParameter %int
        %entry = OpLabel; {body}; OpReturn; OpFunctionEnd
    """.replace(";", "\n")


def _negative(kind, digits):
    return str(-int(digits) % 2 ** {"c": 8, "i": 32, "l": 64}[kind])
