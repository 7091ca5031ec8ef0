# ruff: noqa: E501 (each case stays on one line)

import re

import pytest

from clpy_runtime.compiler import driver
from clpy_runtime.compiler.frontends import opencl_c
from tests.frontend.building import compiled, failure, result_of, table, unit


def expanded(source, options="", headers=None):
    return " ".join(opencl_c.preprocessed_text(unit(source, options, headers)).split())


def tokens(text):
    return re.findall(r'"(?:\\.|[^"])*"|[\w.]+|\S', text)


@table(r"""
    1.0f 9  #define f 9 \n 1.0f f
    x + 1  #define x x + 1 \n x
    a b  #define a b \n #define b a \n a b
    2*9*g  #define f(a) a*g \n #define g(a) f(a) \n f(2)(9)
    f 1  #define f(a) a \n f f (1)
    f(1)  #define f(a) a \n f(f)(1)
    [(a,b)]  #define f(a) [a] \n f((a,b))
    [|]  #define f(a,b) [a|b] \n f(,)
    (1)  #define f (1) \n f
    "a + b"  #define s(x) #x \n s( a /**/ + b )
    "\"a\\n\""  #define s(x) #x \n s("a\n")
    "N" "4"  #define N 4 \n #define s(x) #x \n #define t(x) s(x) \n s(N) t(N)
    float4 N1  #define N 4 \n #define c(a,b) a##b \n #define d(a,b) c(a,b) \n d(float,N) c(N,1)
    7  #define ab 7 \n #define c(a,b) a ## b \n c(a,b)
    12 1 3  #define c(a,b,c) a##b##c \n c(1,,2) c(1,,) c(,,3) c(,,)
    1e+3  #define c(a,b) a##b \n c(1e+,3)
    g(1, 2)  #define f(...) g(__VA_ARGS__) \n f(1, 2)
    g(1, 2)  #define f(x...) g(x) \n f(1, 2)
    g(1) g(1, 2)  #define f(a, ...) g(a, ## __VA_ARGS__) \n f(1) f(1, 2)
    g(1) g(1, 2)  #define f(a, ...) g(a __VA_OPT__(,) __VA_ARGS__) \n f(1) f(1, 2)
    2  #define f(x) x \n f( \n #ifdef NO \n 1 \n #else \n 2 \n #endif \n )
    long  #define int long \n int
    x  #define x 1 \n #undef x \n x
    1  #define x 1 \n #pragma push_macro("x") \n #undef x \n #pragma pop_macro("x") \n x
    b  #if 0 \n #if 1 \n a \n #endif \n #elif 1 \n b \n #elif 1 / 0 \n #else \n c \n #endif
    b  #if 0 \n don't \n #bad \n #else \n b \n #endif
    y  #if -1 > 0u && -1 < 0 && 1 << 40 > 0 && 0xFFFFFFFF > -1 && 'a' == 97 \n y \n #endif
    y  #if (0 && 1 / 0) || (1 ? 2 : 1 / 0) && !unknown && true && -7 / 2 == -3 \n y \n #endif
    y  #define D defined(D) \n #if D && defined D && !defined(E) \n y \n #endif
    y  #if __has_attribute(packed) && __has_builtin(__builtin_expect) && !__has_include("no.h") \n y \n #endif
    y  #if cl_khr_fp64 && __ENDIAN_LITTLE__ && __OPENCL_VERSION__ >= CL_VERSION_3_0 \n y \n #endif
    2 0 1  # \n __LINE__ __COUNTER__ __COUNTER__
    70 "a.cl"  #line 70 "a.cl" \n __LINE__ __FILE__
    5 "b.cl"  # 5 "b.cl" 1 \n __LINE__ __FILE__
    a  #pragma whatever \n _Pragma("also unknown") a
    "/* kept */" a  "/* kept */" // gone \n a /* gone \n too */
    a[1]  ??=define x 1 \n a??(x??)
""")
def test_expansion(expected, line):
    assert tokens(expanded(line)) == tokens(expected)


def test_expansion_never_joins_tokens():
    assert result_of("#define N -1\n@ -N") == 1
    assert expanded("#define N -1\n-N") == "- -1"


def test_a_backslash_joins_lines_anywhere():
    assert expanded("#def\\\nine A 1\\\n2\nA // not \\\n this\n__LINE__") == "12 6"


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("", "120 __opencl_c_fp64 __FAST_RELAXED_MATH__"),
        ("-cl-std=CL1.1 -cl-fast-relaxed-math", "110 __opencl_c_fp64 1"),
        ("-cl-std=CL3.0", "300 1 __FAST_RELAXED_MATH__"),
    ],
)
def test_predefined_macros_follow_the_options(options, expected):
    assert (
        expanded("__OPENCL_C_VERSION__ __opencl_c_fp64 __FAST_RELAXED_MATH__", options) == expected
    )


def test_includes_are_found_beside_their_includer_and_then_by_option(tmp_path):
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub/a.h").write_text('#pragma once\n#include "b.h"\n#include <b.h>')
    (tmp_path / "sub/b.h").write_text("near")
    (tmp_path / "b.h").write_text("far")
    source = "#define H <sub/a.h>\n#include H\n#include H"
    assert expanded(source, f"-I {tmp_path}") == "near far"


def test_embedded_headers_come_before_the_disk(tmp_path):
    (tmp_path / "a.h").write_text("disk")
    headers = {"a.h": b'#include "x/b.h"', "x/b.h": b'#include "c.h"', "x/c.h": b"given"}
    assert expanded('#include "a.h"', f"-I {tmp_path}", headers) == "given"


def test_a_unit_builds_again_without_the_disk(tmp_path):
    (tmp_path / "a.h").write_text("kernel void found() {}")
    first = compiled("#include <a.h>", f"-I {tmp_path}/none -I {tmp_path}")
    assert first.unit.files[f"{tmp_path}/none/a.h"] is None
    (tmp_path / "a.h").unlink()
    assert list(driver.compile_unit(first.unit, read_disk=False).module().kernels) == ["found"]


@table(r"""
    stop here  #error stop here
    'none.h' file not found  #include "none.h"
    did you mean 'include'?  #inlcude "a.h"
    unterminated #ifdef  #ifdef A
    #endif without #if  #endif
    #else after #else  #if 1 \n #else \n #else \n #endif
    expected a value  #if 1 + \n #endif
    division by zero  #if 1 / 0 \n #endif
    floating point literal  #if 1.0 \n #endif
    too many arguments for the macro 'f'  #define f(a) a \n f(1, 2)
    unterminated use of the macro 'f'  #define f(a) a \n f(1
    pasting formed '+-'  #define c(a, b) a##b \n c(+, -)
    '#' is not followed by a macro parameter  #define f(a) #b
    duplicate macro parameter  #define f(a, a)
    macro name missing  #define
    unterminated /* comment  /* open
""")
def test_errors(expected, line):
    assert expected in failure(line)
