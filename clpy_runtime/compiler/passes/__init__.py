"""Transformations of the IR. `compiler.pipeline` gives their order."""
