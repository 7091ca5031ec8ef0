"""gdb steps through kernels, in batch mode, on a program that knows nothing of it."""

import re
import sys

import pytest

FLIP = """\
typedef struct { float4 v; int tag[2]; } Thing;
constant int weights[3] = {7, 8, 9};
int twice(int x) {
    int y = 2 * x;
    return y;
}
int mirrored(local int *tile, int at) {
    int other = 7 - at;
    barrier(CLK_LOCAL_MEM_FENCE);
    return tile[other];
}
kernel void flip(global int *out) {
    local int tile[8];
    int at = get_local_id(1) * 4 + get_local_id(0);
    int index = get_global_id(1) * 8 + get_global_id(0);
    Thing thing = {(float4)(1, 2, 3, at), {index, weights[at % 3]}};
    tile[at] = twice(out[index]);
    barrier(CLK_LOCAL_MEM_FENCE);
    int sum = tile[7 - at];
    for (int i = 0; i < 2; i++) {
        float3 part = thing.v.xyz * (i + 1);
        sum += part.y;
    }
    sum += mirrored(tile, at);
    out[index] = sum;
}
"""


@pytest.fixture
def session(need, run):
    """Runs a script's commands in gdb. The output of each must have the lines that follow it."""
    need("gdb")

    def session(script, program, *flags):
        steps = [step.strip().split("\n") for step in script.split("(gdb) ")[1:]]
        words = [word for command, *_ in steps for word in ("--ex", "echo @@", "--ex", command)]
        clpy = [sys.executable, "-m", "clpy_runtime._cli", "debug", "--batch", *flags]
        process = run(*clpy, *words, "--", *program, status=None)
        outputs = process.stdout.split("@@")[1:]
        for (command, *expected), output in zip(steps, outputs, strict=True):
            for line in expected:
                assert line.strip() in re.sub(r"\s+", " ", output), (command, process.stderr)
        assert "Python Exception" not in process.stderr
        return process

    return session


def test_one_work_item_is_followed_through_calls_and_barriers(session, host):
    script = """
        (gdb) clpy break 17 3,1
        (gdb) run
        at source.cl:17 17 tile[at] = twice(out[index]);
        (gdb) clpy ids
        Kernel flip, work-item (3, 1, 0), which is (3, 1, 0) in work-group (0, 0, 0).
        (gdb) info locals
        at = 7 index = 11 thing = {v = {1, 2, 3, 7}, tag = {11, 8}} weights = {7, 8, 9}
        (gdb) print thing.v.wx
        = {7, 1}
        (gdb) list 3,3
        int twice(int x) {
        (gdb) step
        twice (x=11)
        (gdb) finish
        = 22
        (gdb) next
        18 barrier(CLK_LOCAL_MEM_FENCE);
        (gdb) clpy next
        19 int sum = tile[7 - at];
        (gdb) print tile
        = {0, 2, 4, 6, 16, 18, 20, 22}
        (gdb) print at
        = 7
        (gdb) next 3
        22 sum += part.y;
        (gdb) info locals
        part = {1, 2, 3} i = 0
        (gdb) set var sum = 1000
        (gdb) clpy barrier
        9 barrier(CLK_LOCAL_MEM_FENCE);
        (gdb) clpy next
        10 return tile[other];
        (gdb) up
        24 sum += mirrored(tile, at);
        (gdb) print index
        = 11
        (gdb) clpy barrier
        Work-item (3, 1, 0) and its work-group have ended.
        (gdb) clpy break flip 5,2
        (gdb) continue
        12 kernel void flip(global int *out) {
        (gdb) clpy ids
        work-item (5, 2, 0), which is (1, 0, 0) in work-group (1, 1, 0).
        (gdb) clpy break flip:19 4,2
        (gdb) continue
        (gdb) clpy next
        (gdb) print sum
        = 62
        (gdb) continue
        result: 50 46 42 38 66 62 58 54 18 14 10 1006 34
        exited normally
    """
    session(script, host(FLIP, size="8,4", group="4,2"))


def test_other_work_groups_run_without_stopping(session, host):
    """A stop for each of these work-items would take far longer than a test may."""
    source = "kernel void k(global int *p) {\n p[get_global_id(1) * 2048 + get_global_id(0)]++; }"
    script = """
        (gdb) clpy break 2 2000,1000
        (gdb) run
        (gdb) print p[1000 * 2048 + 2000]
        = 2050000
        (gdb) clpy break 2 (2001, 1001)
        (gdb) continue
        (gdb) clpy ids
        work-item (2001, 1001, 0)
        (gdb) continue
        (gdb) print p[1000 * 2048 + 2000]
        = 2050001
        (gdb) delete 2
        (gdb) continue
        exited normally
    """
    session(script, host(source, size="2048,1024", group="8,8", launches=2))


def test_a_work_item_is_picked_out_of_its_sub_group(session, host):
    source = """kernel void total(global int *out) {
        int mine = 10 * out[get_global_id(0)];
        int all = sub_group_reduce_add(mine);
        out[get_global_id(0)] = all - mine;
    }"""
    script = """
        (gdb) clpy break 3 13
        (gdb) run
        (gdb) print mine
        = 130
        (gdb) clpy next
        (gdb) info locals
        mine = 130 all = 920
    """
    session(script, host(source, "-cl-std=CL3.0", size="16", group="16"))


def test_a_script_can_be_run_again(session, host, tmp_path):
    script = tmp_path / "start"
    script.write_text('#!/bin/sh\nexec "$@"\n')
    script.chmod(0o755)
    steps = """
        (gdb) clpy break twice 3,1
        (gdb) run
        twice (x=11)
        (gdb) run
        twice (x=11)
    """
    session(steps, [script, *host(FLIP, size="8,4", group="4,2")])


def test_the_checkers_first_report_stops_the_program(session, host):
    source = """void put(global int *p, int at) {
        p[at] = 1;
    }
    kernel void shift(global int *out) {
        int unset, next = get_global_id(0) + 1;
        out[next - 1] = unset;
        barrier(CLK_GLOBAL_MEM_FENCE);
        put(out, next);
    }"""
    script = """
        (gdb) run
        Kernel shift, work-item (7, 0, 0)
        at=8) at source.cl:2
        (gdb) up
        8 put(out, next);
        (gdb) continue
        exited with code 01
    """
    process = session(script, host(source), "--check")
    assert "<source>:2:9: error: out-of-bounds write" in process.stderr


def test_plain_gdb_needs_only_the_option(need, run, host, tmp_path):
    need("gdb")
    (tmp_path / "half.h").write_text("int halved(int x) {\n  return x / 2;\n}\n")
    source = (
        '#include "half.h"\nkernel void k(global int *p) { p[get_global_id(0)] = halved(p[9]); }'
    )
    commands = ["set breakpoint pending on", "break half.h:2 if __item.global_id[0] == 5", "run"]
    words = [word for command in commands for word in ("-ex", command)]
    program = host(source, "-g", size="16", group="16")
    output = run("gdb", "-nx", "-batch", *words, "--args", *program, cwd=tmp_path).stdout
    assert "halved (x=9) at half.h:2\n2\t  return x / 2;" in output
