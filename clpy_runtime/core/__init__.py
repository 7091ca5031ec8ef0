"""Private. The objects of OpenCL: their state, their lifetimes, and what they make the engine do.

Nothing here checks an argument. `api` has done that, so these classes read as the plain story of
what a valid call does. Start with `objects`, which explains the reference counts.
"""
