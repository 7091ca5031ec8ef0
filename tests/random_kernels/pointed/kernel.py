"""Write a pointed kernel statement by statement, then put its text and arguments together."""

import re
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from ..case import SUB_GROUP_SIZE, Case, Local, Pointer
from ..choices import Choices
from ..scalars import INT, INTEGERS, LONG, SIZE_T, UINT, ULONG, Type
from ..source import Statement, braces, dialects, line, render
from .memory import Memory, View, scalar
from .terms import Term, cast, constant, exact, holds, require

_LARGEST_MEMORY = {"global": 1 << 20, "constant": 1 << 15, "local": 1 << 14}
_NOINLINE = "__attribute__((noinline)) "


class Data(NamedTuple):
    """An expression whose value the generator doesn't know."""

    text: str
    type: Type

    def __str__(self):
        return self.text

    def to(self, type):
        """The text of a value of `type` that depends on this one, and is always defined."""
        if self.type.is_float and not type.is_float:
            return Data(f"as_uint((float){self})", UINT).to(type)
        if type.is_float and not self.type.is_float:
            return f"({type.name})(uchar){self}"
        return self.text if type == self.type else f"({type.name}){self}"


def working_type(type):
    """The type in which values of `type` are added and multiplied, with no overflow."""
    return type if type.is_float else ULONG if type.bits == 64 else UINT


class Kernel(Choices):
    def __init__(self, random, launch):
        super().__init__(random)
        self.launch = launch
        self.top = []  # what stands before the kernel
        self.body = []  # of the innermost open block
        self.active = np.ones(launch.items, bool)  # where the next statement runs
        self.sub_group_size = self.pick(*[SUB_GROUP_SIZE] * 10, 4, 4, 16, 16, 32, 64)
        self.views = {}
        self.scalars = {}
        self.ids = {}
        self._definitions = {}
        self._oddness = self.pick(0.1, 0.3, 0.6, 1.2)
        self._define_ids()

    def is_odd(self, probability):
        """Whether to depart from the plain shape here. Many kernels are plain in most places, since
        a pass is fooled only by what it takes for its own shape."""
        return self.chance(probability * self._oddness)

    # Ids and numbers

    def _define(self, name, term):
        types = [each for each in (self._id_type, LONG) if holds(each, term.values)]
        self._definitions[name] = f"const {types[0].name} {name} = {term};"
        self.ids[name] = cast(term, types[0]).named(name)
        return self.ids[name]

    def _define_ids(self):
        launch, self._id_type = self.launch, self.pick(INT, INT, INT, UINT, UINT, SIZE_T, LONG)
        positions = np.indices(launch.global_size[::-1]).reshape(-1, launch.items)[::-1]

        def query(name, axis, values):
            return Term(f"get_{name}({axis})", SIZE_T if axis != "" else UINT, exact(values))

        def linear(coordinates, extents):
            term = coordinates[-1]
            for coordinate, extent in zip(coordinates[-2::-1], extents[-2::-1], strict=True):
                term = term * (cast(extent, term.type)) + coordinate
            return term

        ids, extents = [], []
        for axis, (start, size) in enumerate(zip(launch.offset, launch.global_size, strict=True)):
            id = query("global_id", axis, positions[axis] + start)
            if start:
                id = self._define(f"g{'xyz'[axis]}", id)
                id -= self.pick(start, query("global_offset", axis, start))
            ids.append(self._define("xyz"[axis], id))
            extents.append(self.pick(constant(size), query("global_size", axis, size)))
        self.item = self._define("item", linear(ids, extents))
        self._groups = np.zeros(launch.items, int)
        if launch.local_size is None:
            return
        ids, extents, groups, counts = [], [], [], []
        for axis, (size, whole) in enumerate(
            zip(launch.local_size, launch.global_size, strict=True)
        ):
            group, id = divmod(positions[axis], size)
            ids.append(self._define(f"l{'xyz'[axis]}", query("local_id", axis, id)))
            extents.append(query("local_size", axis, np.minimum(size, whole - group * size)))
            groups.append(query("group_id", axis, group))
            counts.append(query("num_groups", axis, -(-whole // size)))
        places = self._define("place", linear(ids, extents)).values
        self._groups = self._define("group", linear(groups, counts)).values.astype(int)
        self.lane = query("sub_group_local_id", "", places % self.sub_group_size)
        self.sub_group = query("sub_group_id", "", places // self.sub_group_size)

    def number(self, number, literal=0.5):
        """A literal, or an argument of the kernel."""
        term = constant(int(number))
        if self.chance(literal):
            return term
        types = [each for each in INTEGERS if holds(each, number)]
        type = term.type if self.chance(0.7) else self.pick(*types)
        name = self.name("n")
        self.scalars[name] = Term(name, type, term.values)
        return self.scalars[name]

    def reached(self, values):
        """Those of `values` with which the next statement runs."""
        values, active = np.broadcast_arrays(values, self.active)
        return values[active]

    def ends(self, term):
        values = self.reached(term.values)
        values = values if len(values) else term.values
        return values.min(), values.max()

    # Statements

    def emit(self, text):
        self.body.append(line(text))

    def let(self, term):
        name = self.name("i")
        self.emit(f"const {term.type.name} {name} = {term};")
        return term.named(name)

    def variable(self, type, value):
        name = self.name("v")
        self.emit(f"{type.name} {name} = {value};")
        return Data(name, type)

    def mix(self, data):
        """Make the kernel's result depend on `data`."""
        self.emit(f"hash = hash * 31u + {Data(data.text, data.type).to(UINT)};")

    def own_data(self):
        """A value that differs between work-items, and from every other call's."""
        start = self.pick("hash + item", "item", "item * 5u")
        return Data(f"(uint)({start} + {self.random.randrange(1, 200)})", UINT)

    @contextmanager
    def block(self, head="", tail="}", runs=True):
        outer, active, self.body = self.body, self.active, []
        self.active = active & runs
        yield
        outer.append(braces(head, self.body, tail))
        outer[-1].rigid = bool(head)
        self.body, self.active = outer, active

    def when(self, condition):
        return self.block(f"if ({condition})", runs=condition.values != 0)

    def return_if(self, condition):
        self.emit(f"if ({condition}) return;")
        self.active = self.active & (condition.values == 0)

    # Memory

    def buffer(self, element, space="global", known=None):
        element = scalar(element) if isinstance(element, Type) else element
        return self.view(Memory(self.name("buffer"), element, space, known))

    def view(self, memory, element=None, origin=0):
        name = self.name("t" if memory.space == "local" else "a")
        self.views[name] = View(name, memory, element or memory.element, origin)
        memory.end = max(memory.end, origin + 1)
        return self.views[name]

    def touch(self, view, index, mode, offset=0, size=None):
        """Note an access to element `index`, or to `size` bytes from `offset` within it."""
        memory, indices = view.memory, self.reached(index.values)
        require((indices >= 0) & (indices < _LARGEST_MEMORY[memory.space] // view.element.size))
        starts = view.origin + indices.astype(int) * view.element.size + offset
        items = self.reached(np.arange(self.launch.items))
        if len(items) != len(starts):  # the index belongs to a loop that has ended
            raise AssertionError(index.text)
        memory.access(starts, size or view.element.size, items, self._groups[items], mode)

    def at(self, view, index, mode="r", member=None):
        """A member of an element, to be read or written as `mode` says."""
        suffix, type, offset = member or self.pick(*view.element.members)
        self.touch(view, index, mode, offset, type.bits // 8)
        place = f"{view.name}[{index}]" if self.chance(0.9) else f"(*({view.name} + {index}))"
        return Data(place + suffix, type)

    def store(self, view, index, data, member=None):
        place = self.at(view, index, "w", member)
        self.emit(f"{place} = {data.to(place.type)};")

    def update(self, place, data):
        """Combine `data` into `place`, which has been noted as read and written."""
        type = working_type(place.type)
        symbol = self.pick("+", "+", "+", "-", *"^|*" * (not type.is_float))
        self.emit(f"{place} {symbol}= {data.to(type)}{' | 1' * (symbol == '*')};")

    # Functions

    def helper(self, result, parameters, body, stays_call=0.5):
        name = self.name("helper")
        prefix = _NOINLINE if self.chance(stays_call) else self.pick("", "static inline ")
        self.top.append(braces(f"{prefix}{result} {name}({', '.join(parameters)})", body))
        self.top[-1].rigid = True
        return name

    @contextmanager
    def outlined(self):
        """The statements go to a function of their own, which is passed what they use."""
        outer, self.body = self.body, []
        yield
        body, self.body = self.body, outer
        if self.chance(0.5):
            body = self._with_ids(body)
            passed = self.scalars
        else:
            passed = self.scalars | self.ids
        used = _words(body)
        parameters = self._pointers(used)
        parameters |= {n: f"{term.type.name} {n}" for n, term in passed.items() if n in used}
        parameters["hash"] = "uint hash"
        name = self.helper("uint", parameters.values(), body, stays_call=0.7)
        self.top[-1].parts.insert(-1, "    return hash;")
        self.emit(f"hash = {name}({', '.join(parameters)});")

    def _with_ids(self, body):
        """`body`, after the definitions of the ids that it uses. Asking for an id has effects."""
        used = _words(body)
        for name, definition in reversed(self._definitions.items()):
            if name in used:
                body = [line(definition), *body]
                used |= _words(body[:1])
        return body

    def _pointers(self, used):
        """The parameters for the views among `used`, in a function that sees no others."""
        views = [view for view in self.views.values() if view.name in used]
        restricts, parameters = self.chance(0.35), {}
        for name, memory, *_ in views:
            is_alone = sum(view.memory is memory for view in views) == 1
            restrict = "restrict " * (restricts and (is_alone or not memory.is_written))
            parameters[name] = f"{self.pointee(self.views[name])} *{restrict}{name}"
        return parameters

    def pointee(self, view):
        return f"{view.memory.space} {view.element.name}"

    def case(self):
        if "hash" in _words(self.body):
            self.store(self.buffer(UINT), self.item, Data("hash", UINT))
            self.body.insert(0, line("uint hash = 1;"))
        body = self._with_ids(self.body)
        used = _words(body)
        parameters, arguments, buffers, arrays, local_size = [], [], {}, [], 0
        numbers = np.random.default_rng(self.random.getrandbits(32))
        for name, parameter in self._pointers(used).items():
            _, memory, element, origin = self.views[name]
            if memory.space != "local":
                if memory.name not in buffers:
                    buffers[memory.name] = memory.contents(numbers)
                arguments.append(Pointer(memory.name, origin))
                parameter = "const " * (not memory.is_written and self.chance(0.6)) + parameter
            elif self.chance(0.3):
                arguments.append(Local(memory.length * element.size))
            else:
                twin = f"{element.name} *{name} = LOCAL_ARRAY({local_size});"
                arrays.append(
                    line(dialects(f"local {element.name} {name}[{memory.length}];", twin))
                )
                local_size += -(-memory.length * element.size // 128) * 128
                continue
            parameters.append(parameter)
        for name, term in self.scalars.items():
            if name in used:
                parameters.append(f"{term.type.name} {name}")
                arguments.append(term.type.dtype.type(term.values[0]))
        kernel = Statement([f"kernel void test({', '.join(parameters)}) {{", arrays + body, "}"])
        kernel.rigid = True
        size = self.sub_group_size
        if size != SUB_GROUP_SIZE and "get_sub_group_local_id" in _words([*self.top, kernel]):
            kernel.parts.insert(
                0, dialects(f"__attribute__((intel_reqd_sub_group_size({size})))", "")
            )
        statements, used = [kernel], _words([kernel])
        for statement in reversed(self.top):
            if re.search(r"helper\d+|Item\d+", statement.parts[0])[0] in used:
                statements.insert(0, statement)
                used |= _words([statement])
        return Case(
            statements, self.launch, buffers, arguments, "-cl-std=CL3.0", sub_group_size=size
        )


def _words(statements):
    return set(re.findall(r"\w+", render(statements, "opencl")))
