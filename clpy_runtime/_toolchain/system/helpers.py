"""Helper processes: other Pythons that the host can't see, and that end when it does."""

from clpy_runtime._toolchain.system.linux.helpers import (
    Channel,
    connect_to_host,
    preload,
    start_helper,
)

__all__ = ["Channel", "connect_to_host", "preload", "start_helper"]
