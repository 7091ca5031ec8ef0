"""Helper processes: other Pythons that the host can't see, and that end when it does.

A helper is an orphan, so the host's `wait` and SIGCHLD know nothing of it. It gets two descriptors.
One is a socket for messages. The other is a lifeline: the host holds a record lock on it, and the
helper exits as soon as it can take that lock. Unlike an open descriptor, such a lock is not
inherited by `fork`, so no child of the host keeps a helper alive.
"""

import _signal  # type: ignore[import-not-found]  # `signal` and `socket` are slow to import.
import _socket
import _thread
import contextlib
import fcntl
import os
import struct
import sys

from clpy_runtime._toolchain.system.linux import machine
from clpy_runtime._toolchain.system.linux.services import Extension

_LENGTH = struct.Struct("=Q")
_FIRST_FREE_DESCRIPTOR = 3
_HOSTS_OWN_VARIABLES = (b"LD_PRELOAD", b"LD_AUDIT")  # They bring sanitizers and profilers.


class Channel:
    """Carries messages both ways. Once the other side has gone, its methods raise OSError.

    It takes over the descriptors: the socket, and on the host's side the lifeline.
    """

    def __init__(self, socket: int, *others: int) -> None:
        self._socket = socket
        self._inodes = {each: os.fstat(each).st_ino for each in (socket, *others)}

    def send(self, message: bytes) -> None:
        if not self._owns(self._socket):
            raise BrokenPipeError("the host has closed our socket")
        socket = _socket.socket(fileno=self._socket)
        try:
            socket.setblocking(True)  # The host may have set a default timeout.
            socket.sendall(_LENGTH.pack(len(message)) + message, _socket.MSG_NOSIGNAL)
        finally:
            socket.detach()

    def receive(self) -> bytes:
        return self._read(*_LENGTH.unpack(self._read(_LENGTH.size)))

    def is_silent_for(self, seconds: float) -> bool:
        import select

        return not select.select([self._socket], [], [], seconds)[0]

    def close(self) -> None:
        """In the process that started a helper, this ends it."""
        for descriptor in filter(self._owns, self._inodes):
            os.close(descriptor)
        self._inodes = {}

    def _read(self, size: int) -> bytes:
        pieces = []
        while size:
            if not (piece := os.read(self._socket, min(size, 1 << 18))):
                raise ConnectionError("the other process has gone")
            pieces.append(piece)
            size -= len(piece)
        return b"".join(pieces)

    def _owns(self, descriptor: int) -> bool:
        """A daemon may close every descriptor, and open files of its own under the same numbers."""
        with contextlib.suppress(OSError):
            return os.fstat(descriptor).st_ino == self._inodes.get(descriptor)
        return False


def start_helper(native: Extension, script: str, *arguments: str) -> Channel:
    """Run `script`, which must call `connect_to_host`. Raises OSError if that can't be done."""
    if native.adopts_orphans():
        raise PermissionError("a helper would become a child of this process")
    variables = (item for item in os.environb.items() if item[0] not in _HOSTS_OWN_VARIABLES)
    environment = tuple(b"=".join(item) for item in variables)
    cores = ",".join(map(str, machine.allowed_cores()))
    words = tuple(map(os.fsencode, [*_python_command(), "-c", script, *arguments, cores]))
    ours, theirs = map(_descriptor_of, _socket.socketpair())
    with contextlib.ExitStack() as always, contextlib.ExitStack() as on_failure:
        always.callback(os.close, theirs)
        on_failure.callback(os.close, ours)
        lifeline = _descriptor_of(_socket.socket(_socket.AF_UNIX))
        on_failure.callback(os.close, lifeline)
        fcntl.lockf(lifeline, fcntl.LOCK_EX)
        if not native.start_orphan(words, environment, theirs, lifeline):
            raise OSError("no process can be started")
        on_failure.pop_all()
    return Channel(ours, lifeline)


def connect_to_host() -> Channel:
    """The helper's side of `start_helper`."""
    os.closerange(_FIRST_FREE_DESCRIPTOR, os.sysconf("SC_OPEN_MAX"))
    socket, lifeline = os.dup(0), os.dup(1)
    os.dup2(2, 0)
    os.dup2(2, 1)
    _thread.start_new_thread(_exit_with_host, (lifeline,))
    _signal.pthread_sigmask(_signal.SIG_SETMASK, ())
    with contextlib.suppress(OSError):  # The thread that started us may have been pinned.
        os.sched_setaffinity(0, map(int, sys.argv.pop().split(",")))
    os.chdir("/")  # The host's folder may be on a disk that somebody wants to unmount.
    return Channel(socket)


def preload(path: str) -> None:
    """Load a library without holding the GIL, as `ctypes.CDLL` would."""
    import ctypes

    ctypes.CDLL(None).dlopen(os.fsencode(path), os.RTLD_NOW)


def _exit_with_host(lifeline: int) -> None:
    try:
        fcntl.lockf(lifeline, fcntl.LOCK_EX)
    finally:
        os._exit(0)


def _python_command() -> list[str]:
    """Where Python is embedded, `sys.executable` may name the host program, so it is no use."""
    if getattr(sys, "frozen", False):
        raise FileNotFoundError("a frozen program has no interpreter")
    name = "python{}.{}{}".format(*sys.version_info[:2], sys.abiflags)
    command = [os.path.join(sys.base_exec_prefix, "bin", name), "-I", "-S"]
    if sys.dont_write_bytecode:
        command.append("-B")
    if sys.pycache_prefix:
        command.append(f"-Xpycache_prefix={os.path.abspath(sys.pycache_prefix)}")
    return command


def _descriptor_of(socket: _socket.socket) -> int:
    """Never one of the standard streams' numbers, which are free if the host has closed those."""
    try:
        return fcntl.fcntl(socket, fcntl.F_DUPFD_CLOEXEC, _FIRST_FREE_DESCRIPTOR)
    finally:
        socket.close()
