"""Leave vectors as they lie in memory, where the code does the same to each component.

    float4 v = a[id];                 lanes:  x0 x1 x2 x3 | y0 y1 y2 y3 | z0 z1 z2 z3 | w0 w1 w2 w3
    b[id] = v * 2;                    woven:  x0 y0 z0 w0 | x1 y1 z1 w1 | x2 y2 z2 w2 | x3 y3 z3 w3

Sorting the components into lanes, and back, takes more shuffles than there is arithmetic. So the
four values of a bundle become four *pieces* of the memory, and the four products stay as they are.
That is valid for pure operations, which treat every lane alike and heed no mask. At the edges of a
web, `weave` and `unweave` convert, and the pass goes ahead only if those cost less than it saves.
"""

from collections.abc import Sequence

from clpy_runtime.compiler.analysis.bundles import Bundle, Web, Webs, maker
from clpy_runtime.compiler.analysis.context import PassContext
from clpy_runtime.compiler.ir.match import elements, types_of
from clpy_runtime.compiler.ir.nodes import Construct, Function, Jump, Loop, Op, Value
from clpy_runtime.compiler.ir.opcodes import PURE
from clpy_runtime.compiler.rewriting.prune import prune
from clpy_runtime.compiler.rewriting.rewrite import Rewriter

# Beside the shuffles that an access saves, these are the costs of converting a bundle:
_CONVERSION = 1.5
_SPREADING = 0.5  # if all its values are one, as in `v * weight`
_TRIPS = 8  # a guess for any loop


def weave_vectors(function: Function, context: PassContext) -> Function | None:
    ops = context.structure.ops
    moves_vectors = any(op.opcode in ("load", "store") and elements(op)[1:] for op in ops)
    if context.schedule.lanes == 1 or not moves_vectors:
        return None
    positions = {op: position for position, op in enumerate(ops)}
    webs = [web for web in Webs(context.lane_steps) if _pays(web, context)]
    webs = [web for web in webs if _is_in_order(web, positions)]
    return (
        prune(_Weaver(webs, positions, context.lane_uniformity.varying).rewrite(function))
        if webs
        else None
    )


def _pays(web: Web, context: PassContext) -> bool:
    def runs(op: Op) -> int:
        structure = context.structure
        return int(_TRIPS ** (structure.loop_depth(op) - isinstance(op, Loop)))

    loads = [op for bundle in web.bundles if (op := maker(bundle[0])).opcode == "load"]
    costs: dict[Bundle, float] = {}
    for user, values in web.inputs:
        if not context.lane_uniformity.varying.isdisjoint(values):
            each = _SPREADING if len(set(values)) == 1 else _CONVERSION
            costs[values] = max(costs.get(values, 0), each * runs(user))
    for user, bundle in web.outputs:
        costs[bundle] = max(costs.get(bundle, 0), _CONVERSION * runs(user))
    return sum(map(runs, loads + web.stores)) > sum(costs.values())


def _is_in_order(web: Web, positions: dict[Op, int]) -> bool:
    """A bundle is made where its last value was, so nothing outside may want one before that."""
    return all(
        positions[user] > positions[maker(value)]
        for user, bundle in web.outputs
        for value in bundle
    )


class _Weaver(Rewriter):
    """`values` has the pieces of a bundle. Whoever wants its components gets them unwoven."""

    def __init__(self, webs: Sequence[Web], positions: dict[Op, int], varying: set[Value]) -> None:
        super().__init__()
        self.varying = varying
        self.bundles = {value: each for web in webs for each in web.bundles for value in each}
        self.stores = {store for web in webs for store in web.stores}
        self.lasts = {
            max(map(maker, each), key=positions.__getitem__) for web in webs for each in web.bundles
        }

    def value(self, old: Value) -> Value:
        if bundle := self.bundles.get(old):
            return self._converted("unweave", self._pieces(bundle))[bundle.index(old)]
        return super().value(old)

    def _pieces(self, olds: Bundle) -> list[Value]:
        if self.bundles.get(olds[0]) == olds:
            return [self.values[old] for old in olds]
        if len(set(olds)) == 1 and olds[0] not in self.varying:
            return self.all(olds)
        return self._converted("weave", self.all(olds))

    def _converted(self, opcode: str, values: list[Value]) -> list[Value]:
        if (key := (opcode, *values)) not in self.in_scope:
            self.in_scope[key] = self.effect(opcode, values, types_of(values))
        return list(self.in_scope[key])

    def copy(self, op: Op) -> None:
        bundle = self.bundles.get(op.results[0]) if op.opcode in PURE else None
        if bundle is None:
            super().copy(op)
        elif op in self.lasts:
            self.location = op.location
            columns = zip(*(maker(each).args for each in bundle), strict=True)
            for old, *args in zip(bundle, *map(self._pieces, columns), strict=True):
                self.values[old] = self.pure(op.opcode, args, old.type, op.attr)

    def copy_effect(self, op: Op) -> None:
        if op in self.stores or (op.opcode == "load" and op.results[0] in self.bundles):
            pointer, *stored = op.args
            args = [self.value(pointer), *(self._pieces(tuple(stored)) if stored else ())]
            access = op.attr._replace(woven=True)
            self.bind(op.results, self.effect(op.opcode, args, types_of(op.results), access))
        else:
            super().copy_effect(op)

    def passed(self, op: Jump | Loop, target: Construct) -> list[Value]:
        receivers = op.receivers if isinstance(op, Jump) else op.params
        sent = dict(zip(receivers, op.args, strict=True))
        pieces: dict[Value, Value] = {}
        for bundle in dict.fromkeys(filter(None, map(self.bundles.get, receivers))):
            pieces.update(
                zip(bundle, self._pieces(tuple(sent[each] for each in bundle)), strict=True)
            )
        return [pieces.get(receiver) or self.value(arg) for receiver, arg in sent.items()]
