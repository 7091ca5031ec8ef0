"""Small kernels, each made of a shape or two that an optimisation looks for, or nearly so.

The generator knows the value of every index in every work-item and iteration. So an index may be
any expression at all, a buffer is exactly as long as the kernel needs, and a race is seen at once.
"""
