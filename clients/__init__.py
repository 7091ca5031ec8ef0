"""Real OpenCL clients and outside test suites, run unmodified. See docs/conformance.md."""
