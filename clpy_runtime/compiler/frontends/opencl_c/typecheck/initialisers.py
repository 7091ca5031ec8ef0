"""Flatten an initialiser, with its braces and designators, into values at offsets.

A cursor walks through the object. It is a stack: one level for the braces being read, and one for
each aggregate entered without braces of its own.
"""

from pycparser import c_ast

from clpy_runtime.compiler.frontends.opencl_c import tree
from clpy_runtime.compiler.frontends.opencl_c.diagnostics import SourceError
from clpy_runtime.compiler.frontends.opencl_c.parser.syntax import ArrayDesignator, Node
from clpy_runtime.compiler.frontends.opencl_c.tokens import STRING
from clpy_runtime.compiler.frontends.opencl_c.typecheck import (
    conversions,
    dispatch,
    operations,
    places,
    types,
)
from clpy_runtime.compiler.frontends.opencl_c.typecheck.context import Context
from clpy_runtime.compiler.language.ctype import (
    CHAR,
    UCHAR,
    Array,
    Atomic,
    CType,
    Record,
    Scalar,
    Vector,
)

_STRUCTURED = frozenset({c_ast.InitList, c_ast.NamedInitializer})


class _Level:
    __slots__ = ("index", "offset", "type")

    def __init__(self, type: CType, offset: int) -> None:
        self.type = type
        self.offset = offset
        self.index = 0

    @property
    def is_full(self) -> bool:
        if isinstance(self.type, Record):
            return self.index >= len(self.type.members or ())
        assert isinstance(self.type, Array | Vector)
        return self.type.length is not None and self.index >= self.type.length

    def current(self) -> tuple[CType, int]:
        if isinstance(self.type, Record):
            member = (self.type.members or [])[self.index]
            return member.type.type, self.offset + member.offset
        assert isinstance(self.type, Array | Vector)
        return self.type.element, self.offset + self.index * self.type.element.size

    def advance(self) -> None:
        if isinstance(self.type, Record) and self.type.keyword == "union":
            self.index = len(self.type.members or ())
        self.index += 1


def check(cx: Context, type: CType, node: Node) -> tuple[CType, tree.Initialiser]:
    """The type comes back with the length that the initialiser gives to an array without one."""
    walk = _Walk(cx)
    length = walk.initialise(type, 0, node)
    if isinstance(type, Array) and type.length is None:
        type = types.sized_array(type.element, length, node.coord)
    covered = sum([each.type.size for each in walk.values.values()])
    return type, tree.Initialiser(walk.values, covered == type.size and not walk.jumped)


class _Walk:
    def __init__(self, cx: Context) -> None:
        self._cx = cx
        self.values: dict[int, tree.Expression] = {}
        self.jumped = False  # a designator has been seen, so a value may replace an earlier one
        self._end = 0  # of the furthest value

    def initialise(self, type: CType, offset: int, node: Node) -> int:
        """Returns the number of elements given, for an array."""
        if not isinstance(node, c_ast.InitList):
            if _is_string_for(type, node):
                return self._string(type, offset, node)
            if isinstance(type, Array):
                raise SourceError(node.coord, "an array's initialiser must be a list in braces")
            self._put(type, offset, dispatch.value(self._cx, node))
            return 1
        self._forget(offset, type.size)
        items = node.exprs
        if len(items) == 1 and _is_string_for(type, items[0]):
            return self._string(type, offset, items[0])
        if isinstance(type, Array | Record):
            return self._list(type, offset, items)
        if any(isinstance(each, c_ast.NamedInitializer) for each in items):
            raise SourceError(_place(items[0]), f"a designator cannot be used in a '{type}'")
        if not items:
            self._put(type, offset, conversions.zero(node.coord, type))
        elif isinstance(type, Vector):
            self._vector(type, offset, node)
        else:
            self._excess(items[1:], type)
            self.initialise(type, offset, items[0])
        return 1

    def _list(self, type: CType, offset: int, items: list[Node]) -> int:
        if isinstance(type, Array) and self._is_plain_row(type, offset, items):
            return self._plain_row(type.element, offset, items)
        cursor = [_Level(type, offset)]
        length = 0
        for item in items:
            while len(cursor) > 1 and cursor[-1].is_full:
                cursor.pop()
                cursor[-1].advance()
            if isinstance(item, c_ast.NamedInitializer):
                self.jumped = True
                self._designate(cursor, 0, item.name, item.expr)
            elif cursor[-1].is_full:
                self._excess([item], type)
                continue
            else:
                self._item(cursor, item)
            length = max(length, cursor[0].index + 1)
            cursor[-1].advance()
        return length

    def _is_plain_row(self, type: Array, offset: int, items: list[Node]) -> bool:
        """Whether the items are just the next numbers of a table, which need no cursor."""
        fits = type.length is None or len(items) <= type.length
        is_new = isinstance(type.element, Scalar) and offset >= self._end
        return fits and is_new and _STRUCTURED.isdisjoint(each.__class__ for each in items)

    def _plain_row(self, element: CType, start: int, items: list[Node]) -> int:
        cx, size = self._cx, element.size
        self._end = start + size * len(items)
        for offset, item in zip(range(start, self._end, size), items, strict=True):
            value = dispatch.value(cx, item)
            self.values[offset] = conversions.implicit(cx, value, element, "initialising with")
        return len(items)

    def _item(self, cursor: list[_Level], item: Node) -> None:
        """Initialise the object at the cursor, or else its first part, and so on inwards."""
        value = None
        while True:
            type, offset = cursor[-1].current()
            if isinstance(type, Array) and type.length is None:
                raise SourceError(item.coord, "a flexible array member cannot be initialised")
            if isinstance(item, c_ast.InitList) or _is_string_for(type, item):
                self.initialise(type, offset, item)
                return
            value = value or dispatch.value(self._cx, item)
            if not isinstance(type, Array | Record) or value.type is type:
                self._put(type, offset, value)
                return
            cursor.append(_Level(type, offset))
            if cursor[-1].is_full:
                raise SourceError(item.coord, f"the empty '{type}' needs braces of its own")

    def _designate(
        self, cursor: list[_Level], depth: int, designators: list[Node], item: Node
    ) -> None:
        """Initialise what the designators name, starting from the cursor's level `depth`."""
        if depth == len(cursor):
            cursor.append(_Level(*cursor[-1].current()))
        (designator, *rest), level = designators, cursor[depth]
        type, at = level.type, designator.coord
        if isinstance(designator, c_ast.ID) and isinstance(type, Record):
            (index, _), *deeper = places.member_path(self._cx, type, at)
            indices = range(index, index + 1)
            rest = designators if deeper else rest  # it is inside an anonymous member
        elif isinstance(designator, ArrayDesignator) and isinstance(type, Array):
            why = "a designator needs an integer constant"
            indices = dispatch.integer_range(self._cx, designator.expr, why)
        else:
            raise SourceError(at, f"this designator cannot be used in a '{type}'")
        for index in indices:
            del cursor[depth + 1 :]
            level.index = index
            if index < 0 or level.is_full:
                raise SourceError(at, f"the designator [{index}] is outside '{type}'")
            if rest:
                self._designate(cursor, depth + 1, rest, item)
            else:
                self._item(cursor, item)

    def _vector(self, type: Vector, offset: int, node: Node) -> None:
        operands = [dispatch.value(self._cx, _unbraced(each)) for each in node.exprs]
        if len(operands) == 1 and not isinstance(operands[0].type, Vector):
            self._put(type, offset, operands[0])
        else:
            self._put(type, offset, operations.vector_of(node.coord, type, operands))

    def _string(self, type: CType, offset: int, node: Node) -> int:
        assert isinstance(type, Array)
        text = node.value + b"\0"
        if type.length is not None and len(node.value) > type.length:
            self._cx.log.warn(node.coord, f"the string is too long for '{type}'")
        self._forget(offset, type.size)
        for index, byte in enumerate(text[: type.length]):
            self._put(UCHAR, offset + index, conversions.integer(node.coord, UCHAR, byte))
        return len(text)

    def _put(self, type: CType, offset: int, value: tree.Expression) -> None:
        if isinstance(type, Atomic) and value.type is not type:
            type = type.element
        self.values.pop(offset, None)  # later values are written later
        self.values[offset] = conversions.implicit(self._cx, value, type, "initialising with")
        self._end = max(self._end, offset + type.size)

    def _forget(self, offset: int, size: int) -> None:
        if offset < self._end:
            for each in [each for each in self.values if offset <= each < offset + size]:
                del self.values[each]

    def _excess(self, items: list[Node], type: CType) -> None:
        if items:
            self._cx.log.warn(_place(items[0]), f"excess elements in the initialiser of '{type}'")


def _is_string_for(type: CType, node: Node) -> bool:
    is_text = isinstance(type, Array) and type.element in (CHAR, UCHAR)
    return is_text and isinstance(node, c_ast.Constant) and node.type == STRING


def _unbraced(node: Node) -> Node:
    while isinstance(node, c_ast.InitList) and len(node.exprs) == 1:
        node = node.exprs[0]
    return node


def _place(item: Node) -> Node:
    return item.coord or item.name[0].coord
