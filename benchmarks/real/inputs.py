"""Files that the programs need. Each function makes one, at the path that it is given."""

import itertools
import shutil
from pathlib import Path
from random import Random


def portable_hashcat(path):
    """An installed hashcat keeps its kernels in the user's home. A copy keeps them beside it."""
    shutil.copy(shutil.which("hashcat"), path)
    for each in Path("/usr/share/hashcat").iterdir():
        target = "/usr/lib/hashcat/modules" if each.name == "modules" else each
        path.with_name(each.name).symlink_to(target)


def clip(path, width=320, height=240, frames=30):
    """Squares of noise that drift across a grey picture."""
    noise = Random(1).randbytes(width * height)
    picture = bytes(noise[y // 4 * width + x // 4] for y in range(height) for x in range(width))
    with path.open("wb") as file:
        file.write(b"YUV4MPEG2 W%d H%d F25:1 Ip A1:1 C420\n" % (width, height))
        for frame in range(frames):
            drift = frame * (width + 2)
            file.write(b"FRAME\n" + picture[drift:] + picture[:drift])
            file.write(b"\x80" * (width * height // 2))


def graph(path, nodes=200_000):
    """Each node's first edge and degree, the source, and then each edge's end and weight."""
    random = Random(1)
    degrees = bytes(random.randint(2, 10) for _ in range(nodes))
    starts, edges = itertools.accumulate(degrees, initial=0), sum(degrees)
    _write(
        path,
        [nodes],
        (f"{start} {degree}" for start, degree in zip(starts, degrees, strict=False)),
        [0, edges],
        (f"{random.randrange(nodes)} 1" for _ in range(edges)),
    )


def mesh(path, cells=38_400):
    """Each cell's area, and for its four faces a neighbour, or 0 at a wall, and a normal."""
    random = Random(1)
    normals = ("0.1 0.1 0.1", "0.1 -0.1 -0.1", "-0.1 0.1 -0.1", "-0.1 -0.1 0.1")

    def face(cell, normal):
        neighbour = (cell + random.randrange(-300, 300)) % cells + 1
        return f"{0 if random.random() < 0.03 else neighbour} {normal}"

    faces = (" ".join(face(cell, each) for each in normals) for cell in range(cells))
    _write(path, [cells], (f"1 {each}" for each in faces))


def chip(cells):
    def uniform(low, high):
        random = Random(low)
        return lambda path: _write(path, (f"{random.uniform(low, high):.6f}" for _ in range(cells)))

    return {"heat": uniform(320, 340), "power": uniform(0, 0.001)}


def points(path, count=30_000, features=34):
    random = Random(1)

    def point(number):
        cluster = random.randrange(3)
        return f"{number} " + " ".join(f"{cluster + random.random():.3f}" for _ in range(features))

    _write(path, map(point, range(count)))


def image(path, width=458, height=502):
    random = Random(1)
    pixels = (random.randrange(40, 220) for _ in range(width * height))
    _write(path, ["P2", f"{width} {height}", 255], pixels)


def _write(path, *parts):
    with path.open("w") as file:
        file.writelines(f"{line}\n" for line in itertools.chain(*parts))
