"""Remember which variants of a kernel a program launches, and load them ahead in its next run.

Loading code takes about as long as a typical launch, and programs time their launches.
"""

import contextlib
import marshal

from clpy_runtime.compiler.contract.abi import Variant
from clpy_runtime.compiler.contract.facts import MARSHAL_VERSION
from clpy_runtime.core import cache, tiers
from clpy_runtime.core.recipe import LoadedKernel, Recipe
from clpy_runtime.core.source import Source

_MOST_VARIANTS = 3


def note(recipe: Recipe) -> None:
    """The recipe's code is being launched, and was not loaded ahead."""
    known = _variants(recipe.source, recipe.kernel)
    if recipe.variant not in known:
        latest = [tuple(each) for each in (*known, recipe.variant)[-_MOST_VARIANTS:]]
        cache.store(_key(recipe.source, recipe.kernel), marshal.dumps(latest, MARSHAL_VERSION))


def load_ahead(source: Source, kernel: str) -> dict[Variant, LoadedKernel]:
    """It builds nothing, and so needs tiers: code that the cache lacks is left blank."""
    ready = {}
    for variant in _variants(source, kernel):
        with contextlib.suppress(OSError):  # The launch will try again, and report it.
            recipe = Recipe(source, kernel, variant)
            ready[variant] = loaded = tiers.load(recipe)
            if not tiers.suits(loaded.code, may_be_quick=False):
                tiers.improve(recipe, loaded, may_be_quick=False, may_build=False)
    return ready


def _variants(source: Source, kernel: str) -> list[Variant]:
    data = cache.load(_key(source, kernel))
    return [Variant(*each) for each in marshal.loads(data)] if data else []


def _key(source: Source, kernel: str) -> str:
    return cache.make_key(b"habits", source.digest, kernel.encode())
