"""OpenCL's types and built-in functions, and the lowering that both front ends share."""
