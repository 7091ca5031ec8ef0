"""What stands before a declarator: qualifiers, GNU's attributes, and the types that they name."""

from typing import Any

from pycparser import c_ast, c_parser

from clpy_runtime.compiler.frontends.opencl_c.parser.reader import BRACKETS, Reader
from clpy_runtime.compiler.frontends.opencl_c.parser.syntax import Attribute, Node, Tagged, TypeOf
from clpy_runtime.compiler.frontends.opencl_c.tokens import Token

QUALIFIERS = frozenset({"CONST", "RESTRICT", "VOLATILE"})
_SPECIFIER_KINDS = {
    **dict.fromkeys(QUALIFIERS, "qual"),
    **dict.fromkeys(c_parser._STORAGE_CLASS, "storage"),
    **dict.fromkeys(c_parser._FUNCTION_SPEC, "function"),
}


class SpecifierRules(Reader):
    def _parse_specifier_qualifier_list(self) -> Any:
        spec, has_type, first = self._parse_specifiers(allow_storage_and_function=False)
        if not has_type:
            self._parse_error("Missing type in declaration", first)
        return spec

    def _parse_specifiers(self, *, allow_storage_and_function: bool) -> tuple[Any, bool, Token]:
        """Attributes may stand anywhere among the specifiers, and join the qualifiers."""
        kinds = ("qual", "storage", "type", "function", "alignment", "type_attributes")
        spec: dict[str, list[Node]] = {kind: [] for kind in kinds}
        first = self._peek()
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
                spec["type"].append(self._nested(self._parse_tagged_type))
            elif token.type == "TYPEOF":
                spec["type"].append(self._nested(self._parse_typeof))
            elif token.type == "ATTRIBUTE":
                spec["qual"] += self._parse_attributes()
            elif token.type == "_ALIGNAS":
                alignment = self._nested(self._parse_alignment_specifier).alignment
                spec["qual"].append(Attribute("aligned", [alignment], token))
            elif not spec["type"] and token.type == "ID" and self._continues_specifiers(2):
                self._unknown_type(token)
            else:
                return spec, bool(spec["type"]), first

    def _continues_specifiers(self, k: int) -> bool:
        following = self._peek(k)
        return following.type in ("ID", "TIMES") or self._starts_declaration(following)

    def _parse_typeof(self) -> Node:
        keyword = self._advance()
        self._expect("LPAREN")
        is_type = self._starts_declaration()
        operand = self._parse_type_name() if is_type else self._parse_expression()
        self._expect("RPAREN")
        return TypeOf(operand, keyword)

    # Structs, unions and enums

    def _parse_tagged_type(self) -> Node:
        keyword = self._advance()
        is_enum = keyword.type == "ENUM"
        attributes = self._parse_attributes()
        tag = self._advance() if self._peek_type() in ("ID", "TYPEID") else None
        at = keyword if is_enum else tag or self._peek()
        node = Tagged(keyword.value, tag.value if tag else None, at)
        if is_enum and self._peek_type() == "COLON" and self._starts_declaration(self._peek(2)):
            colon = self._advance()
            node.base = self._type_name(self._parse_specifier_qualifier_list(), None, colon)
        if self._accept("LBRACE"):
            node.members = self._parse_enumerators() if is_enum else self._parse_members()
            self._expect("RBRACE")
            node.attributes = attributes + self._parse_attributes()
        elif not tag:
            self._fail("expected a tag or '{'")
        return node

    def _type_name(self, spec: Any, declarator: Node, at: Token) -> Node:
        declarator = declarator or c_ast.TypeDecl(None, None, None, None)
        node = c_ast.Typename(None, spec["qual"], None, declarator, at)
        return self._fix_decl_name_type(node, spec["type"])

    def _parse_enumerators(self) -> list[Node]:
        self._parse_pppragma_directive_list()
        enumerators = [self._parse_enumerator()]
        while self._accept("COMMA"):
            self._parse_pppragma_directive_list()
            if self._peek_type() == "RBRACE":
                break
            enumerators.append(self._parse_enumerator())
        return enumerators

    def _parse_enumerator(self) -> Node:
        # It may hide a typedef of an outer scope.
        name = self._advance() if self._peek_type() == "TYPEID" else self._expect("ID")
        self._add_identifier(name.value, name)
        self._parse_attributes()
        value = self._parse_constant_expression() if self._accept("EQUALS") else None
        self._parse_pppragma_directive_list()
        return c_ast.Enumerator(name.value, value, name)

    def _parse_members(self) -> list[Node]:
        members = []
        while (type := self._peek_type()) != "RBRACE":
            if type == "_STATIC_ASSERT":
                members.append(self._parse_static_assert())
            elif type == "PPPRAGMA":
                members.append(self._parse_pppragma_directive())
            elif not self._accept("SEMI"):
                members += self._parse_member_declaration()
        return members

    def _parse_member_declaration(self) -> list[Node]:
        spec = self._parse_specifier_qualifier_list()
        if self._starts_declarator() or self._peek_type() == "COLON":
            members = self._build_declarations(spec, self._parse_struct_declarator_list())
        else:
            members = [self._without_declarator(spec)]
        return list(self._end_declaration(members))

    # Attributes

    def _parse_type_qualifier_list(self) -> list[str | Attribute]:
        qualifiers: list[str | Attribute] = [*self._parse_attributes()]
        while self._peek_type() in QUALIFIERS:
            qualifiers.append(self._advance().value.strip("_"))
            qualifiers += self._parse_attributes()
        return qualifiers

    def _parse_attributes(self) -> list[Attribute]:
        attributes = []
        while self._accept("ATTRIBUTE"):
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

    def _after_attributes(self) -> Token:
        """Looks ahead, and consumes nothing."""
        start = self._at
        self._skip_attributes()
        token, self._at = self._peek(), start
        return token

    def _skip_attributes(self) -> str:
        """Gives the next token's type. To look ahead by parsing would take exponential time."""
        while self._accept("ATTRIBUTE"):
            depth = 0
            while self._peek_type() != "EOF":  # Parsing will say where a bracket is missing.
                if not (depth := depth + BRACKETS.get(self._advance().type, 0)):
                    break
        return self._peek_type()
