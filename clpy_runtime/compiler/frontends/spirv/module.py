"""Read a module from top to bottom: declarations, then functions, then entry points."""

import hashlib
from collections import defaultdict
from collections.abc import Mapping

from clpy_runtime.compiler.contract.abi import BuildError
from clpy_runtime.compiler.frontends.spirv import (
    constants,
    enqueue,
    extended,
    kernels,
    types,
    variables,
)
from clpy_runtime.compiler.frontends.spirv.binary import Instruction, MalformedError, parse, require
from clpy_runtime.compiler.frontends.spirv.context import SOURCE_NAME, Context, Signature
from clpy_runtime.compiler.frontends.spirv.environment import CAPABILITIES
from clpy_runtime.compiler.frontends.spirv.functions import (
    Source,
    read_function,
    translate_function,
)
from clpy_runtime.compiler.ir import nodes as ir

# `parse` has dealt with these, or they have no bearing on what the module does.
_SETTLED = {
    *("Capability", "Extension", "ExtInstImport", "MemoryModel", "ModuleProcessed", "Nop"),
    *("String", "SourceExtension", "MemberName", "Line", "NoLine"),
    *("Decorate", "DecorateId", "DecorateString", "DecorationGroup", "GroupDecorate"),
    *("MemberDecorate", "MemberDecorateString", "GroupMemberDecorate"),
    *("AliasDomainDeclINTEL", "AliasScopeDeclINTEL", "AliasScopeListDeclINTEL"),
}


def read_module(data: bytes, specialised: Mapping[int, bytes]) -> ir.Module:
    """`specialised` has values for specialisation constants. Raises BuildError."""
    try:
        return _Reader(data, specialised).run()
    except MalformedError as error:
        raise BuildError(f"{SOURCE_NAME}: error: {error}\n") from None


class _Reader:
    def __init__(self, data: bytes, specialised: Mapping[int, bytes]) -> None:
        parsed = parse(data)
        digest = hashlib.blake2s(data + repr(sorted(specialised.items())).encode(), digest_size=8)
        self.cx = Context(parsed, specialised, digest.hexdigest())
        self.instructions = iter(parsed.instructions)
        self.entries: dict[str, Instruction] = {}
        self.modes: dict[int, list[Instruction]] = defaultdict(list)  # by the function's id
        self.functions: dict[int, Source] = {}
        self.signatures: dict[str, Signature] = {}  # by symbol
        self.source_file = ""
        self.may_enqueue = any(
            inst.name == "Capability" and CAPABILITIES[inst.word(0)] == "DeviceEnqueue"
            for inst in parsed.instructions
        )

    def run(self) -> ir.Module:
        cx = self.cx
        try:
            for inst in self.instructions:
                cx.visit(inst)
                self._declare(inst)
            self._define_functions()
            for name, entry in self.entries.items():
                cx.current = entry
                require(name not in cx.module.functions, f"'{name}' is defined twice")
                source = self._defined_function(entry.word(1))
                if not self._is_block(entry):
                    kernels.add_kernel(cx, entry, name, source, self.modes[entry.word(1)])
        except MalformedError as error:
            error.at = cx.current
            raise
        return cx.module

    def _declare(self, inst: Instruction) -> None:
        cx, name = self.cx, inst.name
        if name.startswith("Type"):
            types.declare(cx, inst)
        elif name in constants.TABLE:
            constants.declare(cx, inst)
        elif name == "Variable":
            variables.declare(cx, inst)
        elif name == "Function":
            self.functions[inst.result] = read_function(cx, inst, self.instructions)
        elif name == "Name":
            cx.names[inst.word(0)] = inst.string(1)
        elif name == "EntryPoint":
            kernel = variables.checked_symbol(inst.string(2))
            require(kernel not in self.entries, f"two kernels are called '{kernel}'")
            self.entries[kernel] = inst
        elif name.startswith("ExecutionMode"):
            self.modes[inst.word(0)].append(inst)
        elif name.startswith("Source") and name not in _SETTLED:
            self._keep_source(inst)
        else:
            is_note = name == "ExtInst" and not extended.has_meaning(cx, inst)
            require(is_note or name in _SETTLED, "it must be inside a function")

    def _is_block(self, entry: Instruction) -> bool:
        """clang makes an entry point of each block, though no host could give it its arguments."""
        return self.may_enqueue and enqueue.is_block(self.cx.callees[entry.word(1)][1])

    def _keep_source(self, inst: Instruction) -> None:
        """A module may carry the text that it was made from, for reports to quote."""
        sources = self.cx.module.sources
        if inst.name == "Source" and len(inst.operands) > 3:
            self.source_file = self.cx.string(inst.word(2))
            sources[self.source_file] = inst.string(3)
        elif inst.name == "SourceContinued" and self.source_file in sources:
            sources[self.source_file] += inst.string(0)

    def _defined_function(self, id: int) -> Source:
        is_defined = id in self.functions and self.functions[id].blocks
        require(is_defined, f"%{id} is not a function that the module defines")
        return self.functions[id]

    def _define_functions(self) -> None:
        cx = self.cx
        is_shared = [self._name_function(source) for source in self.functions.values()]
        # What another module can call might end up in a kernel that forbids contraction.
        cx.may_contract = not any(is_shared) and not self._forbids_contraction()
        cx.in_function = True
        constant_ops = set(cx.b.region)
        for id, source in self.functions.items():
            if source.blocks:
                cx.current = source.header
                symbol, _ = cx.callees[id]
                require(symbol not in cx.module.functions, f"'{symbol}' is defined twice")
                cx.module.functions[symbol] = translate_function(cx, source, constant_ops)

    def _forbids_contraction(self) -> bool:
        return any(kernels.forbids_contraction(m) for modes in self.modes.values() for m in modes)

    def _name_function(self, source: Source) -> bool:
        """Give the function its symbol, and say whether other modules can call it."""
        cx, id = self.cx, source.header.result
        cx.current = source.header
        require(source.header.word(1) in cx.signatures, "its type is not that of a function")
        signature = cx.signatures[source.header.word(1)]
        symbol, kind = variables.linkage(cx, id)
        require(
            bool(source.blocks) != (kind == "import"), "it needs a body or Import, but not both"
        )
        if symbol in self.entries:  # the name goes to the function that takes a kernel's arguments
            require(source.blocks, f"the module both imports and defines '{symbol}'")
            symbol, kind = variables.internal_symbol(cx, id), "internal"
        if kind == "weak":
            cx.module.weak.add(symbol)
        agrees = self.signatures.setdefault(symbol, signature) == signature
        require(agrees, f"two functions of different types are called '{symbol}'")
        cx.callees[id] = symbol, signature
        return kind in ("export", "weak")
