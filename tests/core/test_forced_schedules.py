import numpy as np

from tests.api.world import ADD, World


def test_a_variable_forces_the_schedule_of_programs_that_are_built(monkeypatch):
    monkeypatch.setenv("_CLPY_SCHEDULE", "lanes=2 strips=1")
    world = World()
    data = world.buffer(np.int32([1] * 9))
    kernel = world.kernel(ADD, data, np.int32(2))
    monkeypatch.delenv("_CLPY_SCHEDULE")
    world.launch(kernel, 9)
    assert list(world.read(data)) == [3] * 9
    (variant,) = kernel.program.executables[0].variants("k")
    assert variant.forced == (("lanes", 2), ("strips", True))
    world.close()
