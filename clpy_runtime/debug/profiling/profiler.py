"""`clpy profile` as an observer. Each launch adds its counts to a journal, which the command sums.

Nothing waits for the end of the process, because Go programs run no exit handlers.
"""

import atexit
import json
import os
from collections.abc import Hashable
from functools import partial
from pathlib import Path
from weakref import WeakValueDictionary

from clpy_runtime._toolchain.system import files
from clpy_runtime.compiler.sanitizer.records import COUNTS
from clpy_runtime.core.commands import Command
from clpy_runtime.core.launch import Launch
from clpy_runtime.core.observers import Observer
from clpy_runtime.core.queue import CommandQueue
from clpy_runtime.debug.checking.launch import CheckedLaunch, Surroundings
from clpy_runtime.debug.checking.outcomes import collect_all
from clpy_runtime.debug.checking.reporter import Reporter
from clpy_runtime.debug.profiling.counter import Counter, Workspace
from clpy_runtime.debug.profiling.profile import Line, Profile

VARIABLE = "_CLPY_PROFILE"  # `clpy profile` sets it to WARP_SIZE:JOURNAL.


def start_from_environment() -> None:
    warp_size, _, journal = os.environ[VARIABLE].partition(":")
    Profiler(int(warp_size), journal).start()
    atexit.register(_finish, os.getpid())


def _finish(pid: int) -> None:
    if os.getpid() == pid:  # A forked child has only copies of its parent's launches.
        collect_all()


class Profiler(Observer):
    def __init__(self, warp_size: int, journal: str) -> None:
        self._warp_size = warp_size
        self._journal = journal
        self._reporter = Reporter(frozenset({"memory"}))  # A skipped access must not go unsaid.
        self._workspaces: WeakValueDictionary[Hashable, Workspace] = WeakValueDictionary()
        self._quoted: set[str] = set()

    def replace(self, queue: CommandQueue, command: Command) -> Command:
        if not isinstance(command, Launch):
            return command
        return self._counted(queue, command, self._workspace(queue))

    def replace_member(self, queue: CommandQueue, launch: Launch) -> Command:
        return self._counted(queue, launch, Workspace(self._warp_size))

    def _counted(self, queue: CommandQueue, launch: Launch, workspace: Workspace) -> Command:
        identity = f"{launch.setup.executable.digest.hex()} {launch.name}"
        counter = Counter(launch.name, workspace, partial(self._write, identity))
        around = Surroundings.unknown(queue.context.heap)
        return CheckedLaunch(launch, frozenset({COUNTS}), around, self._reporter, counter)

    def _workspace(self, queue: CommandQueue) -> Workspace:
        if not queue.in_order:
            return Workspace(self._warp_size)
        workspace = self._workspaces.get(queue) or Workspace(self._warp_size)
        self._workspaces[queue] = workspace
        return workspace

    def _write(self, identity: str, profile: Profile) -> None:
        lines = profile.lines
        if identity in self._quoted:
            lines = [line._replace(text="") for line in lines if line.executions]
        entry = json.dumps([identity, profile.name, profile.is_inexact, lines])
        with open(files.open_for_appending(self._journal), "wb", buffering=0) as file:
            file.write(entry.encode() + b"\n")
        self._quoted.add(identity)


def read_journal(path: Path, warp_size: int) -> list[Profile]:
    profiles: dict[str, Profile] = {}
    with path.open("rb") as entries:
        for identity, name, is_inexact, lines in map(json.loads, entries):
            profile = profiles.setdefault(identity, Profile(name, warp_size, launches=0))
            profile.launches += 1
            profile.is_inexact |= is_inexact
            for line in lines:
                profile.add(Line(*line))
    return list(profiles.values())
