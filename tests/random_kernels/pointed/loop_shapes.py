"""Shapes that are a loop."""

from ..scalars import DOUBLE, FLOAT, INT, SCALARS, UCHAR, UINT, ULONG
from ..source import line
from .kernel import Data, working_type
from .memory import component, vector
from .ownership import Owned
from .straight_shapes import any_element, source
from .terms import Term, binary, cast, constant


def _fold(k, total, data):
    """Add `data` to a variable. For integers, the order of the additions shows."""
    scaled = total if total.type.is_float else f"{total} * 3"
    k.emit(f"{total} = {scaled} + {data.to(total.type)};")


def _row(k, length):
    """Where a work-item's row of about `length` elements starts."""
    row = k.below(k.twisted(k.id()), 300) if k.is_odd(0.4) else k.item
    return row * k.number(length + k.pick(0, 0, 1, 5), 0.3)


def row_walk(k):
    """`sum += a[id * n + f(j)]`, where f is nothing, or nearly nothing, or anything."""
    type, most = k.pick(FLOAT, FLOAT, UINT, *SCALARS), k.pick(7, 10, 13, 18)
    total, row = k.variable(working_type(type), 0), _row(k, most)
    with k.counted(most, varying=0.08) as j:
        k.perhaps_leave(j, 0.05)
        column = k.twisted(j, k.pick(0, 0, 0, 1, 1, 1, 1, 2))
        low, high = k.ends(column)
        if high - low > 200:
            column = k.below(column, most)
        index = k.index(k.pick(lambda: row + column, lambda: column + row)())
        with k.sometimes(0.05, j):
            value = k.at(source(k, type), index)
            if k.chance(0.25):
                factor = k.at(source(k, type), k.index(j))
                value = Data(f"({value.to(total.type)} * {factor.to(total.type)})", total.type)
            _fold(k, total, value)
    k.mix(total)


def pointer_walk(k):
    """A row walk by a pointer: to an end, or beside a counter."""
    array, most = source(k, k.pick(FLOAT, UINT, *SCALARS)), k.pick(5, 9, 13)
    type, pointer, trips = array.element.type, k.name("p"), k.trips(most, varying=0.1)
    total, row = k.variable(working_type(type), 0), k.let(_row(k, most))
    start, end = f"{array.name} + {row}", f"{array.name} + {row} + {trips}"
    declaration, steps = f"const {k.pointee(array)} *{pointer}", k.iterations(most)
    count = k.name("j")
    head, place = k.pick(
        (f"for ({declaration} = {start}; {pointer} < {end}; {pointer}++)", f"*{pointer}"),
        (f"for ({declaration} = {start}; {pointer} != {end}; ++{pointer})", f"*{pointer}"),
        (f"for ({declaration} = {end}; {pointer} > {start}; {pointer}--)", f"{pointer}[-1]"),
        (f"{declaration} = {start}; for (int {count} = {trips}; {count}--;)", f"*{pointer}++"),
        (
            f"{declaration} = {end}; for (int {count} = 0; {count} < {trips}; {count}++)",
            f"*--{pointer}",
        ),
    )
    with k.block(head, runs=steps < trips.values):
        k.touch(array, Term("", INT, row.values + steps), "r")
        _fold(k, total, Data(f"({place})", type))
    k.mix(total)


def row_update(k):
    """A walk along a row that the loop also writes, ahead or behind, perhaps through an alias."""
    most = k.pick(6, 10)
    owned = Owned(k, k.pick(FLOAT, UINT, *SCALARS), most + 2, aliasing=0.6, adjacent=0.8)
    with k.loop(0, k.trips(most)) as j:
        value = k.at(*owned.place(j + k.pick(0, 1, 2)))
        if k.chance(0.5):
            k.mix(value)
            value = k.own_data()
        slot = k.pick(j, j + 1, j + 2, k.twisted(j, 1), k.random.randrange(most))
        with k.sometimes(0.15, j):
            k.update(k.at(*owned.place(slot), "rw"), value)


def recurrence(k):
    """`x[j + 1] = f(x[j])`, in either direction, and perhaps with another store in the way."""
    most = k.pick(6, 10)
    space = "local" if "place" in k.ids and k.chance(0.2) else "global"
    type = k.pick(FLOAT, UINT, *SCALARS)
    owned = Owned(k, type, most + 2, aliasing=0.15, space=space)
    for slot in range(most + 2) if space == "local" else ():
        k.store(*owned.place(slot), k.own_data())
    with k.loop(0, k.trips(most)) as j:
        k.perhaps_leave(j)
        load, store = k.pick((0, 1), (0, 1), (0, 1), (1, 0), (0, 2), (1, 1))
        value = k.variable(type, k.at(*owned.place(j + load)))
        k.mix(value)
        if k.is_odd(0.2):
            k.store(*owned.place(k.pick(j + 1, j, 3)), k.own_data())
        k.perhaps_leave(j)
        with k.sometimes(0.1, j):
            k.store(*owned.place(j + store), Data("hash", UINT))
        if k.is_odd(0.2):
            k.mix(k.at(*owned.place(j + load)))


def grid_stride(k):
    """`for (i = id; i < n; i += size)`, or `x[id + j * size]`."""
    items, rounds = k.launch.items, k.pick(2, 3, 5)
    stride = k.number(items, 0.3)
    if len(k.launch.global_size) == 1 and k.chance(0.6):
        stride = cast(Term("get_global_size(0)", ULONG, stride.values), k.item.type)
    end = k.number(k.pick(rounds * items, k.random.randint(0, rounds * items)), 0.2)
    total = k.variable(UINT, 0)

    def body(i):
        value = k.at(source(k), k.index(k.twisted(i, k.is_odd(0.4))))
        if k.chance(0.5):
            _fold(k, total, value)
        else:
            k.update(k.at(k.buffer(any_element(k, scalars=8)), i, "rw"), value)

    if k.chance(0.6):
        with k.loop(k.item, end, stride, downwards=0) as i:
            k.perhaps_leave(i)
            body(i)
    elif k.chance(0.5):
        with k.loop(0, k.number(rounds, 0.3)) as j:
            i = k.let(k.item + j * stride)
            with k.when(binary(i, "<", end) if k.chance(0.6) else constant(1)):
                body(i)
    else:
        with k.loop(0, end, stride, downwards=0) as base, k.when(binary(base + k.item, "<", end)):
            body(base + k.item)
    k.mix(total)


def reset_cursor(k):
    """A variable that each iteration uses up, and then resets to its first value or nearly that."""
    first = k.variable(UINT, k.own_data().to(UINT))
    cursor, total = k.variable(UINT, first), k.variable(UINT, 0)
    with k.counted(4, varying=0.2) as j:
        k.emit(f"{cursor} += {k.at(source(k, UINT), k.index(j))};")
        _fold(k, total, cursor)
        k.perhaps_leave(j, 0.2)
        with k.sometimes(0.2, j):
            k.emit(f"{cursor} = {first}{k.pick('', '', '', ' + 1')};")
    k.mix(total)
    k.mix(cursor)


def crowded_loop(k):
    """More accumulators than there are registers. Some may depend on each other."""
    type, count = k.pick(FLOAT, FLOAT, UINT, UINT, DOUBLE), k.pick(8, 14, 16, 18, 20)
    first, kind = k.variable(type, k.own_data().to(type)), k.pick("scalars", "array", "vector")
    name = k.name("s")
    if kind == "scalars":
        totals = [k.variable(type, f"{first} + {n}") for n in range(count)]
    elif kind == "array":
        k.emit(f"{type.name} {name}[{count}] = {{{', '.join([first.text] * count)}}};")
        totals = [Data(f"{name}[{n}]", type) for n in range(count)]
    else:
        k.emit(
            f"{vector(type, 16).name} {name} = 0; {name} += {first};".replace("= 0", "= «0¦{0}»")
        )
        totals = [Data(name + component(n), type) for n in range(16)]
    weights, flaw = source(k, type), k.pick(*[None] * 4, "chain", "store", "break")
    with k.counted(6, varying=0.05) as j:
        step = k.let(k.index(j))
        k.perhaps_leave(j, flaw == "break")
        for n, total in enumerate(totals):
            if flaw == "chain" and k.chance(0.15):
                k.emit(f"{total} += {k.pick(*totals)};")
            else:
                _fold(k, total, k.at(weights, step + n))
        if flaw == "store":
            k.update(k.at(k.buffer(type), k.item, "rw"), k.pick(*totals))
    for total in totals:
        k.mix(total)


def _interfere(k, view, index, member=None):
    """Read or write a place: plainly, as a volatile, by an atomic, or in a call."""
    mode = k.pick("r", "w", "w", "rw")
    place = k.at(view, index, mode, member)
    type, value = place.type, k.own_data().to(place.type)
    if k.is_odd(0.6) and not view.element.members[0].suffix.startswith("«"):
        pointer = f"{view.memory.space} {type.name} *"
        address = f"({pointer})&{place}"
        if mode == "rw" and type in (INT, UINT):
            k.emit(f"atomic_xor({address}, {value});")
            return
        if mode == "w" and k.chance(0.7):
            setter = k.helper("void", [f"{pointer}p", f"{type.name} x"], [line("*p = x;")], 1)
            k.emit(f"{setter}({address}, {value});")
            return
        if mode == "r" and k.chance(0.7):
            getter = k.helper(type.name, [f"{pointer}p"], [line("return *p;")], 1)
            place = Data(f"{getter}({address})", type)
        else:
            place = Data(f"(*(volatile {pointer}){address})", type)
    if mode == "r":
        k.mix(place)
    elif mode == "w":
        k.emit(f"{place} = {value};")
    else:
        k.update(place, k.own_data())


def accumulator(k):
    """`o[i] += ...` in a loop that may not run, while other accesses may reach the same place."""
    space = "local" if k.launch.local_size and k.chance(0.25) else "global"
    element, slots = any_element(k, scalars=6), k.pick(1, 1, 2, 3, 4)
    owned = Owned(k, element, slots, aliasing=0.45, space=space, adjacent=0.5)
    sums = [(k.random.randrange(slots), k.pick(*element.members)) for _ in range(k.pick(1, 1, 2))]
    members = list(dict.fromkeys(member for _, member in sums))
    main, label = owned.views[0], k.name("done")

    def other_place(j):
        slot = k.pick(k.random.randrange(slots), j, sums[0][0])
        view, index = owned.place(slot, k.pick(owned.views[-1], None))
        return view, index, k.pick(*members) if view.element == element else None

    def body(j):
        for slot, member in sums:
            if k.chance(0.35 if len(owned.views) > 1 else 0.1):
                view, index, part = other_place(j)
                value = k.at(view, index, "r", part)
            else:
                index = k.pick(lambda: j, lambda: j * k.launch.items + k.item, k.id, k.small)()
                value = k.at(source(k, member.type), k.index(index))
            with k.sometimes(0.15, k.pick(j, None)):
                k.update(k.at(*owned.place(slot, main), "rw", member), value)
            k.perhaps_leave(j, 0.08)
            if k.is_odd(0.12):
                k.emit(f"if ({k.condition(k.pick(j, None))}) goto {label};")
        if k.chance(0.35):
            with k.sometimes(0.3, j):
                _interfere(k, *other_place(j))

    starts = [(slot, member) for slot in range(slots) for member in members]
    for slot, member in starts if space == "local" else sums[: k.pick(0, 0, 1)]:
        k.store(*owned.place(slot, main), k.own_data(), member)
    with k.loop(0, k.number(0, 0) if k.chance(0.08) else k.trips(6, varying=0.3)) as outer:
        if k.chance(0.15):
            with k.loop(0, k.trips(3)) as inner:
                body(inner)
        else:
            body(outer)
    k.emit(f"{label}:;")
    for slot, member in sums if space == "local" or k.chance(0.2) else ():
        k.mix(
            k.at(*owned.place(slot), "r", member)
            if len(owned.views) == 1
            else k.at(*owned.place(slot))
        )


def invariant_load(k):
    """A load that is the same in each iteration, unless a store through an alias changes it."""
    owned = Owned(k, k.pick(*SCALARS), k.pick(1, 2, 4), aliasing=0.6, adjacent=0.5)
    with k.loop(0, k.trips(5, varying=0.3)) as j:
        with k.sometimes(0.3, k.pick(j, None)):
            k.mix(k.at(*owned.any_place()))
        with k.sometimes(0.3, j):
            _interfere(k, *owned.place(j))


def counter_in_memory(k):
    """A loop whose test loads, or even stores. It runs once more than the body does."""
    owned = Owned(k, k.pick(INT, UINT, UCHAR, ULONG), 3, aliasing=0.5, adjacent=0.5)
    limit, counter, total = (k.at(*owned.place(slot, owned.views[0]), "rw") for slot in range(3))
    k.emit(f"{limit} = {k.trips(5, varying=0.6)}; {counter} = 0;")
    test = k.pick(f"{counter}++ < {limit}", f"++{counter} <= {limit}", f"{limit}-- != 0")
    with k.block(f"while ({test})"):
        k.update(total, k.own_data())
        if k.chance(0.4):
            k.mix(k.at(*owned.any_place()))
        if k.chance(0.4):
            _interfere(k, *owned.place(2))


def reading_calls(k):
    """Calls that only read. One may stand for another, unless a store comes between them."""
    type = k.pick(*SCALARS)
    owned = Owned(k, type, k.pick(1, 2, 3), aliasing=0.5)
    table, view = source(k, type), owned.views[0]
    parameters = [f"const {k.pointee(view)} *p", "long i"]
    reader = k.helper(type.name, parameters, [line("return p[i];")], stays_call=1)
    if k.chance(0.3):
        reader = k.helper(type.name, parameters, [line(f"return {reader}(p, i);")], stays_call=0.7)
    places = [owned.place(k.random.randrange(owned.slots), view) for _ in range(2)]
    places += [(table, k.number(k.random.randrange(50))), (table, k.item)]
    places = k.random.sample(places, 2)

    def calls():
        for _ in range(k.pick(2, 3)):
            with k.sometimes(0.4):
                array, index = k.pick(*places)
                k.touch(array, index, "r")
                k.mix(Data(f"{reader}({array.name}, {index})", type))
            if k.chance(0.4):
                with k.sometimes(0.3):
                    _interfere(k, *owned.any_place())

    if k.chance(0.6):
        calls()
    else:
        with k.loop(0, k.trips(3, varying=0.5)):
            calls()


def matrix_product(k):
    """`c[y][x] = Σ a[y][j] * b[j][x]`, with any of them transposed. Rows share their loads."""
    type, depth = k.pick(FLOAT, FLOAT, UINT, DOUBLE), k.pick(3, 6, 9)
    sizes, ids = (*k.launch.global_size, 1), [k.ids["x"], k.ids.get("y", constant(0))]
    owned = Owned(k, type, 1)
    with k.when(binary(k.pick(*ids), "<", k.among(ids[0]))) if k.is_odd(0.5) else k.block():
        total = k.at(*owned.place(0), "rw") if k.chance(0.35) else k.variable(type, 0)
        with k.loop(0, k.trips(depth)) as j:
            factors = []
            for id, size in zip(ids, sizes, strict=False):
                column = k.twisted(j, k.is_odd(0.2))
                is_row = k.chance(0.5)
                index = id * k.number(depth) + column if is_row else column * k.number(size) + id
                factors.append(k.at(source(k, type), k.index(index)))
            k.emit(f"{total} += {factors[0]} * {factors[1]};")
        k.mix(total)


def private_array(k):
    """An array that unrolling can move to registers, unless an index is known only at run time."""
    type, length, name = k.pick(UINT, FLOAT, UCHAR, ULONG), k.pick(2, 3, 4, 6), k.name("s")
    k.emit(f"{type.name} {name}[{length}] = {{0}};")
    with k.loop(0, k.number(length, 0.9)) as j:
        value = k.at(source(k, type), k.index(_row(k, length) + j))
        k.emit(f"{name}[{k.below(j, length)}] = {value};")
    with k.loop(0, k.number(length, 0.9)) as j:
        index = k.twisted(j if k.chance(0.7) else j + k.id())
        k.mix(Data(f"{name}[{k.below(index, length)}]", type))
