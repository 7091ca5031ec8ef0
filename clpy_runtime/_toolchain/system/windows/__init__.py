"""Windows 10 or later, on x86-64."""
