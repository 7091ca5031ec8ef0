"""A kernel as a tree of statements, which prints as OpenCL C or as its C twin."""

import re
from dataclasses import dataclass


def dialects(opencl, c):
    """Text that differs between the kernel and its C twin. It must not nest."""
    return f"«{opencl}¦{c}»"


@dataclass(eq=False)
class Statement:
    """Lines of text and lists of inner statements. Deleting any statement keeps a kernel valid,
    or else stops it from compiling."""

    parts: list
    rigid: bool = False  # its inner statements are valid only inside it
    needed: bool = False  # without it there may be a race that the twin can't see

    @property
    def bodies(self):
        return [part for part in self.parts if isinstance(part, list)]


def line(text):
    return Statement([text])


def render(statements, language):
    """The text of `statements` in "opencl" or "c"."""

    def lines(statements, indent):
        for statement in statements:
            for part in statement.parts:
                if isinstance(part, list):
                    yield from lines(part, indent + "    ")
                else:
                    yield indent + part

    side = 1 if language == "opencl" else 2
    return re.sub("«(.*?)¦(.*?)»", lambda both: both[side], "\n".join(lines(statements, ""))) + "\n"


def braces(head, body, tail="}"):
    return Statement([f"{head} {{".lstrip(), body, tail])
