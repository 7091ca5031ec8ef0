"""Each lesson's example runs, and prints what docs/tutorial.md says that it does."""

import re
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
TUTORIAL = (ROOT / "docs/tutorial.md").read_text()
SESSIONS = re.findall(r"```console\n\$ (.*)\n([^`]*)```", TUTORIAL)


@pytest.mark.parametrize(("command", "shown"), SESSIONS, ids=[each for each, _ in SESSIONS])
def test_a_session_is_as_shown(run, command, shown):
    programs = {"python": [sys.executable], "clpy": [sys.executable, "-m", "clpy_runtime._cli"]}
    words = [each for word in command.split() for each in programs.get(word, [word])]
    done = run(*words, cwd=ROOT, status=int("error: data race" in shown))
    printed = (done.stdout + done.stderr).splitlines()
    assert [line for line in shown.splitlines() if line != "..." and line not in printed] == []


def test_every_example_has_a_lesson_and_every_link_a_target():
    examples = {path.name for path in (ROOT / "examples/tutorial").glob("[0-9]*.py")}
    assert examples == {Path(command).name for command, _ in SESSIONS if command.endswith(".py")}
    links = re.findall(r"\]\(([^)#]+)", TUTORIAL)
    assert [link for link in links if not (ROOT / "docs" / link).exists()] == []
