import io

import pytest

from clpy_runtime import api as cl
from clpy_runtime.debug.tracing import Tracer
from tests.api.conftest import w  # noqa: F401 (a fixture)


@pytest.fixture
def trace():
    tracer = Tracer(output := io.StringIO())
    tracer.start()
    yield output
    tracer.stop()


def test_flags_keep_their_names_beside_those_of_extensions(w, trace):  # noqa: F811
    cl.clCreateBuffer(w.context, cl.CL_MEM_READ_ONLY, 4)
    cl.clCreateCommandQueue(w.context, w.device, cl.CL_QUEUE_PROFILING_ENABLE)
    assert "flags=CL_MEM_READ_ONLY," in trace.getvalue()
    assert "properties=CL_QUEUE_PROFILING_ENABLE)" in trace.getvalue()


def test_unified_memory_is_put_into_words(w, trace):  # noqa: F811
    pointer = cl.clHostMemAllocINTEL(w.context, None, 64)
    cl.clGetMemAllocInfoINTEL(w.context, pointer, cl.CL_MEM_ALLOC_TYPE_INTEL)
    made, asked = trace.getvalue().splitlines()
    assert made.endswith(f"= {pointer:#x}")
    assert asked.endswith("= CL_MEM_TYPE_HOST_INTEL")
