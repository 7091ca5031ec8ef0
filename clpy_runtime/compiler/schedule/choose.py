"""Decide a kernel's schedule: the best candidate, then what was forced, then what is legal."""

from collections.abc import Mapping
from typing import Any

from clpy_runtime.compiler.analysis.call_graph import Node
from clpy_runtime.compiler.analysis.context import PassContext
from clpy_runtime.compiler.contract.abi import Variant
from clpy_runtime.compiler.contract.schedule import Schedule
from clpy_runtime.compiler.passes.loops.interchange import (
    grid_stride_loops,
    interchange_strided_loops,
)
from clpy_runtime.compiler.schedule.candidates import best_candidate
from clpy_runtime.compiler.schedule.legality import find_constraints, made_legal
from clpy_runtime.compiler.schedule.llvm_passes import choose_llvm_pipeline
from clpy_runtime.compiler.schedule.quick import QUICK_LLVM, narrowed
from clpy_runtime.compiler.schedule.size import LARGE_CODE, code_size


def choose_schedule(
    context: PassContext, node: Node, callees: Mapping[str, PassContext], sub_group_size: int
) -> Schedule:
    """`context` has the simplified kernel, and `callees` the functions that stay calls."""
    variant, skipped = context.variant, context.schedule.skipped
    constraints = find_constraints(context, node, sub_group_size)
    schedule = constraints.required_lanes() or best_candidate(context, constraints, callees)
    best_lanes = schedule.lanes
    if variant.quick:
        schedule = narrowed(schedule, context, callees)
    is_narrowed = schedule.lanes != best_lanes
    interleaves = interchange_strided_loops.__name__ not in skipped and bool(
        grid_stride_loops(context.scheduled(schedule))
    )
    # A gather is about as fast as a load for each lane, and far less code.
    gathers = code_size(context, callees, schedule) > LARGE_CODE
    schedule = schedule._replace(interleaved=interleaves, gathers=gathers, skipped=skipped)
    schedule = forced(schedule, variant)
    schedule = made_legal(schedule, constraints, variant)
    if not schedule.llvm:
        schedule = schedule._replace(llvm=choose_llvm_pipeline(schedule, context, callees))
    if variant.quick:
        schedule = schedule._replace(
            llvm=QUICK_LLVM, best_llvm=() if is_narrowed else schedule.llvm
        )
    return schedule


def forced(schedule: Schedule, variant: Variant) -> Schedule:
    decisions: dict[str, Any] = dict(variant.forced)
    return schedule._replace(**decisions)
