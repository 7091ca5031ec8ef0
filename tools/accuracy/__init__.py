"""Measures the math built-ins' worst errors: python -m tools.accuracy

`functions` lists what is measured and the spec's bounds, `references` has the true values,
`arguments` chooses where to look, and `measure` runs the kernels and compares.
"""
