"""Statements. Runs of labels and of `else if` become flat lists, however long they are."""

from typing import Any

from pycparser import c_ast

from clpy_runtime.compiler.frontends.opencl_c.parser.reader import Reader
from clpy_runtime.compiler.frontends.opencl_c.parser.syntax import IfChain, Node


class StatementRules(Reader):
    def _parse_block_item_list(self) -> list[Node]:
        items: list[Node] = []
        while self._peek_type() not in ("RBRACE", "EOF"):
            items += self._recovering(self._parse_block_item, inside_braces=True)
        return items

    def _parse_block_item(self) -> Any:
        if self._peek_type() == "ID" and self._list[self._at + 1].type != "COLON":
            return self._parse_expression_statement()  # Most statements start with a name.
        return super()._parse_block_item()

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
