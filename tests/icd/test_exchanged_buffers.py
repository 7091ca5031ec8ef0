"""The bridge itself exchanges a buffer argument for one that is like it, and for no other."""

import pytest

from clpy_runtime import api as cl
from clpy_runtime.api._registry import ENTRY_POINTS
from tests.icd.test_shortcuts import Client


@pytest.fixture
def client():
    made = Client()
    yield made
    for each in (made.out, made.other, made.kernel, made.program, made.queue, made.context):
        each.release()


def test_a_like_buffer_takes_no_python_and_is_kept_alive_by_its_launch(client, monkeypatch):
    client.launch()
    monkeypatch.setattr(ENTRY_POINTS["clSetKernelArg"], "call", None)
    assert client.set(0, client.other) == client.set(1, 7) == 0
    client.launch()
    assert (client.read(client.out), client.read(client.other)) == (1, 7)
    assert client.kernel.owners == {0: client.other.lease}


def test_any_other_buffer_reaches_the_api(client):
    with cl.clCreateContextFromType() as context, cl.clCreateBuffer(context, 0, 8) as foreign:
        assert client.set(0, foreign) == cl.CL_INVALID_CONTEXT
    flags = cl.CL_MEM_IMMUTABLE_EXT | cl.CL_MEM_COPY_HOST_PTR
    with cl.clCreateBuffer(client.context, flags, 8, bytes(8)) as immutable:
        assert client.set(0, immutable) != 0
    assert client.kernel.memories == {0: client.out}
