"""Time programs that were not written for this project, on several runtimes side by side."""
