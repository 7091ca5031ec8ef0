"""Tests of any OpenCL platform, written from the specification. See docs/conformance.md."""
