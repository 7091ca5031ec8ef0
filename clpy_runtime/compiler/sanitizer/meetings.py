"""The check for divergence: does the whole group come to each barrier, with the same arguments?

An item that misses a barrier holds nobody up here, so the first to leave it can count who came.
That is also when the race check learns that a barrier has passed.
"""

from clpy_runtime.compiler.ir.nodes import I32, I64, TRUE, Const, Op
from clpy_runtime.compiler.sanitizer.instrument import Check


class Meetings(Check):
    def before_meeting(self, op: Op) -> None:
        b = self.b
        b.group_helper(self._named("arrive"), b.digest(b.all(op.args)))

    def after_meeting(self, op: Op) -> None:
        b = self.b
        if op.opcode == "barrier":
            site, fences = b.site("barrier"), b.resize(b.value(op.args[0]), I64)
        else:  # an async copy needs no barrier of its own, but counting does
            b.effect("barrier", (Const(I32, 0),))
            site, fences = b.site("copy"), Const(I64, 0)
        b.group_helper(self._named("depart"), b.reached(site), fences)
        if op.opcode != "barrier":
            b.group_helper("open_copy", b.reached(b.site("wait")))

    def after_kernel(self) -> None:
        if any(site.kind == "wait" for site in self.b.survey.sites):
            self.b.group_helper("report_open_copy")

    def _named(self, helper: str) -> str:
        return helper if self.b.survey.sub_group_size == 1 else f"{helper}_out_of_line"

    def on_compute(self, op: Op) -> None:
        if op.opcode not in ("sub_group_meeting", "sub_group_barrier"):
            return
        b = self.b
        (active,) = b.effect("ballot", (TRUE,), (I64,))
        present, members = b.op("popcount", active), b.work_item("sub_group_size")
        b.provided(
            b.op("ult", present, members),
            lambda: b.report(b.site("sub-group"), position=present, detail=members),
        )
