import pytest

from tests.kernels.runtime import Runtime


@pytest.fixture
def rt():
    return Runtime()
