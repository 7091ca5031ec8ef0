"""Read a file for `#include`, or for the cache to see that it has not changed."""

import os


def read_file(path: str) -> bytes | None:
    if not os.path.isfile(path):  # a device or a pipe might never end
        return None
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError:
        return None
