"""Lay out a program's `global` variables.

Each kernel is compiled on its own, so these live in one block that the runtime allocates for the
program. The `constant` variables that they point to, or that point to them, go there too.
"""

from collections.abc import Iterable, Mapping

from clpy_runtime.compiler.contract.abi import VariableBlock
from clpy_runtime.compiler.ir.nodes import Slot


def lay_out_variables(
    slots: Iterable[Slot], definitions: Mapping[Slot, Slot]
) -> tuple[VariableBlock, dict[Slot, int]]:
    """The block, and the offset in it of each slot that it holds."""
    ordered: dict[Slot, None] = {}

    def visit(slot: Slot) -> None:
        slot = definitions.get(slot, slot)
        if slot not in ordered and slot.data is not None:
            ordered[slot] = None
            for relocation in slot.relocations:
                visit(relocation.target)

    for slot in slots:
        visit(slot)
    links = [(s, definitions.get(r.target, r.target)) for s in ordered for r in s.relocations]
    inside = {slot for slot in ordered if slot.space == "global"}
    while more := {end for link in links if not inside.isdisjoint(link) for end in link} - inside:
        inside |= more

    data = bytearray()
    offsets = {}
    for slot in filter(inside.__contains__, ordered):
        data += bytes(-len(data) % slot.align)
        offsets[slot] = len(data)
        data += (slot.data or b"").ljust(slot.size, b"\0")
    pointers = tuple(
        (start + offset, offsets[definition] + addend)
        for slot, start in offsets.items()
        for offset, target, addend in slot.relocations
        if (definition := definitions.get(target, target)) in offsets
    )
    offsets |= {name: offsets[slot] for name, slot in definitions.items() if slot in offsets}
    return VariableBlock(bytes(data), pointers), offsets
