"""Judge what CLPY_VERIFY has reported in a client's log."""

import re
import tomllib
from pathlib import Path

TRACED = tomllib.loads(Path(__file__).with_name("traced_kernels.toml").read_text())


def verdict(client, log):
    """Whether every difference is in a kernel whose own fault it is, and a summary."""
    reports = re.findall(r"clpy: verify: (kernel (\w+) differs .*)", log)
    skips = log.count("clpy: verify: skipping")
    new = [report for report, kernel in reports if kernel not in TRACED.get(client, {})]
    summary = (
        f"verified: {len(new)} differences, {len(reports) - len(new)} more in traced kernels, "
        f"{skips} kernels skipped"
    )
    return not new, "\n    ".join([summary, *new])
