"""The IPython extension, in a real Jupyter kernel."""

from nbformat.v4 import new_code_cell, new_notebook

HELLO = """%%kernel --global 2 --arg n=count --as run
kernel void hello(global int *a, int n) {
    printf("hello %d\\n", a[get_global_id(0)] + n);
    a[2] = 1;
}"""
SETUP = """
import pyopencl as cl
queue = cl.CommandQueue(cl.create_some_context(interactive=False))
source = 'kernel void k(global int *a, long i) { printf("at %ld\\\\n", i); a[i] = 1; }'
k = cl.Kernel(cl.Program(queue.context, source).build(), "k")
buffer = cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, 16)
"""
OVERRUN = "k(queue, (1,), None, buffer, np.int64(4));"
CRASH = "k(queue, (1,), None, None, np.int64(0));"


def shown(cell):
    parts = (o.get("text") or o.get("data", {}).get("text/html") or str(o) for o in cell.outputs)
    return "".join(parts)


def test_each_cell_gets_its_own_output_each_time(execute):
    cells = {
        "load": "%load_ext clpy_runtime\n%reload_ext clpy_runtime\nimport numpy as np",
        "data": "a, count = np.array([1, 2], np.int32), 10",
        "hello": HELLO,
        "hello again": HELLO,
        "result": "print(run.reports[0]['line'])",
        "broken": "%%kernel --global 2 --as run\nkernel void k() { x; }",
        "no result": "print('run' in globals())",
        "no range": "%%kernel\nkernel void k() {}",
        "setup": SETUP,
        "crash": CRASH,
        "crash again": CRASH,
        "on": "%clpy check",
        "overrun": OVERRUN,
        "overrun again": OVERRUN,
        "off": "%clpy check off",
        "unchecked": OVERRUN.replace("(4)", "(3)"),
    }
    notebook = execute(new_notebook(cells=[new_code_cell(each) for each in cells.values()]))
    output = dict(zip(cells, map(shown, notebook.cells), strict=True))
    assert [output[name] for name in ("load", "data", "setup", "on", "off")] == [""] * 5
    for name in "hello", "hello again":
        assert output[name].startswith("hello 11\nhello 12\n")
        assert "<svg" in output[name] and "out-of-bounds write" in output[name]
    assert (output["result"], output["no result"]) == ("4\n", "False\n")
    assert "<source>:2:19: error" in output["broken"]
    assert "required: --global" in output["no range"]
    for name in "crash", "crash again":
        assert "clpy: kernel k " in output[name]
    for name in "overrun", "overrun again":
        assert output[name].count("at 4\n") == output[name].count("[out-of-bounds]") == 1
    assert output["unchecked"] == "at 3\n"
