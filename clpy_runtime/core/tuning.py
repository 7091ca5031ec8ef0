"""Stop guessing a busy kernel's schedule: time its rivals on the program's own work-groups.

One rival at a time is built in the background, and only when the kernel has run for several times
as long as that takes. A winner takes over and brings rivals of its own. The cache has the winner
and the rivals that are left, so the next run goes on from there.
"""

from _weakref import ref

from clpy_runtime import engine
from clpy_runtime.core.recipe import Entry, LoadedKernel, Recipe

_LEAST_HEAT = 0.25  # A kernel earns a rival by running for so many seconds,
_HEAT_OVER_BUILD = 4  # and for so many times as long as that takes to build.
_DEARER = 1.5  # The likeliest rivals come first, so each further one costs so much more.
_MOST_TRIALS = 6
_TRIAL_SECONDS = 0.5
_FEWEST_DUELS = 16
_WINNING_SHARE = 0.7
_SPARE_SCRATCH = 1 << 20  # A rival that needs much more memory might fail to get it.


class Tuner:
    """It doesn't keep the code loaded, and stops when that goes."""

    def __init__(self, recipe: Recipe, holder: Entry, loaded: LoadedKernel) -> None:
        self._recipe, self._holder = recipe, holder
        self._code, self._first_scratch_size = ref(loaded.code), loaded.scratch_size

    def watch(self) -> None:
        holder = self._holder
        if holder.rivals and len(holder.tried) < _MOST_TRIALS and (code := self._code()):
            code.when_hot(self._price(), self._start)

    def _price(self) -> float:
        """The heat that earns the next rival. Its build takes a core from the kernel."""
        source = self._recipe.source
        front_end = 0 if source.seconds else source.earlier_seconds  # No helper has the program.
        heat = max(_LEAST_HEAT, (self._holder.seconds + front_end) * _HEAT_OVER_BUILD)
        return heat * _DEARER ** len(self._holder.tried)

    def _start(self) -> None:
        from clpy_runtime.core import background, compilers

        if compilers.works_in_background():
            background.start(background.Job(self._challenge, self._holder.seconds), is_guess=True)

    def _challenge(self) -> None:
        if not self._code():
            return
        holder = self._holder
        recipe = self._recipe.forcing(holder.rivals[0])
        rival = recipe.recall() or recipe.generate(holder.seconds)
        is_greedy = rival.scratch_size > 2 * holder.scratch_size + _SPARE_SCRATCH
        if is_greedy or rival.library == holder.library:
            self._go_on(holder)
        elif code := self._code():
            loaded, more = (
                rival.load(self._recipe).code,
                max(rival.scratch_size - self._first_scratch_size, 0),
            )
            code.try_rival(loaded, more, _TRIAL_SECONDS, lambda: self._judge(rival, loaded, more))

    def _judge(self, rival: Entry, loaded: engine.Code, more_scratch: int) -> None:
        if not (code := self._code()):
            return
        wins, duels = code.score()
        if duels < _FEWEST_DUELS:  # Its work-groups are too few or too long to compare.
            self._go_on(self._holder._replace(rivals=()))
        elif wins >= _WINNING_SHARE * duels:
            code.replace(loaded, more_scratch)
            self._go_on(rival)
        else:
            self._go_on(self._holder)

    def _go_on(self, winner: Entry) -> None:
        tried = (*self._holder.tried, self._holder.rivals[0])
        known = (*tried, self._holder.schedule)
        rivals = tuple(each for each in winner.rivals if each not in known)
        self._holder = self._recipe.tuned.remember(winner._replace(rivals=rivals, tried=tried))
        self.watch()
