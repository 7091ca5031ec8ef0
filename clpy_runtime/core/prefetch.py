"""Build quick code for kernels that the program is likely to launch, before it does.

Many programs create all their kernels and then launch them. Others launch each as they create it,
and a guess would only repeat that work. So guessing begins when two kernels await their launches.

The range is not known yet, so the code is a general variant, which stands in for the real one.
"""

import threading
import weakref
from collections import deque

from clpy_runtime._toolchain.system import process
from clpy_runtime.compiler.contract.abi import KernelInfo
from clpy_runtime.compiler.contract.variants import general_variant, serves
from clpy_runtime.core import background, compilers, settings
from clpy_runtime.core.recipe import Entry, Recipe
from clpy_runtime.core.source import Source
from clpy_runtime.core.waiting import waiting_for

_NARROW_ROW = 8
_GROUP_ITEMS = 1024  # Programs that were written for GPUs have no more in a group.
_QUICK_OVER_FRONT_END = 2  # Quick code takes about so many times as long as the front end.


class _Guess:
    """It doesn't keep its program alive."""

    def __init__(self, source: Source, kernel: KernelInfo, width: int) -> None:
        self.source, self._kernel = weakref.ref(source), kernel.name
        self.variant = general_variant(kernel, width)._replace(quick=True)
        if any(self.variant.group_size):  # Then this is most likely the very variant of its launch.
            self.variant = self.variant._replace(overlapping=())
        else:
            self.variant = self.variant._replace(capacity=max(self.variant.capacity, _GROUP_ITEMS))
        self.seconds = source.seconds * _QUICK_OVER_FRONT_END
        self.is_wanted, self.is_queued = True, False
        self.building = threading.Lock()
        self.entry: Entry | None = None

    def build(self, source: Source) -> None:
        # A launch that comes while a helper is getting ready is better served by its own build.
        compilers.prepare(source, self.seconds)
        with self.building:
            if self.is_wanted:
                self.entry = Recipe(source, self._kernel, self.variant).generate(self.seconds)


_guesses: weakref.WeakKeyDictionary[Source, dict[str, _Guess | None]] = weakref.WeakKeyDictionary()
_unbuilt: deque[_Guess] = deque()
_latest: _Guess | None = None
_choosing = threading.Lock()


def expect(source: Source, kernel: KernelInfo, width: int) -> None:
    global _latest
    guesses = _guesses.setdefault(source, {})
    if kernel.name in guesses or settings.tier() != "auto" or not compilers.works_in_background():
        return
    # Code for images and samplers of any kind is large and slow.
    uses_images = any(arg.kind in ("image", "sampler") for arg in kernel.args)
    guess = guesses[kernel.name] = None if uses_images else _Guess(source, kernel, width)
    earlier, _latest = _latest, guess
    if earlier and earlier.is_wanted:
        with _choosing:
            new = [each for each in (earlier, guess) if each and not each.is_queued]
            _unbuilt.extend(new)
        for each in new:
            each.is_queued = True
            background.start(background.Job(_build_one, each.seconds), is_guess=True)


def _build_one() -> None:
    """The oldest kernel may be launched at any moment, and another helper is free for that."""
    with _choosing:
        while _unbuilt and not _unbuilt[0].is_wanted:
            _unbuilt.popleft()
        if not _unbuilt:
            return
        _unbuilt.remove(guess := _unbuilt[len(_unbuilt) > 1])
    if guess.is_wanted and (source := guess.source()):
        guess.build(source)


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
        entry = guess.entry
    if entry and guess.variant != recipe.variant:
        # The draft is the wrong variant's, and general code leaves lanes idle in narrow groups.
        is_fair = entry.is_fair and not 0 < recipe.variant.group_size[0] < _NARROW_ROW
        return recipe.remember(entry._replace(draft=b"", is_fair=is_fair))
    return entry


def _forget_guesses() -> None:
    global _latest, _choosing
    _latest, _choosing = None, threading.Lock()
    _guesses.clear()
    _unbuilt.clear()


process.on_fork(in_child=_forget_guesses)
