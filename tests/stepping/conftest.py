import sys
from pathlib import Path

import pytest


@pytest.fixture
def host(tmp_path):
    """The command that runs a kernel, whose source the runtime gets as a string."""

    def host(source, options="", size="8", group="8", launches=1):
        file = tmp_path / "text"
        file.write_text(source)
        script = Path(__file__).with_name("host.py")
        return [sys.executable, script, file, options, size, group, launches]

    return host
