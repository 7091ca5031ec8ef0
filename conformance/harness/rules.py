"""Each test names a section of the specification and says its rule in one sentence."""

import pytest

# Numbered as in the unified OpenCL 3 specifications. OpenCL C's chapters follow the API's.
SECTIONS = {
    "4.1": "Platforms",
    "4.2": "Devices",
    "4.3": "Partitioning a device",
    "4.4": "Contexts",
    "5.1": "Command-queues",
    "5.2": "Buffers",
    "5.3": "Images",
    "5.4": "Pipes",
    "5.5": "Memory objects",
    "5.6": "Shared virtual memory",
    "5.7": "Samplers",
    "5.8": "Programs",
    "5.9": "Kernels",
    "5.10": "Running kernels",
    "5.11": "Events",
    "5.12": "Markers and barriers",
    "5.13": "Semaphores",
    "5.14": "Out-of-order execution",
    "5.15": "Profiling",
    "5.16": "Flush and finish",
    "5.17": "Command-buffers",
    "6": "The C99 core",
    "6.2": "Optional features",
    "6.3": "Data types",
    "6.4": "Conversions",
    "6.5": "Operators",
    "6.6": "Vector operations",
    "6.7": "Address spaces",
    "6.8": "Access qualifiers",
    "6.9": "Function qualifiers",
    "6.10": "Storage classes",
    "6.11": "Restrictions",
    "6.12": "The preprocessor",
    "6.13": "Attributes",
    "6.14": "Blocks",
    "6.15.1": "Work-item functions",
    "6.15.2": "Math functions",
    "6.15.3": "Integer functions",
    "6.15.4": "Common functions",
    "6.15.5": "Geometric functions",
    "6.15.6": "Relational functions",
    "6.15.7": "Vector loads and stores",
    "6.15.8": "Barriers",
    "6.15.9": "Memory fences",
    "6.15.10": "Address space functions",
    "6.15.11": "Asynchronous copies",
    "6.15.12": "Atomics",
    "6.15.13": "Shuffles",
    "6.15.14": "printf",
    "6.15.15": "Image functions",
    "6.15.16": "Work-group collectives",
    "6.15.18": "Pipe functions",
    "6.15.19": "Enqueuing from kernels",
    "6.15.20": "Sub-group functions",
    "7": "Numerical compliance",
    "8": "Image addressing and filtering",
    "SPIR-V": "The SPIR-V environment",
}

rule = pytest.mark.rule


def case(section, sentence, *values, id):
    """One row of a table of tests."""
    return pytest.param(*values, marks=rule(section, sentence), id=id)


def heading(section):
    """The entry of `SECTIONS` that `section` falls under."""
    while section not in SECTIONS:
        section = section[: section.rindex(".")]
    return section
