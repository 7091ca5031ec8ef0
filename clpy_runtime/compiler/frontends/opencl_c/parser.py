"""The parser: pycparser's C grammar, taught OpenCL's additions.

Every override of its private methods is in this module. They make it read our tokens, understand
GNU attributes and vector literals, say where and why it failed, and carry on after an error. In its
tree, each node's `coord` is one of our tokens.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, NoReturn

from pycparser import c_ast, c_parser

from clpy_runtime.compiler.frontends.opencl_c import literals
from clpy_runtime.compiler.frontends.opencl_c.diagnostics import Log, SourceError, suggestion
from clpy_runtime.compiler.frontends.opencl_c.dialect import Dialect
from clpy_runtime.compiler.frontends.opencl_c.operators import PRECEDENCE
from clpy_runtime.compiler.frontends.opencl_c.tokens import (
    CHARACTER,
    KEYWORDS,
    NUMBER,
    PUNCTUATORS,
    STRAY,
    STRING,
    Token,
)
from clpy_runtime.compiler.language import limits
from clpy_runtime.compiler.language.ctype import Vector

Node = Any  # a node of pycparser's tree, or of one of the classes below

_SPELLINGS = {type: f"'{text}'" for text, type in (PUNCTUATORS | {"while": "WHILE"}).items()}
_POSTFIX = frozenset({"LBRACKET", "LPAREN", "PERIOD", "ARROW", "PLUSPLUS", "MINUSMINUS"})
_PREFIX = frozenset({"AND", "TIMES", "PLUS", "MINUS", "NOT", "LNOT", "PLUSPLUS", "MINUSMINUS"})
_STATEMENT_ENDS = ("SEMI", "LBRACE", "RBRACE", "COLON")
_UNSUPPORTED_TYPES = {
    **dict.fromkeys(("pipe", "reserve_id_t"), "pipes"),
    **dict.fromkeys(("queue_t", "ndrange_t", "clk_event_t"), "device-side queues"),
    **dict.fromkeys(("image2d_depth_t", "image2d_array_depth_t"), "depth images"),
}
_BRACKETS = {"LPAREN": 1, "RPAREN": -1}
_QUALIFIERS = frozenset({"CONST", "RESTRICT", "VOLATILE"})
_SPECIFIER_KINDS = {
    **dict.fromkeys(_QUALIFIERS, "qual"),
    **dict.fromkeys(c_parser._STORAGE_CLASS, "storage"),
    **dict.fromkeys(c_parser._FUNCTION_SPEC, "function"),
}


class Attribute(NamedTuple):
    name: str
    args: list[Node]
    coord: Token


class StatementExpression(NamedTuple):
    body: Node
    coord: Token


class VectorLiteral(NamedTuple):
    type: Node
    args: list[Node]
    coord: Token


class IfChain(NamedTuple):
    """An `if` and the `else if`s that follow it, side by side however many there are."""

    branches: list[tuple[Token, Node, Node]]  # each has its `if`, its condition and its body
    otherwise: Node
    coord: Token


class Parser(c_parser.CParser):  # type: ignore[misc]
    def __init__(self, tokens: list[Token], dialect: Dialect, log: Log) -> None:
        self._list = [*tokens, tokens[-1]]  # a second EOF, for looking ahead
        self._at = 0
        self._log = log
        self._depth = 0
        self._dialect = "legacy"
        self.clex = self  # pycparser gives `clex.filename` where it has no place for an error
        self.filename = None
        self._scope_stack = [dict.fromkeys(dialect.types, True), {}]
        self._type_names = set(dialect.types)  # in any scope
        self._vector_names = {name for name, t in dialect.types.items() if isinstance(t, Vector)}
        self._operand: Node = None  # a vector literal, waiting for its postfix operators
        self.skipped_names: set[str] = set()  # may have been declared by text that was in error
        if dialect.version >= (2, 0):
            for token in tokens:
                if token.value == "generic":
                    token.type = "CONST"

    def declarations(self) -> Iterator[Node]:
        while self._peek_type() != "EOF":
            yield from self._recovering(self._parse_external_declaration, inside_braces=False)

    # Tokens

    def _peek(self, k: int = 1) -> Token:
        token = self._list[self._at + k - 1]
        if token.value in self._type_names:
            is_type = self._is_type_in_scope(token.value) and not self._is_label(self._at + k - 1)
            token.type = "TYPEID" if is_type else "ID"
        return token

    def _is_label(self, at: int) -> bool:
        before = self._list[at - 1].type
        return before == "GOTO" or (
            self._list[at + 1].type == "COLON" and before in _STATEMENT_ENDS
        )

    def _peek_type(self, k: int = 1) -> str:
        token = self._list[self._at + k - 1]
        return self._peek(k).type if token.value in self._type_names else token.type

    def _advance(self) -> Token:
        token = self._peek()
        if token.type == "EOF":
            self._fail("unexpected end of the program")
        self._at += 1
        return token

    def _accept(self, token_type: str) -> Token | None:
        token = self._list[self._at]  # never asked for a name, so typedefs don't matter
        if token.type != token_type:
            return None
        self._at += 1
        return token

    def _expect(self, token_type: str) -> Token:
        token = self._peek()
        if token.type == token_type:
            self._at += 1
            return token
        last = self._list[self._at - 1]
        if token_type == "SEMI" and token.type != STRAY:
            end = Token("SEMI", ";", last.site.source, last.site.offset + len(last.site.value))
            if "\n" in token.space or token.type == "RBRACE":
                self._log.error(end, "expected ';'")
                return end
        self._fail(f"expected {_SPELLINGS.get(token_type, 'an identifier')}")

    def _mark(self) -> int:
        return self._at

    def _reset(self, mark: int) -> None:
        self._at = mark

    def _tok_coord(self, tok: Token) -> Token:
        return tok

    # Errors

    def _fail(self, message: str) -> NoReturn:
        token, last = self._peek(), self._list[self._at - 1]
        if (token.type, self._peek_type(2)) in (("LPAREN", "XOR"), ("XOR", "LBRACE")):
            raise SourceError(token, "blocks are not supported: this device can't enqueue kernels")
        if last.value in ("asm", "__asm", "__asm__"):
            raise SourceError(last, "inline assembly is not supported")
        if (
            last.type == "ID"
            and token.type in ("ID", "TYPEID")
            and not self._is_declared(last.value)
        ):
            self._unknown_type(last)
        if token.type != "EOF":
            keyword = "the keyword " if token.value in KEYWORDS else ""
            message += f" before {keyword}'{token.value}'"
        raise SourceError(token, message)

    def _parse_error(self, msg: str, coord: object) -> NoReturn:
        if "previously declared" in msg and isinstance(coord, Token):
            raise SourceError(coord, f"redefinition of '{coord.value}' as another kind of symbol")
        if msg == "Missing type in declaration" or msg == "Invalid specifier list":
            if self._peek_type() == "ID":
                self._unknown_type(self._peek())
            self._fail("expected a type")
        expected = {"Invalid expression": "an expression", "Invalid declarator": "an identifier"}
        if msg in expected or not isinstance(coord, Token):
            self._fail(f"expected {expected.get(msg, 'a declaration')}")
        raise SourceError(coord, msg[0].lower() + msg[1:])

    def _is_declared(self, name: str) -> bool:
        return any(name in scope for scope in self._scope_stack)

    def _unknown_type(self, name: Token) -> NoReturn:
        if name.value in self.skipped_names:
            raise SourceError(name, "")
        if feature := _UNSUPPORTED_TYPES.get(name.value):
            raise SourceError(name, f"{feature} are not supported by this device")
        hint = suggestion(name.value, [*self._type_names, *KEYWORDS])
        raise SourceError(name, f"unknown type name '{name.value}'{hint}")

    def _recovering(self, parse: Callable[[], Any], *, inside_braces: bool) -> list[Node]:
        """Parse one statement or declaration. If that fails, report why and skip to its end."""
        start, scopes, depth = self._at, len(self._scope_stack), self._depth
        try:
            parsed = parse()
            return parsed if isinstance(parsed, list) else [parsed]
        except SourceError as error:
            if not error.message and not self._log.errors:
                error.message = "invalid syntax"
            self._log.report(error)
            if self._peek_type() == "EOF":
                raise self._log.failure() from None
        del self._scope_stack[scopes:]
        self._depth, self._operand = depth, None
        self._skip_item(start, inside_braces=inside_braces)
        return [c_ast.EmptyStatement(None)] if inside_braces else []

    def _skip_item(self, start: int, *, inside_braces: bool) -> None:
        """Go past the `;` or `}` that ends the statement or declaration in which we failed."""
        failed_at, self._at = self._at, start
        is_for = self._list[start].type == "FOR"
        braces = parentheses = 0
        while (token := self._peek()).type != "EOF":
            if token.type == "RBRACE" and not braces and inside_braces:
                return
            self._at += 1
            if token.type == "ID" and not self._is_declared(token.value):
                self.skipped_names.add(token.value)
            braces += (token.type == "LBRACE") - (token.type == "RBRACE")
            parentheses += _BRACKETS.get(token.type, 0)
            is_nested = braces > 0 or (is_for and parentheses > 0)
            ends = token.type in ("SEMI", "RBRACE") and not is_nested
            if ends and self._at > failed_at and self._peek_type() != "ELSE":
                return

    def _descend(self) -> None:
        self._depth += 1
        if self._depth > limits.NESTING:
            message = f"nesting exceeds the limit of {limits.NESTING:,} levels"
            raise self._log.fatal(self._peek(), message)

    def _nested(self, parse: Callable[[], Node]) -> Node:
        self._descend()
        node = parse()
        self._depth -= 1
        return node

    # Declarations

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
            while depth := depth + _BRACKETS.get(self._advance().type, 0):
                pass
        return self._peek_type()

    def _parse_function_decl(self, base_decl: Node) -> Node:
        if self._peek_type(2) == "ID":  # only K&R C has a parameter without a type
            self._unknown_type(self._peek(2))
        parse = super()._parse_function_decl
        return self._nested(lambda: parse(base_decl))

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

    # Statements

    def _parse_block_item_list(self) -> list[Node]:
        items: list[Node] = []
        while self._peek_type() not in ("RBRACE", "EOF"):
            items += self._recovering(self._parse_block_item, inside_braces=True)
        return items

    def _parse_statement(self) -> Node:
        return self._nested(super()._parse_statement)

    def _parse_selection_statement(self) -> Node:
        if self._peek_type() != "IF":
            return super()._parse_selection_statement()
        branches, otherwise = [], None
        while keyword := self._accept("IF"):
            self._expect("LPAREN")
            condition = self._parse_expression()
            self._expect("RPAREN")
            branches.append((keyword, condition, self._parse_pragmacomp_or_statement()))
            if not self._accept("ELSE"):
                break
        else:
            otherwise = self._parse_pragmacomp_or_statement()
        return IfChain(branches, otherwise, branches[0][0])

    def _parse_expression_statement(self) -> Node:
        if token := self._accept("SEMI"):
            return c_ast.EmptyStatement(token)
        expression = self._parse_expression()
        self._expect("SEMI")
        return expression

    def _parse_labeled_statement(self) -> Node:
        """A run of labels becomes a flat list, however long it is."""
        labels: list[Node] = []
        while (token := self._peek()).type in ("CASE", "DEFAULT") or (
            token.type == "ID" and self._peek_type(2) == "COLON"
        ):
            self._advance()
            if token.type == "ID":
                labels.append(c_ast.Label(token.value, None, token))
            else:
                value = self._parse_range() if token.type == "CASE" else None
                labels.append(c_ast.Case(value, [], token))
            self._expect("COLON")
        start = self._at
        ends = self._skip_attributes() == "RBRACE" or self._starts_declaration()
        self._at = start
        if not ends:
            labels.append(self._parse_pragmacomp_or_statement())
        return c_ast.DeclList(labels, labels[0].coord)

    def _parse_pppragma_directive(self) -> Node:
        token = self._advance()
        return c_ast.Pragma(token.value, token)

    # Expressions. An operator's node has the place of the operator, not of its first operand.

    def _parse_assignment_expression(self) -> Node:
        left = self._parse_conditional_expression()
        operator = self._list[self._at]
        if operator.type not in c_parser._ASSIGNMENT_OPS:
            return left
        self._at += 1
        right = self._nested(self._parse_assignment_expression)
        return c_ast.Assignment(operator.value, left, right, operator)

    def _parse_conditional_expression(self) -> Node:
        condition = self._parse_binary_expression()
        operator = self._list[self._at]
        if operator.type != "CONDOP":
            return condition
        self._at += 1
        omitted = self._peek_type() == "COLON"  # GNU's `a ?: b`
        first = None if omitted else self._nested(self._parse_expression)
        self._expect("COLON")
        second = self._nested(self._parse_conditional_expression)
        return c_ast.TernaryOp(condition, first, second, operator)

    def _parse_binary_expression(self, min_prec: int = 0) -> Node:
        left = self._parse_cast_expression()
        terms = 1
        while PRECEDENCE.get((operator := self._list[self._at]).value, -1) >= min_prec:
            self._at += 1
            right = self._parse_binary_expression(PRECEDENCE[operator.value] + 1)
            left = c_ast.BinaryOp(operator.value, left, right, operator)
            terms += 1
            if terms > limits.OPERATOR_CHAIN:
                message = f"an expression exceeds the limit of {limits.OPERATOR_CHAIN:,} terms"
                raise self._log.fatal(operator, message)
        return left

    def _parse_cast_expression(self) -> Node:
        token = self._peek()
        if token.type in ("ID", NUMBER) and self._list[self._at + 1].type not in _POSTFIX:
            return self._parse_primary_expression()  # most operands are as simple as this
        self._descend()
        if token.type in _PREFIX:
            self._at += 1
            node = c_ast.UnaryOp(token.value, self._parse_cast_expression(), token)
        elif token.type == "SIZEOF":
            node = self._parse_measure()
        elif parenthesised := self._try_parse_paren_type_name():
            node = self._parse_after_type(parenthesised)
        else:
            node = self._parse_postfix_expression()
        self._depth -= 1
        return node

    def _parse_measure(self) -> Node:
        """`sizeof` and its like."""
        operator = self._advance()
        parenthesised = self._try_parse_paren_type_name()
        if parenthesised and self._peek_type() not in ("LBRACE", "LPAREN"):
            return c_ast.UnaryOp(operator.value, parenthesised[0], operator)
        if parenthesised:
            return c_ast.UnaryOp(operator.value, self._parse_after_type(parenthesised), operator)
        return c_ast.UnaryOp(operator.value, self._parse_cast_expression(), operator)

    def _parse_after_type(self, parenthesised: tuple[Node, int, Token, object]) -> Node:
        """A compound literal, a vector literal or a cast, whose `(type)` has been read."""
        type, _, opening, _ = parenthesised
        if self._peek_type() == "LBRACE":
            self._operand = c_ast.CompoundLiteral(type, self._parse_initializer(), [], opening)
        elif (
            self._peek_type() == "LPAREN"
            and self._names_vector(type)
            and self._peek_type(2) != "LBRACE"
            and not self._starts_declaration(self._peek(2))
        ):
            self._advance()
            args = self._parse_argument_expression_list().exprs
            self._expect("RPAREN")
            self._operand = VectorLiteral(type, args, opening)
        else:
            return c_ast.Cast(type, self._parse_cast_expression(), opening)
        return self._parse_postfix_expression()

    def _parse_primary_expression(self) -> Node:
        if self._operand is not None:
            operand, self._operand = self._operand, None
            return operand
        token = self._peek()
        if token.type == "ID":
            self._at += 1
            return c_ast.ID(token.value, token)
        if token.type in (NUMBER, CHARACTER):
            self._at += 1
            return c_ast.Constant(token.type, token.value, token)
        if self._accept("TAKES_TYPE"):
            self._expect("LPAREN")
            first, _ = self._parse_type_or_expression(), self._expect("COMMA")
            args = c_ast.ExprList([first, self._parse_type_name()], token)
            self._expect("RPAREN")
            return c_ast.FuncCall(c_ast.ID(token.value, token), args, token)
        node = super()._parse_primary_expression()
        return StatementExpression(node, token) if isinstance(node, c_ast.Compound) else node

    def _parse_unified_string_literal(self) -> Node:
        first = self._expect(STRING)
        pieces = [literals.string(first)]
        while token := self._accept(STRING):
            pieces.append(literals.string(token))
        return c_ast.Constant(STRING, b"".join(pieces), first)
