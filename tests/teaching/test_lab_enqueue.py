"""The lab gives a kernel a default queue on the device, and checks its children too."""

import numpy as np

from clpy_runtime import lab

SOURCE = """kernel void k(global int *a) {
    a[0] = 1;
    enqueue_kernel(get_default_queue(), 0, ndrange_1D(5), ^{ a[get_global_id(0)] += 2; });
}"""


def test_children_run_and_are_checked():
    run = lab.launch(SOURCE, global_size=1, args=[np.zeros(4, np.int32)], options="-cl-std=CL2.0")
    assert run.outputs["a"].tolist() == [3, 2, 2, 2]
    assert [report["kind"] for report in run.reports] == ["out-of-bounds"]
