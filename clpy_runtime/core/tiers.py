"""Give a first launch code that is quick to build, and replace it if the kernel proves hot.

docs/builds.md has the rules.
"""

import atexit
import functools
import sys
from _weakref import ref

from clpy_runtime import engine
from clpy_runtime._toolchain import own_imports
from clpy_runtime.compiler.contract.abi import KernelInfo
from clpy_runtime.core import arrears, head_start, settings
from clpy_runtime.core.recipe import Entry, LoadedKernel, Recipe
from clpy_runtime.engine.blank import BlankCode

if not own_imports.is_own_interpreter():
    # It takes the thread that first imports it for the main one, and exit waits for that to end.
    # So it must not be left to the thread that hears of hot code.
    import threading  # noqa: F401

_BACKGROUND = "clpy_runtime.core.background"  # Most warm runs never import it.
_GROUPS_PER_THREAD = 8
# With so many work-items for each thread, rough code loses more than its shorter build gains.
_MANY_ITEMS, _MANY_LOOPING_ITEMS = 1 << 21, 1 << 19
_LEAST_HEAT = 0.001  # Quick code is hot when it has run for so many seconds,
_HEAT_SHARE = 0.01  # and for this share of the time that its best code would take to build.
_FAIR_LOSS = 0.1  # Fair code runs about so much longer than the best.
# A build takes a core from the kernels. Fair code earns that by running so many times as long.
_FAIR_PRICE = 2


def suits_quick_code(kernel: KernelInfo, groups: int, threads: int, items: int) -> bool:
    """Whether any quick code will do, even if it is rough. Fair code suits every launch.

    Code is swapped between work-groups, so a few long ones would run slowly to their end.
    """
    if kernel.has_loops:
        return groups >= _GROUPS_PER_THREAD * threads and items < _MANY_LOOPING_ITEMS * threads
    return items < _MANY_ITEMS * threads


def load(recipe: Recipe) -> LoadedKernel:
    """Ordinary code that the cache lacks is left blank, for `improve`.

    Raises BuildError if code can't be generated, and OSError if it can't be loaded.
    """
    is_special = recipe.variant.reference or recipe.variant.forced or recipe.debug_folder
    if recipe.checks is not None or is_special:
        return recipe.obtain().load(recipe)
    tier = settings.tier()
    if tier == "quick":
        return recipe.quick.obtain().load(recipe)
    best = (recipe.tuned.recall() if settings.tunes() else None) or recipe.recall()
    if not best and tier == "auto":
        return LoadedKernel(BlankCode(), 0)
    best = best or recipe.generate()
    loaded = best.load(recipe)
    _tune(recipe, best, loaded)
    return loaded


def suits(code: engine.Code, *, may_be_quick: bool) -> bool:
    if not isinstance(code, BlankCode):
        return True
    return not code.is_blank and (may_be_quick or not code.is_rough)


def improve(
    recipe: Recipe, loaded: LoadedKernel, *, may_be_quick: bool, may_build: bool = True
) -> bool:
    """Make the code suit a launch. False if that needs a build. Raises BuildError or OSError."""
    code, quick = loaded.code, recipe.quick.recall()
    assert isinstance(code, BlankCode)
    if quick and _may_run(quick, may_be_quick):
        _begin_with(recipe, quick, code)
    elif not may_build:
        return False
    elif best := recipe.recall():
        _promote(recipe, best, code)
    elif quick or not _has_background():
        _promote(recipe, recipe.generate(quick=quick), code)
    else:
        _build_first_code(recipe, code, may_be_quick)
    return True


def _may_run(quick: Entry, may_be_quick: bool) -> bool:
    # If no build could wait long enough for the best code, in the end a launch does.
    return (may_be_quick or quick.is_fair) and quick.hot_runs < len(arrears.PATIENCE)


def _has_background() -> bool:
    from clpy_runtime.core import compilers

    return compilers.works_in_background()


def _build_first_code(recipe: Recipe, code: BlankCode, may_be_quick: bool) -> None:
    from clpy_runtime.core import prefetch

    quick = prefetch.claim(recipe.quick) or recipe.quick.await_generation()
    if may_be_quick or (quick and quick.is_fair):
        _begin_with(recipe, quick or recipe.quick.generate(), code)
    elif (entry := recipe.generate(quick=quick, hasty=True)).is_fair:
        _begin_with(recipe, entry, code)
    else:
        _promote(recipe, entry, code)


def _begin_with(recipe: Recipe, quick: Entry, code: BlankCode) -> None:
    first = quick.load(recipe).code
    if code.is_blank or (code.is_rough and quick.is_fair):  # Another thread may have been quicker.
        code.replace(first, quick.scratch_size)
        code.is_provisional, code.is_rough = True, not quick.is_fair
        code.is_blank = False
        _Promotion(recipe, quick, code).watch()


def _promote(recipe: Recipe, best: Entry, code: BlankCode) -> None:
    better = best.load(recipe).code
    if code.is_blank or code.is_provisional:  # Another thread may have been quicker.
        code.replace(better, best.scratch_size)
        code.is_rough = code.is_blank = False
        _tune(recipe, best, LoadedKernel(code, 0))


def _tune(recipe: Recipe, best: Entry, loaded: LoadedKernel) -> None:
    if best.rivals and settings.tunes() and not recipe.variant.width:
        from clpy_runtime.core.tuning import Tuner

        Tuner(recipe, best, loaded).watch()


class _Promotion:
    """It doesn't keep the quick code loaded. The cache gets the best code even if that has gone."""

    def __init__(self, recipe: Recipe, quick: Entry, code: BlankCode) -> None:
        self._recipe, self._quick, self._code = recipe, quick, ref(code)
        self._seconds = quick.best_seconds
        _look_back_at_exit()

    def watch(self) -> None:
        quick, source = self._quick, self._recipe.source
        heat = max(_LEAST_HEAT, self._seconds * _HEAT_SHARE)
        if quick.is_fair and not quick.draft:  # A later run would translate the program again.
            heat += max(source.seconds, source.earlier_seconds) * _FAIR_LOSS
        heat = 0 if quick.hot_runs else heat
        if (code := self._code()) and code.is_provisional:
            code.when_hot(heat, self._start)

    def _start(self) -> None:
        from clpy_runtime.core import background

        quick, source = self._quick, self._recipe.source
        seconds = self._seconds + (
            0 if quick.draft else max(source.seconds, source.earlier_seconds)
        )
        job = background.Job(self._optimise, seconds, self.watch, quick.is_fair)
        if quick.is_fair and (code := self._code()) and code.is_provisional:
            code.when_hot(_FAIR_PRICE * seconds, functools.partial(background.hasten, job))
        background.start(job)
        self._recipe.quick.remember(quick._replace(hot_runs=quick.hot_runs + 1))
        arrears.note(self._recipe)

    def _optimise(self) -> None:
        if self._code() or settings.cache_enabled():
            best = self._recipe.recall() or self._recipe.generate(self._seconds, self._quick)
            if code := self._code():
                _promote(self._recipe, best, code)


def settle() -> None:
    """Wait until all the code that has proved hot has been replaced."""
    engine.report_hot_code()
    if background := sys.modules.get(_BACKGROUND):
        background.finish()


def _note_unfinished_work() -> None:
    """Helpers end with us. The next run will need one, for `arrears`."""
    engine.report_hot_code()
    if (background := sys.modules.get(_BACKGROUND)) and not background.is_finished():
        head_start.repeat_next_time()


@functools.cache  # Once is enough.
def _look_back_at_exit() -> None:
    atexit.register(_note_unfinished_work)
