"""The program binary format, which later versions must go on reading."""

import contextlib
import hashlib
import struct
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clpy_runtime.api import *
from clpy_runtime.compiler.contract.abi import Unit
from clpy_runtime.core.binary import Binary, BinaryError, decode, encode
from tests.api.world import World, binary_of, set_args

# Two units. One was compiled with -DBIAS=1000 and an embedded header, and one included a file.
VERSION_1 = (Path(__file__).parent / "version-1.bin").read_bytes()
SEEDED = settings(derandomize=True, database=None, deadline=None)


def record(tag, name=b"", data=b""):
    return tag + struct.pack("<II", len(name), len(data)) + name + data


def sealed(body, version=1, binary_type=CL_PROGRAM_BINARY_TYPE_EXECUTABLE):
    """A binary put together from docs/binary-format.md alone."""
    prefix = b"\x89CLPYBIN" + struct.pack("<II", version, binary_type)
    return prefix + hashlib.sha256(prefix + body).digest() + body


UNIT = record(b"UNIT", b"opencl-c", b"kernel void k(global int *out) { *out = N; }")


@pytest.fixture
def result_of(monkeypatch):
    monkeypatch.setenv("CLPY_CACHE", "off")
    world = World()

    def result_of(binary):
        program, out = world.loaded(binary), world.buffer(4)
        clBuildProgram(program)
        world.launch(set_args(clCreateKernel(program, "k"), out), 1)
        return world.read(out)[0]

    result_of.world = world
    yield result_of
    world.close()


def test_a_binary_of_version_1_still_runs(result_of):
    assert result_of(VERSION_1) == 1042


def test_the_documented_layout_is_the_real_one(result_of):
    binary = sealed(UNIT + record(b"OPTS", b"-DN=9"))
    assert result_of(binary) == 9
    assert encode(decode(binary)) == binary


def test_a_binary_carries_the_files_that_it_included(result_of, tmp_path):
    header = tmp_path / "n.h"
    header.write_text("#define N 1")
    source = '#include "n.h"\nkernel void k(global int *out) { *out = N; }'
    binary = binary_of(result_of.world.program(source, f"-I {tmp_path}"))
    header.write_text("#define N 2")
    assert result_of(binary) == 1


def test_a_binary_never_reads_the_disk(result_of, tmp_path):
    (tmp_path / "n.h").write_text("#define N 1")
    source = f'#include "{tmp_path}/n.h"\nkernel void k(global int *out) {{ *out = N; }}'
    with pytest.raises(CLError, match="CL_BUILD_PROGRAM_FAILURE"):
        result_of(sealed(record(b"UNIT", b"opencl-c", source.encode())))


def test_any_changed_or_missing_byte_is_noticed():
    for at, byte in enumerate(VERSION_1):
        for damaged in (VERSION_1[:at], VERSION_1[:at] + bytes([byte ^ 4]) + VERSION_1[at + 1 :]):
            with pytest.raises(BinaryError):
                decode(damaged)


@pytest.mark.parametrize(
    ("binary", "complaint"),
    [
        (sealed(UNIT, version=2), "format version 2"),
        (sealed(UNIT, binary_type=3), "unknown type"),
        (sealed(b""), "no unit"),
        (sealed(record(b"OPTS") + UNIT), "does not start with a unit"),
        (sealed(UNIT[:-1]), "ends inside a record"),
        (sealed(record(b"UNIT", b"cobol")), "unknown language"),
        (sealed(UNIT + record(b"NEWS")), "needs a newer runtime"),
    ],
)
def test_a_malformed_binary_is_explained(binary, complaint):
    with pytest.raises(BinaryError, match=complaint):
        decode(binary)


def test_an_unknown_record_in_lower_case_is_skipped():
    assert decode(sealed(UNIT + record(b"news", b"a", b"b"))) == decode(sealed(UNIT))


NAMES = st.binary(max_size=8).map(lambda name: name.decode("utf-8", "surrogateescape"))
UNITS = st.builds(
    Unit,
    st.sampled_from(["opencl-c", "spir-v"]),
    st.binary(),
    NAMES,
    st.dictionaries(NAMES, st.binary(), max_size=3),
    st.dictionaries(NAMES, st.none() | st.binary(), max_size=3),
    st.dictionaries(st.integers(0, 2**32 - 1), st.binary(min_size=1, max_size=8), max_size=3),
).map(lambda unit: unit if unit.language == "spir-v" else unit._replace(constants={}))


@SEEDED
@given(st.sampled_from([1, 2, 4]), st.lists(UNITS, min_size=1, max_size=3))
def test_every_binary_survives_the_round_trip(binary_type, units):
    binary = Binary(binary_type, tuple(units))
    assert decode(encode(binary)) == binary


@SEEDED
@given(st.integers(0, len(VERSION_1) - 49), st.binary(min_size=1, max_size=12))
def test_nonsense_under_a_good_checksum_is_refused_or_read_consistently(at, noise):
    body = VERSION_1[48:]
    with contextlib.suppress(BinaryError):
        binary = decode(sealed(body[:at] + noise + body[at + len(noise) :]))
        assert decode(encode(binary)) == binary
