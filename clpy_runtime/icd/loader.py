"""Load the bridge's extension module, generating it first if need be."""

from clpy_runtime._toolchain.generated import load_extension

__all__ = ["bridge"]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from clpy_runtime.icd import _bridge as bridge
else:
    bridge = load_extension("bridge")
