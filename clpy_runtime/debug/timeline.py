"""Record calls and commands, and turn the records into a timeline in the Chrome trace format.

Every traced process adds lines of JSON to one journal. `clpy trace` reads it when they have ended.
"""

import _thread
import atexit
import itertools
import json
import os
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from clpy_runtime import engine
from clpy_runtime._toolchain.system import files
from clpy_runtime.core.commands import After, Command, Execution
from clpy_runtime.core.observers import Call
from clpy_runtime.core.queue import CommandQueue

JOURNAL_VARIABLE = "_CLPY_TRACE_JOURNAL"

Record = dict[str, Any]

_QUEUE_TRACKS = 1 << 30  # above every thread's id


class Recorder:
    def __init__(self, journal: str) -> None:
        self._journal = files.open_for_appending(journal)
        self._pending: dict[Execution, Record] = {}
        atexit.register(self._write_ended)

    def submitted(
        self, queue: CommandQueue, command: Command, after: After, execution: Execution
    ) -> None:
        """The journal knows an execution by the nanosecond at which it was queued."""
        self._pending[execution] = {
            "command": command.name,
            "queue": queue.number,
            "thread": _thread.get_native_id(),
            "after": [each.queued for each in after],
        }

    def returned(self, call: Call, started: int, details: str) -> None:
        waits = call.blocks or call.name in ("clFinish", "clWaitForEvents")
        self._write(
            call=call.name,
            waits=waits,
            thread=_thread.get_native_id(),
            started=started,
            ended=time.perf_counter_ns(),
            details=details,
        )
        if waits:
            self._write_ended()

    def _write_ended(self) -> None:
        for each in list(self._pending):
            if each.status <= engine.COMPLETE and (record := self._pending.pop(each, None)):
                ended = each.ended or each.queued
                times = {"queued": each.queued, "started": each.started or ended}
                self._write(**record, **times, ended=ended, status=each.status)

    def _write(self, **record: object) -> None:
        os.write(self._journal, json.dumps({"process": os.getpid(), **record}).encode() + b"\n")


def timeline(journal: bytes) -> Record:
    """Each thread and each queue has a track. Arrows lead to a command from what it waited for."""
    records = sorted(map(json.loads, journal.splitlines()), key=lambda record: record["started"])
    return {"traceEvents": list(_Writer(records).events()), "displayTimeUnit": "ms"}


class _Writer:
    def __init__(self, records: list[Record]) -> None:
        self._records = records
        self._origin = records[0]["started"] if records else 0
        self._tracks: dict[tuple[int, int], str] = {}
        self._rows: defaultdict[tuple[int, int], dict[int, int]] = defaultdict(dict)
        self._arrows = itertools.count(1)

    def events(self) -> Iterator[Record]:
        commands = {(r["process"], r["queued"]): r for r in self._records if "command" in r}
        for record in self._records:
            if "call" in record:
                record["track"] = record["thread"]
                self._tracks[record["process"], record["thread"]] = "host thread"
                category = "wait" if record["waits"] else "call"
                yield self._slice(record, record["call"], category, {"call": record["details"]})
            else:
                record["track"] = self._queue_track(record)
                delay = (record["started"] - record["queued"]) / 1000
                details = {"status": record["status"], "microseconds in the queue": delay}
                yield self._slice(record, record["command"], "command", details)
        for (process, _), record in commands.items():
            yield from self._arrow(record["thread"], record["queued"], record)
            for earlier in filter(None, (commands.get((process, n)) for n in record["after"])):
                yield from self._arrow(earlier["track"], earlier["started"], record)
        for (process, track), name in self._tracks.items():
            yield {
                "ph": "M",
                "name": "thread_name",
                "pid": process,
                "tid": track,
                "args": {"name": name},
            }

    def _queue_track(self, record: Record) -> int:
        """Commands that overlap, in a queue that is out of order, go on separate rows."""
        ends = self._rows[record["process"], record["queue"]]
        free = (track for track, end in ends.items() if end <= record["started"])
        track = next(free, _QUEUE_TRACKS + len(self._tracks))
        ends[track] = record["ended"]
        self._tracks[record["process"], track] = f"CommandQueue#{record['queue']}"
        return track

    def _at(self, record: Record, track: int, time: int) -> Record:
        return {"pid": record["process"], "tid": track, "ts": (time - self._origin) / 1000}

    def _slice(
        self, record: Record, name: str, category: str, details: Mapping[str, Any]
    ) -> Record:
        duration = (record["ended"] - record["started"]) / 1000
        start = self._at(record, record["track"], record["started"])
        return {"ph": "X", "name": name, "cat": category, **start, "dur": duration, "args": details}

    def _arrow(self, track: int, time: int, command: Record) -> Iterator[Record]:
        arrow = {"name": "precedes", "cat": "order", "id": next(self._arrows)}
        yield {"ph": "s", **arrow, **self._at(command, track, time)}
        yield {
            "ph": "f",
            "bp": "e",
            **arrow,
            **self._at(command, command["track"], command["started"]),
        }
