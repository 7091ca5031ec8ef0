"""The independent answer: the kernel's C twin, built by gcc to trap on undefined behaviour.

Starting gcc costs far more than a small kernel does, so many twins share one library.
"""

import _ctypes
import ctypes
import itertools
import re
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from tests.guarded import Guarded

from .case import Local, Pointer
from .isolation import WorkerLost
from .source import render

GCC = [
    *("gcc", "-xc", "-", "-pipe", "-w", "-shared", "-fPIC", f"-I{Path(__file__).parent}"),
    *("-fsigned-char", "-ffp-contract=off"),
    *("-fsanitize=undefined,float-cast-overflow", "-fsanitize-undefined-trap-on-error"),
    "-fno-sanitize=null,alignment,pointer-overflow",  # these only slow the build down
]
_FILE_SCOPE_NAMES = re.compile(r"\b(test|helper\d+|Item\d+|Record|Pun)\b")
_LOCAL_ARGUMENT_ROOM = 1 << 14


class InvalidKernel(Exception):
    """The twin doesn't compile, has undefined behaviour or a race, or diverges at a barrier."""


def expected_buffers(worker, cases):
    """For each case, its buffers after the launch. Raises InvalidKernel if any case is invalid."""
    source = '#include "reference.h"\n' + "".join(map(_twin_source, cases, itertools.count()))
    with tempfile.TemporaryDirectory() as folder:
        library = f"{folder}/twins.so"
        gcc = subprocess.run([*GCC, "-o", library], input=source, capture_output=True, text=True)
        if gcc.returncode:
            raise InvalidKernel(f"gcc refuses it\n{gcc.stderr}")
        try:
            results = worker.call(_run_twins, library, [c._replace(statements=[]) for c in cases])
        except WorkerLost as lost:
            raise InvalidKernel(f"its twin has undefined behaviour: {lost}") from None
    for result in results:
        if isinstance(result, str):
            raise InvalidKernel(result)
    return results


def _twin_source(case, number):
    def argument(position, given):
        if isinstance(given, Pointer):
            return f"pointers[{position}]"
        if isinstance(given, Local):
            return f"LOCAL_ARGUMENT({next(local_offsets)})"
        return f"{given}{'UL' if given.dtype.kind == 'u' else 'L'}"

    local_offsets = itertools.count(0, _LOCAL_ARGUMENT_ROOM)
    arguments = ", ".join(itertools.starmap(argument, enumerate(case.arguments)))
    text = render(case.statements, "c")
    text += f"void twin_{number}(void **pointers) {{ test({arguments}); }}\n"
    return _FILE_SCOPE_NAMES.sub(rf"\1_{number}", text)


def _run_twins(path, cases):
    """In the worker: for each case, its buffers or what is wrong with it."""
    library = ctypes.CDLL(path)
    results = []
    for number, case in enumerate(cases):
        runs = [_run_twin(library, number, case, backwards) for backwards in (False, True)]
        if None in runs:
            results.append("its twin diverges at a barrier, or writes outside a buffer")
        elif any(runs[0][name].tobytes() != runs[1][name].tobytes() for name in case.buffers):
            results.append("its twin has a race, or reads local memory that was never written")
        else:
            results.append(runs[0])
    _ctypes.dlclose(library._handle)
    return results


def _run_twin(library, number, case, backwards):
    # One run has the guards at the buffers' ends, and the other at their starts.
    copies = {name: Guarded(array, at_start=backwards) for name, array in case.buffers.items()}
    addresses = [
        copies[given.buffer].array.ctypes.data + given.origin if isinstance(given, Pointer) else 0
        for given in case.arguments
    ]
    launch, geometry = case.launch, []
    for sizes, filler in (
        (launch.global_size, 1),
        (launch.local_size or (), 1),
        (launch.offset, 0),
    ):
        geometry += (*sizes, filler, filler, filler)[:3]
    arrays = [np.array(each, np.uint64) for each in (addresses, [*geometry, case.sub_group_size])]
    failed = library.run(library[f"twin_{number}"], *(a.ctypes for a in arrays), backwards)
    if failed or not all(copy.is_intact for copy in copies.values()):
        return None
    return {name: copy.array.copy() for name, copy in copies.items()}
