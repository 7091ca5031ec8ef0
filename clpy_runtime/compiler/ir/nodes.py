"""The intermediate representation: typed, in SSA form, with structured control flow.

The IR describes one work-item, and has scalars only. A `float4` is four values, a struct lives in
memory, and a function may have many results. SIMD comes later, when the emitter runs neighbouring
work-items side by side.

A region is a list of operations that ends with a `Jump`. A `Construct` (`Block`, `If`, `Loop`)
holds regions. A jump leaves any construct around it and gives it its results, or starts a loop
around it again. A value is visible after its definition, to the end of its region; it gets out of
a construct only as a result. A front end need not build SSA: it keeps variables in a `Slot`, and
`passes.scalar.promote` turns those into values.
"""

from __future__ import annotations

import struct
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

if TYPE_CHECKING:
    from clpy_runtime.compiler.contract.abi import KernelInfo

# "frame" is the compiler's own: plain storage, once each work-item has been given its share.
Space = Literal["private", "local", "global", "constant", "generic", "frame"]


class Location(NamedTuple):
    file: str
    line: int
    column: int


class Type:
    """A scalar type. Integers have no sign: operations do. A bool is `I8` in memory."""

    __slots__ = ("bits", "is_float", "is_int", "name", "size")

    def __init__(self, name: str, bits: int) -> None:
        self.name = name
        self.bits = bits
        self.size = (bits + 7) // 8
        self.is_int = name[0] == "i"
        self.is_float = name[0] == "f"

    def __repr__(self) -> str:
        return self.name


I1, I8, I16, I32, I64 = (Type(f"i{bits}", bits) for bits in (1, 8, 16, 32, 64))
F16, F32, F64 = (Type(f"f{bits}", bits) for bits in (16, 32, 64))
PTR = Type("ptr", 64)
INT_TYPES = {each.bits: each for each in (I1, I8, I16, I32, I64)}
FLOAT_TYPES = {each.bits: each for each in (F16, F32, F64)}
_FLOAT_FORMATS = {F16: struct.Struct("<e"), F32: struct.Struct("<f"), F64: struct.Struct("<d")}


class Value:
    """A result of `op`, a parameter of the loop `op`, or a parameter of the function."""

    __slots__ = ("op", "type")

    def __init__(self, type: Type, op: Op | None = None) -> None:
        self.type = type
        self.op = op


class Const(Value):
    """A constant, held as its bit pattern. Two of equal type and pattern are equal."""

    __slots__ = ("bits",)

    def __init__(self, type: Type, bits: int) -> None:
        self.type = type
        self.op = None
        self.bits = bits & (1 << type.bits) - 1

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Const) and self.bits == other.bits and self.type is other.type

    def __hash__(self) -> int:
        return self.bits

    @property
    def signed(self) -> int:
        return self.bits - (self.bits >> self.type.bits - 1 << self.type.bits)

    @property
    def real(self) -> float:
        packed = self.bits.to_bytes(self.type.size, "little")
        return float(_FLOAT_FORMATS[self.type].unpack(packed)[0])


def const(type: Type, number: float) -> Const:
    """The constant of `type` nearest to `number`. Integers wrap."""
    if not type.is_float:
        return Const(type, int(number))
    try:
        packed = _FLOAT_FORMATS[type].pack(number)
    except OverflowError:
        packed = _FLOAT_FORMATS[type].pack(float("inf") if number > 0 else float("-inf"))
    return Const(type, int.from_bytes(packed, "little"))


FALSE, TRUE = Const(I1, 0), Const(I1, 1)


class Relocation(NamedTuple):
    """Eight bytes of an initialiser, at `offset`, that hold the address `target + addend`."""

    offset: int
    target: Slot
    addend: int


class Slot(Value):
    """A piece of memory, and as a value its address.

    A private slot belongs to the one function that mentions it, and each work-item has its own. A
    local slot is shared by the work-group. Constant and global slots belong to the program, and
    have `data`, unless another translation unit defines them.
    """

    __slots__ = ("align", "data", "location", "name", "relocations", "size", "space")

    def __init__(
        self,
        name: str,
        size: int,
        align: int,
        space: Space = "private",
        location: Location | None = None,
    ) -> None:
        super().__init__(PTR)
        self.name = name
        self.size = size
        self.align = align
        self.space = space
        self.location = location
        self.data: bytes | None = None
        self.relocations: Sequence[Relocation] = ()


class Access(NamedTuple):
    """How a load, store or atomic operation reaches memory."""

    space: Space
    align: int  # what the language promises of the address
    volatile: bool = False
    operation: str = ""  # for an atomic, one of `opcodes.ATOMIC_OPERATIONS`
    releases_only: bool = False  # An "xchg" is a store that later loads may overtake.
    disjoint: bool = False  # each lane has this element to itself, even while it is inactive
    # A load of a kernel's pointer argument says whether another may point into the same object.
    argument: Literal["", "buffer", "restrict"] = ""
    woven: bool = False  # Its elements are pieces of all the lanes' memory. See `weave_vectors`.


LAUNCH_ACCESS = Access("constant", 1)  # to the block that holds a launch's sizes and arguments
# The blocks of the `local` arguments. The emitter puts this slot after all the others.
LOCAL_ARGUMENTS = Slot("local_arguments", 0, 128, "local")
# A "load_lanes" or "store_lanes" whose pattern always holds has this for the lanes' addresses.
NO_FALLBACK = Const(PTR, -1)


class Op:
    """One operation. `opcodes` lists them, with the meaning of `attr` for each."""

    __slots__ = ("args", "attr", "location", "opcode", "results")

    def __init__(
        self,
        opcode: str,
        args: Sequence[Value],
        result_types: Sequence[Type] = (),
        attr: Any = None,
        location: Location | None = None,
    ) -> None:
        self.opcode = opcode
        self.args = args
        self.results = [Value(type, self) for type in result_types]
        self.attr = attr
        self.location = location


Region = list[Op]


class Construct(Op):
    """An operation that holds regions, and that a `Jump` can leave."""

    __slots__ = ("regions",)
    regions: tuple[Region, ...]


class Block(Construct):
    """Runs its region once."""

    __slots__ = ()

    def __init__(self, result_types: Sequence[Type] = (), location: Location | None = None) -> None:
        super().__init__("block", (), result_types, None, location)
        self.regions = ([],)


class If(Construct):
    """Runs its first region if the condition holds, otherwise its second."""

    __slots__ = ()

    def __init__(
        self, condition: Value, result_types: Sequence[Type] = (), location: Location | None = None
    ) -> None:
        super().__init__("if", (condition,), result_types, None, location)
        self.regions = ([], [])


class Loop(Construct):
    """Runs its region with `params` set to `args`, and again at each "continue"."""

    __slots__ = ("params",)

    def __init__(
        self,
        initial: Sequence[Value] = (),
        result_types: Sequence[Type] = (),
        location: Location | None = None,
    ) -> None:
        super().__init__("loop", initial, result_types, None, location)
        self.regions = ([],)
        self.params = [Value(value.type, self) for value in initial]


class Jump(Op):
    """A "break" gives `target` its results; a "continue" gives a loop its next parameters."""

    __slots__ = ("target",)

    def __init__(
        self, opcode: str, target: Construct, args: Sequence[Value], location: Location | None
    ) -> None:
        super().__init__(opcode, args, (), None, location)
        self.target = target

    @property
    def receivers(self) -> list[Value]:
        """The values that `args` become."""
        target = self.target
        repeats = self.opcode == "continue"
        return target.params if repeats and isinstance(target, Loop) else target.results


class Function:
    """A function. It returns by a break out of `body`.

    A struct argument is a pointer to bytes that the callee must not change. A struct result is
    written through an extra first parameter. `hints` may hold "always_inline", "noinline" and
    "cold"; a cold function is compiled once, for a single lane, and called lane by lane. "rare"
    says that the paths which call it are seldom taken. "relaxed" and "may_flush" come from the
    options for math.
    """

    __slots__ = ("body", "hints", "location", "name", "params")

    def __init__(
        self,
        name: str,
        param_types: Sequence[Type],
        result_types: Sequence[Type],
        hints: frozenset[str] = frozenset(),
        location: Location | None = None,
    ) -> None:
        self.name = name
        self.params = [Value(type) for type in param_types]
        self.body = Block(result_types, location)
        self.hints = hints
        self.location = location


class Module:
    """A translation unit, or several that have been linked.

    A kernel's function has one parameter for each component of each argument: a pointer for a
    struct or an image's descriptor, and `I32` for a sampler.
    """

    def __init__(self) -> None:
        self.functions: dict[str, Function] = {}
        self.variables: dict[str, Slot] = {}  # at program scope, defined here or only declared
        self.internal: set[str] = set()  # names above that other units can't see
        self.weak: set[str] = set()  # names above that give way to another unit's definition
        self.kernels: dict[str, KernelInfo] = {}
        self.sources: dict[str, str] = {}  # by `Location.file`, for reports that quote a line


def walk(region: Sequence[Op]) -> Iterator[Op]:
    """Every operation of a region and of the regions inside it, in program order."""
    pending = [iter(region)]
    while pending:
        for op in pending[-1]:
            yield op
            if isinstance(op, Construct):
                pending.extend(iter(inner) for inner in reversed(op.regions))
                break
        else:
            pending.pop()
