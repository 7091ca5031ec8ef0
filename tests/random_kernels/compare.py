"""Run cases on an OpenCL platform, compare them with their twins, and shrink those that differ."""

from typing import NamedTuple

import numpy as np

from . import device
from .isolation import Worker, WorkerLost
from .reference import InvalidKernel, expected_buffers
from .source import render


class Outcome(NamedTuple):
    fault: str  # "wrong: ...", "error: ...", "lost: ..." or "invalid: ...", or nothing
    optimisations: frozenset[str] = frozenset()  # those that changed the kernel

    @property
    def kind(self):
        return self.fault.partition(":")[0]


class Bench:
    """The processes in which one job runs its kernels and their twins."""

    def __init__(self, environment, *, checks_ir=False, kernel_worker=None):
        self._kernels = kernel_worker or Worker(environment)
        self._checks_ir = checks_ir
        self._twins = Worker(environment, timeout=30)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._kernels.stop()
        self._twins.stop()

    def expect(self, cases):
        """For each case, the buffers that its twin leaves, or why it is invalid."""
        try:
            return expected_buffers(self._twins, cases)
        except InvalidKernel as reason:
            if len(cases) == 1:
                return [reason]
        return self.expect(cases[: len(cases) // 2]) + self.expect(cases[len(cases) // 2 :])

    def check(self, case, setting, expected=None):
        expected = expected or self.expect([case])[0]
        if isinstance(expected, InvalidKernel):
            return Outcome(f"invalid: {expected}")
        source, launch = render(case.statements, "opencl"), case._replace(statements=[])
        try:
            result = self._kernels.call(device.run, source, launch, setting, self._checks_ir)
        except WorkerLost as lost:
            return Outcome(f"lost: {lost}")
        if result.error:
            self._kernels.stop()  # a stray store may have spoilt the process
            return Outcome(f"error: {result.error}")
        return Outcome(_difference(result.buffers, expected), result.optimisations)

    def shrink(self, case, setting):
        """Delete and unwrap statements, in place, while the same kind of fault remains."""

        def reduce(body):
            changed = False
            for position in reversed(range(len(body))):
                statement = body[position]
                if statement.needed:
                    continue
                for replacement in [[], *([] if statement.rigid else statement.bodies)]:
                    body[position : position + 1] = replacement
                    if self.check(case, setting).kind == original:
                        changed = True
                        break
                    body[position : position + len(replacement)] = [statement]
                else:
                    changed |= sum(map(reduce, statement.bodies)) > 0
            return changed

        original = self.check(case, setting).kind
        while original not in ("", "invalid") and reduce(case.statements):
            pass


def _difference(buffers, expected):
    for name, wanted in expected.items():
        actual, bits = buffers[name], f"u{wanted.itemsize}"
        if len(wrong := np.flatnonzero(actual.view(bits) != wanted.view(bits))):
            at = wrong[0]
            return f"wrong: {name}[{at}] is {actual[at]}, not {wanted[at]} ({len(wrong)} differ)"
    return ""
