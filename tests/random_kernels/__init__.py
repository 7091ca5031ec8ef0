"""Random valid kernels, whose results must be the same at every SIMD width and from gcc.

`python -m tests.random_kernels --help` says how to run, print and shrink them.
"""
