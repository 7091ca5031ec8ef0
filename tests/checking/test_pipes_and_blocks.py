"""The checker on pipes and on kernels that the device enqueues."""

import numpy as np
import pytest

from clpy_runtime import api as cl
from tests.checking.planted import CL2, A, Case
from tests.checking.test_planted import assert_found
from tests.checking.twins import FRESH, version

ZEROS = np.zeros(64, np.int32)


def child(body, *, sizes="", params="", size="64, 16"):
    start = f"if (!i) enqueue_kernel(get_default_queue(), 0, ndrange_1D({size}), ^({params}) {{"
    return f"{start}\nint n = get_global_id(0);\n{body}\n}}{sizes});"


BLOCKS = {
    "overrun": Case(A, child("a[n<< + 1|>>] = 1; // out-of-bounds")),
    "race": Case(A, child("a[n<< / 2|>>] = n; // race")),
    "local memory": Case(
        A,
        child(
            "((local int *)t)[n % 16] = 1; // out-of-bounds",
            params="local void *t",
            sizes=", <<60u|64u>>",
        ),
    ),
    "what the parent left unwritten": Case(
        A, f"<<if (i)|>> a[i] = 1;\n{child('a[n] += 1; // uninitialised')}", buffers=FRESH
    ),
    "grandchild": Case(
        A,
        child(
            "if (!n) enqueue_kernel(get_default_queue(), 0, ndrange_1D(1), ^{\n"
            "a[<<64|63>>] = 1; // out-of-bounds\n});"
        ),
    ),
}

PIPES = {
    "packet from beyond the buffer": "write_pipe(p, a + i<< + 1|>>); // out-of-bounds",
    "reservation that the group disagrees on": "reserve_id_t r; <<if (l)|>>\n"
    "r = work_group_reserve_write_pipe(p, 16); // barrier-divergence",
}


@pytest.fixture
def lab(lab):
    flags = cl.CL_QUEUE_ON_DEVICE | cl.CL_QUEUE_ON_DEVICE_DEFAULT
    properties = [cl.CL_QUEUE_PROPERTIES, flags | cl.CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE]
    lab.own(cl.clCreateCommandQueueWithProperties(lab.context, lab.queue.device, properties))
    return lab


@pytest.mark.parametrize("name", BLOCKS)
def test_a_bug_in_a_block_is_reported_and_its_twin_is_silent(lab, name):
    case = BLOCKS[name]._replace(options=CL2)
    wrong, right = (version(case, mended=each) for each in (False, True))
    assert_found(wrong, lab.run(wrong, reads=True))
    assert [report.text() for report in lab.run(right, reads=True)] == []


def test_a_block_is_one_frame_of_the_stack(lab):
    (report,) = lab.run(version(BLOCKS["overrun"]._replace(options=CL2), mended=False))
    assert [frame["function"] for frame in report.as_json()["stack"]] == ["k.block1"]


def test_a_checked_family_gives_its_result(lab):
    case = Case(A, f"a[i] = i;\n{child('a[n] *= 2;')}")
    buffer = lab.buffer()
    assert lab.launch(lab.kernel(case.source, CL2), buffer) == []
    assert lab.read(buffer, ZEROS).tolist() == list(range(0, 128, 2))


def through_pipe(lab, pipe, access, body, buffer):
    case = Case(f"{access}_only pipe int p, {A}", body)
    return case, lab.launch(lab.kernel(case.source, CL2), pipe, buffer)


@pytest.mark.parametrize("name", PIPES)
def test_a_bug_at_a_pipe_is_reported_and_its_twin_is_silent(lab, name):
    pipe = lab.own(cl.clCreatePipe(lab.context, 0, 4, 256))
    wrong, right = (version(Case("", PIPES[name]), mended=each).body for each in (False, True))
    assert_found(*through_pipe(lab, pipe, "write", wrong, lab.buffer(ZEROS)))
    assert through_pipe(lab, pipe, "write", right, lab.buffer(ZEROS))[1] == []


def test_a_packet_is_defined_only_if_it_was_read(lab):
    pipe, out = lab.own(cl.clCreatePipe(lab.context, 0, 4, 64)), lab.buffer()
    writer = """reserve_id_t r = work_group_reserve_write_pipe(p, 16);
    write_pipe(p, r, l, &i); work_group_commit_write_pipe(p, r);"""
    reader = "int x; read_pipe(p, &x);\na[i] = x + 1; // uninitialised"
    assert through_pipe(lab, pipe, "write", writer, out)[1] == []
    through_pipe(lab, pipe, "read", reader, out)
    assert sorted(lab.read(out, ZEROS)) == list(range(1, 65))
    assert lab.reports() == []
    case, _ = through_pipe(lab, pipe, "read", reader, out)  # The pipe is empty now.
    lab.read(out, ZEROS)
    assert_found(case, lab.reports())
