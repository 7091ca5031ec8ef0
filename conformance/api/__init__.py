"""The host API: chapters 4 and 5 of the OpenCL specification."""
