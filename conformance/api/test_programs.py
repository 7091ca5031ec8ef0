"""Programs: sources, options, separate compilation, binaries and SPIR-V."""

import numpy as np
import pytest

from conformance.harness.binding import cl, out
from conformance.harness.calls import SOURCE
from conformance.harness.lab import eventually, fails_with
from conformance.harness.queries import query
from conformance.harness.rules import case, rule

ANSWER = "kernel void test(global int *result) { *result = ANSWER; }"
CALLER = "int answer(void); kernel void test(global int *result) { *result = answer(); }"
CALLEE = "int answer(void) { return 42; }"


def result_of(lab, program, *more, **how):
    result = np.zeros(1, np.int32)
    lab.run(program, result, *more, **how)
    return result[0]


def build_info(lab, name, program):
    return query(f"PROGRAM_{name}", program, lab.device)


def reloaded(lab, program):
    binary, status = lab.binary_of(program), np.ones(1, np.int32)
    loaded = lab.call(
        "CreateProgramWithBinary", binaries=[binary], lengths=[len(binary)], binary_status=status
    )
    assert status[0] == cl.SUCCESS
    return loaded


@rule("5.8.1", "Pieces of source are joined; a length of 0 means that the piece ends in NUL.")
def test_source_in_pieces(lab):
    pieces = [SOURCE[:10] + "not this", SOURCE[10:]]
    program = lab.call("CreateProgramWithSource", strings=pieces, lengths=[10, 0])
    assert query("PROGRAM_SOURCE", program) == SOURCE


@rule("5.8.9", "Before a build there is no status, binary, log or option.")
def test_before_a_build(lab):
    names = ("BUILD_STATUS", "BINARY_TYPE", "BUILD_LOG", "BUILD_OPTIONS")
    program = lab.unbuilt()
    answers = [build_info(lab, name, program) for name in names]
    assert answers == [cl.BUILD_NONE, cl.PROGRAM_BINARY_TYPE_NONE, "", ""]
    assert query("PROGRAM_BINARY_SIZES", program) == [0]


@rule("5.8.4", "A failed build leaves a log, and the program can be built again.")
def test_building_again(lab):
    program = lab.unbuilt(ANSWER)
    with fails_with("BUILD_PROGRAM_FAILURE"):
        lab.call("BuildProgram", program=program)
    assert build_info(lab, "BUILD_STATUS", program) == cl.BUILD_ERROR
    assert "ANSWER" in build_info(lab, "BUILD_LOG", program)
    for options in ("-DANSWER=1", "-DANSWER=2"):
        lab.call("BuildProgram", program=program, options=options)
    assert result_of(lab, program) == 2


@rule("5.8.4", "The callback of a build, compile or link runs once, when the result is known.")
@pytest.mark.parametrize("function", ["BuildProgram", "CompileProgram", "LinkProgram"])
def test_callback(lab, function):
    calls = []

    def notify(program, user_data):
        calls.append((build_info(lab, "BUILD_STATUS", program), user_data))

    lab.call(function, pfn_notify=notify, user_data=7)
    assert eventually(lambda: calls == [(cl.BUILD_SUCCESS, 7)]), calls


@pytest.mark.parametrize(
    ("options", "expression"),
    [
        case(section, sentence, options, expression, id=options)
        for section, sentence, options, expression in [
            ("5.8.6.1", "-D with no value defines a macro as 1.", "-D X", "X == 1"),
            ("5.8.6.1", "-D can define a macro's text.", "-DX=2+3 -D Y=X*2", "Y == 8"),
            ("5.8.6.2", "An option makes floating constants single precision.",
             "-cl-single-precision-constant", "sizeof(1.0) == 4"),
            ("5.8.6.3", "Relaxed math defines a macro.",
             "-cl-fast-relaxed-math", "__FAST_RELAXED_MATH__ == 1"),
            *(("5.8.6.5", "-cl-std chooses the language version.", f"-cl-std=CL{major}.{minor}",
               f"__OPENCL_C_VERSION__ == {major}{minor}0") for major, minor in ("11", "12", "30")),
            ("5.8.6.5", "The language is OpenCL C 1.2 by default.",
             "-w", "__OPENCL_C_VERSION__ == 120"),
            *(("5.8.6", "An option of the core specification is accepted.", option, "1")
              for option in ("-cl-opt-disable", "-cl-mad-enable", "-cl-no-signed-zeros", "-g",
                             "-cl-denorms-are-zero", "-cl-unsafe-math-optimizations", "-Werror",
                             "-cl-finite-math-only", "-cl-uniform-work-group-size",
                             "-cl-strict-aliasing")),
        ]
    ],
)  # fmt: skip
def test_option(lab, options, expression):
    assert result_of(lab, ANSWER.replace("ANSWER", expression), options=options) == 1


@rule("5.8.6.1", "-I adds folders for #include, searched in order.")
def test_include_folders(lab, tmp_path):
    for number in (1, 2):
        (tmp_path / str(number)).mkdir()
        (tmp_path / f"{number}/answer.h").write_text(f"#define ANSWER {number}")
    options = f"-I {tmp_path}/2 -I{tmp_path}/1"
    assert result_of(lab, '#include "answer.h"\n' + ANSWER, options=options) == 2


@rule("5.8.6.4", "-Werror makes a warning fail the build.")
def test_warnings_as_errors(lab):
    source = "#warning look out\n" + SOURCE
    lab.call("BuildProgram", program=lab.unbuilt(source))
    with fails_with("BUILD_PROGRAM_FAILURE"):
        lab.call("BuildProgram", program=lab.unbuilt(source), options="-Werror")


@rule("5.8.5", "Programs can stand in for headers, and the first of a name wins.")
def test_embedded_headers(lab):
    headers = [lab.unbuilt(f"#define ANSWER {number}") for number in (5, 6)]
    named = {"input_headers": headers, "header_include_names": ["sub/answer.h"] * 2}
    unit = lab.compiled('#include "sub/answer.h"\n' + ANSWER, **named)
    assert result_of(lab, lab.call("LinkProgram", input_programs=[unit])) == 5


@rule("5.8.5", "Objects link into libraries and executables, and each says which it is.")
@pytest.mark.parametrize("through_binaries", [False, True])
def test_libraries(lab, through_binaries):
    def passed_on(program):
        return reloaded(lab, program) if through_binaries else program

    callee, caller = passed_on(lab.compiled(CALLEE)), passed_on(lab.compiled(CALLER))
    library = passed_on(lab.call("LinkProgram", input_programs=[callee], options="-create-library"))
    whole = lab.call("LinkProgram", input_programs=[caller, library])
    types = [build_info(lab, "BINARY_TYPE", program) for program in (callee, library, whole)]
    kinds = ("COMPILED_OBJECT", "LIBRARY", "EXECUTABLE")
    assert types == [getattr(cl, f"PROGRAM_BINARY_TYPE_{kind}") for kind in kinds]
    assert result_of(lab, whole) == 42


@rule("5.8.5", "Static names belong to their own unit, and extern constants are shared.")
def test_linkage(lab):
    first = "constant int shared = 40; static int own(void) { return 100; }"
    second = "extern constant int shared; static int own(void) { return 2; }"
    units = [first + "int answer(void) { return own(); }", second + ANSWER]
    programs = [lab.compiled(unit, options="-DANSWER=shared+own()") for unit in units]
    assert result_of(lab, lab.call("LinkProgram", input_programs=programs)) == 42


@rule("5.8.1", "A binary works in another context, and holds the options that it was built with.")
def test_binary(lab):
    program = reloaded(lab.foreign, lab.built(ANSWER, "-DANSWER=9"))
    lab.foreign.call("BuildProgram", program=program)
    assert result_of(lab.foreign, program) == 9


@rule("5.8.8", "Unloading the compiler is a hint: later builds still work.")
def test_unload_compiler(lab):
    lab.call("UnloadPlatformCompiler")
    assert result_of(lab, ANSWER, options="-DANSWER=11") == 11


@rule("5.8.9", "A program names its kernels, with semicolons between, and can create them all.")
def test_all_kernels(lab):
    program = lab.built("void helper(void) {} kernel void a() {} kernel void b() { a(); }")
    assert sorted(query("PROGRAM_KERNEL_NAMES", program).split(";")) == ["a", "b"]
    kernels = out(count=2)
    cl.CreateKernelsInProgram(program, 2, kernels, None)
    assert {query("KERNEL_FUNCTION_NAME", kernel) for kernel in kernels.tolist()} == {"a", "b"}
    for kernel in kernels.tolist():
        cl.ReleaseKernel(kernel)


@rule("5.8.3", "A SPIR-V module builds, with a specialisation constant as set or at its default.")
@pytest.mark.parametrize("constant", [None, 30])
def test_spirv(lab, constant):
    assert bytes(query("PROGRAM_IL", lab.il_program)) == lab.il
    if constant:
        lab.call("SetProgramSpecializationConstant", spec_value=np.array([constant], np.int32))
    lab.call("BuildProgram", program=lab.il_program)
    assert result_of(lab, lab.il_program, np.int32(4), name="add") == 4 + (constant or 0)
