"""Wherever the compiler runs, the host's settings and its exit are as they would be without it."""

import pytest

pytestmark = pytest.mark.usefixtures("either_place")


def test_a_deep_program_builds_with_no_setting_changed(host):
    script = """
        import _thread, gc
        sys.setrecursionlimit(120)
        threading.stack_size(256 << 10)
        changes = []
        for module, name in (
            (sys, "setrecursionlimit"), (_thread, "stack_size"), (gc, "disable"), (gc, "freeze"),
            (gc, "set_threshold"),
        ):
            setattr(module, name, lambda *_, name=name: changes.append(name))
        print(evaluate("-(" * 900 + "*x + 5" + ")" * 900), evaluate("*x" + " + 1" * 5000), changes)
    """
    assert host(script) == "5 5000 []\n"


def test_other_threads_keep_their_recursion_error_and_the_settings_they_make(host):
    script = """
        import gc, json
        builder = threading.Thread(target=evaluate, args=["*x" + " + 1" * 3000])
        builder.start()
        time.sleep(0.02)
        gc.disable()
        sys.setrecursionlimit(1234)
        while builder.is_alive():
            try:
                json.loads("[" * 300_000)
            except RecursionError:
                time.sleep(0.01)
        print(gc.isenabled(), sys.getrecursionlimit())
    """
    assert host(script) == "False 1234\n"


def test_exit_during_the_first_build(run, builder, monkeypatch):
    monkeypatch.setenv("CLPY_CACHE", "off")
    monkeypatch.setenv("CLPY_TIER", "auto")
    result, _, seconds = run(builder).stdout.split()
    assert result == "42"
    for share in (0.1, 0.6, 0.75, 0.85, 0.95):  # LLVM loads early, and runs late.
        assert run(builder, share * float(seconds)).stderr == ""
