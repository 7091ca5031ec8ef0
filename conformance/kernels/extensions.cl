//: 6.15.11 A 2D copy moves a rectangle between arrays whose lines have other lengths, both ways.
//: needs cl_khr_extended_async_copies
TEST {
    local int tile[6 * 13];
    global int *own = memory + 512 * get_group_id(0);
    event_t done = async_work_group_copy_2D2D(tile, 1, own, 22, sizeof(int), 11, 5, 20, 13, 0);
    wait_group_events(1, &done);
    for (int y = 0; y < 5; y++)
        CHECK(tile[1 + 13 * y + place % 11] == own - memory + 22 + 20 * y + place % 11);
    done = async_work_group_copy_2D2D(own, 300, tile, 1, sizeof(int), 2, 5, 13, 3, 0);
    wait_group_events(1, &done);
    int y = place / 3, x = place % 3;
    CHECK(own[300 + place] - (own - memory) == (y < 5 && x < 2 ? 22 + 20 * y + x : 300 + place));
}

//: 6.15.11 A 3D copy takes elements of any size, and leaves the gaps between its lines as they are.
//: needs cl_khr_extended_async_copies
TEST {
    local uchar box[2 * 50 * 3];
    global uchar *bytes = (global uchar *)memory;
    for (int k = place; k < sizeof box; k += GROUP)
        box[k] = 255;
    barrier(CLK_LOCAL_MEM_FENCE);
    event_t done =
        async_work_group_copy_3D3D(box, 0, bytes, 5, 3 * one, 13, 3, 2, 17, 60, 14, 50, 0);
    wait_group_events(1, &done);
    for (int k = place; k < sizeof box; k += GROUP) {
        int element = k / 3, z = element / 50, y = element % 50 / 14, x = element % 50 % 14;
        CHECK(box[k] == (x < 13 && y < 3 ? bytes[3 * (5 + 60 * z + 17 * y + x) + k % 3] : 255));
    }
}

//: 6.15.11 A copy that follows a copy fence sees what the copies before the fence wrote.
//: needs cl_khr_async_work_group_copy_fence
TEST {
    local int staged[100];
    global int *own = memory + 512 * get_group_id(0);
    event_t done = async_work_group_copy(staged, own, 100, 0);
    async_work_group_copy_fence(CLK_LOCAL_MEM_FENCE);
    done = async_work_group_copy(own + 200, staged + 50, GROUP, done);
    wait_group_events(1, &done);
    CHECK(own[200 + place] == own[50 + place]);
}

//: 6.15.16 A work-group multiplies its values, all of them or those up to each work-item.
//: needs cl_khr_work_group_uniform_arithmetic
//: options -cl-std=CL3.0
TEST {
    CHECK(work_group_reduce_mul(place % 8 ? one : -3) == -27);
    CHECK(work_group_scan_inclusive_mul(4UL * one) == 4UL << 2 * place);
    CHECK(work_group_scan_exclusive_mul(2.0f * one) == 1 << place);
    CHECK(work_group_reduce_mul(0.5f * one) == 0x1p-24f);
}

//: 6.15.16 A work-group combines the bits of its values.
//: needs cl_khr_work_group_uniform_arithmetic
//: options -cl-std=CL3.0
TEST {
    uint bit = one << place;
    CHECK(work_group_reduce_or(bit) == 0xffffff);
    CHECK(work_group_reduce_and(~bit) == 0xff000000);
    CHECK(work_group_scan_exclusive_and(~(long)bit) == -(long)bit);
    CHECK(work_group_scan_inclusive_xor(3 * bit) == 2 * bit + 1);
}

//: 6.15.16 The logical collectives take any number but 0 for true.
//: needs cl_khr_work_group_uniform_arithmetic
//: options -cl-std=CL3.0
TEST {
    CHECK(work_group_reduce_logical_and(one << place));
    CHECK(!work_group_reduce_logical_xor(place + one));
    CHECK(!work_group_scan_exclusive_logical_and(place - 5) == (place > 5));
    CHECK(!work_group_scan_inclusive_logical_or(place & 4) == (place < 4));
    CHECK(!work_group_scan_exclusive_logical_xor(6 * one) == !(place & 1));
}

//: 6.15.1 The device's clock advances while a work-item works, and can be read in two halves.
//: needs cl_khr_kernel_clock, __opencl_c_kernel_clock_scope_device
//: options -cl-std=CL3.0
TEST {
    ulong start = clock_read_device();
    for (int k = 0; k < 2000; k++)
        atomic_inc(memory);
    uint2 halves = clock_read_hilo_device();
    ulong middle = upsample(halves.hi, halves.lo), end = clock_read_device();
    CHECK(start < middle && middle <= end);
}

//: 6.15.1 The clocks of a work-group and of a sub-group never run backwards.
//: needs __opencl_c_kernel_clock_scope_work_group, __opencl_c_kernel_clock_scope_sub_group
//: options -cl-std=CL3.0
TEST {
    local ulong starts[GROUP];
    starts[place] = clock_read_work_group();
    ulong own = clock_read_sub_group();
    barrier(CLK_LOCAL_MEM_FENCE);
    uint2 group = clock_read_hilo_work_group(), sub_group = clock_read_hilo_sub_group();
    CHECK(upsample(group.hi, group.lo) >= starts[GROUP - 1 - place]);
    CHECK(upsample(sub_group.hi, sub_group.lo) >= own);
}

//: 6.15.15 A depth is read as one float, and not as integers.
//: needs cl_khr_depth_images
kernel void test(image2d_depth_t image, global float *depth) {
    *depth = read_imagef(image, (int2)0);
    REFUSED(read_imagei(image, (int2)0);)
}
