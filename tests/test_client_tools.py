"""`python -m clients --verify` finds the verifier's reports in a log."""

import sys

from clients import differences

RACE = """
import numpy as np, pyopencl as cl
queue = cl.CommandQueue(cl.create_some_context(interactive=False))
source = "kernel void racy(global int *x) { size_t i = get_global_id(0); x[i + 1] = x[i] + 1; }"
x = cl.Buffer(queue.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=np.zeros(257, np.int32))
cl.Program(queue.context, source).build().racy(queue, (256,), (256,), x).wait()
"""


def test_a_difference_fails_a_client_unless_it_has_been_traced(run, monkeypatch):
    log = run(sys.executable, "-c", RACE, env={"CLPY_VERIFY": 1}).stderr
    is_clean, summary = differences.verdict("client", log)
    assert not is_clean and "kernel racy differs" in summary
    monkeypatch.setitem(differences.TRACED, "client", {"racy": "It reads its neighbour's result."})
    assert differences.verdict("client", log)[0] and not differences.verdict("another", log)[0]
