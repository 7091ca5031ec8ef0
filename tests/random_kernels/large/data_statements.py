"""Random statements that declare, assign, store and call."""

from ..scalars import INT, INTEGERS, SCALARS, SHORT, UCHAR, UINT, ULONG, USHORT
from ..source import dialects, line
from .arithmetic import Value, cast, coerce, literal
from .expressions import Expressions
from .scope import Array, Vector, variable

TYPE_DEFINITIONS = (
    "typedef struct { uchar tag; uint key; ushort part[3]; ulong wide; } Record;",
    "typedef union { uint word; ushort halves[2]; uchar bytes[4]; } Pun;",
)
COUNTERS = ("atomic_add", "atomic_xor", "atomic_max", "atomic_or")
COUNTER_SLOTS = 8  # for each operation, since different ones don't commute


def mix(value):
    """Make the kernel's result depend on `value`."""
    return line(f"hash = hash * 31u + {cast(value, UINT).text};")


def add_record(scope, name):
    scope.structs.append(name)
    fields = {"tag": UCHAR, "key": UINT, "wide": ULONG}
    scope.variables += [variable(f"{name}.{field}", type) for field, type in fields.items()]
    scope.arrays.append(Array(name + ".part[{}]", USHORT, 3, writable=True))


class DataStatements(Expressions):
    def fitted(self, value, target):
        """The text of `value`, narrowed to the range that `target` promises."""
        if not coerce(value, target.type).within(target.low, target.high):
            value = cast(value, SHORT)
        # Adding zero makes a negative zero positive: fmin and fmax may return either.
        return coerce(value, target.type).text + " + 0.0f" * target.type.is_float

    def assignment(self, scope, target, value=None):
        value = value or (self.uniform(scope) if target.uniform else self.any(scope))
        # A plain assignment to the hash would forget all that came before.
        if target.text == "hash" or (target.type.wraps and self.chance(0.4)):
            if self.chance(0.2):
                return f"{target.text}{self.pick('++', '--')};"
            return f"{target.text} {self.pick('+', '+', '-', '^')}= {cast(value, UINT).text};"
        return f"{target.text} = {self.fitted(value, target)};"

    def assign(self, scope):
        targets = [target for target in scope.variables if scope.converged or not target.uniform]
        return line(self.assignment(scope, self.pick(*targets)))

    def observe(self, scope):
        return mix(self.varying(scope))

    def store(self, scope):
        arrays = [array for array in scope.arrays if array.writable]
        if not arrays:
            return self.assign(scope)
        array, index = self.pick(*arrays), self.subscript(scope)
        if self.chance(0.2):
            guard = self.guard(index, array.length).text
            return line(f"if {guard} {self.assignment(scope, array.element(index))}")
        index = literal(0) if array.length == 1 else self.below(index, array.length)
        return line(self.assignment(scope, array.element(index)))

    def lone_store(self, scope):
        """One work-item stores at an address that is uniform."""
        slot = self.random.randrange(8)
        owner = slot * 37 % self.launch.items
        return line(
            f"if (item == {owner}) {self.assignment(scope, variable(f'lone[{slot}]', UINT))}"
        )

    def grid_stride(self, scope):
        items, index = self.launch.items, self.name("i")
        end = self.random.randint(1, 3 * items)
        inner = scope.nested(converged=False)
        inner.ids.append(Value(index, INT, 0, end - 1, False))
        head = f"for (int {index} = item; {index} < {end}; {index} += {items})"
        return line(f"{head} {self.assignment(inner, variable(f'sweep[{index}]', UINT))}")

    def atomic(self, scope):
        which = self.random.randrange(len(COUNTERS))
        index = self.below(self.subscript(scope), COUNTER_SLOTS).text
        address = f"counters + {which * COUNTER_SLOTS} + {index}"
        if which == 0 and self.chance(0.4):
            return line(f"{self.pick('atomic_inc', 'atomic_dec')}({address});")
        return line(f"{COUNTERS[which]}({address}, {cast(self.any(scope, 1), UINT).text});")

    def invoke(self, scope):
        helpers = [h for h in self.affordable(scope) if scope.converged or not h.has_barriers]
        helpers = [helper for helper in helpers if helper.pure or not scope.pure]
        if not helpers:
            return self.observe(scope)
        helper = self.pick(*helpers)
        if helper.pure:
            return mix(self.call(scope, helper))
        word = self.pick(*self.private_words(scope))
        record = self.pick(*scope.structs) if scope.structs else "(Record){1, 2, {3, 4, 5}, 6}"
        call = self.call(scope, helper, "BUFFERS", f"&{word.text}", record)
        result = self.name("r")
        return line(f"{{ uint {result} = {call.text}; hash ^= {result}; }}")

    def private_words(self, scope):
        return [
            v for v in scope.variables if v.type == UINT and not v.uniform and "«" not in v.text
        ]

    def assign_vector(self, scope):
        if not scope.vectors:
            return self.declare_vector(scope)
        name, element, length = self.pick(*scope.vectors)
        if self.chance(0.6):
            return line(
                f"{name} {self.pick('=', '+=', '^=')} {self.vector(scope, element, length)};"
            )
        a, b = self.random.sample(range(length), 2)
        start = dialects(f"{name}.s{a}{b} =", f"{{ {element.name}2 pair =")
        end = dialects("", f" {name}[{a}] = pair[0]; {name}[{b}] = pair[1]; }}")
        return line(f"{start} {self.vector(scope, element, 2, 1)};{end}")

    def copy_record(self, scope):
        if len(scope.structs) < 2:
            return self.declare_record(scope)
        return line("{} = {};".format(*self.random.sample(scope.structs, 2)))

    def declare(self, scope):
        kinds = {
            self.declare_scalar: 6,
            self.declare_index: 3,
            self.declare_array: 2,
            self.declare_pointer: 2,
            self.declare_vector: 1,
            self.declare_record: 1,
            self.declare_union: 0.5,
        }
        return self.weighted(kinds)(scope)

    def declare_scalar(self, scope):
        uniform = scope.converged and self.chance(0.35)
        target = variable(self.name("u" if uniform else "v"), self.pick(*SCALARS), uniform)
        value = self.fitted(self.uniform(scope) if uniform else self.any(scope, 1), target)
        scope.variables.append(target)
        return line(f"{target.type.name} {target.text} = {value};")

    def declare_index(self, scope):
        name, value = self.name("i"), coerce(self.affine(scope), self.pick(*INTEGERS))
        (scope.ids if value.within(0, 1 << 20) else scope.constants).append(
            value._replace(text=name)
        )
        return line(f"const {value.type.name} {name} = {value.text};")

    def declare_array(self, scope):
        name, type, length = self.name("a"), self.pick(*SCALARS), self.pick(2, 3, 4, 5, 8, 19, 70)
        first = [self.fitted(self.any(scope, 0), variable(name, type)) for _ in range(2)]
        scope.arrays.append(Array(name + "[{}]", type, length, writable=True, pointer=type.name))
        return line(f"{type.name} {name}[{length}] = {{{', '.join(first)}}};")

    def declare_pointer(self, scope):
        name, condition = self.name("p"), self.condition(scope, depth=0)
        if self.chance(0.3):
            a, b = (self.pick(*self.private_words(scope)).text for _ in range(2))
            scope.variables.append(variable(f"(*{name})", UINT))
            return line(f"uint *{name} = {condition.text} ? &{a} : &{b};")
        array = self.pick(*(array for array in scope.arrays if array.pointer))
        half = (array.length + 1) // 2
        a, b = (self.below(self.subscript(scope), half) for _ in range(2))
        address = f"&{array.element(a).text}"
        if self.chance(0.3):
            address = f"{condition.text} ? {address} : &{array.element(b).text}"
        shared = array.shared and a.uniform and b.uniform and condition.uniform
        length = array.length - half + 1
        scope.arrays.append(array._replace(pattern=name + "[{}]", length=length, shared=shared))
        return line(f"{array.pointer} *{name} = {address};")

    def declare_vector(self, scope):
        element, length = self.pick((UINT, 2), (UINT, 3), (UINT, 4), (UCHAR, 4), (USHORT, 8))
        name, value = self.name("w"), self.vector(scope, element, length, 1)
        scope.vectors.append(Vector(name, element, length))
        for lane in self.random.sample(range(length), 2):
            suffix = "xyzw"[lane] if length <= 4 else f"s{lane}"
            scope.variables.append(variable(name + dialects(f".{suffix}", f"[{lane}]"), element))
        return line(f"{element.name}{length} {name} = {value};")

    def declare_record(self, scope):
        name = self.name("s")
        key, part = (cast(self.any(scope, 1), UINT).text for _ in range(2))
        value = f"{{.key = {key}, .part = {{1, {part}}}}}"
        if self.chance(0.3):
            scope.arrays.append(Array(name + "[{}].key", UINT, 3, writable=True))
            add_record(scope, f"{name}[1]")
            return line(f"Record {name}[3] = {{{{7}}, {value}}};")
        add_record(scope, name)
        return line(f"Record {name} = {value};")

    def declare_union(self, scope):
        name, value = self.name("n"), cast(self.any(scope, 1), UINT)
        scope.variables += [variable(f"{name}.word", UINT), variable(f"{name}.halves[1]", USHORT)]
        scope.arrays.append(Array(name + ".bytes[{}]", UCHAR, 4, writable=True))
        return line(f"Pun {name} = {{{value.text}}};")

    def observe_new(self, scope, outer):
        """Mix what `scope` declared beyond `outer` into the result."""
        values = scope.variables[len(outer.variables) :]
        arrays = [array for array in scope.arrays[len(outer.arrays) :] if array.writable]
        values += [self.load(scope, array, self.subscript(scope)) for array in arrays]
        return [mix(value) for value in values if value.text != "hash"]
