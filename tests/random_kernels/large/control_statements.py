"""Random control flow and barriers.

Two rules keep a kernel free of races and of barrier divergence. A barrier appears only in a
converged scope, and no divergent jump leaves one. Memory that a group shares is written only
between the two barriers of an exchange, and may be read anywhere else.
"""

from ..scalars import INT, LONG, UCHAR, UINT
from ..source import Statement, braces, line
from .arithmetic import Value, binary, cast, literal
from .data_statements import DataStatements, mix
from .scope import Jump

MOST_REPEATS = 150
LOCAL_BARRIER = "barrier(CLK_LOCAL_MEM_FENCE);"


class ControlStatements(DataStatements):
    def block(self, outer, size):
        """About `size` statements in a scope of their own."""
        scope = outer.nested()
        return self.statements(scope, size) + self.observe_new(scope, outer)

    def statements(self, scope, size):
        body = []
        while size > 0:
            share = self.random.randint(1, size)
            if share > 1 and self.chance(0.7):
                body.append(self.compound(scope, share - 1))
                size -= share
            else:
                body.append(self.simple(scope))
                size -= 1
        return body

    def simple(self, scope):
        effects = not scope.pure
        group = scope.converged and bool(scope.tiles)
        kinds = {
            self.assign: 5,
            self.observe: 4,
            self.store: 4,
            self.declare: 2,
            self.jump: 1.5 * len(scope.jumps) ** 0.5 + 2 * ("break" in scope.jumps),
            self.invoke: 3 * bool(scope.helpers),
            self.assign_vector: 2 * bool(scope.vectors),
            self.copy_record: 1 * bool(scope.structs),
            self.atomic: 1 * effects,
            self.lone_store: 0.5 * effects,
            self.grid_stride: 0.5 * effects,
            self.exchange: 7 * group,
            self.barrier: 3 * group,
        }
        return self.weighted(kinds)(scope)

    def compound(self, scope, size):
        # Work-items stay together inside only if the construct's own conditions are uniform.
        together = scope.converged and self.chance(0.7 if scope.tiles else 0.35)
        loops = scope.repeats * 7 <= MOST_REPEATS
        kinds = {
            self.branch: 6,
            self.switch: 1.5,
            self.skip: 1,
            self.loop: 6 * loops,
            self.goto_loop: 1 * loops,
            self.duffs_device: 0.3 * loops,
        }
        return self.weighted(kinds)(scope, scope.nested(converged=together), size)

    def split(self, size, parts):
        return [max(1, size // parts)] * parts

    def selector(self, scope, limit):
        """A small number that steers a construct, which `scope` is the inside of."""
        value = self.uniform(scope) if scope.converged else self.any(scope, 1)
        return self.below(value, limit)

    def jump(self, scope, jump=None):
        jumps = [jump for jump in scope.jumps.values() if scope.converged or not jump.converged]
        if not jumps:
            return self.observe(scope)
        jump = jump or self.recent(jumps)
        condition = self.condition(scope, uniform=scope.converged)
        return line(f"if ({condition.text}) {jump.text}")

    def branch(self, outer, scope, size):
        head = f"if ({self.condition(scope, scope.converged).text})"
        if size < 2 or self.chance(0.5):
            return braces(head, self.block(scope, size))
        yes, no = (self.block(scope, share) for share in self.split(size, 2))
        return Statement([head + " {", yes, "} else {", no, "}"])

    def switch(self, outer, scope, size):
        parts = [f"switch ({self.selector(scope, 6).text}) {{"]
        scope.jumps["break"] = Jump("break;", scope.converged)
        labels = [*(f"case {number}" for number in range(5)), "default"]
        shares = self.split(size, min(size + 1, self.pick(2, 3, 4)))
        for label, share in zip(self.random.sample(labels, len(shares)), shares, strict=True):
            parts += [f"{label}: {{", self.block(scope, share), self.pick("}", "} break;")]
        return Statement([*parts, "}"])

    def skip(self, outer, scope, size):
        label = self.name("done")
        scope.jumps[label] = Jump(f"goto {label};", scope.converged)
        body = self.block(scope, size)
        body.insert(self.random.randrange(len(body)), self.jump(scope, scope.jumps[label]))
        return braces("", body, f"}} {label}:;")

    def loop(self, outer, scope, size):
        k, limit = self.name("k"), self.selector(scope, 7)
        type, count = self.pick(INT, INT, INT, UINT, LONG, UCHAR), cast(limit, INT).text
        counter = Value(k, type, 0, 7, scope.converged)
        start, tail = "0", "}"
        first = self.pick(*(id for id in scope.ids if id.high <= 1 << 20))
        match self.random.randrange(8):
            case 0:
                head = f"while ({k} < {count}) {{ {k}++;"
            case 1:
                head, tail = "do {", f"}} while (++{k} < {count});"
            case 2:
                head = f"for (;;) {{ if ({k}++ >= {count}) break;"
            case 3:
                start, head = count, f"for (; {k} > 0; {k}--) {{"
            case 4:
                start, head = "1", f"for (; {k} < (1 << {count}); {k} <<= 1) {{"
                counter = counter._replace(high=64)
            case 5 if not scope.converged:  # starts at an id, so the counter is affine
                step = first.high // self.pick(1, 2, 4) + 1
                end = self.random.randint(1, 6 * step)
                start, head = first.text, f"for (; {k} < {end}; {k} += {step}) {{"
                counter = Value(k, self.pick(INT, UINT, LONG), 0, 7 * step, False)
                scope.ids.append(counter)
            case _:
                head = f"for (; {k} < {count}; {k}++) {{"
        declarations = f"{counter.type.name} {k} = {start};"
        if not scope.converged and tail == "}" and self.chance(0.25):
            step, follower = self.pick(1, 2, 16), self.name("j")
            declarations += f" int {follower} = {first.text};"
            head += f" {follower} += {step};"
            scope.ids.append(Value(follower, INT, 0, first.high + 8 * step, False))
        scope.repeats *= 7
        scope.constants.append(counter)
        for word in ("continue", "break"):
            scope.jumps[word] = Jump(f"{word};", scope.converged)
        body = self.block(scope, size)
        # A counter is uniform inside a loop, but after it only if all left together.
        outer.constants.append(counter)
        after = mix(counter).parts if self.chance(0.5) else []
        return Statement([declarations, head, body, tail, *after])

    def goto_loop(self, outer, scope, size):
        """A loop of labels. Entering it in the middle makes the flow irreducible."""
        k, top, middle = self.name("k"), self.name("top"), self.name("middle")
        entry = f"if ({self.condition(scope, scope.converged).text}) goto {middle};"
        again = f"if (++{k} < {self.selector(scope, 5).text}) goto {top};"
        scope.repeats *= 5
        scope.constants.append(Value(k, INT, 0, 4, scope.converged))
        first, second = (self.block(scope, share) for share in self.split(size, 2))
        start = f"int {k} = 0; {entry if self.chance(0.6) else ''}"
        return Statement([start, f"{top}: {{", first, f"}} {middle}: {{", second, "}", again])

    def duffs_device(self, outer, scope, size):
        k, entry, count = self.name("k"), self.selector(scope, 3), self.selector(scope, 4)
        scope.repeats *= 4
        for word in ("continue", "break"):
            scope.jumps[word] = Jump(f"{word};", scope.converged)
        first, second = (self.block(scope, share) for share in self.split(size, 2))
        head = f"int {k} = 0; switch ({entry.text}) {{ case 0: do {{ {{"
        tail = f"}} }} while (++{k} < {count.text}); }}"
        return Statement([head, first, "} case 1: {", second, tail])

    def barrier(self, scope):
        return line(LOCAL_BARRIER)

    def exchange(self, scope):
        """Rewrite memory that the group shares, between barriers, then read it."""
        tile = self.pick(*scope.tiles)
        others = [other for other in scope.tiles if other is not tile]
        inside = scope.nested(converged=False, tiles=others)
        fence = "GLOBAL" if tile.pattern.startswith("board") else "LOCAL"
        barrier = f"barrier(CLK_{fence}_MEM_FENCE);"
        size, me = self.launch.group_items, scope.id("place")
        mine, step = tile.element(me).text, self.name("d")
        distance = Value(step, INT, 1, size, True)
        match self.random.randrange(8):
            case 0:  # a tree reduction
                partner = tile.element(binary(me, "+", distance)).text
                whole = 1 << (size - 1).bit_length()
                test = f"place < {step}" + f" && place + {step} < {size}" * (whole != size)
                start = self.pick(whole // 2, "group_items / 2" if whole == size else whole // 2)
                head = f"for (int {step} = {start}; {step} > 0; {step} >>= 1)"
                writes = f"{head} {{ if ({test}) {mine} += {partner}; {barrier} }}"
            case 1:  # a scan
                partner = tile.pattern.format(f"place - {step}")
                head = f"for (int {step} = 1; {step} < group_items; {step} *= 2)"
                read = f"uint seen = place >= {step} ? {partner} : 0;"
                writes = f"{head} {{ {read} {barrier} {mine} += seen; {barrier} }}"
            case 2:
                slot = tile.element(self.below(self.subscript(inside), size)).text
                operation = self.pick("atomic_add", "atomic_xor", "atomic_min")
                value = cast(self.any(inside, 1), UINT).text
                writes = f"{operation}(&{slot}, {value}); {barrier}"
            case 3:  # one work-item tells the others
                speaker = self.below(self.uniform(inside), size).text
                slot = tile.element(self.below(self.uniform(inside, 0), size))
                store = self.assignment(inside, slot._replace(uniform=False))
                writes = f"if (place == {speaker}) {store} {barrier}"
            case _:
                rotated = binary(binary(me, "+", self.random.randrange(size)), "%", size)
                slot = self.pick(me, me, rotated, binary(literal(size - 1), "-", me))
                guard = f"if ({self.condition(inside).text}) " if self.chance(0.4) else ""
                writes = f"{guard}{self.assignment(inside, tile.element(slot))} {barrier}"
        return Statement([barrier, writes, [mix(self.load(scope, tile, self.subscript(scope)))]])
