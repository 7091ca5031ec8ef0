"""What a pass is given: the facts about the build, and the analyses of one function."""

import copy
import itertools
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import NamedTuple

from clpy_runtime.compiler.analysis.addresses import LaneSteps
from clpy_runtime.compiler.analysis.aliasing import Aliasing
from clpy_runtime.compiler.analysis.escape import PrivatePointers
from clpy_runtime.compiler.analysis.loops import LoopInfo
from clpy_runtime.compiler.analysis.structure import Structure
from clpy_runtime.compiler.analysis.summaries import Summary
from clpy_runtime.compiler.analysis.uniformity import Uniformity, varies_along, varies_in_group
from clpy_runtime.compiler.contract.abi import Variant
from clpy_runtime.compiler.contract.schedule import Schedule
from clpy_runtime.compiler.contract.target import Target
from clpy_runtime.compiler.ir.nodes import Function


class Setting(NamedTuple):
    """What a function is being compiled for."""

    variant: Variant
    target: Target
    schedule: Schedule = Schedule()  # The scalar passes run before it is chosen.
    varying: tuple[bool, ...] = ()  # Which parameters differ between the lanes.
    masked: bool = False  # The function may be called with some lanes switched off.
    summaries: Mapping[str, Summary] = {}  # of the functions that stay calls


class PassContext:
    """Each analysis is made on first use. The manager starts a new context after any change."""

    def __init__(self, function: Function, setting: Setting) -> None:
        self.function = function
        self.setting = setting
        self.variant = setting.variant
        self.target = setting.target
        self.schedule = setting.schedule
        self._steps: dict[int, LaneSteps] = {}

    def scheduled(self, schedule: Schedule) -> "PassContext":
        """The same function, with its analyses, once its schedule is known."""
        context = copy.copy(self)
        context.setting, context.schedule = self.setting._replace(schedule=schedule), schedule
        return context

    @cached_property
    def structure(self) -> Structure:
        return Structure(self.function)

    @cached_property
    def private_pointers(self) -> PrivatePointers:
        return PrivatePointers(self.function)

    @cached_property
    def loops(self) -> list[LoopInfo]:
        """Outer loops come before inner ones."""
        return [LoopInfo(loop, self.structure) for loop in self.structure.loops]

    @cached_property
    def aliasing(self) -> Aliasing:
        return Aliasing(self.structure)

    @cached_property
    def group_uniformity(self) -> Uniformity:
        return Uniformity(self.structure, varies_in_group)

    def steps_along(self, dimension: int) -> LaneSteps:
        if dimension not in self._steps:
            params = itertools.compress(self.function.params, self.setting.varying)
            uniformity = Uniformity(self.structure, varies_along(dimension), params)
            self._steps[dimension] = LaneSteps(uniformity)
        return self._steps[dimension]

    @property
    def lane_steps(self) -> LaneSteps:
        return self.steps_along(self.schedule.dimension)

    @property
    def lane_uniformity(self) -> Uniformity:
        return self.lane_steps.uniformity


# A pass returns the function that it made or edited, or None if it changed nothing.
Pass = Callable[[Function, PassContext], Function | None]
