"""A report: what went wrong, where, and which rule that breaks."""

import linecache
import sys
from typing import Any, NamedTuple

CHECKS = ("memory", "races", "divergence", "uninitialised", "calls", "leaks")  # "all"
EXTRA_CHECKS = ("arithmetic",)  # Programs that work often do these things on purpose.


class Kind(NamedTuple):
    check: str
    rule: str
    section: str
    severity: str = "error"


KINDS = {
    "out-of-bounds": Kind(
        "memory",
        "A pointer may only be used to reach the object that it was derived from.",
        "OpenCL C 6.5.13",
    ),
    "misaligned": Kind(
        "memory",
        "A value must lie at a multiple of its type's alignment; vloadn and vstoren need less.",
        "OpenCL C 6.3.5",
    ),
    "read-only": Kind(
        "memory",
        "A kernel must not write to a CL_MEM_READ_ONLY buffer, or to constant memory.",
        "OpenCL API 5.2.1",
    ),
    "write-only": Kind(
        "memory", "A kernel must not read from a CL_MEM_WRITE_ONLY buffer.", "OpenCL API 5.2.1"
    ),
    "mapped": Kind(
        "memory",
        "Unmap a buffer before a kernel writes to it, or reads it while the host may write.",
        "OpenCL API 5.5.3",
    ),
    "image-type": Kind(
        "memory",
        "Use read_imagei and write_imagei for signed integer channels, the ui functions for "
        "unsigned ones, and the f or h functions for all others.",
        "OpenCL C 6.15.15",
    ),
    "use-after-free": Kind(
        "memory",
        "Shared memory must not be used once freed. clSVMFree and clMemFreeINTEL wait for nothing.",
        "OpenCL API 5.6.1",
    ),
    "host-race": Kind(
        "races",
        "Where a command writes bytes that another or the host uses, or the host writes bytes that "
        "a command uses, an event, the order of a queue or a wait must order the two.",
        "OpenCL API 3.3",
    ),
    "race": Kind(
        "races",
        "Where one of two work-items writes to a place, a barrier that fences that memory or an "
        "atomic must order their accesses.",
        "OpenCL API 3.3",
    ),
    "barrier-divergence": Kind(
        "divergence",
        "If one work-item of a group reaches a barrier, all must, with the same arguments.",
        "OpenCL C 6.15.8",
    ),
    "copy-divergence": Kind(
        "divergence",
        "Every work-item of a group must make each async copy, with the same arguments.",
        "OpenCL C 6.15.11",
    ),
    "sub-group-divergence": Kind(
        "divergence",
        "If one work-item of a sub-group reaches a reduction, a scan or a vote, all must.",
        "OpenCL C 6.15.20",
    ),
    "uninitialised": Kind(
        "uninitialised",
        "Variables, local memory and new buffers hold no defined value until they are written.",
        "OpenCL C 6.7.7",
    ),
    "overflow": Kind(
        "arithmetic", "The result of signed arithmetic must fit in its type.", "OpenCL C 6.5.1"
    ),
    "division-by-zero": Kind(
        "arithmetic", "An integer divided by zero has no specified value.", "OpenCL C 6.5.1"
    ),
    "conversion": Kind(
        "arithmetic",
        "A float must fit in the integer type that it is converted to, unless by a _sat function.",
        "OpenCL C 6.4.3",
    ),
    "nan": Kind(
        "arithmetic",
        "An operation that has no meaningful result gives a NaN, which then spreads.",
        "OpenCL C 7.2",
    ),
    "timeout": Kind(
        "timeout",
        "A command is complete only when all its work-items have ended.",
        "OpenCL API 3.2",
    ),
    "failed-call": Kind(
        "calls", "A call that fails has no effect, so check what each one returns.", "", "warning"
    ),
    "argument-type": Kind(
        "calls",
        "clSetKernelArg copies bytes and converts nothing, so a value needs its parameter's type.",
        "OpenCL API 5.9.2",
        "warning",
    ),
    "leak": Kind("leaks", "Each create and each retain needs a release of its own.", "", "warning"),
}


class Place(NamedTuple):
    file: str
    line: int
    column: int
    source: str

    def quote(self, label: str, message: str) -> list[str]:
        if not self.line:
            return [f"{self.file or 'clpy'}: {label}: {message}"]
        where = ":".join(str(part) for part in (self.file, self.line, self.column) if part)
        lines = [f"{where}: {label}: {message}", *filter(None, [self.source.rstrip()])]
        if self.source and self.column:
            lead = self.source[: self.column - 1]
            lines.append("".join(each if each == "\t" else " " for each in lead) + "^")
        return lines


NOWHERE = Place("", 0, 0, "")
_NOT_THE_CALLER = ("clpy_runtime", "pyopencl", "pytools")


def caller() -> Place:
    """The line of the host program that is calling, if that program is Python."""
    frame: Any = sys._getframe(1)
    while frame:
        module, file = frame.f_globals.get("__name__"), frame.f_code.co_filename
        if module and not module.startswith(_NOT_THE_CALLER):
            return Place(file, frame.f_lineno, 0, linecache.getline(file, frame.f_lineno).rstrip())
        frame = frame.f_back
    return NOWHERE


class Report(NamedTuple):
    kind: str
    identity: str  # reports that share it are of one fault
    place: Place
    message: str
    details: tuple[str, ...]
    facts: dict[str, Any]  # the details again, for programs to read
    times: int = 1
    other: tuple[Place, str] | None = None  # the second access of a race
    section: str = ""  # of the specification, where the kind has none
    notes: tuple[tuple[Place, str], ...] = ()  # further places, such as the calls on the way

    def text(self) -> str:
        kind = KINDS[self.kind]
        lines = self.place.quote(kind.severity, f"{self.message} [{self.kind}]")
        lines += [f"  {detail}" for detail in self.details]
        lines.append(f"  It happened {'once' if self.times == 1 else f'{self.times} times'}.")
        for place, note in filter(None, [*self.notes, self.other]):
            lines += place.quote("note", note)
        return "\n".join([*lines, f"  Rule: {kind.rule} ({kind.section or self.section})"])

    def as_json(self) -> dict[str, Any]:
        kind = KINDS[self.kind]
        return {
            "kind": self.kind,
            "severity": kind.severity,
            "message": self.message,
            **self.place._asdict(),
            **self.facts,
            "count": self.times,
            "rule": kind.rule,
            "section": kind.section or self.section,
        }
