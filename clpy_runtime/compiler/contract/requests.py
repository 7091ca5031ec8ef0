"""What the runtime asks of a compiler, which is usually in another process, and what it answers."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from clpy_runtime.compiler.contract.abi import Unit, Variant
from clpy_runtime.compiler.contract.facts import Facts
from clpy_runtime.compiler.contract.schedule import Forced


class Translate(NamedTuple):
    """Run the front end, and keep its result under the number `program`. Gives `Translated`."""

    program: int
    kind: str  # "compiled object", "library" or "executable"
    units: tuple[Unit, ...]
    read_disk: bool = False  # Otherwise #include sees only the units' own `headers` and `files`.
    inputs: tuple[int, ...] = ()  # The objects and libraries that the units came from.


class Translated(NamedTuple):
    facts: Facts
    files: Mapping[str, bytes | None]  # What the one unit tried to include, if it read the disk.


class Generate(NamedTuple):
    """Make machine code for a kernel of an executable that has been translated. Gives `Code`."""

    program: int
    kernel: str
    variant: Variant
    checks: frozenset[str] | None  # The sanitizer adds these to the code.
    debug_folder: str = ""  # If given, the code gets debug information, with its sources there.
    hasty: bool = False  # Fair quick code will do instead of the best.


class Optimise(NamedTuple):
    """Make the best code from the draft of quick code. It needs no program. Gives `Code`."""

    draft: bytes
    scratch_size: int


class Code(NamedTuple):
    library: bytes
    scratch_size: int
    notes: Any  # The sanitizer's `Notes`, as plain values, or None.
    seconds: float  # Generating it took so much processor time.
    draft: bytes = b""  # Quick code may have one, packed.
    schedule: Forced = ()
    rivals: tuple[Forced, ...] = ()
    is_fair: bool = False  # It is quick code that runs nearly as fast as the best.


Request = Translate | Generate | Optimise


class Letter(NamedTuple):
    """A request on its way to a helper process."""

    request: Request
    keep: frozenset[int]  # The helper forgets every other program.
    variables: Mapping[str, str]  # The host's CLPY_* variables.


class Fork(NamedTuple):
    """Has a helper fork another, which knows all its programs. That one answers, with its id."""


class Include(NamedTuple):
    """A helper asks for a file, since the host's working folder and rights may have changed."""

    path: str
