"""Source as people save it builds the same."""

import pytest

from clpy_runtime.compiler.ir.printer import format_function
from tests.frontend.building import compiled, failure

SOURCE = """\
// Größe
#define TWICE(x) \\
    (2 * (x))
kernel void k(global int *out) { /* ± */
    *out = TWICE(__LINE__);
}
"""


def code(data):
    return format_function(compiled(data).module().functions["k"])


@pytest.mark.parametrize(
    "data",
    [
        pytest.param(SOURCE.encode("utf-8-sig"), id="BOM"),
        pytest.param(SOURCE.replace("\n", "\r\n").encode(), id="CRLF"),
        pytest.param(SOURCE.replace("\n", "\r").encode(), id="CR"),
        pytest.param(SOURCE.encode("latin-1"), id="Latin-1"),
        pytest.param(SOURCE.rstrip().encode(), id="no final newline"),
        pytest.param(SOURCE.encode() + b"\0", id="trailing NUL"),
        pytest.param(SOURCE.replace("\n", "  \n").encode(), id="trailing spaces"),
        pytest.param(SOURCE.replace("#", "\ufeff#").encode(), id="joined files"),
    ],
)
def test_same_program(data):
    assert code(data) == code(SOURCE)


@pytest.mark.parametrize(
    ("data", "named"),
    [
        (SOURCE.encode("utf-16"), "UTF-16"),
        (SOURCE.encode("utf-16-le"), "UTF-16"),
        (SOURCE.encode("utf-16-be"), "UTF-16"),
        (SOURCE.replace("int *", "int\u00a0*").encode(), "NO-BREAK SPACE"),
        (SOURCE.replace("#define ", "#define\u00a0").encode(), "NO-BREAK SPACE"),
        (SOURCE.replace("__LINE__", "\u2018a\u2019").encode(), "LEFT SINGLE QUOTATION MARK"),
        (SOURCE.replace("__LINE__", "1 \u2212 2").encode(), "MINUS SIGN"),
        ("#include \u201ca.h\u201d".encode(), "LEFT DOUBLE QUOTATION MARK"),
        (SOURCE.replace("int *", "int\u00a0*").encode("latin-1"), "0xA0"),
    ],
)
def test_a_message_names_the_cause(data, named):
    assert named in failure(data)


def test_strings_keep_their_bytes():
    module = compiled(b'constant char s[] = "\xe9\xc3\xa9";').module()
    assert module.variables["s"].data == b"\xe9\xc3\xa9\0"


def test_a_log_is_always_valid_text():
    assert "int x; // \ufffd" in failure(b"int x; // \xe9").encode().decode()
