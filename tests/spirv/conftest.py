import pytest

from tools.spirv import ASSEMBLER, COMPILERS


@pytest.fixture(autouse=True)
def tools(need):
    need(ASSEMBLER, *COMPILERS)
