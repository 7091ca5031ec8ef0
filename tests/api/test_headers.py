"""The API against Khronos's C headers."""

import re
from pathlib import Path

import pytest

from clpy_runtime import api
from clpy_runtime.api._registry import ENTRY_POINTS
from tests.api.valid_calls import parameters

HEADER = "/usr/include/CL/cl.h"


@pytest.fixture(scope="module")
def header(need):
    need(HEADER)
    return re.sub(r"/\*.*?\*/", "", Path(HEADER).read_text(), flags=re.S)


@pytest.fixture(scope="module")
def declarations(header):
    found = re.findall(r"CL_API_CALL\s+(cl\w+)\s*\((.*?)\)\s*CL_\w+VERSION_(\d)_(\d)", header, re.S)
    return {name: (arguments, f"{major}.{minor}") for name, arguments, major, minor in found}


def test_no_entry_point_is_missing(declarations):
    core = {name for name, (_, version) in declarations.items() if version <= "3.0"}
    assert len(core) == 114
    assert core <= ENTRY_POINTS.keys()
    assert all(getattr(api, name).__doc__ for name in ENTRY_POINTS)


def test_parameters_keep_their_c_names_and_order(declarations):
    renamed = {"input_row_pitch": "row_pitch", "input_slice_pitch": "slice_pitch"}
    renamed |= {"arg_indx": "arg_index"}
    for name in ENTRY_POINTS.keys() & declarations.keys() - {"clSetKernelArg"}:
        words = [renamed.get(word, word) for word in re.findall(r"\w+", declarations[name][0])]
        remaining = iter(words)
        assert all(parameter in remaining for parameter in parameters(name)), (name, words)


def test_every_constant_has_the_value_that_c_gives_it(header, need, run, tmp_path):
    need("cc")
    names = re.findall(r"#define\s+(CL_\w+)\s", header)
    checks = "".join(f'_Static_assert({n} == {getattr(api, n)}LL, "{n}");\n' for n in names)
    source = tmp_path / "constants.c"
    source.write_text(f"#define CL_TARGET_OPENCL_VERSION 300\n#include <CL/cl.h>\n{checks}")
    assert len(names) > 400
    run("cc", "-fsyntax-only", source)


def test_a_star_import_brings_only_the_api():
    imported = {}
    exec("from clpy_runtime.api import *", imported)
    # pytest adds names that start with "@" to the modules of any package that has a plug-in.
    others = {name for name in imported if not re.match(r"cl[A-Z]|CL_|__|@", name)}
    assert all(isinstance(imported[name], type) for name in others), others
