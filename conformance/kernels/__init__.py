"""The kernel language: chapters 6 to 8, which are the OpenCL C specification."""
