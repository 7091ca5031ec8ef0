"""Outside test suites. Each gives the outcome of every test: passed, skipped or failed."""

import bz2
import collections
import json
import tarfile
import tomllib
from pathlib import Path
from xml.etree import ElementTree

PYOPENCL_VERSION = "2026.1.5"
WRONG_TESTS = tomllib.loads(Path(__file__).with_name("wrong_tests.toml").read_text())


def piglit(workshop):
    results = workshop.folder / "piglit"
    workshop.run("piglit", "piglit", "run", "--overwrite", "-1", "--timeout", "600", "cl", results)
    with bz2.open(results / "results.json.bz2") as file:
        tests = json.load(file)["tests"]
    with workshop.log("piglit").open("a") as log:  # piglit keeps what its tests print.
        log.writelines(f"{name}: {test['err']}\n" for name, test in tests.items() if test["err"])
    outcomes = {"pass": "passed", "skip": "skipped"}
    return {name: outcomes.get(test["result"], "failed") for name, test in tests.items()}


def pyopencl_tests(workshop):
    release, folder = f"pyopencl=={PYOPENCL_VERSION}", workshop.folder
    workshop.install(release, "mako", "scipy", "pytest", "pytest-xdist")
    source = folder / f"pyopencl-{PYOPENCL_VERSION}"
    if not source.exists():
        workshop.pip("download", "--no-deps", "--no-binary=pyopencl", "--dest", folder, release)
        with tarfile.open(f"{source}.tar.gz") as archive:
            archive.extractall(folder, filter="data")
    report = folder / "pyopencl.xml"
    report.unlink(missing_ok=True)
    pytest = [workshop.python, "-m", "pytest", "-vs", "-n1", "--max-worker-restart=99"]
    workshop.run(
        "pyopencl-tests", *pytest, "--durations=20", f"--junitxml={report}", source / "test"
    )
    outcomes = {"failure": "failed", "error": "failed", "skipped": "skipped"}
    return {
        test.get("name"): next((outcomes[e.tag] for e in test if e.tag in outcomes), "passed")
        for test in ElementTree.parse(report).iter("testcase")
    }


def verdict(suite, outcomes):
    """Whether every failure is of a test that is known to be wrong, and the counts."""
    for name, outcome in outcomes.items():
        if outcome == "failed" and name.partition("[")[0] in WRONG_TESTS[suite]:
            outcomes[name] = "wrong themselves"
    failed = [name for name, outcome in outcomes.items() if outcome == "failed"]
    counts = collections.Counter(outcomes.values())
    summary = ", ".join(f"{count} {outcome}" for outcome, count in counts.most_common())
    return counts["passed"] > 0 and not failed, "\n    ".join([summary, *failed])
