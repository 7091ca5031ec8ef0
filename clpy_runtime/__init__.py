"""An OpenCL implementation for the host CPU.

`clpy_runtime.api` and `clpy_runtime.lab` are public. Every other module is private: read it, but
expect it to change in any release.
"""

__version__ = "0.1.0"
__all__ = ["__version__"]


def load_ipython_extension(shell: object) -> None:
    """IPython calls this for `%load_ext clpy_runtime`."""
    from clpy_runtime._notebook import Extension

    Extension(shell).load()


def unload_ipython_extension(shell: object) -> None:
    from clpy_runtime._notebook import unload

    unload()
