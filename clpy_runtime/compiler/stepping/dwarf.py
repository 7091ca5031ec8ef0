"""Describe a program's source as LLVM's metadata, of which LLVM makes DWARF."""

from collections.abc import Iterable, Mapping, Sequence

from clpy_runtime.compiler.codegen.text import quoted
from clpy_runtime.compiler.ir.nodes import Location
from clpy_runtime.compiler.language import ctype
from clpy_runtime.compiler.language.ctype import Array, CType, Pointer, Record, Scalar, Vector
from clpy_runtime.compiler.stepping.lowering import Scope

Field = str | int

_FIRST_NUMBER = 1 << 30  # The emitter counts its own nodes from 0.
_LAST_COLUMN = 0xFFFF


class Metadata:
    """`files` has for each unit the names under which its files are listed, in `folder`."""

    def __init__(self, folder: str, files: Sequence[Mapping[str, str]], name: str) -> None:
        self._folder = folder
        self._files = files
        self._nodes: list[str] = []
        self._shared: dict[str, str] = {}
        self._types: dict[CType, str] = {}
        self._scopes: dict[tuple[Scope, object], str] = {}
        self._name = name
        self._globals: list[str] = []
        self._unit = self._add("")  # This first node is filled in last.

    def text(self) -> str:
        unit: dict[str, Field] = {
            "language": "DW_LANG_OpenCL",
            "file": self._file(self._name),
            "producer": '"clpy"',
            "emissionKind": "FullDebug",
            "globals": _tuple(self._globals),
        }
        self._nodes[0] = f"distinct {_spelt('DICompileUnit', unit)}"
        flags = '!{i32 2, !"Debug Info Version", i32 3}', '!{i32 7, !"Dwarf Version", i32 4}'
        names = ", ".join(map(self._shared_node, flags))
        nodes = (f"!{number} = {text}" for number, text in enumerate(self._nodes, _FIRST_NUMBER))
        return "\n".join(
            [*nodes, f"!llvm.dbg.cu = !{{{self._unit}}}", f"!llvm.module.flags = !{{{names}}}"]
        )

    def _add(self, text: str) -> str:
        self._nodes.append(text)
        return f"!{_FIRST_NUMBER + len(self._nodes) - 1}"

    def _shared_node(self, text: str) -> str:
        if text not in self._shared:
            self._shared[text] = self._add(text)
        return self._shared[text]

    def node(self, kind: str, **fields: Field) -> str:
        return self._shared_node(_spelt(kind, fields))

    def distinct(self, kind: str, **fields: Field) -> str:
        return self._add(f"distinct {_spelt(kind, fields)}")

    def global_variable(self, name: str, type: CType) -> str:
        variable = self.distinct(
            "DIGlobalVariable", name=quoted(name), type=self.type(type), isLocal="true"
        )
        node = self.node("DIGlobalVariableExpression", var=variable, expr="!DIExpression()")
        self._globals.append(node)
        return node

    # Places

    def _file(self, name: str) -> str:
        return self.node("DIFile", filename=quoted(name), directory=quoted(self._folder))

    def place(self, scope: Scope, location: Location) -> dict[str, Field]:
        """The fields that say where something in that scope is."""
        name = self._files[scope.subprogram.unit].get(location.file, location.file)
        return {"file": self._file(name), "line": location.line}

    def scope(self, scope: Scope, copy: object) -> str:
        """Each `copy` of a function needs scopes of its own."""
        if (scope, copy) not in self._scopes:
            place, source = self.place(scope, scope.location), scope.subprogram.source
            if scope.outer:
                node = self.distinct("DILexicalBlock", scope=self.scope(scope.outer, copy), **place)
            else:
                node = self.subprogram(source.name, (source.result, *source.param_types), **place)
            self._scopes[scope, copy] = node
        return self._scopes[scope, copy]

    def subprogram(self, name: str, types: Iterable[CType], **place: Field) -> str:
        """The result's type comes first."""
        return self.distinct(
            "DISubprogram",
            name=quoted(name),
            type=self.node("DISubroutineType", types=_tuple(map(self.type, types))),
            flags="DIFlagPrototyped",
            spFlags="DISPFlagDefinition | DISPFlagLocalToUnit",
            unit=self._unit,
            scopeLine=place["line"],
            **place,
        )

    def location(self, scope: Scope, at: Location, copy: object, caller: str) -> str:
        node, file = self.scope(scope, copy), self.place(scope, at)["file"]
        if at.file != scope.location.file:
            node = self.node("DILexicalBlockFile", scope=node, file=file, discriminator=0)
        return self.node(
            "DILocation",
            line=at.line,
            column=min(at.column, _LAST_COLUMN),
            scope=node,
            inlinedAt=caller or "null",
        )

    # Types

    def type(self, type: CType) -> str:
        if type not in self._types:
            self._types[type] = self._describe(type)
        return self._types[type]

    def _describe(self, type: CType) -> str:
        bits = 8 * type.size
        match type:
            case Scalar():
                name, encoding = quoted(type.name), _encoding(type)
                return self.node("DIBasicType", name=name, size=bits, encoding=encoding)
            case Pointer():
                return self._derived("pointer_type", type.target.type, size=bits)
            case Array():
                return self._array(type)
            case Vector():
                vector = self._array(type, flags="DIFlagVector")
                name = quoted(str(type))
                return self.node("DIDerivedType", tag="DW_TAG_typedef", name=name, baseType=vector)
            case Record():
                return self._record(type)
            case ctype.Atomic():
                return self._derived("typedef", type.element, name=quoted(str(type)))
            case ctype.NDRange():
                words = Array(ctype.ULONG, len(type.parts))
                return self._derived("typedef", words, name=quoted(str(type)))
            case ctype.Opaque():
                word = ctype.integer(bits, signed=False)
                return self._derived("typedef", word, name=quoted(type.name))
        return "null"

    def _derived(self, tag: str, base: CType, **fields: Field) -> str:
        return self.node("DIDerivedType", tag=f"DW_TAG_{tag}", baseType=self.type(base), **fields)

    def _array(self, type: Array | Vector, **fields: Field) -> str:
        return self.node(
            "DICompositeType",
            tag="DW_TAG_array_type",
            baseType=self.type(type.element),
            size=8 * type.size,
            elements=_tuple([self.node("DISubrange", count=type.length or 0)]),
            **fields,
        )

    def _record(self, record: Record) -> str:
        """It gets its number first, since a member may point to it."""
        index = len(self._nodes)
        self._types[record] = self._add("")
        fields: dict[str, Field] = {
            "tag": "DW_TAG_union_type" if record.keyword == "union" else "DW_TAG_structure_type",
            "name": quoted(record.tag or ""),
        }
        if record.members is None:
            fields["flags"] = "DIFlagFwdDecl"
        else:
            fields["size"] = 8 * record.size
            fields["elements"] = _tuple(
                self._derived("member", type.type, name=quoted(name or ""), offset=8 * offset)
                for name, type, offset in record.members
            )
        self._nodes[index] = f"distinct {_spelt('DICompositeType', fields)}"
        return self._types[record]


def _spelt(kind: str, fields: Mapping[str, Field]) -> str:
    return f"!{kind}({', '.join(f'{name}: {value}' for name, value in fields.items())})"


def _tuple(nodes: Iterable[str]) -> str:
    return f"!{{{', '.join(nodes)}}}"


def _encoding(scalar: Scalar) -> str:
    if scalar is ctype.BOOL:
        return "DW_ATE_boolean"
    if scalar.is_float:
        return "DW_ATE_float"
    return "DW_ATE_signed" if scalar.signed else "DW_ATE_unsigned"
