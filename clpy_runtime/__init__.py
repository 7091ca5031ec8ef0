"""An OpenCL implementation for the host CPU.

`clpy_runtime.api` is the only public module. Every other one is private: read it, but expect it
to change in any release.
"""

__version__ = "0.1.0"
__all__ = ["__version__"]
