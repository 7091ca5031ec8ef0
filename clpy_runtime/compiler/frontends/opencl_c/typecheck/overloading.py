"""Choose among the overloads of a built-in or `overloadable` function, by clang's rules.

Each argument's conversion has a cost. The winner is no worse than any rival in any argument.
"""

from collections.abc import Sequence
from enum import IntEnum

from clpy_runtime.compiler.frontends.opencl_c import tree
from clpy_runtime.compiler.frontends.opencl_c.diagnostics import Note, SourceError
from clpy_runtime.compiler.frontends.opencl_c.tokens import Token
from clpy_runtime.compiler.frontends.opencl_c.typecheck import conversions
from clpy_runtime.compiler.language.ctype import DOUBLE, FLOAT, VOID, CType, Pointer, Scalar, Vector

Signature = tuple[CType, ...]

_SHOWN_CANDIDATES = 6


class _Cost(IntEnum):
    EXACT = 0
    QUALIFICATION = 1
    TO_GENERIC = 2
    PROMOTION = 3
    CONVERSION = 4
    WIDENING = 5  # of a scalar to a vector
    LOST_QUALIFIER = 6
    OTHER_POINTER = 7
    IMPOSSIBLE = 8


def choose(at: Token, candidates: Sequence[Signature], args: list[tree.Expression]) -> int:
    """The position of the best candidate. Of equal signatures, the first wins."""
    viable = _viable(candidates, args)
    best = _unbeaten(viable)
    # Casting a pointer would only hide the mistake, so that is no mere ambiguity.
    if not best or (len(best) > 1 and _Cost.OTHER_POINTER in viable[best[0]]):
        closest = sorted(
            candidates, key=lambda each: (len(each) != len(args), sum(_costs(args, each)))
        )
        message = f"no matching function for the call {_spelling(at, args)}"
        raise SourceError(at, message, _notes(at, closest))
    if len(best) > 1:
        advice = "cast the arguments to the types of one candidate"
        message = f"the call {_spelling(at, args)} is ambiguous; {advice}"
        raise SourceError(at, message, _notes(at, [candidates[each] for each in best]))
    return best[0]


def _viable(candidates: Sequence[Signature], args: list[tree.Expression]) -> dict[int, list[_Cost]]:
    """The costs of each candidate that could take the arguments, by its position."""
    viable: dict[int, list[_Cost]] = {}
    seen: set[Signature] = set()
    for position, params in enumerate(candidates):
        # The first argument alone rules out most candidates.
        if len(params) != len(args) or (args and _cost(args[0], params[0]) is _Cost.IMPOSSIBLE):
            continue
        costs = _costs(args, params)
        if _Cost.IMPOSSIBLE not in costs and params not in seen:
            seen.add(params)
            viable[position] = costs
    # A pointer to the wrong type is a last resort, however well the other arguments fit.
    proper = {each: costs for each, costs in viable.items() if _Cost.OTHER_POINTER not in costs}
    return proper or viable


def _unbeaten(viable: dict[int, list[_Cost]]) -> list[int]:
    unbeaten: list[int] = []
    for position in sorted(viable, key=lambda each: sum(viable[each])):
        if not any(_beats(viable[other], viable[position]) for other in unbeaten):
            unbeaten.append(position)
    return unbeaten


def _spelling(at: Token, args: list[tree.Expression]) -> str:
    return f"'{at.value}({', '.join(str(each.type) for each in args)})'"


def _beats(first: list[_Cost], second: list[_Cost]) -> bool:
    return first != second and all(map(int.__le__, first, second))


def _costs(args: list[tree.Expression], params: Signature) -> list[_Cost]:
    return [_cost(arg, param) for arg, param in zip(args, params, strict=False)]


def _cost(arg: tree.Expression, param: CType) -> _Cost:
    type = arg.type
    if type == param:
        return _Cost.EXACT
    if isinstance(type, Scalar) and isinstance(param, Scalar):
        is_promotion = conversions.promoted(type) is param or (type is FLOAT and param is DOUBLE)
        return _Cost.PROMOTION if is_promotion else _Cost.CONVERSION
    if isinstance(type, Scalar) and isinstance(param, Vector):
        return _Cost.WIDENING
    if isinstance(type, Pointer) and isinstance(param, Pointer):
        old, new = type.target, param.target
        if conversions.encloses(new.space, old.space):
            if not conversions.same_type(old.type, new.type):
                return _Cost.CONVERSION if new.type is VOID else _Cost.OTHER_POINTER
            if conversions.loses_qualifiers(old, new):
                return _Cost.LOST_QUALIFIER
            if new.space != old.space:
                return _Cost.TO_GENERIC
            return _Cost.EXACT if conversions.same_type(type, param) else _Cost.QUALIFICATION
    return _Cost.CONVERSION if conversions.is_special_conversion(arg, param) else _Cost.IMPOSSIBLE


def _notes(at: Token, candidates: Sequence[Signature]) -> list[Note]:
    notes: list[Note] = [
        (None, f"candidate: {at.value}({', '.join(map(str, params))})")
        for params in candidates[:_SHOWN_CANDIDATES]
    ]
    if len(candidates) > _SHOWN_CANDIDATES:
        notes.append((None, f"and {len(candidates) - _SHOWN_CANDIDATES} more"))
    return notes
