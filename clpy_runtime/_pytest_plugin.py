"""The pytest plug-in: `pytest --clpy-check` fails each test that causes a report.

pytest loads this in every run, so until the option is given it imports nothing of ours.
"""

from collections.abc import Generator, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from clpy_runtime.debug.checking.checker import Checker

_Hook = Generator[None, None, None]


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("clpy", "checks of OpenCL kernels")
    group.addoption("--clpy-check", action="store_true", help="fail a test whose kernels have bugs")
    group.addoption("--clpy-checks", metavar="LIST", help="the same, with only these checks")
    group.addoption("--clpy-suppressions", metavar="FILE", help="the reports to ignore")
    group.addoption(
        "--clpy-no-default-suppressions",
        action="store_true",
        help="also report the known faults of libraries such as PyOpenCL",
    )


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """A conftest.py may already create a context, so this is the time to start."""
    options = early_config.known_args_namespace
    if options.clpy_check or options.clpy_checks:
        stack = ExitStack()
        early_config.add_cleanup(stack.close)
        checking = _checking(
            options.clpy_checks or "all",
            options.clpy_suppressions,
            not options.clpy_no_default_suppressions,
        )
        early_config.pluginmanager.register(_Judge(stack.enter_context(checking)))


@contextmanager
def _checking(checks: str, suppressions: str | None, defaults: bool) -> Iterator["Checker"]:
    import os
    import tempfile
    from pathlib import Path
    from unittest.mock import patch

    from clpy_runtime.debug.checking.checker import Checker
    from clpy_runtime.debug.checking.reporter import Reporter, load_suppressions, parse_checks
    from clpy_runtime.icd.registration import select_alone

    try:
        chosen = parse_checks(checks) - {"leaks"}  # fixtures outlive their tests
        reporter = Reporter(chosen, load_suppressions(suppressions, defaults=defaults))
    except (OSError, ValueError) as error:
        raise pytest.UsageError(str(error)) from None
    # On another platform, every test would pass unchecked.
    with tempfile.TemporaryDirectory(prefix="clpy-") as folder, patch.dict(os.environ):
        select_alone(Path(folder), os.environ)
        checker = Checker(reporter)
        checker.start()
        yield checker
        checker.stop()


class _Judge:
    def __init__(self, checker: "Checker") -> None:
        self._checker = checker

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_setup(self) -> _Hook:
        return (yield from self._judged())

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self) -> _Hook:
        return (yield from self._judged())

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_teardown(self) -> _Hook:
        return (yield from self._judged())

    def _judged(self) -> _Hook:
        try:
            yield
        finally:
            errors = self._checker.settle().errors
        if errors:
            pytest.fail("\n\n".join(error.text() for error in errors), pytrace=False)
