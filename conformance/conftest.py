"""`pytest conformance --platform NAME`.

Tests run in a pytest-xdist worker, which is replaced when the platform crashes it or hangs.
"""

import contextlib
import faulthandler
import sys

import pytest

from conformance.harness.platforms import OURS, platform_environment

pytest.register_assert_rewrite("conformance.harness.device", "conformance.harness.lab")


def pytest_addoption(parser):
    group = parser.getgroup("conformance")
    group.addoption("--platform", default=OURS, help="part of a name, or a vendors folder")
    group.addoption("--patience", type=float, default=120, help="seconds before a test is a hang")


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config):
    if config.option.numprocesses is None and not hasattr(config, "workerinput"):
        config.option.numprocesses = 1
    config.option.maxworkerrestart = config.option.maxworkerrestart or str(sys.maxsize)


def pytest_configure(config):
    config.addinivalue_line("markers", "rule(section, sentence): what the test shows")
    if not hasattr(config, "workerinput"):
        cleanup = contextlib.ExitStack()
        config.add_cleanup(cleanup.close)
        patch = cleanup.enter_context(pytest.MonkeyPatch.context())
        environment = cleanup.enter_context(platform_environment(config.option.platform))
        environment.setdefault("CLPY_TIER", "best")  # Few of these kernels would ever get hot.
        for name, value in environment.items():
            patch.setenv(name, value)


@pytest.fixture
def lab(request):
    from conformance.harness.lab import Lab

    assert request.node.get_closest_marker("rule"), "a test must state its rule"
    with _watchdog(request.config):
        lab = Lab()
    yield lab
    with _watchdog(request.config):
        lab.close()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    with _watchdog(item.config):
        return (yield)


@contextlib.contextmanager
def _watchdog(config):
    """End the worker if it hangs. A native thread does it, since the platform may hold the GIL."""
    faulthandler.dump_traceback_later(config.option.patience, exit=True, file=2)
    try:
        yield
    finally:
        faulthandler.cancel_dump_traceback_later()
