"""Find the line of an address, in the DWARF 4 that LLVM writes for one kernel."""

import io
import os
import struct
from collections.abc import Iterator
from itertools import pairwise

from clpy_runtime._toolchain.system.linux import elf

_HEADER = struct.Struct("<IHIBBBbBB")
_EXTENDED, _COPY, _ADVANCE_PC, _ADVANCE_LINE, _SET_FILE, _CONST_ADD_PC = 0, 1, 2, 3, 4, 8
_END_SEQUENCE, _SET_ADDRESS = 1, 2


def line_at(library: bytes, address: int) -> tuple[str, int] | None:
    """The name of the file, and the line. `address` counts from the library's start."""
    for section in elf.read_object(library).debug_sections.values():
        if section.name == b".debug_line":
            for (start, file, line), (end, _, _) in pairwise(_rows(section.data)):
                if line and start <= address < end:
                    return file, line
    return None


def _rows(table: bytes) -> Iterator[tuple[int, str, int]]:
    """Each address at which the line changes. Line 0 is code that has none."""
    data = _Reader(table)
    *_, step, _, _, line_base, line_range, first_special = _HEADER.unpack(data.read(_HEADER.size))
    operand_counts = data.read(first_special - 1)
    while data.string():  # These are folders.
        pass
    files = [""]
    while name := data.string():
        files.append(os.path.basename(name))
        data.skip_numbers(3)

    address, file, line = 0, 1, 1
    while data.tell() < len(table):
        (opcode,) = data.read(1)
        if opcode >= first_special:
            steps, lines = divmod(opcode - first_special, line_range)
            address, line = address + steps * step, line + line_base + lines
            yield address, files[file], line
        elif opcode == _COPY:
            yield address, files[file], line
        elif opcode == _ADVANCE_PC:
            address += data.number() * step
        elif opcode == _CONST_ADD_PC:
            address += (255 - first_special) // line_range * step
        elif opcode == _ADVANCE_LINE:
            line += data.number(signed=True)
        elif opcode == _SET_FILE:
            file = data.number()
        elif opcode != _EXTENDED:
            data.skip_numbers(operand_counts[opcode - 1])
        elif (extended := data.read(data.number()))[0] == _SET_ADDRESS:
            address = int.from_bytes(extended[1:], "little")
        elif extended[0] == _END_SEQUENCE:
            yield address, "", 0
            address, file, line = 0, 1, 1


class _Reader(io.BytesIO):
    def string(self) -> str:
        return os.fsdecode(b"".join(iter(lambda: self.read(1), b"\0")))

    def number(self, *, signed: bool = False) -> int:
        """It has seven bits in each byte, the lowest first."""
        value = shift = 0
        while True:
            (byte,) = self.read(1)
            value, shift = value | (byte & 0x7F) << shift, shift + 7
            if byte < 0x80:
                return value - (1 << shift) if signed and byte & 0x40 else value

    def skip_numbers(self, count: int) -> None:
        for _ in range(count):
            self.number()
