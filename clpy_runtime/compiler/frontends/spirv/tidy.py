"""Give structurised code the shapes that a person would have written, which the passes know best.

Each conditional branch starts as a guard, `if (c) { ...; jump }`, followed by the other way. Every
region has a natural end: leaving its block, or repeating its loop. If both ways reach that end, the
guard becomes an if-else. If only one does, that one goes on in line, and the other is the guard.
A block that nothing leaves early then disappears.
"""

from clpy_runtime.compiler.ir.nodes import (
    I1,
    TRUE,
    Block,
    Construct,
    If,
    Jump,
    Loop,
    Op,
    Region,
    walk,
)

End = tuple[str, Construct]  # the opcode and target of a jump that carries no values

_DEEPEST = 48  # each level looks at all the code inside it, so the depth must be bounded


def tidy(block: Block) -> None:
    _tidy(block.regions[0], ("break", block), 0)


def _jumps(ops: Region, end: End) -> list[Jump]:
    return [op for op in walk(ops) if isinstance(op, Jump) and (op.opcode, op.target) == end]


def _is_guard(branch: If) -> bool:
    (*_, last), (first, *_) = branch.regions
    leaves = isinstance(last, Jump) and last.target is not branch
    stays = isinstance(first, Jump) and first.target is branch
    return leaves and stays and not branch.results


def _tidy(region: Region, end: End | None, depth: int) -> None:
    pending = region[::-1]
    region.clear()
    while pending and depth < _DEEPEST:
        op = pending.pop()
        if isinstance(op, Loop) and not op.params:
            _tidy(op.regions[0], ("continue", op), depth + 1)
        elif isinstance(op, Block) and not op.results:
            _tidy(op.regions[0], ("break", op), depth + 1)
            region += _narrowed(op)
            continue
        elif isinstance(op, If) and _is_guard(op):
            taken = op.regions[0]
            if end and (ending := _jumps(taken, end)):
                other = pending[::-1]
                if also_ending := _jumps(other, end):
                    pending = [Jump(*end, (), op.location)]
                    op.regions[1][:] = other
                    for jump in ending + also_ending:
                        jump.opcode, jump.target = "break", op
                    for arm in op.regions:
                        _tidy(arm, ("break", op), depth + 1)
                    region.append(op)
                    continue
                region.append(Op("xor", (op.args[0], TRUE), (I1,), None, op.location))
                op.args = region[-1].results
                pending, taken[:] = taken[::-1], other
                depth += 1
            _tidy_guarded(taken, depth + 1)
        region.append(op)
    region += pending[::-1]


def _tidy_guarded(region: Region, depth: int) -> None:
    last = region[-1]
    assert isinstance(last, Jump)
    _tidy(region, None if last.args else (last.opcode, last.target), depth)


def _narrowed(block: Block) -> Region:
    """What stands for the block, once all before its first jump has been moved out of it."""
    (inner,), end = block.regions, ("break", block)
    start = next((at for at, op in enumerate(inner) if _jumps([op], end)), 0)
    before, inner[:] = inner[:start], inner[start:]
    is_empty = isinstance(inner[0], Jump) and inner[0].target is block
    return before if is_empty else [*before, block]
