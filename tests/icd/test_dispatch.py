"""The dispatch table against the C headers."""

import inspect
import re

import pytest

from clpy_runtime.api._registry import ENTRY_POINTS, load_extensions
from clpy_runtime.core.names import name_of
from clpy_runtime.icd import marshal
from clpy_runtime.icd.kinds import kind_of
from clpy_runtime.icd.signatures import SIGNATURES

load_extensions()

NAMES = [signature.name for signature in SIGNATURES]
NARROW = re.compile(
    r"cl_(u?int|bool|\w+_info|\w+_mode|mem_object_type|buffer_create_type) \w+|unsigned int \w+"
)


@pytest.fixture(scope="module")
def headers(need, run):
    need("cc", "/usr/include/CL/cl_icd.h")
    source = "#define CL_TARGET_OPENCL_VERSION 300\n#include <CL/cl_icd.h>"
    return " ".join(run("cc", "-E", "-P", "-", input=source).stdout.split())


@pytest.fixture(scope="module")
def core_functions(need, run):
    need("cc", "/usr/include/CL/cl.h")
    source = "#define CL_TARGET_OPENCL_VERSION 300\n#include <CL/cl.h>"
    deprecated = "-DCL_USE_DEPRECATED_OPENCL_1_0_APIS"
    text = " ".join(run("cc", deprecated, "-E", "-P", "-", input=source).stdout.split())
    text = re.sub(r"__attribute__ ?\(\(\w+\)\)", "", text)
    text = re.sub(r"void ?\( *\* *(\w+)\) ?\([^()]*\)", r"void * \1", text)  # callbacks
    return dict(re.findall(r"\b(cl[A-Z]\w+) ?\(([^()]*)\)", text))


def test_slots_are_in_the_order_of_the_header(headers):
    (table,) = re.findall(r"struct _cl_icd_dispatch \{(.*?)\} cl_icd_dispatch", headers)
    slots = re.findall(r"(cl[A-Z]\w+);", table)
    assert len(slots) >= 149 and NAMES[: len(slots)] == slots


def test_every_core_function_has_a_slot_and_a_body(core_functions):
    assert len(core_functions) >= 114
    assert set(core_functions) <= set(ENTRY_POINTS) <= set(NAMES)


def test_parameters_have_the_widths_of_the_header(core_functions):
    for name, text in core_functions.items():
        declared = [parameter.strip() for parameter in text.split(",") if parameter != "void"]
        expected = "".join(
            "e" if "errcode_ret" in parameter else "i" if NARROW.fullmatch(parameter) else "p"
            for parameter in declared
        )
        kinds = SIGNATURES[NAMES.index(name)].parameters
        assert "".join(kind_of(kind).layout for kind in kinds) == expected, name


@pytest.mark.parametrize("name", NAMES)
def test_every_slot_survives_null_arguments(name, capfd):
    slot = NAMES.index(name)
    count = sum(len(kind_of(kind).layout) for kind in SIGNATURES[slot].parameters)
    function = marshal.marshaller(slot)
    assert name not in ENTRY_POINTS or len(inspect.signature(function).parameters) == count
    status = function(*[0] * count)
    assert status == 0 or (status < 0 and name_of(status).startswith("CL_"))
    assert "Traceback" not in capfd.readouterr().err
