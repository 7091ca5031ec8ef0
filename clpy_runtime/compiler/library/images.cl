// Finding texels: coordinates, addressing modes and filters. See texels.cl for their formats.
//
// Of the three coordinates `at`, the first `axes` count. `layer` is 0 unless the image is an array.
// The axes and the sampler are constants by the time that these functions are inlined.

#define ADDRESS_MODE(sampler) ((sampler) & 0xe)

SPECIALISED int3 image_extent(any_image image)
{
    return (int3)(image->width, image->height, image->depth);
}

SPECIALISED bool image_contains(any_image image, int axes, int3 at)
{
    return (uint)at.x < (uint)image->width
        & (axes < 2 | (uint)at.y < (uint)image->height)
        & (axes < 3 | (uint)at.z < (uint)image->depth);
}

SPECIALISED global uchar *texel_address(any_image image, int axes, int3 at, int layer)
{
    global uchar *row = image->data + (axes > 2 ? at.z : layer) * image->slice_pitch;
    if (axes > 1)
        row += at.y * image->row_pitch;
    return row + (long)at.x * texel_size(image);
}

// The texel at whole coordinates. Outside the image lies the border, whose channels are all 0.
// Where the spec leaves such a read undefined it gives the border too, and never a stray access.
SPECIALISED uint4 image_read(any_image image, int axes, int3 at, int layer, uint sampler)
{
    int3 extent = image_extent(image);
    bool inside = true;
    switch (ADDRESS_MODE(sampler)) {
    case CLK_ADDRESS_NONE: case CLK_ADDRESS_CLAMP:
        inside = image_contains(image, axes, at);
        break;
    case CLK_ADDRESS_REPEAT:  // sampling leaves `at` no more than one texel outside
        at = at < 0 ? extent - 1 : at >= extent ? 0 : at;
        break;
    default:
        at = clamp(at, 0, extent - 1);
    }
    uint4 words = 0;
    if (inside)
        words = load_texel(texel_address(image, axes, at, layer), texel_size(image));
    return decode_texel(image, words);
}

// A write outside the image is dropped.
SPECIALISED void image_write(any_image image, int axes, int3 at, int layer, uint4 colour)
{
    uint4 words = encode_texel(image, colour);
    if (image_contains(image, axes, at))
        store_texel(texel_address(image, axes, at, layer), texel_size(image), words);
}

SPECIALISED float4 blend_texels(float4 first, float4 second, float weight)
{
    return mad(second, weight, first * (1.0f - weight));
}

SPECIALISED float4 filter_row(
    any_image image, int axes, int3 at, int layer, uint sampler, float3 weight)
{
    float4 left = as_float4(image_read(image, axes, at, layer, sampler));
    float4 right = as_float4(image_read(image, axes, at + (int3)(1, 0, 0), layer, sampler));
    return blend_texels(left, right, weight.x);
}

SPECIALISED float4 filter_slice(
    any_image image, int axes, int3 at, int layer, uint sampler, float3 weight)
{
    float4 top = filter_row(image, axes, at, layer, sampler, weight);
    if (axes < 2)
        return top;
    float4 bottom = filter_row(image, axes, at + (int3)(0, 1, 0), layer, sampler, weight);
    return blend_texels(top, bottom, weight.y);
}

SPECIALISED uint4 image_sample(any_image image, int axes, float3 at, int layer, uint sampler)
{
    switch (ADDRESS_MODE(sampler)) {
    case CLK_ADDRESS_REPEAT:
        at -= floor(at);
        break;
    case CLK_ADDRESS_MIRRORED_REPEAT:
        at = fabs(at - 2.0f * rint(0.5f * at));
        break;
    case CLK_ADDRESS_NONE:  // a filter at the very edge looks one texel beyond it
        sampler |= CLK_ADDRESS_CLAMP_TO_EDGE;
    }
    float3 extent = convert_float3(image_extent(image));
    if (sampler & CLK_NORMALIZED_COORDS_TRUE)
        at *= extent;
    if (sampler & CLK_FILTER_LINEAR)
        at -= 0.5f;  // texel centres are now at whole numbers
    at = min(fmax(at, -1.0f), extent);  // further out nothing changes, and an int may overflow
    int3 corner = convert_int3(floor(at));
    if (!(sampler & CLK_FILTER_LINEAR))
        return image_read(image, axes, corner, layer, sampler);

    float3 weight = at - floor(at);
    float4 front = filter_slice(image, axes, corner, layer, sampler, weight);
    if (axes < 3)
        return as_uint4(front);
    float4 back = filter_slice(image, axes, corner + (int3)(0, 0, 1), layer, sampler, weight);
    return as_uint4(blend_texels(front, back, weight.z));
}
