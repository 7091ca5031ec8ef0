"""`system.native` on Linux. These modules are native Python, and call `libc`."""
