"""Helper processes: other Pythons that the host can't see, and that end when it does.

A helper is an orphan, so the host's `wait` and SIGCHLD know nothing of it. It gets two descriptors.
One is a socket for messages. The other is a lifeline: the host holds a record lock on it, and the
helper exits as soon as it can take that lock. Unlike an open descriptor, such a lock is not
inherited by `fork`, so no child of the host keeps a helper alive.

A helper can also be the fork of another, with a socket and a lifeline of its own.
"""

import _signal  # type: ignore[import-not-found]  # `signal` and `socket` are slow to import.
import _socket
import _thread
import contextlib
import fcntl
import os
import struct
import sys
from collections.abc import Callable, Iterator

from clpy_runtime._toolchain.system.linux import machine
from clpy_runtime._toolchain.system.linux.services import Extension

_LENGTH = struct.Struct("=Q")
_TWO_DESCRIPTORS = struct.Struct("=2i")
_FIRST_FREE_DESCRIPTOR = 3
_HOSTS_OWN_VARIABLES = (b"LD_PRELOAD", b"LD_AUDIT")  # They bring sanitizers and profilers.


class Channel:
    """Carries messages both ways. Once the other side has gone, its methods raise OSError.

    It takes over the descriptors: the socket and the lifeline.
    """

    def __init__(self, socket: int, *others: int) -> None:
        self._socket = socket
        self._inodes = {each: os.fstat(each).st_ino for each in (socket, *others)}

    def send(self, message: bytes) -> None:
        with self._as_socket() as socket:
            socket.sendall(_LENGTH.pack(len(message)) + message, _socket.MSG_NOSIGNAL)

    def receive(self) -> bytes:
        return self._read(*_LENGTH.unpack(self._read(_LENGTH.size)))

    def is_silent_for(self, seconds: float) -> bool:
        import select

        return not select.select([self._socket], [], [], seconds)[0]

    def branch(self) -> "Channel":
        """The host's side of `fork`. Its result leads to the new helper."""

        def hand_over(*ends: int) -> None:
            rights = _socket.SOL_SOCKET, _socket.SCM_RIGHTS, _TWO_DESCRIPTORS.pack(*ends)
            with self._as_socket() as socket:
                socket.sendmsg([b"."], [rights], _socket.MSG_NOSIGNAL)

        return _new_channel(hand_over)

    def fork(self) -> "Channel":
        """Returns this channel in the old helper, and a new one in the new helper, if any."""
        with self._as_socket() as socket:
            _, (rights,), _, _ = socket.recvmsg(1, _socket.CMSG_SPACE(_TWO_DESCRIPTORS.size))
        socket, lifeline = _TWO_DESCRIPTORS.unpack(rights[2])
        with contextlib.suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:  # These are earlier forks that have left.
                pass
        with contextlib.suppress(OSError):  # The host sees a failure as a helper that has gone.
            if not os.fork():
                self.close()
                return _helpers_end(socket, lifeline)
        Channel(socket, lifeline).close()
        return self

    def close(self) -> None:
        """In the process that started a helper, this ends it."""
        for descriptor in filter(self._owns, self._inodes):
            os.close(descriptor)
        self._inodes = {}

    @contextlib.contextmanager
    def _as_socket(self) -> Iterator[_socket.socket]:
        if not self._owns(self._socket):
            raise BrokenPipeError("the host has closed our socket")
        socket = _socket.socket(fileno=self._socket)
        try:
            socket.setblocking(True)  # The host may have set a default timeout.
            yield socket
        finally:
            socket.detach()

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

    def start(socket: int, lifeline: int) -> None:
        if not native.start_orphan(words, environment, socket, lifeline):
            raise OSError("no process can be started")

    return _new_channel(start)


def _new_channel(hand_over: Callable[[int, int], None]) -> Channel:
    ours, theirs = map(_descriptor_of, _socket.socketpair())
    with contextlib.ExitStack() as always, contextlib.ExitStack() as on_failure:
        always.callback(os.close, theirs)
        on_failure.callback(os.close, ours)
        lifeline = _descriptor_of(_socket.socket(_socket.AF_UNIX))
        on_failure.callback(os.close, lifeline)
        fcntl.lockf(lifeline, fcntl.LOCK_EX)
        hand_over(theirs, lifeline)
        on_failure.pop_all()
    return Channel(ours, lifeline)


def connect_to_host() -> Channel:
    """The helper's side of `start_helper`."""
    os.closerange(_FIRST_FREE_DESCRIPTOR, os.sysconf("SC_OPEN_MAX"))
    socket, lifeline = os.dup(0), os.dup(1)
    os.dup2(2, 0)
    os.dup2(2, 1)
    channel = _helpers_end(socket, lifeline)
    _signal.pthread_sigmask(_signal.SIG_SETMASK, ())
    with contextlib.suppress(OSError):  # The thread that started us may have been pinned.
        os.sched_setaffinity(0, map(int, sys.argv.pop().split(",")))
    os.chdir("/")  # The host's folder may be on a disk that somebody wants to unmount.
    return channel


def _helpers_end(socket: int, lifeline: int) -> Channel:
    _thread.start_new_thread(_exit_with_host, (lifeline,))
    return Channel(socket, lifeline)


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
