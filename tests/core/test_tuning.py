"""Rivals are timed on real launches. The tests decide who wins, since timings would vary."""

import pytest

from clpy_runtime import engine
from clpy_runtime._toolchain import llvm
from clpy_runtime.compiler.contract.abi import Variant
from clpy_runtime.compiler.contract.schedule import Schedule
from clpy_runtime.compiler.contract.target import target_of
from clpy_runtime.compiler.schedule.rivals import rivals
from clpy_runtime.core import tuning
from clpy_runtime.core.recipe import Recipe
from tests.api.world import World, eventually

SIDE = 256
COUNT = f"""kernel void k(global int *counts) {{
    local int row[16][16];
    int x = get_local_id(0), y = get_local_id(1);
    global int *own = counts + get_global_id(1) * {SIDE} + get_global_id(0);
    row[y][15 - x] = *own + 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    *own = row[y][15 - x];
}}"""


class Trials:
    """A kernel that counts how often each work-item has run."""

    def __init__(self, world):
        self.world, self.launches = world, 0
        self.counts = world.buffer(4 * SIDE * SIDE)
        self.kernel = world.kernel(COUNT, self.counts)

    def launch(self):
        self.world.launch(self.kernel, (SIDE, SIDE), (16, 16))
        self.launches += 1
        assert (self.world.read(self.counts) == self.launches).all()
        (executable,) = self.kernel.program.executables
        (variant,) = executable.variants("k")
        return Recipe(executable.source, "k", variant)

    def run_to_the_end(self):
        recipe = self.launch()
        eventually(lambda: (entry := self.launch().tuned.recall()) and len(entry.tried) == 3)
        return recipe.recall(), recipe.tuned.recall()


@pytest.fixture
def world(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("CLPY_TUNE", "on")
    monkeypatch.setenv("CLPY_COMPILERS", "2")
    for name, value in {"_LEAST_HEAT": 0, "_HEAT_OVER_BUILD": 0, "_MOST_TRIALS": 3}.items():
        monkeypatch.setattr(tuning, name, value)
    world = World()
    yield world
    world.close()


def test_winners_take_over_and_the_cache_keeps_the_last(world, monkeypatch):
    monkeypatch.setattr(engine.Code, "score", lambda _: (60, 60))
    first, winner = Trials(world).run_to_the_end()
    assert winner.schedule != first.schedule and winner.library != first.library
    assert len({first.schedule, *winner.tried}) == 4

    libraries, load = [], engine.Code.__init__
    monkeypatch.setattr(engine.Code, "__init__", lambda *a: libraries.append(a[1]) or load(*a))
    Trials(world).launch()
    monkeypatch.setenv("CLPY_TUNE", "off")
    Trials(world).launch()
    assert libraries == [winner.library, first.library]


def test_a_rival_that_is_not_clearly_faster_changes_nothing(world, monkeypatch):
    monkeypatch.setattr(engine.Code, "score", lambda _: (35, 60))
    first, winner = Trials(world).run_to_the_end()
    assert (winner.library, winner.tried) == (first.library, first.rivals[:3])


@pytest.mark.parametrize(
    ("schedule", "variant", "changes"),
    [
        (Schedule(1), Variant((64, 1, 1), 64), [{"lanes": 8}]),
        (Schedule(8), Variant((8, 1, 1), 8), [{"lanes": 1}, {"gathers": True}]),
        (Schedule(64, gathers=True), Variant((0, 1, 1)), [{"lanes": 32}, {"gathers": False}]),
        (
            Schedule(16),
            Variant(),
            [{"lanes": 32}, {"lanes": 8}, {"strips": True}, {"dimension": 1}, {"gathers": True}],
        ),
        (
            Schedule(1, interleaved=True),
            Variant((64, 1, 1), 64),
            [{"lanes": 8}, {"interleaved": False}, {"lanes": 8, "interleaved": False}],
        ),
    ],
)
def test_rivals_are_the_neighbours_that_fit_the_work_group(schedule, variant, changes):
    found = rivals(schedule, variant, target_of(llvm.LEVELS["avx2"]))
    assert [Schedule(**dict(each)) for each in found] == [schedule._replace(**c) for c in changes]
