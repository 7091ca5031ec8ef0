"""Transformations and analyses of the IR. `compiler.pipeline` gives their order."""
