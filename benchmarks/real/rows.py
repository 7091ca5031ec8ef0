"""What is measured. A row's name begins with its code base."""

import ctypes.util
import importlib.util
import shutil
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.real import inputs


@dataclass
class Library:
    """Each call is a function of the module of that name in libraries/."""

    name: str
    calls: str
    module: str = "pyopencl"
    shared_library: str = ""

    @property
    def names(self):
        return [f"{self.name}/{call}" for call in self.calls.split()]

    def is_present(self, suites):
        has_library = not self.shared_library or ctypes.util.find_library(self.shared_library)
        return has_library and importlib.util.find_spec(self.module)


@dataclass
class Program:
    name: str
    command: str  # In it, {built} stands for the original of `built`.
    built: str = ""  # Its folder among the suites. It runs in a copy, since it may write there.
    files: dict[str, Callable[[Path], None]] = field(default_factory=dict)  # What makes each.
    right: str = ""  # A pattern that the output has if the result is right,
    wrong: str = ""  # and one that it has if the result is wrong.
    checks_on_request: bool = False  # It may need CHECK=1 to compare, which takes long.
    hashes: float = 0  # Its steady time is for so many, at the speed that it prints.
    runs: int = 3
    variables: dict[str, str] = field(default_factory=dict)

    @property
    def names(self):
        return [self.name]

    def is_present(self, suites):
        program = self.command.split()[0]
        if self.built:
            return suites and (suites / self.built / program).exists()
        return shutil.which(Path(program).name)


def hashcat(name, mode, hashes):
    command = f"./hashcat -b -m {mode} -D 1 --force --machine-readable --quiet"
    files = {"hashcat": inputs.portable_hashcat}
    checks = {"right": r"(?m)^\d+:\d+:", "wrong": "(?i)self-test failed"}
    return Program(f"hashcat/{name}", command, files=files, hashes=hashes, runs=2, **checks)


def polybench(name):
    checks = {"right": r"(Percent|misses): 0\b", "wrong": r"(Percent|misses): [1-9]"}
    folder = f"polybenchGpu/OpenCL/{name}"
    return Program(f"poly/{name.lower()}", "./prog", folder, checks_on_request=True, **checks)


def rodinia(folder, arguments, files=None, right=""):
    name, built = f"rodinia/{folder.split('/')[0]}", f"gpu-rodinia/opencl/{folder}"
    return Program(name, f"./prog {arguments}", built, files or {}, right)


X264 = Program(
    "x264",
    "x264 --opencl --no-progress -o /dev/null clip.y4m",
    files={"clip.y4m": inputs.clip},
    right="(?s)OpenCL acceleration enabled.*encoded 30 frames",
    wrong=r"\[(warning|error)\]: OpenCL",
    runs=2,
    variables={"CLPY_DEVICE_TYPE": "gpu"},
)
OPENCV_CALLS = "gaussian cvtcolor resize warp median dilate bilateral canny farneback nlmeans"
POLYBENCH = "2DCONV 3DCONV GEMM ATAX GESUMMV MVT GEMVER SYR2K CORR FDTD-2D GRAMSCHM JACOBI2D LU ADI"

# The slowest rows come last, so that a run that is cut short has the most.
ROWS = [
    Library("opencv", OPENCV_CALLS, module="cv2"),
    Library("clblast", "sgemm1024 sgemm256 sgemv sdot", shared_library="clblast"),
    Library("clfft", "line1024 plane600", shared_library="clFFT"),
    Library("pyopencl", "clmath dot cumsum radixsort philox_normal"),
    Library("openmm", "water_pme", module="openmm"),
    Program(
        "minibude",
        "./prog --deck {built}/data/bm1 -n 1024 -i 1 -p 4 -w 64",
        "miniBUDE",
        right="valid: true",
    ),
    rodinia("backprop", "-n 524288"),
    rodinia("bfs", "graph", {"graph": inputs.graph}, "[Pp]assed"),
    rodinia("cfd", "mesh -p 0 -d 0", {"mesh": inputs.mesh}),
    rodinia("gaussian", "-s 512"),
    rodinia("hotspot", "512 2 100 heat power /dev/null", inputs.chip(512 * 512)),
    rodinia("hotspot3D", "-n 256 -l 8 -i 50 -f power heat /dev/null", inputs.chip(256 * 256 * 8)),
    rodinia("hybridsort", "r", right="PASSED"),
    rodinia("kmeans", "-i points", {"points": inputs.points}),
    rodinia("lavaMD", "-boxes1d 5"),
    rodinia("lud/ocl", "-s 1024"),
    rodinia("nw", "2048 10 ./nw.cl"),
    rodinia("particlefilter", "-x 128 -y 128 -z 5 -np 10000"),
    rodinia("pathfinder", "-c 20000 -r 100 -h 20"),
    rodinia("srad", "-n 50 -l 0.5 -s 502 458", {"../../data/srad/image.pgm": inputs.image}),
    rodinia("streamcluster", "10 20 64 4096 4096 1000 none /dev/null 1 -p 0 -d 0"),
    *map(polybench, POLYBENCH.split()),
    X264,
    hashcat("md5", 0, 1e8),
    hashcat("bcrypt", 3200, 200),
    hashcat("sha256", 1400, 2e7),
]
