import pytest

from tests.kernels.runtime import Runtime
from tools.spirv import ASSEMBLER, COMPILERS


@pytest.fixture(autouse=True)
def tools(need):
    need(ASSEMBLER, *COMPILERS)


@pytest.fixture(scope="module")
def rt():
    return Runtime()
