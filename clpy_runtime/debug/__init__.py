"""Private. The debugging tools. Nothing here is imported until one of them is asked for.

checking/   `clpy check`
tracing     `clpy trace`, and `timeline` for its `--timeline`
catalogue   the errors that `clpy explain` lists
"""
