"""The suite leaves out no entry point, error code, query or section. These need no device."""

import re
from pathlib import Path

import pytest

from conformance.api import test_errors, test_every_call
from conformance.harness.calls import CALLS
from conformance.harness.header import ERROR_NAMES, PROTOTYPES, group
from conformance.harness.queries import QUERIES
from conformance.harness.rules import SECTIONS, heading

HERE = Path(__file__).parent
CANNOT_BE_PROVOKED = {
    "SUCCESS": "is no error",
    "DEVICE_NOT_AVAILABLE": "needs a device that is switched off",
    "COMPILER_NOT_AVAILABLE": "needs the embedded profile",
    "LINKER_NOT_AVAILABLE": "needs the embedded profile",
    "MEM_OBJECT_ALLOCATION_FAILURE": "needs the device to run out of memory",
    "OUT_OF_HOST_MEMORY": "needs the host to run out of memory",
    "MAP_FAILURE": "needs the host to run out of addresses",
    "INVALID_KERNEL_DEFINITION": "needs two devices that build one source differently",
    "INVALID_GLOBAL_WORK_SIZE": "needs a device whose size_t is narrower than the host's",
    "MAX_SIZE_RESTRICTION_EXCEEDED": "depends on an optional SPIR-V decoration being enforced",
    "INVALID_GL_OBJECT": "belongs to OpenGL sharing",
}
QUERY_GROUPS = """platform_info device_info context_info command_queue_info mem_info image_info
    pipe_info sampler_info program_info program_build_info kernel_info kernel_arg_info
    kernel_work_group_info kernel_sub_group_info event_info profiling_info"""
NOT_CORE_QUERIES = {"SAMPLER_MIP_FILTER_MODE", "SAMPLER_LOD_MIN", "SAMPLER_LOD_MAX"}


def text_of(pattern):
    return "\n".join(path.read_text() for path in HERE.glob(pattern))


def test_every_entry_point_has_a_valid_call():
    assert CALLS.keys() == PROTOTYPES.keys()


def test_every_error_code_is_provoked_or_excused():
    expected = {row.values[1][0] for row in test_errors.ROWS}
    expected |= set(test_every_call.INVALID_HANDLE.values())
    expected |= set(re.findall(r'(?:fails_with\(|in \("amount", )"(\w+)"', text_of("api/*.py")))
    assert set(ERROR_NAMES.values()) - expected == CANNOT_BE_PROVOKED.keys()


@pytest.mark.parametrize("kind", QUERY_GROUPS.split())
def test_every_query_is_in_the_table(kind):
    assert set(group(f"cl_{kind}")) - NOT_CORE_QUERIES - QUERIES.keys() == set()


def test_every_section_has_a_test():
    cited = re.findall(
        r'(?:^//: |(?:rule|case)\(\s*")(\d[\d.]*|SPIR-V)', text_of("[ak]*/*.[pc][yl]"), re.M
    )
    cited += [call.section for call in CALLS.values()]
    assert SECTIONS.keys() - set(map(heading, cited)) == set()
