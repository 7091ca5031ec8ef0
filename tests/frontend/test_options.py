import pytest

from clpy_runtime.compiler.contract.abi import OptionError
from clpy_runtime.compiler.contract.options import parse_compile_options, parse_link_options
from tests.frontend.building import result_of, table


@table(r"""
    1   -DX
    5   -D X=5
    7   -D X="3 + 4"
    8   -D "X=F(4)" -DF(a)=((a)*2)
    97  -DX='a'
    4   -DX=sizeof(\"a;#\")
    3   -DX=({int(y)=3;y;})
    2   -DX=1 -UX -DX=2
    6   -DX=E+6 -DE=
""")
def test_definitions(expected, line):
    assert result_of("X", line) == int(expected)


def test_folders_keep_their_order_and_spaces():
    options = parse_compile_options('-Ia -I b\t-I "c d"\n-I"e f"')
    assert options.include_folders == ("a", "b", "c d", "e f")


def test_flags_bring_those_that_they_imply():
    flags = parse_compile_options("-cl-fast-relaxed-math").flags
    assert {"-cl-finite-math-only", "-cl-no-signed-zeros", "-cl-mad-enable"} <= flags


@pytest.mark.parametrize(
    "text", ["-cl-nonsense", "-D", "-I", "-D1=2", "-cl-std=CL9.9", '-DX="open', "-create-library"]
)
def test_bad_compile_options(text):
    with pytest.raises(OptionError):
        parse_compile_options(text)


def test_link_options():
    assert parse_link_options("-create-library -enable-link-options").create_library
    assert not parse_link_options("-cl-fast-relaxed-math").create_library
    for text in ("-enable-link-options", "-DX"):
        with pytest.raises(OptionError):
            parse_link_options(text)
