"""Run passes. Between them, keep the analyses that still hold, and drop the others."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from clpy_runtime.compiler.analysis.context import Pass, PassContext
from clpy_runtime.compiler.ir.nodes import Function
from clpy_runtime.compiler.ir.verifier import InvalidIRError, verify

# It is shown the function after each pass, even one that changed nothing, and after "inline".
Observer = Callable[[str, Function], None]


class PassManager:
    def __init__(self, observer: Observer | None = None, *, verifies: bool = False) -> None:
        self.applied: set[str] = set()  # the passes that have changed something
        self.seconds: defaultdict[str, float] = defaultdict(float)
        self._observer = observer
        self._verifies = verifies

    def run(self, passes: Iterable[Pass], context: PassContext) -> PassContext:
        """The context of the function as the last pass leaves it."""
        for each in passes:
            name = each.__name__
            if name not in context.schedule.skipped:
                with self.timing(name):
                    changed = each(context.function, context)
                if changed is not None:
                    self.applied.add(name)
                    context = PassContext(changed, context.setting)
            self.show(name, context.function)
        return context

    @contextmanager
    def timing(self, name: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.seconds[name] += time.perf_counter() - start

    def show(self, name: str, function: Function) -> None:
        if self._verifies:
            try:
                verify(function)
            except InvalidIRError as error:
                raise InvalidIRError(f"after {name}: {error}") from None
        if self._observer:
            self._observer(name, function)
