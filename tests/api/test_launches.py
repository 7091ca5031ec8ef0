"""A kernel object remembers its launches. Whatever a launch depends on must still be obeyed."""

import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from clpy_runtime import engine
from clpy_runtime.api import *
from clpy_runtime.core.build import Executable
from tests.api.world import ADD, eventually, set_args, status_of


def test_a_new_local_size_moves_the_arguments_after_it(w):
    source = """kernel void k(global int *out, local int *a, local int *b, int n) {
        for (int i = 0; i < n; i++) a[i] = 1;
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int i = 0; i < n; i++) b[i] = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        *out = 0;
        for (int i = 0; i < n; i++) *out += a[i];
    }"""
    out = w.buffer(4)
    kernel = w.kernel(source, out)
    for count in (1, 5000, 0, 3):
        clSetKernelArg(kernel, 1, None, 4 * count)
        clSetKernelArg(kernel, 2, None, 4 * count)
        clSetKernelArg(kernel, 3, count)
        w.launch(kernel, (1,))
        assert w.read(out)[0] == count


def test_a_new_image_format_or_sampler_gets_its_own_code(w):
    source = """kernel void k(global float *out, read_only image1d_t image, sampler_t sampler) {
        *out = read_imagef(image, sampler, -1).x;
    }"""
    out = w.buffer(4)
    kernel = w.kernel(source, out)
    for kind, addressing, expected in [
        (CL_FLOAT, CL_ADDRESS_CLAMP_TO_EDGE, 2),
        (CL_UNORM_INT8, CL_ADDRESS_CLAMP_TO_EDGE, 1),
        (CL_UNORM_INT8, CL_ADDRESS_CLAMP, 0),
    ]:
        image = w.image(0, ImageFormat(CL_R, kind), CL_MEM_OBJECT_IMAGE1D)
        clEnqueueFillImage(w.queue, image, (2, 0, 0, 0), (0,), (4,))
        set_args(kernel, out, image, clCreateSampler(w.context, 0, addressing, CL_FILTER_NEAREST))
        w.launch(kernel, (1,))
        assert w.read(out, np.float32)[0] == expected


def test_a_kernel_that_alternates_local_sizes_plans_each_once(w):
    source = """kernel void k(global long *out, local char *first, local char *second) {
        *out = second - first; }"""
    out, setups = w.buffer(8), []
    kernel = w.kernel(source, out)
    for size in (128, 1024, 128, 1024):
        clSetKernelArg(kernel, 1, None, size)
        clSetKernelArg(kernel, 2, None, 4)
        w.launch(kernel, (1,))
        assert w.read(out, np.int64)[0] == size
        setups.append(kernel.launch.setup)
    assert setups[:2] == setups[2:] and setups[0] is not setups[1]


def test_many_ranges_share_a_few_variants_and_are_not_all_remembered(w):
    data = w.buffer(4 * 200)
    kernel = w.kernel(ADD, data, 1)
    for size in range(1, 201):
        clEnqueueNDRangeKernel(w.queue, kernel, None, (size,))
    assert w.read(data).tolist() == list(range(200, 0, -1))
    assert len(kernel.setups) <= 64


@pytest.mark.parametrize("width", ["1", "4"])
def test_the_width_is_read_when_the_program_is_built(w, monkeypatch, width):
    monkeypatch.setenv("CLPY_WIDTH", width)
    kernel = w.kernel(ADD, w.buffer(), 1)
    monkeypatch.delenv("CLPY_WIDTH")
    w.launch(kernel, 64)
    assert [variant.width for variant in kernel.program.executables[0].variants("k")] == [
        int(width)
    ]


@pytest.mark.parametrize(
    ("options", "allowed"),
    [("", False), ("-cl-std=CL3.0", True), ("-cl-std=CL3.0 -cl-uniform-work-group-size", False)],
)
def test_the_last_group_may_be_smaller_in_the_newer_language(w, options, allowed):
    source = "kernel void k(global int *out) { out[get_global_id(0)] = get_local_size(0); }"
    out = w.buffer(4 * 7)
    kernel = w.kernel(source, out, options=options)
    if allowed:
        w.launch(kernel, 7, 4)
        assert w.read(out).tolist() == [4] * 4 + [3] * 3
    else:
        with pytest.raises(CLError, match="CL_INVALID_WORK_GROUP_SIZE"):
            w.launch(kernel, 7, 4)


def test_the_suggested_group_size_is_the_one_that_a_launch_gets(w):
    out = w.buffer(8)
    source = (
        "kernel void k(global int2 *out) { *out = (int2)(get_local_size(0), get_local_size(1)); }"
    )
    kernel = w.kernel(source, out)
    w.launch(kernel, (24, 300))
    assert tuple(w.read(out)) == clGetKernelSuggestedLocalWorkSize(w.queue, kernel, None, (24, 300))


def test_a_crash_fails_the_event_and_names_the_kernel(w):
    event = w.launch(w.kernel(ADD, None, 1), 64)
    clFinish(w.queue)
    assert status_of(event) < 0
    eventually(lambda: w.messages)
    assert w.messages[0].startswith("kernel k accessed invalid memory")
    assert "clpy check" in w.messages[0]


def test_code_that_cannot_be_loaded_is_a_resource_error(w, monkeypatch):
    def refuse(*_, **__):
        raise OSError("too many mappings")

    monkeypatch.setattr(Executable, "load", refuse)
    with pytest.raises(CLError, match=r"CL_OUT_OF_RESOURCES.*too many mappings"):
        w.launch(w.kernel(ADD, w.buffer(), 1), 4)


def test_building_for_a_device_builds_for_its_sub_devices(w):
    family = type(w)([w.device, *w.halves.devices])
    program, data = family.program(devices=[w.device]), family.buffer(4)
    kernel = set_args(clCreateKernel(program, "k"), data, 1)
    for device in family.devices:
        assert clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_STATUS) == CL_BUILD_SUCCESS
        clWaitForEvents([family.launch(kernel, 1, queue=family.new_queue(device=device))])
    assert family.read(data)[0] == 3


@pytest.mark.skipif(len(set(engine.usable_cores())) < 2, reason="needs two cores")
def test_a_sub_device_runs_on_its_own_core(w):
    halves = w.halves
    kernel = halves.kernel(ADD, halves.buffer(1 << 22), 1)
    for device in halves.devices:
        queue = halves.new_queue(device=device)
        event = halves.launch(kernel, 1 << 20, queue=queue)
        eventually(lambda event=event: status_of(event) == CL_COMPLETE)
    masks = [os.sched_getaffinity(int(thread)) for thread in os.listdir("/proc/self/task")]
    assert all(set(device.cores) in masks for device in halves.devices)


def test_a_program_cannot_be_used_while_another_thread_builds_it(w, monkeypatch):
    started, resume = threading.Event(), threading.Event()
    original = Executable.__init__

    def slow(*arguments):
        started.set()
        resume.wait()
        original(*arguments)

    monkeypatch.setattr(Executable, "__init__", slow)
    program = w.source()
    thread = threading.Thread(target=clBuildProgram, args=(program,))
    thread.start()
    started.wait()
    try:
        status = clGetProgramBuildInfo(program, w.device, CL_PROGRAM_BUILD_STATUS)
        with pytest.raises(CLError, match="CL_INVALID_OPERATION"):
            clBuildProgram(program)
    finally:
        resume.set()
        thread.join()
    assert status == CL_BUILD_IN_PROGRESS


@pytest.mark.parametrize(
    ("setting", "reported"), [("GPU", CL_DEVICE_TYPE_GPU), ("toaster", CL_DEVICE_TYPE_CPU)]
)
def test_the_device_can_pose_as_a_gpu(monkeypatch, capsys, setting, reported):
    monkeypatch.setenv("CLPY_DEVICE_TYPE", setting)
    (device,) = clGetDeviceIDs(None, reported)
    assert clGetDeviceInfo(device, CL_DEVICE_TYPE) == reported
    assert ("ignoring CLPY_DEVICE_TYPE" in capsys.readouterr().err) == (setting == "toaster")


def test_each_build_has_its_own_global_variables_even_from_the_cache(w):
    source = """global int count = 10, *global place = &count;
    kernel void k(global int *out) { *out = ++*place; }"""
    out, results = w.buffer(4), []
    first, second = (w.kernel(source, out, options="-cl-std=CL3.0") for _ in range(2))
    for kernel in (first, clCloneKernel(first), second):
        w.launch(kernel, 1)
        results.append(w.read(out)[0])
    assert results == [11, 12, 11]


def test_a_buffer_can_be_set_again_after_a_pointer_took_its_place(w):
    buffer, array = w.buffer(4), np.zeros(1, np.int32)
    kernel = w.kernel(ADD, buffer, 1)
    clSetKernelArgSVMPointer(kernel, 0, array)
    w.launch(kernel, 1)
    w.launch(set_args(kernel, buffer, 2), 1)
    assert (w.read(buffer)[0], array[0]) == (2, 1)


def test_threads_can_share_every_object_but_a_kernel(w):
    program, counter = w.program(), w.buffer(4)

    def work(_):
        for _ in range(300):
            with clCreateKernel(program, "k") as kernel, w.buffer(4) as scratch:
                clRetainMemObject(counter)
                clEnqueueCopyBuffer(w.queue, counter, scratch, 0, 0, 4)
                with w.launch(set_args(kernel, counter, 1), 1) as event:
                    clSetEventCallback(event, CL_COMPLETE, lambda *_: clReleaseMemObject(counter))

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(work, range(8)))
    finally:
        sys.setswitchinterval(interval)
    assert w.read(counter)[0] == 2400
    eventually(lambda: w.created() == [w.context, w.queue, program, counter])
    assert clGetMemObjectInfo(counter, CL_MEM_REFERENCE_COUNT) == 1


def test_a_link_does_not_compile_its_objects_again(w, monkeypatch):
    monkeypatch.setenv("CLPY_CACHE", "off")
    caller = w.compiled(
        "int f(void); static int one(void) { return 1; } global int calls;"
        "kernel void k(global int *x) { *x = f() + one() + calls++; }",
        "-cl-std=CL3.0",
    )
    callees = {
        n: w.compiled(f"static int one(void) {{ return {n}; }} int f(void) {{ return one(); }}")
        for n in (10, 20)
    }
    monkeypatch.delattr("clpy_runtime.compiler.frontends.opencl_c.check")
    for n, callee in callees.items():
        out = w.buffer(4)
        program = clLinkProgram(w.context, None, None, [caller, callee])
        kernel = set_args(clCreateKernel(program, "k"), out)
        for calls in range(2):
            w.launch(kernel, 1)
            assert w.read(out)[0] == n + 1 + calls
