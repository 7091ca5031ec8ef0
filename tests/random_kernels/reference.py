"""The independent answer: the kernel's C twin, built by gcc to trap on undefined behaviour."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np

from .scope import render

GCC = [
    *("gcc", "-xc", "-", "-pipe", "-w", "-fsigned-char", f"-I{Path(__file__).parent}"),
    *("-fsanitize=undefined,float-cast-overflow", "-fsanitize-undefined-trap-on-error"),
    "-fno-sanitize=null,alignment,pointer-overflow",  # these only slow the build down
]


class InvalidKernel(Exception):
    """The twin doesn't compile, has undefined behaviour, or diverges at a barrier."""


def expected_buffers(case):
    layout = np.dtype([(name, a.dtype, a.shape) for name, a in case.buffers.items()], align=True)
    memory = np.array(tuple(case.buffers.values()), layout)
    with tempfile.TemporaryDirectory() as folder:
        twin = f"{folder}/twin"
        _run([*GCC, "-o", twin], _twin_source(case, layout).encode())
        after = np.frombuffer(_run([twin], memory.tobytes()), layout)[0]
    return {name: after[name] for name in case.buffers}


def _run(command, given):
    process = subprocess.run(command, input=given, capture_output=True, timeout=120)
    if process.returncode:
        raise InvalidKernel(f"{command[0]}: status {process.returncode}\n{process.stderr.decode()}")
    return process.stdout


def _twin_source(case, layout):
    launch = case.launch

    def triple(sizes, filler):
        return "{{{}, {}, {}}}".format(*sizes, filler, filler)

    sizes = {
        "GLOBAL_SIZE": triple(launch.global_size, 1),
        "LOCAL_SIZE": triple(launch.local_size or (1,), 1),
        "OFFSET": triple(launch.offset, 0),
        "GROUP_ITEMS": launch.group_items,
        "GROUPS": launch.groups,
        "MEMORY_SIZE": layout.itemsize,
    }
    buffers = [f"(void *)(memory + {layout.fields[name][1]})" for name in case.buffers]
    arguments = ", ".join([*buffers, *map(str, case.scalars), "local_argument"])
    return "\n".join(
        [
            *(f"#define {name} {value}" for name, value in sizes.items()),
            '#include "reference.h"',
            render(case.statements, "c"),
            f"static void run_kernel(void) {{ test({arguments}); }}",
        ]
    )
