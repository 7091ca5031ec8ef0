"""Buffers, the life of memory objects, and shared virtual memory."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from conformance.harness.binding import cl, view
from conformance.harness.device import limit, needs
from conformance.harness.lab import eventually
from conformance.harness.queries import query
from conformance.harness.rules import rule


def noise(size=1024):
    return np.random.default_rng(size).integers(0, 256, size, np.uint8)


@rule("5.2.1", "CL_MEM_COPY_HOST_PTR copies at once, so the host may reuse its memory.")
@pytest.mark.parametrize("also", [0, cl.MEM_ALLOC_HOST_PTR])
def test_copy_host_pointer(lab, also):
    data = noise()
    buffer = lab.call("CreateBuffer", flags=cl.MEM_COPY_HOST_PTR | also, size=1024, host_ptr=data)
    data[:] = 0
    assert_array_equal(lab.download(buffer), noise())


@rule("5.2.4", "Mapping a buffer that uses host memory gives that memory, brought up to date.")
@pytest.mark.parametrize("skipped", [0, 1])
def test_use_host_pointer(lab, skipped):
    numbers = lab.host.view(np.int32)[skipped:][:64]
    lab.buffer = lab.call("CreateBuffer", flags=cl.MEM_USE_HOST_PTR, size=256, host_ptr=numbers)
    assert query("MEM_HOST_PTR", lab.buffer) == numbers.ctypes.data
    lab.launch(lab.kernel, [64])
    assert lab.call("EnqueueMapBuffer", offset=8, size=248) == numbers.ctypes.data + 8
    assert_array_equal(numbers[2:], 1)


@rule("5.2.1", "A buffer gives its property list back exactly as it was given.")
def test_properties_come_back(lab):
    assert query("MEM_PROPERTIES", lab.call("CreateBufferWithProperties", properties=[0])) == [0]


@rule("5.2.1", "A sub-buffer is a window on its parent, and keeps the parent alive.")
def test_sub_buffer(lab):
    start, parent = limit("MEM_BASE_ADDR_ALIGN") // 8, lab.buffer
    window = lab.call("CreateSubBuffer", buffer_create_info=(start, 16))
    assert query("MEM_ASSOCIATED_MEMOBJECT", window) == parent
    assert (query("MEM_OFFSET", window), query("MEM_SIZE", window)) == (start, 16)
    lab.run(lab.program, window, np.int32(5), name="add", size=[4])
    assert np.flatnonzero(lab.download(parent)).tolist() == list(range(start, start + 16, 4))
    lab.release(parent)
    assert_array_equal(lab.download(window, np.int32), 5)


@rule("5.2.1", "A sub-buffer inherits the flags that it doesn't set.")
def test_sub_buffer_flags(lab):
    flags = cl.MEM_READ_ONLY | cl.MEM_HOST_NO_ACCESS | cl.MEM_USE_HOST_PTR
    parent = lab.call("CreateBuffer", flags=flags, host_ptr=lab.host)
    start = limit("MEM_BASE_ADDR_ALIGN") // 8
    window = lab.call("CreateSubBuffer", buffer=parent, buffer_create_info=(start, 16))
    assert query("MEM_FLAGS", window) == flags
    assert query("MEM_HOST_PTR", window) == lab.host.ctypes.data + start


@rule("5.2.2", "Reads, writes and copies touch their own range and nothing else.")
def test_ranges(lab):
    lab.call("EnqueueWriteBuffer", offset=3, size=100, ptr=noise(100))
    lab.call("EnqueueCopyBuffer", dst_buffer=lab.buffer, src_offset=3, dst_offset=103, size=50)
    lab.call("EnqueueReadBuffer", offset=1, size=160)
    assert_array_equal(lab.host[:160], [0, 0, *noise(100), *noise(100)[:50], *[0] * 8])


@rule("5.2.2", "A rectangular transfer moves a box between two layouts with their own pitches.")
@pytest.mark.parametrize("verb", ["Read", "Write", "Copy"])
def test_rectangles(lab, verb):
    source, target = noise().reshape(4, 16, 16), np.zeros((5, 7, 9), np.uint8)
    expected = target.copy()
    expected[2:4, 1:4, 3:8] = source[1:3, 4:7, 2:7]
    sides = {"Read": ("buffer", "host"), "Write": ("host", "buffer"), "Copy": ("src", "dst")}[verb]
    changes = {"region": (5, 3, 2)}
    for side, array, origin in zip(sides, (source, target), ((2, 4, 1), (3, 1, 2)), strict=True):
        name = {"host": "ptr", "buffer": "buffer"}.get(side, f"{side}_buffer")
        changes[name] = array if side == "host" else lab.upload(array)
        changes[f"{side}_origin"] = origin
        changes[f"{side}_slice_pitch"], changes[f"{side}_row_pitch"], _ = array.strides
    lab.call(f"Enqueue{verb}BufferRect", **changes)
    result = target if verb == "Read" else lab.download(changes[name])
    assert_array_equal(result.ravel(), expected.ravel())


@rule("5.2.2", "Boxes of one buffer whose rows interleave don't overlap.")
def test_interleaved_rectangles(lab):
    grid = noise().reshape(32, 32)
    buffer = lab.upload(grid)
    both = {"src_buffer": buffer, "dst_buffer": buffer, "src_row_pitch": 32, "dst_row_pitch": 32}
    lab.call("EnqueueCopyBufferRect", **both, dst_origin=(16, 0, 0), region=(16, 32, 1))
    assert_array_equal(lab.download(buffer).reshape(32, 32), np.tile(grid[:, :16], 2))


@rule("5.2.3", "A fill repeats its pattern, which is copied before the call returns.")
@pytest.mark.parametrize("size", [1, 2, 4, 8, 16, 32, 64, 128])
def test_fill(lab, size):
    pattern, waits = noise(size), [lab.gate]
    where = {"offset": size, "size": 3 * size}
    lab.call(
        "EnqueueFillBuffer", pattern=pattern, pattern_size=size, event_wait_list=waits, **where
    )
    pattern[:] = 0
    cl.SetUserEventStatus(lab.gate, cl.COMPLETE)
    expected = [*[0] * size, *np.tile(noise(size), 3), 0]
    assert_array_equal(lab.download(lab.buffer)[: len(expected)], expected)


@rule("5.2.4", "What the host writes through a mapping is in the buffer after the unmap.")
@pytest.mark.parametrize("flags", [cl.MAP_WRITE, cl.MAP_WRITE_INVALIDATE_REGION])
def test_map_for_writing(lab, flags):
    address = lab.call("EnqueueMapBuffer", map_flags=flags, offset=16, size=64)
    view(address, 64)[:] = noise(64)
    lab.call("EnqueueUnmapMemObject", mapped_ptr=address)
    assert_array_equal(lab.download(lab.buffer)[15:81], [0, *noise(64), 0])


@rule("5.5.3", "Each map adds one to the map count, and each unmap takes one away.")
def test_map_count(lab):
    addresses = [lab.call("EnqueueMapBuffer") for _ in range(2)]
    for count, address in zip((2, 1), addresses, strict=True):
        assert query("MEM_MAP_COUNT", lab.buffer) == count
        lab.call("EnqueueUnmapMemObject", mapped_ptr=address)
        cl.Finish(lab.queue)
    assert query("MEM_MAP_COUNT", lab.buffer) == 0


@rule("5.5.1", "Destructor callbacks run newest first, once no command needs the object.")
def test_destructors(lab):
    buffer, calls = lab.buffer, []
    for number in (1, 2):
        cl.SetMemObjectDestructorCallback(buffer, lambda *given: calls.append(given), number)
    copy = lab.enqueue("EnqueueCopyBuffer", event_wait_list=[lab.gate])
    lab.release(buffer)
    assert calls == []
    cl.SetUserEventStatus(lab.gate, cl.COMPLETE)
    cl.Finish(lab.queue)
    lab.release(copy)
    assert eventually(lambda: calls == [(buffer, 2), (buffer, 1)]), calls


@rule("5.5.5", "Migration keeps an object's contents.")
def test_migrate(lab):
    buffer = lab.upload(noise())
    for flags in (cl.MIGRATE_MEM_OBJECT_HOST, 0):
        lab.call("EnqueueMigrateMemObjects", mem_objects=[buffer], flags=flags)
    assert_array_equal(lab.download(buffer), noise())


@rule("5.6.1", "clSVMAlloc honours an alignment, and returns NULL for a request that is invalid.")
def test_svm_allocation(lab):
    assert lab.svm % 128 == 0
    invalid = [{"size": 0}, {"alignment": 3}, {"flags": cl.MEM_SVM_ATOMICS}, {"flags": 3}]
    assert [lab.call("SVMAlloc", **changes) for changes in invalid] == [None] * len(invalid)


@rule("5.6.1", "Fills, copies, kernels and mappings all see the same shared memory.")
def test_svm_commands(lab):
    lab.call("EnqueueSVMMemFill", pattern=np.array([7], np.int32))
    lab.call("EnqueueSVMMemcpy", dst_ptr=lab.svm + 8, size=8)
    lab.call("SetKernelArgSVMPointer", arg_value=lab.svm + 4)
    lab.launch(lab.kernel, [2])
    assert view(lab.mapped_svm, 5, np.int32).tolist() == [7, 8, 1, 0, 7]


@rule("5.6.1", "A pointer stored in shared memory means the same to a kernel as to the host.")
def test_svm_pointers(lab):
    other = lab.call("SVMAlloc")
    lab.call("EnqueueSVMMemcpy", src_ptr=[other], size=8)
    source = "kernel void test(global ulong *link) { *(global int *)*link = 42; }"
    lab.kernel = lab.kernel_of(source)
    lab.call("SetKernelArgSVMPointer")
    lab.call("SetKernelExecInfo", param_value=[other])
    lab.launch(lab.kernel, [1])
    lab.call("EnqueueSVMMemcpy", dst_ptr=lab.host, src_ptr=other, size=4)
    assert lab.host[0] == 42


@rule("5.6.1", "Fine-grained memory needs no mapping, and with system SVM any memory will do.")
@pytest.mark.parametrize("feature", ["fine-grained SVM", "system SVM"])
def test_svm_without_mapping(lab, feature):
    needs(feature)
    flags = cl.MEM_READ_WRITE | cl.MEM_SVM_FINE_GRAIN_BUFFER
    address = lab.host.ctypes.data if "system" in feature else lab.call("SVMAlloc", flags=flags)
    view(address, 8, np.int32)[:] = 5
    lab.call("SetKernelArgSVMPointer", arg_value=address)
    cl.WaitForEvents(1, [lab.launch(lab.kernel, [8])])
    assert_array_equal(view(address, 8, np.int32), 6)


@rule("5.6.1", "A buffer can use shared memory as its storage, and says so.")
def test_buffer_over_svm(lab):
    buffer = lab.call("CreateBuffer", flags=cl.MEM_USE_HOST_PTR, host_ptr=lab.svm)
    assert query("MEM_USES_SVM_POINTER", buffer)


@rule("5.6.1", "clEnqueueSVMFree hands the pointers to the caller's function, if there is one.")
def test_svm_free_callback(lab):
    calls = []

    def free(queue, count, pointers, user_data):
        calls.append((queue, view(pointers, count, np.uintp).tolist(), user_data))

    lab.call("EnqueueSVMFree", pfn_free_func=free, user_data=9)
    cl.Finish(lab.queue)
    assert calls == [(lab.queue, [lab.svm], 9)]
    lab.call("SVMFree")
