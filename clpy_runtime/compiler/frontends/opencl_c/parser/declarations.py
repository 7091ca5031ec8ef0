"""Declarations, their declarators and initialisers, and the scope of typedefs."""

from typing import Any

from pycparser import c_ast

from clpy_runtime.compiler.frontends.opencl_c.diagnostics import SourceError
from clpy_runtime.compiler.frontends.opencl_c.parser.reader import Reader
from clpy_runtime.compiler.frontends.opencl_c.parser.specifiers import QUALIFIERS
from clpy_runtime.compiler.frontends.opencl_c.parser.syntax import (
    ArrayDesignator,
    Attribute,
    BlockLiteral,
    Node,
    Tagged,
)
from clpy_runtime.compiler.frontends.opencl_c.tokens import (
    Token,
)
from clpy_runtime.compiler.language import limits


class DeclarationRules(Reader):
    def _add_typedef_name(self, name: str, coord: Token) -> None:
        self._type_names.add(name)
        self._scope_stack[-1][name] = True  # `typecheck` reports a clash of names.

    def _parse_init_declarator(self, id_only: bool = False) -> Any:
        """A name hides an outer typedef as soon as its own declarator ends."""
        declarator = self._parse_id_declarator() if id_only else self._parse_declarator()
        self._scope_stack[-1].setdefault(_name_in(declarator).declname, False)
        initialiser = self._parse_initializer() if self._accept("EQUALS") else None
        return {"decl": declarator, "init": initialiser}

    def _build_declarations(self, spec: Any, decls: Any, typedef_namespace: bool = False) -> Any:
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
        if self._peek_type() == "PPPRAGMA":
            return [self._parse_pppragma_directive()]
        return [] if self._accept("SEMI") else self._parse_declaration(may_define=True)

    def _parse_declaration(self, *, may_define: bool = False) -> list[Node]:
        if self._peek_type() == "_STATIC_ASSERT":
            return [self._parse_static_assert()]
        if self._peek_type() == "ATTRIBUTE" and self._after_attributes().type == "SEMI":
            self._parse_attributes()
            return self._end_declaration([])
        spec, has_type, first = self._parse_specifiers(allow_storage_and_function=True)
        has_specifiers = self._peek() is not first
        if not self._starts_declarator(id_only=not has_type):
            if not (has_type and isinstance(spec["type"][0], Tagged)):
                self._fail("expected an identifier")
            return self._end_declaration([self._without_declarator(spec)])
        item = self._parse_init_declarator(id_only=not has_type)
        is_function = isinstance(item["decl"], c_ast.FuncDecl) and item["init"] is None
        has_body = self._peek_type() == "LBRACE" or self._starts_declaration()
        if may_define and is_function and has_body:
            return [self._parse_definition(spec, item["decl"])]
        if not has_specifiers:
            raise SourceError(first, "expected a type")
        items = self._parse_init_declarator_list(first=item, id_only=not has_type)
        return self._end_declaration(self._build_declarations(spec, items, typedef_namespace=True))

    def _without_declarator(self, spec: Any) -> Node:
        """It declares a tag, enumerators or an anonymous member."""
        if len(spec["type"]) > 1:
            self._fail("expected an identifier")
        (type,) = spec["type"]
        return c_ast.Decl(
            None, spec["qual"], [], spec["storage"], spec["function"], type, None, None, type.coord
        )

    def _end_declaration(self, declarations: list[Node]) -> list[Node]:
        pragmas: list[Node] = self._parse_pppragma_directive_list()
        self._expect("SEMI")
        return declarations + pragmas

    def _parse_definition(self, spec: Any, declarator: Node) -> Node:
        """The parameters and the outermost block of a function share a scope."""
        with self._scope():
            self._add_parameters(declarator.args)
            declared = []
            while self._starts_declaration():
                declared += self._parse_declaration()
            if self._peek_type() != "LBRACE":
                raise SourceError(declarator.coord, "invalid function definition")
            body = self._parse_block()
        return self._build_function_definition(spec, declarator, declared or None, body)

    def _add_parameters(self, params: Node) -> None:
        for each in params.params if params else ():
            if name := getattr(each, "name", None):
                self._add_identifier(name, each.coord)

    def _parse_block_literal(self) -> Node:
        """`^ result (parameters) { body }`, of which only the body is needed."""
        caret = self._advance()
        result = params = None
        if self._peek_type() == "LPAREN":
            params = self._parse_function_decl(c_ast.ID("", caret)).args
        elif self._peek_type() != "LBRACE":
            result = self._parse_type_name().type
            if isinstance(result, c_ast.FuncDecl):
                result, params = result.type, result.args
        with self._scope():
            self._add_parameters(params)
            return BlockLiteral(result, params, self._parse_block(), caret)

    def _parse_parameter_declaration(self) -> Node:
        if not self._starts_declaration() and self._peek_type() != "ID":
            self._fail("expected a declaration")
        spec, has_type, first = self._parse_specifiers(allow_storage_and_function=True)
        if self._peek() is first:
            self._unknown_type(first)
        if "typedef" in spec["storage"]:
            raise SourceError(first, "invalid storage class for a parameter")
        if not has_type:
            spec["type"] = [c_ast.IdentifierType(["int"], first)]
        declarator, is_named = self._parse_any_declarator(True, typeid_paren_as_abstract=True)
        if is_named:
            return self._build_declarations(spec, [{"decl": declarator}])[0]
        return self._type_name(spec, declarator, first)

    def _parse_static_assert(self) -> Node:
        keyword = self._advance()
        self._expect("LPAREN")
        condition = self._parse_constant_expression()
        message = self._parse_unified_string_literal() if self._accept("COMMA") else None
        self._expect("RPAREN")
        self._expect("SEMI")
        return c_ast.StaticAssert(condition, message, keyword)

    # Declarators. An attribute anywhere in one joins the qualifiers of its name.

    def _parse_declarator_kind(self, kind: str, allow_paren: bool) -> Node:
        leading = self._parse_attributes()
        return _with_attributes(super()._parse_declarator_kind(kind, allow_paren), leading)

    def _fix_decl_name_type(self, decl: Node, typename: list[Node]) -> Node:
        attributes = _name_in(decl).quals or []
        return _with_attributes(super()._fix_decl_name_type(decl, typename), attributes)

    def _scan_declarator_name_info(self) -> tuple[str | None, bool]:
        parenthesised = False
        for _ in range(limits.NESTING):
            while (type := self._skip_attributes()) in QUALIFIERS:
                self._at += 1
            if type == "XOR" and parenthesised:  # A block is declared like a pointer.
                type = self._peek().type = "TIMES"
            if type not in ("TIMES", "LPAREN"):
                return type if type in ("ID", "TYPEID") else None, parenthesised
            parenthesised |= self._advance().type == "LPAREN"
        self._fail(f"a declarator exceeds the limit of {limits.NESTING:,} levels")

    def _parse_function_decl(self, base_decl: Node) -> Node:
        if self._peek_type(2) == "ID" and not self._has_old_style_params():
            self._unknown_type(self._peek(2))
        self._expect("LPAREN")
        if self._starts_declaration():
            params = self._nested(self._parse_parameter_type_list)
        else:
            params = self._parse_identifier_list_opt()
        self._expect("RPAREN")
        return c_ast.FuncDecl(params, None, base_decl.coord)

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

    def _parse_decl_suffixes(self, decl: Node) -> Node:
        depth = self._depth
        _with_attributes(decl, self._parse_attributes())
        while (type := self._peek_type()) in ("LBRACKET", "LPAREN"):
            self._descend()
            parse = self._parse_array_decl if type == "LBRACKET" else self._parse_function_decl
            decl = self._type_modify_decl(decl, parse(decl))
            _with_attributes(decl, self._parse_attributes())
        self._depth = depth
        return decl

    def _parse_abstract_declarator_opt(self) -> Node:
        self._peek_declarator_name_info()  # for its limit on the number of levels
        return self._nested(super()._parse_abstract_declarator_opt)

    # Initialisers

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
            return ArrayDesignator(index, opening)
        return super()._parse_designator()

    def _parse_range(self) -> tuple[Node, Node]:
        """The first and last of GNU's `first ... last`, or one constant twice."""
        first = self._parse_constant_expression()
        return first, self._parse_constant_expression() if self._accept("ELLIPSIS") else first


def _name_in(declarator: Node) -> Node:
    while not isinstance(declarator, c_ast.TypeDecl):
        declarator = declarator.type
    return declarator


def _with_attributes(declarator: Node, attributes: list[Attribute]) -> Node:
    if attributes:
        name = _name_in(declarator)
        name.quals = name.quals or []
        name.quals += attributes
    return declarator


def _int_parameter(name: Node) -> Node:
    type = c_ast.TypeDecl(name.name, [], None, c_ast.IdentifierType(["int"], name.coord))
    return c_ast.Decl(name.name, [], [], [], [], type, None, None, name.coord)
