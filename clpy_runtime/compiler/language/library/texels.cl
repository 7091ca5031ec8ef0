// How one texel is kept in memory, for each channel order and channel type.
//
// A kernel is compiled for the formats of its images, so every branch on the order or the type is
// decided while these functions are inlined. A colour is the bits of four floats, or four integers.

#define SPECIALISED __attribute__((always_inline))

// abi.ImageDescriptor
typedef struct {
    uint order, type;
    int width, height, depth, layers;
    global uchar *data;
    long row_pitch, slice_pitch, levels;
} image_descriptor;

typedef constant image_descriptor *any_image;

SPECIALISED int channel_size(uint type)
{
    switch (type) {
    case CLK_SNORM_INT8: case CLK_UNORM_INT8: case CLK_SIGNED_INT8: case CLK_UNSIGNED_INT8:
        return 1;
    case CLK_SIGNED_INT32: case CLK_UNSIGNED_INT32: case CLK_FLOAT:
        return 4;
    }
    return 2;
}

SPECIALISED int texel_size(any_image image)
{
    int size = channel_size(image->type);
    switch (image->order) {
    case CLK_RG: case CLK_RA:
        return 2 * size;
    case CLK_RGBA: case CLK_BGRA: case CLK_ARGB: case CLK_sRGBA: case CLK_sBGRA:
        return 4 * size;
    }
    return size;
}

// A texel moves in as few pieces as it can: SIMD lanes pay for each piece separately.
SPECIALISED uint4 load_texel(global uchar *address, int size)
{
    switch (size) {
    case 1: return (uint4)*address;
    case 2: return (uint4)*(global ushort *)address;
    case 4: return (uint4)*(global uint *)address;
    case 8: return vload2(0, (global uint *)address).xyxy;
    }
    return vload4(0, (global uint *)address);
}

SPECIALISED void store_texel(global uchar *address, int size, uint4 words)
{
    switch (size) {
    case 1: *address = words.x; return;
    case 2: *(global ushort *)address = words.x; return;
    case 4: *(global uint *)address = words.x; return;
    case 8: vstore2(words.xy, 0, (global uint *)address); return;
    }
    vstore4(words, 0, (global uint *)address);
}

// From the words of a texel to its channels, in the order of memory.
SPECIALISED uint4 decode_channels(uint4 words, uint type)
{
    uint4 bytes = (uint4)words.x >> (uint4)(0, 8, 16, 24);
    uint4 shorts = words.xxyy >> (uint4)(0, 16, 0, 16);
    int4 integers = as_int4(words);
    float scale;
    switch (type) {
    case CLK_UNSIGNED_INT8: case CLK_UNORM_INT8:
        integers = as_int4(bytes & 0xff), scale = 1.0f / UCHAR_MAX;
        break;
    case CLK_UNSIGNED_INT16: case CLK_UNORM_INT16:
        integers = as_int4(shorts & 0xffff), scale = 1.0f / USHRT_MAX;
        break;
    case CLK_SIGNED_INT8: case CLK_SNORM_INT8:
        integers = as_int4(bytes << 24) >> 24, scale = 1.0f / CHAR_MAX;
        break;
    case CLK_SIGNED_INT16: case CLK_SNORM_INT16:
        integers = as_int4(shorts << 16) >> 16, scale = 1.0f / SHRT_MAX;
        break;
    case CLK_HALF_FLOAT:
        return as_uint4(convert_float4(as_half4(convert_ushort4(shorts))));
    default:
        return words;
    }
    float4 normalised = convert_float4(integers) * scale;
    switch (type) {
    case CLK_UNORM_INT8: case CLK_UNORM_INT16: return as_uint4(normalised);
    case CLK_SNORM_INT8: case CLK_SNORM_INT16: return as_uint4(max(normalised, -1.0f));
    }
    return as_uint4(integers);
}

// Each channel in the low bits of its word, and zeros above them.
SPECIALISED uint4 encode_channels(uint4 channels, uint type)
{
    float4 floats = as_float4(channels);
    int4 integers = as_int4(channels);
    switch (type) {
    case CLK_UNORM_INT8: return convert_uint4(convert_uchar4_sat_rte(floats * UCHAR_MAX));
    case CLK_UNORM_INT16: return convert_uint4(convert_ushort4_sat_rte(floats * USHRT_MAX));
    case CLK_SNORM_INT8: return convert_uint4(convert_char4_sat_rte(floats * CHAR_MAX)) & 0xff;
    case CLK_SNORM_INT16: return convert_uint4(convert_short4_sat_rte(floats * SHRT_MAX)) & 0xffff;
    case CLK_UNSIGNED_INT8: return min(channels, 0xffu);
    case CLK_UNSIGNED_INT16: return min(channels, 0xffffu);
    case CLK_SIGNED_INT8: return as_uint4(clamp(integers, CHAR_MIN, CHAR_MAX)) & 0xff;
    case CLK_SIGNED_INT16: return as_uint4(clamp(integers, SHRT_MIN, SHRT_MAX)) & 0xffff;
    case CLK_HALF_FLOAT: return convert_uint4(as_ushort4(convert_half4(floats)));
    }
    return channels;
}

// The sRGB curve and its inverse. They stay calls, so that they add nothing to the size of the code
// for other formats, by which the compiler decides what to inline.
#define IS_SRGB(order) ((order) == CLK_sRGBA | (order) == CLK_sBGRA)

__attribute__((noinline)) float3 srgb_to_linear(float3 c)
{
    return c <= 0.04045f ? c / 12.92f : native_powr((c + 0.055f) / 1.055f, (float3)2.4f);
}

__attribute__((noinline)) float3 linear_to_srgb(float3 c)
{
    c = clamp(c, 0.0f, 1.0f);  // This also makes 0 of a NaN.
    return c < 0.0031308f ? 12.92f * c : 1.055f * native_powr(c, (float3)(1 / 2.4f)) - 0.055f;
}

SPECIALISED uint4 decode_texel(any_image image, uint4 words)
{
    uint4 c = decode_channels(words, image->type);
    if (IS_SRGB(image->order))
        c.xyz = as_uint3(srgb_to_linear(as_float3(c.xyz)));
    uint opaque = as_uint(1.0f);
    if (image->type - CLK_SIGNED_INT8 <= CLK_UNSIGNED_INT32 - CLK_SIGNED_INT8)
        opaque = 1;
    switch (image->order) {
    case CLK_R: case CLK_DEPTH: return (uint4)(c.x, 0, 0, opaque);
    case CLK_A: return (uint4)(0, 0, 0, c.x);
    case CLK_RG: return (uint4)(c.xy, 0, opaque);
    case CLK_RA: return (uint4)(c.x, 0, 0, c.y);
    case CLK_BGRA: case CLK_sBGRA: return c.zyxw;
    case CLK_ARGB: return c.yzwx;
    case CLK_INTENSITY: return c.xxxx;
    case CLK_LUMINANCE: return (uint4)(c.xxx, opaque);
    }
    return c;
}

SPECIALISED uint4 encode_texel(any_image image, uint4 colour)
{
    if (IS_SRGB(image->order))
        colour.xyz = as_uint3(linear_to_srgb(as_float3(colour.xyz)));
    uint4 c = encode_channels(colour, image->type);
    switch (image->order) {
    case CLK_A: c = c.wwww; break;
    case CLK_RA: c = c.xwxw; break;
    case CLK_BGRA: case CLK_sBGRA: c = c.zyxw; break;
    case CLK_ARGB: c = c.wxyz; break;
    }
    switch (channel_size(image->type)) {
    case 1: return (uint4)(c.x | c.y << 8 | c.z << 16 | c.w << 24);
    case 2: return c.xzxz | c.ywyw << 16;
    }
    return c;
}
