"""The disk cache saves time and never costs correctness, whatever happens to its folder."""

import errno
import os
import resource
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from clpy_runtime._toolchain.system import files
from clpy_runtime.api import *
from clpy_runtime.compiler import driver
from clpy_runtime.core import cache, compilers
from tests.api.world import World

KEY = "a" * 64
JOB = """
import sys
from clpy_runtime.api import *
(device,) = clGetDeviceIDs()
context = clCreateContext(None, [device])
queue = clCreateCommandQueue(context, device)
result = bytearray(1)
buffer = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, None, result)
program = clCreateProgramWithSource(context, "kernel void k(global char *x) { *x = 42; }")
clBuildProgram(program, None, "-DANY")
kernel = clCreateKernel(program, "k")
clSetKernelArg(kernel, 0, buffer)
clEnqueueTask(queue, kernel)
clFinish(queue)
heavy = {"numpy", "llvmlite", "pycparser", "dataclasses", "clpy_runtime.core.compilers"}
print(result[0], "cold" if heavy & sys.modules.keys() else "warm")
"""


@pytest.fixture(autouse=True)
def folder(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.delenv("CLPY_CACHE", raising=False)
    return Path(cache.directory())


@pytest.fixture
def evaluate(monkeypatch):
    """The value of `expression` in a new program, and whether the compiler had to run."""
    world, jobs, run = World(), [], compilers._pool.run
    monkeypatch.setattr(compilers._pool, "run", lambda *job: jobs.append(job) or run(*job))

    def evaluate(expression="7", options=None, prelude=""):
        jobs.clear()
        out = world.buffer(np.int32([0]))
        source = f"{prelude}\nkernel void k(global int *out) {{ *out = {expression}; }}"
        world.launch(world.kernel(source, out, options=options), 1)
        return world.read(out)[0], bool(jobs)

    evaluate.world = world
    yield evaluate
    world.close()


def files_in(folder):
    return [folder / entry.name for entry in cache.entries()]


def test_a_warm_start_loads_no_compiler(run_python):
    assert [run_python(JOB) for _ in range(2)] == ["42 cold\n", "42 warm\n"]


def test_source_and_options_are_part_of_the_key(evaluate):
    assert evaluate("N", "-DN=1") == (1, True)
    assert evaluate("N", "-DN=2") == (2, True)
    assert evaluate("-N", "-DN=2") == (-2, True)
    assert evaluate("N", "-DN=1") == (1, False)


def test_a_hit_gives_back_all_that_the_build_found(evaluate):
    source = """#warning mind the gap
    __attribute__((reqd_work_group_size(2, 1, 1)))
    kernel void k(global const float4 *restrict a, local int *b, short3 c) {}"""
    first, second = (evaluate.world.program(source).executables[0] for _ in range(2))
    assert "mind the gap" in second.facts.log
    assert first.source.seconds and not second.source.seconds
    assert (first.facts, first.binary) == (second.facts, second.binary)


def test_included_files_are_checked_on_every_build(evaluate, tmp_path):
    near, far = tmp_path / "near", tmp_path / "far"
    near.mkdir(), far.mkdir()
    how = "N", f"-I {near} -I {far}", '#include "n.h"'
    (far / "n.h").write_text("#define N 1")
    assert [evaluate(*how), evaluate(*how)] == [(1, True), (1, False)]
    (far / "n.h").write_text("#define N 2")
    assert evaluate(*how) == (2, True)
    (near / "n.h").write_text("#define N 3")
    assert evaluate(*how) == (3, True)


def test_a_relative_include_follows_the_working_directory(evaluate, tmp_path, monkeypatch):
    for value in (1, 2):
        (tmp_path / str(value)).mkdir()
        monkeypatch.chdir(tmp_path / str(value))
        Path("n.h").write_text(f"#define N {value}")
        assert evaluate("N", "-I .", '#include "n.h"')[0] == value


@pytest.mark.parametrize("change", ["cpu", "version", "compiler"])
def test_the_key_covers_the_cpu_and_the_compiler(monkeypatch, tmp_path, change):
    stage = tmp_path / "stage.py"
    stage.write_text("")
    monkeypatch.setattr(cache, "_sources", lambda _: [stage])
    monkeypatch.setattr(cache, "_fingerprint", cache._fingerprint.__wrapped__)
    before = cache.make_key()
    assert cache.make_key() == before
    if change == "cpu":
        monkeypatch.setattr(cache.cpu, "identity", lambda: "another")
    elif change == "version":
        monkeypatch.setattr(cache.clpy_runtime, "__version__", "99")
    else:
        stage.write_text("pass")
    assert cache.make_key() != before


def test_the_fingerprint_sees_the_built_in_library():
    sources = list(cache._sources(os.path.dirname(driver.__file__)))
    assert driver.__file__ in sources
    assert any(path.endswith(".cl") for path in sources)


def test_the_cache_can_be_turned_off(evaluate, monkeypatch, folder):
    monkeypatch.setenv("CLPY_CACHE", "off")
    assert [evaluate(), evaluate()] == [(7, True)] * 2
    assert not folder.exists()


def test_a_failed_build_is_not_remembered(evaluate):
    with pytest.raises(CLError):
        evaluate("oops")
    assert not cache.entries()


def _swap(paths):
    contents = [path.read_bytes() for path in paths]
    for path, content in zip(paths, reversed(contents), strict=True):
        path.write_bytes(content)


def _each(change):
    return lambda paths: [path.write_bytes(change(path.read_bytes())) for path in paths]


DAMAGE = {
    "emptied": _each(lambda data: b""),
    "cut short": _each(lambda data: data[:-1]),
    "one bit": _each(lambda data: data[:-9] + bytes([data[-9] ^ 1]) + data[-8:]),
    "swapped": _swap,
    "pipes": lambda paths: [(path.unlink(), os.mkfifo(path)) for path in paths],
    "links": lambda paths: [path.symlink_to(path.rename(f"{path}.old")) for path in paths],
    "writable by others": lambda paths: [path.chmod(0o666) for path in paths],
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_bad_entry_is_never_used_and_gets_replaced(evaluate, folder, damage):
    evaluate()
    paths = files_in(folder)
    DAMAGE[damage](paths)
    assert [cache.load(path.name) for path in paths] == [None, None]
    assert [evaluate(), evaluate()] == [(7, True), (7, False)]


def test_a_lost_kernel_is_generated_from_the_files_as_they_were_built(evaluate, tmp_path):
    header, world = tmp_path / "n.h", evaluate.world
    header.write_text("#define N 5")
    source = f'#include "{header}"\nkernel void k(global int *out) {{ *out = N; }}'
    world.program(source)
    out = world.buffer(4)
    kernel = world.kernel(source, out)
    header.unlink()
    world.launch(kernel, 1)
    assert world.read(out)[0] == 5


def test_the_cache_is_private_whatever_the_umask(evaluate, folder):
    before = os.umask(0)
    try:
        evaluate()
    finally:
        os.umask(before)
    assert not any(path.stat().st_mode & 0o077 for path in [folder, *folder.iterdir()])


@pytest.mark.parametrize("mode", [0o770, 0o707])
def test_a_folder_that_others_can_write_to_is_not_used(evaluate, folder, mode):
    evaluate()
    folder.chmod(mode)
    before = set(folder.iterdir())
    assert [evaluate(), evaluate("8")] == [(7, True), (8, True)]
    assert set(folder.iterdir()) == before


def test_another_users_cache_is_not_used(evaluate, monkeypatch):
    evaluate()
    somebody_else = os.geteuid() + 1
    monkeypatch.setattr(os, "geteuid", lambda: somebody_else)
    assert evaluate() == (7, True)


def test_a_read_only_disk_serves_what_it_has(evaluate, monkeypatch):
    evaluate()

    def refuse(*_, **__):
        raise OSError(errno.EROFS, "Read-only file system")

    for name in ("utime", "mkdir", "rename", "unlink"):
        monkeypatch.setattr(os, name, refuse)
    monkeypatch.setattr(files.PrivateFolder, "append", refuse)
    assert [evaluate(), evaluate("8")] == [(7, False), (8, True)]


def test_a_file_in_the_folders_place_only_turns_the_cache_off(evaluate, folder):
    folder.write_text("mine")
    assert evaluate() == (7, True)
    assert folder.read_text() == "mine"


def test_a_write_that_runs_out_of_room_leaves_nothing(folder):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, before[1]))
    try:
        cache.store(KEY, bytes(5000))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert folder.exists()
    assert cache.entries() == []


def test_a_process_killed_in_mid_write_harms_nobody(run):
    cache.store(KEY, b"old")
    script = f"""
import os
from clpy_runtime.core import cache, compilers
append = cache.files.PrivateFolder.append
def die_halfway(folder, name, data):
    if name.endswith(".tmp"):
        append(folder, name, data[: len(data) // 2])
        os.kill(os.getpid(), 9)
    return append(folder, name, data)
cache.files.PrivateFolder.append = die_halfway
cache.store("{KEY}", bytes(9999))"""
    run(sys.executable, "-c", script, status=-signal.SIGKILL)
    assert cache.load(KEY) == b"old"
    assert len(cache.entries()) == 2
    cache.clear()
    assert cache.entries() == []


def test_sixteen_processes_share_a_cache_that_is_too_small(monkeypatch):
    monkeypatch.setenv("CLPY_CACHE_MB", "1")
    script = """
import sys
from clpy_runtime.core import cache, compilers
sys.stdin.read()
hits = 0
for number in range(150):
    key, payload = f"{number % 50:064x}", bytes([number % 50]) * 30_000
    found = cache.load(key)
    assert found in (None, payload)
    cache.store(key, payload)
    hits += cache.load(key) == payload
assert hits"""
    command = [sys.executable, "-c", script]
    processes = [subprocess.Popen(command, stdin=subprocess.PIPE) for _ in range(16)]
    for process in processes:
        process.stdin.close()
    assert [process.wait() for process in processes] == [0] * 16
    assert not any(entry.name.endswith(".tmp") for entry in cache.entries())
    assert sum(entry.size for entry in cache.entries()) < 2 << 20


def test_the_least_recently_used_entries_go_first(monkeypatch, folder):
    monkeypatch.setenv("CLPY_CACHE_MB", "1")
    cache.store(KEY, b"often used")
    for number in range(40):
        cache.store(f"{number:064x}", bytes(100_000))
        os.utime(folder / f"{number:064x}", (number, number))
        assert cache.load(KEY) == b"often used"
        assert sum(entry.size for entry in cache.entries()) <= 1 << 20
    assert cache.load(f"{0:064x}") is None
    assert cache.load(f"{39:064x}")


def test_the_command_shows_and_clears_only_our_files(run, folder):
    clpy = sys.executable, "-m", "clpy_runtime._cli", "cache"
    cache.store(KEY, bytes(1 << 20))
    (folder / "notes.txt").write_text("mine")
    assert run(*clpy).stdout == f"{folder}: 1 file, 1.0 of 512 MB\n"
    assert "0 files" in run(*clpy, "clear").stdout
    assert (folder / "notes.txt").exists()
    folder.chmod(0o777)
    assert "chmod 700" in run(*clpy, status=1).stderr
