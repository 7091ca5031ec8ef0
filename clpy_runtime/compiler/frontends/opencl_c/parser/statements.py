"""Statements. Runs of labels and of `else if` become flat lists, however long they are."""

from collections.abc import Callable
from typing import Any

from pycparser import c_ast

from clpy_runtime.compiler.frontends.opencl_c.operators import COMPARISONS
from clpy_runtime.compiler.frontends.opencl_c.parser.reader import Reader
from clpy_runtime.compiler.frontends.opencl_c.parser.repeats import Repeats
from clpy_runtime.compiler.frontends.opencl_c.parser.syntax import (
    Assembly,
    AttributedStatement,
    IfChain,
    Node,
)
from clpy_runtime.compiler.frontends.opencl_c.tokens import STRING, Token


class StatementRules(Reader):
    def _parse_compound_statement(self) -> Node:
        with self._scope():
            return self._parse_block()

    def _parse_block(self) -> Node:
        opening = self._expect("LBRACE")
        items = self._parse_block_item_list()
        self._expect("RBRACE")
        return c_ast.Compound(items or None, opening)

    def _parse_block_item_list(self) -> list[Node]:
        items: list[Node] = []
        repeats = Repeats(self._list)
        while self._peek_type() not in ("RBRACE", "EOF"):
            if repeat := repeats.find(start := self._at):
                self._at, node = repeat
                items.append(node)
            else:
                items += (nodes := self._recovering(self._parse_block_item, inside_braces=True))
                repeats.note(start, self._at, nodes)
        return items

    def _parse_block_item(self) -> Any:
        if self._peek_type() == "ID" and self._list[self._at + 1].type != "COLON":
            return self._parse_expression_statement()  # Most statements start with a name.
        if self._accept("LOCAL_LABELS"):
            return self._parse_local_labels()
        first = self._after_attributes()
        is_declaration = self._starts_declaration(first) or first.type == "_STATIC_ASSERT"
        return self._parse_declaration() if is_declaration else self._parse_statement()

    def _parse_local_labels(self) -> list[Node]:
        """After GNU's `__label__ a, b;`, those labels get names that no other block has."""
        while True:
            name = self._expect("ID").value
            self._scope_stack[-1][f"{name}:"] = f"{name}.{self._at}"
            if not self._accept("COMMA"):
                self._expect("SEMI")
                return []

    def _label_name(self, name: str) -> str:
        key = f"{name}:"
        return next((scope[key] for scope in reversed(self._scope_stack) if key in scope), name)

    def _parse_jump_statement(self) -> Node:
        jump = super()._parse_jump_statement()
        if isinstance(jump, c_ast.Goto):
            jump.name = self._label_name(jump.name)
        return jump

    def _parse_statement(self) -> Node:
        attributes = self._parse_attributes()
        statement = self._nested(super()._parse_statement)
        if not attributes or isinstance(statement, c_ast.EmptyStatement):
            return statement
        return AttributedStatement(attributes, statement, statement.coord)

    def _parse_selection_statement(self) -> Node:
        if self._peek_type() != "IF":
            return super()._parse_selection_statement()
        branches, otherwise = [], None
        while keyword := self._accept("IF"):
            self._expect("LPAREN")
            condition = self._parse_expression()
            self._expect("RPAREN")
            self._warn_of_assignment(condition)
            body = self._parse_pragmacomp_or_statement()
            branches.append((keyword, condition, body))
            if not self._accept("ELSE"):
                self._warn_of_empty_body(keyword, body)
                break
        else:
            otherwise = self._parse_pragmacomp_or_statement()
        return IfChain(branches, otherwise, branches[0][0])

    def _parse_iteration_statement(self) -> Node:
        with self._scope():
            loop = super()._parse_iteration_statement()
        self._warn_of_assignment(loop.cond)
        if self._peek_type() == "LBRACE" and not isinstance(loop, c_ast.DoWhile):
            self._warn_of_empty_body(loop.coord, loop.stmt)
        return loop

    def _warn_of_assignment(self, condition: Node) -> None:
        is_assignment = isinstance(condition, c_ast.Assignment) and condition.op == "="
        if is_assignment and condition not in self._bracketed:
            advice = "use '==' to compare, or more parentheses if you mean it"
            self._log.warn(condition.coord, f"this condition is an assignment; {advice}")

    def _warn_of_empty_body(self, keyword: Token, body: Node) -> None:
        """`body` has just been read. A macro that expands to nothing is no mistake."""
        if not isinstance(body, c_ast.EmptyStatement):
            return
        bracket, semicolon = self._list[self._at - 2 : self._at]
        between = semicolon.source.code[bracket.offset + 1 : semicolon.offset]
        if not (bracket.origin or semicolon.origin or between.strip(" \t")):
            message = f"this ';' is the whole body of the '{keyword.value}'; remove it"
            self._log.warn(semicolon, f"{message}, or put it on a line of its own")

    def _warn_of_unused_comparison(self, expression: Node) -> None:
        gives_value = (self._peek_type(), self._peek_type(2)) == ("RBRACE", "RPAREN")
        if not (gives_value or expression.coord.origin):
            advice = "; use '=' to assign" if expression.op == "==" else ""
            self._log.warn(expression.coord, f"the result of this comparison is unused{advice}")

    def _parse_expression_statement(self) -> Node:
        if token := self._accept("SEMI"):
            return c_ast.EmptyStatement(token)
        first = self._list[self._at]
        if first.type == "ASM" or (first.value == "asm" and not self._is_declared("asm")):
            return self._parse_assembly()
        expression = self._parse_expression()
        self._expect("SEMI")
        if isinstance(expression, c_ast.BinaryOp) and expression.op in COMPARISONS:
            self._warn_of_unused_comparison(expression)
        return expression

    def _parse_assembly(self) -> Node:
        """`asm volatile ("template" : outputs : inputs : clobbers : labels);`"""
        keyword = self._advance()
        while self._peek_type() in ("VOLATILE", "INLINE", "GOTO"):
            self._advance()
        self._expect("LPAREN")
        template = self._parse_text()
        outputs = self._parse_section(self._parse_assembly_operand)
        inputs = self._parse_section(self._parse_assembly_operand)
        clobbers = self._parse_section(self._parse_text)
        self._parse_section(lambda: self._expect("ID"))
        self._expect("RPAREN")
        self._expect("SEMI")
        return Assembly(template, outputs, inputs, clobbers, keyword)

    def _parse_section(self, parse_item: Callable[[], Any]) -> list[Any]:
        if not self._accept("COLON") or self._peek_type() in ("COLON", "RPAREN"):
            return []
        items = [parse_item()]
        while self._accept("COMMA"):
            items.append(parse_item())
        return items

    def _parse_assembly_operand(self) -> tuple[bytes, Node]:
        if self._accept("LBRACKET"):  # the name by which the template knows it
            self._advance()
            self._expect("RBRACKET")
        constraint = self._parse_text()
        self._expect("LPAREN")
        operand = self._parse_expression()
        self._expect("RPAREN")
        return constraint, operand

    def _parse_text(self) -> bytes:
        if self._peek_type() != STRING:
            self._fail("expected a string")
        return bytes(self._parse_unified_string_literal().value)

    def _parse_labeled_statement(self) -> Node:
        labels: list[Node] = []
        while (token := self._peek()).type in ("CASE", "DEFAULT") or (
            token.type == "ID" and self._peek_type(2) == "COLON"
        ):
            self._advance()
            if token.type == "ID":
                labels.append(c_ast.Label(self._label_name(token.value), None, token))
            else:
                value = self._parse_range() if token.type == "CASE" else None
                labels.append(c_ast.Case(value, [], token))
            self._expect("COLON")
        following = self._after_attributes()
        if following.type != "RBRACE" and not self._starts_declaration(following):
            labels.append(self._parse_pragmacomp_or_statement())
        return c_ast.DeclList(labels, labels[0].coord)

    def _parse_pppragma_directive(self) -> Node:
        token = self._advance()
        return c_ast.Pragma(token.value, token)
