"""Random control-flow graphs, reducible or not, take the same path once they are structured."""

import random

import numpy as np
import pytest

from tests.running import run

ITEMS, STEPS = 32, 30


@pytest.mark.parametrize("seed", range(12))
def test_random_graph(seed):
    generator = random.Random(seed)
    size = generator.randint(2, 12)
    graph = [(generator.randrange(size), generator.randrange(size + 1)) for _ in range(size)]
    nodes = "".join(
        f"n{n}: path = path * 31 + {n}; if (++steps == {STEPS}) goto n{size};"
        f"if (path >> 3 & 1) goto n{taken}; goto n{other};\n"
        for n, (taken, other) in enumerate(graph)
    )
    source = f"""kernel void k(global uint *out) {{
        uint path = get_global_id(0), steps = 0;
        {nodes}
        n{size}: out[get_global_id(0)] = path;
    }}"""

    def walk(path):
        node = 0
        for _ in range(STEPS):
            if node < size:
                path = (path * 31 + node) % 2**32
                node = graph[node][not path >> 3 & 1]
        return path

    out = np.zeros(ITEMS, np.uint32)
    run(source, (ITEMS,), out)
    assert out.tolist() == [walk(item) for item in range(ITEMS)]
