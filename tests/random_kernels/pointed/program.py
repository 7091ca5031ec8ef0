"""Choose the shapes of a pointed kernel, and what stands around each."""

import contextlib

from ..case import GROUP_SIZES, random_launch
from ..choices import Choices
from . import group_shapes, loop_shapes, straight_shapes
from .loops import Loops
from .terms import Rejected, require, unary

# Each shape, and how often it is drawn. Loops cost several times as much to build.
SHAPES = {
    straight_shapes.gathers: 12,
    straight_shapes.planes: 2,
    straight_shapes.scatter: 5,
    straight_shapes.index_table: 3,
    straight_shapes.mirrored: 1,
    straight_shapes.doubling: 1,
    straight_shapes.double_literals: 1,
    straight_shapes.narrowing_store: 5,
    straight_shapes.members: 7,
    straight_shapes.neighbours: 4,
    straight_shapes.stencil: 4,
    straight_shapes.histogram: 2,
    straight_shapes.whole_elements: 2,
    straight_shapes.vector_loads: 2,
    straight_shapes.pixels: 2,
    straight_shapes.strided: 2,
    straight_shapes.relaxed_math: 2,
    straight_shapes.wide_vectors: 2,
    straight_shapes.componentwise: 4,
    loop_shapes.row_walk: 12,
    loop_shapes.pointer_walk: 2,
    loop_shapes.row_update: 2,
    loop_shapes.recurrence: 3,
    loop_shapes.grid_stride: 5,
    loop_shapes.crowded_loop: 3,
    loop_shapes.reset_cursor: 1,
    loop_shapes.accumulator: 8,
    loop_shapes.invariant_load: 2,
    loop_shapes.counter_in_memory: 2,
    loop_shapes.reading_calls: 3,
    loop_shapes.matrix_product: 3,
    loop_shapes.private_array: 3,
    group_shapes.phases: 7,
    group_shapes.chosen_start: 2,
    group_shapes.few_items: 4,
    group_shapes.local_elements: 4,
    group_shapes.collectives: 3,
    group_shapes.tile: 5,
}
_TILE_SIZES = ((4, 4), (8, 4), (8, 8), (16, 4), (16, 8), (5, 6), (2, 16), (32, 4), (16,), (64,))
_TILED = (group_shapes.tile, straight_shapes.stencil, loop_shapes.matrix_product)


def pointed_case(random, shape=None):
    choices = Choices(random)
    shapes = [shape or choices.weighted(SHAPES)]
    if choices.chance(0.08):
        shapes.insert(random.randrange(2), choices.weighted(SHAPES))
    while True:
        with contextlib.suppress(Rejected):
            return _case(random, shapes)


def _needs_group(shape):
    return shape.__module__ == group_shapes.__name__


def _case(random, shapes):
    needs_group = any(map(_needs_group, shapes))
    is_tiled = any(shape in _TILED for shape in shapes) or random.random() < 0.25
    sizes = _TILE_SIZES if is_tiled else GROUP_SIZES
    launch = random_launch(random, has_groups=needs_group or random.random() < 0.65, sizes=sizes)
    require(launch.items >= 16 or random.random() < 0.2)  # fewer hardly fill a vector
    k = Loops(random, launch)
    if not needs_group and k.is_odd(0.2):
        k.return_if(unary("!", k.condition()))
    for shape in shapes:
        outline = k.outlined() if k.is_odd(0.2) else contextlib.nullcontext()
        with k.sometimes(0 if _needs_group(shape) else 0.2), outline:
            shape(k)
    case = k.case()
    require(case.buffers)
    if shapes == [straight_shapes.relaxed_math]:
        case = case._replace(options=f"{case.options} -cl-fast-relaxed-math")
    return case._replace(guards_start=k.chance(0.2))
