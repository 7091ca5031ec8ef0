"""Small modules in SPIR-V's assembly language."""

import re

import pytest

from clpy_runtime.compiler import driver
from clpy_runtime.compiler.contract.abi import Unit
from clpy_runtime.compiler.ir.verifier import verify
from tools.spirv import assemble
from tools.spirv_text import text_of


def module(body="", **parts):
    return assemble(text_of(body, **parts))


def in_kernel(line):
    """A line is `body`, `declarations @ body`, or `decorations @ declarations @ body`."""
    notes, declarations, body = ["", "", *line.split("@")][-3:]
    return {"body": body, "declarations": declarations, "notes": notes}


def checked(data):
    """The module, once its IR has been verified."""
    for function in (
        driver.compile_unit(Unit("spir-v", data, "", {}, {})).module().functions.values()
    ):
        verify(function)
    return data


def rows(text):
    """Each row is `expected  code`. A line that starts with "|" continues the row before it."""
    lines = re.sub(r"\n\s*\|", ";", text).strip().splitlines()
    return [tuple(each.strip() for each in line.strip().split("  ", 1)) for line in lines]


def table(text):
    return pytest.mark.parametrize(("expected", "line"), rows(text), ids=lambda each: each[:50])
