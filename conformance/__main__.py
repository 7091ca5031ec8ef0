"""Run the suite on several platforms, and write a matrix of sections by platforms."""

import argparse
import contextlib
import datetime
import io
import json
import re
import shlex
import sys
from pathlib import Path

import pytest
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from conformance.harness.page import render, specification, summary, tally
from conformance.harness.platforms import OURS, describe
from conformance.harness.rules import SECTIONS, heading

HERE = Path(__file__).parent
_QUIET = ("-p", "no:cacheprovider", "-p", "no:faulthandler", "--tb=short")


class Catalogue:
    """A pytest plug-in that lists the tests which have a rule."""

    def __init__(self):
        self.tests = {}

    def pytest_collection_finish(self, session):
        for item in session.items:
            if mark := item.get_closest_marker("rule"):
                section, sentence = mark.args
                self.tests[item.nodeid] = {"section": section, "rule": sentence, "results": {}}


class Recorder:
    """A pytest plug-in that fills in one platform's results."""

    def __init__(self, tests, platform, advance):
        self._tests, self._platform, self._advance = tests, platform, advance

    def pytest_runtest_logreport(self, report):
        if report.nodeid not in self._tests or (report.passed and report.when != "call"):
            return
        results = self._tests[report.nodeid]["results"]
        if self._platform not in results:
            self._advance()
        elif results[self._platform]["outcome"] != "passed":
            return  # the first fault says most
        results[self._platform] = _result(report)


def _result(report):
    if report.passed:
        return {"outcome": "passed", "detail": ""}
    if report.skipped:
        return {"outcome": "skipped", "detail": report.longrepr[2].removeprefix("Skipped: ")}
    if hasattr(report.longrepr, "reprcrash"):
        message = report.longrepr.reprcrash.message.strip().partition("\n")[0]
        return {"outcome": "failed", "detail": re.sub(r"^[\w.]+: ", "", message)[:300]}
    return {"outcome": "crashed", "detail": "The platform ended the process, or hung."}


def _pytest(plugin, *arguments):
    with contextlib.redirect_stdout(io.StringIO()) as output:
        status = pytest.main([str(HERE), *_QUIET, *arguments], [plugin])
    if status not in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED):
        sys.exit(output.getvalue())


def main():
    parser = argparse.ArgumentParser(prog="python -m conformance", description=__doc__)
    parser.add_argument(
        "platforms", nargs="*", default=[OURS], help="each is part of a name, or a vendors folder"
    )
    parser.add_argument("--output", type=Path, default=Path("build/conformance"), metavar="FOLDER")
    parser.add_argument("--pytest", default="", metavar="OPTIONS", help="such as '-k images'")
    options = parser.parse_args()
    extra = shlex.split(options.pytest)
    try:
        platforms = {platform: describe(platform) for platform in options.platforms}
    except LookupError as error:
        parser.error(str(error))
    options.output.mkdir(parents=True, exist_ok=True)

    catalogue = Catalogue()
    _pytest(catalogue, "--collect-only", *extra)
    tests = everything = catalogue.tests
    if extra:
        _pytest(whole := Catalogue(), "--collect-only")
        everything = whole.tests
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    with Progress(*columns, console=Console(file=sys.stderr), redirect_stdout=False) as progress:
        for platform in platforms:
            task = progress.add_task(Path(platform).name, total=len(tests))
            recorder = Recorder(tests, platform, lambda task=task: progress.advance(task))
            _pytest(recorder, f"--platform={platform}", *extra)

    sections = {
        number: {"title": title, "specification": specification(number), "tests": {}}
        for number, title in SECTIONS.items()
    }
    for name, test in tests.items():
        sections[heading(test["section"])]["tests"][name] = test
    matrix = {"platforms": platforms, "sections": {n: s for n, s in sections.items() if s["tests"]}}
    matrix["date"] = datetime.date.today().isoformat()
    if len(tests) < len(everything):
        matrix["subset"] = {"options": options.pytest, "of": len(everything)}
    (options.output / "matrix.json").write_text(json.dumps(matrix, indent=1))
    (options.output / "matrix.html").write_text(render(matrix), encoding="utf-8")
    for platform in platforms:
        print(f"{platform}: {summary(tally(tests.values(), platform))}")
    print(f"Wrote matrix.html and matrix.json in {options.output}")


if __name__ == "__main__":
    main()
