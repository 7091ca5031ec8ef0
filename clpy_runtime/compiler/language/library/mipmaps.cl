// Choosing among the levels of a mipmapped image. contract/mipmaps.py says where they lie, and what
// the bits of a sampler mean.

#define BLENDS_LEVELS(sampler) ((sampler) & 0x40)
#define LEAST_LOD(sampler) (((sampler) >> 8 & 0xfff) / 256.0f)
#define MOST_LOD(sampler) ((~(sampler) >> 20) / 256.0f)

SPECIALISED int image_level_count(any_image image)
{
    return image->levels;
}

// A level that the image lacks stands for the nearest one.
SPECIALISED mip_level find_level(any_image image, int number)
{
    number = clamp(number, 0, image_level_count(image) - 1);
    int start = 2 * (image->width - (image->width >> number)) + number;
    return (mip_level)(max(first_level(image).xyz >> number, 1), start);
}

SPECIALISED uint4 image_read_level(
    any_image image, int axes, int3 at, int layer, uint sampler, int number)
{
    return read_texel(image, find_level(image, number), axes, at, layer, sampler);
}

// A write to a level that the image lacks is dropped.
SPECIALISED void image_write_level(
    any_image image, int axes, int3 at, int layer, uint4 colour, int number)
{
    if ((uint)number < (uint)image_level_count(image))
        write_texel(image, find_level(image, number), axes, at, layer, colour);
}

SPECIALISED uint4 image_sample_lod(
    any_image image, int axes, float3 at, int layer, uint sampler, float lod)
{
    lod = fmin(fmax(lod, LEAST_LOD(sampler)), MOST_LOD(sampler));
    lod = fmin(lod, image_level_count(image) - 1);
    // Half way between two levels, the larger is the nearest.
    float whole = BLENDS_LEVELS(sampler) ? floor(lod) : ceil(lod - 0.5f);
    uint4 colour = sample_texels(image, find_level(image, whole), axes, at, layer, sampler);
    if (!BLENDS_LEVELS(sampler) || lod == whole)
        return colour;
    uint4 coarser = sample_texels(image, find_level(image, whole + 1), axes, at, layer, sampler);
    return as_uint4(blend_texels(as_float4(colour), as_float4(coarser), lod - whole));
}

// The level of detail at which the longer of two steps, in normalised coordinates, spans one texel.
SPECIALISED float image_lod_of_gradients(any_image image, float3 across, float3 down)
{
    float3 extent = convert_float3(first_level(image).xyz);
    across *= extent, down *= extent;
    return 0.5f * log2(fmax(dot(across, across), dot(down, down)));
}
