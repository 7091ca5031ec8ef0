"""Put what a checked kernel found into words."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from clpy_runtime.compiler.contract.abi import ImageDescriptor
from clpy_runtime.compiler.sanitizer import records
from clpy_runtime.compiler.sanitizer.records import Notes, Site
from clpy_runtime.debug.checking.reports import NOWHERE, Place, Report
from clpy_runtime.debug.checking.verdicts import (
    Finding,
    Subject,
    Verdict,
    access_facts,
    index_of,
    judge,
    sized,
)

_MOST_ITEM_BITS = 40  # the rest of an entry's low bits are its clock
_RUNS = 32, 64
_USES = {
    "branch": "this branch",
    "address": "the address of this {}",
    "print": "this output",
    "colour": "the colour of this write",
}
_DIVERGENCES = {
    "barrier": ("barrier-divergence", "barrier"),
    "copy": ("copy-divergence", "async copy"),
}


class Grid:
    """A launch's range, and the way back from an item's number to its ids."""

    def __init__(self, header: Mapping[str, int]) -> None:
        def triple(name: str) -> list[int]:
            return [header[f"{name}{axis}"] for axis in range(header["work_dim"])]

        self._offset, self._size = triple("global_offset"), triple("global_size")
        self._local, self.groups = triple("local_size"), triple("num_groups")
        self.work_items = math.prod(self._size)
        self.stride = math.prod(self._local) + 1
        self.item_bits = min((self.stride * math.prod(self.groups)).bit_length(), _MOST_ITEM_BITS)

    @property
    def shape(self) -> tuple[list[int], list[int]]:
        """The global size and the local size."""
        return self._size, self._local

    def ids(self, item: int) -> dict[str, Any]:
        """An async copy has only a work-group."""
        group_number, number = divmod(item, self.stride)
        is_copy = number == self.stride - 1
        groups, locals_, globals_ = [], [], []
        axes = zip(self._offset, self._size, self._local, self.groups, strict=True)
        for offset, size, local, count in axes:
            group_number, group = divmod(group_number, count)
            number, local_id = divmod(number, min(local, size - group * local))
            groups.append(group)
            locals_.append(local_id)
            globals_.append(offset + group * local + local_id)
        own = {} if is_copy else {"work_item": globals_, "local_id": locals_}
        return own | {"work_group": groups}

    def name(self, item: int) -> str:
        ids = {key: f"({', '.join(map(str, value))})" for key, value in self.ids(item).items()}
        if "work_item" not in ids:
            return f"an async copy of work-group {ids['work_group']}"
        return "work-item {work_item}, which is {local_id} in work-group {work_group}".format(**ids)


class Translator:
    def __init__(
        self, kernel: str, program: bytes, notes: Notes, subjects: Sequence[Subject], grid: Grid
    ) -> None:
        self._kernel = kernel
        self._program = program
        self._notes = notes
        self._subjects = subjects
        self._grid = grid

    def reports(self, findings: Mapping[int, Finding]) -> Iterator[Report]:
        """`findings` are by the number of their site."""
        sites = self._notes.sites
        wild = {_place(sites[number]) for number in findings if sites[number].kind == "address"}
        has_worse = any(sites[number].kind in ("race", "copy") for number in findings)
        for number, finding in findings.items():
            site = sites[number]
            if site.kind == "wait" and has_worse:
                continue
            # The report of an uninitialised address says it better.
            if site.kind != "store" and not (site.kind == "access" and _place(site) in wild):
                yield self._report(site, finding, findings)

    def undefined_stores(self, findings: Mapping[int, Finding]) -> Iterator[tuple[int, Report]]:
        """What to say of each, by its site, if the host comes to read what it stored."""
        for number, finding in findings.items():
            if (site := self._notes.sites[number]).kind == "store":
                yield number, self._report(site, finding, findings)

    def _report(self, site: Site, finding: Finding, findings: Mapping[int, Finding]) -> Report:
        item = ~finding["rank"]
        kind, message, details, facts, other, notes = self._judge(site, finding, item, findings)
        if site.kind == "access" and finding["detail"]:
            details = [*details, "The launch was stopped, since this seems to go on for ever."]
        places = [_place(site), *([other[0]] if other else [])]
        lines = sorted({(place.file, place.line) for place in places})
        fault = lines if site.line else (self._kernel, message)
        stack = self._stack(site, finding["path"])
        frames = [{"function": function, **place._asdict()} for function, place in stack]
        calls = [
            (place, f"'{callee}' is called here, in '{caller}'")
            for (callee, _), (caller, place) in itertools.pairwise(stack)
        ]
        return Report(
            kind,
            f"{kind} {self._program.hex()[:16]} {fault}",
            _place(site),
            message,
            (f"In kernel '{self._kernel}', by {self._grid.name(item)}.", *details),
            {"kernel": self._kernel, **self._grid.ids(item), **facts, "stack": frames},
            finding["count"],
            other,
            notes=(*calls, *notes),
        )

    def _stack(self, site: Site, path: int) -> list[tuple[str, Place]]:
        """Each function on the way to the site, and where it stands. The innermost comes first."""
        stack, function = [], self._kernel
        while path:
            calls = (each for each in self._notes.calls if each.caller == function)
            call = max((each for each in calls if each.step <= path), key=lambda each: each.step)
            if call.callee != f"{function}.body":  # A block's kernel only calls the block.
                stack.append((function, Place(*call.spot)))
            function, path = call.callee, path - call.step
        stack.append((function, _place(site)))
        return [(_function_name(symbol), place) for symbol, place in reversed(stack)]

    def _subject(self, number: int) -> Subject:
        if number >= 0:
            return self._subjects[number]
        subject = Subject.of(self._notes.unshared[~number])
        return subject._replace(unwritable="read-only" * (subject.space == "constant"))

    def _judge(
        self, site: Site, finding: Finding, item: int, findings: Mapping[int, Finding]
    ) -> Verdict:
        subject = self._subject(finding["object"])
        match site.kind:
            case "race":
                return self._race(site, subject, finding, item)
            case "branch" | "address" | "print" | "colour":
                what = _USES[site.kind].format(site.action)
                message = f"{what} depends on an uninitialised value"
                return self._uninitialised(message, finding["object"], findings)
            case "store":
                message = f"this {site.action} leaves an uninitialised value in '{subject.name}'"
                verdict = self._uninitialised(
                    f"{message}, and the host reads it", finding["other"], findings
                )
                facts = access_facts(site, subject, finding["position"])
                return verdict._replace(facts={**verdict.facts, **facts})
            case "barrier" | "copy":
                return self._divergence(site, finding)
        return judge(site, subject, finding)

    def _uninitialised(
        self, message: str, culprit: int, findings: Mapping[int, Finding]
    ) -> Verdict:
        """The kernel names the last shared memory on the value's way. Its stores lead further."""
        sites = self._notes.sites
        stores = {
            finding["object"]: (sites[number], finding["other"])
            for number, finding in reversed(list(findings.items()))
            if sites[number].kind == "store" and finding["other"] != finding["object"]
        }
        nearest, notes = self._subject(culprit), []
        while culprit in stores:
            through = self._subject(culprit).name
            site, culprit = stores.pop(culprit)
            notes.append((_place(site), f"it is put into '{through}' here"))
        origin = self._subject(culprit)
        if origin.declared.line:
            notes.append((origin.declared, f"'{origin.name}' is declared here"))
        details = [f"The value comes from {origin}."] if origin.name else []
        facts = {
            "object": nearest.name,
            "space": nearest.space,
            "origin": {"object": origin.name, "space": origin.space, **origin.declared._asdict()},
        }
        return Verdict("uninitialised", message, details, facts, notes=notes)

    def _divergence(self, site: Site, finding: Finding) -> Verdict:
        kind, noun = _DIVERGENCES[site.kind]
        present, members, other = finding["position"], finding["detail"], finding["other"]
        if present < members:
            message = f"only {present} of the {members} work-items of a group reach this {noun}"
            detail = f"One that does not is {self._grid.name(other)}."
        else:
            message = f"the work-items of a group give this {noun} different arguments"
            detail = f"One that differs is {self._grid.name(other)}."
        return Verdict(kind, message, [detail], {"other": self._grid.ids(other)})

    def _race(self, site: Site, subject: Subject, finding: Finding, item: int) -> Verdict:
        entry, grid = finding["other"], self._grid
        number, maker = (
            entry >> records.SITE_SHIFT & records.LAST_SITE,
            entry % (1 << grid.item_bits),
        )
        earlier = self._notes.sites[number] if number < records.LAST_SITE else None
        place, action = (_place(earlier), earlier.action) if earlier else (NOWHERE, "access")
        facts = access_facts(site, subject, finding["position"])
        details = [f"It is at {index_of(site, finding['position'])} of {sized(site, subject)}."]
        if subject.image:
            texel = _texel(subject.image, finding["position"] // records.DIGEST_SIZE)
            facts = {"access": site.action, "object": subject.name, "texel": texel}
            details = [f"It is at ({', '.join(map(str, texel))}) of the image."]
        if finding["detail"]:
            fence = "CLK_LOCAL_MEM_FENCE" if subject.space == "local" else "CLK_GLOBAL_MEM_FENCE"
            details.append(f"The group met between the two accesses, but with no {fence}.")
        if maker // grid.stride != item // grid.stride:
            details.append("They are in different work-groups, which no barrier can order.")
        elif earlier and earlier != site and (site.is_volatile or earlier.is_volatile):
            details += self._lockstep_advice(item, maker)
        # Of several concurrent readers the history keeps one, and that may be the writer itself.
        who = "another work-item" if maker == item else grid.name(maker)
        ids = {} if maker == item else grid.ids(maker)
        return Verdict(
            "race",
            f"data race: this {site.action} of '{subject.name}' races with {_a(action)}",
            details,
            facts | {"other": {**place._asdict(), "access": action, **ids}},
            (place, f"the other access is this {action}, by {who}"),
        )

    def _lockstep_advice(self, item: int, other: int) -> list[str]:
        """Code that relies on lockstep marks its memory as volatile."""
        one, two = item % self._grid.stride, other % self._grid.stride
        runs = (n for n in _RUNS if n > self._notes.sub_group_size and one // n == two // n)
        if not (run := next(runs, 0)):
            return []
        return [f"If the code expects {run} work-items to run in step, set CLPY_LOCKSTEP={run}."]


def _texel(image: ImageDescriptor, index: int) -> list[int]:
    """Its coordinates, as the kernel gives them."""
    place = []
    for size in (image.width, *(n for n in (image.height, image.depth, image.layers) if n > 1)):
        index, x = divmod(index, size)
        place.append(x)
    return place


def _function_name(symbol: str) -> str:
    """A static or an overloaded function's symbol has a suffix, which means nothing to a reader."""
    return symbol.removesuffix(".body") if symbol.endswith(".body") else symbol.partition(".")[0]


def _place(site: Site) -> Place:
    return Place(site.file, site.line, site.column, site.text)


def _a(noun: str) -> str:
    return f"an {noun}" if noun.startswith("a") else f"a {noun}"
