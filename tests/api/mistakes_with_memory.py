"""More of `mistakes`: buffers, images, samplers and shared memory."""

import numpy as np

from clpy_runtime.api import *
from clpy_runtime.core import limits
from tests.api.mistakes import made, properties, taking, wrong

# Creating memory objects

BUFFERS = "clCreateBuffer clCreateBufferWithProperties"
IMAGES = "clCreateImage clCreateImageWithProperties"
OLD_IMAGES = "clCreateImage2D clCreateImage3D"
MEMORIES = f"{BUFFERS} {IMAGES} {OLD_IMAGES}"
HOST = np.zeros(1024, np.uint8)

wrong(
    MEMORIES + " clCreateSubBuffer clGetSupportedImageFormats",
    CL_INVALID_VALUE,
    {"flags": CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY},
    {"flags": CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS},
    {"flags": CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR},
)
wrong(
    MEMORIES,
    CL_INVALID_HOST_PTR,
    {"flags": CL_MEM_COPY_HOST_PTR},
    {"host_ptr": HOST},
    {"flags": CL_MEM_USE_HOST_PTR, "host_ptr": bytes(1024)},
    *(
        {"flags": CL_MEM_COPY_HOST_PTR, "host_ptr": unusable}
        for unusable in (HOST[:8], HOST[::2], 4096, np.array([None] * 99))
    ),
)
wrong(
    "clCreateBufferWithProperties clCreateImageWithProperties",
    CL_INVALID_PROPERTY,
    *properties([7, 1]),
)
wrong(BUFFERS, CL_INVALID_BUFFER_SIZE, {"size": 0}, {"size": -1}, {"size": 1 << 60}, {"size": None})


def sub_buffer(buffer, origin=0, size=128):
    return clCreateSubBuffer(buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, (origin, size))


def over(buffer, image_type=CL_MEM_OBJECT_IMAGE1D_BUFFER, **fields):
    return {"image_desc": ImageDesc(image_type, 4, 4, 4, mem_object=buffer)._replace(**fields)}


for has, asks in [
    (CL_MEM_READ_ONLY, CL_MEM_READ_WRITE),
    (CL_MEM_WRITE_ONLY, CL_MEM_READ_ONLY),
    (CL_MEM_HOST_NO_ACCESS, CL_MEM_HOST_READ_ONLY),
    (CL_MEM_HOST_READ_ONLY, CL_MEM_HOST_WRITE_ONLY),
    (0, CL_MEM_ALLOC_HOST_PTR),
]:
    wrong(
        "clCreateSubBuffer",
        CL_INVALID_VALUE,
        lambda w, has=has, asks=asks: {"buffer": w.buffer(flags=has), "flags": asks},
    )
    wrong(
        IMAGES,
        CL_INVALID_VALUE,
        lambda w, has=has, asks=asks: over(w.buffer(flags=has)) | {"flags": asks},
    )
wrong("clCreateSubBuffer", CL_INVALID_MEM_OBJECT, made("buffer", lambda w: sub_buffer(w.buffer())))
wrong(
    "clCreateSubBuffer",
    CL_INVALID_VALUE,
    {"buffer_create_type": 0},
    {"buffer_create_info": None},
    {"buffer_create_info": (128, 129)},
)
wrong("clCreateSubBuffer", CL_INVALID_BUFFER_SIZE, {"buffer_create_info": (0, 0)})
wrong("clCreateSubBuffer", CL_MISALIGNED_SUB_BUFFER_OFFSET, {"buffer_create_info": (64, 8)})

wrong(
    taking("image_format"),
    CL_INVALID_IMAGE_FORMAT_DESCRIPTOR,
    *({"image_format": bad} for bad in (None, (0, CL_FLOAT), (CL_RGBA, 0), (CL_BGRA, CL_FLOAT))),
)
wrong(
    taking("image_format"),
    CL_IMAGE_FORMAT_NOT_SUPPORTED,
    {"image_format": ImageFormat(CL_RGB, CL_UNORM_SHORT_565)},
)


def described(**fields):
    return {"image_desc": ImageDesc(CL_MEM_OBJECT_IMAGE3D, 4, 4, 4)._replace(**fields)}


COPIED = {"flags": CL_MEM_COPY_HOST_PTR, "host_ptr": HOST}
wrong(
    IMAGES,
    CL_INVALID_IMAGE_DESCRIPTOR,
    {"image_desc": None},
    described(image_type=CL_MEM_OBJECT_BUFFER),
    described(num_mip_levels=9),
    described(image_row_pitch=16),
    described(image_row_pitch=12) | COPIED,
    described(image_row_pitch=18) | COPIED,
    described(image_slice_pitch=48) | COPIED,
    over(None),
    lambda w: over(w.other.buffer()),
    lambda w: over(w.buffer(), CL_MEM_OBJECT_IMAGE3D),
)
wrong(
    IMAGES,
    CL_INVALID_IMAGE_SIZE,
    described(image_depth=0),
    described(image_width=limits.MAX_IMAGE_3D + 1),
    described(image_slice_pitch=1 << 60) | COPIED,
    lambda w: over(w.buffer(15)),
)
wrong(
    IMAGES,
    CL_INVALID_IMAGE_FORMAT_DESCRIPTOR,
    lambda w: over(w.buffer(), CL_MEM_OBJECT_IMAGE2D, image_row_pitch=17),
)
wrong(OLD_IMAGES, CL_INVALID_IMAGE_SIZE, {"image_height": 0}, {"image_row_pitch": 3} | COPIED)
wrong("clCreateImage3D", CL_INVALID_IMAGE_SIZE, {"image_depth": 1})
wrong("clGetSupportedImageFormats", CL_INVALID_VALUE, {"image_type": CL_MEM_OBJECT_BUFFER})

wrong(
    "clCreateSampler",
    CL_INVALID_VALUE,
    *({name: 7} for name in ("normalized_coords", "addressing_mode", "filter_mode")),
)
wrong(
    "clCreateSamplerWithProperties",
    CL_INVALID_VALUE,
    {"sampler_properties": [CL_SAMPLER_FILTER_MODE, CL_ADDRESS_NONE]},
    {"sampler_properties": [CL_SAMPLER_CONTEXT, 0]},
    {"sampler_properties": [CL_SAMPLER_NORMALIZED_COORDS, 0] * 2},
)

# Commands on memory objects

for parameter in ("offset", "src_offset", "dst_offset"):
    wrong(taking(parameter), CL_INVALID_VALUE, {parameter: 260}, {parameter: -4})
for parameter in ("origin", "src_origin", "dst_origin", "buffer_origin"):
    wrong(taking(parameter), CL_INVALID_VALUE, {parameter: None}, {parameter: (0, 0, 999)})
for parameter in ("buffer", "host", "src", "dst"):
    wrong(taking(f"{parameter}_row_pitch"), CL_INVALID_VALUE, {f"{parameter}_row_pitch": 1})
    wrong(taking(f"{parameter}_slice_pitch"), CL_INVALID_VALUE, {f"{parameter}_slice_pitch": 5})
wrong(taking("row_pitch"), CL_INVALID_VALUE, {"row_pitch": 7}, {"slice_pitch": 64})
wrong(
    taking("slice_pitch"),
    CL_INVALID_VALUE,
    lambda w: {"image": w.image(image_type=CL_MEM_OBJECT_IMAGE3D), "slice_pitch": 8},
)
wrong(taking("host_origin"), CL_INVALID_VALUE, {"host_origin": (0, 1 << 63, 0), "ptr": Address(8)})
wrong(taking("region"), CL_INVALID_VALUE, {"region": (2, 0, 1)}, {"region": (999, 1, 1)})
TRANSFERS = " ".join(map(taking, ("blocking_read", "blocking_write")))
wrong(TRANSFERS, CL_INVALID_VALUE, {"ptr": None}, {"ptr": bytearray(3)})
wrong(taking("blocking_read"), CL_INVALID_VALUE, {"ptr": bytes(256)})
wrong(TRANSFERS, CL_OUT_OF_RESOURCES, {"ptr": Address(8)})
wrong(
    "clEnqueueFillBuffer",
    CL_INVALID_VALUE,
    *({"pattern": bad} for bad in (None, b"", b"123", bytes(256))),
    {"offset": 2},
    {"size": 6},
)
wrong("clEnqueueFillImage", CL_INVALID_VALUE, {"fill_color": None}, {"fill_color": (1, 2)})
wrong("clEnqueueMapBuffer", CL_INVALID_VALUE, {"size": 0})
wrong(
    taking("map_flags"),
    CL_INVALID_VALUE,
    {"map_flags": 8},
    {"map_flags": CL_MAP_READ | CL_MAP_WRITE_INVALIDATE_REGION},
)
wrong(
    "clEnqueueUnmapMemObject",
    CL_INVALID_VALUE,
    {"mapped_ptr": None},
    {"mapped_ptr": HOST},
    made("memobj", lambda w: w.buffer()),
)

for kind in ("buffer", "image"):
    title = kind.title()
    rect = "Rect" if kind == "buffer" else ""

    def denying(flags, kind=kind, **more):
        return lambda w: {kind: getattr(w, kind)(flags=flags), **more}

    for verb, flag, map_flags in [
        ("Read", CL_MEM_HOST_WRITE_ONLY, CL_MAP_READ),
        ("Write", CL_MEM_HOST_READ_ONLY, CL_MAP_WRITE),
    ]:
        for flags in (flag, CL_MEM_HOST_NO_ACCESS):
            calls = {f"clEnqueue{verb}{title}", f"clEnqueue{verb}{title}{rect}"}
            wrong(" ".join(sorted(calls)), CL_INVALID_OPERATION, denying(flags))
            wrong(f"clEnqueueMap{title}", CL_INVALID_OPERATION, denying(flags, map_flags=map_flags))


def buffer_being_written(w):
    buffer = w.buffer()
    clEnqueueMapBuffer(w.queue, buffer, True, CL_MAP_WRITE, 255, 1)
    return {"buffer": buffer, "map_flags": CL_MAP_WRITE}


def image_being_written(w):
    image = w.image()
    clEnqueueMapImage(w.queue, image, True, CL_MAP_WRITE, (1, 1), (1, 1))
    return {"image": image, "map_flags": CL_MAP_WRITE}


def within(kind, **more):
    return lambda w: dict.fromkeys((f"src_{kind}", f"dst_{kind}"), getattr(w, kind)()) | more


def siblings(w):
    parent = w.buffer()
    return {"src_buffer": sub_buffer(parent), "dst_buffer": sub_buffer(parent)}


def image_and_its_buffer(image, buffer):
    def change(w):
        parent = w.buffer()
        shared = w.image(image_type=CL_MEM_OBJECT_IMAGE1D_BUFFER, mem_object=parent)
        return {image: shared, buffer: parent, "region": (1, 1, 1)}

    return change


wrong("clEnqueueMapBuffer", CL_INVALID_OPERATION, buffer_being_written)
wrong("clEnqueueMapImage", CL_INVALID_OPERATION, image_being_written)
wrong("clEnqueueCopyBuffer", CL_MEM_COPY_OVERLAP, within("buffer", dst_offset=15), siblings)
wrong("clEnqueueCopyBufferRect", CL_MEM_COPY_OVERLAP, within("buffer", dst_origin=(1, 1)), siblings)
wrong("clEnqueueCopyBufferRect", CL_INVALID_VALUE, within("buffer", dst_row_pitch=8))
wrong("clEnqueueCopyImage", CL_MEM_COPY_OVERLAP, within("image", dst_origin=(1, 1)))
wrong(
    "clEnqueueCopyImage",
    CL_IMAGE_FORMAT_MISMATCH,
    made("dst_image", lambda w: w.image(image_format=ImageFormat(CL_RGBA, CL_SIGNED_INT8))),
)
wrong(
    "clEnqueueCopyImageToBuffer",
    CL_INVALID_MEM_OBJECT,
    image_and_its_buffer("src_image", "dst_buffer"),
)
wrong(
    "clEnqueueCopyBufferToImage",
    CL_INVALID_MEM_OBJECT,
    image_and_its_buffer("dst_image", "src_buffer"),
)
wrong(
    "clEnqueueNativeKernel",
    CL_INVALID_VALUE,
    {"user_func": None},
    {"args": b""},
    lambda w: {"mem_list": [w.buffer()], "args_mem_loc": [0]},
    lambda w: {"args": bytes(8), "mem_list": [w.buffer()]},
    lambda w: {"args": bytes(8), "mem_list": [w.buffer()], "args_mem_loc": [1]},
)
for code, make in [
    (CL_INVALID_MEM_OBJECT, lambda w: w.image()),
    (CL_INVALID_CONTEXT, lambda w: w.other.buffer()),
]:
    wrong(
        "clEnqueueNativeKernel",
        code,
        lambda w, make=make: {"args": bytes(8), "mem_list": [make(w)], "args_mem_loc": [0]},
    )

# Shared virtual memory


def shared(parameter, offset=0, **more):
    return lambda w: {parameter: clSVMAlloc(w.context, 0, 8) + offset, **more}


wrong("clSVMAlloc", CL_INVALID_VALUE, {"flags": CL_MEM_SVM_ATOMICS}, {"alignment": 48})
wrong("clSVMAlloc", CL_INVALID_BUFFER_SIZE, {"size": 0}, {"size": 1 << 60})
wrong("clSVMFree", CL_INVALID_VALUE, shared("svm_pointer", 4))
wrong("clEnqueueSVMFree", CL_INVALID_VALUE, {"svm_pointers": [Address(8)]})
wrong(BUFFERS, CL_INVALID_BUFFER_SIZE, shared("host_ptr", flags=CL_MEM_USE_HOST_PTR))
for parameter in ("svm_ptr", "dst_ptr", "src_ptr"):
    wrong(taking(parameter), CL_INVALID_VALUE, {parameter: None})
wrong("clEnqueueSVMMap clEnqueueSVMMemFill", CL_INVALID_VALUE, shared("svm_ptr"))
wrong("clEnqueueSVMMemFill", CL_INVALID_VALUE, shared("svm_ptr", 1, size=4), {"pattern": b"123"})
wrong("clEnqueueSVMMemcpy", CL_MEM_COPY_OVERLAP, {"dst_ptr": HOST, "src_ptr": HOST[15:]})
wrong("clEnqueueSVMMemcpy", CL_OUT_OF_RESOURCES, {"src_ptr": Address(8)})
wrong("clEnqueueSVMMap", CL_INVALID_VALUE, {"size": 0})
wrong(
    "clEnqueueSVMMigrateMem",
    CL_INVALID_VALUE,
    {"svm_pointers": []},
    {"svm_pointers": [None]},
    {"sizes": [9]},
)
wrong("clSetKernelArgSVMPointer", CL_INVALID_ARG_VALUE, {"arg_index": 1}, {"arg_value": b"fixed"})
wrong(
    "clSetKernelExecInfo",
    CL_INVALID_VALUE,
    {"param_value": b"123"},
    {"param_name": CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM},
)
