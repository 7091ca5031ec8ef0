"""cl_khr_icd 1 and 2, with this test in the loader's part. Each case needs a process of its own."""

import textwrap

import pytest

from clpy_runtime._toolchain.system import vendors
from clpy_runtime.icd.registration import register

LOADER = """
import ctypes
from ctypes import byref, c_char_p, c_size_t as word

TAG, INVALID_PLATFORM = 0x4F50454E434C3331, -32

def call(address, *arguments, result=ctypes.c_int):
    given = [word(each) if isinstance(each, int) else each for each in arguments]
    return ctypes.CFUNCTYPE(result)(address)(*given)

def words(address):
    return ctypes.cast(address, ctypes.POINTER(word))

def tags(handle):
    table = words(words(handle)[0])
    return [table[0] == TAG, table[31] == TAG]

library = ctypes.CDLL(LIBRARY)
library.clGetExtensionFunctionAddress.restype = word
get_ids, find, set_data = (
    library.clGetExtensionFunctionAddress(b"clIcd%sKHR" % name)
    for name in (b"GetPlatformIDs", b"GetFunctionAddressForPlatform", b"SetPlatformDispatchData")
)
assert call(get_ids, 1, byref(found := word()), 0) == 0
platform = found.value

def function(name):
    return call(find, platform, c_char_p(name), result=word)

def new_context():
    return call(function(b"clCreateContextFromType"), 0, 1, 0, 0, 0, result=word)
"""


@pytest.fixture
def load(run_python, tmp_path):
    register(tmp_path)
    start = f"LIBRARY = {str(tmp_path / vendors.LIBRARY)!r}\n{LOADER}"
    return lambda script: run_python(start + textwrap.dedent(script))


def test_a_loader_finds_functions_by_name_and_its_data_in_every_handle(load):
    script = """
        early = new_context()
        assert call(set_data, early, 8) == INVALID_PLATFORM and call(set_data, platform, 0x50) == 0
        late = [new_context() for _ in range(1100)][-1]
        print(*(words(each)[1] for each in (platform, early, late)), *tags(platform), *tags(late))
        assert function(b"clUnloadCompiler") not in (0, TAG) and function(b"clMemFreeINTEL")
        assert not function(b"x") and not function(None)
    """
    assert load(script) == "80 80 80 True True True True\n"


@pytest.mark.parametrize(
    "obstacle",
    [
        "import clpy_runtime.icd.start as s; table = s.start(0, 1, 2)",
        "call(set_data, platform, 8); call(set_data, platform, 16); table = words(platform)[0]",
    ],
    ids=["a library of an earlier release", "a second loader"],
)
def test_all_go_back_to_version_1_for(load, obstacle):
    script = f"""
        {obstacle}
        assert call(words(table)[0], 1, byref(again := word()), 0) == 0
        assert call(get_ids, 1, byref(found), 0) == 0
        print(again.value == platform, *tags(platform))
    """
    assert load(script) == "True False False\n"
