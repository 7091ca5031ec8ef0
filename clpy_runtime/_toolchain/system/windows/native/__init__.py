"""`system.native` on Windows. These modules are native Python, and call `kernel32` and `ucrt`."""
