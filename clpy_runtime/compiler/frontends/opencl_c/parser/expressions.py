"""Expressions. An operator's node has the place of the operator, not of its first operand."""

from pycparser import c_ast, c_parser

from clpy_runtime.compiler.frontends.opencl_c import literals
from clpy_runtime.compiler.frontends.opencl_c.operators import PRECEDENCE
from clpy_runtime.compiler.frontends.opencl_c.parser.reader import DECLARATION_STARTS, Reader
from clpy_runtime.compiler.frontends.opencl_c.parser.syntax import (
    Association,
    CompoundLiteral,
    GenericSelection,
    Node,
    StatementExpression,
    VectorLiteral,
)
from clpy_runtime.compiler.frontends.opencl_c.tokens import (
    CHARACTER,
    NUMBER,
    STRING,
    Token,
)
from clpy_runtime.compiler.language import limits

_POSTFIX = frozenset({"LBRACKET", "LPAREN", "PERIOD", "ARROW", "PLUSPLUS", "MINUSMINUS"})
_PREFIX = frozenset({"AND", "TIMES", "PLUS", "MINUS", "NOT", "LNOT", "PLUSPLUS", "MINUSMINUS"})
_EXPRESSION_ENDS = frozenset({"COMMA", "RPAREN", "RBRACKET", "RBRACE", "SEMI"})


class ExpressionRules(Reader):
    def _parse_expression(self) -> Node:
        first = self._parse_assignment_expression()
        if (comma := self._list[self._at]).type != "COMMA":
            return first
        operands = [first]
        while self._accept("COMMA"):
            operands.append(self._parse_assignment_expression())
        return c_ast.ExprList(operands, comma)

    def _parse_assignment_expression(self) -> Node:
        left = self._parse_cast_expression()
        if self._list[self._at].type in _EXPRESSION_ENDS:
            return left
        left = self._parse_binary_operators(left, 0)
        operator = self._list[self._at]
        if operator.type == "CONDOP":
            left = self._parse_arms(left)
            operator = self._list[self._at]
        if operator.type not in c_parser._ASSIGNMENT_OPS:
            return left
        self._at += 1
        right = self._nested(self._parse_assignment_expression)
        return c_ast.Assignment(operator.value, left, right, operator)

    def _parse_conditional_expression(self) -> Node:
        left = self._parse_binary_operators(self._parse_cast_expression(), 0)
        return self._parse_arms(left) if self._list[self._at].type == "CONDOP" else left

    def _parse_arms(self, condition: Node) -> Node:
        operator = self._advance()
        omitted = self._peek_type() == "COLON"  # GNU's `a ?: b`
        first = None if omitted else self._nested(self._parse_expression)
        self._expect("COLON")
        second = self._nested(self._parse_conditional_expression)
        return c_ast.TernaryOp(condition, first, second, operator)

    def _parse_binary_operators(self, left: Node, lowest: int) -> Node:
        """Go on from the operand `left`, while the operators' precedence is at least `lowest`."""
        tokens, terms = self._list, 1
        while (level := PRECEDENCE.get((operator := tokens[self._at]).value, -1)) >= lowest:
            self._at += 1
            right = self._parse_cast_expression()
            if PRECEDENCE.get(tokens[self._at].value, -1) > level:
                right = self._parse_binary_operators(right, level + 1)
            left = c_ast.BinaryOp(operator.value, left, right, operator)
            terms += 1
            if terms > limits.OPERATOR_CHAIN:
                message = f"an expression exceeds the limit of {limits.OPERATOR_CHAIN:,} terms"
                raise self._log.fatal(operator, message)
        return left

    def _parse_cast_expression(self) -> Node:
        """Most operands are one token, perhaps in brackets, and those take the shortest way."""
        token = self._list[self._at]
        type = self._peek_type() if token.value in self._type_names else token.type
        if (type == "ID" or type == NUMBER) and self._list[self._at + 1].type not in _POSTFIX:
            self._at += 1
            if type == "ID":
                return c_ast.ID(token.value, token)
            return c_ast.Constant(type, token.value, token)
        self._descend()
        if type == "LPAREN":
            node = self._parse_after_parenthesis()
        elif type in _PREFIX:
            self._at += 1
            node = c_ast.UnaryOp(token.value, self._parse_cast_expression(), token)
        elif type == "SIZEOF":
            node = self._parse_measure()
        else:
            node = self._parse_postfix_expression()
        self._depth -= 1
        return node

    def _parse_after_parenthesis(self) -> Node:
        first = self._list[self._at + 1]
        type = self._peek_type(2) if first.value in self._type_names else first.type
        if type in DECLARATION_STARTS or type == "LBRACE":
            if parenthesised := self._parse_parenthesised_type():
                return self._parse_after_type(parenthesised)
            return self._parse_postfix_expression()
        self._at += 1
        inner = self._parse_expression()
        if self._list[self._at].type != "RPAREN":
            self._expect("RPAREN")
        self._at += 1
        if inner.__class__ is c_ast.Assignment:
            self._bracketed.add(inner)
        if self._list[self._at].type not in _POSTFIX:
            return inner
        self._operand = inner
        return self._parse_postfix_expression()

    def _parse_parenthesised_type(self) -> tuple[Node, Token] | None:
        """The type in `(type)` and the bracket before it, or None if something else follows."""
        start, name = self._at, self._peek(2)
        if self._list[start].type != "LPAREN" or not self._starts_declaration(name):
            return None
        is_word = name.type == "TYPEID" or name.type in c_parser._TYPE_SPEC_SIMPLE
        if is_word and self._list[start + 2].type == "RPAREN":
            self._at += 3
            declarator = c_ast.TypeDecl(None, [], None, c_ast.IdentifierType([name.value], name))
            return c_ast.Typename(None, [], None, declarator, name), self._list[start]
        self._at += 1
        type = self._parse_type_name()
        self._expect("RPAREN")
        return type, self._list[start]

    def _try_parse_paren_type_name(self) -> None:
        """pycparser asks before each postfix expression, but we have read any type by then."""

    def _starts_expression(self, tok: Token | None = None) -> bool:
        is_ours = self._peek_type() in ("TAKES_TYPE", "_GENERIC", "XOR")
        return is_ours or super()._starts_expression(tok)

    def _parse_measure(self) -> Node:
        """`sizeof` and its like."""
        operator = self._advance()
        parenthesised = self._parse_parenthesised_type()
        if parenthesised and self._peek_type() not in ("LBRACE", "LPAREN"):
            return c_ast.UnaryOp(operator.value, parenthesised[0], operator)
        if parenthesised:
            return c_ast.UnaryOp(operator.value, self._parse_after_type(parenthesised), operator)
        return c_ast.UnaryOp(operator.value, self._parse_cast_expression(), operator)

    def _parse_after_type(self, parenthesised: tuple[Node, Token]) -> Node:
        """A compound literal, a vector literal or a cast, whose `(type)` has been read."""
        type, opening = parenthesised
        if self._peek_type() == "LBRACE":
            self._operand = CompoundLiteral(type, self._parse_initializer(), opening)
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
            is_cast = token.value == "__builtin_bit_cast"  # Its type comes first.
            second = self._parse_assignment_expression() if is_cast else self._parse_type_name()
            args = c_ast.ExprList([second, first] if is_cast else [first, second], token)
            self._expect("RPAREN")
            return c_ast.FuncCall(c_ast.ID(token.value, token), args, token)
        if token.type == "XOR" and (
            self._peek_type(2) in ("LPAREN", "LBRACE") or self._starts_declaration(self._peek(2))
        ):
            return self._parse_block_literal()
        if token.type == "_GENERIC":
            return self._parse_generic_selection()
        if token.type == "LPAREN" and self._peek_type(2) == "LBRACE":
            self._at += 1
            body = self._parse_compound_statement()
            self._expect("RPAREN")
            return StatementExpression(body, token)
        return super()._parse_primary_expression()

    def _parse_generic_selection(self) -> Node:
        keyword = self._advance()
        self._expect("LPAREN")
        selection = GenericSelection(self._parse_assignment_expression(), [], keyword)
        while not (selection.associations and self._accept("RPAREN")):
            self._expect("COMMA")
            type = None if self._accept("DEFAULT") else self._parse_type_name()
            self._expect("COLON")
            selection.associations.append(Association(type, self._parse_assignment_expression()))
        return selection

    def _parse_unified_string_literal(self) -> Node:
        first = self._expect(STRING)
        pieces = [literals.string(first)]
        while token := self._accept(STRING):
            pieces.append(literals.string(token))
        return c_ast.Constant(STRING, b"".join(pieces), first)
