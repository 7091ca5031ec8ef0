"""Shapes with no barrier, and no loop over memory."""

import numpy as np

from ..scalars import (
    DOUBLE,
    FLOAT,
    INT,
    INTEGERS,
    LONG,
    SCALARS,
    SHORT,
    UCHAR,
    UINT,
    ULONG,
    USHORT,
)
from ..source import dialects, line
from .kernel import Data
from .memory import component, scalar, struct, vector
from .ownership import Owned
from .terms import Term, binary, cast


def source(k, type=None):
    """A buffer that is only read."""
    return k.buffer(type or k.pick(*SCALARS))


def any_element(k, scalars=1):
    """A scalar, a vector or a struct."""

    def record():
        same = k.pick(FLOAT, UINT, UCHAR, SHORT, DOUBLE)
        types = [k.pick(same, same, k.pick(*SCALARS)) for _ in range(k.random.randint(2, 6))]
        element, definition = struct(k.name("Item"), types)
        k.top.append(line(definition))
        return element

    def short_vector():
        return vector(k.pick(FLOAT, FLOAT, UINT, INT, UCHAR, USHORT, ULONG), k.pick(2, 4, 4, 8))

    return k.weighted({lambda: scalar(k.pick(*SCALARS)): scalars, record: 1, short_vector: 1})()


def gathers(k):
    """`a[f(id)]`, for any f."""
    for _ in range(k.pick(1, 1, 2)):
        with k.sometimes(0.2):
            index = k.index(k.twisted(k.id(), k.pick(1, 1, 2, 2, 3)))
            k.mix(k.at(k.buffer(any_element(k, scalars=12)), index))


def planes(k):
    """`a[f(id) + p * n]` for several p, where f may be negative."""
    array, size = source(k), k.number(k.pick(50, 64), 0.2)
    index = k.let(cast(k.below(k.twisted(k.id(), 2), 50), INT) - k.pick(0, 0, 20))
    with k.sometimes(0.3):
        for plane in range(1, k.pick(2, 3, 4)):
            k.mix(k.at(array, index + size * plane))


def scatter(k):
    """`a[f(id)] = ...`, for any f that gives each work-item its own element."""
    k.store(k.buffer(any_element(k, scalars=12)), k.owner(), k.own_data())


def index_table(k):
    """`a[next[id]]`, where most of the table counts upwards, or stays the same."""
    items = k.launch.items
    values, is_store = list(range(items)), k.chance(0.35)
    for _ in range(k.pick(0, 1, 2, 5)):
        first, second = k.random.randrange(items), k.random.randrange(items)
        values[first], values[second] = values[second], values[first]
    type = k.pick(INT, INT, UINT, LONG)
    start = k.pick(0, 0, 3, type.high - items // 2 if type is UINT else -5)
    index = k.from_memory([(value + start) % (type.high + 1) for value in values], type)
    index = k.let(cast(index - cast(k.number(start % (type.high + 1)), type), type))
    with k.sometimes(0.4):
        array = k.buffer(any_element(k, scalars=6))
        if is_store:
            k.store(array, k.index(index), k.own_data())
        else:
            k.mix(k.at(array, k.index(index)))


def mirrored(k):
    """An index that a loop reflects back into its range, as at the border of an image."""
    size, name = k.pick(5, 16, 40), k.name("i")
    start = k.let(cast(k.below(k.id(), 64), INT) - k.number(k.pick(0, 2, 9)))
    period = start.values % (2 * size)
    last = k.number(2 * size - 1)
    k.emit(
        f"int {name} = {start}; while ((uint){name} >= {size}u) "
        f"{name} = {name} < 0 ? -{name} - 1 : {last} - {name};"
    )
    k.body[-1].needed = True
    k.mix(k.at(source(k), Term(name, INT, np.minimum(period, 2 * size - 1 - period))))


def doubling(k):
    """`id % s`, where a loop doubles or halves s, which may or may not be a power of two."""
    type, name = k.pick(INT, INT, UINT, LONG, ULONG), k.name("s")
    first, value = k.pick(1, 2, 2, 3), cast(k.twisted(k.id()), type)
    head = k.pick(
        f"{first}; {name} < {k.number(40)}; {name} {k.pick('*= 2', '<<= 1', '*= 4', '*= 3')}",
        f"{first << 5}; {name} > {k.number(0)}; {name} {k.pick('>>= 1', '/= 2')}",
    )
    with k.block(f"for ({type.name} {name} = {head})"):
        k.mix(Data(f"({value} % {name})", type))


def double_literals(k):
    """Floats, and a literal that makes the sum double. Every product is exact there."""
    x, y = (k.at(source(k, FLOAT), k.item) for _ in range(2))
    factor, sign = k.pick("0.5", "2.0", "-0.25", "0x1p-30", "3.0", "0.75"), k.pick(*"+-")
    other = k.pick(y, y, "1.0", "0.1")
    terms = k.random.sample([f"{factor} * {x}", other], 2)
    k.mix(Data(f"(float)({terms[0]} {sign} {terms[1]})", FLOAT))


def narrowing_store(k):
    """`if (local_id == 0) bytes[i] = ints[i]`: a masked store of a value that has lost its top."""
    wide = k.pick(INT, INT, UINT, LONG, ULONG, SHORT, DOUBLE)
    narrow = FLOAT if wide.is_float else k.pick(*(t for t in INTEGERS if t.bits < wide.bits))
    index = k.item if k.chance(0.6) else k.let(k.owner())
    target = k.buffer(narrow)
    if k.chance(0.7):  # the neighbours are part of the buffer
        k.touch(target, index, "r")
    with k.when(k.condition()):
        value = k.at(source(k, wide), index)
        if not wide.is_float and k.chance(0.3):
            value = Data(f"({value} >> {k.random.randrange(1, narrow.bits)})", wide)
        k.store(target, index, value)


def members(k):
    """Loads and stores of adjacent elements and members, in any order and through aliases."""
    element = any_element(k, scalars=2)
    slots = k.pick(2, 3, 4, 5, 8) if len(element.members) == 1 else k.pick(1, 1, 2)
    owned = Owned(k, element, slots, aliasing=0.3, adjacent=0.95)
    other = owned if k.chance(0.6) else Owned(k, element, slots, adjacent=0.95)
    places = [(slot, member) for slot in range(slots) for member in element.members]
    for _ in range(k.pick(1, 2, 2, 3)):
        memory, is_store = k.pick(owned, other), k.chance(0.5)
        start = k.random.randrange(len(places) - 1)
        run = places[start : start + k.pick(2, 3, 4, 4)]
        run += k.random.sample(places, k.pick(0, 0, 1))
        if k.chance(0.3):
            k.random.shuffle(run)
        usual = k.pick(*memory.views)
        for slot, member in run:
            view, index = memory.place(slot, usual if k.chance(0.8) else None)
            member = member if view.element == element else None
            with k.sometimes(0.04):
                if k.chance(0.1):
                    k.update(k.at(view, index, "rw", member), k.own_data())
                elif is_store:
                    k.store(view, index, k.own_data(), member)
                else:
                    k.mix(k.at(view, index, "r", member))


def neighbours(k):
    """`a[f(i)]` beside `a[f(i + 1)]`: they are adjacent unless f wraps or bends."""
    array, centre = source(k), k.id() * k.number(k.pick(1, 1, 2, 3, 4), 0.9)
    centre = k.let(k.twisted(centre, k.pick(0, 1, 1)))
    state = k.random.getrandbits(32)
    ordinary, indices = k.random, []
    for distance in range(k.pick(2, 3, 4)):
        k.random = type(ordinary)(state)  # so each gets the same twist, as far as it can
        indices.append(k.twisted(centre + distance, 1))
    k.random = ordinary
    low = min(k.ends(index)[0] for index in indices)
    least = k.number(low, 0.8)
    for index in indices:
        k.mix(k.at(array, index - least if low else index))


def stencil(k):
    """Clamped or wrapped neighbours in global memory, and perhaps a transposed result."""
    width, height = (*k.launch.global_size, 1)[:2]
    x, y, array = k.ids["x"], k.ids.get("y"), source(k, k.pick(FLOAT, *SCALARS))
    pitch = k.number(width, 0.2)
    for _ in range(k.pick(1, 2, 3)):
        index = k.wrapped_or_clamped(cast(x, INT) + k.pick(-1, 0, 1, 2), width)
        if y:
            index = k.wrapped_or_clamped(cast(y, INT) + k.pick(-1, 0, 0, 1), height) * pitch + index
        k.mix(k.at(array, index))
    if y and width * height == k.launch.items and k.chance(0.4):
        k.store(k.buffer(array.element), x * k.number(height) + y, Data("hash", UINT))


def histogram(k):
    """Atomics on bins that work-items share. Their order doesn't show."""
    bins, operation = k.buffer(UINT), k.pick("add", "add", "xor", "or", "min", "max")
    bins.memory.is_written = True
    for _ in range(k.pick(1, 1, 2)):
        with k.sometimes(0.5):
            index = k.below(k.twisted(k.pick(k.id, k.id, k.small)()), k.pick(1, 4, 64, 300))
            value = k.pick(k.own_data().text, "1u", k.at(source(k), k.item).to(UINT))
            k.emit(f"atomic_{operation}(&{k.at(bins, index)}, {value});")


def whole_elements(k):
    """A struct or vector is copied whole, with a member changed on the way."""
    element = any_element(k, scalars=0)
    if sum(member.type.bits // 8 for member in element.members) != element.size:
        element = vector(UINT, 4)  # a copy need not keep padding
    array, index, copy = k.buffer(element), k.index(k.twisted(k.id())), k.name("s")
    k.touch(array, index, "r")
    k.emit(f"{element.name} {copy} = {array.name}[{index}];")
    suffix, type, _ = k.pick(*element.members)
    k.update(Data(copy + suffix, type), k.own_data())
    array, index = k.buffer(element), k.owner()
    k.touch(array, index, "w")
    k.emit(f"{array.name}[{index}] = {copy};")


def vector_loads(k):
    """`vloadn` and `vstoren`, at addresses that are aligned only as an element is."""
    type, length = k.pick(UINT, UCHAR, USHORT, FLOAT), k.pick(2, 3, 4, 4, 8)
    value = k.name("w")
    for mode, index in (("r", k.index(k.twisted(k.id()))), ("w", k.owner())):
        array, skew = k.buffer(type), k.pick(0, 0, 1, 3)
        k.touch(array, binary(index, "*", length) + skew, mode, size=length * type.bits // 8)
        place = f"{index}, {array.name} + {skew}"
        if mode == "r":
            load = dialects(f"vload{length}(", f"VLOAD({type.name}{length}, {length}, ")
            k.emit(f"{type.name}{length} {value} = {load}{place});")
            k.update(Data(value + component(length - 1), type), k.own_data())
        else:
            k.emit(f"{dialects(f'vstore{length}(', f'VSTORE({length}, ')}{value}, {place});")


def pixels(k):
    """Three bytes from anywhere, the last of a buffer included."""
    array, index = k.buffer(UCHAR), k.let(k.index(k.twisted(k.id(), 3)))
    start = k.let(index * 3 if k.chance(0.7) else index)
    bytes = [k.variable(UCHAR, k.at(array, start + n)) for n in range(3)]
    for each in bytes:
        k.mix(each)


def relaxed_math(k):
    """Sums of positive floats that stay exact under any rewrite that fast math allows."""
    x, y = (k.variable(FLOAT, k.at(source(k, FLOAT), k.index(k.twisted(k.id())))) for _ in "xy")
    power, test = k.variable(FLOAT, f"(float)(1 << (item & {k.pick(0, 3)}))"), k.condition()
    terms = [
        f"{x} / {power}",
        f"{y} / {power}",
        f"{x} / 4.0f",
        f"{y} * 0.0f",
        "0.0f",
        f"1.0f * {x}",
    ]
    terms += [f"({test} ? {a}.0f : {b}.0f) * {y}" for a, b in ((1, 0), (0, 1), (2, 0))]
    k.mix(k.variable(FLOAT, " + ".join(k.random.sample(terms, k.pick(2, 3, 5)))))


def strided(k):
    """`x[i * inc]`, where the stride is an argument and mostly 1."""
    type = k.pick(FLOAT, UINT, UCHAR, ULONG)
    for mode in "rw":
        array = k.buffer(type)
        index = k.item * k.number(k.pick(1, 1, 1, 2, 4), 0) + k.number(k.pick(0, 0, 3))
        if mode == "r":
            k.mix(k.at(array, index))
        else:
            k.store(array, index, k.own_data())


def componentwise(k):
    """The same arithmetic on every component of vectors in memory, with a few exceptions."""
    type, length = k.pick(FLOAT, FLOAT, UINT, UCHAR, UCHAR, ULONG, DOUBLE), k.pick(2, 3, 4, 4, 8)
    name, total = f"{type.name}{length}", k.name("v")

    def place(index, mode):
        array = k.buffer(type)
        k.touch(array, binary(index, "*", length), mode, size=length * type.bits // 8)
        return f"{index}, {array.name}"

    def load(*terms):
        index = k.index(sum(terms, k.item if k.chance(0.6) else k.twisted(k.id())))
        return f"{dialects(f'vload{length}(', f'VLOAD({name}, {length}, ')}{place(index, 'r')})"

    def listed(parts):
        return dialects(f"({name})(", f"({name}){{") + ", ".join(parts) + dialects(")", "}")

    def step(*terms):
        operand = k.pick(
            *[lambda: load(*terms)] * 5,
            lambda: listed([str(k.own_data().to(type))] * length),
            lambda: listed([f"({type.name}){n + 1}" for n in range(length)]),
            lambda: listed([total + component((n + 1) % length) for n in range(length)]),
        )()
        k.emit(f"{total} {k.pick('+=', '-=', '+=' if type.is_float else '^=')} {operand};")
        if k.is_odd(0.25):
            k.mix(Data(total + component(k.random.randrange(length)), type))

    k.emit(f"{name} {total} = {load()};")
    for _ in range(k.pick(0, 1, 2)):
        with k.sometimes(0.2):
            step()
    if k.chance(0.4):
        with k.counted(4, varying=0.15) as j:
            step(j)
            k.perhaps_leave(j, 0.1)
    with k.sometimes(0.3):
        index = k.item if k.chance(0.7) else k.index(k.item * 2 + 1)
        k.emit(
            f"{dialects(f'vstore{length}(', f'VSTORE({length}, ')}{total}, {place(index, 'w')});"
        )


def wide_vectors(k):
    """Hash-like rounds on wide vectors, through small helpers."""
    type, length = k.pick(
        (UINT, 16), (UINT, 16), (UINT, 8), (UINT, 4), (FLOAT, 16), (FLOAT, 8), (ULONG, 4)
    )
    element, turn = vector(type, length), k.random.randrange(1, 31)
    name = element.name
    forms = ["a + b", "a - b", "a + a + b"]
    if not type.is_float:
        forms += [f"(a << {turn} | a >> {type.bits - turn}) + b", "a ^ (b | ~a)", "a * b + 1"]
    swapped = [n ^ k.pick(1, length // 2) for n in range(length)]
    picks = ", ".join(f"b[{n}]" for n in swapped)
    forms.append(
        "a + " + dialects("b.s" + "".join(f"{n:x}" for n in swapped), f"({name}){{{picks}}}")
    )
    by_value = k.helper(name, [f"{name} a", f"{name} b"], [line(f"return {k.pick(*forms)};")], 0.15)
    body = [line(f"{name} a = *p;"), line(f"*p = {k.pick(*forms)};")]
    by_pointer = k.helper("void", [f"{name} *p", f"{name} b"], body, 0.15)
    array, index = k.buffer(element), k.item if k.chance(0.7) else k.index(k.twisted(k.id()))
    k.touch(array, index, "r")
    a, b, scratch = k.name("w"), k.name("w"), k.buffer(element)
    k.emit(f"{name} {a} = {array.name}[{index}], {b} = {a} + {k.own_data().to(type)};")

    def rounds():
        for _ in range(k.pick(1, 2, 4, 6)):
            if k.is_odd(0.2):  # Nothing may move across a store to what is loaded.
                k.touch(scratch, k.item, "rw")
                k.emit(f"{a} += {scratch.name}[item]; {scratch.name}[item] = {b};")
            x, y = k.random.sample([a, b], 2)
            k.emit(k.pick(f"{x} = {by_value}({x}, {y});", f"{by_pointer}(&{x}, {y});"))

    if k.chance(0.3):
        with k.counted(4):
            rounds()
    else:
        with k.sometimes(0.2):
            rounds()
    if k.chance(0.3):
        k.mix(Data(f"({a} + {b}){component(k.random.randrange(length))}", type))
    else:
        k.touch(target := k.buffer(element), k.item, "w")
        k.emit(f"{target.name}[item] = {a} + {b};")
