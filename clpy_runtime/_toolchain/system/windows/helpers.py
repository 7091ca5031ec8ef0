"""Windows has no helper processes of ours, so programs are compiled in the host."""

from typing import Protocol

_REASON = "there are no helper processes on Windows"


class Channel(Protocol):
    def send(self, message: bytes) -> None: ...
    def receive(self) -> bytes: ...
    def is_silent_for(self, seconds: float) -> bool: ...
    def branch(self) -> "Channel": ...
    def fork(self) -> "Channel": ...
    def close(self) -> None: ...


def start_helper(native: object, script: str, *arguments: str) -> Channel:
    raise OSError(_REASON)


def preload(path: str) -> None:
    raise OSError(_REASON)


def connect_to_host() -> Channel:
    raise OSError(_REASON)
