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
from clpy_runtime.core.tuning import Tuner

_GROUPS_PER_THREAD = 8
_LEAST_HEAT = 0.001  # Quick code is hot when it has run for so many seconds,
_HEAT_SHARE = 0.01  # and for this share of the time that its best code would take to build.
_BEST_OVER_QUICK = 3  # The best code takes about so many times as long to build.
_EXIT_SECONDS = 0.5


def suits_quick_code(kernel: KernelInfo, groups: int, threads: int) -> bool:
    """Code is swapped between work-groups, so a few long ones would run slowly to their end."""
    return not kernel.has_loops or groups >= _GROUPS_PER_THREAD * threads


def load(recipe: Recipe, *, may_be_quick: bool) -> LoadedKernel:
    """Raises BuildError if code can't be generated, and OSError if it can't be loaded."""
    is_special = recipe.variant.reference or recipe.variant.forced or recipe.debug_folder
    if recipe.checks is not None or is_special:
        return recipe.obtain().load(recipe)
    tier = settings.tier()
    if tier == "quick":
        return recipe.quick.obtain().load(recipe)
    best = (recipe.tuned.recall() if settings.tunes() else None) or recipe.recall()
    quick = _quick_entry(recipe) if not best and tier == "auto" and may_be_quick else None
    # If an earlier run found it hot and ended too soon, this one would do the same.
    if quick and not quick.was_hot:
        loaded = quick.load(recipe)
        loaded.code.is_provisional = True
        _Promotion(recipe, quick, loaded).watch()
        return loaded
    best = best or recipe.generate(quick=quick)
    loaded = best.load(recipe)
    _tune(recipe, best, loaded)
    return loaded


def promote_now(recipe: Recipe, loaded: LoadedKernel) -> None:
    """For a launch that the provisional code doesn't suit."""
    _promote(recipe, recipe.recall() or recipe.generate(quick=recipe.quick.recall()), loaded)


def _promote(recipe: Recipe, best: Entry, loaded: LoadedKernel) -> None:
    code = best.load(recipe).code
    if loaded.code.is_provisional:  # Another thread may have been quicker.
        loaded.code.replace(code, max(best.scratch_size - loaded.scratch_size, 0))
        _tune(recipe, best, loaded)


def _tune(recipe: Recipe, best: Entry, loaded: LoadedKernel) -> None:
    if settings.tunes() and not recipe.variant.width:
        Tuner(recipe, best, loaded).watch()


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
        if (code := self._code()) and code.is_provisional:
            code.when_hot(max(_LEAST_HEAT, self._seconds * _HEAT_SHARE), self._start)

    def _start(self) -> None:
        from clpy_runtime.core import background

        self._recipe.quick.remember(self._quick._replace(was_hot=True))
        background.start(background.Job(self._optimise, self._seconds, if_lost=self.watch))

    def _optimise(self) -> None:
        if self._code() or settings.cache_enabled():
            best = self._recipe.recall() or self._recipe.generate(self._seconds, self._quick)
            if code := self._code():
                _promote(self._recipe, best, LoadedKernel(code, self._quick.scratch_size))


def settle(seconds: float | None = None) -> None:
    """Wait until all the code that has proved hot has been replaced. See `background.finish`."""
    engine.report_hot_code()
    if background := sys.modules.get("clpy_runtime.core.background"):
        background.finish(seconds)


@functools.cache  # Once is enough.
def _finish_at_exit() -> None:
    """A helper ends with us, so without this a short program would start afresh in each run."""
    atexit.register(lambda: settle(_EXIT_SECONDS if settings.cache_enabled() else 0))
