"""Declarations: OpenCL's qualifiers, GNU's attributes and ranges, and the scope of typedefs."""

from typing import Any

from pycparser import c_ast, c_parser

from clpy_runtime.compiler.frontends.opencl_c.diagnostics import SourceError
from clpy_runtime.compiler.frontends.opencl_c.parser.reader import BRACKETS, Reader
from clpy_runtime.compiler.frontends.opencl_c.parser.syntax import Attribute, Node
from clpy_runtime.compiler.frontends.opencl_c.tokens import (
    Token,
)
from clpy_runtime.compiler.language import limits

_QUALIFIERS = frozenset({"CONST", "RESTRICT", "VOLATILE"})
_SPECIFIER_KINDS = {
    **dict.fromkeys(_QUALIFIERS, "qual"),
    **dict.fromkeys(c_parser._STORAGE_CLASS, "storage"),
    **dict.fromkeys(c_parser._FUNCTION_SPEC, "function"),
}


class DeclarationRules(Reader):
    def _add_typedef_name(self, name: str, coord: Token) -> None:
        self._type_names.add(name)
        self._scope_stack[-1][name] = True  # `typecheck` reports a clash of names.

    def _parse_init_declarator(self, id_only: bool = False) -> Any:
        """A name hides an outer typedef as soon as its own declarator ends."""
        named = declarator = self._parse_id_declarator() if id_only else self._parse_declarator()
        while not isinstance(named, c_ast.TypeDecl):
            named = named.type
        self._scope_stack[-1].setdefault(named.declname, False)
        initialiser = self._parse_initializer() if self._accept("EQUALS") else None
        return {"decl": declarator, "init": initialiser}

    def _build_declarations(self, spec: Any, decls: Any, typedef_namespace: bool = False) -> Any:
        if decls[0]["decl"] is None and "bitsize" not in decls[0]:
            self._fail("expected an identifier")
        declarations = super()._build_declarations(spec, decls, typedef_namespace)
        for each in declarations:
            if isinstance(each, c_ast.Typedef) and self._names_vector(each):
                self._vector_names.add(each.name)
            elif isinstance(each, c_ast.Typedef):
                self._vector_names.discard(each.name)
        return declarations

    def _names_vector(self, declaration: Node) -> bool:
        base = declaration.type.type
        return isinstance(base, c_ast.IdentifierType) and base.names[0] in self._vector_names

    def _parse_external_declaration(self) -> Any:
        if self._peek_type() == "ID" and self._peek_type(2) != "LPAREN":
            self._unknown_type(self._peek())
        if self._peek_type() == "ASM":
            if self._parse_assembly().template.strip():
                raise SourceError(self._list[self._at - 1], "inline assembly is not supported")
            return []
        return super()._parse_external_declaration()

    def _parse_specifiers(self, *, allow_storage_and_function: bool) -> tuple[Any, bool, Token]:
        """Attributes may stand anywhere among the specifiers, and join the qualifiers."""
        kinds = ("qual", "storage", "type", "function", "alignment", "type_attributes")
        spec: dict[str, list[Node]] = {kind: [] for kind in kinds}
        first, start = self._peek(), self._at
        while True:
            token = self._peek()
            kind = _SPECIFIER_KINDS.get(token.type)
            if token.type in ("AUTO", "REGISTER"):
                self._log.error(self._advance(), f"OpenCL C has no '{token.value}' storage class")
            elif kind == "qual" or (kind and allow_storage_and_function):
                spec[kind].append(self._advance().value.strip("_"))
            elif token.type in c_parser._TYPE_SPEC_SIMPLE or (
                token.type == "TYPEID" and not spec["type"]
            ):
                spec["type"].append(c_ast.IdentifierType([token.value], self._advance()))
            elif token.type in ("STRUCT", "UNION", "ENUM"):
                spec["type"].append(self._parse_tagged_type())
            elif token.type == "TYPEOF":
                spec["type"].append(self._nested(self._parse_typeof_specifier))
            elif token.type == "ATTRIBUTE_BEGIN":
                spec["qual"] += self._parse_attribute_specifier_sequence()
            elif token.type == "_ALIGNAS":
                alignment = self._nested(self._parse_alignment_specifier).alignment
                spec["qual"].append(Attribute("aligned", [alignment], token))
            elif not spec["type"] and token.type == "ID" and self._continues_specifiers(2):
                self._unknown_type(token)
            else:
                return spec if self._at > start else None, bool(spec["type"]), first

    def _continues_specifiers(self, k: int) -> bool:
        following = self._peek(k)
        return following.type in ("ID", "TIMES") or self._starts_declaration(following)

    def _parse_tagged_type(self) -> Node:
        is_enum = self._peek_type() == "ENUM"
        parse = self._parse_enum_specifier if is_enum else self._parse_struct_or_union_specifier
        node = self._nested(parse)
        if self._list[self._at - 1].type == "RBRACE":
            node.attributes = [*node.attributes, *self._parse_attribute_specifier_sequence()]
        return node

    def _parse_enumerator(self) -> Node:
        if self._peek_type() == "TYPEID":  # it hides a typedef of an outer scope
            self._add_identifier(self._peek().value, self._peek())
        return super()._parse_enumerator()

    def _parse_type_qualifier_list(self) -> list[str | Attribute]:
        qualifiers: list[str | Attribute] = []
        while self._peek_type() in _QUALIFIERS:
            qualifiers.append(self._advance().value.strip("_"))
            qualifiers += self._parse_attribute_specifier_sequence()
        return qualifiers

    def _parse_attribute_specifier_sequence(self) -> list[Attribute]:
        attributes = []
        while opening := self._accept("ATTRIBUTE_BEGIN"):
            attributes.append(Attribute("", [], opening))  # pycparser needs one, even in `(())`
            self._expect("LPAREN")
            self._expect("LPAREN")
            while not self._accept("RPAREN"):
                if not self._accept("COMMA"):
                    attributes.append(self._nested(self._parse_attribute))
            self._expect("RPAREN")
        return attributes

    def _parse_attribute(self) -> Attribute:
        if not (self._peek().is_name or self._peek_type() == "TYPEID"):
            self._fail("expected the name of an attribute")
        name = self._advance()
        args: list[Node] = []
        if self._accept("LPAREN"):
            while not self._accept("RPAREN"):
                if args:
                    self._expect("COMMA")
                args.append(self._parse_type_or_expression())
        return Attribute(name.value.strip("_"), args, name)

    def _parse_type_or_expression(self) -> Node:
        is_type = self._starts_declaration()
        return self._parse_type_name() if is_type else self._parse_assignment_expression()

    def _parse_declarator_kind(self, kind: str, allow_paren: bool) -> Node:
        leading = self._parse_attribute_specifier_sequence()
        declarator = super()._parse_declarator_kind(kind, allow_paren)
        if leading:
            declarator.attributes = [*declarator.attributes, *leading]
        return declarator

    def _starts_expression(self, tok: Token | None = None) -> bool:
        return self._peek_type() == "TAKES_TYPE" or bool(super()._starts_expression(tok))

    def _attribute_statement(self, stmt: Node, attributes: list[Attribute]) -> Node:
        return c_ast.AttributedStatement(attributes, stmt, stmt.coord)

    def _scan_declarator_name_info(self) -> tuple[str | None, bool]:
        parenthesised = False
        for _ in range(limits.NESTING):
            while (type := self._skip_attributes()) in _QUALIFIERS:
                self._at += 1
            if type not in ("TIMES", "LPAREN"):
                return type if type in ("ID", "TYPEID") else None, parenthesised
            parenthesised |= self._advance().type == "LPAREN"
        self._fail(f"a declarator exceeds the limit of {limits.NESTING:,} levels")

    def _skip_attributes(self) -> str:
        """Gives the next token's type. To look ahead by parsing would take exponential time."""
        while self._accept("ATTRIBUTE_BEGIN"):
            depth = 0
            while depth := depth + BRACKETS.get(self._advance().type, 0):
                pass
        return self._peek_type()

    def _parse_function_decl(self, base_decl: Node) -> Node:
        if self._peek_type(2) == "ID" and not self._has_old_style_params():
            self._unknown_type(self._peek(2))
        parse = super()._parse_function_decl
        return self._nested(lambda: parse(base_decl))

    def _has_old_style_params(self) -> bool:
        """K&R C lists only the names, and declares them before the body: `f(a, b) int a, b; {`."""
        k = 2
        while self._peek_type(k) == "ID" and self._peek_type(k + 1) == "COMMA":
            k += 2
        is_list = self._peek_type(k) == "ID" and self._peek_type(k + 1) == "RPAREN"
        return is_list and bool(self._starts_declaration(self._peek(k + 2)))

    def _build_function_definition(self, spec: Any, decl: Node, declared: Any, body: Node) -> Node:
        """Give a K&R definition a prototype. A parameter that isn't declared is an int."""
        params = decl.args.params if isinstance(decl, c_ast.FuncDecl) and decl.args else []
        if declared and params and isinstance(params[0], c_ast.ID):
            by_name = {getattr(each, "name", None): each for each in declared}
            params[:] = [by_name.pop(each.name, None) or _int_parameter(each) for each in params]
            for name, each in by_name.items():
                self._log.error(each.coord, f"'{name}' is not in the list of parameters")
            declared = None
        return super()._build_function_definition(spec, decl, declared, body)

    def _parse_enum_type_specifier(self) -> Node:
        colon = self._expect("COLON")
        return self._build_type_name(self._parse_specifier_qualifier_list(), None, colon)

    def _parse_decl_suffixes(self, decl: Node) -> Node:
        depth = self._depth
        while (type := self._peek_type()) in ("LBRACKET", "LPAREN"):
            self._descend()
            parse = self._parse_array_decl if type == "LBRACKET" else self._parse_function_decl
            decl = self._type_modify_decl(decl, parse(decl))
        self._depth = depth
        return decl

    def _parse_abstract_declarator_opt(self) -> Node:
        self._peek_declarator_name_info()  # for its limit on the number of levels
        return self._nested(super()._parse_abstract_declarator_opt)

    def _parse_initializer_list(self) -> Node:
        return self._nested(super()._parse_initializer_list)

    def _parse_initializer_item(self) -> Node:
        if self._list[self._at].type in ("LBRACKET", "PERIOD", "LBRACE"):
            return super()._parse_initializer_item()
        return self._parse_assignment_expression()

    def _parse_designator(self) -> Node:
        if opening := self._accept("LBRACKET"):
            index = self._parse_range()
            self._expect("RBRACKET")
            return c_ast.ArrayDesignator(index, opening)
        return super()._parse_designator()

    def _parse_range(self) -> tuple[Node, Node]:
        """The first and last of GNU's `first ... last`, or one constant twice."""
        first = self._parse_constant_expression()
        return first, self._parse_constant_expression() if self._accept("ELLIPSIS") else first


def _int_parameter(name: Node) -> Node:
    type = c_ast.TypeDecl(name.name, [], None, c_ast.IdentifierType(["int"], name.coord))
    return c_ast.Decl(name.name, [], [], [], [], type, None, None, name.coord)
