import numpy as np
import pytest


@pytest.fixture(autouse=True)
def quiet_arithmetic():
    """The references overflow and meet NaN on purpose."""
    with np.errstate(all="ignore"):
        yield
