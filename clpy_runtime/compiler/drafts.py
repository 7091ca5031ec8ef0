"""Make the best code from the draft that quick code leaves. It needs LLVM, and no other stage."""

import marshal
import time
import zlib

from clpy_runtime._toolchain import llvm
from clpy_runtime._toolchain.host import host_cpu
from clpy_runtime._toolchain.system.linker import shared_library
from clpy_runtime.compiler.contract.abi import Draft
from clpy_runtime.compiler.contract.facts import MARSHAL_VERSION, plain
from clpy_runtime.compiler.contract.requests import Code, Optimise


def pack(draft: Draft) -> bytes:
    return zlib.compress(marshal.dumps(plain(draft), MARSHAL_VERSION), 1)


def optimise(request: Optimise) -> Code:
    """The code is what the same variant gets without `quick`."""
    began, draft = time.thread_time(), Draft(*marshal.loads(zlib.decompress(request.draft)))
    library = shared_library(llvm.compile_ir(draft.text, host_cpu(), draft.pipeline))
    return Code(library, request.scratch_size, None, time.thread_time() - began)
