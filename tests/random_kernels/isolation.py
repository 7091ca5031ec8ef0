"""Call functions in another process, so that a crash or a hang costs one call."""

import faulthandler
import os
import signal
import subprocess
import sys
import tempfile
from multiprocessing.connection import Connection, Pipe
from pathlib import Path

ROOT = Path(__file__).parents[2]


class WorkerLost(Exception):
    """The worker crashed, or didn't answer in time."""


class Worker:
    """A process that starts at the first call, and again after it is lost."""

    def __init__(self, environment, timeout=120):
        self._environment = environment
        self._timeout = timeout
        self._process = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    def call(self, function, *arguments):
        """`function(*arguments)`. The function, its arguments and its result must pickle."""
        if self._process is None:
            self._start()
        start = os.fstat(self._output.fileno()).st_size
        try:
            self._connection.send((function, arguments))
            if self._connection.poll(self._timeout):
                return self._connection.recv()
            reason = f"no answer within {self._timeout:g} s"
        except (EOFError, OSError):
            status = self._process.wait()
            reason = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        last_words = os.pread(self._output.fileno(), 4000, start).decode(errors="replace")
        self.stop()
        raise WorkerLost(f"{reason}\n{last_words}".strip())

    def stop(self):
        if self._process is not None:
            self._process.kill()
            self._process.wait()
            self._connection.close()
            self._output.close()
            self._process = None

    def _start(self):
        self._connection, theirs = Pipe()
        self._output = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as the process)
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-m", __name__, str(theirs.fileno())],
                cwd=ROOT,
                env=self._environment,
                pass_fds=[theirs.fileno()],
                stdout=self._output,
                stderr=self._output,
            )


def _serve(connection):
    faulthandler.enable(all_threads=False)
    while True:
        function, arguments = connection.recv()
        connection.send(function(*arguments))


if __name__ == "__main__":
    _serve(Connection(int(sys.argv[1])))
