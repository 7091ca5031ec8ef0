"""Load the engine's extension module, generating it first if need be."""

from clpy_runtime._toolchain.generated import load_copy_of_extension, load_extension

__all__ = ["native"]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from clpy_runtime.engine import _native as native
else:
    native = load_extension("engine")
    if not native.claim():  # Another interpreter has it, or had it before a restart.
        native = load_copy_of_extension("engine")
