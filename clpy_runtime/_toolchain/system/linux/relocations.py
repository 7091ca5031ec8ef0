"""All that the linker knows about each architecture: how an instruction holds an address."""

import struct
from collections.abc import Callable, Mapping
from typing import NamedTuple

Patch = Callable[[bytearray, int, int], None]  # (image, place, target)


class Architecture(NamedTuple):
    page_size: int  # the largest that Linux may use
    absolute: int  # the type of a plain 64-bit address, which only the loader can fill in
    relative: int  # asks the loader to add the library's base address
    patches: Mapping[int, Patch]
    through_table: frozenset[int]  # types whose target is the symbol's slot in the offset table
    stub: bytes  # jumps to the address in a slot
    stub_patches: tuple[tuple[int, int, int], ...]  # (offset, type, addend)


def _distance(layout: str) -> Patch:
    return lambda image, place, target: struct.pack_into(layout, image, place, target - place)


def _insert(image: bytearray, place: int, bits: int) -> None:
    struct.pack_into("<I", image, place, struct.unpack_from("<I", image, place)[0] | bits)


def _branch(image: bytearray, place: int, target: int) -> None:
    _insert(image, place, (target - place) >> 2 & 0x3FFFFFF)


def _page(image: bytearray, place: int, target: int) -> None:
    pages = (target >> 12) - (place >> 12)
    _insert(image, place, (pages & 3) << 29 | (pages >> 2 & 0x7FFFF) << 5)


def _within_page(scale: int) -> Patch:
    return lambda image, place, target: _insert(image, place, (target & 0xFFF) // scale << 10)


_X86_64 = Architecture(
    page_size=1 << 12,
    absolute=1,
    relative=8,
    patches={
        2: _distance("<i"),  # PC32
        4: _distance("<i"),  # PLT32
        9: _distance("<i"),  # GOTPCREL
        24: _distance("<q"),  # PC64
        41: _distance("<i"),  # GOTPCRELX
        42: _distance("<i"),  # REX_GOTPCRELX
    },
    through_table=frozenset({9, 41, 42}),
    stub=bytes.fromhex("ff25 00000000 cccc"),  # jmp *slot(%rip)
    stub_patches=((2, 2, -4),),
)

_AARCH64 = Architecture(
    page_size=1 << 16,
    absolute=257,
    relative=1027,
    patches={
        260: _distance("<q"),  # PREL64
        261: _distance("<i"),  # PREL32
        275: _page,  # ADR_PREL_PG_HI21
        277: _within_page(1),  # ADD_ABS_LO12_NC
        278: _within_page(1),  # LDST8_ABS_LO12_NC
        282: _branch,  # JUMP26
        283: _branch,  # CALL26
        284: _within_page(2),  # LDST16_ABS_LO12_NC
        285: _within_page(4),  # LDST32_ABS_LO12_NC
        286: _within_page(8),  # LDST64_ABS_LO12_NC
        299: _within_page(16),  # LDST128_ABS_LO12_NC
        311: _page,  # ADR_GOT_PAGE
        312: _within_page(8),  # LD64_GOT_LO12_NC
    },
    through_table=frozenset({311, 312}),
    # adrp x16, slot;  ldr x17, [x16, :lo12:slot];  br x17
    stub=struct.pack("<3I", 0x90000010, 0xF9400211, 0xD61F0220),
    stub_patches=((0, 275, 0), (4, 286, 0)),
)

BY_MACHINE = {62: _X86_64, 183: _AARCH64}
