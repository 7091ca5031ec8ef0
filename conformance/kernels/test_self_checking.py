"""Run the kernels in the `.cl` files here, which check their own results.

A case starts with `//: SECTION RULE`, and is a program of its own. `//: needs A, B` names optional
features, and `//: options TEXT` gives build options. A case with `REFUSED(code)` must build
without that code and fail to build with it. Any other case must run with every `CHECK` true.
"""

import re
from pathlib import Path

import numpy as np
import pytest

from conformance.harness.device import needs
from conformance.harness.lab import fails_with
from conformance.harness.rules import case

ITEMS, GROUP = 48, 24
# `one` is 1 and `memory[i]` starts as i, but no compiler knows that.
PRELUDE = f"""
#define TEST kernel void test(global int *failed, global int *memory, int one)
#define CHECK(...) (failed[id] = (__VA_ARGS__) ? failed[id] : __LINE__)
#define SAME(a, ...) CHECK(all((a) == (__VA_ARGS__)))
#define id ((int)get_global_id(0))
#define place ((int)get_local_id(0))
#define ITEMS {ITEMS}
#define GROUP {GROUP}
#ifdef PLANTED
#define REFUSED(...) __VA_ARGS__
#else
#define REFUSED(...)
#endif
"""


def cases():
    for path in sorted(Path(__file__).parent.glob("*.cl")):
        text = path.read_text()
        for found in re.finditer(r"^//: (\d\S*) (.*)\n((?:(?!//: \d).*\n)*)", text, re.MULTILINE):
            section, sentence, source = found.groups()
            line = text.count("\n", 0, found.start()) + 1
            yield case(section, sentence, source, id=f"{path.name}:{line}")


def setting(name, source):
    return re.findall(f"^//: {name} (.*)", source, re.MULTILINE)


def prepare(source):
    """Skips unless the device has what the case needs. Gives its options and its whole text."""
    needs(*(feature for listed in setting("needs", source) for feature in listed.split(", ")))
    return " ".join(setting("options", source)), PRELUDE + source


@pytest.mark.parametrize("source", list(cases()))
def test_kernel(lab, source):
    options, program = prepare(source)
    if "REFUSED" in source:
        lab.built(program, options)
        with fails_with("BUILD_PROGRAM_FAILURE"):
            lab.built(program, f"{options} -DPLANTED")
    else:
        run_checks(lab, lab.built(program, options), program)


def run_checks(lab, program, text):
    failed, memory = np.zeros(ITEMS, np.int32), np.arange(1024, dtype=np.int32)
    lab.run(program, failed, memory, np.int32(1), size=[ITEMS], group=[GROUP])
    lines = text.splitlines()
    assert not failed.any(), [lines[number - 1].strip() for number in set(failed) if number]
