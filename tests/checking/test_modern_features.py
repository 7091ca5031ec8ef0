"""The checker on what OpenCL 2.0 to 3.1 added: one bug for each feature, and its correct use."""

import numpy as np
import pytest

from clpy_runtime import api as cl
from tests.checking.planted import Case
from tests.checking.test_planted import assert_found

OPTIONS = "-cl-std=CL3.1"
UNSET = "int x; if (l != 3) x = 1;\n"

BUGS = {
    "float atomic": "atomic_fetch_add((global atomic_float *)a + i + 1, 1.0f); // out-of-bounds",
    "C11 atomic": "int e = 0;\n"
    "atomic_compare_exchange_strong((global atomic_int *)a + 64, &e, 1); // out-of-bounds",
    "atomic and plain": "atomic_store((global atomic_int *)a, i); // other\n"
    "if (i == 40) a[1] = a[0]; // race",
    "to_global": "int *p = a;\nto_global(p)[i + 1] = 1; // out-of-bounds",
    "shuffle": f"{UNSET}if (sub_group_shuffle(x, 3)) a[i] = 1; // uninitialised",
    "relative shuffle": f"{UNSET}if (sub_group_shuffle_up(x, 1)) a[i] = 1; // uninitialised",
    "rotation": f"{UNSET}if (sub_group_rotate(x, 1)) a[i] = 1; // uninitialised",
    "ballot": f"{UNSET}if (sub_group_ballot(x).x) a[i] = 1; // uninitialised",
    "narrow sum": f"{UNSET}if (sub_group_reduce_add((char)x)) a[i] = 1; // uninitialised",
    "work-group sum": f"{UNSET}if (work_group_reduce_add(x)) a[i] = 1; // uninitialised",
    "bit field": f"{UNSET}if (bitfield_extract_unsigned(x, 1, 3)) a[i] = 1; // uninitialised",
    "dot product": f"{UNSET}if (dot(as_char4(x), (char4)1)) a[i] = 1; // uninitialised",
    "sub-group barrier": "if (l & 1)\n"
    "sub_group_barrier(CLK_LOCAL_MEM_FENCE); // sub-group-divergence",
    "clustered sum": f"{UNSET}if (sub_group_clustered_reduce_add(x, 2)) a[i] = 1; // uninitialised",
    "block write": "global uint *p = (global uint *)a + i - l % 8;\n"
    "intel_sub_group_block_write(p + 1, 1); // out-of-bounds",
    "block in a branch": "if (l & 1)\n"
    "intel_sub_group_block_write((global uint *)a + i - l % 8, 1); // sub-group-divergence",
    "broadcast": "if (l & 1)\na[i] = sub_group_broadcast(i, 1); // sub-group-divergence",
}

CORRECT = {
    "float atomic": "atomic_fetch_add((global atomic_float *)a, 1.0f);",
    "to_local": "local int t[16]; int *p = l & 1 ? (int *)t : (int *)a;"
    "if (to_local(p)) p[l] = 1; else p[i] = 2;",
    "shuffle of set lanes": f"{UNSET}if (sub_group_shuffle(x, 2)) a[i] = 1;",
    "shuffle in a branch": "if (l & 1) a[i] = sub_group_shuffle_xor(i, 2);",
    "ballot in a branch": "if (l & 1) a[i] = sub_group_ballot(l > 2).x + "
    "sub_group_broadcast_first(i) + sub_group_non_uniform_broadcast(i, 1);",
    "non-uniform in a branch": "if (l & 1) a[i] = sub_group_non_uniform_reduce_add(i) + "
    "sub_group_non_uniform_scan_exclusive_max(i) + sub_group_clustered_reduce_or(i, 4);",
    "cluster of set lanes": f"{UNSET}int s = sub_group_clustered_reduce_add(x, 2);"
    "if (l < 2 && s) a[i] = 1;",
    "scan of set items": f"{UNSET}int s = work_group_scan_inclusive_add(x);"
    "if (l < 3 && s) a[i] = 1;",
    "bitselect of set bits": "int x; if (bitselect(x, l, 255) & 255) a[i] = 1;",
    "bit field of set bits": "int x; x = bitfield_insert(x, l, 0, 8);"
    "if (bitfield_extract_unsigned(x, 0, 8)) a[i] = 1;",
}


@pytest.mark.parametrize("name", BUGS)
def test_a_bug_is_found(lab, name):
    case = Case("global int *a", BUGS[name], options=OPTIONS)
    assert_found(case, lab.run(case))


@pytest.mark.parametrize("name", CORRECT)
def test_correct_use_raises_no_alarm(lab, name):
    reports = lab.run(Case("global int *a", CORRECT[name], options=OPTIONS))
    assert [report.text() for report in reports] == []


def test_a_smaller_last_group_leaves_local_memory_unset(lab):
    body = "local int t[24]; t[l] = 1; barrier(CLK_LOCAL_MEM_FENCE);\n"
    body += "if (t[20]) a[i] = 1; // uninitialised"
    case = Case("global int *a", body, "work-group (2)", options=OPTIONS, group=(24,))
    assert_found(case, lab.run(case))


def test_a_local_argument_of_size_zero_has_no_room(lab):
    kernel = lab.kernel("kernel void k(local int *t) { t[0] = 1; }")
    cl.clSetKernelArg(kernel, 0, None, 0)
    assert [report.kind for report in lab.launch(kernel)] == ["out-of-bounds"]


def test_host_memory_and_read_write_images_work_unreported(lab):
    source = """kernel void k(global int *host, read_write image1d_t image) {
        int i = get_global_id(0);
        write_imagei(image, i, host[i] + 1);
        atomic_work_item_fence(CLK_IMAGE_MEM_FENCE, memory_order_acq_rel, memory_scope_work_item);
        host[i] = read_imagei(image, i).x;
    }"""
    kernel, host = lab.kernel(source, OPTIONS), np.arange(64, dtype=np.int32)
    layout = cl.ImageFormat(cl.CL_R, cl.CL_SIGNED_INT32), cl.ImageDesc(cl.CL_MEM_OBJECT_IMAGE1D, 64)
    cl.clSetKernelArgSVMPointer(kernel, 0, host)
    cl.clSetKernelArg(kernel, 1, lab.own(cl.clCreateImage(lab.context, 0, *layout)))
    assert lab.launch(kernel) == []
    assert host.tolist() == list(range(1, 65))
