"""Join translation units into a program, and decide which calls to inline."""
