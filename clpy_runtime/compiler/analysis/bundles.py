"""Find the components of a vector again, in code that does the same to each of them.

A *bundle* is a tuple of values that are made alike: by one load, by one opcode, or as parameters or
results of one construct. A *web* has bundles that feed each other, and the stores they reach.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from clpy_runtime.compiler.analysis.addresses import LaneSteps
from clpy_runtime.compiler.ir.match import access_size, elements, latch
from clpy_runtime.compiler.ir.nodes import PTR, Construct, Jump, Loop, Op, Value
from clpy_runtime.compiler.ir.opcodes import PURE

Bundle = tuple[Value, ...]


class Web(NamedTuple):
    bundles: list[Bundle]
    stores: list[Op]
    inputs: list[tuple[Op, Bundle]]  # An operation takes these values, which are no bundle.
    outputs: list[tuple[Op, Bundle]]  # An operation outside the web takes a value of this bundle.


def maker(value: Value) -> Op:
    assert value.op is not None
    return value.op


class Webs:
    """Each value is in at most one bundle."""

    def __init__(self, steps: LaneSteps) -> None:
        self._steps, self._uniformity = steps, steps.uniformity
        self._structure = structure = steps.uniformity.structure
        self._bundles: dict[Value, Bundle] = {}
        self._regions = {
            op: id(region)
            for construct in structure.depths
            for region in construct.regions
            for op in region
        }

    def __iter__(self) -> Iterator[Web]:
        for op in self._structure.ops:
            is_seed = op.opcode in ("load", "store") and self._moves_whole_vectors(op)
            if is_seed and self._claim(seed := tuple(elements(op))):
                yield self._grow(seed)

    def _moves_whole_vectors(self, access: Op) -> bool:
        count, pointer = len(elements(access)), access.args[0]
        if count == 1 or access.attr.volatile or pointer not in self._uniformity.varying:
            return False
        return count.bit_count() == 1 or self._steps.stride(pointer) == access_size(access)

    def _grow(self, seed: Bundle) -> Web:
        bundles = [seed]
        stores: dict[Op, None] = {}
        edges: list[tuple[Sequence[Op], Bundle]] = []
        for bundle in bundles:  # It grows meanwhile.
            for users, operands in self._operands(bundle):
                edges.append((users, operands))
                if self._claim(operands):
                    bundles.append(operands)
            bundles += filter(self._claim, self._consumers(bundle))
            for user in self._structure.users.get(bundle[0], ()):
                is_whole = user.opcode == "store" and tuple(user.args[1:]) == bundle
                if is_whole and self._moves_whole_vectors(user):
                    stores[user] = None
                    edges.append(([user] * len(bundle), bundle))
        return self._with_boundary(bundles, list(stores), edges)

    def _with_boundary(
        self, bundles: list[Bundle], stores: list[Op], edges: list[tuple[Sequence[Op], Bundle]]
    ) -> Web:
        own = set(bundles)
        uses = {
            value: list(self._structure.users.get(value, ())) for bundle in own for value in bundle
        }
        for users, operands in edges:
            for user, value in zip(users, operands, strict=True) if operands in own else ():
                if user in uses[value]:
                    uses[value].remove(user)
        inputs = [(users[-1], operands) for users, operands in edges if operands not in own]
        outputs = [(user, each) for each in bundles for value in each for user in uses[value]]
        return Web(bundles, stores, inputs, outputs)

    def _operands(self, bundle: Bundle) -> Iterator[tuple[Sequence[Op], Bundle]]:
        """The tuples that it is made from, each with the operations that take them."""
        op = maker(bundle[0])
        if isinstance(op, Construct):
            is_param = isinstance(op, Loop) and bundle[0] in op.params
            receivers = op.params if isinstance(op, Loop) and is_param else op.results
            again = latch(op) if isinstance(op, Loop) else None
            places = [receivers.index(value) for value in bundle]
            for sender in filter(None, (op, again) if is_param else self._structure.breaks[op]):
                yield [sender] * len(bundle), tuple(sender.args[place] for place in places)
        elif op.opcode in PURE:
            makers = [maker(value) for value in bundle]
            for operands in zip(*(each.args for each in makers), strict=True):
                yield makers, operands

    def _consumers(self, bundle: Bundle) -> Iterator[Bundle]:
        """Tuples that may be made from it. The uses of like values come in the same order."""
        for users in zip(*(self._structure.users.get(each, ()) for each in bundle), strict=False):
            first = users[0]
            if isinstance(first, Jump | Loop) and all(user is first for user in users):
                receivers = first.receivers if isinstance(first, Jump) else first.params
                yield tuple(receivers[first.args.index(value)] for value in bundle)
            elif all(user.opcode in PURE for user in users):
                columns = zip(*(user.args for user in users), strict=False)
                if bundle in columns:
                    yield tuple(user.results[0] for user in users)

    def _claim(self, values: Bundle) -> bool:
        """Make them a bundle, if they can be a new one."""
        varying = self._uniformity.varying
        if any(each in self._bundles or each.op is None or each not in varying for each in values):
            return False
        types = {each.type for each in values}
        if len(set(values)) < len(values) or len(types) > 1 or PTR in types:
            return False
        if is_bundle := self._are_made_alike(values):
            self._bundles.update(dict.fromkeys(values, values))
        return is_bundle

    def _are_made_alike(self, values: Bundle) -> bool:
        makers = [maker(value) for value in values]
        first = makers[0]
        if first.opcode == "load":
            return tuple(first.results) == values and self._moves_whole_vectors(first)
        if isinstance(first, Loop) and all(value in first.params for value in values):
            return latch(first) is not None
        if isinstance(first, Construct):
            # Lanes that arrive at different times are merged by a mask, which goes by work-items.
            is_plain = first not in self._uniformity.awaited and first is not self._structure.ops[0]
            return is_plain and all(value in first.results for value in values)
        kinds = {(op.opcode, op.attr, self._regions[op]) for op in makers if op.opcode in PURE}
        operands = [arg for op in makers for arg in op.args]
        return (
            len(kinds) == 1
            and all(op.opcode in PURE and op.args for op in makers)
            and len({tuple(arg.type for arg in op.args) for op in makers}) == 1
            and not any(arg in values or arg.type is PTR for arg in operands)
        )
