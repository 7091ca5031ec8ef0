"""Options as PyOpenCL passes them."""

import numpy as np

from tests.running import run


def test_quoted_include_directory_with_spaces(tmp_path):
    """An include directory may be enclosed in double quotes."""
    folder = tmp_path / "my kernel parts"
    folder.mkdir()
    (folder / "gain.h").write_text("#define GAIN 41\n")
    source = '#include "gain.h"\nkernel void k(global int *out) { *out = GAIN + BIAS; }'
    out = np.zeros(1, np.int32)
    run(source, (1,), out, options=f'-I "{folder}" -D BIAS=1000')
    assert out[0] == 1041


def test_definitions_on_the_command_line():
    """Each -D acts as a #define, in order, and a bare name is defined as 1."""
    source = """
    kernel void k(global int *out) { out[0] = ON; out[1] = SUM; out[2] = TWICE(4); out[3] = SAME; }
    """
    options = ["-DON", "-D", 'SUM="2 + 5"', "-DTWICE(x)=((x)*2)", "-D", "SAME=(3==3)"]
    out = np.zeros(4, np.int32)
    run(source, (1,), out, options=" ".join(options))
    assert out.tolist() == [1, 7, 8, 1]
