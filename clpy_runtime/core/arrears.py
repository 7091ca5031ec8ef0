"""Build the best code that an earlier run of the program needed, and ended too soon to get.

This run is likely to be as short, so work in the background would again be lost, and would slow the
launches. Instead the program's build waits for the code, which is where a host expects to wait.
"""

import functools
import marshal
import time

from clpy_runtime.compiler.contract.abi import Variant
from clpy_runtime.compiler.contract.facts import MARSHAL_VERSION
from clpy_runtime.core import cache
from clpy_runtime.core.recipe import Entry, Recipe
from clpy_runtime.core.source import Source

# A process waits so long in all, by the number of earlier runs that found the code hot.
PATIENCE = (0, 0.5, 2)

_waited = 0.0


def note(recipe: Recipe) -> None:
    """The recipe's quick code has proved hot."""
    if recipe not in (owed := _owed(recipe.source)):
        _store(recipe.source, [*owed, recipe])


def make_up(source: Source) -> None:
    """Wait for as much of the program's missing code as is likely to be ready in time."""
    global _waited
    if not (owed := _owed(source)):
        return
    missing = {
        recipe: quick for recipe in owed if not recipe.recall() and (quick := recipe.quick.recall())
    }
    if len(missing) < len(owed):
        _store(source, list(missing))
    if not missing:
        return
    from clpy_runtime.core import background, compilers

    runs = max(quick.hot_runs for quick in missing.values())
    patience = PATIENCE[min(runs, len(PATIENCE) - 1)] - _waited
    chosen = _those_that_fit(missing, patience, compilers.most_helpers())
    builds = [functools.partial(each.generate, quick=missing[each]) for each in chosen]
    began = time.monotonic()
    background.run_together(builds, patience)
    _waited += time.monotonic() - began


def _those_that_fit(missing: dict[Recipe, Entry], seconds: float, helpers: int) -> list[Recipe]:
    """Rough code comes first, since it has most to gain."""
    chosen, room = [], seconds * helpers
    for recipe, quick in sorted(missing.items(), key=lambda item: item[1].is_fair):
        front_end = 0 if quick.draft else recipe.source.earlier_seconds
        if front_end + quick.seconds < min(seconds, room):
            chosen.append(recipe)
            room -= quick.best_seconds
    return chosen


def _owed(source: Source) -> list[Recipe]:
    rows = marshal.loads(data) if (data := cache.load(_key(source))) else ()
    return [Recipe(source, kernel, Variant(*variant)) for kernel, variant in rows]


def _store(source: Source, recipes: list[Recipe]) -> None:
    rows = [(recipe.kernel, tuple(recipe.variant)) for recipe in recipes]
    cache.store(_key(source), marshal.dumps(rows, MARSHAL_VERSION))


def _key(source: Source) -> str:
    return cache.make_key(b"arrears", source.digest)
