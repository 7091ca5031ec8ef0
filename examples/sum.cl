// Each work-group of 64 adds up its part of `values`.
kernel void sum(global int *sums, global const int *values) {
    local int part[64];
    int id = get_local_id(0);
    part[id] = values[get_global_id(0)];
    for (int half_size = 32; half_size > 0; half_size /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (id < half_size)
            part[id] += part[id + half_size];
    }
    if (id == 0)
        sums[get_group_id(0)] = part[0];
}
