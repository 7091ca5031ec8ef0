// Finding texels: coordinates, addressing modes and filters. See texels.cl for their formats.
//
// Of the three coordinates `at`, the first `axes` count. `layer` is 0 unless the image is an array.
// The axes and the sampler are constants by the time that these functions are inlined.

#define ADDRESS_MODE(sampler) ((sampler) & 0xe)

// The width, height and depth of one level of an image, and the column where it starts.
typedef int4 mip_level;

SPECIALISED mip_level first_level(any_image image)
{
    return (mip_level)(image->width, image->height, image->depth, 0);
}

SPECIALISED bool level_contains(mip_level level, int axes, int3 at)
{
    return (uint)at.x < (uint)level.x
        & (axes < 2 | (uint)at.y < (uint)level.y)
        & (axes < 3 | (uint)at.z < (uint)level.z);
}

// Whether any image may reach a gigabyte. The inliner answers no where the variant says so.
SPECIALISED int may_be_huge(void)
{
    return 1;
}

SPECIALISED global uchar *texel_address(
    any_image image, mip_level level, int axes, int3 at, int layer)
{
    int x = level.w + at.x, y = axes > 1 ? at.y : 0, z = axes > 2 ? at.z : layer;
    if (may_be_huge())
        return image->data + z * image->slice_pitch + y * image->row_pitch
            + (long)x * texel_size(image);
    // A register holds twice as many of these offsets.
    return image->data
        + (z * (int)image->slice_pitch + y * (int)image->row_pitch + x * texel_size(image));
}

// The texel at whole coordinates. With CLK_ADDRESS_CLAMP the image has a border, whose channels are
// all 0. Where the spec leaves a read outside the image undefined, it gives the nearest texel.
SPECIALISED uint4 read_texel(
    any_image image, mip_level level, int axes, int3 at, int layer, uint sampler)
{
    int3 extent = level.xyz;
    if (ADDRESS_MODE(sampler) == CLK_ADDRESS_REPEAT)  // sampling goes at most one texel outside
        at = at < 0 ? extent - 1 : at >= extent ? 0 : at;
    // Loading the nearest texel and dropping it is quicker than switching lanes off.
    global uchar *nearest = texel_address(image, level, axes, clamp(at, 0, extent - 1), layer);
    uint4 words = load_texel(nearest, texel_size(image));
    if (ADDRESS_MODE(sampler) == CLK_ADDRESS_CLAMP)
        words = level_contains(level, axes, at) ? words : 0;
    return decode_texel(image, words);
}

// A write outside the image is dropped.
SPECIALISED void write_texel(
    any_image image, mip_level level, int axes, int3 at, int layer, uint4 colour)
{
    uint4 words = encode_texel(image, colour);
    if (level_contains(level, axes, at))
        store_texel(texel_address(image, level, axes, at, layer), texel_size(image), words);
}

SPECIALISED float4 blend_texels(float4 first, float4 second, float weight)
{
    return mad(second, weight, first * (1.0f - weight));
}

SPECIALISED float4 filter_row(
    any_image image, mip_level level, int axes, int3 at, int layer, uint sampler, float3 weight)
{
    uint4 left = read_texel(image, level, axes, at, layer, sampler);
    uint4 right = read_texel(image, level, axes, at + (int3)(1, 0, 0), layer, sampler);
    return blend_texels(as_float4(left), as_float4(right), weight.x);
}

SPECIALISED float4 filter_slice(
    any_image image, mip_level level, int axes, int3 at, int layer, uint sampler, float3 weight)
{
    float4 top = filter_row(image, level, axes, at, layer, sampler, weight);
    if (axes < 2)
        return top;
    float4 bottom = filter_row(image, level, axes, at + (int3)(0, 1, 0), layer, sampler, weight);
    return blend_texels(top, bottom, weight.y);
}

SPECIALISED uint4 sample_texels(
    any_image image, mip_level level, int axes, float3 at, int layer, uint sampler)
{
    switch (ADDRESS_MODE(sampler)) {
    case CLK_ADDRESS_REPEAT:
        at -= floor(at);
        break;
    case CLK_ADDRESS_MIRRORED_REPEAT:
        at = fabs(at - 2.0f * rint(0.5f * at));
    }
    float3 extent = convert_float3(level.xyz);
    if (sampler & CLK_NORMALIZED_COORDS_TRUE)
        at *= extent;
    if (sampler & CLK_FILTER_LINEAR)
        at -= 0.5f;  // texel centres are now at whole numbers
    at = min(fmax(at, -1.0f), extent);  // further out nothing changes, and an int may overflow
    int3 corner = convert_int3(floor(at));
    if (!(sampler & CLK_FILTER_LINEAR))
        return read_texel(image, level, axes, corner, layer, sampler);

    float3 weight = at - floor(at);
    float4 front = filter_slice(image, level, axes, corner, layer, sampler, weight);
    if (axes < 3)
        return as_uint4(front);
    corner.z++;
    float4 back = filter_slice(image, level, axes, corner, layer, sampler, weight);
    return as_uint4(blend_texels(front, back, weight.z));
}

// The built-in functions call these three. See mipmaps.cl for those that name a level.

SPECIALISED uint4 image_read(any_image image, int axes, int3 at, int layer, uint sampler)
{
    return read_texel(image, first_level(image), axes, at, layer, sampler);
}

SPECIALISED uint4 image_sample(any_image image, int axes, float3 at, int layer, uint sampler)
{
    return sample_texels(image, first_level(image), axes, at, layer, sampler);
}

SPECIALISED void image_write(any_image image, int axes, int3 at, int layer, uint4 colour)
{
    write_texel(image, first_level(image), axes, at, layer, colour);
}

// A sub-group's block read takes `size` bytes as they lie in memory, from byte `at.x` of a row.
typedef __attribute__((aligned(1))) ushort unaligned_ushort;
typedef __attribute__((aligned(1))) uint unaligned_uint;
typedef __attribute__((aligned(1))) ulong unaligned_ulong;

// Beyond either end of the row, the four bytes at that end repeat.
SPECIALISED ulong image_read_bytes(any_image image, int2 at, int size)
{
    int length = image->width * texel_size(image);
    global uchar *row = image->data + clamp(at.y, 0, image->height - 1) * image->row_pitch;
    if (at.x >= 0 & at.x <= length - size) {
        global void *address = row + at.x;
        switch (size) {
        case 1: return *(global uchar *)address;
        case 2: return *(global unaligned_ushort *)address;
        case 4: return *(global unaligned_uint *)address;
        }
        return *(global unaligned_ulong *)address;
    }
    ulong bytes = 0;
    for (int k = 0; k < size; k++) {
        long x = (long)at.x + k;
        x = x < 0 ? x & 3 : x >= length ? (length - 1 & ~3) + (x & 3) : x;
        bytes |= (ulong)row[min(x, length - 1L)] << 8 * k;
    }
    return bytes;
}

// Bytes outside the image are dropped.
SPECIALISED void image_write_bytes(any_image image, int2 at, int size, ulong bytes)
{
    int length = image->width * texel_size(image);
    if ((uint)at.y >= (uint)image->height)
        return;
    global uchar *row = image->data + at.y * image->row_pitch;
    if (size == 4 & at.x >= 0 & at.x <= length - size) {
        *(global unaligned_uint *)(row + at.x) = bytes;
        return;
    }
    for (int k = 0; k < size; k++)
        if ((ulong)((long)at.x + k) < length)
            row[at.x + k] = bytes >> 8 * k;
}
