"""Cut a module into instructions, and check that it is one that this device takes.

A module is 32-bit words: five of header, then instructions. The first word of each holds its length
and its opcode. The id of its result's type and that of its result come next, if it has them.
"""

import struct
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, TypeVar

from clpy_runtime.compiler.frontends.spirv import environment
from clpy_runtime.compiler.frontends.spirv.grammar import DECORATIONS, PARAMETER_ATTRIBUTES, SHAPES

T = TypeVar("T")

MAGIC = 0x07230203
WORD = 4
_HEADER_WORDS = 5
_PHYSICAL_64, _OPENCL_MEMORY = 2, 2

# By id, then by name: the instruction that decorates it, with the decoration's own operands alone.
Decorations = dict[int, dict[str, "Instruction"]]


class MalformedError(Exception):
    """The module breaks a rule of SPIR-V, or needs what the device lacks."""

    at: "Instruction | None" = None

    def __str__(self) -> str:
        return f"{self.at}: {self.args[0]}" if self.at else str(self.args[0])


def require(holds: object, message: str) -> None:
    if not holds:
        raise MalformedError(message)


def choice(table: Mapping[int, T], number: int, what: str) -> T:
    if number not in table:
        raise MalformedError(f"{what} {number} is not supported")
    return table[number]


class Instruction(NamedTuple):
    name: str
    number: int  # counted from 1, like the lines of `spirv-dis --no-header`
    type_id: int
    result: int  # 0 if it has none
    operands: Sequence[int]

    def __str__(self) -> str:
        result = f"%{self.result} = " if self.result else ""
        return f"instruction {self.number} ({result}Op{self.name})"

    def word(self, index: int) -> int:
        if index >= len(self.operands):
            raise MalformedError("it has too few operands")
        return self.operands[index]

    def words(self, count: int, start: int = 0) -> list[int]:
        return [self.word(index) for index in range(start, start + count)]

    def string(self, index: int) -> str:
        words = self.operands[index:]
        text, end, _ = struct.pack(f"<{len(words)}I", *words).partition(b"\0")
        require(end, "a string has no end")
        return text.decode(errors="replace")


class Parsed(NamedTuple):
    instructions: list[Instruction]
    definitions: dict[int, Instruction]
    decorations: Decorations
    constant_sizes: dict[int, int]  # in bytes, of each specialisation constant by its SpecId


def parse(data: bytes) -> Parsed:
    """Raises MalformedError."""
    words, bound = _read_header(data)
    parsed = Parsed([], {}, {}, {})
    for inst in _instructions(words):
        try:
            _check_environment(inst)
            _record(parsed, inst, bound)
        except MalformedError as error:
            error.at = inst
            raise
    models = sum(inst.name == "MemoryModel" for inst in parsed.instructions)
    require(models == 1, "a module must have exactly one OpMemoryModel")
    return parsed


def _read_header(data: bytes) -> tuple[Sequence[int], int]:
    order = {MAGIC.to_bytes(WORD, "little"): "<", MAGIC.to_bytes(WORD, "big"): ">"}.get(data[:WORD])
    require(order, "it does not start with SPIR-V's magic number")
    count, spare = divmod(len(data), WORD)
    require(count >= _HEADER_WORDS and not spare, "it is cut short")
    words = struct.unpack(f"{order}{count}I", data)
    _, version, _, bound, _ = words[:_HEADER_WORDS]
    major, minor = version >> 16, version >> 8 & 0xFF
    newest = "{}.{}".format(*environment.VERSIONS[-1])
    require(
        (major, minor) in environment.VERSIONS,
        f"it is SPIR-V {major}.{minor}, and the device takes 1.0 to {newest}",
    )
    return words, bound


def _instructions(words: Sequence[int]) -> Iterator[Instruction]:
    start, number = _HEADER_WORDS, 1
    while start < len(words):
        length, opcode = divmod(words[start], 1 << 16)
        if opcode not in SHAPES:
            raise MalformedError(f"instruction {number} has the unsupported opcode {opcode}")
        name, has_type, has_result = SHAPES[opcode]
        first, end = start + 1 + has_type + has_result, start + length
        if not first <= end <= len(words):
            raise MalformedError(f"instruction {number} (Op{name}) is cut short")
        type_id, result = words[start + 1] if has_type else 0, words[first - 1] if has_result else 0
        if has_result and not result:
            raise MalformedError(f"instruction {number} (Op{name}) has 0 as its result's id")
        yield Instruction(name, number, type_id, result, words[first:end])
        start, number = end, number + 1


def _check_environment(inst: Instruction) -> None:
    match inst.name:
        case "Capability" if inst.word(0) not in environment.CAPABILITIES:
            name = environment.MISSING_CAPABILITIES.get(inst.word(0), inst.word(0))
            raise MalformedError(f"the device lacks the capability {name}")
        case "Extension" if inst.string(0) not in environment.EXTENSIONS:
            raise MalformedError(f"the device lacks the extension {inst.string(0)!r}")
        case "ExtInstImport":
            name = inst.string(0)
            known = name in environment.INSTRUCTION_SETS or name.startswith("NonSemantic.")
            require(known, f"the device lacks the instruction set {name!r}")
        case "MemoryModel":
            require(inst.word(1) == _OPENCL_MEMORY, "the memory model must be OpenCL")
            require(
                inst.word(0) == _PHYSICAL_64, "addresses must be Physical64: compile for spir64"
            )


def _record(parsed: Parsed, inst: Instruction, bound: int) -> None:
    parsed.instructions.append(inst)
    if inst.result:
        require(inst.result < bound, f"the header says that every id is below {bound}")
        require(inst.result not in parsed.definitions, "its id is already defined")
        parsed.definitions[inst.result] = inst
    if inst.name in ("Decorate", "DecorateId"):
        name = DECORATIONS.get(inst.word(1))
        if name == "FuncParamAttr":  # a parameter may have several
            name = PARAMETER_ATTRIBUTES.get(inst.word(2))
        if name:
            own = inst._replace(operands=inst.operands[2:])
            parsed.decorations.setdefault(inst.word(0), {})[name] = own
    elif inst.name == "GroupDecorate":
        for target in inst.operands[1:]:
            group = parsed.decorations.get(inst.word(0), {})
            parsed.decorations.setdefault(target, {}).update(group)
    elif spec_id := parsed.decorations.get(inst.result, {}).get("SpecId"):
        if inst.name in ("SpecConstantTrue", "SpecConstantFalse"):
            parsed.constant_sizes[spec_id.word(0)] = 1
        elif inst.name == "SpecConstant":
            type = parsed.definitions.get(inst.type_id, inst)
            require(type.name in ("TypeInt", "TypeFloat"), "its type must be a number's")
            parsed.constant_sizes[spec_id.word(0)] = type.word(0) // 8
