"""Fuzz the SPIR-V reader with atheris. Any outcome but valid IR or a build error is a finding.

    python -m tests.spirv.fuzz -max_total_time=600

Further arguments are libFuzzer's; a file's name runs that input again. The seeds are the modules of
the tests here, so it needs the tools that they do.
"""

import random
import re
import struct
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["clpy_runtime.compiler.frontends.spirv"]):
    from clpy_runtime.compiler.frontends.spirv.module import read_module
from clpy_runtime.compiler.contract.abi import BuildError
from clpy_runtime.compiler.frontends.spirv.grammar import SHAPES
from clpy_runtime.compiler.ir.verifier import verify
from clpy_runtime.compiler.link.program import Program
from clpy_runtime.compiler.ready_library import library_function
from tests.spirv import modules, test_compiled, test_instructions
from tools.spirv import compile_c

HEADER_SIZE = 20
ODD_WORDS = (0, 1, 2, 3, 4, 8, 16, 64, 1 << 16, 1 << 31, (1 << 32) - 1)


def run(data):
    try:
        module = read_module(data, {})
        for function in module.functions.values():
            verify(function)
        Program([module], library_function).kernels()
    except BuildError as error:
        assert "error: " in str(error).encode().decode()


def seeds():
    for source in test_compiled.KERNELS.values():
        yield compile_c(source, "-O2")
    text = Path(test_instructions.__file__).read_text()
    for table in re.findall(r'@table\("""(.*?)"""', text, re.DOTALL):
        for _, line in modules.rows(table):
            yield modules.module(**modules.in_kernel(line))


def instructions(data):
    words = struct.unpack_from(f"<{len(data) // 4}I", data)
    start = HEADER_SIZE // 4
    while start < len(words):
        length = max(words[start] >> 16, 1)
        yield list(words[start : start + length])
        start += length


def mutate(data, max_size, seed):
    """Mutates whole instructions and operands, so that most inputs get past the parser."""
    chance, program = random.Random(seed), list(instructions(data))
    if not program or chance.random() < 0.05:
        return atheris.Mutate(data, max_size)
    at, other = chance.randrange(len(program)), chance.choice(program)
    words = program[at]
    word = chance.choice(other[1:] if other[1:] and chance.random() < 0.8 else ODD_WORDS)
    match chance.randrange(10):
        case 0:
            del program[at]
        case 1:
            program.insert(chance.randrange(len(program)), program.pop(at))
        case 2:
            words[:] = words[:-1] if words[1:] and chance.random() < 0.5 else [*words, word]
        case 3 | 4 if shape := SHAPES.get(words[0] & 0xFFFF):
            words[0] = chance.choice([n for n, each in SHAPES.items() if each[1:] == shape[1:]])
        case _:
            words[chance.randrange(len(words))] = word
    flat = [each for w in program for each in (len(w) << 16 | w[0] & 0xFFFF, *w[1:])]
    return (data[:HEADER_SIZE] + struct.pack(f"<{len(flat)}I", *flat))[:max_size]


def main():
    sys.setrecursionlimit(20_000)
    inputs = [each for each in sys.argv[1:] if not each.startswith("-")]
    with tempfile.TemporaryDirectory() as corpus:
        for number, example in enumerate(() if inputs else seeds()):
            Path(corpus, str(number)).write_bytes(example)
        flags = ["-timeout=60", "-max_len=20000", *sys.argv[1:], *([] if inputs else [corpus])]
        atheris.Setup([sys.argv[0], *flags], run, custom_mutator=mutate)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
