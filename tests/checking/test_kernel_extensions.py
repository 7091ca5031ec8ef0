"""The checker on mipmaps, depth and sRGB images, 2D copies, products and clocks."""

import pytest

from clpy_runtime import api as cl
from tests.checking.planted import Case
from tests.checking.test_planted import assert_found

OPTIONS = "-cl-std=CL3.0"
TILE = "local int t[32]; event_t e = async_work_group_copy_2D2D(t, 0, a, {}, 4, 7, 4, 8, {}, 0);"
COPY = TILE.format(0, 8)
WAIT = "wait_group_events(1, &e);"

BUGS = {
    "source of a 2D copy": f"{TILE.format(40, 8)} // out-of-bounds\n{WAIT}",
    "target of a 2D copy": f"{TILE.format(0, 9)} // out-of-bounds\n{WAIT}",
    "gap in a 2D copy": f"{COPY}{WAIT}\nif (t[l]) a[32 + i % 32] = 1; // uninitialised",
    "2D copy not waited for": f"{COPY} // other\nif (i == 0) a[63] = t[6]; // race\n{WAIT}",
    "product": "int x; if (l) x = 1;\nif (work_group_reduce_mul(x)) a[i] = 1; // uninitialised",
}
CORRECT = {
    "2D copy": f"{COPY}{WAIT} if (i < 7 && t[24 + i]) a[32 + i] = 1;",
    "fenced copies": "local int t[16]; event_t e = async_work_group_copy(t, a + i - l, 16, 0);"
    "async_work_group_copy_fence(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);"
    f"e = async_work_group_copy(a + i - l, t + 1, 15, e); {WAIT}",
    "clock": "if (clock_read_device() & 1) a[i] = 1;",
}


@pytest.mark.parametrize("name", BUGS)
def test_a_bug_is_found(lab, name):
    case = Case("global int *a", BUGS[name], options=OPTIONS)
    assert_found(case, lab.run(case))


@pytest.mark.parametrize("name", CORRECT)
def test_correct_use_raises_no_alarm(lab, name):
    reports = lab.run(Case("global int *a", CORRECT[name], options=OPTIONS))
    assert [report.text() for report in reports] == []


MIPMAP = cl.CL_RGBA, cl.CL_FLOAT, 3, "image2d_t"
DEPTHS = cl.CL_DEPTH, cl.CL_FLOAT, 0, "image2d_depth_t"
SRGB = cl.CL_sRGBA, cl.CL_UNORM_INT8, 0, "image2d_t"


@pytest.mark.parametrize(
    ("image", "arguments", "says"),
    [
        (MIPMAP, "(int2)(i, 1), 1, (float4)1", None),
        (MIPMAP, "(int2)(i, 1), 2, (float4)1", "the size of level 2 is 32 by 2"),
        (MIPMAP, "(int2)(0), 3, (float4)1", "It is in level 3, and the image has 3 levels"),
        (MIPMAP, "(int2)(0), (int)unset, (float4)1", "uninitialised"),
        (DEPTHS, "(int2)(i, 7), 0.5f", None),
        (DEPTHS, "(int2)(i, 8), 0.5f", "the image's size is 128 by 8"),
        (DEPTHS, "(int2)(i, 0), unset", "uninitialised"),
        (SRGB, "(int2)(i, 0), (float4)(0, unset, 0, 0)", "uninitialised"),
    ],
)
def test_image_writes(lab, image, arguments, says):
    order, channels, levels, type = image
    kernel = lab.kernel(
        f"""kernel void k(write_only {type} image) {{
            int i = get_global_id(0); float unset; write_imagef(image, {arguments});
        }}"""
    )
    description = cl.ImageDesc(cl.CL_MEM_OBJECT_IMAGE2D, 128, 8, num_mip_levels=levels)
    made = cl.clCreateImage(lab.context, 0, cl.ImageFormat(order, channels), description)
    cl.clSetKernelArg(kernel, 0, lab.own(made))
    assert [says in report.text() for report in lab.launch(kernel)] == ([True] if says else [])
