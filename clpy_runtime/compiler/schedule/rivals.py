"""Schedules that may well beat the chosen one. Only timing them can tell, as `core.tuning` does."""

from clpy_runtime.compiler.contract.abi import Variant
from clpy_runtime.compiler.contract.schedule import Forced, Schedule
from clpy_runtime.compiler.contract.target import Target
from clpy_runtime.compiler.ir.nodes import I32

_MOST_LANES = 64


def rivals(schedule: Schedule, variant: Variant, target: Target) -> tuple[Forced, ...]:
    """The neighbours of `schedule`, likeliest first. Legality may undo what they change."""
    lanes, native = schedule.lanes, target.register_size // I32.size
    widths = [native] if lanes == 1 else [lanes * 2, lanes // 2 if lanes > native else 1]
    most = min(_MOST_LANES, variant.capacity)
    others = [schedule._replace(lanes=width) for width in widths if width <= most]
    if lanes > 1 and 1 not in variant.group_size[:2]:
        others.append(schedule._replace(strips=not schedule.strips))
        others.append(schedule._replace(dimension=int(schedule.dimension == 0)))
    return tuple(as_forced(other, variant) for other in others)


def as_forced(schedule: Schedule, variant: Variant) -> Forced:
    """The decisions in which rivals differ."""
    return (
        ("dimension", schedule.dimension),
        ("flat", 0 < variant.group_size[schedule.dimension] < schedule.columns),
        ("lanes", schedule.lanes),
        ("rows", schedule.rows),
        ("strips", schedule.strips),
    )
