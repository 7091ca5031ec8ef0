"""The large extensions are imported only by a program that asks for them."""

import pytest


@pytest.mark.parametrize(
    "question",
    [
        "api.clMemFreeINTEL",
        "'clMemFreeINTEL' in dir(api)",
        "exec('from clpy_runtime.api import *', names := {}) or names['MutableDispatchConfig']",
        "api.clGetExtensionFunctionAddress('clRetainSemaphoreKHR')",
    ],
)
def test_every_way_of_asking_finds_them(run_python, question):
    script = f"""
        import sys
        import clpy_runtime.icd.start
        from clpy_runtime import api
        api.clReleaseContext(api.clCreateContextFromType())
        print("clpy_runtime.api._usm" in sys.modules, bool({question}), hasattr(api, "clNothing"))
    """
    assert run_python(script) == "False True False\n"
