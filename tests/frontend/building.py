"""Build small programs, to see their results or their logs."""

import numpy as np
import pytest

from clpy_runtime.compiler import driver
from clpy_runtime.compiler.contract.abi import BuildError, Unit
from clpy_runtime.compiler.ir.verifier import verify
from tests.running import run


def unit(source, options="", headers=None):
    data = source if isinstance(source, bytes) else source.encode()
    return Unit("opencl-c", data, options, headers or {}, {})


def compiled(source, options="", headers=None):
    result = driver.compile_unit(unit(source, options, headers))
    for function in result.module().functions.values():
        driver.run_job(lambda function=function: verify(function))
    return result


def failure(source, options="", headers=None):
    """The log of a build that must fail, and not by a fault of the compiler's."""
    with pytest.raises(BuildError) as caught:
        compiled(source, options, headers)
    assert "internal compiler error" not in str(caught.value), caught.value
    return str(caught.value)


def in_kernel(line):
    """A line is `statements`, or `program scope @ statements`. `one` is 1, but not a constant."""
    outside, _, inside = line.rpartition("@")
    return f"{outside}\nkernel void k(global long *out, int one) {{ {inside} }}"


def result_of(line, options=""):
    """The value of the line's last statement."""
    outside, _, inside = line.rpartition("@")
    source = in_kernel(f"{outside}@ *out = ({{ {inside}; }});")
    assert compiled(source, options).log == ""
    out = np.zeros(1, np.int64)
    run(source, (1,), out, np.int32(1), options=options)
    return out[0]


def table(text):
    """Runs a test on each line, which is `expected  code`. `\\n` in the code starts a new line."""
    rows = [line.strip().split("  ", 1) for line in text.splitlines() if line.strip()]
    rows = [(first, code.strip().replace(" \\n ", "\n")) for first, code in rows]
    return pytest.mark.parametrize(("expected", "line"), rows, ids=[code[:70] for _, code in rows])
