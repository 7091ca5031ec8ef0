"""Put a large kernel together: its buffers, its helper functions and its body."""

import math

import numpy as np

from ..case import Case, Local, Pointer, random_launch
from ..scalars import FLOAT, INT, INTEGERS, SHORT, SIZE_T, UCHAR, UINT, ULONG
from ..source import Statement, braces, line
from .arithmetic import Value, cast
from .control_statements import LOCAL_BARRIER, ControlStatements
from .data_statements import COUNTER_SLOTS, COUNTERS, TYPE_DEFINITIONS, add_record
from .scope import Array, Helper, Jump, Scope, variable

INPUT_LENGTH = 2048


def _linear(coordinates, sizes):
    text = coordinates[-1]
    for coordinate, size in zip(coordinates[-2::-1], sizes[-2::-1], strict=True):
        text = f"({text}) * {size} + {coordinate}"
    return text


def large_case(random):
    uses_groups = random.random() < 0.6
    launch = random_launch(random, has_groups=uses_groups or random.random() < 0.3)
    return Program(random, launch, uses_groups).case()


class Program(ControlStatements):
    def __init__(self, random, launch, uses_groups):
        super().__init__(random, launch)
        self.uses_groups = uses_groups
        self.uses_barriers = uses_groups and self.chance(0.8)
        self.helpers = []
        self.input_type = self.pick(UCHAR, SHORT, FLOAT, ULONG)
        self.outputs = [self.output(f"out{number}") for number in range(2)]
        items = launch.items
        # name: (qualifiers, type, length)
        self.buffers = {
            "words": ("global const", UINT, INPUT_LENGTH),
            "table": (self.pick("constant", "global const"), self.input_type, INPUT_LENGTH),
            "result": ("global", UINT, items),
            "out0": ("global", self.outputs[0].type, max(items, 256) * 4),
            "out1": ("global", self.outputs[1].type, max(items, 256) * 4),
            "sweep": ("global", UINT, 3 * items),
            "lone": ("global", UINT, 8),
            "counters": ("global", UINT, len(COUNTERS) * COUNTER_SLOTS),
            "board": ("global", UINT, launch.groups * launch.group_items),
        }

    def output(self, name):
        """A buffer in which each work-item owns a few elements."""
        items, slots = self.launch.items, self.pick(1, 1, 2, 3, 4)
        turn = self.random.randrange(items)
        owners = ["item", "item", f"({items - 1} - item)", f"((item + {turn}) % {items})"]
        if items <= 256:
            owners.append(f"(uchar)(item + {self.random.randrange(200, 256)})")
        if items % 2 == 0:
            owners += ["(item ^ 1)", f"(item / 2 + item % 2 * {items // 2})"]
        owner = self.pick(*owners)
        index = self.pick(f"{owner} * {slots} + {{}}", f"{{}} * {max(items, 256)} + {owner}")
        type = self.pick(UINT, UINT, INT, UCHAR, SHORT, ULONG, FLOAT)
        return Array(f"{name}[{index}]", type, slots, writable=True)

    def case(self):
        declared = [
            f"{space} {type.name} *{name}" for name, (space, type, _) in self.buffers.items()
        ]
        shared = ["tile", "spare"] * self.uses_barriers
        passed = [*declared[1:], *(f"local uint *{name}" for name in shared)]
        top = [
            *map(line, TYPE_DEFINITIONS),
            line(f"#define BUFFER_PARAMETERS {', '.join(passed)}"),
            line(f"#define BUFFERS {', '.join([*list(self.buffers)[1:], *shared])}"),
            *(self.helper() for _ in range(self.pick(0, 0, 0, 1, 1, 2))),
        ]
        scalars = (self.pick(0, 1, 2, 3, 4, 6), self.random.randint(1, self.launch.items))
        top.append(self.kernel(declared, scalars))
        numbers = np.random.default_rng(self.random.getrandbits(32))
        contents = {}
        for name, (_, type, length) in self.buffers.items():
            limits = variable(name, type)
            drawn = numbers.integers(limits.low, min(limits.high, UINT.high), length, endpoint=True)
            contents[name] = drawn.astype(type.dtype)
        spare = Local(4 * self.launch.group_items)
        arguments = [*map(Pointer, contents), *map(np.int32, scalars), spare]
        options = "-cl-std=CL3.0" * self.launch.ragged
        return Case(top, self.launch, contents, arguments, options)

    def enter(self, *, pure, barriers):
        """The scope at the start of a function, and the declarations of its work-item ids."""
        scope = Scope(converged=not pure, pure=pure, helpers=self.helpers.copy())
        scope.arrays.append(
            Array("words[{}]", UINT, INPUT_LENGTH, False, True, "global const uint")
        )
        if not pure:
            pointer = f"{self.buffers['table'][0]} {self.input_type.name}"
            scope.arrays.append(
                Array("table[{}]", self.input_type, INPUT_LENGTH, False, True, pointer)
            )
            scope.arrays += self.outputs
        if barriers:
            size = self.launch.group_items
            patterns = ["tile[{}]", "tile[{}]", "spare[{}]", f"board[group * {size} + {{}}]"]
            chosen = dict.fromkeys(self.random.sample(patterns, 2))
            scope.tiles = [Array(pattern, UINT, size, shared=True) for pattern in chosen]
        scope.variables.append(variable("hash", UINT))
        return scope, [*self.declare_ids(scope), "uint hash = 1;"]

    def declare_ids(self, scope):
        launch, type = self.launch, self.pick(INT, INT, UINT, SIZE_T)
        type = SIZE_T if launch.offset[0] > SHORT.high else type
        axes = range(len(launch.global_size))

        def calls(function):
            return [f"({type.name})get_{function}({axis})" for axis in axes]

        def define(name, text, low, high, uniform=False):
            (scope.constants if uniform else scope.ids).append(
                Value(name, type, low, high, uniform)
            )
            return f"const {type.name} {name} = {text};"

        starts, sizes = launch.offset, launch.global_size
        for axis in axes:
            end = starts[axis] + sizes[axis] - 1
            yield define("xyz"[axis], f"get_global_id({axis})", starts[axis], end)
        relative = [f"{'xyz'[axis]} - {starts[axis]}".removesuffix(" - 0") for axis in axes]
        if self.chance(0.3):
            relative = [f"{'xyz'[axis]} - {calls('global_offset')[axis]}" for axis in axes]
        extents = self.pick(sizes, calls("global_size"))
        yield define("item", _linear(relative, extents), 0, launch.items - 1)
        if self.uses_groups:
            size, extents = launch.group_items, calls("local_size")
            yield define("column", "get_local_id(0)", 0, launch.local_size[0] - 1)
            yield define("place", _linear(calls("local_id"), extents), 0, size - 1)
            group = _linear(calls("group_id"), calls("num_groups"))
            yield define("group", group, 0, launch.groups - 1, uniform=True)
            least = 1 if launch.ragged else size
            yield define("group_items", " * ".join(extents), least, size, uniform=True)

    def body(self, scope, size, leave):
        """A part in which the group stays together, then one that work-items may leave early."""
        outer = scope.nested()
        statements = [self.declare(scope) for _ in range(self.random.randint(1, 1 + size // 4))]
        together = size * self.pick(2, 3, 4) // 4 if scope.tiles else size * self.pick(0, 2, 4) // 4
        if self.chance(0.4):
            scope.jumps["return"] = Jump(leave, scope.converged)
        statements += self.statements(scope, together)
        scope.converged = False
        scope.jumps["return"] = Jump(leave, False)
        return statements + self.statements(scope, size - together) + self.observe_new(scope, outer)

    def helper(self):
        pure = self.chance(0.35)
        barriers = not pure and self.uses_barriers and self.chance(0.6)
        scope, preamble = self.enter(pure=pure, barriers=barriers)
        scope.converged = barriers  # others may be called by only some of the group
        scope.repeats = 3
        types = tuple(self.pick(*INTEGERS) for _ in range(self.pick(1, 2)))
        parameters = ["global const uint *words"]
        for type in types:
            scope.constants.append(Value(self.name("arg"), type, type.low, type.high, False))
            parameters.append(f"{type.name} {scope.constants[-1].text}")
        if not pure:
            parameters = ["BUFFER_PARAMETERS", "uint *word", "Record record", *parameters]
            scope.variables.append(variable("(*word)", UINT))
            add_record(scope, "record")
        name, result = self.name("helper"), self.pick(UINT, UINT, INT, UCHAR, ULONG)
        leave = f"return hash ^ {cast(self.any(scope, 0), UINT).text};"
        body = self.body(scope, self.random.randint(2, 5), leave)
        cost = 50 * math.prod(helper.cost for helper in self.helpers)
        self.helpers.append(Helper(name, result, types, pure, barriers, cost))
        prefix = self.pick("", "static ", "static inline ", "__attribute__((noinline)) ")
        head = f"{prefix}{result.name} {name}({', '.join(parameters)}) {{"
        return Statement([head, *_indented(preamble), body, "    return hash;", "}"], rigid=True)

    def kernel(self, buffers, scalars):
        scope, preamble = self.enter(pure=False, barriers=self.uses_barriers)
        names = ("few", "many")
        scope.constants += [Value(n, INT, v, v, True) for n, v in zip(names, scalars, strict=True)]
        if self.uses_barriers:
            size, fill = self.launch.group_items, "tile[place] = words[item]; spare[place] = place;"
            if self.launch.ragged:
                fill = f"for (int n = place; n < {size}; n += group_items) tile[n] = spare[n] = n;"
            preamble += [f"«local¦static» uint tile[{size}];", f"{fill} {LOCAL_BARRIER}"]
        body = self.body(scope, self.random.randint(4, 14), "{ result[item] = ~hash; return; }")
        parameters = [*buffers, *(f"int {name}" for name in names), "local uint *spare"]
        kernel = braces(f"kernel void test({', '.join(parameters)})", body)
        kernel.parts[1:1] = _indented(preamble)
        kernel.parts.insert(-1, "    result[item] = hash;")
        kernel.rigid = True
        return kernel


def _indented(lines):
    return ["    " + text for text in lines]
