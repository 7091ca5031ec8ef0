"""Shapes in which work-items share memory or values. The whole work-group must reach them."""

import contextlib
from typing import NamedTuple

import numpy as np

from ..scalars import FLOAT, INT, SCALARS, SHORT, UCHAR, UINT, ULONG, USHORT
from ..source import dialects
from .indices import attempt
from .kernel import Data
from .memory import vector
from .straight_shapes import any_element, source
from .terms import Term, binary, cast, require, unary

_FENCES = "CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE"


class Team(NamedTuple):
    """A work-group or a sub-group."""

    kind: str  # as the names of its functions begin
    member: Term  # a work-item's number in its team
    in_group: Term | None  # the team's number in its work-group
    in_range: Term  # and in the whole launch
    size: int  # at most


def _team(k, sub_groups=0.5):
    group, items = k.ids["group"], k.launch.group_items
    if not k.chance(sub_groups):
        return Team("work_group", k.ids["place"], None, group, items)
    lane = k.let(cast(k.lane, k.pick(INT, INT, UINT)))
    number = group * -(-items // k.sub_group_size) + k.sub_group
    return Team("sub_group", lane, k.sub_group, number, k.sub_group_size)


@contextlib.contextmanager
def _together(k, team, loops=0.15):
    """Perhaps a branch or a loop that each team takes as one."""
    if k.chance(0.12):
        with k.when(k.comparison(team.in_range)):
            yield
    elif k.chance(loops):
        with k.loop(0, k.pick(k.number(2), binary(team.in_range, "%", 3))):
            yield
    else:
        yield


def _barrier(k, team, memory):
    k.emit(f"{team.kind}_barrier({_FENCES});")
    k.body[-1].needed = True
    memory.pass_barrier()


def phases(k):
    """Loads and stores of neighbours' elements, which only the barriers between them order."""
    team, slots = _team(k, 0.6), k.pick(1, 2, 2, 3, 4)
    array = k.buffer(k.pick(*SCALARS), k.pick("global", "local"))
    length, memory = (team.size + 2) * slots, array.memory
    number = team.in_range if memory.space == "global" else team.in_group
    mine = team.member * slots
    start = k.let(number * length) if number else None
    mine = k.let(start + mine if start else mine)

    def any_index(shift):
        if k.chance(0.85):
            return mine + (shift + k.random.randrange(slots))
        index = k.below(k.twisted(team.member, 1), length)
        return start + index if start else index

    for slot in range(slots if memory.space == "local" or k.chance(0.5) else 0):
        k.store(array, mine + slot, k.own_data())
    _barrier(k, team, memory)
    with _together(k, team, loops=0.35):
        for _ in range(k.pick(1, 2, 3)):
            shift, mode = (
                k.pick(0, 1, slots, slots, slots + 1),
                k.pick("r", "r", "w", "w", "w", "rw"),
            )
            for _ in range(k.random.randint(1, slots)):
                place = attempt(lambda s=shift, mode=mode: k.at(array, any_index(s), mode))
                if mode == "rw":
                    k.update(place, k.own_data())
                elif mode == "w":
                    k.emit(f"{place} = {k.own_data().to(place.type)};")
                else:
                    k.mix(place)
            _barrier(k, team, memory)
    for slot in range(slots if memory.space == "local" else 0):
        k.mix(k.at(array, mine + slot))


def chosen_start(k):
    """An index that crosses barriers, from a start that the group chose by a branch or loaded."""
    team, array = _team(k, 0), k.buffer(UINT, "local")
    k.store(array, team.member, k.own_data())
    with _together(k, team, loops=0.4):
        name, test = k.name("i"), k.comparison(team.in_range)
        first, second = (k.below(k.twisted(team.in_range), 9) for _ in range(2))
        chosen = Term(name, INT, np.where(test.values != 0, first.values, second.values))
        k.emit(f"int {name} = {second}; if ({test}) {{ hash += 3; {name} = {first}; }}")
        k.body[-1].needed = True
        if k.chance(0.4):
            table = k.buffer(INT, known=np.arange(9, dtype=np.int32)[::-1].copy())
            k.touch(table, chosen, "r")
            chosen = k.let(Term(f"{table.name}[{chosen}]", INT, 8 - chosen.values))
        index, data = k.let(chosen + team.member * k.pick(1, 1, 2)), source(k, UINT)
        for _ in range(k.pick(1, 2)):
            _barrier(k, team, array.memory)
            with k.sometimes(0.3):
                k.mix(k.at(data, index))
    k.mix(k.at(array, team.member))


def few_items(k):
    """Between barriers, only the items below some bound work, as in a tree reduction."""
    team = _team(k, 0)
    array = k.buffer(UINT, "local")
    ids = [k.ids[name] for name in ("lx", "lx", "lx", "ly") if name in k.ids]
    k.store(array, team.member, k.own_data())
    _barrier(k, team, array.memory)

    def bound():
        index = k.pick(*ids) if k.chance(0.8) else k.pick(team.member, k.id())
        index = cast(index, k.pick(INT, INT, UINT, ULONG))
        if k.chance(0.4):
            index = binary(index, k.pick("+", "+", "-", "*"), k.number(k.pick(1, 2, 3, 17)))
        limit = k.number(k.pick(-1, 0, 0, 1, 3, 8, 16, 17, 40, (1 << 31) - 1))
        test = binary(index, k.pick("<", "<", "<", "<=", "==", "==", ">", "!="), limit)
        return unary("!", test) if k.is_odd(0.2) else test

    for _ in range(k.pick(1, 2, 3)):
        test = binary(bound(), k.pick("&&", "&&", "||"), bound()) if k.chance(0.3) else bound()
        with k.when(test), k.when(bound()) if k.chance(0.2) else contextlib.nullcontext():
            k.update(k.at(array, team.member, "rw"), Data("item", UINT))
        if k.is_odd(0.2):
            k.update(k.at(array, team.member, "rw"), Data("7u", UINT))
        _barrier(k, team, array.memory)
    k.mix(k.at(array, team.member))


def local_elements(k):
    """A local array of vectors or structs, whose members neighbours read."""
    team, slots = _team(k, 0), k.pick(1, 1, 1, 2)
    short = vector(k.pick(UINT, FLOAT, UCHAR, USHORT), k.pick(2, 4))
    element = any_element(k, scalars=0) if k.chance(0.5) else short
    array, mine = k.buffer(element, "local"), team.member * slots if slots > 1 else team.member
    for slot in range(slots):
        for member in element.members[:4]:
            k.store(array, mine + slot, k.own_data(), member)
    _barrier(k, team, array.memory)
    with _together(k, team):
        for _ in range(k.pick(1, 2, 3)):
            near = k.twisted(team.member, 1) if k.chance(0.5) else team.member + k.pick(0, 1, 2)
            index = k.below(near, team.size * slots) if k.chance(0.8) else k.number(0)
            for member in element.members[: k.pick(1, 2, 4)]:
                k.mix(k.at(array, index, "r", member))


def _among_some(k, kind, value):
    """A sum over those members of the sub-group that take a branch."""
    takes, result = k.let(k.condition()), k.variable(value.type, 0)
    some = f"if ({takes}) {result} = sub_group_non_uniform_{kind}_add({value});"
    every = f"{result} = sub_group_{kind}_add({takes} ? {value} : 0); if (!{takes}) {result} = 0;"
    k.emit(dialects(some, every))
    return result


def collectives(k):
    """Reductions, scans, votes, broadcasts and shuffles."""
    team = _team(k, 0.75)
    teams = team.in_range.values.astype(int)
    smallest = int(np.unique(teams, return_counts=True)[1].min())
    type = k.pick(UINT, UINT, INT, ULONG, FLOAT)
    value = k.variable(type, k.at(source(k, SHORT), k.item).to(type))
    with _together(k, team):
        for _ in range(k.pick(1, 1, 2)):
            kind = k.pick("reduce", "scan_inclusive", "scan_exclusive")
            operation = "add" if kind == "scan_exclusive" else k.pick("add", "min", "max")
            calls = [f"{kind}_{operation}({value})"] * 3
            calls.append(f"{k.pick('any', 'all')}({k.condition()}) != 0")
            if team.in_group or len(k.launch.local_size) == 1:
                calls.append(f"broadcast({value}, {k.number(k.random.randrange(smallest))})")
            if team.in_group:
                calls += [f"shuffle({value}, {k.below(k.twisted(team.member), smallest)})"] * 2
                calls.append(f"ballot({k.condition()})«.x¦»")
            if team.in_group and smallest == k.sub_group_size:
                calls.append(f"shuffle_xor({value}, {k.number(k.random.randrange(smallest))})")
                calls.append(f"clustered_reduce_{operation}({value}, {k.pick(1, 2, 4)})")
            if team.in_group and k.chance(0.25):
                result = _among_some(k, kind, value)
            else:
                result = k.variable(type, f"{team.kind}_{k.pick(*calls)}")
            k.mix(result)
            k.emit(f"{value} = {Data('(uchar)hash', UINT).to(type)};")


def tile(k):
    """A group copies its tile to local memory, and reads clamped or wrapped neighbours there."""
    launch, team = k.launch, _team(k, 0)
    require(not launch.ragged)
    width, height = (*launch.local_size, 1)[:2]
    require(width * height == team.size)
    type, pitch = k.pick(FLOAT, FLOAT, *SCALARS), width + k.pick(0, 0, 1)
    array, column, row = k.buffer(type, "local"), k.ids["lx"], k.ids.get("ly")

    def cell(x, y):
        return y * pitch + x if y else x

    def near(id, size):
        if id is None or k.chance(0.3):
            return id
        moved = (
            cast(id, INT) + k.number(k.pick(-1, 1, -2, 2), 0.8)
            if k.chance(0.8)
            else k.twisted(id, 1)
        )
        return k.wrapped_or_clamped(moved, size)

    k.store(array, cell(column, row), k.at(source(k, type), k.item))
    _barrier(k, team, array.memory)
    with _together(k, team):
        inside = binary(binary(column, ">", 0), "&&", binary(column, "<", width - 1))
        with k.when(inside) if k.chance(0.3) else k.sometimes(0.2):
            for _ in range(k.pick(1, 2, 3)):
                k.mix(k.at(array, cell(near(column, width), near(row, height))))
            if width == height and k.chance(0.5):
                k.mix(k.at(array, cell(row or column, column if row else None)))
        if k.chance(0.3):
            _barrier(k, team, array.memory)
            k.store(array, cell(column, row), Data("hash", UINT))
            _barrier(k, team, array.memory)
            k.mix(k.at(array, cell(near(column, width), near(row, height))))
