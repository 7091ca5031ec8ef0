import pytest

from clpy_runtime.core.device import PLATFORM
from tests.api.world import World


@pytest.fixture
def w(monkeypatch):
    """A World. Its device can be partitioned even on a machine with one core."""
    cores = PLATFORM.device.cores
    monkeypatch.setattr(PLATFORM.device, "cores", cores if len(cores) > 1 else cores * 2)
    world = World()
    yield world
    world.close()
