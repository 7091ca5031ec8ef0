"""`printf`. Its format is known when compiling, so it is rewritten into one for the C library."""

import re
from collections.abc import Sequence

from clpy_runtime.compiler.ir.attributes import LibcFunction
from clpy_runtime.compiler.ir.builder import Builder
from clpy_runtime.compiler.ir.nodes import I32, Const, Slot, Value
from clpy_runtime.compiler.language import ctype
from clpy_runtime.compiler.language.builtins.conversions import convert
from clpy_runtime.compiler.language.builtins.overload import Parts
from clpy_runtime.compiler.language.ctype import Array, CType, Pointer, Scalar, Vector

_STANDARD_OUTPUT = 1
_SPECIFIER = re.compile(
    r"%(?P<style>[-+ #0]*\d*(?:\.\d*)?)(?:v(?P<length>2|3|4|8|16))?"
    r"(?P<size>hh|hl|h|ll|l|z|t|)(?P<conversion>.?)",
    re.DOTALL,
)
_BITS = {"hh": 8, "h": 16, "hl": 32, "": 32, "l": 64, "ll": 64, "z": 64, "t": 64}
_KINDS = {
    **dict.fromkeys("diouxXc", "an integer"),
    **dict.fromkeys("fFeEgGaA", "a floating-point number"),
    **dict.fromkeys("sp", "a pointer"),
}


def check_printf(format: bytes, types: Sequence[CType]) -> list[str]:
    """Warnings about a format, and about the types of the arguments after it."""
    warnings = []
    remaining = list(types)
    for specifier in _SPECIFIER.finditer(_text(format)):
        if specifier["conversion"] in _KINDS:
            if not remaining:
                warnings.append(f"'{specifier[0]}' in the format has no argument")
            elif need := _unmet_need(specifier, type := remaining.pop(0)):
                warnings.append(f"'{specifier[0]}' needs {need}, but its argument is '{type}'")
        elif specifier[0] != "%%":
            warnings.append(f"'{specifier[0]}' is not a conversion that OpenCL C's printf knows")
    if remaining:
        warnings.append("printf has more arguments than its format uses")
    return warnings


def lower_printf(b: Builder, format: bytes, args: Sequence[tuple[CType, Parts]]) -> Value:
    """A specifier that can't print its argument is printed itself, so no format can crash."""
    remaining = list(args)
    values: list[Value] = []

    def rewrite(specifier: re.Match[str]) -> str:
        conversion = specifier["conversion"]
        if conversion in _KINDS and remaining:
            type, parts = remaining.pop(0)
            if _is_printable(specifier, type):
                values.extend(_promote(b, specifier, type, part) for part in parts)
                size = "ll" if conversion in "diouxX" else ""
                return ",".join([f"%{specifier['style']}{size}{conversion}"] * len(parts))
        return "%%" if specifier[0] == "%%" else specifier[0].replace("%", "%%")

    data = _SPECIFIER.sub(rewrite, _text(format)).encode("latin-1") + b"\0"
    rewritten = Slot("printf.format", len(data), 1, "constant", b.location)
    rewritten.data = data
    operands = (Const(I32, _STANDARD_OUTPUT), rewritten, *values)
    (written,) = b.effect("call_libc", operands, (I32,), LibcFunction("dprintf", 2))
    return b.op("ashr", written, 31)  # 0, or -1 for a failure


def _text(format: bytes) -> str:
    return format.partition(b"\0")[0].decode("latin-1")


def _is_printable(specifier: re.Match[str], type: CType) -> bool:
    if specifier["conversion"] in "sp":
        return isinstance(type, Pointer | Array)
    return isinstance(type, Scalar | Vector) and len(type.parts) == int(specifier["length"] or 1)


def _unmet_need(specifier: re.Match[str], type: CType) -> str | None:
    kind, length = _KINDS[specifier["conversion"]], specifier["length"]
    if not _is_printable(specifier, type):
        return f"a vector of {length} components" if length else kind
    if not isinstance(type, Scalar | Vector):
        return None
    element, bits = ctype.element_of(type), _BITS[specifier["size"]]
    if element.is_float != (kind == _KINDS["f"]):
        return kind
    if length and not specifier["size"]:
        return "a size (hh, h, hl or l)"
    if length and element.bits != bits:
        return f"components of {bits} bits"
    if not element.is_float and (element.bits == 64) != (bits == 64):
        return "a 64-bit integer" if bits == 64 else "an integer of at most 32 bits"
    return None


def _promote(b: Builder, specifier: re.Match[str], type: CType, value: Value) -> Value:
    """Every integer is passed as a long, once it has been cut to the specifier's size."""
    if not isinstance(type, Scalar | Vector):
        return value
    element, conversion = ctype.element_of(type), specifier["conversion"]
    if _KINDS[conversion] == _KINDS["f"]:
        return convert(b, value, element, ctype.DOUBLE)
    if conversion == "c":
        return convert(b, value, element, ctype.INT)
    unsized_vector = specifier["length"] and not specifier["size"]
    bits = element.bits if unsized_vector else _BITS[specifier["size"]]
    printed = ctype.integer(bits, signed=conversion in "di")
    return convert(b, convert(b, value, element, printed), printed, ctype.LONG)
