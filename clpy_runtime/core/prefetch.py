"""Build quick code for kernels that the program is likely to launch, before it does.

Many programs create all their kernels and then launch them. Others launch each as they create it,
and a guess would only repeat that work. So a kernel's turn comes when the program goes on to build
or create another without having launched it.

The range is not known yet, so the code is a general variant, which stands in for the real one.
"""

import threading
import weakref

from clpy_runtime._toolchain.system import process
from clpy_runtime.compiler.contract.abi import KernelInfo
from clpy_runtime.compiler.contract.variants import general_variant, serves
from clpy_runtime.core import background, compilers, settings
from clpy_runtime.core.recipe import Entry, Recipe
from clpy_runtime.core.source import Source
from clpy_runtime.core.waiting import waiting_for

_QUICK_OVER_FRONT_END = 2  # Quick code takes about so many times as long as the front end.


class _Guess:
    """It doesn't keep its program alive."""

    def __init__(self, source: Source, kernel: KernelInfo, width: int) -> None:
        self._source, self._kernel = weakref.ref(source), kernel.name
        self.variant = general_variant(kernel, width)._replace(quick=True)
        self.seconds = source.seconds * _QUICK_OVER_FRONT_END
        self.is_wanted = True
        self.building = threading.Lock()
        self.entry: Entry | None = None

    def build(self) -> None:
        if not self.is_wanted or not (source := self._source()):
            return
        # A launch that comes while a helper is getting ready is better served by its own build.
        compilers.prepare(source, self.seconds)
        with self.building:
            if self.is_wanted:
                self.entry = Recipe(source, self._kernel, self.variant).generate(self.seconds)


_guesses: weakref.WeakKeyDictionary[Source, dict[str, _Guess | None]] = weakref.WeakKeyDictionary()
_latest: _Guess | None = None


def expect(source: Source, kernel: KernelInfo, width: int) -> None:
    global _latest
    guesses = _guesses.setdefault(source, {})
    if kernel.name in guesses or settings.tier() != "auto" or not compilers.works_in_background():
        return
    # Code for images and samplers of any kind is large and slow.
    uses_images = any(arg.kind in ("image", "sampler") for arg in kernel.args)
    guesses[kernel.name] = None if uses_images else _Guess(source, kernel, width)
    earlier, _latest = _latest, guesses[kernel.name]
    if earlier and earlier.is_wanted:
        background.start(background.Job(earlier.build, earlier.seconds), is_guess=True)


def cancel(source: Source, kernel: str) -> None:
    """The kernel is being launched, so it is too late to start on it."""
    if guess := _guesses.get(source, {}).get(kernel):
        guess.is_wanted = False


def claim(recipe: Recipe) -> Entry | None:
    """Code that can stand in for the recipe's. If that is being built, this waits for it."""
    guess = _guesses.get(recipe.source, {}).get(recipe.kernel)
    if not guess or not serves(guess.variant, recipe.variant):
        return None
    with waiting_for(f"kernel {recipe.kernel}"), guess.building:
        return guess.entry


def _forget_guesses() -> None:
    global _latest
    _latest = None
    _guesses.clear()


process.on_fork(in_child=_forget_guesses)
