"""ffmpeg's OpenCL filters, against its own filters for the CPU."""

import subprocess
import tempfile

import numpy as np

CLIP = "testsrc2=size=160x120:rate=3:duration=1,gblur=sigma=1,format=yuv444p"
SHARPEN = ":".join(["0 -1 0 -1 5 -1 0 -1 0"] * 3)
INVERT = """kernel void invert(write_only image2d_t to, uint frame, read_only image2d_t from) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imagef(to, at, 1 - read_imagef(from, at));
}"""


def frames(graph, *options):
    source = ["-f", "lavfi", "-i", CLIP, "-filter_complex", graph]
    command = ["ffmpeg", "-v", "error", *options, *source, "-f", "rawvideo", "-"]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
    return np.frombuffer(output, np.uint8).astype(int)


with tempfile.NamedTemporaryFile("w", suffix=".cl") as program:
    print(INVERT, file=program, flush=True)
    # filter, its counterpart, and their mean difference in levels: they treat edges differently
    FILTERS = [
        ("transpose_opencl=clock", "transpose=clock", 0),
        ("dilation_opencl", "dilation", 0.05),
        ("erosion_opencl", "erosion", 0.05),
        ("avgblur_opencl=sizeX=2", "avgblur=sizeX=2", 0.6),
        ("boxblur_opencl=2:1", "boxblur=2:1", 0.6),
        (f"convolution_opencl={SHARPEN}", f"convolution={SHARPEN}", 0.2),
        ("sobel_opencl", "sobel", 1),
        ("prewitt_opencl", "prewitt", 1),
        ("unsharp_opencl=la=1.5", "unsharp=la=1.5", 0.3),
        ("nlmeans_opencl=s=30:p=3:r=9", "nlmeans=s=30:p=3:r=9", 1.5),
        ("pad_opencl=176:128:8:4:gray", "pad=176:128:8:4:gray", 0),
        (
            "split[a][b];[a][b]overlay_opencl=32:16",
            "split[a][b];[a][b]overlay=32:16:format=yuv444",
            0,
        ),
        (f"program_opencl={program.name}:invert", "geq='255-p(X,Y)':'255-p(X,Y)':i=n", 0),
    ]
    faults = []
    for ours, theirs, tolerance in FILTERS:
        device = ("-init_hw_device", "opencl=device:0.0", "-filter_hw_device", "device")
        result = frames(f"hwupload,{ours},hwdownload,format=yuv444p", *device)
        if (difference := abs(result - frames(f"{theirs},format=yuv444p")).mean()) > tolerance:
            faults.append(f"{ours} differs by {difference:g}")
assert not faults, faults
print(f"{len(FILTERS)} filters agree with ffmpeg's own")
