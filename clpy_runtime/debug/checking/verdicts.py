"""What a finding means, where that follows from its site and its object alone."""

import struct
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from clpy_runtime.compiler.contract.abi import ImageDescriptor
from clpy_runtime.compiler.contract.mipmaps import MOST_LEVELS
from clpy_runtime.compiler.sanitizer.records import Site, Variable
from clpy_runtime.core.names import name_of
from clpy_runtime.core.objects import count_of
from clpy_runtime.debug.checking.reports import NOWHERE, Place

Finding = Mapping[str, int]


class Subject(NamedTuple):
    """An object, as a report names it."""

    name: str
    space: str
    size: int
    role: str
    unreadable: str = ""  # the kind of report that a read causes
    unwritable: str = ""
    declared: Place = NOWHERE
    image: ImageDescriptor | None = None

    @classmethod
    def of(cls, variable: Variable) -> "Subject":
        name, space, size, declared = variable
        return cls(name, space, size, "variable", declared=Place(*declared))

    def __str__(self) -> str:
        return f"the {self.space} {self.role or 'argument'} '{self.name}'"


class Verdict(NamedTuple):
    kind: str
    message: str
    details: Sequence[str] = ()
    facts: Mapping[str, Any] = {}
    other: tuple[Place, str] | None = None
    notes: Sequence[tuple[Place, str]] = ()


def judge(site: Site, subject: Subject, finding: Finding) -> Verdict:
    position, detail = finding["position"], finding["detail"]
    match site.kind:
        case "access":
            return _bad_access(site, subject, position)
        case "part":
            return _overrun(site, subject, position, finding["other"], detail)
        case "texel" | "layer" | "level" | "texel type":
            return _bad_texel(site, subject, (position, finding["other"], detail))
        case "overflow":
            type, operator = site.action.split()
            message = f"signed overflow: {position} {operator} {detail} does not fit in '{type}'"
            return Verdict("overflow", message)
        case "division":
            return Verdict("division-by-zero", "integer division by zero")
        case "conversion":
            (number,) = struct.unpack("d", struct.pack("q", position))
            return Verdict("conversion", f"{number:.9g} is outside the range of '{site.action}'")
        case "nan":
            return Verdict("nan", "this makes a NaN from operands that are numbers")
        case "wait":
            return Verdict("race", "the kernel ends without waiting for this async copy")
        case "timeout":
            what = "this loop" if site.action else "the kernel"
            message = f"{what} was still running when the time was up"
            return Verdict("timeout", message, ["The launch was stopped."])
    message = f"only {position} of the {detail} work-items of a sub-group reach this call"
    return Verdict("sub-group-divergence", message)


def _overrun(site: Site, subject: Subject, position: int, start: int, size: int) -> Verdict:
    what = f"{site.action} of {count_of(site.size, 'byte')}"
    detail = (
        f"It is at byte {position - start} of an array of {count_of(size, 'byte')}, "
        f"which starts at byte {start} of {subject}."
    )
    facts = access_facts(site, subject, position) | {"array": {"offset": start, "size": size}}
    message = f"out-of-bounds {what} in a row or member of '{subject.name}'"
    return Verdict("out-of-bounds", message, [detail], facts)


def _bad_texel(site: Site, subject: Subject, at: tuple[int, int, int]) -> Verdict:
    if not subject.image:  # A block has captured it, so only the kernel knows its format.
        kind = "image-type" if site.kind == "texel type" else "out-of-bounds"
        return Verdict(kind, f"this {site.action} does not fit its image")
    _, channel_type, *extent, layers = subject.image[:6]
    facts = {"object": subject.name, "access": site.action.partition("_")[0]}
    if site.kind == "texel type":
        message = f"{site.action} does not suit '{subject.name}', whose channels are"
        return Verdict("image-type", f"{message} {name_of(channel_type)}", (), facts)
    message = f"out-of-bounds {site.action} in the image '{subject.name}'"
    if site.kind in ("layer", "level"):
        count = count_of(layers if site.kind == "layer" else subject.image.levels, site.kind)
        details = [f"It is in {site.kind} {at[0]}, and the image has {count}."]
        return Verdict("out-of-bounds", message, details, facts | {site.kind: at[0]})
    z, level = divmod(at[2], MOST_LEVELS)
    at, extent = (*at[:2], z), [max(size >> level, 1) for size in extent]
    axes = 1 + max(axis for axis in range(3) if at[axis] or extent[axis] > 1 or not axis)
    place, size = ", ".join(map(str, at[:axes])), " by ".join(map(str, extent[:axes]))
    whose = f"the size of level {level}" if level else "the image's size"
    details = [f"It is at ({place}), and {whose} is {size}."]
    if site.action == "read":
        details.append("Only a sampler with an addressing mode gives a defined colour there.")
    return Verdict("out-of-bounds", message, details, facts | {"texel": at[:axes]})


def _bad_access(site: Site, subject: Subject, position: int) -> Verdict:
    what = f"{site.action} of {count_of(site.size, 'byte')}"
    facts = access_facts(site, subject, position)
    if not subject.size:
        name = f": '{subject.name}' is NULL" if subject.name else ""
        return Verdict(
            "out-of-bounds", f"{what} through a null or invalid pointer{name}", (), facts
        )
    where = f"{index_of(site, position)} of {sized(site, subject)}"
    if not 0 <= position <= subject.size - site.size:
        message = f"out-of-bounds {what} in '{subject.name}'"
        return Verdict("out-of-bounds", message, [f"It is at {where}."], facts)
    if position % site.align:
        detail = f"It is at {where}, and needs a multiple of {site.align} bytes."
        return Verdict("misaligned", f"misaligned {what} in '{subject.name}'", [detail], facts)
    if subject.space == "private" and subject.role == "variable":
        message = f"{what} in '{subject.name}', whose function has returned"
        return Verdict("out-of-bounds", message, [f"It is at {where}."], facts)
    kind = (subject.unreadable if site.action == "read" else subject.unwritable) or "out-of-bounds"
    message = (
        f"{what} in '{subject.name}', which is {'freed' if kind == 'use-after-free' else kind}"
    )
    return Verdict(kind, message, [f"It is at {where}."], facts)


def access_facts(site: Site, subject: Subject, position: int) -> dict[str, Any]:
    return {
        "access": site.action,
        "access_size": site.size,
        "object": subject.name,
        "space": subject.space,
        "object_size": subject.size,
        "offset": position,
        "index": position // site.element,
    }


def index_of(site: Site, position: int) -> str:
    return f"index {position // site.element} (byte {position})"


def sized(site: Site, subject: Subject) -> str:
    elements = count_of(subject.size // site.element, "element")
    return f"{subject}, which has {elements} ({count_of(subject.size, 'byte')})"
