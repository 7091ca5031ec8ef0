"""Our side of unified shared memory: how long it lasts, and what a free awaits."""

import weakref

import numpy as np

from clpy_runtime.api import *
from tests.api.world import ADD, status_of


def adding_to(w, pointer):
    kernel = w.kernel(ADD, None, 1)
    clSetKernelArgMemPointerINTEL(kernel, 0, pointer)
    return kernel


def test_a_queued_command_keeps_freed_memory_and_an_argument_does_not(w):
    pointer, gate, result = clHostMemAllocINTEL(w.context, None, 64), w.gate(), np.zeros(16, "i4")
    pointer.view(16, np.int32)[:] = 4
    memory = weakref.ref(w.context.heap.at(pointer))
    w.launch(adding_to(w, pointer), 16, after=[gate])
    clEnqueueMemcpyINTEL(w.queue, False, result, pointer, 64)
    clMemFreeINTEL(w.context, pointer)
    assert memory()
    clSetUserEventStatus(gate, CL_COMPLETE)
    clFinish(w.queue)
    assert result.tolist() == [5] * 16 and not memory()


def test_a_blocking_free_does_not_wait_for_a_queue_that_is_held_up_by_other_work(w):
    pointer = clDeviceMemAllocINTEL(w.context, w.device, None, 64)
    clWaitForEvents([w.launch(adding_to(w, pointer), 16)])
    held_up = clEnqueueMarkerWithWaitList(w.queue, [w.gate()], True)
    clMemBlockingFreeINTEL(w.context, pointer)
    assert status_of(held_up) > CL_COMPLETE


def test_arguments_in_one_allocation_may_overlap(w):
    text = "kernel void k(global int *a, global int *b) { for (int i = 0; i < 8; i++) *a += b[i]; }"
    pointer, kernel = clSharedMemAllocINTEL(w.context, None, None, 32), w.kernel(text)
    pointer.view(8, np.int32)[:] = 1
    clSetKernelArgMemPointerINTEL(kernel, 0, pointer + 28)
    clSetKernelArgMemPointerINTEL(kernel, 1, pointer)
    clWaitForEvents([w.launch(kernel, 1)])
    assert pointer.view(8, np.int32)[7] == 16


def test_each_setting_of_indirect_access_replaces_only_its_own(w):
    pointer, kernel = clHostMemAllocINTEL(w.context, None, 64), w.kernel()
    memory = weakref.ref(w.context.heap.at(pointer))
    clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL, [pointer])
    clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, [])
    clMemFreeINTEL(w.context, pointer)
    assert memory()
    clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL, [])
    assert not memory()


def test_any_power_of_two_is_an_alignment(w):
    assert all(clHostMemAllocINTEL(w.context, None, 8, 1 << n) % (1 << n) == 0 for n in range(23))


def test_it_is_not_shared_virtual_memory_to_the_queries(w):
    shared, unified = clSVMAlloc(w.context, 0, 64), clHostMemAllocINTEL(w.context, None, 64)
    kind = clGetMemAllocInfoINTEL(w.context, shared, CL_MEM_ALLOC_TYPE_INTEL)
    buffer = clCreateBuffer(w.context, CL_MEM_USE_HOST_PTR, 64, unified)
    assert kind == CL_MEM_TYPE_UNKNOWN_INTEL
    assert not clGetMemObjectInfo(buffer, CL_MEM_USES_SVM_POINTER)
