"""The program binary: sources, options and included files, so that any CPU can build it again.

The format is public, and docs/binary-format.md specifies it. A binary holds no machine code: the
disk cache is what makes loading one fast.
"""

import struct
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from clpy_runtime.compiler.contract.abi import Unit
from clpy_runtime.core.constants import (
    CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT,
    CL_PROGRAM_BINARY_TYPE_EXECUTABLE,
    CL_PROGRAM_BINARY_TYPE_LIBRARY,
)

MAGIC = b"\x89CLPYBIN"
VERSION = 1

_HEADER = struct.Struct("<8sII32s")  # magic, version, binary type, SHA-256
_RECORD = struct.Struct("<4sII")  # tag, size of the name, size of the data
_CHECKED_PREFIX = 16  # all of the header but the checksum
TYPE_NAMES = {
    CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT: "compiled object",
    CL_PROGRAM_BINARY_TYPE_LIBRARY: "library",
    CL_PROGRAM_BINARY_TYPE_EXECUTABLE: "executable",
}

Record = tuple[bytes, str, bytes]


class Binary(NamedTuple):
    type: int
    units: tuple[Unit, ...]


class BinaryError(Exception):
    """The bytes are not a binary that this version can read. The message ends a sentence."""


def encode(binary: Binary) -> bytes:
    body = encode_units(binary.units)
    prefix = _HEADER.pack(MAGIC, VERSION, binary.type, b"")[:_CHECKED_PREFIX]
    return prefix + _sha256(prefix + body) + body


def encode_units(units: Sequence[Unit]) -> bytes:
    pieces = []
    for unit in units:
        for tag, name, data in _unit_records(unit):
            encoded_name = to_bytes(name)
            pieces += [_RECORD.pack(tag, len(encoded_name), len(data)), encoded_name, data]
    return b"".join(pieces)


def decode(data: bytes) -> Binary:
    if not data.startswith(MAGIC):
        raise BinaryError("is not a clpy-runtime program binary")
    if len(data) < _HEADER.size:
        raise BinaryError("is cut short")
    _, version, binary_type, checksum = _HEADER.unpack_from(data)
    body = data[_HEADER.size :]
    if version != VERSION:
        raise BinaryError(f"has format version {version}, and this runtime reads {VERSION}")
    if _sha256(data[:_CHECKED_PREFIX] + body) != checksum:
        raise BinaryError("is damaged: its checksum does not match")
    if binary_type not in TYPE_NAMES:
        raise BinaryError(f"has the unknown type {binary_type}")

    groups: list[list[Record]] = []
    for record in _records(body):
        if record[0] == b"UNIT":
            groups.append([])
        if not groups:
            raise BinaryError("does not start with a unit")
        groups[-1].append(record)
    if not groups:
        raise BinaryError("holds no unit")
    return Binary(binary_type, tuple(map(_read_unit, groups)))


def to_bytes(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def to_text(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape")


def _sha256(data: bytes) -> bytes:
    import hashlib  # slow to import, and most programs never ask for a binary

    return hashlib.sha256(data).digest()


def _unit_records(unit: Unit) -> Iterator[Record]:
    yield b"UNIT", unit.language, unit.source
    yield b"OPTS", unit.options, b""
    for name, header in sorted(unit.headers.items()):
        yield b"HEAD", name, header
    for path, content in sorted(unit.files.items()):
        yield (b"MISS", path, b"") if content is None else (b"FILE", path, content)
    for spec_id, value in sorted(unit.constants.items()):
        yield b"SPEC", str(spec_id), value


def _records(body: bytes) -> Iterator[Record]:
    end = 0
    while end < len(body):
        name_at = end + _RECORD.size
        if name_at > len(body):
            raise BinaryError("ends inside a record")
        tag, name_size, data_size = _RECORD.unpack_from(body, end)
        data_at = name_at + name_size
        end = data_at + data_size
        if end > len(body):
            raise BinaryError("ends inside a record")
        yield tag, to_text(body[name_at:data_at]), body[data_at:end]


def _read_unit(records: list[Record]) -> Unit:
    (_, language, source), *rest = records
    if language not in ("opencl-c", "spir-v"):
        raise BinaryError(f"holds a unit in the unknown language {language!r}")
    options = ""
    headers: dict[str, bytes] = {}
    files: dict[str, bytes | None] = {}
    constants: dict[int, bytes] = {}
    for tag, name, data in rest:
        if tag == b"OPTS":
            options = name
        elif tag == b"HEAD":
            headers[name] = data
        elif tag in (b"FILE", b"MISS"):
            files[name] = data if tag == b"FILE" else None
        elif tag == b"SPEC":
            if not (name.isdecimal() and len(name) <= len(str(1 << 32))):
                raise BinaryError(f"holds a constant with the id {name!r}")
            constants[int(name)] = data
        elif not tag[:1].islower():  # a later version marks in lower case what may be skipped
            raise BinaryError(f"holds a {to_text(tag)!r} record, which needs a newer runtime")
    if language == "spir-v":
        return Unit("spir-v", source, options, headers, files, constants)
    return Unit("opencl-c", source, options, headers, files)
