"""Give a first launch code that is quick to build, and replace it if the kernel proves hot.

docs/builds.md has the rules.
"""

import atexit
import functools
import sys
from _weakref import ref

from clpy_runtime import engine
from clpy_runtime.compiler.contract.abi import KernelInfo
from clpy_runtime.core import settings
from clpy_runtime.core.recipe import Entry, LoadedKernel, Recipe

_GROUPS_PER_THREAD = 8
_LEAST_HEAT = 0.001  # Quick code is hot when it has run for so many seconds,
_HEAT_SHARE = 0.01  # and for this share of the time that its best code would take to build.
_BEST_OVER_QUICK = 3  # The best code takes about so many times as long to build.
_MOST_HOT_RUNS = 2  # When so many processes have ended too soon, the next one waits.
_EXIT_SECONDS = 0.5


def suits_quick_code(kernel: KernelInfo, groups: int, threads: int) -> bool:
    """Code is swapped between work-groups, so a few long ones would run slowly to their end."""
    return not kernel.has_loops or groups >= _GROUPS_PER_THREAD * threads


def load(recipe: Recipe, *, may_be_quick: bool) -> LoadedKernel:
    """Raises BuildError if code can't be generated, and OSError if it can't be loaded."""
    tier = settings.tier()
    if recipe.checks is not None or recipe.variant.reference or recipe.variant.forced:
        tier = "best"
    if tier == "quick":
        return recipe.quick.obtain().load()
    if best := recipe.recall():
        return best.load()
    quick = _quick_entry(recipe) if tier == "auto" and may_be_quick else None
    if not quick or quick.hot_runs >= _MOST_HOT_RUNS:
        return recipe.generate(quick=quick).load()
    loaded = quick.load()
    _Promotion(recipe, quick, loaded).watch()
    return loaded


def promote_now(recipe: Recipe, loaded: LoadedKernel) -> None:
    """For a launch that the provisional code doesn't suit."""
    _replace(
        loaded.code,
        loaded.scratch_size,
        recipe.recall() or recipe.generate(quick=recipe.quick.recall()),
    )


def _quick_entry(recipe: Recipe) -> Entry | None:
    """None if there would be no helper to optimise it in the background."""
    if entry := recipe.quick.recall():
        return entry
    from clpy_runtime.core import compilers, prefetch

    if not compilers.works_in_background():
        return None
    if stand_in := prefetch.claim(recipe):
        return recipe.quick.remember(stand_in._replace(draft=b""))  # That is the wrong variant's.
    return recipe.quick.generate()


class _Promotion:
    """It doesn't keep the quick code loaded. The cache gets the best code even if that has gone."""

    def __init__(self, recipe: Recipe, quick: Entry, loaded: LoadedKernel) -> None:
        self._recipe, self._quick, self._code = recipe, quick, ref(loaded.code)
        self._seconds = quick.seconds * _BEST_OVER_QUICK
        _finish_at_exit()

    def watch(self) -> None:
        if code := self._code():
            code.when_hot(max(_LEAST_HEAT, self._seconds * _HEAT_SHARE), self._start)

    def _start(self) -> None:
        from clpy_runtime.core import background

        self._recipe.quick.remember(self._quick._replace(hot_runs=self._quick.hot_runs + 1))
        background.start(background.Job(self._optimise, self._seconds, if_lost=self.watch))

    def _optimise(self) -> None:
        if self._code() or settings.cache_enabled():
            best = self._recipe.recall() or self._recipe.generate(self._seconds, self._quick)
            if code := self._code():
                _replace(code, self._quick.scratch_size, best)


def _replace(code: engine.Code, scratch_size: int, best: Entry) -> None:
    code.replace(best.load().code, max(best.scratch_size - scratch_size, 0))


def settle(seconds: float | None = None) -> None:
    """Wait until all the code that has proved hot has been replaced. See `background.finish`."""
    engine.report_hot_code()
    if background := sys.modules.get("clpy_runtime.core.background"):
        background.finish(seconds)


@functools.cache  # Once is enough.
def _finish_at_exit() -> None:
    """A helper ends with us, so without this a short program would start afresh in each run."""
    atexit.register(lambda: settle(_EXIT_SECONDS if settings.cache_enabled() else 0))
