"""Limits that control groups set, read from a mock of their file system."""

import pytest

from clpy_runtime._toolchain.system.linux import machine


@pytest.fixture
def cgroups(tmp_path, monkeypatch):
    def cgroups(membership, files):
        for name, text in {"membership": membership, **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text + "\n")

    monkeypatch.setattr(machine, "_MEMBERSHIP", str(tmp_path / "membership"))
    monkeypatch.setattr(machine, "_CGROUP_ROOT", str(tmp_path))
    return cgroups


@pytest.mark.parametrize(
    ("membership", "files", "quotas"),
    [
        ("0::/a/b", {"a/cpu.max": "250000 100000", "a/b/cpu.max": "max 100000"}, [3]),
        ("0::/", {"cpu.max": "5000 100000"}, [1]),
        ("3:cpu,x:/a", {"cpu,x/cpu.cfs_quota_us": "40", "cpu,x/cpu.cfs_period_us": "10"}, [4]),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "10"}, []),
    ],
)
def test_core_quotas(cgroups, membership, files, quotas):
    cgroups(membership, files)
    assert list(machine.core_quotas()) == quotas


LIMIT = "memory.limit_in_bytes"


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/", {"memory.max": "1000"}),
        ("0::/a/b", {"a/memory.max": "2000", "a/b/memory.max": "1000", "c/memory.max": "5"}),
        ("0::/a/b", {"a/memory.max": "1000", "a/b/memory.max": "max"}),
        ("4:memory:/a/b\n0::/", {f"memory/{LIMIT}": f"{2**63}", f"memory/a/b/{LIMIT}": "1000"}),
        ("4:memory:/a/b", {f"memory/a/{LIMIT}": "1000", f"memory/a/b/{LIMIT}": f"{2**63}"}),
        ("4:memory:/box/id", {f"memory/{LIMIT}": "1000"}),
        ("4:memory:/box/id/job", {f"memory/{LIMIT}": "2000", f"memory/job/{LIMIT}": "1000"}),
    ],
)
def test_the_tightest_memory_limit_of_any_enclosing_group_counts(cgroups, membership, files):
    cgroups(membership, files)
    assert machine.memory_size() == 1000
