"""Schedules that may well beat the chosen one. Only timing them can tell, as `core.tuning` does."""

from clpy_runtime.compiler.contract.abi import Variant
from clpy_runtime.compiler.contract.schedule import MOST_LANES, Forced, Schedule
from clpy_runtime.compiler.contract.target import Target
from clpy_runtime.compiler.ir.nodes import I32


def rivals(schedule: Schedule, variant: Variant, target: Target) -> tuple[Forced, ...]:
    """The neighbours of `schedule`, likeliest first. Legality may undo what they change."""
    lanes, native = schedule.lanes, target.register_size // I32.size
    widths = [native] if lanes == 1 else [lanes * 2, lanes // 2 if lanes > native else 1]
    others = [schedule._replace(lanes=width) for width in widths]
    if schedule.interleaved:
        others.append(schedule._replace(interleaved=False))
        others.append(schedule._replace(interleaved=False, lanes=native if lanes == 1 else 1))
    if lanes > 1 and 1 not in variant.group_size[:2]:
        if schedule.rows > 1:
            others.append(schedule._replace(rows=schedule.rows // 2))
        elif variant.divisor(schedule.order[1]) > 1:
            others.append(schedule._replace(rows=2, lanes=2 * lanes))
        others.append(schedule._replace(strips=not schedule.strips))
        others.append(schedule._replace(dimension=int(schedule.dimension == 0), rows=1))
    if lanes > 1 and target.has_gathers:
        others.append(schedule._replace(gathers=not schedule.gathers))
    most = min(MOST_LANES, variant.capacity)
    forms = (as_forced(other, variant) for other in others if other.lanes <= most)
    return tuple(dict.fromkeys(forms))


def as_forced(schedule: Schedule, variant: Variant) -> Forced:
    """The decisions in which rivals differ."""
    return (
        ("dimension", schedule.dimension),
        ("flat", 0 < variant.group_size[schedule.dimension] < schedule.columns),
        ("gathers", schedule.gathers),
        ("interleaved", schedule.interleaved),
        ("lanes", schedule.lanes),
        ("rows", schedule.rows),
        ("strips", schedule.strips),
    )
