"""What needs native code of ours: threads with large stacks, helper processes, exit, and CPUID.

Each system has an `extension.py`, from which the library that is loaded here is generated.
"""

import functools

from clpy_runtime._toolchain.generated import load_extension
from clpy_runtime._toolchain.system import services

extension: "services.Extension" = load_extension("services")

allow_frames, start_thread = extension.allow_frames, extension.start_thread
before_exit = functools.partial(services.before_exit, extension)
fail_at_exit = functools.partial(services.fail_at_exit, extension)
emulated_features = functools.cache(functools.partial(services.emulated_features, extension))
