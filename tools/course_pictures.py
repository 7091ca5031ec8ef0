"""Draw the course's pictures: `python -m tools.course_pictures`.

A lesson's picture is that of its first `%%kernel` cell. A title such as "2 steps" on the image
keeps only the first steps. The pictures of the host's lessons are edited directly.
"""

import argparse
import re
import shlex
from pathlib import Path

from clpy_runtime.debug.pictures.drawing import as_svg
from clpy_runtime.debug.recording import Recorder
from clpy_runtime.lab._flags import add_flags, launch_by_flags

COURSE = Path(__file__).parents[1] / "docs/course"
LESSONS = sorted(COURSE.glob("[0-9]*.md"))


def pictures():
    """Yields each one's path, and what it should hold."""
    parser = argparse.ArgumentParser()
    add_flags(parser)
    for lesson in LESSONS:
        text = lesson.read_text(encoding="utf-8")
        if cell := re.search(r"^%%kernel (.*?)(\n.*?)```", text, re.DOTALL | re.MULTILINE):
            flags = parser.parse_args(shlex.split(cell[1].removesuffix("--as run")))
            run = launch_by_flags(cell[2], flags, Recorder(True, flags.warp), {})
            path, steps = re.search(r'\((pictures/\S+\.svg)(?: "(\d+) steps")?\)', text).groups()
            yield COURSE / path, as_svg(run._scene(), slice(steps and int(steps)))


if __name__ == "__main__":
    for path, svg in pictures():
        path.write_text(svg, encoding="utf-8")
