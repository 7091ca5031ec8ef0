"""Fuzz the front end with atheris. Any outcome but valid IR or a build error is a finding.

    python -m tools.fuzz_frontend preprocessor -max_total_time=600
    python -m tools.fuzz_frontend typecheck -max_total_time=600

The second covers the parser, type checking and the lowering. Further arguments are libFuzzer's;
a file's name runs that input again. The seeds are the one-line cases of tests/frontend.
"""

import difflib
import random
import re
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(
    include=["clpy_runtime.compiler.frontends.opencl_c", "pycparser.c_parser"]
):
    from clpy_runtime.compiler.frontends import opencl_c
from clpy_runtime.compiler.contract.abi import BuildError, Unit
from clpy_runtime.compiler.ir.verifier import verify
from clpy_runtime.compiler.language import limits

TESTS = Path(__file__).parent.parent / "tests" / "frontend"
HEADERS = {"a.h": b"#pragma once\n#define A(x) x\n", "self.h": b'#include "self.h"\n'}
WORD = re.compile(rb"\w+|\s+|.", re.DOTALL)


def preprocess(data):
    opencl_c.preprocessed_text(Unit("opencl-c", data, "", HEADERS, {}), read_disk=False)


def check(data):
    options = "-cl-std=CL3.0" * (len(data) % 2)
    module, log, _ = opencl_c.translate(Unit("opencl-c", data, options, {}, {}), read_disk=False)
    log.encode()
    for function in module.functions.values():
        verify(function)


def seeds(target):
    for path in sorted(TESTS.glob("test_*.py")):
        if (path.stem == "test_preprocessor") != (target is preprocess):
            continue
        for table in re.findall(r'@table\(r?"""(.*?)"""', path.read_text(), re.DOTALL):
            for row in table.strip().splitlines():
                code = row.strip().split("  ", 1)[1].strip().replace(" \\n ", "\n")
                if target is check:
                    outside, _, inside = code.rpartition("@")
                    code = f"{outside}\nkernel void k(global long *out, int one) {{ {inside}; }}"
                yield code.encode()


def mutator(examples):
    """Mutates whole words and runs of them, so that most inputs get past the parser."""
    words = [WORD.findall(each) for each in examples]

    def mutate(data, max_size, seed):
        chance = random.Random(seed)
        if chance.random() < 0.2:
            return atheris.Mutate(data, max_size)
        own, other = WORD.findall(data) or [b""], chance.choice(words)
        at, start = chance.randrange(len(own)), chance.randrange(len(other))
        alike = [each for each in other if each[:1].isalnum() == own[at][:1].isalnum()]
        if alike and chance.random() < 0.6:
            own[at] = chance.choice(alike)
        else:
            own[at : at + chance.randrange(6)] = other[start : start + chance.randrange(12)]
        return b"".join(own)[:max_size]

    return mutate


def main():
    target = {"preprocessor": preprocess, "typecheck": check}[sys.argv[1]]
    examples = list(seeds(target))

    def run(data):
        try:
            target(data)
        except BuildError as error:
            assert "error: " in str(error).encode().decode()

    sys.setrecursionlimit(20_000)
    limits.EXPANSION_TOKENS //= 100  # instrumented code is slow, and would seem to hang
    difflib.get_close_matches = lambda *_, **__: []  # "did you mean" would take most of the time
    with tempfile.TemporaryDirectory() as corpus:
        for number, example in enumerate(examples):
            Path(corpus, str(number)).write_bytes(example)
        inputs = [each for each in sys.argv[2:] if not each.startswith("-")]
        flags = ["-timeout=60", "-max_len=600", *sys.argv[2:], *([] if inputs else [corpus])]
        atheris.Setup([sys.argv[0], *flags], run, custom_mutator=mutator(examples))
        atheris.Fuzz()


if __name__ == "__main__":
    main()
